"""Ball arithmetic: its working precision, and SymPy constants as balls."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

import sympy as sp
from flint import arb, arb_series, ctx, fmpq

# FLINT's precision and series length belong to the whole process.
_SETTINGS = threading.RLock()

_RULES: dict[str, Callable[..., arb]] = {
    **{
        name: getattr(arb, name)
        for name in (
            *("exp", "log", "sin", "cos", "tan", "cot", "sec", "csc", "sinc", "asin", "acos", "atan"),
            *("sinh", "cosh", "tanh", "coth", "sech", "csch", "asinh", "acosh", "atanh"),
            *("erf", "erfc", "gamma", "zeta"),
        )
    },
    **dict.fromkeys(("NaN", "ImaginaryUnit", "ComplexInfinity"), arb.nan),
    **dict.fromkeys(("Pow", "Power"), pow),
    "Add": lambda *terms: sum(terms),
    "Mul": lambda *factors: math.prod(factors),
    "Abs": abs,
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
def working(bits: int, terms: int | None = None) -> Iterator[None]:
    """Set the precision, and the length of power series, for one block."""
    with _SETTINGS:
        before = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = bits, terms or ctx.cap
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


def coefficients(series: arb_series) -> list[arb]:
    """Return a series' coefficients, with the trailing zeros that FLINT leaves off."""
    known = series.coeffs()
    return known + [arb(0)] * (series.prec - len(known))


def derivatives(series: arb_series) -> list[arb]:
    """Return a series' derivatives at 0, from the first on."""
    return [term * math.factorial(power) for power, term in enumerate(coefficients(series))][1:]
