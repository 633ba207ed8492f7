"""`estimate` and `simulate`, called in this process: the numbers, the columns and the refusals."""

import csv
import datetime
import gzip
import io
import os

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from pyarrow.csv import read_csv

import estimators as est
from estimators._tables import blocks, passes, text
from lanczos_verify._cli.estimate import estimate
from lanczos_verify._cli.simulate import simulate

KAPPAS = ["kappa_1", "kappa_2", "kappa_3", "kappa_4"]
RESULTS = [*KAPPAS, "sd", "lower", "upper", "lfsr", "lfdr", "svalue", "qvalue"]
NORMAL = ("--sigma", 1, "--method", "normal")

rng = np.random.default_rng(0)
SE = rng.uniform(0.5, 1.5, 300)
Y = rng.normal(0, 2, 300) + SE * rng.normal(size=300)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"y": Y, "se": SE}).to_csv("in.csv", index=False)
    return tmp_path


def run(*arguments, stdin=None, command=estimate):
    line = list(map(str, arguments))
    return CliRunner().invoke(command, line, input=stdin, standalone_mode=False, catch_exceptions=False)


def frame(result):
    return read_csv(io.BytesIO(result.stdout_bytes)).to_pandas()


def library_columns(fit, y, **options):
    return np.array([*fit.posterior(y, **options).to_dict().values()])


def test_the_default_is_the_library_default():
    result = run("in.csv", "--se-column", "se")
    table, fit = frame(result), est.fit(Y, SE)
    assert list(table) == ["y", "se", *RESULTS] == ["y", "se", *fit.posterior(0, sigma=1).to_dict()]
    np.testing.assert_array_equal(table[RESULTS].T, library_columns(fit, Y, sigma=SE))
    assert result.stderr.removeprefix("Compiling machine code; later runs reuse it.\n") == f"{fit}\n"


def test_the_summary_counts_discoveries_against_the_null():
    said = run("in.csv", *NORMAL, "--null", 2).stderr
    assert said.endswith(est.fit(Y, 1, est.NormalPrior()).describe(2) + "\n")
    assert "X = 2" in said


@pytest.mark.parametrize("option", [("--df", 6), ("--df-column", "df")])
def test_degrees_of_freedom_reach_the_library(option):
    df = np.resize([6.0, 9.0, np.inf, np.nan], 300) if option[0] == "--df-column" else np.full(300, 6.0)
    pd.DataFrame({"y": Y, "se": SE, "df": df}).to_csv("in.csv", index=False)
    table, used = frame(run("in.csv", "--se-column", "se", "--method", "normal", *option)), ~np.isnan(df)
    given = {"sigma": SE[used], "df": df[used] if option[0] == "--df-column" else 6}
    expected = library_columns(est.fit(Y[used], method=est.NormalPrior(), **given), Y[used], **given)
    np.testing.assert_array_equal(table[RESULTS][used].T, expected)
    assert table[RESULTS][~used].isna().all(axis=None)


def test_options_reach_the_library_and_every_bit_is_written():
    result = run("in.csv", *NORMAL, "--order", 1, "--level", 0.5, "--null", 2, "--quiet")
    table = frame(result).drop(columns=["y", "se"])
    assert list(table) == ["kappa_1", *RESULTS[4:]]
    expected = library_columns(est.fit(Y, 1, est.NormalPrior()), Y, order=1, level=0.5, null=2)
    np.testing.assert_array_equal(table.T, expected)
    assert result.stderr == ""


def test_npmle_reports_its_gap():
    assert "optimality gap" in run("in.csv", "--sigma", 1, "--method", "npmle").stderr


@pytest.mark.filterwarnings("always::estimators.ModelWarning")
@pytest.mark.parametrize(
    ("options", "method"),
    [
        (["kde"], est.Kde()),
        (["lanczos"], est.Lanczos()),
        (["lanczos", "--bandwidth", 0.35, "--step", 0.9], est.Lanczos(0.35, 0.9)),
    ],
)
def test_the_papers_estimators_give_the_library_numbers_and_warning(options, method):
    result = run("in.csv", "--sigma", 1, "--method", *options)
    with pytest.warns(est.ModelWarning, match="negative variance"):
        expected = est.fit(Y, 1, method).cumulants(Y)
    assert list(frame(result)) == ["y", "se", *KAPPAS]
    np.testing.assert_array_equal(frame(result)[KAPPAS].T, expected)
    assert result.stderr.count("negative variance") == 1


