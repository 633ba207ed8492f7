import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from estimators import classical

Z = np.random.default_rng(0).normal(size=200)


def assert_matches(fit, estimate, cov, tolerance=1e-5):
    """Compare in units of the standard errors, beyond the one ulp by which two roundings may differ."""
    sd = np.sqrt(np.diag(np.atleast_2d(cov)))
    assert np.all(np.abs(fit.estimate - estimate) < tolerance * sd + np.spacing(np.abs(estimate)))
    assert np.abs((fit.cov - cov) / np.outer(sd, sd)).max() < tolerance


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (1e9, 1e3), (1e9, 0.1), (1e-9, 1e-12), (1e30, 1e29), (0, 1e-30)])
def test_normal_sample_in_any_units_from_one_start(mean, sd):
    y = mean + sd * Z
    fit = classical.maximum_likelihood(
        lambda x: -200 * np.log(x[1]) - np.sum((y - x[0]) ** 2) / (2 * x[1] ** 2), [0, 1]
    )
    assert_matches(fit, [y.mean(), y.std()], np.diag([1 / 200, 1 / 400]) * y.var())
    assert_allclose(np.diag(fit.information), np.array([200, 400]) / y.var(), rtol=1e-5)


@pytest.mark.parametrize("rate", [1e-40, 1, 1e40])
def test_scalar_code_that_raises_outside_its_domain(rate):
    fit = classical.maximum_likelihood(lambda x: 50 * math.log(x) - 50 * x / rate, 3.0)
    assert np.ndim(fit.estimate) == np.ndim(fit.cov) == 0
    assert_matches(fit, rate, rate**2 / 50)


def test_almost_perfectly_correlated_parameters():
    design = np.vander(np.arange(2000.0, 2021), 3)
    expected = classical.weighted_least_squares(design, Z[:21], 1)
    fit = classical.maximum_likelihood(lambda x: -np.sum((Z[:21] - design @ x) ** 2) / 2, np.zeros(3))
    assert_matches(fit, expected.estimate, expected.cov)


def test_noisy_arithmetic_stays_within_the_stated_tolerance():
    single = classical.maximum_likelihood(lambda x: -np.sum((Z.astype("f4") - np.float32(x)) ** 2) / 2, 1.0)
    assert_matches(single, Z.mean(), 1 / 200, tolerance=1e-3)
    cancelling = classical.maximum_likelihood(lambda x: stats.poisson.logpmf(10**9, x), 1.0)
    assert_matches(cancelling, 1e9, 1e9, tolerance=1e-3)


def test_a_start_on_a_saddle_is_left():
    fit = classical.maximum_likelihood(lambda x: x[0] * x[1] - (x @ x) ** 2, [0, 0])
    assert_allclose(np.abs(fit.estimate), 8**-0.5, rtol=1e-6)


@pytest.mark.parametrize("start", [0, 3])
@pytest.mark.parametrize("peak", [1, 1e-4, -1])
def test_a_bound_holds_only_the_parameter_that_presses_on_it(start, peak):
    def log_likelihood(x):
        assert x[1] >= 0
        return -((x[0] - 2) ** 2) / 2 - (x[1] - peak) ** 2 / 2

    fit = classical.maximum_likelihood(log_likelihood, [0, start], bounds=([-np.inf, 0], np.inf))
    assert_allclose(fit.estimate, [2, max(peak, 0)], atol=1e-6)
    assert_allclose(fit.standard_error, [1, 1 if peak > 0 else np.nan], rtol=1e-5)


