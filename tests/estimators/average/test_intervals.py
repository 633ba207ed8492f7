"""The default method's intervals cover where the spread of the effects is hard to see, and at extreme scales."""

import numpy as np
import pytest

import estimators as est


def intervals(x, rng):
    y = x + rng.normal(size=len(x))
    lower, upper = est.fit(y, 1.0).interval(y)
    return lower, upper, (lower <= x) & (x <= upper)


def test_small_effects_beside_a_null_are_covered():
    rng = np.random.default_rng(16)
    *_, covered = intervals(np.where(rng.random(5000) < 0.7, 0, rng.exponential(1, 5000)), rng)
    assert covered.mean() > 0.9


def test_weak_effects_get_about_the_interval_of_their_prior():
    rng = np.random.default_rng(1)
    lower, upper, covered = intervals(rng.normal(0.1, 0.1, 20_000), rng)
    assert covered.mean() > 0.9
    # The variance is known to √(2/n) = 0.01, so the true half-width of 0.2 is known to about half of itself.
    assert [np.median(lower), np.median(upper)] == pytest.approx([-0.1, 0.3], abs=0.1)


WEAK = {
    "normal": lambda rng, count: rng.normal(0, 0.2, count),
    "exponential": lambda rng, count: rng.exponential(0.3, count),
    "two blurred atoms": lambda rng, count: rng.normal(4.0 * (rng.random(count) < 0.3), 0.2),
    "a weak bulk in a slab": lambda rng, count: rng.normal(0, np.where(rng.random(count) < 0.8, 0.2, 3)),
}


@pytest.mark.parametrize("name", WEAK)
def test_weak_spreads_are_covered_far_from_the_null(name):
    rng = np.random.default_rng(2)
    assert np.mean([intervals(20 + WEAK[name](rng, 1000), rng)[2] for _ in range(12)]) > 0.9


def test_a_wide_prior_pays_little_for_that():
    rng = np.random.default_rng(3)
    widths = [np.subtract(*intervals(rng.normal(20, 1.5, 1000), rng)[1::-1]) for _ in range(8)]
    assert np.mean(widths) < 1.05 * 2 * 1.96 * 1.5 / np.hypot(1.5, 1)


def test_the_small_rows_of_ten_decades_are_covered():
    small = []
    for rng in map(np.random.default_rng, range(8)):
        x = 10 ** rng.uniform(-2, 8, 300)
        small.append(intervals(x, rng)[2][x < 10].mean())
    assert np.mean(small) > 0.9


def test_a_row_at_1e60_is_fitted():
    posterior = est.fit([1e60, 0, 1], 1.0).posterior([1e60, 0, 1])
    assert posterior.mean == pytest.approx([1e60, 0, 1], abs=0.5)
    assert np.all((posterior.sd > 0.5) & (posterior.sd < 1.5))


def test_a_sigma_of_1e_minus_99_is_fitted():
    rng = np.random.default_rng(4)
    x, sigma = rng.normal(0, 2, 100), np.append(1e-99, np.ones(99))
    y = rng.normal(x, sigma)
    posterior = est.fit(y, sigma).posterior(y, sigma=sigma)
    assert posterior.mean[0] == pytest.approx(x[0], rel=1e-15)
    assert posterior.sd[0] < 1e-15
    assert np.mean(((posterior.lower <= x) & (x <= posterior.upper))[1:]) > 0.88
