"""The slope of log error against log n, with its Monte Carlo uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from estimators.arguments import Floats


@dataclass(frozen=True)
class Rate:
    """Over the sizes studied, the mean error goes as n^slope.

    `lower` and `upper` bound the slope that unlimited replicates would give at these sizes, not the limit as n → ∞.
    They are NaN with one replicate, and everything is NaN with one size.
    """

    slope: float
    lower: float
    upper: float


def fit_rate(sizes: Sequence[int], errors: Floats, level: float) -> Rate:
    """Fit least squares to the log of the mean of `errors`, which are shaped (sizes, replicates).

    The slope is a weighted sum of independent log means, so its interval is Welch's, by the delta method. The
    residuals play no part: they measure curvature, which more replicates would not remove.
    """
    means, replicates = errors.mean(axis=1), errors.shape[1]
    if len(sizes) < 2 or not means.all():
        return Rate(math.nan, math.nan, math.nan)
    logs = np.array([math.log(size) for size in sizes])
    weights = (logs - logs.mean()) / (logs.var() * len(logs))
    slope = float(weights @ np.log(means))
    shares = (weights * standard_error(errors / means[:, None])) ** 2
    if not shares.any():
        return Rate(slope, slope, slope)
    freedom = (replicates - 1) / np.sum((shares / shares.sum()) ** 2)
    margin = float(special.stdtrit(freedom, (1 + level) / 2) * np.sqrt(shares.sum()))
    return Rate(slope, slope - margin, slope + margin)


def standard_error(values: Floats) -> Floats:
    """Return the standard error of the mean along the last axis, or NaN if there is one value."""
    count = values.shape[-1]
    if count < 2:
        return np.full(values.shape[:-1], np.nan)
    return np.asarray(values.std(axis=-1, ddof=1) / math.sqrt(count), np.float64)
