"""Equation (5) in mpmath, to a stated number of significant digits.

`mpmath.quad` has an absolute tolerance and fails silently on kinks and near-steps, so this module has its own
quadrature: Clenshaw–Curtis panels, each doubled in degree where the integrand is smooth and bisected where not.
"""

import functools
import heapq
import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import mpmath
import numpy as np

from estimators import limits
from estimators._derivatives.black_box import Function, require_callable
from estimators.arguments import whole_number

Real: TypeAlias = Any
Sample: TypeAlias = tuple[Real, Real]
"""f at one node, and its product with P_n."""

GUARD_DIGITS = 20
"""Digits that f may lose to its own rounding."""
SECOND_LOOK_DIGITS = 400
EVALUATIONS_PER_DIGIT = 4000
LEAST_DEGREE = 16
SMOOTH_GAIN = 50
"""Doubling the degree gains a factor of 2 at a jump and 4 at a kink, and soon far more where f is analytic."""


def precise_lanczos_derivative(f: Function, x: Any, order: int, step: Any, digits: int) -> Any:
    require_callable("f", f)
    order = whole_number("order", order, least=0, most=limits.PRECISE_ORDER)
    digits = whole_number("digits", digits, least=1, most=limits.DIGITS)
    if _real("step", step) <= 0:
        raise ValueError(f"step is {step}; it must be positive and finite")
    return np.frompyfunc(lambda point: _at_point(f, point, order, step, digits), 1, 1)(np.asarray(x, dtype=object))


def _real(name: str, value: Any) -> Real:
    try:
        number = mpmath.mpmathify(value.item() if isinstance(value, np.generic | np.ndarray) else value)
    except (TypeError, ValueError, AttributeError):
        raise TypeError(f"{name} is {value!r}; it must be one real number") from None
    if not (isinstance(number, numbers.Real) and mpmath.isfinite(number)):
        raise ValueError(f"{name} is {value}; it must be real and finite")
    return number


def _at_point(f: Function, x: Any, order: int, step: Any, digits: int) -> Real:
    """Return the operator at one point, or 0 if the integral cancels by 20 more digits than were asked for."""
    twice_constant = math.prod(range(1, 2 * order + 2, 2))
    smallness = max(0, mpmath.log10(max(1, abs(_real("x", x))) / _real("step", step)))
    depth = 2 * digits + 20 + math.ceil(math.log10(twice_constant) + max(order, 1) * smallness)
    for extra in (0, SECOND_LOOK_DIGITS):
        with mpmath.workdps(depth + extra + GUARD_DIGITS):
            centre, radius = _real("x", x), _real("step", step)
            integrand = functools.partial(_integrand, f, centre, radius, order)
            integral, refined = _integrate(integrand, order, digits, depth + extra)
            value = twice_constant * integral / (2 * radius**order)
        # An f that looks like a polynomial may hide a tiny term, as tanh does at 200. Looking again is cheap.
        if integral or refined:
            break
    with mpmath.workdps(digits + 5):
        return +value


def _integrand(f: Function, x: Real, step: Real, order: int, t: Real) -> Sample:
    point = x + step * t
    value = f(point)
    if not (isinstance(value, mpmath.mpf) and mpmath.isfinite(value)):
        value = _real(f"f({float(point)})", value)
    lower, kernel = 0, 1
    for degree in range(order):
        lower, kernel = kernel, ((2 * degree + 1) * t * kernel - degree * lower) / (degree + 1)
    return value, value * kernel


