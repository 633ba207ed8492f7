"""Derivatives of a black box, with the window and the degree chosen for each point."""

import enum
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators._derivatives.black_box import BlackBox, Function
from estimators._derivatives.ladder import Descent, descend
from estimators._derivatives.noise import noise_level
from estimators._derivatives.search import DOUBT, LOW_DEGREE, Points, first_radius
from estimators._derivatives.window import COUNT, Records
from estimators.arguments import Floats, finite_array, positive_number, real_array, require, whole_number

BATCH = 1024
"""Points searched together, which bounds the memory."""
LARGEST = float(np.finfo(np.float64).max)


class Status(enum.IntEnum):
    """What is known about the derivative at one point."""

    OK = 0
    NOISY = 1
    """f carries noise well above rounding. The value and the error are those of its smooth part."""
    NO_CORRECT_DIGIT = 2
    """The error is at least the value, as it must be when the derivative is zero."""
    NOT_SMOOTH = 3
    """The two sides disagree, or f is rough on every scale that can be sampled. The value is NaN."""
    UNDEFINED = 4
    """f has no finite value at x, and no smooth limit there. The value is NaN."""


@dataclass(frozen=True)
class Derivative:
    """Values, estimates of their absolute errors and `Status` codes, all of one shape."""

    value: Any
    error: Any
    status: Any


def derivative(
    f: Function,
    x: ArrayLike,
    order: int = 1,
    *,
    domain: tuple[float, float] | None = None,
    scale: float = 1.0,
    rtol: float | None = None,
) -> Derivative:
    """Return the derivative of f of the given order at each x, with an error estimate and a `Status`.

    f is called at real points only: with a one-dimensional array if it takes one, and otherwise with one float at a
    time. It is never called outside `domain`, a closed interval (lower, upper). Without one, f may return NaN or raise
    ValueError or ArithmeticError where it has no value. `scale` is the radius of the first window; a good one only
    saves evaluations. With `rtol`, the work stops once the error is below rtol·|value|; where that cannot be reached,
    the result is the best that can.

    >>> result = derivative(np.log, 0.05, order=3)
    >>> print(f"{result.value:.5f}", result.error < 1e-5, result.status.name)
    16000.00000 True OK
    >>> derivative(abs, 0.0).status.name
    'NOT_SMOOTH'
    """
    order = whole_number("order", order, least=0, most=limits.ORDER)
    box, points, scale = BlackBox(f), finite_array("x", x), positive_number("scale", scale)
    (lower, upper), rtol = _bounds(domain), relative_tolerance(rtol)
    require("x", points, (lower <= points) & (points <= upper), f"it must lie in the domain {domain}")
    flat = points.ravel()
    value, error, status = np.empty(flat.size), np.empty(flat.size), np.full(flat.size, Status.OK, np.int8)
    for start in range(0, flat.size, BATCH):
        rows = np.arange(start, min(start + BATCH, flat.size))
        if rtol:
            descent = _descend_within(box, flat[rows], order, scale, rtol, lower, upper)
            value[rows], error[rows] = descent.value[0], descent.error[0]
            rows = rows[descent.missed]
        if rows.size:
            found = search_windows(box, flat[rows], order, scale, rtol, lower, upper)
            value[rows], error[rows], status[rows] = found.value, found.error, found.status
    require_some_value(box, status)
    if not points.ndim:
        return Derivative(value[0], error[0], Status(status[0]))
    return Derivative(value.reshape(points.shape), error.reshape(points.shape), status.reshape(points.shape))


def relative_tolerance(rtol: float | None) -> float:
    """Return 0 for None, which asks for every digit that can be had."""
    if rtol is None:
        return 0.0
    if (number := positive_number("rtol", rtol)) >= 1:
        raise ValueError(f"rtol is {number}, which asks for no correct digit; pass a number below 1, such as 1e-8")
    return number


def search_windows(
    f: BlackBox, x: Floats, order: int, scale: float, rtol: float, lower: float = -LARGEST, upper: float = LARGEST
) -> Derivative:
    """Return the derivative at each of a batch of points, from the window of samples that suits it best."""
    with np.errstate(all="ignore"):
        return Derivative(*_solve(Points.probe(f, x, scale, rtol, lower, upper), order, lower, upper))


def require_some_value(f: BlackBox, status: Any) -> None:
    """Raise the user's own error again, if it was taken for the edge of a domain that turns out to be empty."""
    if f.refusal and status.size and (status == Status.UNDEFINED).all():
        f.refusal.add_note(f"{f.name} raised {type(f.refusal).__name__}, and has no value at any point.")
        raise f.refusal


def _descend_within(
    f: BlackBox, x: Floats, order: int, scale: float, rtol: float, lower: float, upper: float
) -> Descent:
    with np.errstate(over="ignore"):
        room = np.minimum(x - lower, upper - x)
    reach = np.minimum(first_radius(x, scale), room)
    return descend(f, lambda rows, offsets: f(x[rows, None] + offsets), x, reach, [order], rtol)


