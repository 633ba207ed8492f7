"""Equation (5) in mpmath, to a stated number of significant digits.

`mpmath.quad` has an absolute tolerance and fails silently on kinks and near-steps, so this module has its own
quadrature: Clenshaw–Curtis panels, each doubled in degree where the integrand is smooth and bisected where not.
"""

import functools
import heapq
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypeAlias

import mpmath
import numpy as np

from estimators import limits
from estimators._derivatives.black_box import Function, require_callable
from estimators._numerics.precision import Exact, Real, arithmetic, global_digits
from estimators.arguments import whole_number

Sample: TypeAlias = tuple[Real, Real]
"""f at one node, and its product with P_n."""

GUARD_DIGITS = 5
LOST_BY_F = 30
"""Digits that a user's f may lose to its own rounding, beyond as many as were asked for."""
LAST_LOOK_DIGITS = 400
EVALUATIONS_PER_DIGIT = 4000
LEAST_DEGREE = 16
SMOOTH_GAIN = 50
"""Doubling the degree gains a factor of 2 at a jump and 4 at a kink, and soon far more where f is analytic."""


def precise_lanczos_derivative(f: Function, x: Any, order: int, step: Any, digits: int) -> Any:
    """Apply the operator to a user's f, which computes at mpmath's own precision."""
    require_callable("f", f)
    order = whole_number("order", order, least=0, most=limits.PRECISE_ORDER)
    digits = whole_number("digits", digits, least=1, most=limits.OPERATOR_DIGITS)
    if _real("step", step, arithmetic(digits)) <= 0:
        raise ValueError(f"step is {step}; it must be positive and finite")

    def guarded(point: Real) -> Real:
        with global_digits(point.context.dps + digits + LOST_BY_F):
            return _real(f"f({float(point)})", f(mpmath.mpmathify(point)), point.context)

    def at_point(point: Any) -> Real:
        return mpmath.mpmathify(lanczos_operator(guarded, point, order, step, digits))

    return np.frompyfunc(at_point, 1, 1)(np.asarray(x, dtype=object))


def lanczos_operator(f: Callable[[Real], Real], x: Any, order: int, step: Any, digits: int) -> Real:
    """Return D_h^(n) f(x), or 0 if the integral cancels by 20 more digits than were asked for.

    f computes in the context of its argument, so mpmath's own precision plays no part.
    """
    twice_constant, rounded = math.prod(range(1, 2 * order + 2, 2)), arithmetic(digits + GUARD_DIGITS)
    smallness = max(0, rounded.log10(max(1, abs(_real("x", x, rounded))) / _real("step", step, rounded)))
    least = digits + math.ceil(math.log10(twice_constant) + max(order, 1) * smallness)
    # Most integrals cancel little, so the first look is shallow.
    for look, depth in enumerate((least + 8, least + digits + 20, least + digits + 20 + LAST_LOOK_DIGITS)):
        mp = arithmetic(depth + GUARD_DIGITS)
        centre, radius = _real("x", x, mp), _real("step", step, mp)
        integral, refined = _integrate(functools.partial(_integrand, f, centre, radius, order), order, digits, depth)
        # An f that looks like a polynomial may hide a tiny term, as tanh does at 200. The last look is then cheap.
        if integral or (refined and look):
            break
    return rounded.mpf(twice_constant * integral / (2 * radius**order))


def _real(name: str, value: Any, mp: Any) -> Real:
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    try:
        # A constant such as mpmath.pi takes its digits from mpmath's own precision.
        with nullcontext() if isinstance(value, Exact) else global_digits(mp.dps):
            number = mp.convert(value)
    except (TypeError, ValueError, AttributeError):
        raise TypeError(f"{name} is {value!r}; it must be one real number") from None
    if not (isinstance(number, mp.mpf) and mp.isfinite(number)):
        raise ValueError(f"{name} is {value}; it must be real and finite")
    return number


def _integrand(f: Callable[[Real], Real], x: Real, step: Real, order: int, t: Real) -> Sample:
    value = t.context.convert(f(x + step * t))
    lower, kernel = 1, t if order else 1
    for degree in range(1, order):
        lower, kernel = kernel, ((2 * degree + 1) * t * kernel - degree * lower) / (degree + 1)
    return value, value * kernel


