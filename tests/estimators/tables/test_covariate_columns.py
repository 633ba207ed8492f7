"""`estimate --covariate` reads columns as numbers or categories, and gives the library's numbers."""

import io

import numpy as np
import pandas as pd
import pytest
from pyarrow.csv import read_csv

import estimators as est
from estimators._tables import blocks, passes, text

rng = np.random.default_rng(0)
GROUP = rng.integers(3, size=400)
DOSE = rng.normal(size=400)
SITE = np.array(["north", "NA", "south"])[GROUP]
TABLE = pd.DataFrame({"y": rng.normal(2 * DOSE + 3 * GROUP, 1.5), "dose": DOSE, "site": SITE})
BOTH = ("--covariate", "dose", "--covariate", "site")


def results(run):
    return read_csv(io.BytesIO(run.stdout_bytes)).to_pandas().loc[:, "kappa_1":]


def expected(table, *names):
    covariates = table[list(names)]
    fit = est.fit(table.y, 1, est.NormalPrior(), covariates=covariates)
    return pd.DataFrame(fit.posterior(table.y, covariates=covariates).to_dict())


SAVERS = {
    "csv": lambda: TABLE.to_csv("table", index=False),
    "decimal commas": lambda: TABLE.to_csv("table", index=False, sep=";", decimal=","),
    "padded labels": lambda: TABLE.assign(site=TABLE.site + np.resize(["", " "], 400)).to_csv("table", index=False),
    "Parquet": lambda: TABLE.to_parquet("table"),
    "Parquet categories": lambda: TABLE.astype({"site": "category"}).to_parquet("table"),
}


@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_the_columns_are_the_librarys(estimated, save):
    save()
    np.testing.assert_array_equal(results(estimated("table", *BOTH)), expected(TABLE, "dose", "site"))


def test_a_long_table_streams_to_the_same_fit(estimated, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 10)
    monkeypatch.setattr(text, "BATCH_ROWS", 30)
    monkeypatch.setattr(passes, "HELD_ROWS", 100)
    table = TABLE.sort_values("site")
    table.to_csv("table", index=False)
    # Only the order of the sums differs.
    np.testing.assert_allclose(results(estimated("table", *BOTH)), expected(table, "dose", "site"), 1e-9, 1e-9)


@pytest.mark.parametrize(
    ("labels", "option", "form"),
    [
        (["01", "02", "10"], "--covariate", "to_csv"),
        ([1, 2, 10], "--category", "to_csv"),
        ([1, 2, 10], "--category", "to_parquet"),
    ],
)
def test_codes_are_categories(estimated, labels, option, form):
    table = TABLE.assign(site=np.array(labels)[GROUP])
    getattr(table, form)("table", index=False)
    np.testing.assert_array_equal(
        results(estimated("table", option, "site")), expected(table.astype({"site": str}), "site")
    )


@pytest.mark.parametrize("form", ["to_csv", "to_parquet"])
def test_a_row_without_a_covariate_gets_empty_results(estimated, form):
    table = TABLE.copy()
    table.loc[0, "dose"] = table.loc[1, "site"] = None
    getattr(table, form)("table", index=False)
    run = estimated("table", *BOTH)
    assert "2 of 400 rows have a missing value" in run.stderr
    assert results(run)[:2].isna().all(axis=None)
    np.testing.assert_array_equal(results(run)[2:], expected(TABLE[2:], "dose", "site"))


def test_a_typing_error_does_not_turn_numbers_into_categories(estimated):
    TABLE.assign(dose=["1.O", *DOSE[1:]]).to_csv("table", index=False)
    with pytest.raises(ValueError, match=r"line 2, column 'dose': '1.O' is not a number.*--category"):
        estimated("table", *BOTH)


@pytest.mark.parametrize(
    ("name", "message"), [("Y", "both y and a covariate"), ("age", "no column 'age'.*--covariate")]
)
def test_a_wrong_name_is_refused(estimated, name, message):
    TABLE.to_csv("table", index=False)
    with pytest.raises(ValueError, match=message):
        estimated("table", "--covariate", name)


@pytest.mark.filterwarnings("always::estimators.ModelWarning")
def test_a_saved_fit_knows_its_covariates_and_their_kinds(estimated):
    table = TABLE.assign(site=GROUP)
    table.to_csv("table", index=False)
    first = estimated("table", "--covariate", "dose", "--category", "site", "--save", "fit.json")
    assert estimated("table", "--load", "fit.json").stdout == first.stdout
    table.assign(site=7)[:3].to_csv("later", index=False)
    later = estimated("later", "--load", "fit.json")
    assert later.stderr.count("warning: ") == 1
    assert "'7'" in later.stderr
    assert results(later).notna().all(axis=None)
