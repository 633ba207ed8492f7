"""`estimate --save` and `--load`: fit today, and apply the fit to later rows."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pyarrow.csv import read_csv

import estimators as est
from estimators._tables import job
from lanczos_verify._cli.estimate import estimate

rng = np.random.default_rng(0)
SE = rng.uniform(0.5, 1.5, 200)
Y = rng.normal(0, 2, 200) + SE * rng.normal(size=200)
NORMAL = "--method normal"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"y": Y, "se": SE, "df": 8}).to_csv("in.csv", index=False)
    Path("later.csv").write_text("y,se\n-3,0.5\n0.25,2\n")


def run(line):
    return CliRunner().invoke(estimate, line, standalone_mode=False, catch_exceptions=False)


@pytest.mark.parametrize(
    ("fitting", "loading"),
    [
        ("--se-column se --null 1", "--se-column se --null 1"),
        (f"--sigma 1 --df 8 {NORMAL}", ""),
        (f"--se-column se --df-column df {NORMAL}", f"--se-column se --df-column df {NORMAL}"),
        ("--sigma 1 --method kde --bandwidth 2", "--sigma 1"),
    ],
)
def test_a_loaded_fit_writes_the_same_bytes_without_fitting(monkeypatch, fitting, loading):
    first = run(f"in.csv {fitting} --save fit.json")
    monkeypatch.delattr(job, "fit_rows")
    second = run(f"in.csv {loading} --load fit.json")
    assert second.stdout == first.stdout
    assert second.stderr.removeprefix("Loaded from fit.json: ") in first.stderr


def test_later_rows_get_the_librarys_numbers():
    fit = est.fit(Y, SE, est.NormalPrior())
    fit.save("fit.json")
    written = read_csv(io.BytesIO(run("later.csv --se-column se --load fit.json").stdout_bytes)).to_pandas()
    expected = pd.DataFrame(fit.posterior([-3, 0.25], sigma=[0.5, 2]).to_dict())
    pd.testing.assert_frame_equal(written.drop(columns=["y", "se"]), expected, check_exact=True, check_dtype=False)


@pytest.mark.filterwarnings("always::estimators.ModelWarning")
def test_a_loaded_fit_repeats_its_warning():
    said = run(f"in.csv --sigma 5 {NORMAL} --quiet --save fit.json").stderr
    assert said.startswith("warning: ")
    assert run("later.csv --quiet --load fit.json").stderr == said


@pytest.mark.parametrize(
    ("fitting", "loading", "message"),
    [
        (f"--se-column se {NORMAL}", "", "had a standard error each; pass --se-column"),
        (f"--se-column se --df-column df {NORMAL}", "--se-column se", "pass --df-column NAME or --df N"),
        (f"--sigma 1 {NORMAL}", "--method npmle", "was made by NormalPrior"),
        (f"--sigma 1 {NORMAL}", "--covariate se", "has no covariates"),
        (f"--sigma 1 {NORMAL}", "--output ./fit.json", "the output would replace the loaded fit"),
        ("--sigma 1 --method kde --bandwidth 2", "--sigma 2", "holds for sigma 1 alone"),
        ("--sigma 1 --method kde --bandwidth 2", "--method kde --bandwidth 3", "was made by Kde"),
        ("--sigma 1 --method kde --bandwidth 2", "--level 0.5", "has no prior.*leave out --level"),
    ],
)
def test_options_may_not_contradict_the_fit(fitting, loading, message):
    run(f"in.csv {fitting} --save fit.json")
    with pytest.raises(ValueError, match=message):
        run(f"later.csv {loading} --load fit.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--save in.csv", "the saved fit would replace the input"),
        ("--save out.csv --output out.csv", "the saved fit would replace the output"),
        ("--save -", "the saved fit would replace the output"),
        ("--save nowhere/fit.json", "cannot write .*fit.json"),
        ("--save fit.json --column z", "no column 'z'"),
        ("--load later.csv", "cannot load later.csv: it is damaged, or is not a saved fit"),
    ],
)
def test_a_bad_path_is_refused_before_any_fit(monkeypatch, options, message):
    monkeypatch.delattr(job, "fit_rows")
    with pytest.raises((ValueError, OSError), match=message):
        run(f"in.csv --sigma 1 {options}")
    assert sorted(os.listdir()) == ["in.csv", "later.csv"]
