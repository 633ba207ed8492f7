"""Assumptions, one comparison at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sympy as sp

from .._language.names import D, E, depends_on_y, given, s, sigma, snr, y
from .._language.parse import Statement, statements
from .normal import difference, relation_to_zero


class Condition(NamedTuple):
    """A value that is ">=", ">" or "==" 0, at every y or only at the one in hand."""

    value: sp.Expr
    relation: str
    everywhere: bool


def conditions_in(assumptions: Iterable[str]) -> Iterator[Condition]:
    """An assumption holds at every y, unless it names only y and the noise."""
    for comparison in (one for text in assumptions for one in statements(text, about_prior=True)):
        for value in _without_abs(comparison):
            everywhere = not is_about_the_setting(comparison) or not depends_on_y(value)
            yield Condition(value, relation_to_zero(comparison), everywhere)


def is_about_the_setting(comparison: Statement) -> bool:
    sides = sp.Tuple(comparison.left, comparison.right)
    return bool(sides.free_symbols <= {y, sigma, s, snr} and not sides.has(E, given, D))


def allowed_values(variable: sp.Symbol, conditions: Iterable[Condition]) -> sp.Set:
    """Return the values that conditions on X, y or σ alone allow."""
    real = sp.Dummy(real=True)
    allowed = sp.Interval.open(0, sp.oo) if variable == sigma else sp.Reals
    for value, relation, _ in conditions:
        if value.free_symbols == {variable} and not value.has(E, given) and value.is_rational_function(variable):
            allowed &= sp.solveset(sp.Rel(value.xreplace({variable: real}), 0, relation), real, sp.Reals)
    return allowed


def hull_of(variable: sp.Symbol, conditions: Iterable[Condition]) -> tuple[sp.Expr, sp.Expr]:
    """Return the ends of the values that conditions on σ or y alone allow. It guides a search, and proves nothing."""
    allowed = allowed_values(variable, conditions)
    return (allowed.inf, allowed.sup) if isinstance(allowed, sp.Interval | sp.FiniteSet | sp.Union) else (-sp.oo, sp.oo)


def _without_abs(comparison: Statement) -> list[sp.Expr]:
    """Split h − |g| ≥ 0 into h − g ≥ 0 and h + g ≥ 0."""
    whole = difference(comparison)
    for term in sp.Add.make_args(whole) if comparison.relation != "==" else ():
        weight, size = term.as_independent(sp.Abs, as_Add=False)
        if isinstance(size, sp.Abs) and weight.is_negative:
            return [whole - term + sign * weight * size.args[0] for sign in (1, -1)]
    return [whole]
