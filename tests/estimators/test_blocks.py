"""Priors with so many components that each row visits only those near it."""

import tracemalloc

import numpy as np
import pytest

from estimators import GaussianMixture
from estimators._mixture import blocks, tails

RNG = np.random.default_rng(0)
MEANS = 30.0 * np.arange(1500) + RNG.normal(size=1500)
PRIOR = GaussianMixture(10 ** RNG.uniform(-30, 0, 1500), MEANS, RNG.choice([0, 1, 100], 1500))
Y = np.append(RNG.uniform(-500, 46_000, 1200), [-1e15, 1e15])
SIGMA = np.append(RNG.choice([0, 1e-3, 1, 1.9, 500, np.inf], 1200, p=[0.02, 0.16, 0.4, 0.38, 0.02, 0.02]), [1, 1])


@pytest.mark.parametrize(
    "result",
    [
        lambda: PRIOR.cumulants(Y, SIGMA, 2),
        lambda: PRIOR.log_marginal(Y, SIGMA),
        lambda: tails.quantile(PRIOR, Y, SIGMA, 1e-9),
        lambda: np.exp(tails.log_cdf(PRIOR, Y, SIGMA, Y - 20)),
        lambda: np.exp(tails.marginal_log_cdf(PRIOR, Y, SIGMA)),
    ],
)
def test_the_components_left_out_change_nothing(result, monkeypatch):
    near = result()
    monkeypatch.setattr(blocks, "MANY_COMPONENTS", len(PRIOR))
    np.testing.assert_allclose(near, result(), rtol=1e-9, atol=1e-300)


def test_work_grows_with_the_rows_and_not_with_rows_times_components():
    def pairs(count):
        y, sizes = 100.0 * np.arange(count), []
        prior = GaussianMixture(np.ones(count), y, np.ones(count))
        blocks.for_each_block(
            prior, y, np.ones(count), lambda block: sizes.append(len(block.rows) * len(block.components))
        )
        return sum(sizes)

    assert pairs(32_000) < 1.2 * 16 * pairs(2000)


def test_draws_from_many_components_land_on_their_own_rows():
    prior = GaussianMixture(np.ones(1500), MEANS, np.zeros(1500))
    y = RNG.permutation(MEANS).reshape(30, 50)
    assert (tails.draws(prior, y, np.ones(y.shape), 3, RNG) == y).all()


def test_many_draws_need_little_memory_beyond_their_own(monkeypatch):
    monkeypatch.setattr(tails, "_DRAWS_PER_PASS", 1000)
    arguments = GaussianMixture([1], [0], [1]), np.zeros(2), np.ones(2)
    tails.draws(*arguments, 1, RNG)
    tracemalloc.start()
    draws = tails.draws(*arguments, 100_001, RNG)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.2 * draws.nbytes
    assert len(np.unique(draws)) == draws.size
