"""The numerical estimators against the symbolic and certified results."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import stats

import lanczos_verify as lv
from estimators import classical

x, y = sp.symbols("x y", positive=True)
DENSITIES = {
    "exponential": x * sp.exp(-x * y),
    "rayleigh": y * sp.exp(-((y / x) ** 2) / 2) / x**2,
    "inverse gamma": x**3 * sp.exp(-x / y) / (2 * y**4),
}
SIZE = 6


def whole_numbers(*shape):
    return arrays(np.int64, shape, elements=st.integers(-5, 5), fill=st.nothing())


def units(*shape):
    return arrays(np.float64, shape, elements=st.integers(-12, 12).map(lambda power: 10.0**power))


@cache
def theory(name):
    model = DENSITIES[name], (y, 0, sp.oo), x
    estimator = lv.maximum_likelihood_estimator(*model, samples=SIZE)
    return estimator, lv.cramer_rao_bound(*model, samples=SIZE), sp.lambdify((x, y), sp.log(model[0]).expand())


@given(root=whole_numbers(5, 3), mean=whole_numbers(5), draw=whole_numbers(3), unit=units(5))
def test_conditioning_matches_the_exact_pseudo_inverse_in_any_units(root, mean, draw, unit):
    root[4] = root[2] - root[3]
    cov, observed = sp.Matrix(root @ root.T), (mean + root @ draw)[2:]
    gain = cov[:2, 2:] * cov[2:, 2:].pinv()
    posterior = classical.gaussian_posterior(mean * unit, root @ root.T * np.outer(unit, unit), observed * unit[2:])
    expected = sp.Matrix(mean[:2]) + gain * sp.Matrix(observed - mean[2:]), cov[:2, :2] - gain * cov[2:, :2]
    assert_allclose(posterior.mean / unit[:2], np.array(expected[0], float).ravel(), atol=1e-9)
    assert_allclose(posterior.cov / np.outer(unit[:2], unit[:2]), np.array(expected[1], float), atol=1e-9)


@given(design=whole_numbers(5, 3), data=whole_numbers(5), root=whole_numbers(5, 5), unit=units(3))
def test_least_squares_and_likelihood_match_the_exact_solution(design, data, root, unit):
    noise_cov = root @ root.T + np.eye(5, dtype=int)
    weight = sp.Matrix(noise_cov).inv()
    information = sp.Matrix(design.T) * weight * sp.Matrix(design)
    if information.det() == 0:
        with pytest.raises(ValueError, match="rank-deficient"):
            classical.weighted_least_squares(design * unit, data, noise_cov)
        return
    cov = np.array(information.inv(), float)
    estimate = np.array(information.solve(sp.Matrix(design.T) * weight * sp.Matrix(data)), float).ravel()
    scaled, precision, sd = design * unit, np.array(weight, float), np.sqrt(np.diag(cov))
    fits = [
        classical.weighted_least_squares(scaled, data, noise_cov),
        classical.least_squares(lambda p: scaled @ p, data, np.zeros(3), noise_cov),
        classical.maximum_likelihood(lambda p: -(data - scaled @ p) @ precision @ (data - scaled @ p) / 2, np.zeros(3)),
    ]
    for fit, tolerance in zip(fits, [1e-11, 1e-6, 1e-6], strict=True):
        assert np.abs((fit.estimate * unit - estimate) / sd).max() < tolerance
        assert np.abs((fit.cov * np.outer(unit, unit) - cov) / np.outer(sd, sd)).max() < tolerance


@given(name=st.sampled_from(list(DENSITIES)), data=arrays(float, SIZE, elements=st.floats(0.1, 10)), unit=units())
def test_the_search_finds_the_closed_form_mle_and_its_bound(name, data, unit):
    estimator, bound, log_density = theory(name)
    data = data * unit
    expected = estimator.doit().subs({sp.IndexedBase("y")[k + 1]: value for k, value in enumerate(data)})
    fit = classical.maximum_likelihood(lambda parameter: log_density(parameter, data).sum(), 1.0)
    assert fit.estimate == pytest.approx(float(expected), rel=1e-6, abs=0)
    # In an exponential family, the observed information at the MLE is the Fisher information there.
    assert fit.cov == pytest.approx(float(bound.subs(x, expected)), rel=1e-5, abs=0)


PRIORS = [
    (lv.priors.Laplace(1, 2), stats.laplace(1, 2)),
    (lv.priors.Uniform(-1, 1), stats.uniform(-1, 2)),
    (lv.priors.Gamma(0.5, 3), stats.gamma(0.5, scale=3)),
]


@given(pair=st.sampled_from(PRIORS), observed=st.floats(-40, 40), sigma=st.floats(0.1, 10))
def test_the_posterior_mean_and_mse_match_certified_cumulants(pair, observed, sigma):
    mean, variance = map(float, lv.certified_cumulants(pair[0], observed, sigma, order=2, digits=15))
    posterior = classical.posterior_mean(pair[1].logpdf, lambda value: -(((observed - value) / sigma) ** 2) / 2)
    assert posterior.mean == pytest.approx(mean, abs=1e-8 * variance**0.5)
    assert posterior.mse == pytest.approx(variance, rel=1e-8)


@given(observed=st.floats(-10, 10), sigma=st.floats(0.1, 3))
def test_the_map_estimate_under_a_laplace_prior_is_the_soft_threshold(observed, sigma):
    mode = classical.posterior_mode(lambda v: -abs(v) - np.log(2), lambda v: -(((observed - v) / sigma) ** 2) / 2)
    assert mode == pytest.approx(np.sign(observed) * max(abs(observed) - sigma**2, 0), abs=1e-6 * sigma)


def test_simulation_agrees_with_the_exact_moments():
    estimator, bound, _ = theory("inverse gamma")
    exact = lv.estimator_moments(estimator, DENSITIES["inverse gamma"], (y, 0, sp.oo), x, samples=SIZE)
    result = classical.assess(
        lambda data: 3 / np.mean(1 / data),
        lambda rng: (2, 2 / rng.gamma(3, size=SIZE)),
        information=1 / float(bound.subs(x, 2)),
    )
    expected = {"bias": exact.bias, "cov": exact.variance, "mse": exact.mse, "efficiency": bound / exact.mse}
    for name, value in expected.items():
        assert abs(getattr(result, name) - float(value.subs(x, 2))) < 4 * getattr(result, f"{name}_se")


def test_simulation_agrees_with_the_channel():
    prior = lv.priors.Discrete([-1, 1])
    channel, linear = lv.channel_mmse(prior, 0.5), classical.linear_mmse([0, 0], [[1, 1], [1, 1.25]])

    def simulate(rng):
        signal = prior.sample(1, rng)
        return signal, signal + 0.5 * rng.normal()

    best = classical.assess(lambda observed: np.tanh(observed / 0.25), simulate)
    assert abs(best.mse - channel.mmse) < 4 * best.mse_se
    assert linear.mse == pytest.approx(channel.linear_mmse)
