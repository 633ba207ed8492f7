"""Open a path, or standard input, as a table that can be read twice."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from lanczos_verify._files.layout import Hints
from lanczos_verify._files.table import Table
from lanczos_verify._files.text import TextTable

STANDARD_STREAM = "-"
COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bz2"}
ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_table(name: str, hints: Hints) -> Iterator[Table]:
    with ExitStack() as stack:
        path = Path(name)
        if name == STANDARD_STREAM or not path.is_file():
            # A pipe can be read only once.
            pipe = sys.stdin.buffer if name == STANDARD_STREAM else stack.enter_context(path.open("rb"))
            if pipe.isatty():
                raise ValueError("the input is a terminal; name a file, or pipe a table in")
            path = Path(stack.enter_context(TemporaryDirectory(prefix="lanczos-verify-"))) / "input"
            _spool(pipe, path)
        version = _version(path)
        yield _by_signature(path, hints)
        if _version(path) != version:
            raise ValueError(f"{name} changed while it was being read; run again once it is complete")


def _spool(pipe: BinaryIO, path: Path) -> None:
    try:
        with path.open("wb") as file:
            shutil.copyfileobj(pipe, file)
    except OSError as error:
        raise OSError(f"cannot copy the input to {path}: {error.strerror}; name a file, or set TMPDIR") from None


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _by_signature(path: Path, hints: Hints) -> Table:
    """Go by the first bytes, since a pipe has no suffix."""
    with path.open("rb") as file:
        signature = file.read(8)
    if signature.startswith(ARCHIVES):
        raise ValueError("the input is a workbook or a zip archive; save or unpack the table as CSV first")
    if signature.startswith(b"PAR1") and not signature.decode("latin-1").isprintable():
        from lanczos_verify._files.parquet import ParquetTable

        for option in ("delimiter", "header_line", "encoding"):
            if getattr(hints, option) is not None:
                raise ValueError(f"--{option.replace('_', '-')} is for text, and the input is Parquet; leave it out")
        return ParquetTable(path, hints.decimal)
    compression = next((kind for start, kind in COMPRESSIONS.items() if signature.startswith(start)), None)
    return TextTable(path, compression, hints)
