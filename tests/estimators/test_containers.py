"""The library takes numbers in any container, and never uses a masked or missing one."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import estimators as est

pytestmark = pytest.mark.filterwarnings("ignore::estimators.ModelWarning")

# Small whole numbers, which every dtype holds exactly. There are enough of them to be binned.
rng = np.random.default_rng(0)
Y = rng.binomial(100, 0.5, 20_000).astype(float)
SE = rng.integers(1, 4, len(Y)).astype(float)


def read_only(values):
    return np.frombuffer(values.tobytes())


def in_records(values):
    """Return a view that is neither contiguous nor aligned."""
    return np.rec.fromarrays([np.zeros(len(values), "u1"), values], names="flag,value")["value"]


CONTAINERS = {
    "list": np.ndarray.tolist,
    "tuple": tuple,
    **{dtype: lambda values, dtype=dtype: values.astype(dtype) for dtype in ("i1", "u8", "f2", "f4", ">f8", "g", "O")},
    "strided": lambda values: np.repeat(values, 2)[::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "read-only": read_only,
    "records": in_records,
    "nothing masked": np.ma.masked_invalid,
    "pandas": lambda values: pd.Series(values, index=np.arange(len(values))[::-1]),
    "pandas nullable": lambda values: pd.Series(values).astype("Int64"),
    "pandas arrow": lambda values: pd.Series(values, dtype="float64[pyarrow]"),
    "xarray": xr.DataArray,
    "polars": pl.Series,
    "polars integers": lambda values: pl.Series(values).cast(pl.Int16),
    "polars decimals": lambda values: pl.Series(values).cast(pl.Decimal(10, 2)),
    "arrow": lambda values: pa.chunked_array([values[:5], values[5:]]),
}

WITH_A_HOLE = {
    "None": [1.0, 2.0, None, 4.0],
    "NaN": [1.0, 2.0, np.nan, 4.0],
    "masked": np.ma.masked_array([1.0, 2.0, 3.0, 4.0], [0, 0, 1, 0]),
    "masked integers": np.ma.masked_equal([1, 2, 3, 4], 3),
    "pandas": pd.Series([1.0, 2.0, None, 4.0]),
    "pandas nullable": pd.Series([1, 2, None, 4], dtype="Int64"),
    "pandas objects": pd.Series([1, 2, pd.NA, 4], dtype=object),
    "pandas arrow": pd.Series([1, 2, None, 4], dtype="int64[pyarrow]"),
    "polars": pl.Series([1.0, 2.0, None, 4.0]),
    "polars integers": pl.Series([1, 2, None, 4]),
    "arrow": pa.array([1, 2, None, 4]),
}


@pytest.fixture(scope="module")
def expected():
    return results(np.asarray)


def results(convert):
    y, se = convert(Y), convert(SE)
    fit = est.fit(y, se, est.NormalPrior())
    at, at_se = convert(Y[:20]), convert(SE[:20])
    smooth = est.fit(y, 1.0, est.Kde())
    return np.vstack([fit.cumulants(at, sigma=at_se), *fit.interval(at, sigma=at_se), smooth.cumulants(at)])


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_numbers(expected, convert):
    np.testing.assert_array_equal(results(convert), expected)


@pytest.mark.parametrize("holed", WITH_A_HOLE.values(), ids=WITH_A_HOLE)
def test_a_missing_value_is_refused_by_its_index(holed):
    whole = [-5.0, 0.0, 1.0, 5.0]
    fit = est.fit(whole, 1.0, est.NormalPrior())
    calls = [
        ("y", lambda: est.fit(holed, 1.0)),
        ("y", lambda: est.fit(holed, [1, 2, 1, 2])),
        ("y", lambda: est.fit(holed, 1.0, est.Lanczos(digits=20))),
        ("sigma", lambda: est.fit(whole, holed)),
        ("at", lambda: fit.cumulants(holed)),
        ("at", lambda: fit.interval(holed)),
        ("sigma", lambda: fit.cumulants(whole, sigma=holed)),
    ]
    for name, call in calls:
        with pytest.raises(ValueError, match=rf"{name}\[2\] is"):
            call()


@pytest.mark.parametrize("values", [["1", "2"], [True, False], [1j, 2], pd.Series(pd.to_datetime([1, 2]))], ids=repr)
def test_what_is_not_a_real_number_is_refused(values):
    with pytest.raises(TypeError, match="pass real numbers"):
        est.fit(values, 1.0)


@pytest.mark.parametrize("labelled", [pd.Series, lambda values, index: xr.DataArray(values, {"row": index})])
def test_columns_with_different_labels_are_not_paired(labelled):
    y, se = labelled([1.0, 5.0, 9.0], [0, 1, 2]), labelled([1.0, 2.0, 3.0], [2, 1, 0])
    for call in (est.fit, est.summarize):
        with pytest.raises(ValueError, match="y and sigma have different indexes"):
            call(y, se, est.NormalPrior())
    fit = est.fit(y, se.to_numpy(), est.NormalPrior())
    with pytest.raises(ValueError, match="at and sigma have different indexes"):
        fit.posterior(y, sigma=se)


@pytest.mark.parametrize("method", ["posterior", "cumulants", "band"])
def test_standard_errors_in_the_place_of_the_order_are_named(method):
    fit = est.fit(Y[:20], SE[:20], est.NormalPrior())
    with pytest.raises(TypeError, match=r"^order is an array of shape \(20,\).*write sigma=$"):
        getattr(fit, method)(Y[:20], pd.Series(SE[:20]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_posterior_makes_a_data_frame(frame):
    posterior = est.fit(Y[:20], SE[:20], est.NormalPrior()).posterior(Y[:20], 2, sigma=SE[:20])
    table = frame(posterior.to_dict())
    assert list(table.columns) == ["kappa_1", "kappa_2", "sd", "lower", "upper", "lfsr", "lfdr", "svalue", "qvalue"]
    np.testing.assert_array_equal(table["kappa_1"], posterior.mean)


def test_a_row_with_infinite_sigma_needs_no_value():
    fit = est.fit([np.nan, 1, 2, 5], [np.inf, 1, 1, 1], est.NormalPrior())
    assert fit.prior.mean == pytest.approx(8 / 3)
    with pytest.raises(ValueError, match=r"y\[1\] is nan"):
        est.fit([np.nan, np.nan, 2, 5], [np.inf, 1, 1, 1])
