"""Equation (5), Lanczos' generalized derivative at a given step."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from estimators import limits
from estimators._derivatives.black_box import BlackBox, Function
from estimators._numerics.chebyshev import chebyshev_rule
from estimators._numerics.quadrature import Intervals, bisect, clenshaw_curtis
from estimators.arguments import Floats, finite_array, positive_number, require, whole_number

PANEL_DEGREE = 48
MOST_PANELS = 4096
"""Unfinished panels for one point."""
MOST_VALUES = 2**21
"""Values of f in one batch, unless one point alone needs more."""

NODES, TO_CHEBYSHEV = chebyshev_rule(PANEL_DEGREE)
WEIGHTS = clenshaw_curtis(PANEL_DEGREE)


def lanczos_derivative(f: Function, x: Any, order: int = 1, *, step: Any, digits: int | None = None) -> Any:
    """Return D_h^(n) f(x) = c_n / h^n ∫ f(x + ht) P_n(t) dt over [-1, 1], where c_n = (2n + 1)!! / 2.

    Here n is `order` and h is `step`. For a smooth f this is f^(n)(x) + h² f^(n+2)(x) / (4n + 6) + O(h⁴); use
    `derivative` for f^(n) itself. The quadrature is adaptive, so f may have kinks and jumps. It raises
    ValueError if it does not converge, and warns if rounding leaves no correct digit.

    With `digits`, f is called with one mpf at a time, and the result is an mpf, or an array of them shaped like x.

    >>> print(f"{lanczos_derivative(lambda x: x * abs(x), 0.0, order=1, step=0.4):.12f}")
    0.300000000000
    >>> import mpmath
    >>> mpmath.nstr(lanczos_derivative(mpmath.exp, 0, order=1, step=1, digits=30), 30)  # 3 / e
    '1.10363832351432696478657131048'
    """
    if digits is not None:
        from estimators._derivatives.lanczos_precise import precise_lanczos_derivative

        return precise_lanczos_derivative(f, x, order, step, digits)
    order = whole_number("order", order, least=0, most=limits.ORDER)
    step, points = positive_number("step", step), finite_array("x", x)
    require("x", points, points + step != points, f"a step of {step} is lost in its rounding; pass a larger step")
    integral = _LegendreMoments(BlackBox(f), points.ravel(), order, step)
    values = integral.value * operator_constant(order)
    for _ in range(order):  # h^n alone may overflow.
        values /= step
    swamped = integral.swamped()
    if swamped.any():
        warnings.warn(
            f"at x = {points.ravel()[swamped][0]} the result is no larger than its rounding error, since a step of "
            f"{step} is small for order {order}; pass a larger step, or digits=",
            RuntimeWarning,
            stacklevel=2,
        )
    return values.reshape(points.shape)[()]


def operator_constant(order: int) -> float:
    return math.prod(range(1, 2 * order + 2, 2)) / 2


class _LegendreMoments:
    """∫ f(x + ht) P_n(t) dt for every x.

    A panel is judged by the last Chebyshev coefficients of f, which unlike the difference of two rules do not vanish
    by symmetry.
    """

    def __init__(self, f: BlackBox, x: Floats, order: int, step: float) -> None:
        self.f, self.x, self.order, self.step = f, x, order, step
        self.value, self.error, self.size, self.spread, self.level = np.zeros((5, x.size))
        whole = Intervals(np.arange(x.size), -np.ones(x.size), np.ones(x.size))
        bisect(whole, self._add_smooth_panels, batch=MOST_VALUES // NODES.size)

    def _add_smooth_panels(self, panels: Intervals) -> Any:
        """Add the panels on which f is resolved, and return a mask of the others."""
        owner, centre, radius = panels.owner, (panels.left + panels.right) / 2, (panels.right - panels.left).max() / 2
        t = centre[:, None] + radius * NODES
        values = self._sample(self.x[owner, None] + self.step * t)
        if radius == 1:
            self.size[owner], self.spread[owner] = np.abs(values).max(axis=1), np.ptp(values, axis=1)
            # P_n annihilates a constant, so removing one only removes rounding error.
            self.level[owner] = values[:, PANEL_DEGREE // 2] if self.order else 0
        np.maximum.at(self.size, owner, np.abs(values) @ WEIGHTS * radius / 2)
        values = values - self.level[owner, None]
        tail = np.abs(values @ TO_CHEBYSHEV[-4:].T).max(axis=1)
        rounding, crowd = self._rounding()[owner], np.bincount(owner)[owner]
        # Noise in f roughens every panel at once, and no bisection cures it, so a crowd is allowed a little more.
        smooth = tail <= rounding * np.maximum(1 / radius, np.minimum(crowd**2, self.f.epsilon**-0.5))
        if (hopeless := ~smooth & (crowd >= MOST_PANELS)).any():
            raise ValueError(
                f"the integral at x = {self.x[owner[hopeless][0]]} did not converge in {MOST_PANELS:,} panels, since f "
                f"is noisy or oscillates too fast for a step of {self.step}; pass a smoother f or a smaller step"
            )
        kernel = legendre.Legendre.basis(self.order)(t[smooth])
        np.add.at(self.value, owner[smooth], radius * (values[smooth] * kernel) @ WEIGHTS)
        np.add.at(self.error, owner[smooth], radius * tail[smooth])
        return ~smooth

    def _sample(self, points: Floats) -> Floats:
        values = self.f(points)
        if (bad := ~np.isfinite(values)).any():
            raise ValueError(
                f"f({points[bad][0]}) is {values[bad][0]}, but f must be finite within {self.step} of x; "
                "pass a smaller step"
            ) from self.f.refusal
        return values

    def _rounding(self) -> Floats:
        """Return the error in one value of f, from rounding both the value and the argument."""
        return 2 * self.f.epsilon * (self.size + np.abs(self.x) / self.step * self.spread) + np.finfo(float).tiny

    def swamped(self) -> Any:
        """Mark the results without a correct digit, except zeros that are sharp on the scale on which f varies."""
        variation = np.divide(self.spread, self.size, out=np.full(self.x.size, self.step), where=self.spread > 0)
        natural = self.size * np.minimum(variation, 1) ** self.order / operator_constant(self.order)
        error = np.maximum(self.error, self._rounding() / 8)
        return (self.size > 0) & (error > np.maximum(np.abs(self.value), natural))
