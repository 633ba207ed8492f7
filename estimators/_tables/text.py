"""Delimited UTF-8 text. Every cell is read as text, so that it can be written back as it was."""

import csv
import io
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.csv as arrow_csv

from estimators._tables.arrays import contains
from estimators._tables.layout import Hints, Record, records, settle_layout
from estimators._tables.numbers import parse_numbers
from estimators._tables.table import BATCH_BYTES, BATCH_ROWS, Table, damaged, undecodable
from estimators.arguments import Floats

HEAD_BYTES = 1 << 16
BLOCK_BYTES = 1 << 20
"""pyarrow parses this much at a time, holds up to 32 such blocks, and takes no row that is longer."""


class TextTable(Table):
    is_all_text = True

    def __init__(self, path: Path, compression: str | None, hints: Hints) -> None:
        self._path, self._compression, self._grouped = path, compression, hints.decimal is not None
        self._quotes_checked = False
        csv.field_size_limit(2**31 - 1)
        with self._lines() as lines:
            self._layout = settle_layout([*lines.readlines(HEAD_BYTES), *islice(lines, 10)], hints)
        self.schema = pa.schema((name, pa.string()) for name in self._layout.names)
        self.decimal, self.notes = self._layout.decimal, self._layout.notes

    def batches(self) -> Iterator[pa.RecordBatch]:
        held: list[pa.RecordBatch] = []
        for block in self._blocks():
            held.append(block)
            if sum(map(len, held)) >= BATCH_ROWS or len(held) * BLOCK_BYTES >= BATCH_BYTES:
                yield self._joined(held)
                held = []
        if held:
            yield self._joined(held)
        self._quotes_checked = True

    def numbers(self, batch: pa.RecordBatch, column: int) -> Floats:
        return parse_numbers(batch, column, self.decimal, grouped=self._grouped)

    def place(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None)).first_line}"

    def _joined(self, blocks: list[pa.RecordBatch]) -> pa.RecordBatch:
        batch = pa.concat_batches(blocks)
        # A line break in a cell may be meant, or a stray quotation mark may have swallowed the rows after it.
        if not self._quotes_checked and any(contains(cells, b"\n\r") for cells in batch.columns):
            self._audit()
        return batch

    def _blocks(self) -> Iterator[pa.RecordBatch]:
        layout = self._layout
        # pyarrow gets names of its own, since the table's may repeat.
        keys = [str(position) for position in range(len(layout.names))]
        # Python code on pyarrow's threads can hang the interpreter's exit, so the handler runs on this one.
        options = (
            arrow_csv.ReadOptions(
                use_threads=False, column_names=keys, skip_rows=layout.skipped_lines, block_size=BLOCK_BYTES
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=self._skip_if_blank
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
        try:
            with _explained(), _quiet_about_bad_bytes():
                file = pa.OSFile(str(self._path))
                for block in arrow_csv.open_csv(pa.input_stream(file, self._compression), *options):
                    self.share_read = file.tell() / file.size()
                    yield block
        except pa.ArrowInvalid as error:
            self._audit()
            raise ValueError(
                f"the input cannot be read as a table, whose rows may hold up to {BLOCK_BYTES:,} bytes each ({error})"
            ) from None

    def _skip_if_blank(self, row: arrow_csv.InvalidRow) -> str:
        return "error" if row.text.replace(self._layout.delimiter, "").strip() else "skip"

    def _audit(self) -> None:
        """Read the whole text slowly, and raise an error that names the first line that is wrong, if one is."""
        deque(self._rows(strict=True), maxlen=0)
        self._quotes_checked = True

    def _rows(self, *, strict: bool = False) -> Iterator[Record]:
        layout, width = self._layout, len(self._layout.names)
        with self._lines() as lines:
            deque(islice(lines, layout.skipped_lines), maxlen=0)
            for row in records(lines, layout.delimiter, strict=strict, skipped=layout.skipped_lines):
                if len(row.cells) == width:
                    yield row
                elif not row.is_blank:
                    raise ValueError(
                        f"line {row.first_line} should have {width} cells but has {len(row.cells)}: "
                        f"{layout.delimiter.join(row.cells)[:60]!r}; correct or delete it, or pass --delimiter or "
                        "--header-line if the table was misread"
                    )

    @contextmanager
    def _lines(self) -> Iterator[TextIO]:
        stream = pa.input_stream(self._path, self._compression)
        with _explained(), io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as lines:
            yield lines


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise undecodable("UTF-8") from None
    except OSError as error:
        raise damaged(error) from None


@contextmanager
def _quiet_about_bad_bytes() -> Iterator[None]:
    """pyarrow prints a traceback if it cannot decode a row for the handler, and then fails as it should."""
    usual = sys.unraisablehook
    sys.unraisablehook = lambda failure: None if isinstance(failure.exc_value, UnicodeError) else usual(failure)
    try:
        yield
    finally:
        sys.unraisablehook = usual
