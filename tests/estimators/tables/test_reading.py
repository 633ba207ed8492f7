"""Tables as people save them give the same numbers as a clean one, or a message that says what to do."""

import bz2
import csv
import decimal
import gzip
import io
import lzma
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from estimators._tables import blocks, text
from estimators._tables.hints import Hints
from estimators._tables.observations import Observations, Variables
from estimators._tables.source import open_table

CLEAN = "id,y,se\na,1.5,0.5\nb,-0.25,1\nc,30,2.125\n"
Y, SE = [1.5, -0.25, 30], [0.5, 1, 2.125]
SEMICOLONS = CLEAN.replace(",", ";")
DECIMAL_COMMAS = SEMICOLONS.replace(".", ",")
R_TABLE = "age\ty\tse\tnote\np0\t62\t4.87\t0.5\t\np1\t7\t5.5\t0.25\t\n"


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
            parts = list(Observations(table, Variables(hints.get("column"), hints.get("se_column", 1.0))))
        y, sigma = (np.hstack([getattr(part.values, name) for part in parts]) for name in ("y", "sigma"))
        complete = np.hstack([part.complete for part in parts])
        return y.tolist(), sigma.tolist(), complete.tolist(), table

    return run


def pzstd_frame(part):
    """pzstd puts each frame's size before it, in a frame that readers skip."""
    frame = pa.compress(part.encode(), "zstd", asbytes=True)
    return b"\x50\x2a\x4d\x18\x04\0\0\0" + len(frame).to_bytes(4, "little") + frame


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
    "bzip2 at level 1": bz2.compress(CLEAN.encode(), 1),
    "pbzip2": bz2.compress(CLEAN[:18].encode()) + bz2.compress(CLEAN[18:].encode()),
    "pzstd": pzstd_frame(CLEAN[:18]) + pzstd_frame(CLEAN[18:]),
    "xz": lzma.compress(CLEAN.encode()),
    "lz4": pa.compress(CLEAN.encode(), "lz4", asbytes=True),
    "name like bzip2's signature": CLEAN.replace("id", "BZh9"),
    "PLINK": " CHR  SNP      Y     SE \n   1  rs1    1.5    0.5 \n   1  rs2  -0.25      1 \n  22 rs30     30  2.125 \n",
    "aligned on the left": "id y     se\r\na  1.5   0.5\r\nb  -0.25 1\r\nc  30    2.125\r\n",
    "aligned, with quotes": 'id         y    se\n"a  a"   1.5   0.5\nb      -0.25     1\nc         30 2.125\n',
    "aligned under a title": "My  results\n\n    y    se\n  1.5   0.5\n-0.25     1\n   30 2.125\n",
    "a printed data frame": "      y    se\n1  1.50 0.500\n2 -0.25 1.000\n3 30.00 2.125\n",
    "indented rows": "y se\n 1.5 0.5\n -0.25 1\n 30 2.125\n",
    "spaces and empty cells": "id note y se\na  1.5 0.5\nb x -0.25 1\nc  30 2.125\n",
    "write.table with an empty column": '"n" "note" "y" "se"\n"1" 7  1.5 0.5\n"2" 8  -0.25 1\n"3" 9  30 2.125\n',
    "write.table, last column empty": "sex\ty\tse\tnote\na\tf\t1.5\t0.5\t\nb\tm\t-0.25\t1\t\nc\tf\t30\t2.125\t\n",
    "write.table, inner quotes": '"id" "y" "se"\n"1" "5\\" disk" 1.5 0.5\n"2" "\\"b\\"" -0.25 1\n"3" "c" 30 2.125\n',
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


