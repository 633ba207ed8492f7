import numpy as np
import pytest

from estimators import GaussianMixture
from estimators._mixture import bulk, tails

ROWS = 150_000
CHECKED = 12_000
PLACES = np.linspace(-3, 3, 9)
PRIORS = {
    "null and slabs": GaussianMixture([20, *[1] * 9], [0, *PLACES], [0, *(1 + PLACES**2)]),
    "atoms": GaussianMixture(np.arange(1, 10), 2 * PLACES, 0 * PLACES),
    # Each spike disturbs the broad component's curves only nearby, where a wide panel has no node.
    "spikes on a broad slab": GaussianMixture([1, *[0.01] * 9], [0, *(70 * PLACES + 3)], [300**2, *[1e-4] * 9]),
    "narrow": GaussianMixture(np.ones(9), PLACES / 100, np.full(9, 1e-4)),
}


def rows(prior, unequal):
    rng = np.random.default_rng(3)
    chosen = rng.choice(len(prior), ROWS, p=prior.weights)
    sigma = rng.uniform(0.8, 1.4, ROWS) if unequal else np.full(ROWS, 0.7)
    if unequal:
        sigma[:2] = 0, np.inf
    spread = np.sqrt(prior.variances[chosen] + np.minimum(sigma, 2) ** 2)
    return prior.means[chosen] + spread * rng.normal(size=ROWS), sigma


@pytest.mark.parametrize("unequal", [False, True])
@pytest.mark.parametrize("name", PRIORS)
def test_tables_meet_their_stated_accuracy(name, unequal):
    prior, null = PRIORS[name], np.array(0.0)
    posteriors, (y, sigma) = bulk.Posteriors(prior), rows(prior, unequal)
    cumulants, density = posteriors.cumulants(y, sigma, 4)[:, :CHECKED], posteriors.log_density(y, sigma)[:CHECKED]
    below, lower = posteriors.cdf(y, sigma, null)[:CHECKED], posteriors.quantile(y, sigma, 0.025)[:CHECKED]
    y, sigma = y[:CHECKED], sigma[:CHECKED]

    exact, noise = prior.cumulants(y, sigma, 4), np.minimum(sigma, 2)
    sd = np.sqrt(exact[1])
    scales = [sd, *(np.maximum(sd**2 * np.maximum(sd, noise) ** k, abs(exact[k + 1])) for k in range(3))]
    assert (abs(cumulants - exact) <= bulk.CUMULANT_TOLERANCE * np.array(scales) + 1e-13 * abs(exact)).all()
    np.testing.assert_allclose(density, prior.log_marginal(y, sigma), rtol=0, atol=bulk.LOG_TOLERANCE)
    np.testing.assert_allclose(below, np.exp(tails.log_cdf(prior, y, sigma, null)), bulk.LOG_TOLERANCE, 1e-300)
    shift = bulk.QUANTILE_TOLERANCE * noise
    assert (tails.quantile(prior, y - shift, sigma, 0.025) <= lower).all()
    assert (tails.quantile(prior, y + shift, sigma, 0.025) >= lower).all()


@pytest.mark.parametrize(
    ("function", "method", "last"), [("quantile", "quantile", 0.025), ("log_cdf", "cdf", np.array(0.0))]
)
def test_a_stream_is_soon_served_from_the_tables(monkeypatch, function, method, last):
    prior, exact, counts = PRIORS["null and slabs"], getattr(tails, function), []
    monkeypatch.setattr(tails, function, lambda prior, y, *rest: counts.append(y.size) or exact(prior, y, *rest))
    posteriors, (y, sigma) = bulk.Posteriors(prior), rows(prior, unequal=True)
    for _ in range(3):
        counts.clear()
        getattr(posteriors, method)(y, sigma, last)
    assert sum(counts) < ROWS / 10


def test_small_calls_stay_exact_after_large_ones():
    prior = PRIORS["null and slabs"]
    posteriors, (y, sigma) = bulk.Posteriors(prior), rows(prior, unequal=False)
    assert posteriors.cumulants(y.reshape(3, -1), sigma.reshape(3, -1), 1).shape == (1, 3, ROWS // 3)
    assert (posteriors.cumulants(y[:99], sigma[:99], 4) == prior.cumulants(y[:99], sigma[:99], 4)).all()


def test_rows_find_their_panels_among_strips_with_gaps():
    prior, rng = PRIORS["null and slabs"], np.random.default_rng(4)
    sigma = rng.choice([0.1, 1.0, 1.5, 30.0], ROWS) * rng.uniform(1, 1.3, ROWS)
    sigma[:4] = 1e-9, 0.4, 7.0, 1e9  # Too few for strips of their own: below, between and above the others.
    y = rng.normal(0, np.hypot(3, sigma))
    posteriors, checked = bulk.Posteriors(prior), slice(2000)
    density, lower = posteriors.log_density(y, sigma)[checked], posteriors.quantile(y, sigma, 0.025)[checked]
    y, sigma = y[checked], sigma[checked]
    np.testing.assert_allclose(density, prior.log_marginal(y, sigma), rtol=0, atol=bulk.LOG_TOLERANCE)
    shift = bulk.QUANTILE_TOLERANCE * sigma
    assert (tails.quantile(prior, y - shift, sigma, 0.025) <= lower).all()
    assert (tails.quantile(prior, y + shift, sigma, 0.025) >= lower).all()