@pytest.mark.filterwarnings("ignore::estimators.ModelWarning")
@pytest.mark.parametrize("method", ["kde", "normal"])
def test_many_batches_agree_with_one_array(monkeypatch, method):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr(text, "BATCH_ROWS", 2000)
    monkeypatch.setattr(passes, "HELD_ROWS", 5000)
    rng = np.random.default_rng(1)
    y, se = rng.normal(0, 2, 30_000), rng.uniform(0.5, 1.5, 30_000) if method == "normal" else np.ones(30_000)
    y[:5000] = y[-5000:] = y[::7] = np.nan
    pd.DataFrame({"y": y, "se": se}).to_csv("in.csv", index=False)
    found = frame(run("in.csv", "--se-column", "se", "--method", method))
    used = ~np.isnan(y)
    if method == "normal":
        expected = est.fit(y[used], se[used], est.NormalPrior()).cumulants(y[used], sigma=se[used])
    else:
        expected = est.fit(y[used], 1, est.Kde()).cumulants(y[used])
    np.testing.assert_array_equal(found["y"], y)
    assert found[~used][KAPPAS].isna().all(axis=None)
    # Each side is within 1e-8 of the unbinned answer, in units of sigma.
    np.testing.assert_allclose(found[used][KAPPAS].T, expected, rtol=2e-8, atol=2e-8)


def test_missing_rows_stay_with_empty_results_and_are_counted():
    result = run("-", *NORMAL, stdin="id,y\na,-3\nb,NA\nc,3\nd,\n")
    assert result.stdout.splitlines()[2::2] == ["b,NA" + "," * len(RESULTS), "d," + "," * len(RESULTS)]
    np.testing.assert_allclose(frame(result)["kappa_1"][::2], [-8 / 3, 8 / 3])
    assert "2 of 4 rows have a missing value" in result.stderr


def test_a_last_row_with_only_the_label_of_a_total_is_pointed_out():
    said = run("-", *NORMAL, "--quiet", stdin="firm,y\nShell,-3\nEni,4\nTotal,-2\n").stderr
    assert "note: line 4, 'Total', is taken as an observation" in said


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.CSV.gz", "out.parquet"])
def test_other_columns_pass_through_untouched(folder, output):
    cells = ["007", "1.50", "1e5", "NA", "", " padded ", "a,b", 'say "hi"', "two\r\nlines", "a\tb", "-1+1", "Zoë 中"]
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["", "y", "note, long"], *zip(cells, Y, cells[::-1], strict=False)])
    assert run("in.csv", *NORMAL, "--output", output).stdout == ""
    if output.endswith("parquet"):
        table = pq.read_table(output)
        assert table["y"].to_pylist() == Y[: len(cells)].tolist()
        columns = [(name, *values) for name, values in table.to_pydict().items()]
    else:
        with (gzip.open if output.endswith("gz") else open)(output, "rt", newline="", encoding="utf-8") as file:
            columns = list(zip(*csv.reader(file, delimiter="\t" if "tsv" in output else ","), strict=True))
    assert columns[0] == ("", *cells)
    assert columns[2] == ("note, long", *cells[::-1])
    assert sorted(os.listdir(folder)) == ["in.csv", output]


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.parquet"])
def test_formulas_stay_text_in_a_spreadsheet(output):
    formulas = ["=1+1", '=HYPERLINK("a","b")', "+cmd|' /C calc'!A0", "-SUM(A1)", "@SUM(A1)", "-a\nb!c"]
    harmless = ["-1.5", "+/-", "@name", "-", "a=b", "f(x)", "'=1", "+44 20"]
    cells = [*formulas, *harmless]
    pd.DataFrame({"=name": cells, "y": Y[: len(cells)]}).to_csv("in.csv", index=False)
    said = run("in.csv", *NORMAL, "--quiet", "--output", output).stderr
    if output == "out.parquet":
        assert (pq.read_table(output)["=name"].to_pylist(), said) == (cells, "")
    else:
        written = pd.read_csv(output, sep="\t" if "tsv" in output else ",")["'=name"].tolist()
        assert written == [*(f"'{cell}" for cell in formulas), *harmless]
        assert said.startswith("note: 7 cells that a spreadsheet would run")