@pytest.mark.parametrize(("group", "mark"), [",.", ".,", "\N{NO-BREAK SPACE},", "\N{NARROW NO-BREAK SPACE},", "'."])
def test_thousands_that_cannot_be_decimals_need_no_option(read, group, mark):
    assert read(f"n;y\n1;-1{group}234{mark}5\n2;12{group}345{group}678\n")[0] == [-1234.5, 12345678]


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
        ("y;n\n0,5;1\n1.234;2\n", r"line 3, column 'y': '1.234'.*--decimal", {"decimal": ","}, [0.5, 1234]),
        ("1,5\n2,25\n", "one number or two cells; pass --decimal , or --delimiter ,", {"decimal": ","}, [1.5, 2.25]),
        ("y\n1,5\n2,25\n", "one number or two cells", {"decimal": ","}, [1.5, 2.25]),
        ("0.5,1\n0.25,2\n", "line 1 holds numbers.*--header-line", {"header_line": 0, "column": "column_2"}, [1, 2]),
        ("a,0.5\nb,2\n", "line 1 holds numbers", {"header_line": 0, "column": "column_2"}, [0.5, 2]),
        ("0\n0.5\n0.25\n", "the 0 at the top may be a name or a value", {"header_line": 1}, [0.5, 0.25]),
        ("0\n0.5\n0.25\n", "--header-line", {"header_line": 0}, [0, 0.5, 0.25]),
        ("a,-1\nid,y\nb,2\n", "line 2 names the column, but the line above it looks like", {"header_line": 2}, [2]),
        ("Results\nz\n1\n2\n", "line 1 or line 2 may be the header", {"column": "z"}, [1, 2]),
        (R_TABLE, "4 names but the rows have 5 cells, the last one empty", {"row_names": True}, [4.87, 5.5]),
        (R_TABLE, "--row-names if the first cell is R's row name, or --no-row-names", {"row_names": False}, [62, 7]),
        ("id,y\n1,7,53\n2,8,25\n", "or pass --row-names", {"row_names": True}, [53, 25]),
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
        (" id    n   y\n  a    1 1.5\n  b      2.5\n  c    3 3.5\n", {}, "line 3 should have 3 cells but has 2"),
        (CLEAN, {"row_names": True}, "--row-names does not apply to a header with a name for each column"),
        (CLEAN, {"sheet": "a"}, "--sheet does not apply to text"),
        (CLEAN + "Total (all),31.25,\n", {}, r"line 5, 'Total \(all\)', sums up the rows above it"),
        (CLEAN + "Grand total,31.25,\nCount,3,\n", {}, "line 5, 'Grand total', sums up"),
        (CLEAN + "Overall (I2 = 99%),2.37,0.44\n", {"se_column": "se"}, "line 5, 'Overall.* sums up"),
        (CLEAN + "Total (95% CI),9.6,5\n", {"se_column": "se"}, "line 5, 'Total.* sums up"),
        (CLEAN.replace("c,", "Subtotal (95% CI),1.1,0.4\nc,"), {}, "line 4, 'Subtotal.* sums up"),
        (CLEAN.replace("a,", "All sites,31.25,1\na,"), {}, "line 2, 'All sites', sums up the rows below it"),
        (lzma.compress(CLEAN.encode())[:-20], {}, "cut short or damaged"),
        (b"ARROW1\0\0", {}, "an Arrow or Feather file"),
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
        (b"PK\x03\x04\x14\x00", {}, "a zip archive, or a workbook that is damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, "cut short or damaged"),
        (b"PAR1\x15\x04\x15\x00", {}, "cut short or damaged"),
        (pa.table({"y": ["1", "2", "x"]}), {}, "row 3, column 'y': 'x' is not a number"),
        (pa.table({"y": [True]}), {}, "column 'y' holds values of type bool"),
        (pa.table({"y": [1]}), {"delimiter": ";"}, "--delimiter does not apply to Parquet"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(read, content, hints, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(content, **hints)


def test_a_last_row_that_is_merely_called_total_is_data(read):
    assert read(CLEAN + "Total,2,1\n")[0] == [*Y, 2]


@pytest.mark.parametrize(
    "content",
    [
        "of,y\nsubtotal,1\nwide,3\nsubtotal,5\nwide,9\n",
        "of,y\nmean,1\nmean,3\nmean,2\n",
        "id,y\na,170.1\nb,170.9\nc,170.2\nMean Girls,170.8\n",
    ],
    ids=["the word is a kind", "every row has the word", "every row is near the mean"],
)
def test_an_ordinary_row_is_not_taken_for_a_mean(read, content):
    assert all(read(content)[2])


def first_column(table):
    return [cell for batch in table.batches() for cell in batch.column(0).to_pylist()]


@pytest.mark.parametrize("delimiter", "\t,")
@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ('"ATP" synthase', '"ATP" synthase'),
        ('"a" or "b"', '"a" or "b"'),
        ('the "a"', 'the "a"'),
        (r'"say \"hi\", twice"', 'say "hi", twice'),
        (r'"a 5\""', 'a 5"'),
        (r'"C:\data\"', "C:\\data\\"),
        (r'"{""a"": ""\""""}"', r'{"a": "\""}'),
        ("\ufeffa", "\ufeffa"),
    ],
)
def test_quotation_marks_in_a_cell_are_kept(read, delimiter, written, cell):
    y, *_, table = read(f'id{delimiter}y\n{written}{delimiter}1\n"b"{delimiter}2\n')
    assert (y, first_column(table)) == ([1, 2], [cell, "b"])


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_cells_are_unchanged_wherever_a_block_ends(read, monkeypatch, line_end):
    draw = random.Random(0)
    cells = ["".join(draw.choices(["a", ",", '"', "\r\n", "\n", "\r", " ", "é"], k=n % 7)) for n in range(300)]
    content = io.StringIO()
    rows = [["id", "y"], *zip(cells, range(300), strict=True)]
    csv.writer(content, lineterminator=line_end, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    for size in range(32, 40):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
        assert first_column(read(content.getvalue())[3]) == cells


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
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 12)
    monkeypatch.setattr(text, "BATCH_ROWS", 1000)
    with pytest.raises(ValueError, match=message):
        read(b"id,y\n\n" + b"a,0.5\n" * 30_000 + row + b"\nb,1\n")


def test_rows_longer_than_a_block(read, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 12)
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
