"""What ModelAverage promises. The hard inputs and the laws that all priors obey are tested one folder up."""

import numpy as np
import pytest
from scipy import stats

import estimators as est
from estimators._summary.summary import WeightedSample


def atoms(places, weights):
    return est.GaussianMixture(weights, places, np.zeros(len(places)))


def slices(law):
    levels = stats.norm.cdf(np.linspace(-4.8, 4.8, 601))
    edges = law.ppf(levels)
    return est.GaussianMixture(np.diff(levels), (edges[1:] + edges[:-1]) / 2, np.diff(edges) ** 2 / 12)


# No family holds any of these exactly.
CONTINUOUS = [slices(stats.invgauss(0.5, scale=5)), slices(stats.cosine(scale=2)), slices(stats.hypsecant(scale=1.2))]
LUMPY = [atoms(2.7 * np.arange(25), stats.nbinom.pmf(np.arange(25), 3, 0.6)), atoms([0, 2, 7], [8, 1, 1])]


def simulate(prior, count, seed, sigma=1.0):
    rng = np.random.default_rng(seed)
    component = rng.choice(len(prior), count, p=prior.weights)
    x = rng.normal(prior.means[component], np.sqrt(prior.variances[component]))
    return x, rng.normal(x, sigma)


def error(priors, count, method=None, replicates=3):
    """Return the mean squared error of each cumulant at fresh observations, as a geometric mean over the priors."""
    logs = []
    for prior in priors:
        at = np.sort(simulate(prior, 1000, 99)[1])[1:-1]
        fits = [est.fit(simulate(prior, count, seed)[1], 1.0, method=method) for seed in range(replicates)]
        logs.append(np.log(np.mean([(fit.cumulants(at) - prior.cumulants(at, 1.0)) ** 2 for fit in fits], axis=(0, 2))))
    return np.exp(np.mean(logs, axis=0))


def test_it_has_under_half_the_error_of_the_npmle():
    assert np.all(2 * error(CONTINUOUS + LUMPY, 3000) < error(CONTINUOUS + LUMPY, 3000, est.Npmle()))


def test_the_error_keeps_falling_past_where_any_small_family_fits():
    prior = [est.GaussianMixture([3, 2, 2, 1, 1], [-4, -1, 1, 3, 8], [1, 0.1, 0, 2, 4]), *CONTINUOUS]
    fall = error(prior, 10_000) / error(prior, 1_000_000, replicates=1)
    # A family that held the truth would gain 100 times, and a fixed one that did not would gain almost nothing.
    assert np.all(fall > [10, 10, 5, 5])


@pytest.mark.parametrize(
    ("prior", "family"),
    [
        (slices(stats.t(3)), "Student"),
        (slices(stats.uniform(0, 12)), "uniform"),
        (slices(stats.expon(scale=3)), "exponential"),
        (atoms(-3.0 * np.arange(20), stats.poisson.pmf(np.arange(20), 3)), "Poisson"),
        (atoms(5.0 * np.arange(30), np.ones(30)), "long lattice"),
        (est.GaussianMixture([4, 1], [1, 1], [0, 25]), "null within normal"),
        (est.GaussianMixture([2, 1, 3, 2, 2, 1], [0, 7, 11, 18, 22, 29], np.full(6, 0.2)), "like normals"),
    ],
)
def test_the_planted_family_leads(prior, family):
    assert est.fit(simulate(prior, 20_000, 0)[1], 1.0).details["leading families"].startswith(family)


def test_intervals_and_bands_cover():
    overall, largest, bands = [], [], []
    for index, prior in enumerate(CONTINUOUS * 10):
        x, y = simulate(prior, 1000, index)
        fit = est.fit(y, 1.0)
        lower, upper = fit.interval(y)
        covered = (lower <= x) & (x <= upper)
        (below, above), truth = fit.band(y[:20]), prior.cumulants(y[:20], 1.0)
        overall.append(covered.mean())
        largest.append(covered[y.argmax()])
        bands.append(((below <= truth) & (truth <= above)).mean(axis=1))
    assert 0.93 < np.mean(overall) < 0.97
    assert np.mean(largest) >= 0.85
    assert np.all(np.mean(bands, axis=0) >= 0.85)