def test_plain_lines_are_extended_as_they_are():
    lines = ["id,y", "007,-3.0", "008,3.00"]
    written = run("-", *NORMAL, stdin="\n".join(lines)).stdout.splitlines()
    assert [line.rsplit(",", len(RESULTS))[0] for line in written] == lines


def test_decimal_commas_become_points_in_y_alone():
    written = run("-", *NORMAL, stdin="y;other\n-3,5;0,5\n3,5;1\n").stdout.splitlines()
    assert written[1].startswith('-3.5,"0,5",')


def test_parquet_keeps_its_types():
    table = pa.table({"y": pa.array([-3, None, 3], pa.int8()), "day": [datetime.date(2020, 1, 2)] * 3})
    table = table.append_column("kind", pa.array(["a,b", None, "c"]).dictionary_encode())
    pq.write_table(table, "flat.parquet")
    assert run("flat.parquet", *NORMAL).stdout.splitlines()[1].startswith('-3,2020-01-02,"a,b",-2.66')
    nested = table.append_column("tags", pa.array([[1], [], None]))
    pq.write_table(nested, "nested.parquet")
    run("nested.parquet", *NORMAL, "--output", "out.parquet")
    assert pq.read_table("out.parquet", columns=nested.schema.names) == nested
    assert pq.read_table("out.parquet")["kappa_1"].is_null().to_pylist() == [False, True, False]
    with pytest.raises(TypeError, match=r"column 'tags' holds list.*\.parquet"):
        run("nested.parquet", *NORMAL)


def test_earlier_results_are_never_overwritten():
    first = run("in.csv", *NORMAL)
    with pytest.raises(ValueError, match=r"already has a column 'kappa_1'.*--prefix"):
        run("-", *NORMAL, stdin=first.stdout)
    second = frame(run("-", *NORMAL, "--prefix", "new_", stdin=first.stdout))
    assert list(second) == ["y", "se", *RESULTS, *(f"new_{name}" for name in RESULTS)]


def test_an_input_column_called_sd_keeps_its_name():
    result = run("-", "--se-column", "sd", "--method", "normal", stdin="y,sd\n-3,1\n3,1\n")
    assert frame(result)["sd"].tolist() == [1, 1]
    np.testing.assert_allclose(frame(result)["posterior_sd"], est.fit([-3, 3], 1, est.NormalPrior()).posterior(3).sd)
    assert "that result is called 'posterior_sd'" in result.stderr


@pytest.mark.filterwarnings("always::estimators.ModelWarning")
@pytest.mark.parametrize("quiet", [(), ("--quiet",)])
def test_a_warning_about_the_model_is_shown_once(quiet):
    assert run("in.csv", "--sigma", 5, "--method", "normal", *quiet).stderr.count("warning: ") == 1


@pytest.mark.parametrize(("name", "start"), [("fit.PNG", b"\x89PNG"), ("fit.svg", b"<?xml")])
def test_plot(folder, name, start):
    run("in.csv", "--se-column", "se", "--method", "normal", "--order", 1, "--plot", name)
    assert (folder / name).read_bytes().startswith(start)


