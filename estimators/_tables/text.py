"""Delimited UTF-8 text. Every cell is read as text, so that it can be written back as it was."""

import codecs
import csv
import io
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as arrow_csv

from estimators._tables.blocks import row_blocks
from estimators._tables.compression import unpacked
from estimators._tables.hints import Hints
from estimators._tables.layout import settle_layout
from estimators._tables.numbers import parse_numbers
from estimators._tables.records import Record, records
from estimators._tables.table import BATCH_BYTES, BATCH_ROWS, InputTable, undecodable
from estimators.arguments import Floats

HEAD_BYTES = 1 << 16


class TextTable(InputTable):
    is_all_text = True

    def __init__(self, path: Path, hints: Hints) -> None:
        self._path, self._grouped = path, hints.decimal is not None
        csv.field_size_limit(2**31 - 1)
        head = _head(path)
        self._layout = settle_layout(b"".join(head).removeprefix(codecs.BOM_UTF8), hints)
        mark = len(codecs.BOM_UTF8) if head[0].startswith(codecs.BOM_UTF8) else 0
        self._skipped_bytes = sum(map(len, head[: self._layout.skipped_lines])) or mark
        self.schema = pa.schema((name, pa.string()) for name in self._layout.names)
        self.decimal, self.notes = self._layout.decimal, self._layout.notes

    def batches(self) -> Iterator[pa.RecordBatch]:
        held: list[pa.RecordBatch] = []
        for block in self._blocks():
            held += self._parse(block).to_batches()
            if sum(map(len, held)) >= BATCH_ROWS or sum(part.nbytes for part in held) >= BATCH_BYTES:
                yield pa.concat_batches(held)
                held = []
        if held:
            yield pa.concat_batches(held)

    def numbers(self, batch: pa.RecordBatch, column: int) -> Floats:
        return parse_numbers(batch, column, self.decimal, grouped=self._grouped)

    def place(self, row: int) -> str:
        return self._place_of_line(next(islice(self._rows(), row, None)).first_line)

    def _place_of_line(self, line: int) -> str:
        return f"line {line}"

    def _blocks(self) -> Iterator[bytes]:
        layout = self._layout
        with unpacked(self._path) as (content, file):
            content.read(self._skipped_bytes)
            for block in row_blocks(
                content, layout.delimiter, aligned=layout.aligned, first_line=layout.skipped_lines + 1
            ):
                self.share_read = file.tell() / file.size()
                yield _checked(block)

    def _parse(self, block: bytes) -> pa.Table:
        # pyarrow gets names of its own, since the table's may repeat.
        keys = [str(position) for position in range(len(self.schema))]
        # Python's objects on pyarrow's threads can hang the interpreter's exit, so it gets a copy and one thread.
        # The empty line keeps it from taking a first cell for a byte-order mark.
        copy = pa.BufferOutputStream()
        copy.writelines([b"\n", block])
        try:
            return arrow_csv.read_csv(
                copy.getvalue(),
                arrow_csv.ReadOptions(use_threads=False, column_names=keys, block_size=len(block) + 1),
                arrow_csv.ParseOptions(
                    delimiter=self._layout.delimiter, newlines_in_values=True, invalid_row_handler=self._skip_if_blank
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid as error:
            deque(self._rows(), maxlen=0)  # Slow, but it names the first line that is wrong.
            raise ValueError(f"the input cannot be read as a table ({error})") from None

    def _skip_if_blank(self, row: arrow_csv.InvalidRow) -> str:
        return "error" if row.text.replace(self._layout.delimiter, "").strip() else "skip"

    def _rows(self) -> Iterator[Record]:
        layout, width = self._layout, len(self._layout.names)
        lines = chain.from_iterable(block.splitlines(keepends=True) for block in self._blocks())
        for row in records(lines, layout.delimiter, skipped=layout.skipped_lines):
            if len(row.cells) == width:
                yield row
            elif not row.is_blank:
                raise ValueError(
                    f"line {row.first_line} should have {width} cells but has {len(row.cells)}: "
                    f"{layout.delimiter.join(row.cells)[:60]!r}; correct or delete it, or pass --delimiter or "
                    "--header-line if the table was misread"
                )


def _head(path: Path) -> list[bytes]:
    """Return the lines that the layout is settled from."""
    # Latin-1 maps bytes to characters one to one, so this only finds the line ends.
    with unpacked(path) as (content, _), io.TextIOWrapper(content, encoding="latin-1", newline="") as lines:
        return [_checked(line.encode("latin-1")) for line in [*lines.readlines(HEAD_BYTES), *islice(lines, 10)]]


def _checked(text: bytes) -> bytes:
    try:
        text.decode()
    except UnicodeError:
        raise undecodable("UTF-8") from None
    return text
