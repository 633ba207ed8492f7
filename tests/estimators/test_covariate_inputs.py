"""Covariates in every container, in batches and in Dask; and what is refused."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import estimators as est

NORMAL = est.NormalPrior()
rng = np.random.default_rng(0)
AGE, SITE = rng.integers(20, 80, 20_000), rng.choice(["north", "south", "rare"], 20_000, p=[0.6, 0.399, 0.001])
SE = rng.uniform(0.5, 1.5, 20_000)
Y = AGE / 10 + 2 * (SITE == "south") + AGE / 40 * rng.normal(size=20_000) + SE * rng.normal(size=20_000)
ALL = {"age": AGE, "site": SITE}
FEW = {"age": AGE[:200], "site": SITE[:200]}


def fitted(covariates, y=Y[:200]):
    return est.fit(y, 1.0, NORMAL, covariates=covariates)


@pytest.mark.parametrize(
    "covariates",
    [
        pd.DataFrame(FEW),
        pd.DataFrame(FEW).astype({"age": "Int64", "site": "category"}),
        pd.DataFrame(FEW).astype({"site": pd.CategoricalDtype(["unused", "south", "rare", "north"])}),
        pd.DataFrame(FEW).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(FEW).to_numpy(),
        pd.DataFrame(FEW).to_records(index=False),
        pl.DataFrame(FEW),
        pl.DataFrame(FEW).cast({"site": pl.Categorical}),
        pa.table(FEW),
        [[age, site] for age, site in zip(*FEW.values(), strict=True)],
    ],
    ids=lambda covariates: type(covariates).__name__,
)
def test_every_container_gives_the_same_numbers(covariates):
    expected = fitted(FEW).cumulants(Y[:200], covariates=FEW)
    np.testing.assert_array_equal(fitted(covariates).cumulants(Y[:200], covariates=covariates), expected)


def test_columns_are_found_by_name_among_others():
    fit = fitted(FEW)
    assert fit.covariate_kinds == {"age": "numbers", "site": "text"}
    shuffled = pd.DataFrame({"note": None, "site": FEW["site"], "age": FEW["age"]})
    np.testing.assert_array_equal(fit.location(shuffled), fit.location(FEW))
    assert fit.location(shuffled.iloc[3]) == pytest.approx(fit.location(FEW)[3])
    with pytest.raises(ValueError, match="no column 'age'"):
        fitted(shuffled["age"]).location(shuffled["age"].rename("weight"))


def test_numbered_categories_may_come_back_as_numbers():
    numbers = np.arange(200) % 3
    fit = fitted(pd.Categorical(numbers), Y[:200] + 5 * numbers)
    np.testing.assert_array_equal(fit.location([2, 0]), fit.location(["2", "0"]))


@pytest.mark.parametrize("df", [None, 6.0])
def test_batches_and_chunks_give_the_fit_of_the_whole(df):
    def batch(rows):
        return est.Batch(y=Y[rows], sigma=SE[rows], df=df, covariates={"age": AGE[rows], "site": SITE[rows]})

    passes = []

    def batches():
        passes.append(None)
        return map(batch, [slice(0), slice(1), slice(1, 9000), slice(9000, 9000), slice(9000, None)])

    lazy = {"age": da.from_array(AGE, 3000), "site": SITE}
    whole, *others = (
        est.fit(Y, SE, NORMAL, df=df, covariates=ALL),
        est.fit_batches(batches, NORMAL),
        est.fit(da.from_array(Y, 7000), SE, NORMAL, df=df, covariates=lazy),
    )
    assert len(passes) == 2
    expected = whole.posterior(Y[:200], sigma=SE[:200], covariates=FEW).to_dict()
    for other in others:
        for name, column in other.posterior(Y[:200], sigma=SE[:200], covariates=FEW).to_dict().items():
            np.testing.assert_allclose(column, expected[name], atol=1e-6)


def test_a_dask_frame_keeps_its_categories():
    frame = pd.DataFrame(FEW | {"y": Y[:200], "ward": pd.Categorical(np.arange(200) % 3)})
    lazy, names = dd.from_pandas(frame, 3), ["age", "site", "ward"]
    expected = fitted(frame[names]).location(frame)
    for y in (lazy["y"], lazy["y"].to_dask_array(lengths=True)):
        np.testing.assert_allclose(fitted(lazy[names], y).location(frame), expected, rtol=1e-6)


def test_cumulants_of_a_dask_array_are_lazy():
    fit, z = fitted(np.c_[AGE, SE][:200]), np.c_[AGE, SE][:500]
    lazy = fit.cumulants(da.from_array(Y[:500], 200), 2, covariates=da.from_array(z, 150))
    assert lazy.chunks == ((2,), (200, 200, 100))
    np.testing.assert_allclose(lazy.compute(), fit.cumulants(Y[:500], 2, covariates=z), rtol=1e-12)


def holed(values, hole):
    return [*values[:7], hole, *values[8:]]


@pytest.mark.parametrize(
    ("covariates", "error", "message"),
    [
        (FEW | {"months": 12 * FEW["age"] + 6}, ValueError, "'age' and 'months' are collinear"),
        (FEW | {"south": FEW["site"] == "south"}, ValueError, "'site' and 'south' are collinear"),
        (FEW | {"one": np.full(200, 0.1)}, ValueError, "'one' is constant"),
        ({"age": holed(FEW["age"], None)}, ValueError, r"covariates\['age'\]\[7\] is missing"),
        ({"age": np.array(holed(FEW["age"], np.nan))}, ValueError, r"covariates\['age'\]\[7\] is nan"),
        ({"age": np.array(holed(FEW["age"], np.inf))}, ValueError, r"covariates\['age'\]\[7\] is inf"),
        ({"age": np.ma.masked_array(FEW["age"], np.arange(200) == 7)}, ValueError, r"\[7\] is masked"),
        (pd.DataFrame({"site": holed(FEW["site"], None)}), ValueError, r"covariates\['site'\]\[7\] is missing"),
        ({"age": holed(FEW["age"].tolist(), "n/a")}, TypeError, "only real numbers or only text"),
        ({"day": pd.date_range("2020", periods=200)}, TypeError, "convert them to numbers"),
        ({"id": np.arange(200).astype(str)}, ValueError, "too few for 200 coefficients .'id' has 200 categories"),
        (AGE[:199], ValueError, "y has 200 values but covariates.'z1'. has 199"),
        (np.zeros((200, 0)), ValueError, "has no column"),
        ("age", TypeError, "pass the values"),
    ],
)
def test_bad_covariates_are_refused_by_name(covariates, error, message):
    with pytest.raises(error, match=message):
        fitted(covariates)


def test_bad_calls_are_refused_by_their_cause():
    fit, one = fitted(FEW), est.Batch(y=Y[:200], sigma=1.0, covariates=FEW)
    late_hole = est.Batch(y=Y[:200], sigma=1.0, covariates=FEW | {"age": holed(FEW["age"], None)})
    spent = iter([one])
    calls = {
        "covariates is missing": lambda: fit.posterior(0.0),
        "made without covariates": lambda: est.fit(Y[:200], 1.0, NORMAL).posterior(0.0, covariates=FEW),
        "no column 'site'": lambda: fit.posterior(0.0, covariates={"age": 3}),
        "held categories": lambda: fit.posterior(0.0, covariates={"age": 3, "site": 1}),
        "covariates has 200 rows": lambda: fit.posterior([0.0, 1.0], covariates=FEW),
        "different indexes": lambda: fitted(pd.DataFrame(FEW)[::-1], pd.Series(Y[:200])),
        "takes no covariates": lambda: est.fit(Y, 1.0, est.Kde(), covariates=ALL),
        "use fit_batches": lambda: fitted(FEW, iter([Y])),
        "only once": lambda: est.fit_batches(iter([one])),
        "second pass gave other rows": lambda: est.fit_batches(lambda: spent),
        r"\['age'\]\[207\] is missing": lambda: est.fit_batches([one, late_hole]),
        "y is empty": lambda: est.fit_batches([]),
        "every sigma is 0 or inf": lambda: est.fit(Y, np.zeros(len(Y)), covariates=ALL),
        "past the limit of 2,000": lambda: fitted(np.arange(len(Y)).astype(str), Y),
    }
    for message, call in calls.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()
