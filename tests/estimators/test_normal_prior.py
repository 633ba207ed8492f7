import numpy as np
import pytest
from scipy import integrate, optimize, stats

import estimators as est

pytestmark = pytest.mark.filterwarnings("ignore::estimators.ModelWarning")


def log_likelihood(y, sigma, mean, variance):
    return stats.norm.logpdf(y, mean, np.sqrt(variance + sigma**2)).sum()


def test_a_small_prior_variance_has_its_closed_form():
    y = np.sqrt(1.03) * np.random.default_rng(0).normal(size=100_000)
    prior = est.fit(y, 1.0, est.NormalPrior()).prior
    assert (prior.mean, prior.variance) == pytest.approx((y.mean(), y.var() - 1), abs=1e-12)


def test_unequal_errors_reach_the_optimisers_maximum():
    rng = np.random.default_rng(1)
    sigma = rng.lognormal(0, 1, 300)
    y = rng.normal(4, np.sqrt(2 + sigma**2))
    best = optimize.minimize(
        lambda p: -log_likelihood(y, sigma, p[0], np.exp(p[1])), [0, 0], method="Nelder-Mead", tol=1e-11
    )
    fit = est.fit(y, sigma, est.NormalPrior())
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-9)
    assert (fit.prior.mean, np.log(fit.prior.variance)) == pytest.approx(best.x, abs=1e-6)


@pytest.mark.parametrize(("distance", "wide"), [(4.0, False), (8.0, True)])
def test_the_higher_of_two_local_maxima_wins(distance, wide):
    y, sigma = np.array([0, 0, 0, 0, -distance, distance]), np.array([0.01] * 4 + [1.0] * 2)
    fit = est.fit(y, sigma, est.NormalPrior())
    scan = max(log_likelihood(y, sigma, 0, variance) for variance in [0, *np.logspace(-6, 3, 500)])
    assert fit.log_likelihood >= scan - 1e-12
    assert (fit.prior.variance > 1) == wide


def test_a_variance_that_would_overflow_is_refused():
    with pytest.raises(ValueError, match=r"y runs from 0 to 1e\+99, too far .* use the default method"):
        est.fit([0, 1, 1e99], 1e-9, est.NormalPrior())


def test_intervals_average_over_the_mean_and_the_spread():
    y = np.array([-2.1, -0.4, 0.3, 0.9, 1.2, 3.5])
    count, squares = len(y), len(y) * y.var()

    def mass(below):
        def integrand(spread):
            total = 1 + spread**2
            weight = total ** ((1 - count) / 2) * np.exp(-squares / total / 2) / (1 + spread**2 / y.var())
            variance = spread**2 + total / count
            gain = variance / (variance + 1)
            weight *= stats.norm.pdf(3.5, y.mean(), np.sqrt(variance + 1))
            return weight * stats.norm.cdf(below, y.mean() + gain * (3.5 - y.mean()), np.sqrt(gain))

        return integrate.quad(integrand, 0, np.inf)[0]

    ends = est.fit(y, 1.0, est.NormalPrior()).interval(3.5)
    assert [mass(end) / mass(np.inf) for end in ends] == pytest.approx([0.025, 0.975], abs=1e-4)


def test_the_variances_band_holds_its_posterior_quantiles():
    y = np.random.default_rng(2).normal(0, 2, 60)
    spread = np.linspace(0, 8, 8001)
    total = 1 + spread**2
    weight = total ** ((1 - len(y)) / 2) * np.exp(-len(y) * y.var() / total / 2) / (1 + spread**2 / y.var())
    ends = np.array(est.fit(y, 1.0, est.NormalPrior()).band(0.0, order=2))[:, 1]
    # The band reads each quantile off a few dozen curves, and averages over half a tail to either side.
    assert np.interp(ends, spread**2 / total, np.cumsum(weight) / weight.sum()) == pytest.approx(
        [0.025, 0.975], abs=0.0125
    )


def test_intervals_cover_overall_and_at_the_largest_observation():
    rng, held = np.random.default_rng(2), []
    for _ in range(100):
        x = rng.normal(0, 1, 1000)
        y = x + rng.normal(size=1000)
        lower, upper = est.fit(y, 1.0, est.NormalPrior()).interval(y)
        held.append(((lower <= x) & (x <= upper))[np.argsort(y)])
    assert 0.94 < np.mean(held) < 0.96
    assert np.mean(held, axis=0)[-1] >= 0.85
