import numpy as np
import pytest

import estimators as est
from estimators._bayes.checks import contradiction
from estimators._summary.summary import WeightedSample

RNG = np.random.default_rng(6)
Z, OTHER, SIGMA = RNG.normal(size=4000), RNG.normal(size=4000), RNG.uniform(0.5, 2, 4000)
SIGNS, SELECTED = np.sign(OTHER), OTHER + Z


@pytest.mark.parametrize(
    ("y", "sigma", "method", "message"),
    [
        (0.8 * SIGMA * Z + 7, SIGMA, est.NormalPrior(), r"vary less than the stated noise.* about 0\.8\d times"),
        (np.where(OTHER > 1.6, 9 * Z, 0.7 * Z), 1.0, est.Npmle(), "vary less than the stated noise"),
        (2 * SIGNS + Z, 1.0, est.NormalPrior(), r"do not follow the fitted density of y, which is off by about \d+%"),
        (np.append(Z, 8.0), 1.0, est.NormalPrior(), "cannot explain the observation near y = 8,"),
        (SELECTED[abs(SELECTED) > 1.96], 1.0, est.ModelAverage(), r"no row has \|y\| below 1\.9\d sigma.*selection"),
        ((SIGMA * SELECTED)[SELECTED > 1.64], SIGMA[SELECTED > 1.64], est.NormalPrior(), "this is selection"),
        (OTHER + SIGMA + SIGMA * Z, SIGMA, est.Npmle(), "lie higher.*true value.*luck of the draw.*covariates="),
        (SIGMA * OTHER + SIGMA * Z, SIGMA, est.Npmle(), "larger standard errors lie further out"),
    ],
)
def test_each_contradiction_is_named(y, sigma, method, message):
    with pytest.warns(est.ModelWarning, match=message) as caught:
        fit = est.fit(y, sigma, method)
    assert [warning.filename for warning in caught] == [__file__]
    assert f"warning: {fit.warning}" in repr(fit)


@pytest.mark.parametrize("count", [3, 30, 300])
@pytest.mark.parametrize("variance", [0, 2])
def test_false_alarms_are_rare(count, variance):
    """The true prior is the hard case, since a fitted one lies closer to the data; so is a point prior."""
    rng, prior, alarms = np.random.default_rng(count), est.GaussianMixture([1], [0], [variance]), 0
    for _ in range(500):
        sigma = rng.lognormal(0, rng.choice([0, 0.7]), count)
        y = rng.normal(0, np.sqrt(variance + sigma**2))
        order = np.argsort(y)
        alarms += contradiction(prior, WeightedSample(y[order], sigma[order], np.ones(count))) is not None
    assert alarms <= 1


def test_a_harmless_departure_passes_however_large_the_sample():
    y = np.linspace(-6, 6, 241)
    weight = np.exp(-((y / 0.997) ** 2) / 2)
    sample = WeightedSample(y, np.ones_like(y), 1e12 * weight / weight.sum())
    assert "vary less" not in (contradiction(est.GaussianMixture([1], [0], [0]), sample) or "")
    assert "follow" not in (contradiction(est.GaussianMixture([1], [0], [0]), sample) or "")


@pytest.mark.parametrize("df", [2, 8])
@pytest.mark.parametrize("count", [3000, 100_000])
def test_estimated_errors_with_their_df_raise_no_alarm(count, df):
    rng = np.random.default_rng(df)
    y = (rng.random(count) < 0.15) * rng.normal(2.5, 1, count) + rng.normal(size=count)
    assert est.fit(y, np.sqrt(rng.chisquare(df, count) / df), df=df).warning is None


@pytest.mark.parametrize("centre", [3, 6, 50])
def test_effects_that_are_all_large_are_not_selection(centre):
    assert est.fit(centre * SIGNS + Z, 1.0).warning is None
