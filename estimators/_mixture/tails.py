"""Tail probabilities, quantiles and draws of X given Y = y, under a Gaussian mixture. The arguments broadcast."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from estimators._mixture import tail_kernel
from estimators._mixture.gaussian import GaussianMixture
from estimators._numerics.compiled import in_threads
from estimators.arguments import Floats

_WORK_PER_BLOCK = 1 << 16


def mirrored(prior: GaussianMixture) -> GaussianMixture:
    """Return the law of −X, whose lower tails are the upper tails of X."""
    return GaussianMixture(prior.weights, -prior.means, prior.variances)


def log_cdf(prior: GaussianMixture, y: ArrayLike, sigma: ArrayLike, x: ArrayLike) -> Floats:
    """Return log P(X ≤ x | y)."""
    return _each_row(tail_kernel.log_cdf_rows, prior, y, sigma, x)


def quantile(prior: GaussianMixture, y: ArrayLike, sigma: ArrayLike, probability: float) -> Floats:
    """Return the least x with P(X ≤ x | y) ≥ probability, which is at most 1/2."""
    return _each_row(tail_kernel.quantile_rows, prior, y, sigma, probability)


def observation(prior: GaussianMixture, x: ArrayLike, sigma: ArrayLike, probability: float) -> Floats:
    """Return the y whose `quantile` is x, or NaN if none is found."""
    return _each_row(tail_kernel.observation_rows, prior, x, sigma, probability)


def marginal_log_cdf(prior: GaussianMixture, y: ArrayLike, sigma: ArrayLike) -> Floats:
    """Return log P(Y ≤ y)."""
    return _each_row(tail_kernel.marginal_log_cdf_rows, prior, y, sigma)


def draws(prior: GaussianMixture, y: Floats, sigma: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Return independent draws, shaped (size, *y.shape)."""
    shape = (*y.shape, size)
    rows = (y[..., None], sigma[..., None], rng.random(shape), rng.standard_normal(shape))
    return np.moveaxis(_each_row(tail_kernel.draw_rows, prior, *rows), -1, 0)


def _each_row(loop: Callable[..., None], prior: GaussianMixture, *arguments: ArrayLike) -> Floats:
    columns = np.broadcast_arrays(*(np.asarray(argument, np.float64) for argument in arguments))
    order = np.argsort(prior.means)
    components = np.log(prior.weights[order]), prior.means[order], prior.variances[order]
    out = np.empty(columns[0].size)

    def work(part: slice) -> None:
        loop(*components, np.stack([column.flat[part] for column in columns], axis=1), out[part])

    in_threads(work, out.size, block=max(1, _WORK_PER_BLOCK // (len(prior) + 8)))
    return out.reshape(columns[0].shape)
