import mpmath
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from estimators import GaussianMixture
from estimators._mixture import tails
from estimators._mixture.mills import scaled_tail

SPIKES_AND_SLAB = GaussianMixture([0.6, 0.1, 0.3], [0, 2, -1], [0, 0, 4])

components = st.tuples(st.floats(1e-6, 1), st.floats(-8, 8), st.just(0.0) | st.floats(1e-6, 30))
mixtures = st.lists(components, min_size=1, max_size=8).map(lambda rows: GaussianMixture(*np.transpose(rows)))


def precise_cdf(prior, y, sigma, x):
    with mpmath.workdps(60):
        below = total = 0
        for weight, mean, variance in zip(prior.weights, prior.means, prior.variances, strict=True):
            mean, variance, noise = mpmath.mpf(mean), mpmath.mpf(variance), mpmath.mpf(sigma) ** 2
            share = weight * mpmath.npdf(y, mean, mpmath.sqrt(variance + noise))
            gain = variance / (variance + noise)
            total += share
            below += share * (
                mpmath.ncdf(x, mean + gain * (y - mean), mpmath.sqrt(gain * noise)) if gain else mean <= x
            )
        return below / total


def test_the_scaled_normal_tail_has_relative_precision():
    z = np.concatenate([np.linspace(0, 40, 4001), np.logspace(1, 150, 300)])
    out = list(map(numba.njit(lambda z: scaled_tail(-z)), z))
    np.testing.assert_allclose(out, special.erfcx(z / np.sqrt(2)) / 2, rtol=1e-14)


@given(mixtures, st.floats(-60, 60), st.floats(0.1, 5), st.floats(-10, 10))
def test_tails_keep_their_digits_however_small(prior, y, sigma, x):
    # Log weights of size up to 1000 are differenced, which leaves about 1e-12.
    expected = float(mpmath.log(precise_cdf(prior, y, sigma, x)))
    assert tails.log_cdf(prior, y, sigma, x) == pytest.approx(expected, rel=1e-10, abs=1e-10)


@given(mixtures, st.floats(-30, 30), st.floats(0.1, 5), st.sampled_from([1e-15, 1e-4, 0.025, 0.4]))
def test_a_quantile_is_where_the_probability_is_first_reached(prior, y, sigma, probability):
    x = float(tails.quantile(prior, y, sigma, probability))
    rounding = 1e-14 * max(abs(x), abs(y), 8)
    assert precise_cdf(prior, y, sigma, x + rounding) >= probability * (1 - 1e-9)
    assert precise_cdf(prior, y, sigma, x - rounding) <= probability * (1 + 1e-9)


def test_an_atom_is_returned_exactly_and_counted_in_its_own_tail():
    assert tails.quantile(SPIKES_AND_SLAB, 1.0, 1.0, 0.3) == 0
    mass = np.diff(np.exp(tails.log_cdf(SPIKES_AND_SLAB, 1.0, 1.0, [np.nextafter(0, -1), 0.0])))
    shares = SPIKES_AND_SLAB.weights * stats.norm.pdf(1, [0, 2, -1], [1, 1, np.sqrt(5)])
    assert mass == pytest.approx(shares[0] / shares.sum(), rel=1e-13)


def test_exact_and_silent_rows():
    normal = GaussianMixture([1], [1], [4])
    assert tails.quantile(SPIKES_AND_SLAB, 5.0, 0.0, 0.025) == 5
    assert tails.quantile(normal, 5.0, np.inf, 0.025) == pytest.approx(stats.norm.ppf(0.025, 1, 2), rel=1e-11)
    assert np.exp(tails.log_cdf(normal, 5.0, 0.0, [4.9, 5.0])).tolist() == [0, 1]


def test_a_far_observation_picks_the_nearest_atom():
    atoms = GaussianMixture([1, 1], [-2, 2], [0, 0])
    assert tails.quantile(atoms, [-1e18, 1e18], 1.0, 0.025).tolist() == [-2, 2]
    assert np.exp(tails.log_cdf(atoms, [-1e18, 1e18], 1.0, 0.0)).tolist() == [1, 0]


def test_observation_inverts_quantile():
    y = np.array([-6.0, -1.0, 10.0])
    x = tails.quantile(SPIKES_AND_SLAB, y, 1.3, 0.025)
    np.testing.assert_allclose(tails.observation(SPIKES_AND_SLAB, x, 1.3, 0.025), y, atol=1e-8)
    assert np.isnan(tails.observation(GaussianMixture([1], [0], [0]), -1.0, 1.0, 0.025))


def test_the_marginal_distribution_function():
    y = np.array([-30.0, 0.5, 3.0])
    expected = stats.norm.cdf(y[:, None], [0, 2, -1], np.sqrt([2.25, 2.25, 6.25])) @ SPIKES_AND_SLAB.weights
    np.testing.assert_allclose(np.exp(tails.marginal_log_cdf(SPIKES_AND_SLAB, y, 1.5)), expected, rtol=1e-12)


def test_draws_follow_the_posterior():
    y, sigma, size = np.array([-3.0, 1.0]), np.array([1.0, 0.5]), 40_000
    draws = tails.draws(SPIKES_AND_SLAB, y, sigma, size, np.random.default_rng(0))
    for x in (-3.0, -1e-9, 0.0, 1.0, 2.0):
        expected = np.exp(tails.log_cdf(SPIKES_AND_SLAB, y, sigma, x))
        np.testing.assert_allclose((draws <= x).mean(0), expected, atol=4 * 0.5 / np.sqrt(size))
