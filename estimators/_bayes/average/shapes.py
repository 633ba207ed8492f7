"""Standard laws, each tabulated as a short Gaussian mixture along its one shape parameter.

A law is given by its quantile function of a probability level and of `bend`, whose prior is standard normal.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, boxcox, expit, gammainccinv, gammaincinv, ndtr, ndtri

from estimators.arguments import Floats

Quantile = Callable[[Floats, float], Floats]

BEND_LIMIT = 2.5
BENDS = np.linspace(-1.1, 1.1, 23) * BEND_LIMIT
"""The tabulated bends: one knot past the limit at each end, as a cubic B-spline needs."""


class Shape(NamedTuple):
    """Rows first..last − 1 of `TABLE`, mirrored if `sign` is −1."""

    first: int
    last: int
    sign: int = 1

    def facing(self, sign: int) -> "Shape":
        return self._replace(sign=sign)


_blocks: list[Floats] = []


def _register(weights: Floats, means: Floats, sds: Floats) -> Shape:
    first = sum(map(len, _blocks))
    columns = np.broadcast_arrays(weights[:, None], means, sds, BENDS)[:3]
    _blocks.append(np.stack(columns, axis=1))
    return Shape(first, first + len(weights))


def _tabulate(quantile: Quantile, scores: Floats) -> Floats:
    levels = ndtr(scores)
    return np.stack([quantile(levels, bend) for bend in BENDS], axis=1)


def _sliced(quantile: Quantile, *, centred: bool = True) -> Shape:
    """Cut the normal score into overlapping Gaussian slices, and match the mean and variance of each one's image."""
    scores, blur = np.linspace(-4.2, 4.2, 21), 0.25
    weights = np.exp(-(scores**2) / (2 * (1 - blur**2)))
    weights /= weights.sum()
    offsets, rule = np.sqrt(3) * blur * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6
    values = _tabulate(quantile, scores[:, None] + offsets)
    means = values @ rule
    sds = np.sqrt((values - means[..., None]) ** 2 @ rule)
    scale = (weights * scores) @ means
    return _register(weights, (means - centred * (weights @ means)) / scale, sds / scale)


def _scale_mixture(variance_quantile: Quantile) -> Shape:
    """Mix centred normals whose variance is random."""
    scores = np.linspace(-3.5, 4.5, 17)
    weights = np.exp(-(scores**2) / 2)
    weights /= weights.sum()
    sds = np.sqrt(_tabulate(variance_quantile, scores))
    return _register(weights, np.zeros(1), sds / np.exp(weights @ np.log(sds)))


def _exponential(level: Floats, bend: float) -> Floats:
    return -np.log1p(-level)


def _gamma(level: Floats, bend: float) -> Floats:
    return np.asarray(gammaincinv(2.5 * np.exp(0.8 * bend), level))


def _triangular(level: Floats, bend: float) -> Floats:
    peak = float(ndtr(bend))
    return np.where(level < peak, np.sqrt(level * peak), 1 - np.sqrt((1 - level) * (1 - peak)))


def _skew_laplace(level: Floats, bend: float) -> Floats:
    left = float(expit(0.6 * bend - 1.2))
    return np.where(level < left, left * np.log(level / left), (left - 1) * np.log((1 - level) / (1 - left)))


def _skew_normal(level: Floats, bend: float) -> Floats:
    grid = np.linspace(-5, 6, 1101)
    cdf = np.cumsum(np.exp(-(grid**2) / 2) * ndtr(3.3 * np.exp(0.5 * bend) * grid))
    return np.asarray(np.interp(level, cdf / cdf[-1], grid))


ATOM = _register(np.ones(1), np.zeros(1), np.zeros(1))
NORMAL = _register(np.ones(1), np.zeros(1), np.ones(1))
STUDENT = _scale_mixture(lambda level, bend: 1 / gammainccinv(2 * np.exp(0.65 * bend), level))
LAPLACE = _scale_mixture(_exponential)
UNIFORM = _sliced(lambda level, bend: level)
GAMMA = _sliced(_gamma)

SYMMETRIC = {
    "Student": STUDENT,
    "Laplace": LAPLACE,
    "variance-gamma": _scale_mixture(lambda level, bend: gammaincinv(0.7 * np.exp(0.8 * bend), level)),
    "uniform": UNIFORM,
    "symmetric beta": _sliced(lambda level, bend: betaincinv(*[1.5 * np.exp(0.7 * bend)] * 2, level)),
    "triangular": _sliced(_triangular),
}
"""Families that hold their own mirror images."""

SKEWED = {
    "exponential": _sliced(_exponential),
    "log-normal": _sliced(lambda level, bend: np.exp(0.55 * np.exp(0.45 * bend) * ndtri(level))),
    "Weibull": _sliced(lambda level, bend: _exponential(level, 0) ** (0.75 * np.exp(0.4 * bend))),
    "Pareto": _sliced(lambda level, bend: (1 - level) ** (-0.25 * np.exp(0.5 * bend))),
    "extreme value": _sliced(lambda level, bend: boxcox(-1 / np.log(level), 0.05 + 0.15 * bend)),
    "half-normal": _sliced(lambda level, bend: ndtri((1 + level) / 2)),
    "skew normal": _sliced(_skew_normal),
    "skew Laplace": _sliced(_skew_laplace),
    "beta(1, b)": _sliced(lambda level, bend: betaincinv(1, 2.5 * np.exp(0.5 * bend), level)),
}
"""Families with the longer tail on the right."""

SLABS = {"normal": NORMAL, "Laplace": LAPLACE, "Student": STUDENT, "uniform": UNIFORM}
"""Alternatives centred on a null."""

ONE_SIDED = {"gamma": _sliced(_gamma, centred=False), "uniform": _sliced(lambda level, bend: level, centred=False)}
"""Alternatives that start at a null."""

APART = {"gamma": GAMMA, "uniform": UNIFORM}
"""Alternatives that lie anywhere."""

TABLE = np.concatenate(_blocks)
"""Indexed by Gaussian; then by weight, mean or sd; then by bend."""
