"""Maximum likelihood and vector MAP, by Newton's method in coordinates that the likelihood itself supplies.

SciPy's minimisers take their steps and tolerances in the parameters' units, and report success on a likelihood that
has no maximum. A log-likelihood has a natural unit, the standard error, and everything here is measured in it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._derivatives.black_box import OUTSIDE_DOMAIN
from ..arguments import Floats, real_array
from ._arguments import UNBOUNDED, Bounds, start_within
from ._results import ConvergenceError, Estimate, on_free_parameters
from ._steps import first_steps
from ._surface import Quadratic, Spot

ITERATIONS = 300
IDLE_ITERATIONS = 6
TOLERANCE = 1e-6
"""The Newton step, in standard errors, that ends the search."""
INFORMATION_TOLERANCE = 1e-3
"""The largest estimated relative error of an observed information that is returned."""


def maximum_likelihood(
    log_likelihood: Callable[[Any], ArrayLike], start: ArrayLike, *, bounds: Bounds = UNBOUNDED
) -> Estimate:
    """Find the local maximum of a log-likelihood uphill from `start`.

    `.information` is the observed information −∇² log p(y|x) there, and `.cov` is its inverse. NaN and −inf mark
    points outside the model. The function is never called outside `bounds`.

    >>> waits = np.array([0.5, 1.0, 2.0, 4.5])
    >>> rate = maximum_likelihood(lambda x: np.sum(np.log(x) - x * waits), 1.0)
    >>> print(f"{rate.estimate:.6f} ± {rate.standard_error:.6f}")
    0.500000 ± 0.250000
    """
    return _Climb(log_likelihood, "log-likelihood", start, bounds).run()


def maximum_a_posteriori(
    log_prior: Callable[[Any], ArrayLike],
    log_likelihood: Callable[[Any], ArrayLike],
    start: ArrayLike,
    *,
    bounds: Bounds = UNBOUNDED,
) -> Estimate:
    """Find the local maximum of p(x) p(y|x) uphill from `start`. `.cov` is that of Laplace's approximation.

    For a scalar, `posterior_mode` finds the global maximum.
    """

    def log_posterior(x: Any) -> ArrayLike:
        prior = _one_number("log-prior", log_prior(x))
        return prior + _one_number("log-likelihood", log_likelihood(x)) if prior > -np.inf else prior

    return _Climb(log_posterior, "log-posterior", start, bounds).run()


def _one_number(name: str, value: ArrayLike) -> float:
    if isinstance(value, float):
        return value
    array = real_array(f"the {name}", value)
    if array.size != 1:
        raise TypeError(f"the {name} has shape {array.shape}; return one number, the sum over the observations")
    return float(array.item())


class _Climb:
    """One search, which holds the best spot so far."""

    def __init__(self, function: Callable[[Any], ArrayLike], name: str, start: ArrayLike, bounds: Bounds) -> None:
        self.function, self.name, self.ndim = function, name, np.ndim(start)
        self.start, self.lower, self.upper = start_within(start, bounds)
        self.bounded = bool(np.isfinite([self.lower, self.upper]).any())
        with np.errstate(all="ignore"):
            self.spot = Spot(self.height, self.start, self.evaluate(self.start))
        if not np.isfinite(self.spot.level):
            raise ValueError(f"the {name} is {self.spot.level} at start = {self.start}; start where it is finite")
        self.steps = first_steps(self.start)

    @property
    def free(self) -> np.ndarray:
        return (self.lower < self.spot.point) & (self.spot.point < self.upper)

    def evaluate(self, point: Floats) -> float:
        return _one_number(self.name, self.function(point.copy() if self.ndim else point[0]))

    def height(self, point: Floats) -> float:
        if self.bounded and not ((self.lower <= point) & (point <= self.upper)).all():
            return -np.inf
        try:
            level = self.evaluate(point)
        except OUTSIDE_DOMAIN:  # As from math.log or a Cholesky factorisation. The start has shown the code to work.
            return -np.inf
        return level if abs(level) < np.inf else -np.inf

    @np.errstate(all="ignore")
    def run(self) -> Estimate:
        """Climb with rough derivatives until they stop helping, then finish with precise ones."""
        free, precise, idle = self.free, False, 0
        axes = np.diag(self.steps)[:, free]
        for iteration in range(1, ITERATIONS):
            if iteration % 8 == 0:
                self.try_each_parameter()
            while not self.free.any():
                if not self.try_each_parameter():
                    return on_free_parameters(self.spot.point, np.empty(0), np.empty(0), self.free, self.ndim)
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

    def move(self, point: Floats, *, gain: float) -> bool:
        """Go to the nearest point within the bounds, if it is higher by more than `gain` times the rounding."""
        point = np.clip(point, self.lower, self.upper)
        level = self.height(point)
        if not level - self.spot.level > gain * self.spot.rounding or (point == self.spot.point).all():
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
                if 2 * abs(step[index]) >= abs(bound - origin[index]):
                    if self.move(np.where(axis, bound, origin), gain=-1):
                        break
                else:
                    self.steps[index] = abs(step[index])
                # A peak may lie just inside a bound, so look there more closely.
                for fraction in [1.0] if self.free[index] else 4.0 ** -np.arange(10):
                    if self.move(origin + fraction * step, gain=100):
                        self.press_on(origin, fraction * step)
                        break
        return before is not self.spot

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
        return on_free_parameters(estimate, root @ root.T, inverse_root.T @ inverse_root, self.free, self.ndim)

    def failure(self, *, stalled: bool) -> ConvergenceError:
        """Name the likeliest reason why the search ended without a maximum."""
        spot = self.spot
        travelled, slack = spot.point - self.start, 100 * spot.rounding
        still_rising = any(
            min(spot.rise(way), spot.rise(10 * way)) >= -slack > spot.rise(-way)
            for way in (travelled, *np.diag(travelled))
        )
        nudges = 1e-6 * np.diag(np.maximum(np.abs(travelled), np.abs(spot.point)))[self.free]
        if np.abs(spot.point).max() > 1e145 or still_rising:
            cause = "has no maximum: it keeps rising, or levels off, beyond {}; add a prior, a penalty or bounds"
        elif any(spot.rise(nudge) == -np.inf for nudge in (*nudges, *-nudges)):
            cause = (
                "has no maximum clear of the edge of its domain: it rises up to {}; if it is finite on that edge, "
                "pass the edge in `bounds`"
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
