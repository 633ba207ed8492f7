"""SymPy's functions on complex balls, by the name of their class.

A rule gives a ball that is not finite wherever it is unsure. That includes the branch cuts of all but the logarithm
and the power, since libraries differ over which side a cut belongs to.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

from flint import acb, arb

Rule: TypeAlias = Callable[..., Any]
Truth: TypeAlias = bool | None

UNDEFINED = acb(arb.nan(), arb.nan())


def _between(low: float, high: float, function: Rule) -> Rule:
    """Restrict the real part of a function's last argument to where it has no cut."""
    return lambda *values: function(*values) if low < values[-1].real < high else UNDEFINED


def _off_the_imaginary_cuts(function: Rule) -> Rule:
    return lambda z: UNDEFINED if z.real.contains(0) and not z.imag.abs_upper() < 1 else function(z)


def _is_whole(z: acb) -> bool:
    return bool(z.imag.is_zero() and z.real.is_integer())


def _bessel(function: Rule) -> Rule:
    return lambda order, z: function(z, order) if z.real > 0 or _is_whole(order) else UNDEFINED


def _binomial(n: acb, k: acb) -> acb:
    if _is_whole(k) and k.real >= 0:
        return (n - k + 1).rising(k) * (k + 1).rgamma()
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _double_factorial(n: acb) -> acb:
    if not _is_whole(n):
        return UNDEFINED
    return acb(2) ** (n / 2) * (n / 2 + 1).gamma() * (1 if _is_whole(n / 2) else (2 / acb.pi()).sqrt())


def _polynomial(function: Rule) -> Rule:
    """An orthogonal polynomial, whose degree SymPy puts first and whose argument it puts last."""
    return lambda n, *rest: function(rest[-1], n, *rest[:-1]) if _is_whole(n) and n.real >= 0 else UNDEFINED


def _bounded(function: Rule) -> Rule:
    # A bounded function of an unbounded ball may come out finite, and would hide a pole.
    return lambda *values: function(*values) if all(value.is_finite() for value in values) else UNDEFINED


_SMOOTH: dict[str, Rule] = {
    **{
        name: getattr(acb, name)
        for name in (
            *("exp", "sin", "cos", "tan", "cot", "sec", "csc", "sinc", "sinh", "cosh", "tanh", "coth", "sech", "csch"),
            *("erf", "erfc", "erfi", "gamma"),
        )
    },
    "asin": _between(-1, 1, acb.asin),
    "acos": _between(-1, 1, acb.acos),
    "atanh": _between(-1, 1, acb.atanh),
    "acosh": _between(1, math.inf, acb.acosh),
    "atan": _off_the_imaginary_cuts(acb.atan),
    "asinh": _off_the_imaginary_cuts(acb.asinh),
    "acot": lambda z: UNDEFINED if z.real.contains(0) else (1 / z).atan(),
    "acoth": lambda z: (1 / z).atanh() if z.real.abs_lower() > 1 else UNDEFINED,
    "factorial": lambda n: (n + 1).gamma(),
    "factorial2": _double_factorial,
    "binomial": _binomial,
    "RisingFactorial": acb.rising,
    "FallingFactorial": lambda x, k: (x - k + 1).rising(k),
    "beta": lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    "loggamma": _between(0, math.inf, acb.lgamma),
    "lowergamma": _between(0, math.inf, lambda s, z: z.gamma_lower(s)),
    "uppergamma": _between(0, math.inf, lambda s, z: z.gamma_upper(s)),
    "polygamma": lambda n, z: z.polygamma(n) if _is_whole(n) and n.real >= 0 else UNDEFINED,
    "harmonic": lambda n, s=1: (n + 1).digamma() + arb.const_euler() if s == 1 else s.zeta() - s.zeta(n + 1),
    "zeta": lambda s, a=1: s.zeta(a) if acb(a).real > 0 else UNDEFINED,
    "dirichlet_eta": acb.dirichlet_eta,
    "polylog": lambda s, z: z.polylog(s) if z.real < 1 or not z.imag.contains(0) else UNDEFINED,
    "lerchphi": lambda z, s, a: z.lerch_phi(s, a) if z.real < 1 and a.real > 0 else UNDEFINED,
    "LambertW": lambda z, branch=0: z.lambertw() if branch == 0 and z.real > -1 / arb.const_e() else UNDEFINED,
    "Ei": lambda z: UNDEFINED if z.real.contains(0) or (z.real < 0 and not z.imag.is_zero()) else z.ei(),
    "expint": _between(0, math.inf, lambda s, z: z.expint(s)),
    "Si": acb.si,
    "Shi": acb.shi,
    "Ci": _between(0, math.inf, acb.ci),
    "Chi": _between(0, math.inf, acb.chi),
    "fresnels": acb.fresnel_s,
    "fresnelc": acb.fresnel_c,
    "besselj": _bessel(acb.bessel_j),
    "besseli": _bessel(acb.bessel_i),
    "bessely": _between(0, math.inf, _bessel(acb.bessel_y)),
    "besselk": _between(0, math.inf, _bessel(acb.bessel_k)),
    "airyai": acb.airy_ai,
    "airybi": acb.airy_bi,
    "elliptic_k": _between(-math.inf, 1, acb.elliptic_k),
    "elliptic_e": lambda m, *more: m.elliptic_e() if m.real < 1 and not more else UNDEFINED,
    "legendre": _polynomial(acb.legendre_p),
    "chebyshevt": _polynomial(acb.chebyshev_t),
    "chebyshevu": _polynomial(acb.chebyshev_u),
    "hermite": _polynomial(acb.hermite_h),
    "laguerre": _polynomial(acb.laguerre_l),
    "assoc_laguerre": _polynomial(acb.laguerre_l),
    "gegenbauer": _polynomial(acb.gegenbauer_c),
    "jacobi": _polynomial(acb.jacobi_p),
    "Pi": acb.pi,
    "Exp1": lambda: acb(1).exp(),
    "EulerGamma": lambda: acb(arb.const_euler()),
    "Catalan": lambda: acb(arb.const_catalan()),
    "GoldenRatio": lambda: (1 + acb(5).sqrt()) / 2,
    "ImaginaryUnit": lambda: acb(0, 1),
    **dict.fromkeys(("NaN", "ComplexInfinity", "Infinity", "NegativeInfinity"), lambda: UNDEFINED),
}


