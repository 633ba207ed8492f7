"""Tail probabilities, quantiles and draws of X given Y = y, under a Gaussian mixture. The arguments broadcast."""

import numpy as np
from numpy.typing import ArrayLike

from estimators._mixture import tail_kernel
from estimators._mixture.blocks import Block, for_each_block
from estimators._mixture.gaussian import GaussianMixture
from estimators.arguments import Floats

_DRAWS_PER_PASS = 1 << 20


def mirrored(prior: GaussianMixture) -> GaussianMixture:
    """Return the law of −X, whose lower tails are the upper tails of X."""
    return GaussianMixture(prior.weights, -prior.means, prior.variances)


def log_cdf(prior: GaussianMixture, y: ArrayLike, sigma: ArrayLike, x: ArrayLike) -> Floats:
    """Return log P(X ≤ x | y)."""
    return _each_row(tail_kernel.LOG_CDF, prior, y, sigma, x)


def quantile(prior: GaussianMixture, y: ArrayLike, sigma: ArrayLike, probability: float) -> Floats:
    """Return the least x with P(X ≤ x | y) ≥ probability, which is at most 1/2."""
    return _each_row(tail_kernel.QUANTILE, prior, y, sigma, probability)


def observation(prior: GaussianMixture, x: ArrayLike, sigma: ArrayLike, probability: float) -> Floats:
    """Return the y whose `quantile` is x, or NaN if none is found. The prior has at most MANY_COMPONENTS."""
    return _each_row(tail_kernel.OBSERVATION, prior, x, sigma, probability)


def marginal_log_cdf(prior: GaussianMixture, y: ArrayLike, sigma: ArrayLike) -> Floats:
    """Return log P(Y ≤ y)."""
    return _each_row(tail_kernel.MARGINAL_LOG_CDF, prior, y, sigma, 0.0)


def draws(prior: GaussianMixture, y: Floats, sigma: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Return independent draws, shaped (size, *y.shape). They need little memory beyond their own."""
    out, seed = np.empty((size, y.size)), rng.integers(1 << 63)

    def work(block: Block) -> None:
        # Each block has a stream of its own, so the draws do not depend on the order in which the threads run.
        first = block.rows.start if isinstance(block.rows, slice) else block.rows[0]
        stream, points, noise = np.random.default_rng([seed, first]), y.flat[block.rows], sigma.flat[block.rows]
        components, law = block.columns(prior), tail_kernel.new_law(len(block.components))
        step = max(1, _DRAWS_PER_PASS // len(points))
        for start in range(0, size, step):
            scores = stream.standard_normal((len(points), min(step, size - start)))
            tail_kernel.draw_rows(components, points, noise, law, stream.random(scores.shape), scores)
            out[start : start + step, block.rows] = scores.T

    for_each_block(prior, y, sigma, work)
    return out.reshape(size, *y.shape)


def _each_row(task: int, prior: GaussianMixture, *arguments: ArrayLike) -> Floats:
    at, sigma, given = np.broadcast_arrays(*(np.asarray(argument, np.float64) for argument in arguments))
    out = np.empty(at.size)

    def work(block: Block) -> None:
        values, law = given.flat[block.rows], tail_kernel.new_law(len(block.components))
        tail_kernel.tail_rows(task, block.columns(prior), at.flat[block.rows], sigma.flat[block.rows], law, values)
        if task == tail_kernel.MARGINAL_LOG_CDF and block.mass_below:
            values = np.logaddexp(values, np.log(block.mass_below))
        out[block.rows] = values

    for_each_block(prior, at, sigma, work)
    return out.reshape(at.shape)
