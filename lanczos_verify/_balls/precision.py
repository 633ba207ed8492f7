"""Ball arithmetic: its working precision, and SymPy constants as balls."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb, arb_series, ctx, fmpq

# FLINT's precision and series length belong to the whole process.
_SETTINGS = threading.RLock()
# Beyond this, FLINT's erfc of an inexact ball loses its relative accuracy.
FAR_TAIL = 10_000

_RULES: dict[str, Callable[..., arb]] = {
    **{
        name: getattr(arb, name)
        for name in (
            *("exp", "log", "sin", "cos", "tan", "cot", "sec", "csc", "sinc", "asin", "acos", "atan"),
            *("sinh", "cosh", "tanh", "coth", "sech", "csch", "asinh", "acosh", "atanh"),
            *("erf", "gamma", "zeta"),
        )
    },
    **dict.fromkeys(("NaN", "ImaginaryUnit", "ComplexInfinity"), arb.nan),
    **dict.fromkeys(("Pow", "Power"), pow),
    "Add": lambda *terms: sum(terms),
    "Mul": lambda *factors: math.prod(factors),
    "Abs": abs,
    "erfc": lambda z: erfc(z),
    "beta": lambda a, b: a.gamma() * b.gamma() / (a + b).gamma(),
    "loggamma": arb.lgamma,
    "Pi": arb.pi,
    "Exp1": arb.const_e,
    "EulerGamma": arb.const_euler,
    "GoldenRatio": lambda: (1 + arb(5).sqrt()) / 2,
    "Infinity": arb.pos_inf,
    "NegativeInfinity": arb.neg_inf,
}


@contextmanager
def working(bits: int | None = None, terms: int | None = None) -> Iterator[None]:
    """Set the precision, and the length of power series, for one block."""
    with _SETTINGS:
        before = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = bits or ctx.prec, terms or ctx.cap
        try:
            yield
        finally:
            ctx.prec, ctx.cap = before


def ball(number: sp.Expr) -> arb:
    """Return a ball around an exact constant, at the working precision. It is nan if the constant is not real."""
    return _ball(number, ctx.prec)


@lru_cache(maxsize=4096)
def _ball(number: sp.Expr, bits: int) -> arb:
    if number.is_Rational:
        return arb(fmpq(number.p, number.q))
    if number.is_Symbol:
        raise ValueError(f"{number} is a symbol; certified values need numbers, so substitute or use exact_cumulants")
    rule = _RULES.get(type(number).__name__)
    if rule is None:
        raise ValueError(f"{number} cannot be certified; write it with rational numbers and elementary functions")
    return rule(*map(ball, number.args))


def rational(point: arb) -> sp.Rational:
    """Return the middle of a ball, exactly."""
    mantissa, exponent = point.mid().man_exp()
    return int(mantissa) * sp.Integer(2) ** int(exponent)


def whole_power(base: Any, exponent: int) -> Any:
    """Raise by squaring, since FLINT's general power is undefined on a ball that holds 0."""
    if exponent < 0:
        return whole_power(1 / base, -exponent)
    if exponent == 1:
        return base
    half = whole_power(base * base, exponent // 2)
    return half * base if exponent % 2 else half


def power(base: arb, exponent: arb) -> arb:
    is_small_whole = exponent.is_integer() and 0 < abs(exponent) < 2**64
    return whole_power(base, int(exponent.unique_fmpz())) if is_small_whole else base**exponent


def erfc(z: arb) -> arb:
    return (-z * z).exp() * erfcx(z) if z > FAR_TAIL else z.erfc()


def erfcx(z: arb) -> arb:
    """Return exp(z²)·erfc(z)."""
    if not z > FAR_TAIL:
        return (z * z).exp() * z.erfc()
    return (z * z).hypgeom_u(0.5, 0.5) / arb.const_sqrt_pi() if z.is_finite() else arb(0)


def coefficients(series: arb_series) -> list[arb]:
    """Return a series' coefficients, with the trailing zeros that FLINT leaves off."""
    known: list[arb] = series.coeffs()
    return known + [arb(0)] * (series.prec - len(known))


def derivatives(series: arb_series) -> list[arb]:
    """Return a series' derivatives at 0, from the first on."""
    return [term * math.factorial(order) for order, term in enumerate(coefficients(series))][1:]
