"""Parquet input."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from estimators._tables.arrays import is_text, value_type
from estimators._tables.numbers import parse_numbers
from estimators._tables.readable import readable
from estimators._tables.table import BATCH_BYTES, BATCH_ROWS, InputTable, damaged
from estimators.arguments import Floats

COLUMN_LISTS = (
    b"org.apache.spark.sql.parquet.row.metadata",
    b"parquet.avro.schema",
    b"avro.schema",
    b"iceberg.schema",
)
"""Metadata that other readers believe over the file's own schema, so that a copy would hide the new columns."""


class ParquetTable(InputTable):
    def __init__(self, path: Path, decimal: str | None, *, for_text: bool) -> None:
        self._path, self._grouped, self._for_text = path, decimal is not None, for_text
        self.decimal = decimal or "."
        self._unit = self._int96_unit()
        with self._open(self._unit) as file:
            self._stored, rows = file.schema_arrow, file.metadata.num_rows
        metadata = {key: value for key, value in (self._stored.metadata or {}).items() if key not in COLUMN_LISTS}
        self._ranges = _named_ranges(self._stored, rows) if for_text else {}
        if for_text:
            fields = [(field.name, readable(pa.nulls(1, field.type), field).type) for field in self._stored]
            self.schema = pa.schema([*fields, *((name, pa.int64()) for name in self._ranges)])
        else:
            self.schema = self._stored.with_metadata(metadata)

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self._open(self._unit) as file:
            rows, done = max(file.metadata.num_rows, 1), 0
            size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
            # Dictionary encoding can make the stored size far smaller than the eight bytes a cell takes in memory.
            row_bytes = max(size // rows, 8 * len(self.schema))
            for batch in file.iter_batches(max(min(BATCH_ROWS, BATCH_BYTES // row_bytes), 1)):
                yield self._spelled_out(batch, done) if self._for_text else batch
                done += len(batch)
                self.share_read = done / rows

    def numbers(self, batch: pa.RecordBatch, column: int) -> Floats:
        field = self.schema.field(column)
        kind = value_type(field.type)
        numeric = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null, is_text)
        if not any(test(kind) for test in numeric):
            raise TypeError(f"column {field.name!r} holds values of type {kind}; name a column of numbers")
        return parse_numbers(batch, column, self.decimal, grouped=self._grouped)

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def _spelled_out(self, batch: pa.RecordBatch, first_row: int) -> pa.RecordBatch:
        columns = [readable(cells, field) for cells, field in zip(batch.columns, self._stored, strict=True)]
        rows = np.arange(first_row, first_row + len(batch), dtype=np.int64)
        columns += [pa.array(index.start + index.step * rows) for index in self._ranges.values()]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _int96_unit(self) -> str:
        """Return a unit that holds every INT96 timestamp, the kind that Spark and Hive write.

        Microseconds reach every year. Nanoseconds, pyarrow's default, wrap around outside 1677 to 2262.
        """
        with self._open("us") as coarse, self._open("ns") as fine:
            names = [column.path for column in coarse.schema if column.physical_type == "INT96"]
            if not names:
                return "us"
            needs_fine, needs_coarse = None, None
            for micros, nanos in zip(*(file.iter_batches(columns=names) for file in (coarse, fine)), strict=True):
                for name, rounded, exact in zip(nanos.schema.names, micros.columns, nanos.columns, strict=True):
                    if not rounded.cast(exact.type, safe=False).equals(exact):
                        needs_fine = name
                    try:
                        rounded.cast(exact.type)
                    except pa.ArrowInvalid:
                        needs_coarse = name
        if needs_fine and needs_coarse:
            raise ValueError(
                f"column {needs_fine!r} has nanoseconds and column {needs_coarse!r} has years outside 1677 to 2262, "
                "and no timestamp type holds both; export them as text"
            )
        return "ns" if needs_fine else "us"

    @contextmanager
    def _open(self, int96_unit: str) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(
                self._path,
                # Buffered reads keep a huge row group from being loaded whole.
                buffer_size=1 << 16,
                pre_buffer=False,
                coerce_int96_timestamp_unit=int96_unit,
                page_checksum_verification=True,
            ) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from None


def _named_ranges(schema: pa.Schema, rows: int) -> dict[str, range]:
    """Return pandas' index if it is a range with a name, which pandas keeps in the metadata alone."""
    indexes = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", [])
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index["name"] is not None
    }
    # A tool that drops rows may leave the metadata behind.
    return {name: values for name, values in ranges.items() if len(values) == rows and name not in schema.names}
