"""Delimited text input. Every cell is read as text, so that it can be written back as it was."""

import codecs
import csv
import io
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from estimators._validate import Floats
from lanczos_verify._files.layout import Hints, Record, records, settle_layout
from lanczos_verify._files.numbers import parse_numbers
from lanczos_verify._files.table import BATCH_BYTES, BATCH_ROWS, Table, damaged

HEAD_BYTES = 1 << 16
BLOCK_BYTES = 1 << 20
"""pyarrow parses this much at a time, holds up to 32 such blocks, and takes no row that is longer."""


class TextTable(Table):
    is_all_text = True

    def __init__(self, path: Path, compression: str | None, hints: Hints) -> None:
        self._path, self._compression = path, compression
        self._encoding, self._grouped = _codec(hints.encoding or "utf-8"), hints.decimal is not None
        self._audited = False
        csv.field_size_limit(BLOCK_BYTES)
        with self._lines() as lines:
            self._layout = settle_layout([*lines.readlines(HEAD_BYTES), *islice(lines, 10)], hints)
        self.schema = pa.schema((name, pa.string()) for name in self._layout.names)
        self.decimal, self.notes = self._layout.decimal, self._layout.notes

    def batches(self) -> Iterator[pa.RecordBatch]:
        held: list[pa.RecordBatch] = []
        for block in self._blocks():
            # A line break in a cell may be meant, or a stray quotation mark may have swallowed the rows after it.
            if not self._audited and any(contains(cells, b"\n\r") for cells in block.columns):
                self._audit(strict=True)
            held.append(block)
            if sum(map(len, held)) >= BATCH_ROWS or sum(part.nbytes for part in held) >= BATCH_BYTES:
                yield pa.concat_batches(held)
                held = []
        if held:
            yield pa.concat_batches(held)

    def numbers(self, batch: pa.RecordBatch, column: int) -> Floats:
        return parse_numbers(batch, column, self.decimal, grouped=self._grouped)

    def place(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None)).first_line}"

    def _blocks(self) -> Iterator[pa.RecordBatch]:
        layout = self._layout
        # pyarrow gets names of its own, since the table's may repeat.
        keys = [str(position) for position in range(len(layout.names))]
        with self._bytes() as (file, stream):
            try:
                reader = arrow_csv.open_csv(
                    stream,
                    arrow_csv.ReadOptions(column_names=keys, skip_rows=layout.skipped_lines, block_size=BLOCK_BYTES),
                    arrow_csv.ParseOptions(
                        delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=self._skip_if_blank
                    ),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
                )
                for block in reader:
                    self.share_read = file.tell() / file.size()
                    yield block.rename_columns(layout.names)
            except pa.ArrowInvalid as error:
                self._audit(strict=False)
                raise ValueError(f"the input cannot be read as a table: {error}") from None

    def _skip_if_blank(self, row: arrow_csv.InvalidRow) -> str:
        return "error" if row.text.replace(self._layout.delimiter, "").strip() else "skip"

    def _audit(self, *, strict: bool) -> None:
        """Read the whole text slowly, and raise an error that names the first line that is wrong, if one is."""
        deque(self._rows(strict=strict), maxlen=0)
        self._audited = True

    def _rows(self, *, strict: bool = False) -> Iterator[Record]:
        layout, width = self._layout, len(self._layout.names)
        with self._lines() as lines:
            every_row = records(lines, layout.delimiter, strict=strict)
            for row in dropwhile(lambda row: row.first_line <= layout.skipped_lines, every_row):
                if len(row.cells) == width:
                    yield row
                elif not row.is_blank:
                    raise ValueError(
                        f"line {row.first_line} has {len(row.cells)} cells between {layout.delimiter!r} marks, not "
                        f"{width}: {layout.delimiter.join(row.cells)[:60]!r}; correct or delete it, or pass "
                        "--delimiter or --header-line if the table was misread"
                    )

    @contextmanager
    def _bytes(self) -> Iterator[tuple[pa.OSFile, pa.NativeFile]]:
        """Open the file, and its content as UTF-8."""
        try:
            file = pa.OSFile(str(self._path))
            stream = pa.input_stream(file, compression=self._compression)
            # Decoding even UTF-8 means that a bad byte always ends in the message below.
            encoding = "utf-8-sig" if self._encoding == "utf-8" else self._encoding
            yield file, pa.transcoding_input_stream(stream, encoding, "utf-8")
        except UnicodeError:
            raise ValueError(
                f"the input is not {self._encoding} text; name its encoding, as in --encoding cp1252 or "
                "--encoding utf-16, or save it as UTF-8"
            ) from None
        except OSError as error:
            raise damaged(error) from None

    @contextmanager
    def _lines(self) -> Iterator[TextIO]:
        with self._bytes() as (_, stream), io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as lines:
            yield lines


def contains(cells: pa.Array, characters: bytes) -> bool:
    """Tell quickly whether any of these bytes is in the text of `cells`."""
    text = text_bytes(cells).to_pybytes()
    return any(character in text for character in characters)


def text_bytes(cells: pa.Array) -> pa.Buffer:
    """Return the text of a string array, with its cells run together."""
    _, offsets, text = cells.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[cells.offset, cells.offset + len(cells)]]
    return text.slice(start, stop - start)


def _codec(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"--encoding {name!r} is not known; try utf-8, utf-16, cp1252 or latin-1") from None
