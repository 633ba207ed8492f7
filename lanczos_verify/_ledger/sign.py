"""Proving the sign of a formula with symbols: from their assumptions, or by interval arithmetic on each factor."""

from contextlib import suppress
from typing import NamedTuple

import sympy as sp

from .._balls.direct.program import Unsettled
from .._balls.direct.signs import positive_between
from .._theory.calculus.confirm import value_at
from .._theory.calculus.trials import Point, allows, zeros
from .._theory.time_limit import OutOfTime, attempt
from .numbers import Enclosed

LIKELY_ZEROS = (sp.S.Zero, sp.S.One, sp.S.NegativeOne, sp.E, 1 / sp.E)


class Proof(NamedTuple):
    """Whether the sign is proved, and if not, values of some symbols at which it may be wrong."""

    proved: bool
    suspects: list[Point]


def prove_sign(formula: sp.Expr, *, strict: bool) -> Proof:
    """Try to prove that a formula is positive, or not negative, wherever it is defined."""
    if _by_assumptions(formula, strict):
        return Proof(True, [])
    whole = _by_intervals(formula, strict)
    if whole.proved:
        return whole
    factored = formula
    # Factoring is slow on large numbers, and cannot help where the sign is wrong.
    with suppress(OutOfTime, sp.PolynomialError):
        if not whole.suspects:
            factored = attempt(lambda: sp.factor(formula))
    if _by_assumptions(factored, strict):
        return Proof(True, [])
    if not factored.is_Mul:
        return whole
    sign, suspects = 1, whole.suspects
    for factor in factored.args:
        for side in (1, -1):
            proof = Proof(True, []) if _by_assumptions(side * factor, strict) else _by_intervals(side * factor, strict)
            suspects += proof.suspects
            if proof.proved:
                sign *= side
                break
        else:
            return Proof(False, suspects)
    return Proof(sign > 0, suspects)


def _by_assumptions(formula: sp.Expr, strict: bool) -> bool:
    if formula.has(sp.erf, sp.erfc):
        # SymPy does not know that erfc is positive, and far out it is below every interval's rounding.
        tails = formula.replace(sp.erf, lambda z: 1 - sp.erfc(z))
        known = {tail: sp.Dummy(positive=True) for tail in tails.atoms(sp.erfc) if tail.args[0].is_real}
        if tails.xreplace(known).is_extended_positive:
            return True
    return bool(formula.is_extended_positive if strict else formula.is_extended_nonnegative)


def _by_intervals(formula: sp.Expr, strict: bool) -> Proof:
    if len(formula.free_symbols) != 1 or formula.has(Enclosed):
        return Proof(False, [])
    (symbol,) = formula.free_symbols
    if not symbol.is_real:
        return Proof(False, [])
    scale, rest = formula.as_coeff_Mul()
    if isinstance(rest, sp.log) and _by_intervals(rest.args[0], True).proved:
        return prove_sign(scale * (rest.args[0] - 1), strict=strict)
    nearest = sp.S.One if symbol.is_integer and symbol.is_nonzero else sp.S.Zero
    lower, upper = nearest if symbol.is_nonnegative else -sp.oo, -nearest if symbol.is_nonpositive else sp.oo
    for end in (end for end in (lower, upper) if end.is_finite and allows(symbol, end)):
        if not _holds_at(formula, {symbol: end}, strict):
            return Proof(False, [{symbol: end}])
    candidates = (*LIKELY_ZEROS, *(root for root in zeros(formula.diff(symbol), symbol) if root.q < 2**20))
    touching = [place for place in candidates if formula.xreplace({symbol: place}) == 0]
    proved, suspect = positive_between(formula, symbol, lower, upper, strict=strict, zeros=touching)
    if suspect is None:
        return Proof(proved, [])
    near = [sp.floor(suspect), sp.ceiling(suspect)] if symbol.is_integer else [*_shortened(suspect), suspect]
    return Proof(False, [{symbol: place} for place in near if allows(symbol, place)])


def _holds_at(formula: sp.Expr, point: Point, strict: bool) -> bool:
    if formula.xreplace(point) == 0:
        return not strict
    with suppress(Unsettled):
        value = value_at(formula, point)
        return value is None or bool(value.imag.is_zero() and value.real > 0)
    return False


def _shortened(number: sp.Expr) -> list[sp.Expr]:
    return [sp.Rational(str(number.evalf(digits))) for digits in (1, 2, 4, 8)]
