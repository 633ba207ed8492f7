"""Signs, lists, rounding and the printed summary. benchmarks/discoveries.py scores many more priors."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import estimators as est
from estimators._bayes.null import NullModel
from estimators._mixture.noisy import Rows

METHODS = [est.ModelAverage(), est.Npmle(), est.NormalPrior()]
pytestmark = pytest.mark.filterwarnings("ignore::estimators.ModelWarning")


def sparse(count, seed=0, sigma=1.0):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(count) < 0.8, 0, rng.normal(0, 3, count))
    return x, x + sigma * rng.normal(size=count)


def running_means(rates):
    order, means = np.argsort(rates), np.empty(len(rates))
    means[order] = np.cumsum(rates[order]) / np.arange(1, len(rates) + 1)
    return means


def called(y, method=None):
    return est.fit(y, 1.0, method).false_sign_rate(y) < 0.05


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_a_null_whose_fitted_place_is_off_calls_only_the_tail(method):
    rng = np.random.default_rng(16)
    x = np.where(rng.random(5000) < 0.7, 0, rng.exponential(1, 5000))
    y = x + rng.normal(size=5000)
    chosen = called(y, method)
    assert 70 < chosen.sum() < 140
    assert y[chosen].min() > 2


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.parametrize(("seed", "count", "effect"), [(98, 1000, 0.0), (0, 20_000, 0.03)])
def test_effects_that_could_all_be_null_are_not_called(seed, count, effect, method):
    assert not called(effect + np.random.default_rng(seed).normal(size=count), method).any()


@pytest.mark.parametrize(("centre", "width"), [(-0.09, 1.06), (-0.11, 0.8)])
def test_a_bulk_that_lies_a_little_off_the_null_is_not_called(centre, width):
    """As in real z-values from brain scans and microarrays."""
    rng = np.random.default_rng(1)
    y = np.append(rng.normal(centre, width, 10_000), rng.normal(3.5, 1, 60))
    assert est.fit(y, 1.0, est.NormalPrior()).null_share() > 0.8
    chosen = called(y)
    assert 10 < chosen.sum() < 100
    assert abs(y[chosen]).min() > 2


def test_rates_are_near_those_under_the_true_prior():
    _, y = sparse(100_000)
    fit, at = est.fit(y, 1.0), np.array([-4.0, -3, 2.5, 3.5])
    null, other = 0.8 * stats.norm.pdf(at), 0.2 * stats.norm.pdf(at, scale=10**0.5)
    wrong_side = other * stats.norm.cdf(-abs(at) * 0.9**0.5)
    # The null share is the largest that the data allow, so it takes in the effects that are too small to see.
    assert 0.8 < fit.null_share() < 0.87
    np.testing.assert_allclose(fit.null_probability(at), null / (null + other), rtol=0.15)
    np.testing.assert_allclose(fit.false_sign_rate(at), (null + wrong_side) / (null + other), rtol=0.15)


@pytest.mark.parametrize("count", [1e5, 1e8])
@pytest.mark.parametrize("effect", [0.8, 0.9, 1.13, 1.5])
def test_effects_between_two_atoms_of_the_grid_do_not_hide_the_nulls(count, effect):
    y = np.arange(-5, 7, 0.05)
    null, other = 0.2 * stats.norm.pdf(y), 0.8 * stats.norm.pdf(y - effect)
    model = NullModel.of(est.WeightedSample(y, np.ones(len(y)), count * 0.05 * (null + other)), 0.0)
    rates = model.rates(Rows(y, np.ones(len(y)))).false_sign
    order = np.argsort(rates)
    chosen = order[np.cumsum((rates * (null + other))[order]) <= 0.1 * np.cumsum((null + other)[order])]
    assert 0.08 < null[chosen].sum() / (null + other)[chosen].sum() < 0.115


@pytest.mark.parametrize(("count", "tolerance"), [(12, 1e-12), (3000, 0.003), (40_000, 0.01)])
def test_s_and_q_values_are_the_running_means_of_the_rates(count, tolerance):
    sigma = np.random.default_rng(1).uniform(0.5, 2, count)
    _, y = sparse(count, sigma=sigma)
    fit = est.fit(y, sigma, est.NormalPrior())
    found = fit.posterior(y, sigma=sigma)
    np.testing.assert_allclose(found.s_value, running_means(found.false_sign_rate), rtol=0, atol=tolerance)
    np.testing.assert_allclose(found.q_value, running_means(found.null_probability), rtol=0, atol=tolerance)
    # They refer to the fitted rows, so a batch gets the same values as the whole.
    np.testing.assert_allclose(fit.posterior(y[:5], sigma=sigma[:5]).s_value, found.s_value[:5], atol=1e-5)
    about, listed = re.search(r"discoveries: (about )?([\d,]+) ", str(fit)).groups()
    assert int(listed.replace(",", "")) == pytest.approx(np.sum(found.s_value <= 0.05), rel=0.02 if about else 0)


def test_the_null_may_be_anywhere_and_differ_by_row():
    _, y = sparse(2000)
    fit, moved = est.fit(y, 1.0, est.NormalPrior()), est.fit(y + 7, 1.0, est.NormalPrior())
    assert moved.null_share(7) == pytest.approx(fit.null_share(), abs=1e-6)
    assert moved.null_share(0) < 0.01
    np.testing.assert_allclose(moved.posterior(y + 7, null=7).s_value, fit.posterior(y).s_value, atol=0.01)
    np.testing.assert_array_equal(moved.false_sign_rate([9, 9], [7, 0]), [moved.false_sign_rate(9, n) for n in (7, 0)])
    assert "null share (X = 7)" in moved.describe(null=7)


def test_a_new_row_far_from_pure_noise_is_not_taken_for_a_null():
    assert est.fit(np.random.default_rng(0).normal(size=1000), 1.0, est.NormalPrior()).null_probability(9.0) < 1e-6


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_the_sd_agrees_with_the_interval_when_the_fitted_prior_is_a_point(method):
    y, sigma = np.array([25.0, 9, -2, 6, 0, 2, 17, 11]), np.array([14.0, 10, 15, 12, 9, 11, 10, 17])
    found = est.fit(y, sigma, method).posterior(y, sigma=sigma)
    # The sd is measured from the mean, which need not be the interval's middle.
    spread = np.hypot((found.upper - found.lower) / 4, (found.upper + found.lower) / 2 - found.mean)
    np.testing.assert_allclose(spread, found.sd, rtol=0.2)


def test_one_very_precise_row_does_not_narrow_the_others():
    y, sigma = np.random.default_rng(2).normal(size=10), np.append(1e-9, np.ones(9))
    lower, upper = est.fit(y, sigma, est.NormalPrior()).interval(0.0, sigma=1.0)
    assert upper - lower > 1


def test_a_spread_that_is_fitted_as_zero_is_not_printed_as_known():
    fit = est.fit([25, 9, -2, 6, 0, 2, 17, 11], 12.0, est.NormalPrior())
    assert re.search(r"spread of the true values: sd 0 \(or [\d.]+, allowing for", str(fit))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_posterior_makes_a_data_frame(frame):
    fit = est.fit([-3.0, 1, 3], 1.0, est.NormalPrior())
    table = frame(fit.posterior([1.0, 2], order=2).to_dict())
    assert list(table.columns) == ["kappa_1", "kappa_2", "sd", "lower", "upper", "lfsr", "lfdr", "svalue", "qvalue"]
    assert list(table["lfdr"]) == list(fit.null_probability([1.0, 2]))
    assert len(frame(fit.posterior(1.0).to_dict())) == 1


@pytest.mark.parametrize("call", ["posterior", "cumulants", "band", "interval", "sample"])
def test_standard_errors_in_second_place_are_told_where_to_go(call):
    with pytest.raises(TypeError, match="write sigma=") as caught:
        getattr(est.fit([-3.0, 3], 1.0, est.NormalPrior()), call)(np.zeros(500), np.ones(500))
    assert len(str(caught.value)) < 150


@pytest.mark.parametrize(("spread", "step", "count"), [(20, 3, 1000), (3, 2, 20_000), (1, 3, 20_000), (0.3, 1, 20_000)])
def test_rounding_is_counted_as_noise(spread, step, count):
    rng = np.random.default_rng(0)
    x = rng.normal(0, spread, count)
    y = step * np.round((x + rng.normal(size=count)) / step)
    fit = est.fit(y, 1.0)
    lower, upper = fit.interval(y)
    assert 0.92 < np.mean((lower <= x) & (x <= upper)) < 0.98
    assert f"rounded to steps of {step}," in str(fit)
    assert fit.warning is None


def test_a_lattice_of_true_values_is_not_rounding():
    rng = np.random.default_rng(0)
    assert "round" not in str(est.fit(np.round(3 * rng.integers(9, size=2000) + rng.normal(size=2000), 2), 1.0))


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_a_small_sample_keeps_the_doubt_about_the_average_apart_from_the_spread(method):
    """The trials of the BCG vaccine (Colditz et al. 1994), whose random-effects interval is −1.07 to −0.36."""
    y = [-0.889, -1.585, -1.348, -1.442, -0.218, -0.786, -1.621, 0.012, -0.469, -1.371, -0.339, 0.446, -0.017]
    sigma = [0.571, 0.441, 0.645, 0.141, 0.226, 0.083, 0.472, 0.063, 0.238, 0.27, 0.111, 0.73, 0.267]
    pattern = r"average true value: (\S+) \(95% interval (\S+) to (\S+)\)\n  spread of the true values: sd (\S+)"
    printed = re.search(pattern, str(est.fit(y, sigma, method))).groups()
    np.testing.assert_allclose(np.array(printed, float), [-0.71, -1.07, -0.36, 0.55], atol=0.07)
