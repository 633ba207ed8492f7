"""The form in which both searches see a comparison: one expression, multiplied out, that should not be negative."""

from functools import lru_cache

import sympy as sp

from .._language.calculus import LOG_DENSITY
from .._language.names import E, information, sigma
from .._language.normal_form import expanded
from .._language.parse import Statement, text_of
from .._language.polynomials import Ring
from .._language.reduce import reduce_checked

_MEAN_LOG_DENSITY = -information - sp.log(sigma) - (1 + sp.log(2) + sp.log(sp.pi)) / 2


def difference(statement: Statement) -> sp.Expr:
    """Return the side that should be greater minus the other."""
    return statement.right - statement.left if "<" in statement.relation else statement.left - statement.right


def relation_to_zero(statement: Statement) -> str:
    return statement.relation.replace("<", ">")


@lru_cache(maxsize=4096)
def normal(expression: sp.Expr) -> sp.Expr:
    """Return the language's normal form, with the entropy written through the information."""
    reduced = reduce_checked(expression).expression
    value = expanded(reduced.replace(sp.Abs, lambda inner: sp.Abs(sp.factor_terms(expanded(inner)))))
    if value.has(sp.I, sp.nan, sp.zoo):
        raise ValueError(
            f"{text_of(expression)} divides by 0, or takes a root or logarithm out of range, for every prior"
        )
    if not value.has(E(LOG_DENSITY), sp.exp):
        return value
    value = value.xreplace({E(LOG_DENSITY): _MEAN_LOG_DENSITY})
    value = value.replace(sp.exp, lambda inner: sp.Mul(*map(sp.exp, sp.Add.make_args(multiplied_out(inner)))))
    return multiplied_out(value)


def multiplied_out(expression: sp.Expr) -> sp.Expr:
    ring = Ring.holding(expression)
    return ring.expression(ring.cancel(ring(expression)))


def outside_averages(expression: sp.Basic, kind: type) -> list[sp.Expr]:
    """Return the parts of some kind that no average holds, innermost first."""
    inner = [] if isinstance(expression, E) else [p for part in expression.args for p in outside_averages(part, kind)]
    return list(dict.fromkeys([*inner, *([expression] if isinstance(expression, kind) else [])]))


def replaced(expression: sp.Expr, values: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    """Substitute, except inside averages."""
    return expression.xreplace({mean: mean for mean in expression.atoms(E)} | values) if values else expression