@dataclass
class _PrecisePanel:
    centre: Real
    radius: Real
    samples: list[Sample]

    def __post_init__(self) -> None:
        weights = _weights(len(self.samples) - 1, self.radius.context)
        self.integral = self.radius * self.radius.context.fdot(weights, [product for _, product in self.samples])
        self.error = self._error(self.samples)

    def __lt__(self, other: "_PrecisePanel") -> bool:
        return bool(self.error > other.error)

    def _error(self, samples: list[Sample]) -> Real:
        """Judge f as well as the product, in which a zero of P_n can hide a jump."""
        return 2 * self.radius * max(map(_chebyshev_tail, zip(*samples, strict=True)))

    @classmethod
    def sample(cls, integrand: Callable[[Real], Sample], centre: Real, radius: Real, degree: int) -> "_PrecisePanel":
        nodes = _cosines(degree, radius.context)[: degree + 1]
        return cls(centre, radius, [integrand(centre + radius * node) for node in nodes])

    def refine(self, integrand: Callable[[Real], Sample]) -> list["_PrecisePanel"]:
        degree, mp = len(self.samples) - 1, self.radius.context
        if degree < 4 * mp.dps and self._error(self.samples[::2]) > SMOOTH_GAIN * self.error:
            nodes = _cosines(2 * degree, mp)[: 2 * degree + 1]
            samples = [
                integrand(self.centre + self.radius * node) if index % 2 else self.samples[index // 2]
                for index, node in enumerate(nodes)
            ]
            return [_PrecisePanel(self.centre, self.radius, samples)]
        half = self.radius / 2
        return [_PrecisePanel.sample(integrand, self.centre + side * half, half, LEAST_DEGREE) for side in (-1, 1)]


def _integrate(integrand: Callable[[Real], Sample], order: int, digits: int, depth: int) -> tuple[Real, bool]:
    """Return the integral over [-1, 1], and whether the first panel needed refining.

    The error is at most 10^-depth of the size of f. An integral too small for that to give it `digits`
    digits is returned as 0.
    """
    mp = arithmetic(depth + GUARD_DIGITS)
    first = _PrecisePanel.sample(integrand, mp.zero, mp.one, 2 ** (2 * order + LEAST_DEGREE).bit_length())
    panels, integral, error = [first], first.integral, first.error
    size, evaluations = max(abs(value) for value, _ in first.samples), 0
    relative, absolute = mp.mpf(10) ** -(digits + 1), mp.mpf(10) ** -depth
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
    return (integral if relative * abs(integral) >= absolute * size else mp.zero), evaluations > 0


def _chebyshev_tail(values: tuple[Real, ...]) -> Real:
    """Return the largest of the last four Chebyshev coefficients of the interpolant."""
    degree, mp = len(values) - 1, values[0].context
    cosines = _cosines(degree, mp)
    halved = [values[0] / 2, *values[1:-1], values[-1] / 2]
    rows = ([cosines[k * j % (2 * degree)] for j in range(degree + 1)] for k in range(degree - 3, degree + 1))
    return 2 * max(abs(mp.fdot(row, halved)) for row in rows) / degree


@functools.lru_cache(maxsize=64)
def _cosines(degree: int, mp: Any) -> list[Real]:
    """Return cos(πj / degree) round the whole circle. The first degree + 1 are the nodes."""
    half = [mp.cospi(mp.mpf(j) / degree) for j in range(degree + 1)]
    return half + half[-2:0:-1]


@functools.lru_cache(maxsize=64)
def _weights(degree: int, mp: Any) -> list[Real]:
    """Return the Clenshaw–Curtis weights for an even degree. The sums are in fixed point, as there are degree²/4."""
    bits = mp.prec + degree.bit_length()
    cosines = [int(mp.ldexp(cosine, bits)) for cosine in _cosines(degree, mp)]
    sums = (
        sum(
            cosines[k * j % (2 * degree)] * (2 if k in (0, degree) else 4) // (1 - k * k)
            for k in range(0, degree + 1, 2)
        )
        for j in range(degree // 2 + 1)
    )
    half = [mp.ldexp(total, -bits) / degree for total in sums]
    half[0] /= 2
    return half + half[-2::-1]
