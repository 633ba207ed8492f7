"""Open a path, or standard input, as a table that can be read twice."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow as pa

from estimators._tables.compression import unpacked
from estimators._tables.hints import Hints
from estimators._tables.table import InputTable, undecodable
from estimators._tables.text import TextTable

STANDARD_STREAM = "-"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
UNREAD = {
    b"ARROW1\x00": "an Arrow or Feather file",
    b"SQLite format 3\x00": "an SQLite database",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy array",
    b"<stata_dta>": "a Stata file",
    b"7z\xbc\xaf": "a 7-Zip archive",
}


@contextmanager
def open_table(name: str, hints: Hints, *, for_text: bool = False) -> Iterator[InputTable]:
    """`for_text` says that the cells will be written as CSV or TSV."""
    with ExitStack() as stack:
        path = Path(name)
        if name == STANDARD_STREAM or not path.is_file():
            # A pipe can be read only once.
            pipe = sys.stdin.buffer if name == STANDARD_STREAM else stack.enter_context(path.open("rb"))
            if pipe.isatty():
                raise ValueError("the input is a terminal; name a file, or pipe a table in")
            path = _spool(pipe, stack)
        version = _version(path)
        yield _by_signature(path, hints, stack, for_text=for_text)
        if _version(path) != version:
            raise ValueError(f"{name} changed while it was being read; run again once it is complete")


def _scratch_file(stack: ExitStack) -> Path:
    """Return a path for a temporary file that lasts as long as `stack`."""
    return Path(stack.enter_context(TemporaryDirectory(prefix="lanczos-verify-"))) / "input"


def _spool(stream: BinaryIO, stack: ExitStack) -> Path:
    path = _scratch_file(stack)
    try:
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
    except OSError as error:
        raise OSError(f"cannot copy the input to {path}: {error}; TMPDIR sets the folder for this copy") from None
    return path


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _by_signature(path: Path, hints: Hints, stack: ExitStack, *, for_text: bool) -> InputTable:
    """Go by the first bytes, since a pipe has no suffix."""
    with path.open("rb") as file:
        start = file.read(16)
    for signature, kind in UNREAD.items():
        if start.startswith(signature):
            raise ValueError(f"the input is {kind}; save the table as CSV or Parquet first")
    if start.startswith(WORKBOOKS):
        from estimators._tables.workbook import WorkbookTable

        hints.refuse("a workbook", "delimiter", "encoding", "row_names")
        return WorkbookTable(path, hints, _scratch_file(stack))
    # A header may begin with PAR1 too, but does not go on with a control character.
    if start.startswith(b"PAR1") and start[4:5] < b" " and not start[4:5].isspace():
        from estimators._tables.parquet import ParquetTable

        hints.refuse("Parquet", "delimiter", "header_line", "encoding", "row_names", "sheet")
        return ParquetTable(path, hints.decimal, for_text=for_text)
    hints.refuse("text", "sheet")
    if hints.encoding is None:
        return TextTable(path, hints)
    try:
        with unpacked(path) as (content, _):
            path = _spool(pa.transcoding_input_stream(pa.input_stream(content), hints.encoding, "utf-8"), stack)
    except LookupError:
        raise ValueError(f"--encoding {hints.encoding!r} is not known; try utf-16, cp1252 or latin-1") from None
    except UnicodeError:
        raise undecodable(hints.encoding) from None
    return TextTable(path, hints)