def _hypergeometric(above: tuple[acb, ...], below: tuple[acb, ...], z: acb) -> acb:
    return z.hypgeom(list(above), list(below)) if len(above) <= len(below) or z.real < 1 else UNDEFINED


def _choose(*pairs: tuple[acb, Truth], analytic: bool) -> acb:
    """Return the value of a Piecewise, or a ball around all that it may be."""
    possible = []
    for value, truth in pairs:
        if truth is not False:
            possible.append(value)
        if truth:
            return UNDEFINED if analytic and len(possible) > 1 else _bounded(_union)(*possible)
    return UNDEFINED


def _union(*values: acb) -> acb:
    return reduce(acb.union, values)


def _equal(left: acb, right: acb) -> Truth:
    return True if left == right else None if left.overlaps(right) else False


def _negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _rules(*, analytic: bool) -> dict[str, Rule]:
    def of_reals(function: Rule) -> Rule:
        # In quadrature a complex ball stands for the continuation of a real function, so its real part decides.
        return function if analytic else lambda *zs: function(*zs) if all(z.imag.is_zero() for z in zs) else UNDEFINED

    def less(left: acb, right: acb) -> Truth:
        gap = of_reals(operator.sub)(right, left)
        return None if not gap.is_finite() else True if gap.real > 0 else False if _at_most_zero(gap) else None

    def _at_most_zero(gap: acb) -> bool:
        return bool(gap.real < 0 if analytic else gap.real <= 0)

    def floor(z: acb) -> acb:
        return z.real_floor(analytic)

    corners: dict[str, Rule] = {
        "sign": lambda z: z.real_sgn(analytic),
        "Heaviside": lambda z, at_zero: at_zero if z.is_zero() else _step(z, at_zero, analytic),
        "floor": floor,
        "ceiling": lambda z: -floor(-z),
        "frac": lambda z: z - floor(z),
        "Mod": lambda z, period: z - period * floor(z / period),
        "Max": lambda *zs: reduce(lambda a, b: a.real_max(b, analytic), zs),
        "Min": lambda *zs: reduce(lambda a, b: a.real_min(b, analytic), zs),
    }
    numeric: dict[str, Rule] = {
        **_SMOOTH,
        **{name: of_reals(rule) for name, rule in corners.items()},
        "log": lambda z: z.log(analytic),
        "Pow": lambda base, exponent: base.pow(exponent, analytic),
        "Abs": lambda z: z.real_abs(True) if analytic else acb(abs(z)),
        "re": lambda z: UNDEFINED if analytic else acb(z.real),
        "im": lambda z: UNDEFINED if analytic else acb(z.imag),
        "arg": lambda z: UNDEFINED if analytic or z.contains(0) else acb(z.arg()),
        "conjugate": lambda z: UNDEFINED if analytic else z.conjugate(),
        "KroneckerDelta": lambda i, j: UNDEFINED if (same := _equal(i, j)) is None else acb(int(same)),
    }
    return {
        **{name: _bounded(rule) for name, rule in numeric.items()},
        "Add": lambda *terms: reduce(operator.add, terms),
        "Mul": lambda *factors: reduce(operator.mul, factors),
        "UnevaluatedExpr": lambda z: z,
        "hyper": _hypergeometric,
        **dict.fromkeys(("ExprCondPair", "TupleArg"), lambda *parts: parts),
        "Piecewise": lambda *pairs: _choose(*pairs, analytic=analytic),
        "BooleanTrue": lambda: True,
        "BooleanFalse": lambda: False,
        "And": lambda *truths: False if False in truths else None if None in truths else True,
        "Or": lambda *truths: True if True in truths else None if None in truths else False,
        "Not": _negated,
        "Equality": _equal,
        "Unequality": lambda left, right: _negated(_equal(left, right)),
        "StrictLessThan": less,
        "StrictGreaterThan": lambda left, right: less(right, left),
        "LessThan": lambda left, right: _negated(less(right, left)),
        "GreaterThan": lambda left, right: _negated(less(left, right)),
    }


def _step(z: acb, at_zero: acb, analytic: bool) -> acb:
    step = z.real_heaviside(analytic)
    return step.union(at_zero) if z.contains(0) and not analytic else step


POINT_RULES = _rules(analytic=False)
ANALYTIC_RULES = _rules(analytic=True)
"""These are finite only where the function is analytic on the whole ball, which Gauss' rule needs for its error."""
