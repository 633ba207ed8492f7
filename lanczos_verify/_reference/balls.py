"""Ball arithmetic: its working precision, and SymPy constants as balls."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import sympy as sp
from flint import arb, arb_series, ctx, fmpq

# FLINT's precision and series length belong to the whole process.
_SETTINGS = threading.RLock()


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
    """Return a ball around an exact constant, at the working precision."""
    if number.is_Rational:
        return arb(fmpq(number.p, number.q))
    if number.free_symbols:
        raise ValueError(f"{number} is symbolic; certified values need numbers, so substitute or use exact_cumulants")
    if number is sp.pi:
        return arb.pi()
    if number is sp.E:
        return arb.const_e()
    arguments = [ball(argument) for argument in number.args]
    if number.is_Add:
        return sum(arguments)
    if number.is_Mul:
        return math.prod(arguments)
    if number.is_Pow:
        return arguments[0] ** arguments[1]
    return getattr(arguments[0], number.func.__name__)()


def coefficients(series: arb_series) -> list[arb]:
    """Return a series' coefficients, with the trailing zeros that FLINT leaves off."""
    known = series.coeffs()
    return known + [arb(0)] * (series.prec - len(known))


def derivatives(series: arb_series) -> list[arb]:
    """Return a series' derivatives at 0, from the first on."""
    return [term * math.factorial(power) for power, term in enumerate(coefficients(series))][1:]
