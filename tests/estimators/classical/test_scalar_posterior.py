import math

import numpy as np
import pytest
from scipy import stats

from estimators import classical


def normal(mean, sd):
    return lambda x: -(((x - mean) / sd) ** 2) / 2 - math.log(sd * math.sqrt(2 * math.pi))


def blend(weight, first, second):
    return lambda x: np.logaddexp(math.log(weight) + first(x), math.log1p(-weight) + second(x))


def flat(x):
    return 0 * x


def assert_posterior(log_prior, log_likelihood, mean, variance, mode, **options):
    posterior = classical.posterior_mean(log_prior, log_likelihood, **options)
    sd = math.sqrt(variance)
    assert posterior.mean == pytest.approx(mean, rel=1e-15, abs=1e-8 * sd)
    assert posterior.mse == pytest.approx(variance, rel=1e-7, abs=0)
    # Comparing heights locates a smooth peak only to the square root of their rounding.
    assert classical.posterior_mode(log_prior, log_likelihood, **options) == pytest.approx(mode, abs=1e-4 * sd)


@pytest.mark.parametrize(
    ("mean", "sd", "y", "noise"),
    [(116, 3.81, 100, 1), (0, 1e6, 123456.7, 1e-4), (0, 1, 1e3, 1), (1e9, 1, 1e9 + 2, 0.01), (0, 1e-30, 1e-30, 2e-30)],
)
def test_narrow_and_distant_peaks(mean, sd, y, noise):
    variance = 1 / (sd**-2 + noise**-2)
    centre = mean + (y - mean) * variance / noise**2
    assert_posterior(normal(mean, sd), normal(y, noise), centre, variance, centre)


@pytest.mark.parametrize(("left", "right", "sd"), [(-3, 3, 0.5), (1000, 1001, 1e-3), (0, 1e6, 1e-3), (5, 5.0001, 1e-6)])
def test_the_higher_of_twin_peaks_is_the_mode(left, right, sd):
    prior = blend(0.49, normal(left, sd), normal(right, sd))
    assert_posterior(prior, flat, 0.49 * left + 0.51 * right, sd**2 + 0.49 * 0.51 * (right - left) ** 2, right)


def test_a_narrow_component_in_the_skirts_of_a_wide_one():
    prior = blend(0.5, normal(1e4, 1), normal(1e4 + 30.7, 1e-3))
    assert_posterior(prior, flat, 1e4 + 15.35, 0.5 + 0.5e-6 + 15.35**2, 1e4 + 30.7, normalized=False)


def on_a_floor(places, sd):
    return lambda x: np.log(sum(0.9 * np.exp(normal(place, sd)(x)) for place in places) + 2e-5)


def posterior_on_a_floor(places, sd):
    """Return the mean under the prior N(0, 1000²). The floor keeps the prior, and each peak is conjugate."""
    weights = 0.9 * np.exp(normal(0, math.hypot(1000, sd))(np.array(places)))
    return weights @ places / (1 + (sd / 1000) ** 2) / (weights.sum() + 2e-5)


@pytest.mark.parametrize("places", [[1234.5], [-3777.7], [1234.5, -871.3, 1234.9]])
def test_narrow_peaks_on_a_flat_floor_are_found(places):
    found = classical.posterior_mean(normal(0, 1000), on_a_floor(places, 0.01))
    assert found.mean == pytest.approx(posterior_on_a_floor(places, 0.01), rel=1e-8)
    assert classical.posterior_mode(normal(0, 1000), on_a_floor(places[:1], 0.01)) == pytest.approx(places[0], abs=1e-4)


@pytest.mark.parametrize("places", [[1234.5], [1000, 1234.5]], ids=["unseen", "one seen by luck"])
def test_peaks_too_narrow_to_rule_out_are_refused_until_they_are_named(places):
    with pytest.raises(classical.ConvergenceError, match=r"cannot be ruled out.*`points`"):
        classical.posterior_mean(normal(0, 1000), on_a_floor(places, 1e-5))
    found = classical.posterior_mean(normal(0, 1000), on_a_floor(places, 1e-5), points=places)
    assert found.mean == pytest.approx(posterior_on_a_floor(places, 1e-5), rel=1e-7)


@pytest.mark.parametrize(
    "log_likelihood",
    [
        lambda x: np.log(0.9 * stats.norm.pdf(1234.5, x, 1e-5) + 0.1 * stats.uniform.pdf(x, -3000, 6000)),
        lambda x: math.log(math.exp(normal(1234.5, 1e-5)(x)) + 2e-5 * (abs(x) < 3000)),
        blend(0.9, normal(1234.5, 1e-5), normal(300, 1e4)),
    ],
    ids=["a floor that ends", "the same in scalar code", "a sloping floor"],
)
def test_an_unseen_peak_on_other_floors_is_refused(log_likelihood):
    with pytest.raises(classical.ConvergenceError, match="cannot be ruled out"):
        classical.posterior_mean(normal(0, 1000), log_likelihood)


def test_a_narrow_peak_on_the_flank_of_a_wide_one_is_found():
    found = classical.posterior_mean(normal(0, 1), blend(0.9, normal(-2.3321, 6e-5), normal(1, 0.7)))
    peak, wide = 0.9 * math.exp(normal(0, 1)(-2.3321)), 0.1 * math.exp(normal(0, 1.49**0.5)(1))
    assert found.mean == pytest.approx((-2.3321 * peak + wide / 1.49) / (peak + wide), rel=1e-6)


