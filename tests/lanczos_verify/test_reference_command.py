import csv
import json

import pytest
import sympy as sp
from click.testing import CliRunner

from lanczos_verify._cli.reference import reference


def run(line):
    return CliRunner().invoke(reference, line, catch_exceptions=False)


def test_table_rounds_to_the_digits_asked_for(command):
    result = command("reference", "uniform(-1, 1)", "--y", 40, "--sigma", 1, "--order", 2, "--digits", 12)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines()[2].split()[:4] == ["40", "1", "kappa_2", "0.000654882770293"]


def test_csv_and_json_hold_the_same_true_vectors():
    line = "'normal(0, 0.1)' --y 1/3 --grid -0.1 0.25 0.1 --sigma 0.3 --order 3 --digits 30"
    rows = json.loads(run(f"{line} --json").stdout)["values"]
    assert rows == list(csv.DictReader(run(f"{line} --csv").stdout.splitlines()))
    assert [row["y"] for row in rows[::3]] == ["1/3", "-0.1", "0", "0.1", "0.2"]
    for row in rows:
        truth = {"kappa_1": sp.Rational(row["y"]) / 10, "kappa_2": sp.Rational(9, 1000), "kappa_3": 0}[row["quantity"]]
        assert abs(sp.Rational(row["value"]) - truth) <= sp.Rational(row["error"]) < 1e-30


@pytest.mark.parametrize(
    ("options", "last"),
    [
        ("--quantity density", "density,0.21970"),
        ("--quantity moments --order 2", "moment_2,0.75000"),
        ("--quantity lanczos --step 2 --order 2", "lanczos_2,0.50000"),
    ],
)
def test_other_quantities(options, last):
    assert last in run(f"normal() --y 1 --sigma 1 --digits 5 --csv {options}").stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "pass --y or --grid"),
        ("--y 1 --json --csv", "choose one"),
        ("--y 1 --step 1", "go together"),
        ("--y 1 --quantity lanczos", "go together"),
        ("--y 1 --quantity density --order 2", "leave out --order"),
        ("--quantity mmse --order 2", "leave out --order"),
        ("--y 1 --snr-grid 1 2 1", "both sigma and snr"),
        ("--y 1 --plot one.png", "needs a curve"),
    ],
)
def test_options_that_conflict_are_refused(options, message):
    result = run(f"normal() --sigma 1 {options}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--grid 1 0 1", "smaller first"),
        ("--grid 0 1 1e-9", "past the limit"),
        ("--y 1 --digits 0", "digits is 0"),
        ("--quantity kappa_2", "pass --y"),
        ("--quantity msme", "did you mean mmse"),
        ("--grid 0 1 1 --plot a.jpg", "end the name in"),
    ],
)
def test_bad_values_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        run(f"normal() --sigma 1 {options}")


@pytest.mark.parametrize(
    ("noise", "levels", "values"),
    [
        ("--sigma-grid 1 3 2", ["1", "3"], ["0.500", "0.900"]),
        ("--snr 9 --snr-grid 1 3 2", ["9", "1", "3"], ["0.100", "0.500", "0.250"]),
        ("--db-grid -10 10 10", ["-10", "0", "10"], ["0.909", "0.500", "0.0909"]),
    ],
)
def test_a_curve_over_the_noise(noise, levels, values):
    rows = list(csv.reader(run(f"normal() --quantity mmse --digits 3 --csv {noise}").stdout.splitlines()))
    assert rows[0] == [noise[2:].split()[0].removesuffix("-grid"), "quantity", "value", "error"]
    assert [(row[0], row[2]) for row in rows[1:]] == list(zip(levels, values, strict=True))


def test_a_plot_has_a_panel_for_each_quantity_and_a_curve_for_each_sigma(tmp_path):
    picture = tmp_path / "curves.svg"
    options = "--quantity 'given(X > 0)' --quantity kappa_2 --grid -2 2 1 --sigma 1 --sigma 2"
    assert len(run(f"pam(2) {options} --plot '{picture}'").stdout.splitlines()) == 21
    drawing = picture.read_text(encoding="utf-8")
    assert (drawing.count('id="axes_'), drawing.count("sigma = 2")) == (2, 2)


def test_a_refusal_leaves_no_plot(tmp_path):
    with pytest.raises(ValueError, match="diverges"):
        run(f"cauchy() --quantity variance --sigma-grid 1 2 1 --plot '{tmp_path / 'none.png'}'")
    assert not list(tmp_path.iterdir())


def test_a_tower_of_exponentials_is_refused_in_one_line(command):
    result = command("reference", "normal(0,exp(exp(exp(100))))", "--y", 1, "--sigma", 1)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "past the limit" in result.stderr
