"""Deciding an identity. Failing to simplify a difference proves nothing, so "false" needs a witness."""

import random
from collections.abc import Callable
from typing import TypeAlias

import sympy as sp
from sympy.core.assumptions import check_assumptions
from sympy.core.evalf import PrecisionExhausted
from sympy.core.function import AppliedUndef

Simplifier: TypeAlias = Callable[[sp.Expr], sp.Expr]

TRIALS = 4
SIZES = (*map(sp.Integer, range(1, 8)), *(sp.Rational(top, 11) for top in (2, 3, 5, 7, 9, 13, 17)))
CANDIDATES = (*SIZES, *(-size for size in SIZES), sp.I, sp.sqrt(2), sp.S.Zero)


def compare(left: sp.Basic, right: sp.Basic, by: Simplifier | None = None) -> tuple[bool | None, str]:
    """Return True, False or None for undecided, and the reason for either of the last two."""
    if left.has(sp.Float) or right.has(sp.Float):
        return None, "A side holds a float, which is not exact; use sympy.Rational."
    left, right = left.doit(), right.doit()
    if left.has(sp.nan, sp.zoo) or right.has(sp.nan, sp.zoo):
        return None, "A side is undefined."
    if left == right:
        return True, ""
    difference = left - right
    for entry in difference.as_explicit() if difference.is_Matrix else [difference]:
        verdict, reason = _is_zero(entry, by)
        if not verdict:
            return verdict, reason
    return True, ""


def _is_zero(difference: sp.Expr, by: Simplifier | None) -> tuple[bool | None, str]:
    if (by or sp.expand)(difference) == 0:
        return True, ""
    # A witness is far cheaper than a simplification that fails.
    generator = random.Random(0)
    for _ in range(TRIALS):
        if witness := _witness(difference, generator):
            return False, witness
    if any(simplify(difference) == 0 for simplify in (sp.cancel, sp.gammasimp, sp.simplify)):
        return True, ""
    return None, "The difference does not simplify to 0, and no point was found at which the sides differ."


def _witness(difference: sp.Expr, generator: random.Random) -> str | None:
    """Describe a random point that meets the symbols' assumptions, if the difference is certainly not 0 there."""
    functions = {}
    for call in sorted(difference.atoms(AppliedUndef), key=sp.default_sort_key):
        if not check_assumptions(sp.S.Half, **call.func._kwargs):
            return None
        functions[call.func] = _positive_function(len(call.args), generator)
    for function, example in functions.items():
        difference = difference.replace(function, example)
    difference = difference.doit()
    point = {}
    for symbol in sorted(difference.free_symbols, key=sp.default_sort_key):
        shuffled = generator.sample(CANDIDATES[:-3], len(CANDIDATES) - 3) + list(CANDIDATES[-3:])
        allowed = next((value for value in shuffled if symbol.is_Symbol and check_assumptions(value, symbol)), None)
        if allowed is None:
            return None
        point[symbol] = allowed
    exact = difference.subs(point).doit()
    # Numerical quadrature and summation can be wrong without a sign, so they are no witnesses.
    if exact.has(sp.Integral, sp.Sum, sp.Product, sp.Limit):
        return None
    try:
        value = exact.evalf(15, strict=True)
    except PrecisionExhausted:
        return None
    if not (value.is_number and value.is_finite and value.is_zero is False):
        return None
    where = ", ".join(f"{name} = {choice}" for name, choice in (functions | point).items())
    return f"The sides differ by {value.evalf(4)}{f' at {where}' if where else ''}."


def _positive_function(arity: int, generator: random.Random) -> sp.Lambda:
    """Return a smooth positive function to stand for an arbitrary one."""
    variables = sp.symbols(f"s:{arity}")
    exponents = (sum(generator.choice(SIZES) * variable / 8 for variable in variables) for _ in range(2))
    return sp.Lambda(variables, 1 + sum(map(sp.exp, exponents)))
