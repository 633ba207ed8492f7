"""Shifting, scaling or reflecting the data does the same to every posterior, whichever method fits the prior."""

from functools import cache

import numpy as np
import pytest

import estimators as est
from estimators._summary.summary import WeightedSample

RNG = np.random.default_rng(9)
X, Z = RNG.gamma(2, size=1000) * (RNG.random(1000) < 0.5), RNG.normal(size=1000)
NOISE = {"one sigma": 1.0, "one a row": RNG.uniform(0.5, 2, 1000)}
AT = np.linspace(-2, 6, 9)

# A shift of 1e8 rounds at 1.5e-8, and the optimisers pass rounding errors on.
TOLERANCE = 1e-6
# A band's draws stop short of their modes, so rounding is not damped. This is 1% of a band's Monte Carlo error, which
# is a sixth of a posterior sd of about 0.06 for 256 draws.
BAND_ROWS, BAND_TOLERANCE = [6, 7], 1e-4

pytestmark = [
    pytest.mark.filterwarnings("ignore::estimators.ModelWarning"),
    pytest.mark.parametrize("noise", NOISE),
    pytest.mark.parametrize("method", [est.NormalPrior(), est.Npmle(), est.ModelAverage()], ids=repr),
]


@cache
def results(method, noise, shift=0.0, scale=1.0):
    """Fit shift + scale·y, and return the results in the units of y."""
    y = (X + NOISE[noise] * Z + 1e8) - 1e8
    fit, at, sigma = est.fit(shift + scale * y, abs(scale) * NOISE[noise], method), shift + scale * AT, abs(scale)
    mean, *higher = fit.cumulants(at, sigma=sigma)
    ends = [fit.interval(at, null=shift, sigma=sigma), np.squeeze(fit.band(at, 1, sigma=sigma))]
    return np.vstack(
        [
            (mean - shift) / scale,
            *(cumulant / scale**k for k, cumulant in enumerate(higher, start=2)),
            *np.sort((np.array(ends) - shift) / scale, axis=1),
            fit.log_density(at, sigma=sigma) + np.log(sigma),
            fit.false_sign_rate(at, shift + 1.3 * scale, sigma=sigma),
        ]
    )


@pytest.mark.parametrize(("shift", "scale"), [(1e8, 1.0), (0.0, -4.0), (0.0, 1e-8), (3e7, 1e8)])
def test_affine_law(method, noise, shift, scale):
    changes = abs(results(method, noise, shift, scale) - results(method, noise))
    np.testing.assert_array_less(np.delete(changes, BAND_ROWS, axis=0), TOLERANCE)
    np.testing.assert_array_less(changes[BAND_ROWS], BAND_TOLERANCE)


def test_order_of_rows_does_not_matter(method, noise):
    fit = est.fit(np.flip((X + NOISE[noise] * Z + 1e8) - 1e8), np.flip(NOISE[noise]), method)
    np.testing.assert_allclose(fit.cumulants(AT, sigma=1.0), results(method, noise)[:4], rtol=0, atol=TOLERANCE)


def test_binning_costs_far_less_than_sampling_does(method, noise):
    """A few rows with one σ each are never binned, so this takes more of them."""
    rng, count = np.random.default_rng(10), 1000 if noise == "one sigma" else 17_000
    sigma = np.resize(NOISE[noise], count)
    y = rng.gamma(2, size=count) + sigma * rng.normal(size=count)
    order = np.argsort(y)
    unbinned = method.estimate(WeightedSample(y[order], sigma[order], np.ones(count))).prior
    binned = est.fit(y, 1.0 if noise == "one sigma" else sigma, method).cumulants(AT, 2, sigma=1.0)
    np.testing.assert_allclose(binned, unbinned.cumulants(AT, 1.0, 2), rtol=0, atol=0.5 / np.sqrt(count))
