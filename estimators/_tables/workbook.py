"""A sheet of a workbook. It is saved as CSV, so that its header and its cells are judged as any other table's."""

import csv
import datetime
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from estimators._tables.hints import Hints
from estimators._tables.names import matches
from estimators._tables.readable import duration_text
from estimators._tables.text import TextTable

HEADER_ROWS = 100
"""How far down each sheet the name of y is looked for."""


class WorkbookTable(TextTable):
    def __init__(self, path: Path, hints: Hints, scratch: Path) -> None:
        try:
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            sheet = _choose_sheet(book, hints)
        except CalamineError as error:
            raise ValueError(
                "the input is a zip archive, or a workbook that is damaged, has a password or has a stray cell far "
                f"from its table ({error}); unpack it, or save the table as CSV"
            ) from None
        self._sheet = sheet.name
        _save_as_csv(sheet, scratch, hints.decimal or ".")
        super().__init__(scratch, replace(hints, delimiter=","))
        if hints.sheet is None and len(book.sheet_names) > 1:
            self.notes = [f"the sheet {sheet.name!r} is read; the others are left out", *self.notes]

    def _place_of_line(self, line: int) -> str:
        with self._path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            row = next(number for number, _ in enumerate(rows, start=1) if rows.line_num >= line)
        return f"row {row} of the sheet {self._sheet!r}"


def _choose_sheet(book: CalamineWorkbook, hints: Hints) -> CalamineSheet:
    """Return the sheet that the user named, or the only visible one with cells, or the only one that names y."""
    listed = ", ".join(map(repr, book.sheet_names))
    if hints.sheet is not None:
        if not (found := matches(book.sheet_names, hints.sheet)):
            raise ValueError(f"there is no sheet {hints.sheet!r}; the sheets are {listed}")
        return book.get_sheet_by_index(found[0], load_merged_cells=False)
    visible = [
        book.get_sheet_by_name(each.name, load_merged_cells=False)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in visible if sheet.height] or visible[:1]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if _names_column(sheet, hints.y_name)]
    if len(sheets) != 1:
        raise ValueError(f"the workbook has the sheets {listed}; name one with --sheet")
    return sheets[0]


def _names_column(sheet: CalamineSheet, name: str) -> bool:
    return any(matches(list(map(str, row)), name) for row in sheet.to_python(nrows=HEADER_ROWS))


def _save_as_csv(sheet: CalamineSheet, path: Path, decimal: str) -> None:
    """An empty row becomes an empty line, so that `--header-line` counts rows as the spreadsheet does."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for row in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
            cells = [_text(cell, decimal) for cell in row]
            writer.writerow(cells if any(cells) else ())


def _text(cell: object, decimal: str) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            return repr(cell).removesuffix(".0").replace(".", decimal)
        case CellError():
            return cell.value
        case datetime.timedelta():
            return duration_text(cell // datetime.timedelta(microseconds=1), "us")
    return str(cell)