@pytest.mark.parametrize(("ends", "level"), [((-2, 3), 0), ((0.5, 1.5), -0.7)], ids=["censored", "uniform noise"])
def test_a_likelihood_that_is_only_a_range_is_not_refused(ends, level):
    found = classical.posterior_mean(normal(0, 1), lambda x: np.where((ends[0] < x) & (x < ends[1]), level, -np.inf))
    assert found.mean == pytest.approx(stats.truncnorm(*ends).mean(), rel=1e-8)


def test_underflow_alone_is_no_ground_for_refusal():
    # A wild observation's term underflows all over the prior, and so does the square of a tiny residual.
    outlier = classical.posterior_mean(normal(0, 1), blend(0.9, normal(1e3, 1), normal(1e3, 1e3)))
    assert outlier.mean == pytest.approx(1e3 / (1 + 1e6), rel=1e-6)
    assert classical.posterior_mean(normal(1, 1), normal(1e-157, 3)).mean == pytest.approx(0.9, rel=1e-9)


def test_a_narrow_peak_on_a_gently_sloping_floor_is_found():
    found = classical.posterior_mean(normal(0, 1000), blend(0.9, normal(1234.5, 0.01), normal(0, 1e4)))
    peak, floor = 0.9 * math.exp(normal(0, 1000)(1234.5)), 0.1 * math.exp(normal(0, math.hypot(1000, 1e4))(0))
    assert found.mean == pytest.approx(1234.5 * peak / (peak + floor), rel=1e-8)


def test_a_spike_at_the_centre_of_a_wide_component_is_found():
    found = classical.posterior_mean(normal(0, 1), blend(0.9, normal(0.777, 1e-8), normal(0.777, 2)))
    peak, wide = 0.9 * math.exp(normal(0, 1)(0.777)), 0.1 * math.exp(normal(0, 5**0.5)(0.777))
    assert found.mean == pytest.approx(0.777 * (peak + wide / 5) / (peak + wide), rel=1e-7)


def test_the_mode_is_the_highest_peak_not_the_heaviest():
    likelihood = blend(0.9, normal(0, 3), normal(4.321, 1e-3))
    assert classical.posterior_mode(normal(1, 3), likelihood) == pytest.approx(4.321, abs=1e-6)


def test_a_hidden_spike_is_missed_aloud_and_found_with_a_hint():
    prior = blend(0.5, normal(0, 100), normal(37.123, 1e-7))
    with pytest.raises(ValueError, match=r"mass of 0.5, not 1.*`points`"):
        classical.posterior_mean(prior, flat)
    assert_posterior(prior, flat, 37.123 / 2, 5000 + 37.123**2 / 4, 37.123, points=[37.123])


@pytest.mark.parametrize("shape", [0.05, 1, 3])
def test_poles_and_modes_at_the_end_of_the_support(shape):
    assert_posterior(stats.gamma(shape).logpdf, lambda x: -x, shape / 2, shape / 4, max(shape - 1, 0) / 2)


def test_heavy_tails_jumps_atoms_and_improper_priors():
    assert_posterior(stats.t(3).logpdf, flat, 0, 3, 0)
    assert_posterior(normal(0, 1), stats.uniform(0.3, 0.5).logpdf, *stats.truncnorm(0.3, 0.8).stats(), 0.3)
    assert_posterior(lambda x: -math.log(2), normal(0.3, 1), math.tanh(0.3), math.cosh(0.3) ** -2, 1, atoms=[-1, 1])
    assert_posterior(flat, normal(3, 2), 3, 4, 3, normalized=False)


def test_a_sum_that_swallows_an_array_of_points_is_called_a_point_at_a_time():
    assert_posterior(normal(0, 1), lambda x: 2 * x - np.sum(x**2) / 2, 1, 0.5, 1)


@pytest.mark.parametrize(
    ("log_prior", "log_likelihood", "options", "message"),
    [
        (stats.cauchy.logpdf, flat, {}, "too heavy for a finite variance"),
        (flat, normal(0, 1), {}, "improper, pass normalized=False"),
        (lambda x: -(x**2), flat, {}, "mass of 1.772454, not 1"),
        (stats.beta(0.1, 0.1).logpdf, flat, {"support": (0, 1)}, "pole at 1"),
        (normal(0, 1), normal(1e9, 1), {}, "lost in rounding"),
        (normal(0, 1), normal(np.nan, 1), {}, "log_likelihood is −inf or NaN at every point"),
        (normal(100, 0.1), lambda x: np.log(np.exp(-(x**2))), {}, "log_likelihood underflows"),
        (flat, flat, {"support": (1, 0)}, "lower < upper"),
        (flat, flat, {"support": (0, 1), "atoms": [0]}, "leave out support"),
    ],
)
def test_refusals_name_their_cause(log_prior, log_likelihood, options, message):
    with pytest.raises(ValueError, match=message):
        classical.posterior_mean(log_prior, log_likelihood, **options)


def test_a_posterior_that_levels_off_has_no_mode():
    with pytest.raises(classical.ConvergenceError, match="has no mode"):
        classical.posterior_mode(flat, lambda x: -np.logaddexp(0, -x), normalized=False)
