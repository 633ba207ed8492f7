"""Non-linear least squares: SciPy's trust region, in units of the problem's own, and a test of what it returns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from estimators.arguments import EPSILON

from ..arguments import Floats
from ._arguments import UNBOUNDED, Bounds, reciprocal, start_within, vector
from ._noise import Noise
from ._residuals import Residuals
from ._results import ConvergenceError, Estimate, on_free_parameters
from ._triangle import Triangle, norm, require_enough_rows, upper_triangle

RESTARTS = 12
TOLERANCE = 1e-4
"""The longest Gauss–Newton step, in standard errors, that may remain at an accepted estimate."""


def least_squares(
    h: Callable[[Any], ArrayLike],
    y: ArrayLike,
    start: ArrayLike,
    noise_cov: ArrayLike | None = None,
    *,
    bounds: Bounds = UNBOUNDED,
) -> Estimate:
    """Find the local minimum of (y − h(x))ᵀ R⁻¹ (y − h(x)) downhill from `start`.

    `noise_cov` is as in `weighted_least_squares`, and `.cov` is (Jᵀ R⁻¹ J)⁻¹ for the Jacobian J of h at the estimate.

    >>> t = np.arange(5.0)
    >>> least_squares(lambda x: x[0] * np.exp(-x[1] * t), 3 * np.exp(-0.5 * t), [1, 1]).estimate
    array([3. , 0.5])
    """
    point, lower, upper = start_within(start, bounds)
    target = vector("y", y)
    require_enough_rows(len(target), len(point))
    noise = Noise.of(noise_cov, len(target))
    with np.errstate(all="ignore"):
        model = Residuals(h if np.ndim(start) else lambda x: h(x[0]), target, noise, point, lower, upper)
        for _ in range(RESTARTS):
            point, settled = _polish(model, _descend(model, point))
            if not settled:
                continue
            free = (lower < point) & (point < upper)
            if not free.any():
                return on_free_parameters(point, np.empty(0), np.empty(0), free, np.ndim(start))
            triangle = _linearize(model, point, free)
            if (better := _off_saddle(model, point, free, triangle)) is point:
                level = noise.level(model.misfit(point), int(free.sum()))
                return on_free_parameters(point, *triangle.covariance_and_information(level), free, np.ndim(start))
            point = better
        if (free := (lower < point) & (point < upper)).any():
            _linearize(model, point, free)  # Raises if a lack of rank or smoothness is the cause.
    raise ConvergenceError(
        f"least squares did not converge: the fit still improves at {point}. There may be no minimum, or h may not be "
        "smooth; try another start, or bounds"
    )


def _descend(model: Residuals, start: Floats) -> Floats:
    """Run the trust region about `start`, in units set by how much of the residual each parameter could explain."""
    from scipy.optimize import least_squares as trust_region

    size = model.misfit(start)
    if not size:
        return start
    units = size * reciprocal(np.hypot.reduce(model.jacobian(start)[0], axis=0))
    # A parameter that barely matters at the start must not be thrown across its whole range.
    units = np.where(units > 0, np.minimum(100 * units, np.maximum(np.abs(start), 1e3 * model.steps)), model.steps)

    def point_at(move: Floats) -> Floats:
        return np.clip(start + units * move, model.lower, model.upper)

    found = trust_region(
        lambda move: model.residual(point_at(move)) / size,
        np.zeros_like(start),
        lambda move: model.jacobian(point_at(move))[0] * (units / size),
        bounds=((model.lower - start) / units, (model.upper - start) / units),
        ftol=1e-12,
        xtol=1e-12,
        gtol=1e-15,
    )
    return point_at(found.x)


def _polish(model: Residuals, point: Floats) -> tuple[Floats, bool]:
    """Take Gauss–Newton steps while they shrink, and say whether the last was negligible.

    Comparing sums of squares, as the trust region does, resolves only half the digits.
    """
    best, shortest, settled = point, np.inf, False
    for _ in range(20):
        if not (size := model.misfit(point)):
            return point, True
        successor, length, allowed = _gauss_newton(model, point)
        if not length < 0.9 * shortest:
            break
        best, shortest, settled = point, length, length <= allowed
        if not model.misfit(successor) < size + allowed:
            break
        point = successor
        if settled:  # Even a negligible step may be the one that reaches a bound.
            best = point
    return best, settled


def _gauss_newton(model: Residuals, point: Floats) -> tuple[Floats, float, float]:
    """Return the next point within the bounds, the change in the fit, and the change that would be negligible."""
    from scipy.optimize import lsq_linear

    residual, (jacobian, errors) = model.residual(point), model.jacobian(point)
    size, lengths = norm(residual), np.hypot.reduce(jacobian, axis=0)
    units = size / np.where(lengths > 0, lengths, size)
    room = (model.lower - point) / units, (model.upper - point) / units
    step = lsq_linear(jacobian * (units / size), -residual / size, room, method="bvls")
    moved = np.clip(point + step.x * units, model.lower, model.upper)
    successor = np.select([step.active_mask < 0, step.active_mask > 0], [model.lower, model.upper], moved)
    rounding = model.precision * norm(model.noise.whiten(model.target)) + EPSILON * lengths @ np.abs(point)
    allowed = size * (TOLERANCE / np.sqrt(len(residual)) + min(errors.max(), 1e-3)) + 8 * rounding
    return successor, norm(jacobian @ (step.x * units)), allowed


def _linearize(model: Residuals, point: Floats, free: np.ndarray) -> Triangle:
    jacobian, errors = model.jacobian(point)
    if errors[free].max() > 1e-2:
        raise ConvergenceError(
            f"least squares did not converge to a smooth minimum: at {point}, h has a kink or noise in parameter "
            f"{np.argmax(errors * free)}, or barely depends on it; try another start, or bounds"
        )
    return Triangle(
        upper_triangle(jacobian[:, free]),
        rounding=10 * max(errors[free].max(), EPSILON),
        name=f"the Jacobian of h at {point}" + ("" if free.all() else ", over the parameters off their bounds,"),
        remedy="the data do not determine those parameters, or there is no minimum; drop one, or try another start",
    )


def _off_saddle(model: Residuals, point: Floats, free: np.ndarray, triangle: Triangle) -> Floats:
    """Return a better point close by, if there is one. Gauss–Newton steps also vanish at a saddle or a maximum."""
    size = model.misfit(point)
    moves = np.zeros((free.sum(), len(point)))
    moves[:, free] = 0.01 * size * triangle.inverse.T / triangle.lengths
    enough = size * (1 - 1e-6) - 8 * model.precision * norm(model.noise.whiten(model.target))
    return next((point + move for move in (*moves, *-moves) if model.misfit(point + move) < enough), point)