@dataclass
class _Panel:
    centre: Real
    radius: Real
    samples: list[Sample]

    def __post_init__(self) -> None:
        weights = _weights(len(self.samples) - 1, mpmath.mp.prec)
        self.integral = self.radius * mpmath.fdot(weights, [product for _, product in self.samples])
        self.error = self._error(self.samples)

    def __lt__(self, other: "_Panel") -> bool:
        return bool(self.error > other.error)

    def _error(self, samples: list[Sample]) -> Real:
        """Judge f as well as the product, in which a zero of P_n can hide a jump."""
        return 2 * self.radius * max(map(_chebyshev_tail, zip(*samples, strict=True)))

    @classmethod
    def sample(cls, integrand: Callable[[Real], Sample], centre: Real, radius: Real, degree: int) -> "_Panel":
        nodes = _cosines(degree, mpmath.mp.prec)[: degree + 1]
        return cls(centre, radius, [integrand(centre + radius * node) for node in nodes])

    def refine(self, integrand: Callable[[Real], Sample]) -> list["_Panel"]:
        degree = len(self.samples) - 1
        if degree < 2 * mpmath.mp.dps and self._error(self.samples[::2]) > SMOOTH_GAIN * self.error:
            nodes = _cosines(2 * degree, mpmath.mp.prec)[: 2 * degree + 1]
            samples = [
                integrand(self.centre + self.radius * node) if index % 2 else self.samples[index // 2]
                for index, node in enumerate(nodes)
            ]
            return [_Panel(self.centre, self.radius, samples)]
        half = self.radius / 2
        return [_Panel.sample(integrand, self.centre + side * half, half, LEAST_DEGREE) for side in (-1, 1)]


def _integrate(integrand: Callable[[Real], Sample], order: int, digits: int, depth: int) -> tuple[Real, bool]:
    """Return the integral over [-1, 1], and whether the first panel needed refining.

    The error is at most 10^-depth of the size of f. An integral too small for that to give it `digits`
    digits is returned as 0.
    """
    first = _Panel.sample(integrand, mpmath.mpf(0), mpmath.mpf(1), 2 ** (2 * order + LEAST_DEGREE).bit_length())
    panels, integral, error = [first], first.integral, first.error
    size, evaluations = max(abs(value) for value, _ in first.samples), 0
    relative, absolute = mpmath.mpf(10) ** -(digits + 1), mpmath.mpf(10) ** -depth
    while error > max(relative * abs(integral), absolute * size):
        if evaluations > EVALUATIONS_PER_DIGIT * (digits + 10):
            raise ValueError(
                f"the integral did not reach {digits} digits in {evaluations:,} evaluations, since f is noisy, "
                "unbounded or oscillates too fast; compute f in mpmath throughout, or pass a smaller step"
            )
        worst = heapq.heappop(panels)
        integral, error = integral - worst.integral, error - worst.error
        for panel in worst.refine(integrand):
            heapq.heappush(panels, panel)
            integral, error = integral + panel.integral, error + panel.error
            size, evaluations = max(size, abs(panel.integral)), evaluations + len(panel.samples)
    return (integral if relative * abs(integral) >= absolute * size else mpmath.mpf(0)), evaluations > 0


def _chebyshev_tail(values: tuple[Real, ...]) -> Real:
    """Return the largest of the last four Chebyshev coefficients of the interpolant."""
    degree = len(values) - 1
    cosines = _cosines(degree, mpmath.mp.prec)
    halved = [values[0] / 2, *values[1:-1], values[-1] / 2]
    rows = ([cosines[k * j % (2 * degree)] for j in range(degree + 1)] for k in range(degree - 3, degree + 1))
    return 2 * max(abs(mpmath.fdot(row, halved)) for row in rows) / degree


@functools.lru_cache(maxsize=64)
def _cosines(degree: int, precision: int) -> list[Real]:
    """Return cos(πj / degree) round the whole circle. The first degree + 1 are the nodes."""
    with mpmath.workprec(precision):
        return [mpmath.cospi(mpmath.mpf(j) / degree) for j in range(2 * degree)]


@functools.lru_cache(maxsize=64)
def _weights(degree: int, precision: int) -> list[Real]:
    """Return the Clenshaw–Curtis weights for an even degree."""
    cosines, even = _cosines(degree, precision), range(0, degree + 1, 2)
    with mpmath.workprec(precision):
        moments = [mpmath.mpf(2 if k in (0, degree) else 4) / (degree * (1 - k * k)) for k in even]
        half = [mpmath.fdot(moments, [cosines[k * j % (2 * degree)] for k in even]) for j in range(degree // 2 + 1)]
        half[0] /= 2
    return half + half[-2::-1]
