"""Tables as people save them give the same numbers as a clean one, or a message that says what to do."""

import bz2
import decimal
import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from estimators._tables import text
from estimators._tables.layout import Hints
from estimators._tables.observations import Observations
from estimators._tables.source import open_table

CLEAN = "id,y,se\na,1.5,0.5\nb,-0.25,1\nc,30,2.125\n"
Y, SE = [1.5, -0.25, 30], [0.5, 1, 2.125]
SEMICOLONS = CLEAN.replace(",", ";")
DECIMAL_COMMAS = SEMICOLONS.replace(".", ",")


@pytest.fixture
def read(tmp_path):
    """Return y, sigma, which rows have both, and the table, for a file's content."""

    def run(content, **hints):
        path = tmp_path / "table"
        if isinstance(content, pa.Table):
            pq.write_table(content, path, row_group_size=2)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_table(str(path), Hints(**hints)) as table:
            parts = list(Observations(table, hints.get("column"), hints.get("se_column", 1.0)))
        y, sigma, complete = (np.hstack([getattr(part, name) for part in parts]) for name in ("y", "sigma", "complete"))
        return y.tolist(), sigma.tolist(), complete.tolist(), table

    return run


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": DECIMAL_COMMAS,
    "quoted decimal commas": 'id,y,se\na,"1,5","0,5"\nb,"-0,25",1\nc,30,"2,125"\n',
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": DECIMAL_COMMAS.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "byte-order mark": "\ufeffy,se\n1.5,0.5\n-0.25,1\n30,2.125\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "quoted": '"id","y","se"\n"a","1.5","0.5"\n"b","-0.25","1"\n"c","30","2.125"\n',
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": '"id", "y", "se"\n"a", "1.5", "0.5"\n"b", "-0.25", "1"\n"c", "30", "2.125"\n',
    "upper case": CLEAN.upper(),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + "  \n\t\n",
    "title": "Estimates of y, by site\n\n" + CLEAN,
    "title with CRLF": ("Results\n\n" + DECIMAL_COMMAS).replace("\n", "\r\n"),
    "title padded by a spreadsheet": "y,,\n,,\n" + CLEAN,
    "title of two lines in one cell": '"First\nsecond",,\n' + CLEAN,
    "title above years": "Results\ny,se,2024\n1.5,0.5,1\n-0.25,1,2\n30,2.125,3\n",
    "export details": "rows,3\nseed,7\n" + CLEAN,
    "comments": "# y is the effect\n# se its error\n" + CLEAN,
    "separator line": "sep=;\n" + DECIMAL_COMMAS,
    "numpy.savetxt": "# y,se\n1.5e+00,5.0E-01\n-2.5e-01,+1.\n3e1,2.125\n",
    "write.csv": '"","y","se"\n"1",1.5,0.5\n"2",-0.25,1\n"3",30,2.125\n',
    "write.csv2": '"";"y";"se"\n"1";1,5;0,5\n"2";-0,25;1\n"3";30;2,125\n',
    "write.table": '"y" "se"\n"1" 1.5 0.5\n"2" -0.25 1\n"3" 30 2.125\n',
    "write.table with tabs": "y\tse\na\t1.5\t0.5\nb\t-0.25\t1\nc\t30\t2.125\n",
    "delimiter after each row": CLEAN.replace("\n", ",\n").replace("se,", "se"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "other delimiters in text": "id,y,se\na;b;c,1.5,0.5\nd;e;f,-0.25,1\ng;h;i,30,2.125\n",
    "line break in a cell": CLEAN.replace("b,", '"b\nb",'),
    "inch mark": CLEAN.replace("b,", '5" b,'),
    "gzip": gzip.compress(DECIMAL_COMMAS.encode()),
    "gzip in two members": gzip.compress(CLEAN[:18].encode()) + gzip.compress(CLEAN[18:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "name like Parquet's signature": CLEAN.replace("id", "PAR1"),
    "Parquet": pa.table({"Y": Y, "se": pa.array(SE, pa.float32())}),
    "Parquet text": pa.table({"y": pa.array(["1.5", " -0.25", "30"]).dictionary_encode(), "se": SE}),
    "Parquet decimals": pa.table({"y": [decimal.Decimal(str(value)) for value in Y], "se": SE}),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_same_numbers_however_the_table_is_saved(read, content):
    assert read(content, se_column="se")[:3] == (Y, SE, [True] * 3)


@pytest.mark.parametrize("column", [None, "z"])
@pytest.mark.parametrize(
    "content",
    ["1.5\n-0.25\n30\n", "\ufeff  1.5\r\n -0.25\r\n\r\n 30\r\n", "# a comment\n1.5\n-0.25\n30", "z\n1.5\n-0.25\n30\n"],
)
def test_one_column_needs_no_header(read, content, column):
    assert read(content, column=column)[0] == Y


@pytest.mark.parametrize("content", ["NA\n1.5\n", "#N/A\n1.5\n", "z\nNA\n1.5\n", 'z\n""\n1.5\n'])
def test_one_column_may_begin_with_a_missing_value(read, content):
    assert read(content)[2] == [False, True]


def test_one_column_with_decimal_commas(read):
    assert read("y\n1,5\n1,25\n-3\n")[0] == [1.5, 1.25, -3]


def test_exact_case_tells_columns_apart(read):
    assert read("Y,y\n1,2\n", column="Y")[0] == [1]
    assert read("Y,y\n1,2\n", column="y")[0] == [2]


def test_columns_that_pandas_numbered(read):
    assert read("0,1\n1.5,2.5\n", column="1")[0] == [2.5]
    assert read(",0\n0,1.5\n1,2.5\n", column="0")[0] == [1.5, 2.5]


@pytest.mark.parametrize("missing", ["", " ", "NA", "na", "NaN", "N/A", "#N/A", "NULL", "None", ".", '""', "<NA>"])
def test_rows_with_a_missing_value_are_kept_but_not_used(read, missing):
    content = f"y,se\n{missing},1\n2,{missing}\n{missing},{missing}\n3,4\n"
    assert read(content, se_column="se")[:3] == ([3], [4], [False, False, False, True])


def test_parquet_nulls_and_nans_are_missing(read):
    table = pa.table({"y": [1.0, None, float("nan"), 4.0], "se": [None, 1, 1, 2]})
    assert read(table, se_column="se")[:3] == ([4], [2], [False, False, False, True])


def test_exact_and_uninformative_rows_are_read(read):
    assert read("y,se\n1,0\n2,Inf\n", se_column="se")[1] == [0, np.inf]


@pytest.mark.parametrize(
    ("content", "message", "hints", "y"),
    [
        ("y;n\n1,234;1\n12,500;2\n", "line 2: the mark in '1,234'.*--decimal", {"decimal": ","}, [1.234, 12.5]),
        ('y,n\n"1,234",1\n"12,500",2\n', "may be a decimal mark or set thousands", {"decimal": "."}, [1234, 12500]),
        ("y;n\n1.234;1\n900;2\n", "line 2: the mark in '1.234'", {"decimal": ","}, [1234, 900]),
        ("y;n\n0,5;1\n1.234,5;2\n", r"line 3, column 'y': '1.234,5'.*--decimal", {"decimal": ","}, [0.5, 1234.5]),
        ("1,5\n2,25\n", "one number or two cells; pass --decimal , or --delimiter ,", {"decimal": ","}, [1.5, 2.25]),
        ("y\n1,5\n2,25\n", "one number or two cells", {"decimal": ","}, [1.5, 2.25]),
        ("0.5,1\n0.25,2\n", "line 1 holds numbers.*--header-line", {"header_line": 0, "column": "column_2"}, [1, 2]),
        ("a,0.5\nb,2\n", "line 1 holds numbers", {"header_line": 0, "column": "column_2"}, [0.5, 2]),
        ("0\n0.5\n0.25\n", "the 0 at the top may be a name or a value", {"header_line": 1}, [0.5, 0.25]),
        ("0\n0.5\n0.25\n", "--header-line", {"header_line": 0}, [0, 0.5, 0.25]),
        ("a,-1\nid,y\nb,2\n", "line 2 names the column, but the line above it looks like", {"header_line": 2}, [2]),
        ("Results\nz\n1\n2\n", "line 1 or line 2 may be the header", {"column": "z"}, [1, 2]),
        ("a:y\n1:2\n", "line 2, column 'a:y': '1:2' is not a number", {"delimiter": ":"}, [2]),
        ("id,y\nZoë,1\n".encode("cp1252"), "not UTF-8 text.*--encoding", {"encoding": "cp1252"}, [1]),
        ("id\ty\r\nZoë\t1\r\n".encode("utf-16"), "not UTF-8 text.*--encoding", {"encoding": "utf-16"}, [1]),
    ],
)
def test_an_ambiguous_table_is_refused_until_an_option_settles_it(read, content, message, hints, y):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **hints)[0] == y


@pytest.mark.parametrize(
    ("content", "hints", "message"),
    [
        ("", {}, "no rows of data"),
        ("id,y\n\n", {}, "no rows of data"),
        ("id,y\na,NA\nb,\n", {}, "none of the 2 rows has a value for 'y'"),
        (CLEAN, {"column": "z"}, "no column 'z'; the columns are 'id', 'y', 'se'; name one with --column"),
        ("Title\n" + DECIMAL_COMMAS, {"column": "z"}, "the columns are 'id', 'y', 'se';"),
        (CLEAN, {"se_column": "sd"}, "no column 'sd'.*--se-column"),
        (CLEAN, {"se_column": "Y"}, "both y and its standard error"),
        ("chromosome,beta\nY,0.5\n1,0.25\n", {}, "no column 'y'; the columns are 'chromosome', 'beta'"),
        ("id,y\n1,0.5\n2,0.25\n", {"column": "1"}, "no column '1'"),
        (" id     y\n  a   1.5\n  b -0.25\n", {}, "line 1 lines its columns up with runs of spaces"),
        ("id  y\n a 1.5\nbb  2\n", {}, "runs of spaces"),
        ("y,y\n1,2\n", {}, "columns 1 and 2 are both called 'y'"),
        ('Title\n\nid,y\n"a\nb",1\n\n \nc,<0.5\n', {}, "line 8, column 'y': '<0.5' is not a number"),
        ("id,y\n,mm\na,1\n", {}, "line 2, column 'y': 'mm' is not a number"),
        (CLEAN + CLEAN, {}, "line 5, column 'y': 'y' is not a number"),
        ("y;n\n0,5;1\n0,25;1\n0.5;2\n", {}, "line 4, column 'y': '0.5' does not fit the decimal mark"),
        ("id,y\na,1\nb,-inf\n", {}, "line 3, column 'y': the value is -inf, but an observation must be finite"),
        ("y,se\n1,1\n2,-9\n", {"se_column": "se"}, "line 3, column 'se': the value is -9.0"),
        (CLEAN + "d,1\n", {}, "line 5 should have 3 cells but has 2: 'd,1'"),
        ("id,y\n1,0,53\n2,1,25\n", {}, "2 names but the rows have 3 cells.*decimal commas"),
        ("y,se\n0.5,0.1,a\n0.7,0.2,b\n", {}, "2 names but the rows have 3 cells"),
        ('y,note\n1,fine\n2,"oops\n3,fine\n4,fine\n', {}, "line 3 opens a quotation mark"),
        ('y,note\n1,"5 prime\n2,fine\n3,"3 prime\n4,fine\n', {}, "line 2 opens a quotation mark"),
        (CLEAN + "Total,31.25,\n", {}, "line 5, 'Total', sums up the rows above it"),
        (CLEAN + "Mean:,10.4,\n,,\n", {}, "line 5, 'Mean:', sums up"),
        (CLEAN, {"header_line": 9}, "--header-line is 9, but no row"),
        (b"y\n\xe9", {"encoding": "ascii"}, "not ascii text"),
        (CLEAN, {"encoding": "klingon"}, "--encoding 'klingon' is not known"),
        (b"PK\x03\x04\x14\x00", {}, "workbook or a zip archive"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, "cut short or damaged"),
        (b"PAR1\x15\x04\x15\x00", {}, "cut short or damaged"),
        (pa.table({"y": ["1", "2", "x"]}), {}, "row 3, column 'y': 'x' is not a number"),
        (pa.table({"y": [True]}), {}, "column 'y' holds values of type bool"),
        (pa.table({"y": [1]}), {"delimiter": ";"}, "--delimiter is for text"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(read, content, hints, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(content, **hints)


def test_a_last_row_that_is_merely_called_total_is_data(read):
    assert read(CLEAN + "Total,2,1\n")[0] == [*Y, 2]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"a,x", "line 30003, column 'y'"),
        (b"a,1,2", "line 30003 should have 2"),
        (b"\xe9,1", "not UTF-8"),
        (b"\xe9", "UTF-8"),
    ],
)
def test_faults_far_down_the_file_are_placed(read, monkeypatch, row, message):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1 << 12)
    monkeypatch.setattr(text, "BATCH_ROWS", 1000)
    with pytest.raises(ValueError, match=message):
        read(b"id,y\n\n" + b"a,0.5\n" * 30_000 + row + b"\nb,1\n")


def test_rows_longer_than_a_block(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1 << 12)
    with pytest.raises(ValueError, match="line 3 opens a quotation mark"):
        read('y,note\n1,a\n2,"b\n' + "3,c\n" * 10_000)
    with pytest.raises(ValueError, match="rows may hold up to 4,096 bytes"):
        read("y,note\n1,a\n2," + "b" * 10_000 + "\n3,c\n")


def test_decisions_about_the_layout_are_noted(read):
    assert read(CLEAN)[3].notes == []
    assert "the header is line 3" in read(SAME_TABLE["title"])[3].notes[0]
    assert "R's row names" in read(SAME_TABLE["write.table"])[3].notes[0]
    assert "no header" in read("1.5\n2.5\n")[3].notes[0]


def test_a_file_that_changes_meanwhile_is_refused(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(CLEAN)
    with pytest.raises(ValueError, match="changed while it was being read"), open_table(str(path), Hints()):
        path.write_text(CLEAN + "d,1,1\n")
