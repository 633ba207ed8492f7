"""Open a path, or standard input, as a table that can be read twice."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow as pa

from estimators._tables.layout import Hints
from estimators._tables.table import Table, undecodable
from estimators._tables.text import TextTable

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
            path = _spool(pipe, stack)
        version = _version(path)
        yield _by_signature(path, hints, stack)
        if _version(path) != version:
            raise ValueError(f"{name} changed while it was being read; run again once it is complete")


def _spool(stream: BinaryIO, stack: ExitStack) -> Path:
    """Copy a stream to a temporary file that lasts as long as `stack`."""
    path = Path(stack.enter_context(TemporaryDirectory(prefix="lanczos-verify-"))) / "input"
    try:
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
    except OSError as error:
        raise OSError(f"cannot copy the input to {path}: {error}; TMPDIR sets the folder for this copy") from None
    return path


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _by_signature(path: Path, hints: Hints, stack: ExitStack) -> Table:
    """Go by the first bytes, since a pipe has no suffix."""
    with path.open("rb") as file:
        signature = file.read(5)
    if signature.startswith(ARCHIVES):
        raise ValueError("the input is a workbook or a zip archive; save or unpack the table as CSV first")
    # A header may begin with PAR1 too, but does not go on with a control character.
    if signature.startswith(b"PAR1") and signature[4:] < b" " and not signature[4:].isspace():
        from estimators._tables.parquet import ParquetTable

        for option in ("delimiter", "header_line", "encoding"):
            if getattr(hints, option) is not None:
                raise ValueError(f"--{option.replace('_', '-')} is for text, and the input is Parquet; leave it out")
        return ParquetTable(path, hints.decimal)
    compression = next((kind for start, kind in COMPRESSIONS.items() if signature.startswith(start)), None)
    if hints.encoding is None:
        return TextTable(path, compression, hints)
    # Decoded ahead, since Python's codecs on pyarrow's threads can hang the interpreter's exit.
    try:
        utf8 = pa.transcoding_input_stream(pa.input_stream(path, compression), hints.encoding, "utf-8")
        return TextTable(_spool(utf8, stack), None, hints)
    except LookupError:
        raise ValueError(f"--encoding {hints.encoding!r} is not known; try utf-16, cp1252 or latin-1") from None
    except UnicodeError:
        raise undecodable(hints.encoding) from None
