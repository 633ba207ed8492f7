"""Cutting an integrand wherever a condition or an absolute value switches. The roots are SymPy's guesses."""

from functools import cmp_to_key
from itertools import pairwise
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ..notation import named

CORNERS = (sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min)
STAIRS = (sp.ceiling, sp.frac, sp.Mod)
MOST_PERIODS = 64


class Piece(NamedTuple):
    lower: sp.Expr
    upper: sp.Expr
    formula: sp.Expr

    @property
    def inner_point(self) -> sp.Expr:
        if self.lower == -sp.oo:
            return sp.S.Zero if self.upper == sp.oo else self.upper - 1
        # Off centre, where a symmetric formula is less likely to have a zero.
        return self.lower + 1 if self.upper == sp.oo else (4 * self.lower + 3 * self.upper) / 7


def tests_in(formula: sp.Expr, variable: sp.Symbol) -> list[Relational]:
    return [test for test in as_cases(formula, variable).atoms(Relational) if test.has(variable)]


def as_cases(formula: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    return formula.replace(
        lambda node: isinstance(node, CORNERS) and node.has(variable), lambda node: node.rewrite(sp.Piecewise)
    )


def cut(piece: Piece, variable: sp.Symbol) -> list[Piece]:
    """Return pieces without corners, or raise ValueError if their order depends on the symbols."""
    if not variable.is_integer and (stairs := _between_jumps(piece, variable)):
        return [part for stair in stairs for part in cut(stair, variable)]
    tests = tests_in(piece.formula, variable)
    if not tests or variable.is_integer:
        return [piece]
    places = {root for test in tests for root in roots(test.lhs - test.rhs, variable, piece)}
    pieces = []
    for part in cut_at(piece, places):
        verdicts = {
            test: test.func(sp.factor((test.lhs - test.rhs).subs(variable, part.inner_point)), 0) for test in tests
        }
        pieces.append(part._replace(formula=as_cases(part.formula, variable).xreplace(verdicts)))
    return pieces


def _between_jumps(piece: Piece, variable: sp.Symbol) -> list[Piece]:
    """Cut where the floor of a linear function jumps. There are no pieces if there is none, or too many jumps."""
    formula = piece.formula.replace(lambda node: isinstance(node, STAIRS), lambda node: node.rewrite(sp.floor))
    for stair in sp.ordered(formula.atoms(sp.floor)):
        inside = stair.args[0]
        if (slope := inside.diff(variable)) == 0 or not slope.is_number:
            continue
        ends = [sp.floor(inside.subs(variable, end)) for end in (piece.lower, piece.upper)]
        if all(end.is_Integer for end in ends) and abs(ends[1] - ends[0]) <= MOST_PERIODS:
            places = {(level - inside.subs(variable, 0)) / slope for level in range(min(ends), max(ends) + 1)}
            return [
                part._replace(formula=formula.xreplace({stair: stair.subs(variable, part.inner_point)}))
                for part in cut_at(piece, places)
            ]
    return []


def cut_at(piece: Piece, places: set[sp.Expr]) -> list[Piece]:
    inside = [place for place in places if _compare(piece.lower, place) < 0 < _compare(piece.upper, place)]
    ends = [piece.lower, *sorted(inside, key=cmp_to_key(_compare)), piece.upper]
    return [Piece(lower, upper, piece.formula) for lower, upper in pairwise(ends)]


def roots(formula: sp.Expr, variable: sp.Symbol, piece: Piece) -> list[sp.Expr]:
    """Return a formula's real roots. SymPy lists one period of them, so those are repeated over the piece."""
    unsigned = sp.Dummy(real=True)
    found = sp.solve(formula.subs(variable, unsigned), unsigned)
    if not found or not (length := period(formula, variable)):
        return list(found)
    first, last = (sp.floor(end / length) for end in (piece.lower, piece.upper))
    if not (first.is_Integer and last.is_Integer and last - first <= MOST_PERIODS):
        raise ValueError(f"the formula changes at every root of {named(formula)}, which are too many; narrow its range")
    return [root + turns * length for root in found for turns in range(first - 2, last + 3)]


def period(formula: sp.Expr, variable: sp.Symbol) -> sp.Expr | None:
    if not any(wave.has(variable) for wave in formula.atoms(TrigonometricFunction)):
        return None
    return sp.periodicity(formula, variable)


def _compare(first: sp.Expr, second: sp.Expr) -> int:
    sign = sp.sign(first - second)
    if not sign.is_Integer:
        raise ValueError(
            f"the formula changes at {named(second)}, which may be on either side of {named(first)}; "
            "declare the signs of the symbols, or write the parameter so that the order is fixed"
        )
    return int(sign)
