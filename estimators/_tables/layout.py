"""Settle how a text table is laid out from its first lines, or say which option would settle it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from estimators._tables.names import DEFAULT_COLUMN, matches
from estimators._tables.numbers import PADDING, in_thousands, looks_missing, looks_numeric

DELIMITERS = "\t;,| "
"""In order of preference: a table with semicolons may have commas in every row too, and any table spaces."""


@dataclass(frozen=True)
class Hints:
    """What the user has said about the table."""

    column: str | None = None
    se_column: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    encoding: str | None = None

    @property
    def y_name(self) -> str:
        return self.column or DEFAULT_COLUMN


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    names: list[str]
    skipped_lines: int
    """Lines before the first row of data, the header included."""
    notes: list[str]


class Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def numeric(self) -> list[bool]:
        return [looks_numeric(cell) for cell in self.cells]


class Evidence(IntEnum):
    """Why a delimiter may be the right one, from the weakest reason to the strongest."""

    NONE = 0
    EVEN_ROWS = 1
    BARE_COLUMN = 2
    NAME = 3
    NAME_ABOVE_VALUE = 4


class Reading(NamedTuple):
    evidence: Evidence
    delimiter: str
    rows: list[Record]
    header: int | None


def records(lines: Iterable[str], delimiter: str, *, strict: bool = False, skipped: int = 0) -> Iterator[Record]:
    """Yield the rows with their line numbers, which pyarrow does not keep. An empty line is no row."""
    reader, line = csv.reader(lines, delimiter=delimiter, strict=strict), skipped
    try:
        for cells in reader:
            if cells:
                yield Record(line + 1, skipped + reader.line_num, cells)
            line = skipped + reader.line_num
    except csv.Error:
        raise ValueError(
            f"line {line + 1} opens a quotation mark that does not close at the end of its cell; close or remove it"
        ) from None


def settle_layout(head: Sequence[str], hints: Hints) -> Layout:
    """Return the layout of the table that begins with the lines `head`."""
    readings = [_read(head, delimiter, hints) for delimiter in hints.delimiter or DELIMITERS]
    _, delimiter, rows, header = max(readings, key=lambda reading: reading.evidence)
    body = rows if header is None else rows[header + 1 :]
    if not body:
        raise ValueError("the input has no rows of data; check the step that wrote it")
    if header is None:
        width, skipped = len(body[0].cells), body[0].first_line - 1
        names = [hints.y_name] if width == 1 else [f"column_{n + 1}" for n in range(width)]
        notes = [f"there is no header, so line {skipped + 1} is read as data"]
    else:
        skipped = rows[header].last_line
        _refuse_aligned(rows[header], delimiter, hints)
        names, notes = _names(rows[header], body, delimiter)
        if header:
            notes.append(f"the header is line {rows[header].first_line}; the lines above it are left out")
    if hints.header_line is None and (doubt := _doubt(rows, header, hints)):
        raise ValueError(
            f"{doubt}; pass --header-line with the header's line number, or with 0 if there is none, "
            "which calls the columns column_1, column_2 and so on"
        )
    decimal = hints.decimal or _decimal_mark(names, body, delimiter, hints, has_header=header is not None)
    return Layout(delimiter, decimal, names, skipped, notes)


def _read(head: Sequence[str], delimiter: str, hints: Hints) -> Reading:
    """Split the lines at one delimiter, and find the header."""
    rows = [row for row in records(head, delimiter) if not row.is_blank]
    if not rows:
        return Reading(Evidence.NONE, delimiter, rows, None)
    width, count = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0]
    shape = Evidence.EVEN_ROWS if width > 1 and count > len(rows) / 2 else Evidence.NONE
    uncommented = [row for row in rows if not row.cells[0].startswith("#") or looks_missing(row.cells[0])]
    is_bare = uncommented and all(len(row.cells) == 1 and _is_value(row.cells[0]) for row in uncommented[:2])
    if hints.header_line == 0:
        return Reading(Evidence.BARE_COLUMN if is_bare else shape, delimiter, uncommented, None)

    if hints.header_line is None:
        named = [n for n, row in enumerate(rows) if matches(row.cells, hints.y_name) and _could_head(rows, n)]
        first_data = next((n for n, row in enumerate(rows) if len(row.cells) == width and _is_data(row)), 1)
        likeliest = max(first_data - 1, 0)
    else:
        given = [n for n, row in enumerate(rows) if row.first_line == hints.header_line]
        if not given:
            raise ValueError(f"--header-line is {hints.header_line}, but no row near the top starts on that line")
        named, likeliest, is_bare = [n for n in given if matches(rows[n].cells, hints.y_name)], given[0], False
    for n in named:
        if n + 1 < len(rows) and _has_value_under(rows[n], rows[n + 1], hints.y_name):
            return Reading(Evidence.NAME_ABOVE_VALUE, delimiter, rows, n)
    for n in named:
        if len(rows[n].cells) == width and delimiter != " ":
            return Reading(Evidence.NAME, delimiter, rows, n)
    if is_bare:
        return Reading(Evidence.BARE_COLUMN, delimiter, uncommented, None)
    return Reading(shape, delimiter, rows, likeliest)


def _could_head(rows: Sequence[Record], n: int) -> bool:
    """Rule out a row of data that happens to hold the name, as a row for chromosome Y does."""
    filled = [sum(bool(cell.strip()) for cell in rows[each].cells) for each in (n - 1, n)]
    return n == 0 or not any(rows[n].numeric) or filled[0] < filled[1] - 1


def _has_value_under(header: Record, row: Record, name: str) -> bool:
    """Allow for one more cell in the row, at its front or at its end."""
    position, extra = matches(header.cells, name)[0], len(row.cells) - len(header.cells)
    return extra in (0, 1) and any(map(_is_value, row.cells[position : position + extra + 1]))


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or looks_missing(cell)


def _is_data(row: Record) -> bool:
    return any(row.numeric) or all(map(looks_missing, row.cells))


def _doubt(rows: Sequence[Record], header: int | None, hints: Hints) -> str | None:
    """Say why the header could as well be data, or the reverse. pandas calls unnamed columns 0, 1 and so on."""
    if header is None:
        whole = [row.cells[0].strip().lstrip("-").isdigit() for row in rows[1:]]
        return "the 0 at the top may be a name or a value" if rows[0].cells == ["0"] and not any(whole) else None
    row, found = rows[header], matches(rows[header].cells, hints.y_name)
    if found and row.cells == [str(n) for n in range(len(row.cells))]:
        return None
    if all(row.numeric) or (not found and any(row.numeric) and row.numeric == rows[header + 1].numeric):
        return f"line {row.first_line} holds numbers where names should be"
    if not header:
        return None
    above = rows[header - 1]
    adjoins = above.last_line == row.first_line - 1 and len(above.cells) == len(row.cells)
    if found and adjoins and above.numeric[found[0]]:
        return f"line {row.first_line} names the column, but the line above it looks like data"
    if not found and len(row.cells) == 1 and hints.column is None:
        return f"line {above.first_line} or line {row.first_line} may be the header"
    return None


def _refuse_aligned(header: Record, delimiter: str, hints: Hints) -> None:
    """pyarrow would take each further space for an empty cell."""
    text = delimiter.join(header.cells).strip()
    is_spaced = delimiter == " " or (len(header.cells) == 1 and not matches(header.cells, hints.y_name))
    if is_spaced and "  " in text and matches(text.split(), hints.y_name):
        raise ValueError(
            f"line {header.first_line} lines its columns up with runs of spaces; "
            "part them with one character each, as awk '{$1=$1}1' does"
        )


def _names(header: Record, body: Sequence[Record], delimiter: str) -> tuple[list[str], list[str]]:
    """Return the names, with one more if every row has a cell more than the header, and a note if that is news."""
    names = [cell.strip() for cell in header.cells]
    rows = [row.cells for row in body]
    if any(len(cells) != len(names) + 1 for cells in rows):
        return names, []
    if not any(cells[-1].strip() for cells in rows):
        return [*names, ""], []
    labels = {cells[0] for cells in rows}
    are_labels = len(labels) == len(rows) and not any(looks_numeric(label) and "." in label for label in labels)
    may_be_split = delimiter == "," and not any(looks_numeric(cell) and "." in cell for cells in rows for cell in cells)
    if not are_labels or may_be_split:
        raise ValueError(
            f"the header on line {header.first_line} has {len(names)} names but the rows have {len(names) + 1} cells; "
            "add the missing name, or quote the numbers if they have decimal commas"
        )
    return ["", *names], ["the header is one name short, so the first column is read as R's row names"]


def _decimal_mark(names: list[str], body: Sequence[Record], delimiter: str, hints: Hints, *, has_header: bool) -> str:
    wanted = [name for name in (hints.y_name, hints.se_column) if name is not None]
    positions = [position for name in wanted for position in matches(names, name)] if len(names) > 1 else [0]
    cells = [(row, row.cells[at].strip(PADDING)) for row in body if len(row.cells) == len(names) for at in positions]
    marked = [(row.first_line, cell) for row, cell in cells if looks_numeric(cell) and re.search("[.,]", cell)]
    if not marked:
        return "."
    clear = [cell for _, cell in marked if not re.fullmatch(f"{in_thousands('.')}|{in_thousands(',')}", cell)]
    line, first = marked[0]
    if not clear and ("," in first or delimiter == ";"):
        raise ValueError(
            f"line {line}: the mark in {first!r} may be a decimal mark or set thousands apart; "
            "pass --decimal . or --decimal , to say which mark is the decimal one"
        )
    mark: str = Counter(re.findall("[.,]", cell)[-1] for cell in clear or [first]).most_common(1)[0][0]
    could_be_row_names = len({cell.split(",")[0] for _, cell in marked}) == len(body)
    if mark == "," and len(names) == 1 and hints.delimiter is None and (could_be_row_names or not has_header):
        raise ValueError(
            f"line {line}: {first!r} may be one number or two cells; pass --decimal , or --delimiter , to say which"
        )
    return mark
