"""Pointwise bands for the cumulant curves, from a weighted set of priors."""

import numpy as np

from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.noisy import NoisyPosteriors, Rows
from estimators.arguments import Floats

_VALUES_PER_PASS = 1 << 20


def cumulant_band(
    fitted: GaussianMixture,
    priors: list[GaussianMixture],
    weights: Floats,
    rows: Rows,
    order: int,
    tail: float,
) -> tuple[Floats, Floats]:
    """Return the `tail` and 1 − `tail` quantiles of the priors' curves, widened to hold the fitted one."""
    y = rows.y
    lower = _exact_cumulants(fitted, rows, order).reshape(order, -1)
    upper = lower.copy()
    points = max(1, _VALUES_PER_PASS // (order * len(priors)))
    for start in range(0, y.size, points):
        part = slice(start, start + points)
        some = Rows(y.flat[part], rows.sigma.flat[part], None if rows.df is None else rows.df.flat[part])
        curves = np.stack([_exact_cumulants(prior, some, order) for prior in priors], axis=-1)
        ranks = np.argsort(curves)
        curves, masses = np.take_along_axis(curves, ranks, -1), weights[ranks]
        lower[:, part] = np.minimum(lower[:, part], _quantile(curves, masses, tail))
        upper[:, part] = np.maximum(upper[:, part], _quantile(curves[..., ::-1], masses[..., ::-1], tail))
    return lower.reshape(order, *y.shape), upper.reshape(order, *y.shape)


def _exact_cumulants(prior: GaussianMixture, rows: Rows, order: int) -> Floats:
    if rows.df is None:
        return prior.cumulants(rows.y, rows.sigma, order)
    return NoisyPosteriors(prior).cumulants(rows, order)


def _quantile(values: Floats, masses: Floats, tail: float) -> Floats:
    """Average the quantile function from tail/2 to 3·tail/2, so that the band does not jump from curve to curve."""
    shares = np.diff(np.clip(np.cumsum(masses, -1) / tail - 0.5, 0, 1), prepend=0.0)
    return np.asarray((shares * values).sum(-1))