def _bounds(domain: Any) -> tuple[float, float]:
    bounds = real_array("domain", (-math.inf, math.inf) if domain is None else domain)
    if bounds.shape != (2,) or not bounds[0] < bounds[1]:
        raise ValueError(f"domain is {domain!r}; pass (lower, upper) with lower < upper, where either may be infinite")
    return max(float(bounds[0]), -LARGEST), min(float(bounds[1]), LARGEST)


def _solve(points: Points, order: int, lower: float, upper: float) -> tuple[Floats, Floats, Any]:
    found = points.search(np.arange(points.x.size), order, lower, upper, noise=0.0)
    defined = np.isfinite(points.probed[:, 0])
    cramped = (found["degree"] <= LOW_DEGREE) & np.isfinite(found["ceiling"])
    found["error"][cramped & ~defined] = math.inf
    if (index := np.flatnonzero(cramped & defined)).size:
        _allow_for_noise(points, found, index, order, lower, upper)
    if (
        index := np.flatnonzero(_disappointing(found, order, points.f.epsilon, factor=300, at_most=0.01) & defined)
    ).size:
        _compare_sides(points, found, index, order, lower, upper)
    value, error = found["value"], found["error"]
    # Beside a singularity the coefficients fall as a power, so that more of them hide in the noise than is allowed for.
    error[_disappointing(found, order, points.f.epsilon, factor=1e4, at_most=1.0) | ~defined] *= DOUBT
    status = np.where(
        error >= np.abs(value), Status.NO_CORRECT_DIGIT, np.where(found["noisy"], Status.NOISY, Status.OK)
    )
    failed = ~np.isfinite(error)
    status[failed] = np.where(defined[failed], Status.NOT_SMOOTH, Status.UNDEFINED)
    return np.where(failed, math.nan, value), error, status


def _allow_for_noise(points: Points, found: Records, index: Any, order: int, lower: float, upper: float) -> None:
    """Search again wherever it was noise that forced the window down."""
    near, far = np.maximum(found["widest"], found["least"])[index], points.scale[index] / 4
    fine = near < far / 64  # Wider treads are taken at their word, as those of floor(x) should be.
    if not fine.any():
        return
    index = index[fine]
    noise = noise_level(points.f, points.x[index], near[fine], far[fine], lower, upper)
    index, noise = index[noise > 0], noise[noise > 0]
    again = points.search(index, order, lower, upper, noise)
    again["error"][again["size"] < 30 * noise] = math.inf  # Little but noise, so there is no smooth part to find.
    found[index] = again


def _disappointing(found: Records, order: int, epsilon: float, factor: float, at_most: float) -> Any:
    """Mark the points where something nearby made the relative error `factor` times what a pole would leave.

    A relative error above `at_most` is marked whatever a pole would leave.
    """
    usual = np.fmax(epsilon, found["noise"] / found["size"]) * COUNT**order / math.factorial(order)
    return np.isfinite(found["ceiling"]) & ~(found["error"] <= np.minimum(factor * usual, at_most) * found["nearby"])


def _compare_sides(points: Points, found: Records, index: Any, order: int, lower: float, upper: float) -> None:
    """Look left and right of each point, to find either a break at x or a side with more room."""
    index = index[(lower < points.x[index]) & (points.x[index] < upper)]
    x, central = points.x[index], found[index]
    left = points.search(index, order, lower, x, central["noise"])
    right = points.search(index, order, x, upper, central["noise"])
    broken = np.zeros(index.size, bool)
    for side in (left, right):
        # A side on which f has no values is the edge of its domain. One that is rough needs a central window.
        broken |= np.isinf(central["error"]) & np.isinf(side["error"]) & side["defined"]
        side["radius"] = side["best_radius"]
    both = np.flatnonzero(np.isfinite(left["error"]) & np.isfinite(right["error"]))
    for lower_order in range(1, order + 1) if both.size else ():
        first, second = points.read(left, both, lower_order), points.read(right, both, lower_order)
        broken[both] |= first["resolved"] & second["resolved"] & _disagree(first, second, 4)
    best, agreed = central.copy(), np.isfinite(left["error"] + right["error"]) & ~_disagree(left, right, 1)
    for side in (left, right):
        # Without a digit to show, one side may simply have missed what happens close to x.
        informative = (side["error"] < side["nearby"] / 4) | (side["degree"] <= LOW_DEGREE) | np.isinf(central["error"])
        better = informative & (side["error"] < best["error"])
        disputed = better & ~agreed & _disagree(side, central, 1)
        best[better & ~disputed] = side[better & ~disputed]
        best["error"][disputed] += np.abs(side["value"] - best["value"])[disputed]
    best["error"][broken] = math.inf
    found[index] = best


def _disagree(first: Records, second: Records, margin: float) -> Any:
    return np.abs(first["value"] - second["value"]) > margin * (first["error"] + second["error"])
