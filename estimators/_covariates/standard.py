"""Rows as the regression counts them: about a typical y, and in units of a typical standard error."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from estimators._mixture.noisy import Rows
from estimators.arguments import Floats

LEAST_NOISE = 1e-4
"""In the coefficients, no row counts as more precise than this share of the typical standard error."""

FARTHEST = 1e30
"""y and sigma are cut off at this many typical standard errors, so that their powers are floats."""

FINEST_UNIT = 1e-20
"""Of the spread of y. Smaller noise is lost in rounding, and as a unit it would put most rows past `FARTHEST`."""

HERMITE_NODES, HERMITE_WEIGHTS = np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6
RECIPROCAL_DFS = np.linspace(0, 1, 65)


@dataclass(frozen=True)
class NoiseLevels:
    """Row i meets normal noise of variance variances[level, i] with probability shares[level]."""

    variances: Floats
    shares: Floats

    @staticmethod
    def of(variance: Floats, df: Floats | None, count: int) -> "NoiseLevels":
        """Student noise is a mixture of normal noises. Three of them give its variance to 5% at df = 4."""
        shares, factors = np.ones(1), np.ones((1, 1))
        if df is not None:
            logs = [np.interp(1 / _distinct(df), RECIPROCAL_DFS, level) for level in _log_levels()]
            shares, factors = HERMITE_WEIGHTS, np.exp(logs)
        return NoiseLevels(np.multiply(factors, variance, out=np.empty((len(shares), count))), shares)

    @property
    def typical(self) -> Floats:
        return np.asarray(self.variances[len(self.shares) // 2])


@dataclass(frozen=True)
class StandardRows:
    y: Floats
    noise: NoiseLevels


@dataclass(frozen=True)
class Units:
    origin: float
    unit: float

    @staticmethod
    def of(rows: Rows) -> "Units":
        origin = float(np.median(rows.y))
        return Units(origin, float(max(np.median(rows.sigma), FINEST_UNIT * np.median(abs(rows.y - origin)))))

    def restored(self, values: Any) -> Any:
        return self.origin + self.unit * values

    def standard(self, rows: Rows) -> StandardRows:
        """The rows are flat."""
        y = (rows.y - self.origin).clip(-FARTHEST * self.unit, FARTHEST * self.unit) * (1 / self.unit)
        sigma = _distinct(rows.sigma).clip(LEAST_NOISE * self.unit, FARTHEST * self.unit) * (1 / self.unit)
        return StandardRows(y, NoiseLevels.of(sigma * sigma, rows.df, len(y)))


def _distinct(column: Floats) -> Floats:
    """Return only the first value of a column that was broadcast from one."""
    return column if column.strides[0] else column[:1]


@cache
def _log_levels() -> Floats:
    """Return log(df/χ²) for each of `RECIPROCAL_DFS`, at the Gauss–Hermite nodes of its normal score."""
    from scipy.special import gammaincinv, ndtr

    half = 0.5 / RECIPROCAL_DFS[1:]
    return np.pad(np.log(half / gammaincinv(half, ndtr(HERMITE_NODES)[:, None])), ((0, 0), (1, 0)))
