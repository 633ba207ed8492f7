"""Write batches as CSV, TSV or Parquet, as the output's name asks."""

import gzip
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from estimators._tables.arrays import contains, from_texts, text_bytes
from estimators._tables.background import in_background

FORMATTING_THREADS = 2
FORMATTED_ROWS = 1 << 15
"""At a time. As text, a row's results take several times the memory."""
OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".zip", ".bz2", ".xz", ".zst"}
FORMULA = r"(?s)^(=|[-+@].*[(!|])"
"""A sign alone starts many harmless cells. To call a function or another program, a formula needs ( or ! or |."""
_NOTHING, _QUOTE, _APOSTROPHE, _LINE_END = from_texts(["", '"', "'", "\n"])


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


def write_table(stream: BinaryIO, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> list[str]:
    """Write the table, and return notes for the user."""
    if is_parquet(name):
        _write_parquet(stream, schema, batches)
        return []
    delimiter = "\t" if name.lower().removesuffix(".gz").endswith(".tsv") else ","
    # Digits barely compress, so the higher levels take several times as long for a few per cent.
    zipped = name.lower().endswith(".gz")
    with gzip.GzipFile("", "wb", 1, stream, mtime=0) if zipped else nullcontext(stream) as text:
        header = [from_texts([column]) for column in schema.names]
        formulas = 0
        # Printing floats is the slowest step, so it runs beside the work on the next batch.
        parts = (batch.slice(n, FORMATTED_ROWS) for batch in batches for n in range(0, len(batch), FORMATTED_ROWS))
        tables = chain([header], (part.columns for part in parts))
        for lines in in_background(partial(_lines, delimiter=delimiter), tables, threads=FORMATTING_THREADS):
            text.write(lines.text)
            formulas += lines.formulas
    if not formulas:
        return []
    cells = "1 cell" if formulas == 1 else f"{formulas:,} cells"
    return [f"{cells} that a spreadsheet would run as a formula got a leading apostrophe; Parquet output stays exact"]


def _write_parquet(stream: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    import pyarrow.parquet as pq

    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(stream, schema, use_dictionary=repetitive) as writer:
        deque(in_background(writer.write_batch, batches, threads=1), maxlen=0)


class Lines(NamedTuple):
    text: pa.Buffer
    formulas: int
    """How many cells were kept from running as formulas."""


def _lines(columns: list[pa.Array], delimiter: str) -> Lines:
    """Join cells into lines. pyarrow's own writer would put quotes around every cell that was read as text."""
    texts, formulas = [], 0
    for column in columns:
        cells = column.cast(pa.string())
        if not pa.types.is_floating(column.type):
            if contains(cells, b"=(!|"):
                is_formula = pc.match_substring_regex(cells, FORMULA)
                formulas += is_formula.true_count
                cells = pc.if_else(is_formula, pc.binary_join_element_wise(_APOSTROPHE, cells, _NOTHING), cells)
            cells = _quoted(cells, delimiter)
        texts.append(cells)
    texts[-1] = pc.binary_join_element_wise(texts[-1], _NOTHING, _LINE_END, null_handling="replace")
    lines = pc.binary_join_element_wise(*texts, from_texts([delimiter])[0], null_handling="replace")
    return Lines(text_bytes(lines), formulas)


def _quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    special = f'{delimiter}"\r\n'
    if not contains(cells, special.encode()):
        return cells
    quoted = pc.binary_join_element_wise(_QUOTE, pc.replace_substring(cells, '"', '""'), _QUOTE, _NOTHING)
    return pc.if_else(pc.match_substring_regex(cells, f"[{special}]"), quoted, cells)
