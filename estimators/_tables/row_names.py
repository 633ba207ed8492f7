"""A header that is one name short: R leaves its row names unnamed, and other tools end each row with a delimiter."""

from collections.abc import Sequence

from estimators._tables.hints import Hints
from estimators._tables.names import matches
from estimators._tables.numbers import looks_like_value, looks_numeric
from estimators._tables.records import Record


def column_names(header: Record, body: Sequence[Record], delimiter: str, hints: Hints) -> tuple[list[str], list[str]]:
    """Return the names, with one more if every row has a cell more than the header, and a note if that is news."""
    names = [cell.strip() for cell in header.cells]
    if any(len(row.cells) != len(names) + 1 for row in body[:-1] or body):  # The last may be cut short.
        hints.refuse("a header with a name for each column", "row_names")
        return names, []
    with_row_names, with_last_unnamed = ["", *names], [*names, ""]
    if hints.row_names is not None:
        return with_row_names if hints.row_names else with_last_unnamed, []

    rows = [row for row in body if len(row.cells) == len(names) + 1]
    shape = f"the header on line {header.first_line} has {len(names)} names but the rows have {len(names) + 1} cells"
    if not any(row.cells[-1].strip() for row in rows):
        if not could_be_row_names(rows) or not _puts_numbers_in_place(with_row_names, rows, hints):
            return with_last_unnamed, []
        if _puts_numbers_in_place(with_last_unnamed, rows, hints):
            raise ValueError(
                f"{shape}, the last one empty; pass --row-names if the first cell is R's row name, "
                "or --no-row-names if each row just ends with a delimiter"
            )
    elif not could_be_row_names(rows) or (delimiter == "," and not _has_decimal_points(rows)):
        raise ValueError(
            f"{shape}; add the missing name, or quote the numbers if they have decimal commas, "
            "or pass --row-names if the first cell is R's row name"
        )
    return with_row_names, ["the header is one name short, so the first column is read as R's row names"]


def could_be_row_names(rows: Sequence[Record]) -> bool:
    labels = {row.cells[0] for row in rows}
    return len(labels) == len(rows) and "" not in labels and not any(map(_is_decimal, labels))


def _puts_numbers_in_place(names: Sequence[str], rows: Sequence[Record], hints: Hints) -> bool:
    """Tell whether, under these names, each column that must hold numbers does."""
    columns = [[row.cells[at] for row in rows] for name in hints.number_names for at in matches(names, name)]
    return bool(columns) and all(
        any(map(looks_numeric, cells)) and all(map(looks_like_value, cells)) for cells in columns
    )


def _has_decimal_points(rows: Sequence[Record]) -> bool:
    return any(_is_decimal(cell) for row in rows for cell in row.cells)


def _is_decimal(cell: str) -> bool:
    return "." in cell and looks_numeric(cell)
