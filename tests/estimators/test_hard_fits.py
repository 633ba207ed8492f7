"""Inputs on which other empirical Bayes tools go wrong. Shifts and scales are in test_prior_laws.py."""

import numpy as np
import pytest
from scipy import special, stats

import estimators as est

RNG = np.random.default_rng(11)
Z = RNG.normal(size=2000)
TWO_ATOMS = RNG.choice([-2.0, 2.0], 2000) + Z
SMOOTH = RNG.normal(0, 1.2, 2000) + Z

FLEXIBLE = [est.Npmle(), est.ModelAverage()]
flexible_methods = pytest.mark.parametrize("method", FLEXIBLE, ids=repr)
all_methods = pytest.mark.parametrize("method", [est.NormalPrior(), *FLEXIBLE], ids=repr)


@flexible_methods
@pytest.mark.parametrize("outlier", [1e4, 1e12])
def test_an_outlier_keeps_its_value_and_leaves_the_bulk_alone(method, outlier):
    clean, fit = est.fit(TWO_ATOMS, 1.0, method), est.fit(np.append(TWO_ATOMS, outlier), 1.0, method)
    at = np.linspace(-3, 3, 13)
    np.testing.assert_allclose(fit.cumulants(at, 2), clean.cumulants(at, 2), atol=0.02)
    posterior = fit.posterior(outlier)
    assert posterior.cumulants[0] == pytest.approx(outlier, abs=0.1)
    assert outlier - 3 < posterior.lower < outlier - 1 and outlier + 1 < posterior.upper < outlier + 3
    assert len(fit.summary.sample().y) <= len(clean.summary.sample().y) + 1
    assert len(fit.prior) < 2 * len(clean.prior) + 50


@pytest.mark.parametrize("outlier", [1e4, 1e12])
def test_a_normal_prior_widens_for_an_outlier_and_says_it_does_not_fit(outlier):
    y = np.append(TWO_ATOMS, outlier)
    with pytest.warns(est.ModelWarning, match="do not follow the fitted density"):
        fit = est.fit(y, 1.0, est.NormalPrior())
    assert fit.prior.variance == pytest.approx(y.var() - 1, rel=1e-10)
    assert fit.cumulants(outlier, 1)[0] == pytest.approx(outlier, abs=0.5)


@all_methods
def test_far_past_the_data_equals_the_direct_sum(method):
    fit = est.fit(SMOOTH, 1.0, method)
    means, variances = fit.prior.means, fit.prior.variances
    logs = np.log(fit.prior.weights) + stats.norm.logpdf(40, means, np.sqrt(variances + 1))
    assert fit.log_density(40.0) == pytest.approx(special.logsumexp(logs), rel=1e-12)
    mean = special.softmax(logs) @ (means + variances / (variances + 1) * (40 - means))
    assert fit.cumulants(40.0)[0] == pytest.approx(mean, rel=1e-12)
    assert np.isfinite([*fit.cumulants(40.0), *fit.interval(40.0), *np.ravel(fit.band(40.0))]).all()


@flexible_methods
def test_a_rare_signal_keeps_most_of_its_size(method):
    rng = np.random.default_rng(12)
    y = np.concatenate([rng.normal(size=15_000), rng.normal(0, np.sqrt(17), 7), [7.0]])
    assert est.fit(y, 1.0, method).cumulants(7.0, 1)[0] > 5.5


@all_methods
def test_data_narrower_than_the_noise_draw_a_warning(method):
    with pytest.warns(est.ModelWarning, match="the data vary less than the stated noise"):
        est.fit(0.8 * Z, 1.0, method)


@all_methods
def test_exact_and_silent_rows_stay_out_of_the_fit(method):
    sigma = np.linspace(0.9, 1.1, 300)
    clean = est.fit(SMOOTH[:300], sigma, method)
    fit = est.fit([*SMOOTH[:300], 5.0, 70.0], [*sigma, 0.0, np.inf], method)
    assert fit.log_likelihood == clean.log_likelihood
    posterior = fit.posterior([5.0, 70.0], sigma=[0.0, np.inf])
    assert posterior.cumulants[:, 0].tolist() == [5, 0, 0, 0]
    assert (posterior.lower[0], posterior.upper[0], posterior.false_sign_rate[0]) == (5, 5, 0)
    weights, means, variances = fit.prior.weights, fit.prior.means, fit.prior.variances
    mean = weights @ means
    assert posterior.cumulants[:2, 1] == pytest.approx([mean, weights @ ((means - mean) ** 2 + variances)])
    assert posterior.lower[1] < mean < posterior.upper[1] < 10


@all_methods
def test_far_tails_are_equal_on_both_sides(method):
    fit = est.fit(np.concatenate([SMOOTH, -SMOOTH]), 1.0, method)
    left, right = fit.tail_probability(-12.0, above=0.1), fit.tail_probability(12.0, below=-0.1)
    assert 0 < left < 1e-12
    # Far out, a probability magnifies the optimiser's error in the prior by y²/σ² or so.
    assert left == pytest.approx(right, rel=1e-3, abs=0)
    assert fit.false_sign_rate(-12.0) == pytest.approx(fit.false_sign_rate(12.0), rel=1e-3, abs=0)


@all_methods
def test_eight_noisy_rows_get_wide_intervals(method):
    """They vary less than their errors would, so the likelihood peaks at a point prior."""
    y, sigma = np.array([25.0, 9, -2, 6, 0, 2, 17, 11]), np.array([14.0, 10, 15, 12, 9, 11, 10, 17])
    lower, upper = est.fit(y, sigma, method).interval(y, sigma=sigma)
    pooled_error = np.sum(sigma**-2) ** -0.5
    assert (upper - lower > 2 * 1.96 * pooled_error).all()
    assert (upper - lower < 2 * 1.96 * sigma).all()


@all_methods
def test_constant_data_get_a_finite_answer_and_the_cause(method):
    with pytest.warns(est.ModelWarning, match="the data vary less than the stated noise"):
        fit = est.fit(np.full(100, 3.0), 1.0, method)
    assert fit.cumulants(3.0, 1)[0] == pytest.approx(3)
    assert fit.log_density(3.0) == pytest.approx(stats.norm.logpdf(0), abs=0.05)


@all_methods
def test_one_observation_is_not_shrunk_and_stays_uncertain(method):
    posterior = est.fit([3.0], 2.0, method).posterior(3.0)
    assert posterior.cumulants[0] == pytest.approx(3)
    assert posterior.upper - 3 == pytest.approx(3 - posterior.lower)
    assert 2 < posterior.upper - 3 < 4


@all_methods
@pytest.mark.parametrize(
    ("y", "sigma", "message"),
    [
        ([0, np.nan, np.inf], 1, r"y\[1\] is nan"),
        ([0, np.inf], [1, 2], r"y\[1\] is inf"),
        ([0, 1], [1, -2], r"sigma\[1\] is -2"),
        ([], 1, "y is empty"),
        ([0, 1], [1, 2, 3], "2 values but sigma has shape"),
    ],
)
def test_bad_data_is_named(method, y, sigma, message):
    with pytest.raises(ValueError, match=message):
        est.fit(y, sigma, method)


@all_methods
def test_a_row_without_a_value_or_a_precision_gets_the_prior(method):
    y, sigma = [np.nan, 1, 2, 3], [np.inf, 1, 1, 1]
    fit = est.fit(y, sigma, method)
    assert fit.log_likelihood == est.fit(y[1:], sigma[1:], method).log_likelihood
    assert fit.posterior(y, 2, sigma=sigma).cumulants[:, 0].tolist() == [fit.prior.mean, fit.prior.variance]
