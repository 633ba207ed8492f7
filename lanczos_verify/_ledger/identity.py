"""Deciding an identity or a sign. Failing to simplify proves nothing, so "false" needs a witness."""

import random
from collections.abc import Callable, Iterator
from typing import TypeAlias

import sympy as sp
from sympy.core.assumptions import check_assumptions
from sympy.core.evalf import PrecisionExhausted
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

Simplifier: TypeAlias = Callable[[sp.Expr], sp.Expr]
Decision: TypeAlias = tuple[bool | None, str]
"""True, False or None for undecided, and the reason for either of the last two."""

TRIALS = 8
FRACTIONS = tuple(sp.Rational(top, 11) for top in range(1, 11))
SIZES = (*map(sp.Integer, range(1, 8)), *(sp.Rational(top, 11) for top in (2, 5, 9, 13, 17, 41)))
ORDINARY = (*SIZES, *(-size for size in SIZES))
UNUSUAL = (sp.I, sp.sqrt(2), sp.S.Zero)


def decide_equal(left: sp.Basic, right: sp.Basic, by: Simplifier | None = None) -> Decision:
    left, right = left.doit(), right.doit()
    if flaw := _flaw(left) or _flaw(right):
        return None, flaw
    if left == right:
        return True, ""
    difference = left - right
    for entry in _entries(difference) if difference.is_Matrix else [difference]:
        verdict, reason = _decide_zero(entry, by)
        if not verdict:
            return verdict, reason
    return True, ""


def decide_positive(expression: sp.Expr) -> Decision:
    expression = expression.doit()
    if flaw := _flaw(expression):
        return None, flaw
    if expression.is_positive or sp.factor(expression).is_positive:
        return True, ""
    for value, where in _samples(expression):
        if value.is_positive is False:
            return False, f"The value is {value}{where}."
    return None, "The sign does not follow from the assumptions, and no point was found at which it is wrong."


def _entries(matrix: sp.Basic) -> sp.Basic:
    """Write out a matrix expression, with a plain symbol for each entry of a `MatrixSymbol`."""
    explicit = matrix.as_explicit().doit()
    # An entry of an inverse, or one under a sum, depends on the others, so a matrix that has any gets no witness.
    elements = explicit.atoms(MatrixElement)
    if all(element.parent.is_symbol and element.i.is_Integer and element.j.is_Integer for element in elements):
        return explicit.xreplace({element: sp.Symbol(str(element)) for element in elements})
    return explicit


def _flaw(expression: sp.Basic) -> str:
    if expression.has(sp.Float):
        return "A formula holds a float, which is not exact; use sympy.Rational."
    return "A formula is undefined." if expression.has(sp.nan, sp.zoo) else ""


def _decide_zero(difference: sp.Expr, by: Simplifier | None) -> Decision:
    if (by or sp.expand)(difference) == 0:
        return True, ""
    # A witness is far cheaper than a simplification that fails, and one sample finds nearly all of them.
    samples = _samples(difference)
    for simplify in (sp.cancel, _cancel_gammas, sp.simplify, *[None] * TRIALS):
        value, where = next(samples, (sp.S.Zero, ""))
        if value.is_zero is False:
            return False, f"The sides differ by {value}{where}."
        if simplify and simplify(difference) == 0:
            return True, ""
    return None, "The difference does not simplify to 0, and no point was found at which the sides differ."


def _cancel_gammas(expression: sp.Expr) -> sp.Expr:
    """Given integer symbols, gammasimp turns to factorials, which lack the duplication formula; so hide that."""
    plain = {symbol: sp.Dummy(positive=symbol.is_positive) for symbol in expression.free_symbols if symbol.is_integer}
    return sp.gammasimp(sp.expand_func(expression.xreplace(plain)))


def _samples(expression: sp.Expr) -> Iterator[tuple[sp.Expr, str]]:
    """Yield values at seeded random points that meet the symbols' assumptions. A value that is not certain is NaN.

    The first point lies in (0, 1) where it can, which is inside most domains that assumptions cannot express.
    """
    generator = random.Random(0)
    for trial in range(TRIALS):
        functions = {
            call.func: _positive_function(len(call.args), generator)
            for call in sorted(expression.atoms(AppliedUndef), key=sp.default_sort_key)
            if check_assumptions(sp.S.Half, **call.func._kwargs) and not call.is_rational
        }
        concrete = expression
        for function, example in functions.items():
            concrete = concrete.replace(function, example)
        concrete = concrete.doit()
        point = {
            symbol: _allowed_value(symbol, generator, () if trial else FRACTIONS)
            for symbol in sorted(concrete.free_symbols, key=sp.default_sort_key)
            if symbol.is_Symbol and symbol.is_commutative and not symbol.is_Indexed
        }
        choices = {name(*example.variables): example.expr for name, example in functions.items()} | point
        where = ", ".join(f"{name} = {choice}" for name, choice in choices.items())
        yield _certain_value(concrete.subs(point).doit()), f" at {where}" if where else ""


def _allowed_value(symbol: sp.Symbol, generator: random.Random, preferred: tuple[sp.Expr, ...]) -> sp.Expr:
    candidates = (*generator.sample(preferred, len(preferred)), *generator.sample(ORDINARY, len(ORDINARY)), *UNUSUAL)
    return next((value for value in candidates if check_assumptions(value, symbol)), symbol)


def _certain_value(number: sp.Expr) -> sp.Expr:
    # Numerical quadrature and summation can be wrong without a sign, so they are no witnesses.
    if not number.is_number or number.has(sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.Subs, sp.Derivative):
        return sp.nan
    try:
        coarse, fine = number.evalf(15, strict=True), number.evalf(40, strict=True)
    except PrecisionExhausted:
        return sp.nan
    # SymPy does not track the rounding error of every special function, but such noise changes with the precision.
    settled = fine.is_infinite or (fine.is_finite and abs(coarse - fine) <= abs(fine) / 10**10)
    return fine.evalf(4) if settled and fine is not sp.zoo else sp.nan


def _positive_function(arity: int, generator: random.Random) -> sp.Lambda:
    """Return a smooth positive function to stand for an arbitrary one."""
    variables = sp.symbols(f"s1:{arity + 1}") if arity > 1 else (sp.Symbol("s"),)
    exponents = (sum(generator.choice(SIZES) * variable / 8 for variable in variables) for _ in range(2))
    return sp.Lambda(variables, 1 + sum(map(sp.exp, exponents)))
