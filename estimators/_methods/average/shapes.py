"""Standard laws, each tabulated as a short Gaussian mixture along its one shape parameter.

A law's formula takes the lower tail probability and `bend`, a number whose prior is standard normal.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from estimators._validate import Floats

Formula = Callable[[Floats, Floats], Floats]

BEND_LIMIT = 2.5
BENDS = np.linspace(-1.1, 1.1, 23) * BEND_LIMIT
"""The tabulated bends: one knot more than the range at each end, as a cubic B-spline needs."""


class Shape(NamedTuple):
    """Rows first..last of `TABLE`, mirrored if `sign` is −1."""

    first: int
    last: int
    sign: int = 1

    def facing(self, sign: int) -> "Shape":
        return self._replace(sign=sign)


_blocks: list[Floats] = []


def _register(weights: Floats, means: Floats, sds: Floats) -> Shape:
    first = sum(map(len, _blocks))
    columns = np.broadcast_arrays((weights / weights.sum())[:, None], means, sds, BENDS)[:3]
    _blocks.append(np.stack(columns, axis=1))
    return Shape(first, first + len(weights))


def _from_quantiles(quantile: Formula, *, centred: bool = True) -> Shape:
    """Cut the normal score into overlapping Gaussian slices, and match the mean and variance of each one's image."""
    scores, blur = np.linspace(-4.05, 4.05, 19), 0.3
    weights = np.exp(-(scores**2) / (2 * (1 - blur**2)))
    weights /= weights.sum()
    offsets, rule = np.array([-1, 0, 1]) * np.sqrt(3) * blur, np.array([1, 4, 1]) / 6
    values = quantile(special.ndtr(scores[:, None, None] + offsets), BENDS[:, None] + np.zeros((19, 1, 3)))
    means = values @ rule
    sds = np.sqrt((values - means[..., None]) ** 2 @ rule)
    scale = (weights * scores) @ means
    return _register(weights, (means - centred * (weights @ means)) / scale, sds / scale)


def _from_variances(quantile: Formula) -> Shape:
    """Mix centred normals whose variance has the given quantile function."""
    scores = np.linspace(-3.6, 4.2, 14)
    weights = np.exp(-(scores**2) / 2)
    sds = np.sqrt(quantile(special.ndtr(scores[:, None]), BENDS + np.zeros((14, 1))))
    return _register(weights, np.zeros(1), sds / np.exp(weights @ np.log(sds) / weights.sum()))


def _gamma(level: Floats, bend: Floats) -> Floats:
    return special.gammaincinv(2.5 * np.exp(0.8 * bend), level)


def _triangular(level: Floats, peak: Floats) -> Floats:
    return np.where(level < peak, np.sqrt(level * peak), 1 - np.sqrt((1 - level) * (1 - peak)))


def _two_piece(level: Floats, left: Floats) -> Floats:
    return np.where(level < left, left * np.log(level / left), (left - 1) * np.log((1 - level) / (1 - left)))


ATOM = _register(np.ones(1), np.zeros(1), np.zeros(1))
NORMAL = _register(np.ones(1), np.zeros(1), np.ones(1))
STUDENT = _from_variances(lambda level, bend: 1 / special.gammainccinv(2 * np.exp(0.65 * bend), level))
LAPLACE = _from_variances(lambda level, bend: -np.log1p(-level))
VARIANCE_GAMMA = _from_variances(lambda level, bend: special.gammaincinv(0.7 * np.exp(0.8 * bend), level))
UNIFORM = _from_quantiles(lambda level, bend: level)
SYMMETRIC_BETA = _from_quantiles(lambda level, bend: special.betaincinv(*[1.5 * np.exp(0.7 * bend)] * 2, level))
EXPONENTIAL = _from_quantiles(lambda level, bend: -np.log1p(-level))
GAMMA = _from_quantiles(_gamma)
LOG_NORMAL = _from_quantiles(lambda level, bend: np.exp(0.55 * np.exp(0.45 * bend) * special.ndtri(level)))
HALF_NORMAL = _from_quantiles(lambda level, bend: special.ndtri((1 + level) / 2))
PARETO = _from_quantiles(lambda level, bend: (1 - level) ** (-0.25 * np.exp(0.5 * bend)))
BETA_HALF = _from_quantiles(lambda level, bend: special.betaincinv(0.5, 1.5 * np.exp(0.6 * bend), level))
BETA_ONE = _from_quantiles(lambda level, bend: special.betaincinv(1, 2.5 * np.exp(0.5 * bend), level))
BETA_TWO = _from_quantiles(lambda level, bend: special.betaincinv(2, 5 * np.exp(0.4 * bend), level))
TRIANGULAR = _from_quantiles(lambda level, bend: _triangular(level, special.ndtr(bend)))
TWO_PIECE = _from_quantiles(lambda level, bend: _two_piece(level, special.expit(-1.2 + 0.6 * bend)))
EXTREME = _from_quantiles(lambda level, bend: special.boxcox(-1 / np.log(level), 0.05 + 0.15 * bend))
SKEW_HEAVY = _from_quantiles(lambda level, bend: np.sinh(special.ndtri(level) * 0.75 * np.exp(0.3 * bend) + 0.4))
UNIFORM_FROM_ZERO = _from_quantiles(lambda level, bend: level, centred=False)
EXPONENTIAL_FROM_ZERO = _from_quantiles(lambda level, bend: -np.log1p(-level), centred=False)
GAMMA_FROM_ZERO = _from_quantiles(_gamma, centred=False)

TABLE = np.concatenate(_blocks)
"""Indexed by Gaussian, then weight, mean or sd, then bend."""
