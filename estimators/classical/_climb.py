"""Newton's method in coordinates that the likelihood itself supplies.

SciPy's minimisers take their steps and tolerances in the parameters' units, and report success on a likelihood that
has no maximum. A log-likelihood has a natural unit, the standard error, and everything here is measured in it.
"""

import numpy as np

from ..arguments import Floats
from ._results import ConvergenceError, Estimate, on_free_parameters
from ._steps import first_steps
from ._surface import Height, Quadratic, Spot, noise_in

ITERATIONS = 300
IDLE_ITERATIONS = 6
TOLERANCE = 1e-6
"""The Newton step, in standard errors, that ends the search."""
INFORMATION_TOLERANCE = 1e-3
"""The largest estimated relative error of an observed information that is returned."""
CLOSER_LOOKS = 4.0 ** -np.arange(10)
"""The fractions of a step at which to look for a peak just inside a bound."""


class Climb:
    """One search, which holds the best spot so far."""

    def __init__(self, height: Height, name: str, start: Floats, lower: Floats, upper: Floats) -> None:
        self.height, self.name, self.start, self.lower, self.upper = height, name, start, lower, upper
        self.spot, self.steps = Spot(height, start, height(start)), first_steps(start)

    @property
    def free(self) -> np.ndarray:
        return (self.lower < self.spot.point) & (self.spot.point < self.upper)

    @property
    def nudges(self) -> Floats:
        """For each parameter, a move that is tiny on its own scale."""
        return np.asarray(1e-6 * np.maximum(np.abs(self.spot.point - self.start), np.abs(self.spot.point)))

    def run(self) -> Estimate:
        """Climb with rough derivatives until they stop helping, then finish with precise ones."""
        free, precise, idle = self.free, False, 0
        axes = np.diag(self.steps)[:, free]
        for iteration in range(1, ITERATIONS):
            if iteration % 8 == 0:
                self.try_each_parameter()
            while not self.free.any():
                if not self.try_each_parameter():
                    return on_free_parameters(self.spot.point, np.empty(0), np.empty(0), self.free, ndim=1)
            if (free != self.free).any() or _is_degenerate(axes[free]):
                free = self.free
                axes = np.diag(self.steps)[:, free]
            if precise:
                self.spot = self.spot.with_noise_along(self.spot.calibrated(axes))
            before = self.spot
            model = (before.precise_quadratic if precise else before.rough_quadratic)(before.calibrated(axes))
            step = model.newton_step()
            worthwhile = abs(step @ model.slope) > (0 if precise else 1e-4)
            if precise and self.is_maximum(model, step):
                if not self.try_each_parameter():
                    return self.result(model, step)
            elif not (worthwhile and self.search_line(model.axes @ step, trusted=precise)):
                self.leave_saddle(model)
                self.try_each_parameter()
            gain = self.spot.level - before.level
            idle = idle + 1 if precise and gain < 1e-8 + 100 * before.rounding else 0
            if idle == IDLE_ITERATIONS or np.abs(self.spot.point).max() > 1e145:
                raise self.failure(stalled=True)
            precise = gain < (1 if precise else 1e-6) + 100 * before.rounding
            axes = model.principal_axes()
        raise self.failure(stalled=False)

    def move(self, point: Floats, *, gain: float, noise: float = 0.0) -> bool:
        """Go to the nearest point within the bounds, if it is higher by more than `gain` roundings and `noise`."""
        point = np.clip(point, self.lower, self.upper)
        level = self.height(point)
        if not level - self.spot.level > gain * self.spot.rounding + noise or (point == self.spot.point).all():
            return False
        self.spot = Spot(self.height, point, level)
        return True

    def search_line(self, step: Floats, *, trusted: bool) -> bool:
        """Halve the step until it gains. Near the top, precise derivatives see further than heights can."""
        origin, fraction = self.spot.point, 1.0
        while not self.move(origin + fraction * step, gain=-4 if trusted and fraction == 1 else 0):
            fraction /= 2
            if fraction < 1e-30 or (origin + fraction * step == origin).all():
                return False
        self.press_on(origin, fraction * step)
        return True

    def press_on(self, origin: Floats, step: Floats) -> None:
        """Lengthen a step while that gains, as it does in a likelihood's tail and towards the edge of its domain."""
        taken, outside = 1.0, np.inf
        for _ in range(40):
            longer = min(2 * taken, (taken + outside) / 2)
            if self.move(origin + longer * step, gain=4):
                taken = longer
            elif self.height(origin + longer * step) == -np.inf:
                outside = longer
            else:
                break

    def try_each_parameter(self) -> bool:
        """Move parameters one at a time. This frees one from a bound, or lands it there, which Newton steps cannot."""
        before = self.spot
        for index, axis in enumerate(np.eye(len(self.start))):
            for sign, bound in ((1, self.upper[index]), (-1, self.lower[index])):
                origin = self.spot.point
                if origin[index] == bound:
                    continue
                step = self.spot.stretched(sign * self.steps[index] * axis, self.spot.rise)
                # Beside a pole even one ulp changes the height a lot, but no shorter step moves at all.
                step[index] = sign * max(abs(step[index]), np.spacing(abs(origin[index])))
                if 2 * abs(step[index]) >= abs(bound - origin[index]):
                    landing = np.where(axis, bound, origin)
                    if self.move(landing, gain=-1, noise=-self.noise_inside(landing, -step)):
                        break
                else:
                    self.steps[index] = abs(step[index])
                fractions, noise = ([1.0], 0.0) if self.free[index] else (CLOSER_LOOKS, self.noise_inside(origin, step))
                for fraction in fractions:
                    if self.move(origin + fraction * step, gain=100, noise=2 * noise):
                        self.press_on(origin, fraction * step)
                        break
        return before is not self.spot

    def noise_inside(self, point: Floats, inward: Floats) -> float:
        """Bound the noise at a bound, where a model that degenerates, as a dispersion of 1e-8 does, loses digits."""
        step = inward * CLOSER_LOOKS[-1]
        return 10 * noise_in([self.height(point + k * step) for k in range(1, 14)])

    def leave_saddle(self, model: Quadratic) -> None:
        values, vectors = np.linalg.eigh(model.curvature)
        step = model.axes @ vectors[:, 0]
        if values[0] < 0 and not self.move(self.spot.point + step, gain=100):
            self.move(self.spot.point - step, gain=100)

    def is_maximum(self, model: Quadratic, step: Floats) -> bool:
        least, axes = np.linalg.eigvalsh(model.curvature)[0], model.axes[self.free]
        if not model.curvature_error < INFORMATION_TOLERANCE * least or _is_degenerate(axes):
            return False
        near = np.sqrt(abs(step @ model.slope)) < TOLERANCE + min(model.slope_error / np.sqrt(least), 1e-2)
        within_an_ulp = np.abs(step) <= np.abs(_inverse(axes)) @ np.spacing(np.abs(self.spot.point[self.free]))
        if not (near or within_an_ulp.all()):
            return False
        # On a plateau that only approaches its supremum, the curvature here is nothing like that a step away.
        drops = np.array([-self.spot.bend(axis) for axis in model.axes.T])
        return not (np.isfinite(drops) & (drops > 100 * np.diagonal(model.curvature))).any()

    def result(self, model: Quadratic, step: Floats) -> Estimate:
        values, vectors = np.linalg.eigh(model.curvature)
        root = model.axes[self.free] @ vectors / np.sqrt(values)
        inverse_root = _inverse(root)
        estimate = np.clip(self.spot.point + model.axes @ step, self.lower, self.upper)
        return on_free_parameters(estimate, root @ root.T, inverse_root.T @ inverse_root, self.free, ndim=1)

    def failure(self, *, stalled: bool) -> ConvergenceError:
        """Name the likeliest reason why the search ended without a maximum."""
        spot = self.spot
        travelled, slack = spot.point - self.start, 100 * spot.rounding
        still_rising = any(
            min(spot.rise(way), spot.rise(10 * way)) >= -slack > spot.rise(-way)
            for way in (travelled, *np.diag(travelled))
        )
        nudges = np.diag(self.nudges)[self.free]
        if np.abs(spot.point).max() > 1e145 or still_rising:
            cause = "has no maximum: it keeps rising, or levels off, beyond {}; add a prior, a penalty or bounds"
        elif any(spot.rise(nudge) == -np.inf for nudge in (*nudges, *-nudges)):
            cause = (
                "has no maximum: it rises without limit at the edge of its domain, at {}; "
                "bound the parameters away from that pole, or try another start"
            )
        elif stalled:
            cause = (
                "is flat, kinked or noisy in some direction at {}, so the information is singular or undefined; "
                "check that every parameter is identifiable, or try another start"
            )
        else:
            cause = f"was still rising at {{}} after {ITERATIONS} steps; it may have no maximum, or try another start"
        return ConvergenceError(f"the search did not converge. The {self.name} {cause.format(spot.point)}")


def _inverse(axes: Floats) -> Floats:
    sizes = np.abs(axes).max(axis=1)
    return np.asarray(np.linalg.inv(axes / sizes[:, None]) / sizes)


def _is_degenerate(axes: Floats) -> bool:
    """Say whether the axes are so nearly parallel that one of them measures only the rounding of the point."""
    balanced = axes / np.abs(axes).max(axis=1, keepdims=True)
    return not (np.isfinite(balanced).all() and np.linalg.cond(balanced) < 1e12)
