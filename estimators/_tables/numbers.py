"""Turn a column of cells into floats, with NaN for a missing value."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from estimators._tables.arrays import from_texts, is_text, to_floats
from estimators.arguments import Floats

MISSING = ("", ".", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "none")
"""How R, pandas, Excel, Stata and SQL write a missing value, in lower case."""

PADDING = ' \t\r\n"\N{NO-BREAK SPACE}'
OTHER_MARK = {".": ",", ",": "."}
GROUPING = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'’"
"""Marks that set thousands apart, as in France and Switzerland, and are never decimal marks."""
_NUMBER = re.compile(rf"[-+−]?((\d+([.,{GROUPING}]\d{{3}})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)


class CellError(ValueError):
    """A cell that cannot be used. Whoever holds the table can turn `row` into a line number."""

    def __init__(self, row: int, column: int, problem: str) -> None:
        super().__init__(problem)
        self.row, self.column = row, column


def looks_numeric(cell: str) -> bool:
    """Tell a number, in any notation, from a name."""
    return _NUMBER.fullmatch(cell.strip(PADDING)) is not None


def looks_missing(cell: str) -> bool:
    return cell.strip(PADDING).lower() in MISSING


def looks_like_value(cell: str) -> bool:
    return looks_numeric(cell) or looks_missing(cell)


def in_thousands(mark: str) -> str:
    """Return the pattern of a whole number whose thousands are set apart by `mark`."""
    return rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+"


def parse_numbers(batch: pa.RecordBatch, column: int, decimal: str = ".", *, grouped: bool = False) -> Floats:
    """Return one column as floats. With `grouped`, even a lone mark that is not `decimal` sets thousands apart."""
    cells = batch.column(column)
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if not is_text(cells.type):
        return to_floats(cells)
    cells = cells.cast(pa.string())
    if decimal == "." and _parses(cells[:100]):
        try:
            return to_floats(cells)
        except pa.ArrowInvalid:
            pass  # Only a batch with untidy cells pays for tidying them.
    tidy = _tidy(cells, decimal, grouped)
    try:
        return to_floats(tidy)
    except pa.ArrowInvalid:
        row = _first_failure(tidy)
        raise CellError(row, column, _why_not(cells[row].as_py())) from None


def _tidy(cells: pa.Array, decimal: str, grouped: bool) -> pa.Array:
    other = OTHER_MARK[decimal]
    cells = pc.replace_substring(pc.ascii_lower(pc.utf8_trim(cells, PADDING)), "\N{MINUS SIGN}", "-")
    cells = pc.if_else(pc.is_in(cells, from_texts(MISSING)), pa.nulls(len(cells), pa.string()), cells)
    thousands, fraction = rf"[{other}{GROUPING}]\d{{3}}", rf"\{decimal}\d*"
    has_groups = pc.match_substring_regex(cells, rf"^[-+]?[1-9]\d{{0,2}}({thousands})+({fraction})?$")
    if has_groups.true_count:
        if not grouped:
            # 1,234 could be a slip into the other decimal mark. 1,234.5 and 1,234,567 could not.
            has_groups = pc.and_not(has_groups, pc.match_substring_regex(cells, rf"^[^{other}]*\{other}\d{{3}}$"))
        cells = pc.if_else(has_groups, pc.replace_substring_regex(cells, f"[{other}{GROUPING}]", ""), cells)
    if decimal == ",":
        # A point among decimal commas could mean either thing, so it must fail to parse.
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    return cells


def _parses(cells: pa.Array) -> bool:
    try:
        cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _first_failure(cells: pa.Array) -> int:
    start, stop = 0, len(cells)
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (middle, stop) if _parses(cells[start:middle]) else (start, middle)
    return start


def _why_not(cell: str) -> str:
    if looks_numeric(cell) and cell.isascii() and ("," in cell or "." in cell):
        return f"{cell[:60]!r} does not fit the decimal mark in use; correct it, or pass --decimal . or --decimal ,"
    return f"{cell[:60]!r} is not a number; correct it, or leave it empty or NA"
