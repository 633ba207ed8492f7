"""Standard laws, each tabulated as a short Gaussian mixture along its one shape parameter.

A law is given by its quantile function of a probability level and of `shape`, whose prior is standard normal. So
`_log_normal(2.5, 0.8, shape)` gives the law's usual parameter a log-normal prior with median 2.5 and log sd 0.8.
These priors are judgements: each spans the members that are met in practice, and that no other law here covers.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import betaincinv, boxcox, expit, gammainccinv, gammaincinv, ndtr, ndtri

from estimators.arguments import Floats

Quantile = Callable[[Floats, float], Floats]

SHAPE_LIMIT = 2.5  # The shape saturates at this many prior sds, which leaves out 1% of its prior.
KNOTS = np.linspace(-1.1, 1.1, 23) * SHAPE_LIMIT  # One knot past the limit at each end, as a cubic B-spline needs.
B_SPLINE = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6  # Four knots' cubics, by power.
WEIGHT, MEAN, SD = range(3)

# Normal scores at which a law is cut. They are fine enough that 10,000 rows cannot tell the table from the law.
SLICES = np.linspace(-4.2, 4.2, 21)
SLICE_SD = 0.25  # 0.6 of the slices' spacing. Less would leave ripples, and more would blur edges.
VARIANCE_SLICES = np.linspace(-3.5, 4.5, 17)  # Longer on the side of large variances, which make the tails.


class Law(NamedTuple):
    """Gaussians start..stop − 1 of `TABLE`, mirrored if `sign` is −1."""

    start: int
    stop: int
    sign: int = 1

    def facing(self, sign: int) -> "Law":
        return Law(self.start, self.stop, sign)


_blocks: list[Floats] = []


def _register(weights: Floats, means: Floats, sds: Floats) -> Law:
    start, block = sum(map(len, _blocks)), np.empty((len(weights), 3, len(KNOTS)))
    block[:, WEIGHT], block[:, MEAN], block[:, SD] = weights[:, None], means, sds
    _blocks.append(block)
    return Law(start, start + len(weights))


def _tabulate(quantile: Quantile, scores: Floats) -> Floats:
    levels = ndtr(scores)
    return np.stack([quantile(levels, shape) for shape in KNOTS], axis=1)


def _sliced(quantile: Quantile, *, centred: bool = True) -> Law:
    """Cut the normal score into overlapping Gaussian slices, and match the mean and variance of each one's image."""
    weights = np.exp(-(SLICES**2) / (2 * (1 - SLICE_SD**2)))
    weights /= weights.sum()
    offsets, hermite_rule = np.sqrt(3) * SLICE_SD * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6
    values = _tabulate(quantile, SLICES[:, None] + offsets)
    means = values @ hermite_rule
    sds = np.sqrt((values - means[..., None]) ** 2 @ hermite_rule)
    scale = (weights * SLICES) @ means
    return _register(weights, (means - centred * (weights @ means)) / scale, sds / scale)


def _scale_mixture(variance_quantile: Quantile) -> Law:
    """Mix centred normals whose variance is random."""
    weights = np.exp(-(VARIANCE_SLICES**2) / 2)
    weights /= weights.sum()
    sds = np.sqrt(_tabulate(variance_quantile, VARIANCE_SLICES))
    return _register(weights, np.zeros(1), sds / np.exp(weights @ np.log(sds)))


def _log_normal(median: float, log_sd: float, shape: float) -> float:
    return float(median * np.exp(log_sd * shape))


def _exponential(level: Floats, shape: float) -> Floats:
    return -np.log1p(-level)


def _gamma(level: Floats, shape: float) -> Floats:
    return np.asarray(gammaincinv(_log_normal(2.5, 0.8, shape), level))


def _triangular(level: Floats, shape: float) -> Floats:
    peak = float(ndtr(shape))
    return np.where(level < peak, np.sqrt(level * peak), 1 - np.sqrt((1 - level) * (1 - peak)))


def _skew_laplace(level: Floats, shape: float) -> Floats:
    left = float(expit(0.6 * shape - 1.2))  # The mass left of the peak: a quarter or so, and seldom over a half.
    return np.where(level < left, left * np.log(level / left), (left - 1) * np.log((1 - level) / (1 - left)))


def _skew_normal(level: Floats, shape: float) -> Floats:
    grid = np.linspace(-5, 6, 1101)
    cdf = np.cumsum(np.exp(-(grid**2) / 2) * ndtr(_log_normal(3.3, 0.5, shape) * grid))
    return np.asarray(np.interp(level, cdf / cdf[-1], grid))


def _skew_student(level: Floats, shape: float) -> Floats:
    """Jones and Faddy's law, with tails like Student's on 8 degrees of freedom to the left and about 2 to the right."""
    share = betaincinv(4, _log_normal(1, 0.6, shape), level)
    rest = betaincinv(_log_normal(1, 0.6, shape), 4, 1 - level)
    return np.asarray((share - rest) / np.sqrt(share * rest))


ATOM = _register(np.ones(1), np.zeros(1), np.zeros(1))
NORMAL = _register(np.ones(1), np.zeros(1), np.ones(1))
STUDENT = _scale_mixture(lambda level, shape: 1 / gammainccinv(_log_normal(2, 0.65, shape), level))
LAPLACE = _scale_mixture(_exponential)
VARIANCE_GAMMA = _scale_mixture(lambda level, shape: gammaincinv(_log_normal(0.7, 0.8, shape), level))
UNIFORM = _sliced(lambda level, shape: level)
SYMMETRIC_BETA = _sliced(lambda level, shape: betaincinv(*[_log_normal(1.5, 0.7, shape)] * 2, level))
TRIANGULAR = _sliced(_triangular)

# These have the longer tail on the right.
GAMMA = _sliced(_gamma)
EXPONENTIAL = _sliced(_exponential)
LOG_NORMAL = _sliced(lambda level, shape: np.exp(_log_normal(0.55, 0.45, shape) * ndtri(level)))
WEIBULL = _sliced(lambda level, shape: _exponential(level, 0) ** _log_normal(0.75, 0.4, shape))
PARETO = _sliced(lambda level, shape: (1 - level) ** -_log_normal(0.25, 0.5, shape))
EXTREME_VALUE = _sliced(lambda level, shape: boxcox(-1 / np.log(level), 0.05 + 0.15 * shape))  # About Gumbel's law.
HALF_NORMAL = _sliced(lambda level, shape: ndtri((1 + level) / 2))
SKEW_NORMAL = _sliced(_skew_normal)
SKEW_STUDENT = _sliced(_skew_student)
SKEW_LAPLACE = _sliced(_skew_laplace)
FALLING_BETA = _sliced(lambda level, shape: betaincinv(1, _log_normal(2.5, 0.5, shape), level))

# The location of these is their left end, not their mean.
GAMMA_FROM_ZERO = _sliced(_gamma, centred=False)
UNIFORM_FROM_ZERO = _sliced(lambda level, shape: level, centred=False)

TABLE = sliding_window_view(np.concatenate(_blocks), len(B_SPLINE), axis=-1) @ B_SPLINE
"""Cubics in the shape: by Gaussian; then by WEIGHT, MEAN or SD; then by interval between knots; then by power."""
