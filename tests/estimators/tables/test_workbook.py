"""Workbooks."""

import datetime
import zipfile

import openpyxl
import pytest

TABLE = [["id", "y"], ["a", -3], ["b", 3]]


def save(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save("in.xlsx")


def inputs(result, count=2):
    return [line.split(",")[:count] for line in result.stdout.splitlines()]


def test_cells_keep_their_values(estimated):
    others = ["007", 12, True, datetime.date(2020, 1, 2), datetime.timedelta(hours=30), "#DIV/0!"]
    y = [1.234567890123e-20, -3.5, " 4", "#N/A", None, 1e15]
    save(data=[[], [None, "Results"], [None, "other", "y"], *([None, *row] for row in zip(others, y, strict=True))])
    result = estimated("in.xlsx")
    assert inputs(result) == [
        ["other", "y"],
        ["007", "1.234567890123e-20"],
        ["12", "-3.5"],
        ["TRUE", " 4"],
        ["2020-01-02", "#N/A"],
        ["P1DT6H0M0S", ""],
        ["#DIV/0!", "1000000000000000"],
    ]
    assert "the header is line 3" in result.stderr


def test_a_decimal_comma_in_text_leaves_numbers_alone(estimated):
    save(data=[["id", "y"], ["a", "-3,500"], ["b", 3.125]])
    assert inputs(estimated("in.xlsx", "--decimal", ",")) == [["id", "y"], ["a", "-3.5"], ["b", "3.125"]]


def test_the_only_sheet_with_the_column_is_read(estimated):
    save(about=[["Effects by site"]], hidden=[["y"], [1]], data=TABLE, empty=[])
    result = estimated("in.xlsx")
    assert inputs(result) == [["id", "y"], ["a", "-3"], ["b", "3"]]
    assert "the sheet 'data' is read" in result.stderr


def test_a_choice_of_sheets_is_the_users(estimated):
    save(first=TABLE, second=[["y"], [-7], [7]])
    with pytest.raises(ValueError, match="the sheets 'first', 'second'; name one with --sheet"):
        estimated("in.xlsx")
    assert inputs(estimated("in.xlsx", "--sheet", "Second"), 1) == [["y"], ["-7"], ["7"]]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (
            [*TABLE, [], ["two\nlines", 1], ["c", "#REF!"]],
            [],
            "row 6 of the sheet 'data', column 'y': '#REF!' is not a",
        ),
        ([*TABLE, ["c", datetime.date(2020, 1, 2)]], [], "'2020-01-02' is not a number"),
        ([], [], "no rows of data"),
        (TABLE, ["--sheet", "other"], "no sheet 'other'; the sheets are 'data'"),
        (TABLE, ["--delimiter", ";"], "--delimiter does not apply to a workbook"),
    ],
)
def test_a_faulty_sheet_is_refused_with_the_cause(estimated, rows, options, message):
    save(data=rows)
    with pytest.raises(ValueError, match=message):
        estimated("in.xlsx", *options)


def test_another_archive_is_refused(estimated):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("in.csv", "y\n1\n")
    with pytest.raises(ValueError, match=r"a zip archive.*unpack it"):
        estimated("in.zip")