def test_a_weibull_fit_does_not_stick_in_the_pole_at_its_least_observation():
    y = 50 + 4 * np.random.default_rng(1).weibull(2.2, 300)
    fit = classical.maximum_likelihood(lambda x: stats.weibull_min.logpdf(y, *x).sum(), [1, 0, 10])
    assert_allclose(fit.estimate, [2.0148, 50.2556, 3.6967], atol=5e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("least", [1e-8, 1e-10, 1e-5])
@pytest.mark.parametrize("by_scipy", [False, True])
def test_noise_does_not_lift_a_dispersion_off_its_bound(seed, least, by_scipy):
    k = np.random.default_rng(seed).binomial(12, 0.4, 200)

    def log_likelihood(x):
        mean, size = x[0], 1 / x[1]
        if by_scipy:
            return stats.nbinom.logpmf(k, size, size / (size + mean)).sum()
        ways = special.gammaln(k + size) - special.gammaln(size)
        return np.sum(ways + k * np.log(mean / size) - (k + size) * np.log1p(mean / size))

    fit = classical.maximum_likelihood(log_likelihood, [1, 1], bounds=(least, np.inf))
    assert fit.estimate[1] == least
    assert fit.estimate[0] == pytest.approx(k.mean(), abs=0.01 * fit.standard_error[0])
    assert fit.standard_error[0] == pytest.approx(np.sqrt(k.mean() / 200), rel=1e-3)


@pytest.mark.parametrize("shift", [0, 50, 1e6])
def test_a_maximum_on_the_edge_of_the_support(shift):
    y = shift + 3 * np.abs(Z)
    fit = classical.maximum_likelihood(lambda x: stats.expon.logpdf(y, *x).sum(), [-1, 10])
    scale = y.mean() - y.min()
    assert_allclose(fit.estimate, [y.min(), scale], rtol=1e-6)
    assert fit.estimate[0] == pytest.approx(y.min(), rel=1e-15)
    assert_allclose(fit.standard_error, [np.nan, scale / 200**0.5], rtol=1e-4)


def test_a_pole_is_no_crest_where_the_data_swallow_a_small_shift():
    # Below a shape of −1, the generalised Pareto density is infinite at its upper end.
    y = 50 + 2 * np.random.default_rng(0).exponential(size=100)

    def log_likelihood(x):
        z = (y - x[0]) / x[1]
        return np.sum(-np.log(1 - 2 * z) / 2 - np.log(x[1])) if z.min() >= 0 and z.max() < 0.5 else -np.inf

    with pytest.raises(classical.ConvergenceError, match="no maximum"):
        classical.maximum_likelihood(log_likelihood, [-0.02, 2 * (y.max() + 0.02) + 1e-9])


def test_edges_that_move_with_other_parameters():
    def uniform(x):
        return -200 * np.log(x[1]) if x[0] <= Z.min() and Z.max() <= x[0] + x[1] else -np.inf

    assert_allclose(classical.maximum_likelihood(uniform, [-10, 30]).estimate, [Z.min(), np.ptp(Z)], rtol=1e-13)
    in_a_disc = classical.maximum_likelihood(lambda x: 3 * x[0] + 4 * x[1] if x @ x <= 1 else -np.inf, [0, 0])
    assert_allclose(in_a_disc.estimate, [0.6, 0.8], rtol=1e-6)
    assert classical.maximum_likelihood(lambda x: -np.log(x) if x >= 0.5 else np.nan, 3).estimate == 0.5


def logistic(design, outcomes):
    return lambda x: -np.logaddexp(0, np.where(outcomes, -1, 1) * (x[0] + x[1] * design)).sum()


@pytest.mark.parametrize(
    ("log_likelihood", "message"),
    [
        (logistic(Z, Z > 0.3), "has no maximum"),
        (logistic(Z > 1, (Z > 1) | (Z[::-1] > 0)), "has no maximum"),
        (lambda x: x[0] - x[1] ** 2, "has no maximum"),
        (lambda x: -np.exp(-x[0]) - (x[1] - 1) ** 2, "has no maximum"),
        (lambda x: -np.log(x[1]) - (3 - x[0]) ** 2 / x[1], "edge of its domain"),
        (lambda x: stats.gamma.logpdf(Z + 9, 0.5, *x).sum(), "without limit at the edge"),
        (lambda x: -np.sum((Z - x[0] - x[1]) ** 2), "identifiable"),
        (lambda x: -np.sum((Z + 3 - x[0] * x[1]) ** 2), "identifiable"),
        (lambda x: -np.sum((Z - x[0]) ** 2), "identifiable"),
        (lambda x: -((x[0] - 2) ** 4) - x[1] ** 2, "singular"),
        (lambda x: -np.abs(Z[:51] - x[0]).sum() - x[1] ** 2, "kinked"),
    ],
)
def test_no_estimate_without_a_regular_maximum(log_likelihood, message):
    with pytest.raises(classical.ConvergenceError, match=f"did not converge.*{message}"):
        classical.maximum_likelihood(log_likelihood, [1, 1])


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match=r"is nan at start = \[-1.\]"):
        classical.maximum_likelihood(np.log, -1)
    with pytest.raises(TypeError, match="the sum over the observations"):
        classical.maximum_likelihood(lambda x: -((Z - x) ** 2), 0)
    with pytest.raises(ValueError, match=r"start\[0\] is 2.0; it must lie within"):
        classical.maximum_likelihood(np.log, 2, bounds=(0, 1))
    with pytest.raises(ValueError, match=r"pass \(lower, upper\)"):
        classical.maximum_likelihood(np.sum, [1, 1, 1], bounds=[(0, 2)] * 3)


def test_a_prior_rescues_separated_data():
    fit = classical.maximum_a_posteriori(lambda x: -x @ x / 2, logistic(Z, Z > 0.3), [0, 0])
    design = np.column_stack([np.ones(200), Z])
    chances = 1 / (1 + np.exp(-design @ fit.estimate))
    assert_allclose(design.T @ ((Z > 0.3) - chances), fit.estimate, rtol=1e-6)
    assert_allclose(fit.information, np.eye(2) + design.T * chances * (1 - chances) @ design, rtol=1e-5)
