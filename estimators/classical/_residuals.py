"""A non-linear model's whitened residuals, and its Jacobian by differences whose steps follow the model's shape."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._derivatives.black_box import OUTSIDE_DOMAIN
from ..arguments import Floats, real_array, require
from ._arguments import precision_of
from ._noise import Noise
from ._steps import first_steps, suitable_step
from ._triangle import norm

# Offsets of five evenly spaced points, and the weights that give the first derivative at offset 0.
CENTRAL = np.arange(-2, 3), np.array([1, -8, 0, 8, -1]) / 12
FORWARD = np.arange(5), np.array([-25, 48, -36, 16, -3]) / 12
BACKWARD = -FORWARD[0], -FORWARD[1]


class Residuals:
    """The residual R^(−1/2) (h(x) − y), which is NaN outside the bounds and outside the domain of h."""

    def __init__(
        self,
        h: Callable[[Floats], ArrayLike],
        target: Floats,
        noise: Noise,
        start: Floats,
        lower: Floats,
        upper: Floats,
    ) -> None:
        self.h, self.target, self.noise, self.lower, self.upper = h, target, noise, lower, upper
        self.steps = first_steps(start)
        first = h(start.copy())
        self.precision = precision_of(first)
        values = self._checked(first)
        require("h(start)", values, np.isfinite(values), "start where the model is finite")

    def residual(self, point: Floats) -> Floats:
        return self.noise.whiten(self._predict(point) - self.target)

    def misfit(self, point: Floats) -> float:
        return norm(self.residual(point))

    def jacobian(self, point: Floats) -> tuple[Floats, Floats]:
        """Return the Jacobian and an estimate of each column's relative error."""
        centre = self._predict(point)
        columns, errors = zip(*(self._column(point, centre, index) for index in range(len(point))), strict=True)
        return self.noise.whiten(np.array(columns).T), np.array(errors)

    def _column(self, point: Floats, centre: Floats, index: int) -> tuple[Floats, float]:
        axis = np.eye(1, len(point), index)[0]
        size = norm(np.maximum(np.abs(centre), np.abs(self.target)) / self.noise.sd)
        rounding, reach = self.precision * size, math.pow(self.precision, 0.2)
        found: dict[float, tuple[Floats, float]] = {}

        def excess(step: float) -> float:
            """Aim for a change far above rounding, unless the model bends first."""
            found[step] = np.zeros_like(centre), 0.0
            exact = (point[index] + step) - point[index]
            for offsets, weights in (CENTRAL, FORWARD, BACKWARD):
                changes = np.array([self._predict(point + k * exact * axis) if k else centre for k in offsets]) - centre
                if np.isfinite(changes).all():
                    change, bend, _, rough = (norm(np.diff(changes, k, axis=0) / self.noise.sd) for k in range(1, 5))
                    if change <= rounding:
                        return 0.0
                    found[step] = weights @ changes / exact, (rough + rounding) / change
                    return max(change / (size + change), bend / change if bend > 100 * rounding else 0) / reach
            return np.inf

        step = suitable_step(excess, self.steps[index])
        if found[step][0].any():
            self.steps[index] = step
        return found[step]

    def _predict(self, point: Floats) -> Floats:
        outside = np.broadcast_to(np.nan, self.target.shape)
        if not ((self.lower <= point) & (point <= self.upper)).all():
            return outside
        try:
            values = self.h(point.copy())
        except OUTSIDE_DOMAIN:
            return outside
        return self._checked(values)

    def _checked(self, output: ArrayLike) -> Floats:
        # A copy, because h may fill the same buffer on every call.
        values = np.array(real_array("h(x)", output), ndmin=1)
        if values.shape != self.target.shape:
            raise ValueError(f"h(x) has shape {values.shape}; it must have the shape of y, {self.target.shape}")
        return values