def test_true_nulls_are_not_given_a_sign():
    for seed in range(20):
        y = simulate(est.GaussianMixture([9, 1], [0, 0], [0, 9]), 2000, seed)[1]
        assert est.fit(y, 1.0).false_sign_rate(0.0) > 0.05


def test_a_smooth_prior_stays_smooth_under_less_noise():
    prior = CONTINUOUS[1]
    at = np.linspace(-3, 3, 61)
    variance = est.fit(simulate(prior, 5000, 0)[1], 1.0).cumulants(at, 2, sigma=0.2)[1]
    np.testing.assert_allclose(variance, prior.cumulants(at, 0.2, 2)[1], rtol=0.2)


def test_binning_unequal_errors_changes_far_less_than_sampling_does():
    sigma = np.exp(np.random.default_rng(0).uniform(-1, 1, 20_000))
    y = simulate(CONTINUOUS[0], 20_000, 1, sigma)[1]
    order, at = np.argsort(y), np.linspace(0, 8, 17)
    unbinned = est.ModelAverage().estimate(WeightedSample(y[order], sigma[order], np.ones(20_000))).prior
    np.testing.assert_allclose(est.fit(y, sigma).cumulants(at, 2, sigma=1.0), unbinned.cumulants(at, 1.0, 2), atol=1e-3)


RNG = np.random.default_rng(7)
SIGNALS = {
    "cauchy": (RNG.standard_cauchy(3000), 1.0),
    "a million sigmas wide": (1e6 * RNG.standard_normal(3000), 1.0),
    "a null in a vast slab": (1e4 * RNG.standard_normal(3000) * (RNG.random(3000) < 0.3), 1.0),
    "thirty far clusters": (100.0 * RNG.integers(30, size=3000), 1.0),
    "sigma over six decades": (RNG.standard_t(3, 3000) * (RNG.random(3000) < 0.5), 10 ** RNG.uniform(-3, 3, 3000)),
    "a few useless rows": (RNG.gamma(2, size=3000), np.where(RNG.random(3000) < 0.01, 1e12, 1.0)),
    "a few exact rows": (RNG.gamma(2, size=3000), np.where(RNG.random(3000) < 0.01, 1e-12, 1.0)),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_extreme_scales_get_calibrated_posteriors_from_a_small_prior(name):
    x, sigma = SIGNALS[name]
    y = np.random.default_rng(8).normal(x, sigma)
    fit = est.fit(y, sigma)
    posterior = fit.posterior(y, sigma=sigma)
    assert np.mean(((posterior.cumulants[0] - x) / sigma) ** 2) <= 1.01 * np.mean(((y - x) / sigma) ** 2)
    assert np.mean((posterior.lower <= x) & (x <= posterior.upper)) > 0.93
    assert len(fit.prior) < 600


def test_a_lone_far_row_keeps_the_noise_as_its_uncertainty():
    y = np.append(simulate(atoms([-2, 2], [1, 1]), 2000, 0)[1], 12.0)
    mean, variance = est.fit(y, 1.0).cumulants(12.0, 2)
    assert mean == pytest.approx(12, abs=0.5)
    assert 0.7 < variance < 1.1


def test_precise_nulls_do_not_swallow_a_noisy_row_that_lies_far_from_them():
    sigma = np.array([*[1e-4] * 50, 1.0, 1.0, 30.0])
    y = np.array([*np.random.default_rng(0).normal(0, 1e-4, 50), 0.3, 25.0, -10.0])
    assert est.fit(y, sigma).cumulants(25.0, 1, sigma=1.0) == pytest.approx(25, abs=0.5)


def test_one_large_study_does_not_make_the_small_ones_certain():
    lower, upper = est.fit([0.0, 1.0, -1.5], [1e-3, 1.0, 1.0]).interval(1.0, sigma=1.0)
    assert upper - lower > 1


def test_a_second_fit_is_identical_down_to_its_bands():
    y = simulate(CONTINUOUS[0], 500, 0)[1]
    first, second = est.fit(y, 1.0), est.fit(y, 1.0)
    np.testing.assert_array_equal(first.cumulants(y), second.cumulants(y))
    np.testing.assert_array_equal(first.band(y[:5]), second.band(y[:5]))
