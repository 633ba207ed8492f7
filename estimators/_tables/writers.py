"""Write batches as CSV, TSV or Parquet, as the output's name asks."""

import gzip
from collections import Counter, deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import PurePath
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from estimators._tables.arrays import contains, from_texts, text_bytes

FORMATTING_THREADS = 2
OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".zip", ".bz2", ".xz", ".zst"}
_NOTHING, _QUOTE, _LINE_END = from_texts(["", '"', "\n"])


def is_parquet(name: str) -> bool:
    return name.lower().endswith((".parquet", ".pq"))


def check_writable(name: str, schema: pa.Schema) -> None:
    """Refuse, before any work, a table that the output's format cannot hold."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if suffix in OTHER_FORMATS or (is_parquet(suffix) and not is_parquet(name)):
        raise ValueError(f"cannot write {name}; end the name in .csv, .tsv, .csv.gz, .tsv.gz or .parquet")
    if is_parquet(name):
        repeated, count = Counter(schema.names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} columns are called {repeated!r}; rename them for Parquet, or write CSV")
        return
    for field in schema:
        try:
            _as_text(pa.nulls(1, field.type), ",")
        except pa.ArrowException:
            raise TypeError(
                f"column {field.name!r} holds {field.type}, which CSV cannot; pass --output with a .parquet name"
            ) from None


def write_table(stream: BinaryIO, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    if is_parquet(name):
        _write_parquet(stream, schema, batches)
        return
    delimiter = "\t" if name.lower().removesuffix(".gz").endswith(".tsv") else ","
    # Digits barely compress, so the higher levels take several times as long for a few per cent.
    zipped = name.lower().endswith(".gz")
    with gzip.GzipFile("", "wb", 1, stream, mtime=0) if zipped else nullcontext(stream) as text:
        text.write(_lines([from_texts([column]) for column in schema.names], delimiter))
        # Printing floats is the slowest step, so it runs beside the work on the next batch.
        with ThreadPoolExecutor(FORMATTING_THREADS) as pool:
            pending: deque[Future[pa.Buffer]] = deque()
            for batch in batches:
                pending.append(pool.submit(_lines, batch.columns, delimiter))
                if len(pending) > FORMATTING_THREADS:
                    text.write(pending.popleft().result())
            for lines in pending:
                text.write(lines.result())


def _write_parquet(stream: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    import pyarrow.parquet as pq

    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(stream, schema, use_dictionary=repetitive) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _lines(columns: list[pa.Array], delimiter: str) -> pa.Buffer:
    """Join cells into lines. pyarrow's own writer would put quotes around every cell that was read as text."""
    *leading, last = (_as_text(column, delimiter) for column in columns)
    last = pc.binary_join_element_wise(last, _NOTHING, _LINE_END, null_handling="replace")
    return text_bytes(pc.binary_join_element_wise(*leading, last, from_texts([delimiter])[0], null_handling="replace"))


def _as_text(column: pa.Array, delimiter: str) -> pa.Array:
    """Return the cells as CSV has them: floats in the fewest digits that read back exactly, quotes where needed."""
    cells, special = column.cast(pa.string()), f'{delimiter}"\r\n'
    if pa.types.is_floating(column.type) or not contains(cells, special.encode()):
        return cells
    quoted = pc.binary_join_element_wise(_QUOTE, pc.replace_substring(cells, '"', '""'), _QUOTE, _NOTHING)
    return pc.if_else(pc.match_substring_regex(cells, f"[{special}]"), quoted, cells)
