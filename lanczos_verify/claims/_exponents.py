"""Testing inequalities between exponents of n, for all u and w that Theorem 1 admits."""

import sympy as sp

from .._theory.notation import equation
from .._theory.theorem import u, w
from . import Work

EIGHTH = sp.Rational(1, 8)


def exceeds(
    work: Work, text: str, larger: sp.Expr, smaller: sp.Expr, largest_u: sp.Expr = EIGHTH, *, strict: bool = True
) -> None:
    """Write u and w in positive symbols p and q, so that they range over exactly 0 < w < u < `largest_u`."""
    p, q = sp.symbols("p q", positive=True)
    ranges = [(w, u / (1 + q)), (u, largest_u / (1 + p))]
    relation = (sp.Gt if strict else sp.Ge)(larger, smaller, evaluate=False)
    test = work.positive if strict else work.nonnegative
    test(
        text,
        sp.factor((larger - smaller).subs(ranges)),
        show=[relation, sp.Tuple(*(equation(*each) for each in ranges))],
    )
