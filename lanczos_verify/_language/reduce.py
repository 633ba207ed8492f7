"""Reducing an expression to cumulants and their averages."""

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy.core.relational import Relational

from . import algebra, names
from .algebra import RING
from .calculus import LOG_DENSITY, average, derivative
from .names import D, E, X, depends_on_y, given, has_free_x, kappa, score, sigma, y
from .parse import Source, expression, text_of

DEFINITIONS = {
    names.s: sigma**2,
    names.snr: sigma**-2,
    names.mmse: E(kappa(2)),
    names.fisher: E(score**2),
    names.variance: E(X**2) - E(X) ** 2,
    names.entropy: -E(LOG_DENSITY),
    names.information: -E(LOG_DENSITY) - sp.log(sigma) - (1 + sp.log(2 * sp.pi)) / 2,
}


@dataclass(frozen=True)
class Reduced:
    """An expression in few kinds of part, joined by arithmetic, `Abs`, `exp` and `log`.

    The parts are `y`, `sigma`, `f`, `score`, `kappa(k)`; `given(X > t)`, also with >=, < or <=, for a reduced t;
    `D(given(X > t), y, n)` for a number t; and `E(g)` for a reduced g, which may hold other averages as constants.
    If g is a polynomial, it is one in y, σ, 1/σ, κ_2, κ_3, … alone.
    """

    expression: sp.Expr
    moments: int
    """Every polynomial average in the original exists, and the reduction is valid, if E|X|^moments is finite."""


def reduced(source: Source) -> Reduced:
    """Read, check and reduce an expression.

    >>> reduced("E(X*kappa_1)")
    Reduced(expression=-sigma**2 + E(-kappa_2 + y**2), moments=2)
    """
    return reduce_checked(expression(source))


@lru_cache(maxsize=256)
def reduce_checked(checked: sp.Expr) -> Reduced:
    reducer = _Reducer()
    value = reducer.reduce(checked)
    if value.has(sp.nan, sp.zoo, sp.I):
        raise ValueError(f"{text_of(checked)} divides by 0, or takes a root or logarithm out of range, for every prior")
    return Reduced(value, reducer.moments)


class _Reducer:
    def __init__(self) -> None:
        self.moments = 0

    def reduce(self, node: sp.Expr) -> sp.Expr:
        if node in DEFINITIONS:
            return self.reduce(DEFINITIONS[node])
        if isinstance(node, D):
            inner = self.reduce(node.args[0])
            if inner.has(X) and has_free_x(inner):
                raise ValueError("D of X has no meaning; put given(...) or E(...) inside D")
            return derivative(inner, node.args[1], int(node.order))
        if isinstance(node, given):
            return self._given(node.args[0])
        if isinstance(node, E):
            return self._average(self._given(node.args[0]))
        return node.func(*map(self.reduce, node.args)) if node.args else node

    def _given(self, argument: sp.Basic) -> sp.Expr:
        if not isinstance(argument, sp.Expr):
            return self._probability(argument)
        inner = self.reduce(argument)
        if not has_free_x(inner):
            return inner
        parts = algebra.split(inner)
        for factor in filter(has_free_x, parts):
            raise ValueError(f"{text_of(factor)} is not a polynomial in X, as given(...) and E(...) need")
        return sp.Add(*(factor * RING.expression(algebra.posterior_mean(part)) for factor, part in parts.items()))

    def _average(self, inner: sp.Expr) -> sp.Expr:
        total = sp.S.Zero
        parts = algebra.split(inner)
        if any(depends_on_y(factor) and not _is_entropy(factor, RING.expression(parts[factor])) for factor in parts):
            # Kept whole, since its terms may diverge where their sum does not.
            return E(inner)
        for factor, part in parts.items():
            if depends_on_y(factor):
                total += factor / LOG_DENSITY * RING.expression(part) * E(LOG_DENSITY)
            else:
                self.moments = max(self.moments, RING.degree(algebra.in_score(part), y))
                total += factor * average(algebra.by_parts(part))
        return total

    def _probability(self, event: sp.Basic) -> sp.Expr:
        comparisons = sp.And.make_args(event)
        if all(isinstance(part, Relational) and part.rel_op not in ("==", "!=") for part in comparisons):
            bounds = [self._solved(part) for part in comparisons]
            match sorted(bounds, key=lambda bound: bound.rel_op, reverse=True):
                case [bound] if bound.lhs == X:
                    return given(bound)
                case [bound] if bound.rhs.is_positive:
                    beyond = bound if ">" in bound.rel_op else bound.negated
                    outside = given(beyond.func(X, bound.rhs)) + given(beyond.reversed.func(X, -bound.rhs))
                    return outside if beyond is bound else 1 - outside
                case [low, high] if low.lhs == high.lhs == X and (low.rel_op[0], high.rel_op[0]) == (">", "<"):
                    if (high.rhs - low.rhs).is_positive:
                        return given(low) - given(high.negated)
        elif isinstance(event, sp.Eq) and (bound := self._solved(event)).lhs == X:
            return given(sp.Ge(X, bound.rhs)) - given(sp.Gt(X, bound.rhs))
        raise _unknown_event(event)

    def _solved(self, comparison: Relational) -> Relational:
        """Put X or abs(X) alone on the left."""
        difference = self.reduce(comparison.lhs) - self.reduce(comparison.rhs)
        for subject in (sp.Abs(X), X):
            rest, term = difference.as_independent(subject, as_Add=True)
            slope = term / subject
            if slope.is_number and slope.is_nonzero and not has_free_x(rest):
                relation = comparison.func if slope.is_positive else comparison.reversed.func
                return relation(subject, -rest / slope, evaluate=False)
        raise _unknown_event(comparison)


def _unknown_event(event: sp.Basic) -> ValueError:
    return ValueError(f"{text_of(event)} is not an event like X > t, abs(X) < t for t > 0, or a < X < b for a < b")


def _is_entropy(factor: sp.Expr, polynomial: sp.Expr) -> bool:
    return not depends_on_y(factor / LOG_DENSITY) and not depends_on_y(polynomial)
