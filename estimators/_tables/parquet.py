"""Parquet input."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from estimators._tables.arrays import is_text
from estimators._tables.numbers import parse_numbers
from estimators._tables.table import BATCH_BYTES, BATCH_ROWS, Table, damaged
from estimators.arguments import Floats


class ParquetTable(Table):
    def __init__(self, path: Path, decimal: str | None) -> None:
        self._path, self._grouped = path, decimal is not None
        self.decimal = decimal or "."
        with self._open() as file:
            self.schema = file.schema_arrow

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            rows, done = max(file.metadata.num_rows, 1), 0
            size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
            # Dictionary encoding can make the stored size far smaller than the eight bytes a cell takes in memory.
            row_bytes = max(size // rows, 8 * len(self.schema))
            for batch in file.iter_batches(max(min(BATCH_ROWS, BATCH_BYTES // row_bytes), 1)):
                done += len(batch)
                self.share_read = done / rows
                yield batch

    def numbers(self, batch: pa.RecordBatch, column: int) -> Floats:
        field = self.schema.field(column)
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        readable = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null, is_text)
        if not any(test(kind) for test in readable):
            raise TypeError(f"column {field.name!r} holds values of type {kind}; name a column of numbers")
        return parse_numbers(batch, column, self.decimal, grouped=self._grouped)

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Buffered reads keep a huge row group from being loaded whole.
            with pq.ParquetFile(self._path, buffer_size=1 << 16, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from None
