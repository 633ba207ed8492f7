"""Settle how a text table is laid out from its first lines, or say which option would settle it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from estimators._tables.blocks import Quoting, squeeze
from estimators._tables.hints import Hints
from estimators._tables.names import matches
from estimators._tables.numbers import PADDING, in_thousands, looks_like_value, looks_missing, looks_numeric
from estimators._tables.records import Record, records
from estimators._tables.row_names import column_names, could_be_row_names

DELIMITERS = "\t;,| "
"""In order of preference: a table with semicolons may have commas in every row too, and any table spaces."""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    aligned: bool
    """Whether any run of blanks parts two cells."""
    decimal: str
    names: list[str]
    skipped_lines: int
    """Lines before the first row of data, the header included."""
    notes: list[str]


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
    aligned: bool = False

    @property
    def body(self) -> list[Record]:
        return self.rows if self.header is None else self.rows[self.header + 1 :]


def settle_layout(head: bytes, hints: Hints) -> Layout:
    """Return the layout of the table that begins with the lines `head`."""
    readings = [
        _read_spaced(head, hints) if delimiter == " " else _read(head, delimiter, hints)
        for delimiter in hints.delimiter or DELIMITERS
    ]
    best = max(readings, key=lambda reading: reading.evidence)
    delimiter, rows, header, body = best.delimiter, best.rows, best.header, best.body
    if not body:
        raise ValueError("the input has no rows of data; check the step that wrote it")
    if header is None:
        hints.refuse("a table without a header", "row_names")
        width, skipped = len(body[0].cells), body[0].first_line - 1
        names = [hints.y_name] if width == 1 else [f"column_{n + 1}" for n in range(width)]
        notes = [f"there is no header, so line {skipped + 1} is read as data"]
    else:
        skipped = rows[header].last_line
        names, notes = column_names(rows[header], body, delimiter, hints)
        if header:
            notes.append(f"the header is line {rows[header].first_line}; the lines above it are left out")
    if hints.header_line is None and (doubt := _doubt(rows, header, hints)):
        raise ValueError(
            f"{doubt}; pass --header-line with the header's line number, or with 0 if there is none, "
            "which calls the columns column_1, column_2 and so on"
        )
    decimal = hints.decimal or _decimal_mark(names, body, delimiter, hints, has_header=header is not None)
    return Layout(delimiter, best.aligned, decimal, names, skipped, notes)


def _read_spaced(head: bytes, hints: Hints) -> Reading:
    """Take two spaces for an empty cell if that gives a regular table, and else for padding."""
    single = _read(head, " ", hints)
    if single.body and _is_regular(single):
        return single
    return _read(squeeze(head), " ", hints)._replace(aligned=True)


def _is_regular(reading: Reading) -> bool:
    """Tell whether each row has a cell under each name. Only the first and the last column may lack a name."""
    top = reading.rows[reading.header or 0].cells
    widths = {len(row.cells) for row in reading.body[:-1] or reading.body}  # The last may be cut short.
    has_row_names = widths == {len(top) + 1} and could_be_row_names(reading.body)
    is_indented = not any(row.cells[0] for row in reading.body)
    return all(top[1:-1]) and not is_indented and (widths == {len(top)} or has_row_names)


def _read(head: bytes, delimiter: str, hints: Hints) -> Reading:
    """Split the lines at one delimiter, and find the header."""
    lines = Quoting(delimiter).standardize(head).splitlines(keepends=True)
    rows = [row for row in records(lines, delimiter) if not row.is_blank]
    if not rows:
        return Reading(Evidence.NONE, delimiter, rows, None)
    width, count = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0]
    shape = Evidence.EVEN_ROWS if width > 1 and count > len(rows) / 2 else Evidence.NONE
    uncommented = [row for row in rows if not row.cells[0].startswith("#") or looks_missing(row.cells[0])]
    is_bare = uncommented and all(len(row.cells) == 1 and looks_like_value(row.cells[0]) for row in uncommented[:2])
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
    return extra in (0, 1) and any(map(looks_like_value, row.cells[position : position + extra + 1]))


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


def _decimal_mark(names: list[str], body: Sequence[Record], delimiter: str, hints: Hints, *, has_header: bool) -> str:
    wanted = [*hints.number_names, *hints.covariate]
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
    could_be_labels = len({cell.split(",")[0] for _, cell in marked}) == len(body)
    if mark == "," and len(names) == 1 and hints.delimiter is None and (could_be_labels or not has_header):
        raise ValueError(
            f"line {line}: {first!r} may be one number or two cells; pass --decimal , or --delimiter , to say which"
        )
    return mark