def test_the_plot_has_higher_cumulants_only_on_request(folder):
    run("in.csv", *NORMAL, "--plot", "default.svg")
    run("in.csv", *NORMAL, "--plot", "four.svg", "--order", 4)
    default, four = ((folder / f"{name}.svg").read_bytes().count(b'id="axes_') for name in ("default", "four"))
    assert four == default + 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--sigma S for every row, or --se-column NAME"),
        (["--sigma", 1, "--se-column", "se"], "in one way"),
        (["--sigma", 0], "--sigma is 0.0; it must be positive"),
        (["--sigma", "nan"], "--sigma is nan"),
        ([*NORMAL, "--order", 0], "--order is 0; it must be at least 1"),
        ([*NORMAL, "--order", 17], "past the limit of 16"),
        ([*NORMAL, "--level", 95], "--level is 95.0; pass a probability"),
        ([*NORMAL, "--null", "nan"], "--null is nan"),
        ([*NORMAL, "--df", 0.5], "--df is 0.5; degrees of freedom are at least 1"),
        ([*NORMAL, "--df", 4, "--df-column", "se"], "--df N for every row, or --df-column NAME"),
        ([*NORMAL, "--df-column", "se"], r"line \d, column 'se': the value is 0.*degrees of freedom are at least 1"),
        (["--se-column", "se", "--df-column", "se"], "both its standard error and the degrees of freedom"),
        (["--sigma", 1, "--method", "kde", "--df-column", "se"], "kde does not use --df-column"),
        ([*NORMAL, "--bandwidth", 1], "normal does not use --bandwidth.*kde or lanczos"),
        (["--sigma", 1, "--method", "kde", "--step", 1], "kde does not use --step"),
        (["--sigma", 1, "--method", "kde", "--level", 0.95], "kde does not use --level"),
        (["--se-column", "se", "--method", "kde"], "Kde assumes one sigma"),
        ([*NORMAL, "--delimiter", "::"], "pass one character"),
        ([*NORMAL, "--output", "out.xlsx"], "cannot write out.xlsx; end the name in"),
        ([*NORMAL, "--output", "nowhere/out.csv"], "cannot write .*out.csv: No such file"),
        ([*NORMAL, "--plot", "fit.doc"], "cannot draw fit.doc"),
        ([*NORMAL, "--output", "fit.png", "--plot", "./fit.png"], "the plot would replace the output"),
        ([*NORMAL, "--output", "out.csv", "--plot", "fit.png", "--column", "z"], "no column 'z'"),
    ],
)
def test_bad_options_are_refused_and_leave_no_file(folder, options, message):
    with pytest.raises((ValueError, OSError, click.UsageError), match=message):
        run("in.csv", *options)
    assert os.listdir(folder) == ["in.csv"]


def test_parquet_refuses_repeated_names():
    with pytest.raises(ValueError, match="2 columns are called 'a'"):
        run("-", *NORMAL, "--output", "out.parquet", stdin="a,a,y\n1,2,3\n")


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_replaced(link):
    if link:
        link("in.csv", "other.csv")
    with pytest.raises(ValueError, match="the output would replace the input"):
        run("in.csv", *NORMAL, "--output", "other.csv" if link else "./in.csv")


def test_replacing_an_output_keeps_its_link_and_its_permissions(folder):
    private = folder / "private.csv"
    private.touch(0o600)
    os.symlink(private, "link.csv")
    run("in.csv", *NORMAL, "--output", "link.csv")
    assert os.path.islink("link.csv")
    assert private.read_text() == run("in.csv", *NORMAL).stdout
    assert private.stat().st_mode & 0o777 == 0o600


def test_simulate_draws_the_prior_and_the_noise():
    rows = 20_000
    result = run("normal(3, 2)", "--sigma", 0.5, "--rows", rows, command=simulate)
    table = frame(result)
    assert list(table) == ["x", "y"]
    assert len(table) == rows
    # Four standard errors of a mean are 4 sd / √n, and those of a standard deviation are less.
    for values, mean, sd in [(table.x, 3, 2), (table.y - table.x, 0, 0.5)]:
        np.testing.assert_allclose([values.mean(), values.std()], [mean, sd], atol=4 * sd / np.sqrt(rows))


def test_simulate_follows_its_seed():
    first, again, other = (run("laplace(0, 1)", "--seed", seed, command=simulate).stdout for seed in (1, 1, 2))
    assert first == again != other
