"""A rough law for U, a mixture of a few normals, which weighs the rows while the coefficients are fitted.

It makes the coefficients efficient and safe from outliers. No posterior uses it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from estimators._covariates import shape_kernel as kernel
from estimators._covariates.standard import NoiseLevels
from estimators.arguments import Floats

STRAY_ROWS = 0.05
"""The weight, in rows, of a Cauchy law that takes the rows which no normal explains. They get no say."""

MIXTURE_STEPS, NORMAL_STEPS = 15, 5
MIXTURE_COST = 9.0
"""The log-likelihood that the mixture must gain over one normal: Akaike's price for its further parameters."""


@dataclass(frozen=True)
class RowScores:
    """The slope of each row's log-likelihood in its own location or log scale."""

    slopes: Floats
    weights: Floats
    """Each row's information if its component were known. Steps by these weights never overshoot."""
    lost: float
    """How much of their sum is lost because the components are not known (Louis's identity)."""
    squared_slopes: float


@dataclass(frozen=True)
class Shape:
    weights: Floats
    means: Floats
    variances: Floats
    spread: float
    """A robust sd of the residuals, noise included."""
    stray_share: float

    @staticmethod
    def fitted(residuals: Floats, noise: NoiseLevels) -> "Shape":
        """Fit one normal, and a mixture of three narrow ones and a wide one,."""
        spread, ones = _robust_spread(residuals, noise.typical), np.ones(len(residuals))
        normal = Shape(np.ones(1), np.zeros(1), np.array([spread**2]), spread, STRAY_ROWS / len(residuals))
        for _ in range(NORMAL_STEPS):
            normal = Memberships(normal, residuals, noise, ones).improved()
        mixture = replace(
            normal,
            weights=np.array([0.25, 0.4, 0.25, 0.1]),
            means=np.append(np.quantile(residuals, [0.15, 0.5, 0.85]), 0.0),
            variances=np.append(np.full(3, spread**2 / 8), 4 * max(normal.variances[0], spread**2)),
        )
        for _ in range(MIXTURE_STEPS):
            mixture = Memberships(mixture, residuals, noise, ones).improved()
        simple, rich = (Memberships(shape, residuals, noise, ones).log_likelihood for shape in (normal, mixture))
        return mixture if rich > simple + MIXTURE_COST else normal


def _robust_spread(residuals: Floats, noise: Floats) -> float:
    """Return about the sd of the bulk of the residuals, and no less than the typical noise."""
    return float(np.sqrt(max(np.median(residuals**2) / 0.455, np.median(noise))))  # 0.455 is the median of χ²₁.


class Memberships:
    """What follows from the chance that each row comes from each component, where residual = scale·U + noise."""

    def __init__(self, shape: Shape, residuals: Floats, noise: NoiseLevels, scales: Floats) -> None:
        self.shape = shape
        self._rows = np.empty((kernel.ROW_OUTPUTS, len(residuals)))
        self._sums = np.zeros((kernel.COMPONENT_OUTPUTS, len(shape.weights)))
        law = shape.weights, shape.means, shape.variances, shape.spread, shape.stray_share
        kernel.weigh(*law, residuals, scales, noise.variances, noise.shares, self._rows, self._sums)

    @property
    def log_likelihood(self) -> float:
        return float(np.log(self._rows[kernel.DENSITY]).sum())

    @cached_property
    def location(self) -> RowScores:
        return self._scores(kernel.LOCATION_SLOPE, kernel.LOCATION_WEIGHT, kernel.LOCATION_SQUARES)

    @cached_property
    def log_scale(self) -> RowScores:
        return self._scores(kernel.SCALE_SLOPE, kernel.SCALE_WEIGHT, kernel.SCALE_SQUARES)

    def _scores(self, slope: int, weight: int, squares: int) -> RowScores:
        slopes = self._rows[slope]
        squared = float(slopes @ slopes)
        return RowScores(slopes, self._rows[weight], float(self._sums[squares].sum()) - squared, squared)

    def improved(self) -> Shape:
        """Take a step of EM, with Fisher scoring for the variances, which EM moves too slowly when noise dominates."""
        shape, sums, tiny = self.shape, self._sums, np.finfo(np.float64).tiny
        rows, means = sums[kernel.ROWS], shape.means + sums[kernel.MEAN_SLOPE] / (sums[kernel.MEAN_WEIGHT] + tiny)
        variances = np.maximum(shape.variances + sums[kernel.VARIANCE_SLOPE] / (sums[kernel.VARIANCE_WEIGHT] + tiny), 0)
        if len(rows) > 1:
            # One imagined row keeps a component from collapsing onto a few precise rows.
            variances = (rows * variances + shape.spread**2) / (rows + 1)
        return Shape((rows + 1) / (rows + 1).sum(), means, variances, shape.spread, shape.stray_share)

    def centre(self) -> float:
        """Return the point of U that the data fix best. Stretching about it hardly disturbs the location."""
        precision = self._sums[kernel.PRECISION]
        return float(precision @ self.shape.means / precision.sum())
