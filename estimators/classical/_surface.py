"""A log-likelihood's slope and curvature, by differences along axes that adapt to its shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from estimators.arguments import EPSILON

from ..arguments import Floats
from ._steps import suitable_step

HALVINGS = 7

Height = Callable[[Floats], float]
"""A log-likelihood that is −inf outside its bounds and its domain."""


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The model slope · u − u · curvature u / 2 of the rise over a move of axes @ u."""

    axes: Floats
    slope: Floats
    curvature: Floats
    slope_error: float = np.inf
    curvature_error: float = np.inf

    def newton_step(self) -> Floats:
        """Return the u of the maximum. Where the surface curves up, go uphill by as much."""
        values, vectors = np.linalg.eigh(self.curvature)
        floor = max(1e-10 * np.abs(values).max(), EPSILON * np.abs(self.slope).max(), 1e-300)
        return np.asarray(vectors @ (vectors.T @ self.slope / np.maximum(np.abs(values), floor)))

    def principal_axes(self) -> Floats:
        """Return axes along which the parameters are uncorrelated, where differences lose the fewest digits."""
        values, vectors = np.linalg.eigh(self.curvature)
        sizes = np.abs(values)
        if not sizes.any():
            return self.axes
        # The symmetric root turns the axes no further than it must.
        root = (vectors / np.sqrt(np.maximum(sizes / sizes.max(), 1e-8))) @ vectors.T
        return np.asarray(self.axes @ root)


@dataclass(frozen=True, eq=False)
class Spot:
    """A point on a surface, its height, and the noise that has been measured in heights near it."""

    height: Height
    point: Floats
    level: float
    noise: float = 0.0

    @property
    def rounding(self) -> float:
        return max(EPSILON * max(abs(self.level), 1), self.noise)

    def rise(self, move: Floats) -> float:
        return self.height(self.point + move) - self.level

    def bend(self, move: Floats) -> float:
        return self.rise(move) + self.rise(-move)

    def stretched(self, move: Floats, change: Callable[[Floats], float]) -> Floats:
        """Scale a move until `change` is a tenth of a standard error's worth, or more if rounding would hide that."""
        length = float(np.abs(move).max())
        direction, wanted = move / length, max(1e-2, 1e6 * self.rounding)
        return direction * suitable_step(lambda step: math.sqrt(abs(change(step * direction)) / wanted), length)

    def calibrated(self, axes: Floats) -> Floats:
        return np.column_stack([self.stretched(axis, self.bend) for axis in axes.T])

    def with_noise_along(self, axes: Floats) -> Self:
        return replace(self, noise=noise_in([self.rise(k * axes.mean(axis=1) / 24) for k in range(-6, 7)]))

    def rough_quadratic(self, axes: Floats) -> Quadratic:
        """Take central differences, and shorten the axes if a corner of the stencil is outside the domain."""
        for _ in range(4):
            slope, curvature = self._differences(axes)
            if np.isfinite(curvature).all():
                return Quadratic(axes, slope, curvature)
            axes = axes / 2
        return Quadratic(axes, np.zeros_like(slope), np.zeros_like(curvature))

    def precise_quadratic(self, axes: Floats) -> Quadratic:
        """Extrapolate differences over halved steps, and keep the estimate that is best confirmed (Ridders)."""
        axes = self._representable(axes)
        best = Quadratic(axes, np.zeros(axes.shape[1]), np.zeros((axes.shape[1],) * 2))
        previous: list[Floats] = []
        for shrink in 2.0 ** np.arange(HALVINGS + 1):
            slope, curvature = self._differences(axes / shrink)
            row = [np.vstack([slope * shrink, curvature * shrink**2])]
            if not np.isfinite(row[0]).all():
                previous = []
                continue
            rounding = 4 * self.rounding * shrink
            for order, coarser in enumerate(previous[:3], start=1):
                row.append(row[-1] + (row[-1] - coarser) / (4**order - 1))
                change = np.abs(row[-1] - coarser)
                error = change[1:].max() + rounding * shrink
                if error < best.curvature_error:
                    best = Quadratic(axes, row[-1][0], row[-1][1:], change[0].max() + rounding, error)
            if best.curvature_error < max(1e-7 * np.abs(np.diagonal(best.curvature)).min(), 4 * rounding * shrink):
                break
            previous = row
        return best

    def _representable(self, axes: Floats) -> Floats:
        """Make every halved step a whole number of ulps. Far from the origin, no other step can be taken."""
        reach = np.abs(axes).max(axis=1)
        grain = np.spacing(np.abs(self.point) + 2 * reach) * 2**HALVINGS
        lengthened = axes * np.max(grain / reach, where=reach > 0, initial=1)
        return np.asarray(np.round(lengthened / grain[:, None]) * grain[:, None])

    def _differences(self, axes: Floats) -> tuple[Floats, Floats]:
        ahead, behind = (np.array([self.rise(sign * axis) for axis in axes.T]) for sign in (1, -1))
        bends = ahead + behind
        curvature = np.diag(-bends)
        for i, j in combinations(range(len(bends)), 2):
            curvature[i, j] = curvature[j, i] = (bends[i] + bends[j] - self.bend(axes[:, i] + axes[:, j])) / 2
        return (ahead - behind) / 2, curvature


def noise_in(heights: list[float]) -> float:
    """Measure the noise that cancellation or single precision leaves, by high differences (Moré and Wild).

    The heights are at evenly spaced points. What is too large to be noise counts as none.
    """
    noise = float(np.sqrt(np.mean(np.diff(heights, 8) ** 2) / math.comb(16, 8)))
    return noise if noise < 1e-2 else 0.0
