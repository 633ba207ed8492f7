"""Rounded data. Normal noise never gives a tie, so ties on a grid are rounding, and that counts as noise."""

import math
from dataclasses import replace

import numpy as np

from estimators._summary.sample import WeightedSample
from estimators.arguments import Floats

LEAST_STEP = 0.25
"""In sigmas. A finer grid adds under 0.6% to the variance of the noise, and the summary's bins would hide it."""
LEAST_TIES, LEAST_VALUES = 5, 3
"""Any two values lie on a grid, and a few rows typed by hand often do."""
GRID_TOLERANCE = 1e-3
"""In steps. It lets in decimals that were stored as float32."""
LEAST_SHARE = 0.9
"""Of the gaps between rows, which must be whole steps. A few rows may have come with more digits."""
SMOOTHING = 0.5
"""The sd, in steps, of the normal law that smooths the data. It leaves a ripple of 2·exp(−2π²·0.5²), or 1.4%.
Spreading each row evenly over its step would leave a staircase, which a fit takes for a lattice."""
OFFSETS = np.arange(-5, 6) / 3


def rounding_step(sample: WeightedSample) -> float:
    """Return the step to which y was rounded, or 0. The precise rows decide, since their bins are the narrowest."""
    for share in (0.1, 0.5, 1.0):
        sigma = sample.quantile(sample.sigma, share)
        precise = sample.take(sample.sigma <= sigma)
        step = _grid_step(precise.y, precise.weight, sigma)
        if step >= LEAST_STEP * sigma:
            return step
    return 0.0


def blurred(sigma: Floats, step: float) -> Floats:
    """Add the variance of a rounding error to the noise. An exact value stays exact."""
    return np.where(sigma > 0, np.hypot(sigma, step / math.sqrt(12)), 0.0) if step else sigma


def spread_out(sample: WeightedSample, step: float) -> WeightedSample:
    """Add the rounding to the noise, and spread the nodes."""
    return spread_evenly(replace(sample, sigma=blurred(sample.sigma, step)), step)


def spread_evenly(sample: WeightedSample, step: float) -> WeightedSample:
    """Smooth the nodes until no trace of the grid is left for a fit to follow, and count that as noise too."""
    if not step:
        return sample
    shares = np.exp(-((OFFSETS / SMOOTHING) ** 2) / 2)
    shares /= shares.sum()
    wide = sample.take(np.repeat(np.arange(len(sample.y)), len(OFFSETS)))
    y, weight = np.ravel(sample.y[:, None] + step * OFFSETS), np.outer(sample.weight, shares).ravel()
    return WeightedSample.of_rows(y, np.hypot(wide.sigma, step * np.sqrt(shares @ OFFSETS**2)), weight, wide.df)


def hidden_variance(sigma: float, step: float) -> float:
    """Return the variance that a prior could hide within a step, where `sigma` is the noise with the rounding.

    Up to a step of 2σ there is none. Beyond, a narrow prior leaves a few distinct values, which atoms fit as well.
    """
    return max(step**2 / 3 - sigma**2, 0) / 2


def _grid_step(y: Floats, weight: Floats, sigma: float) -> float:
    starts = np.flatnonzero(np.diff(y, prepend=-np.inf) > GRID_TOLERANCE * LEAST_STEP * sigma)
    rows = np.add.reduceat(weight, starts)
    if len(starts) < LEAST_VALUES or rows.sum() - len(starts) < LEAST_TIES - 0.5:
        return 0.0
    gaps, support = np.diff(y[starts]), np.minimum(rows[1:], rows[:-1])
    step = float(np.quantile(gaps, 1 - LEAST_SHARE, weights=support, method="inverted_cdf"))
    steps = np.rint(gaps / step)
    whole = (abs(gaps / step - steps) < GRID_TOLERANCE) & (steps > 0)
    if np.average(whole, weights=support) < LEAST_SHARE or np.count_nonzero(whole & (steps < 1 / GRID_TOLERANCE)) < 2:
        return 0.0
    return float(gaps[whole & (steps == 1)].mean())
