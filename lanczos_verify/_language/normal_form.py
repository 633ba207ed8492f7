"""The normal form in cumulants, which equal polynomial expressions share."""

from collections import defaultdict

import sympy as sp

from . import algebra
from .algebra import RING
from .names import D, E, depends_on_y, given, kappa, s, score, sigma, y
from .parse import Source
from .polynomials import Ring
from .reduce import reduced


def derive(expression: Source) -> sp.Expr:
    """Reduce an expression to its normal form in cumulants, which holds for every prior.

    >>> derive("D(mmse, snr, 2)")
    E(2*kappa_2**3 - kappa_3**2)
    >>> derive("D(log(f), y, 2)")
    kappa_2/s**2 - 1/s
    """
    return tidy(reduced(expression).expression)


def tidy(expression: sp.Expr) -> sp.Expr:
    """Return the normal form of a reduced expression, with sums of averages under one E and σ² written as s."""
    constant, rest = expression.as_independent(E, as_Add=True)
    scale, mean = rest.as_coeff_Mul()
    if isinstance(mean, E) and mean.args[0].is_Add and algebra.is_polynomial(mean.args[0]):
        # One polynomial average, such as a high derivative, is in normal form already.
        return in_s(expanded(constant) + E(scale * mean.args[0]))
    return in_s(_gathered(expanded(expression)))


def expanded(expression: sp.Expr) -> sp.Expr:
    """Multiply out a reduced expression, with no score left and with each average over one monomial."""
    inner = _with_expanded_leaves(expression)
    ring = Ring.holding(inner)
    return ring.expression(ring.cancel(ring(inner)))


def _with_expanded_leaves(node: sp.Expr) -> sp.Expr:
    if node == score:
        return (kappa(1) - y) / sigma**2
    if isinstance(node, given):
        event = node.args[0]
        return 1 - given(event.negated) if event.rel_op in ("<", "<=") else node
    if isinstance(node, D):
        inner = _with_expanded_leaves(node.args[0])
        return node if inner == node.args[0] else -D(1 - inner, *node.args[1:])
    if isinstance(node, E):
        return _monomial_averages(node.args[0])
    if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer and node.exp > 0):
        return node.func(*map(_with_expanded_leaves, node.args))
    if isinstance(node, sp.log):
        return sp.expand_log(sp.log(sp.factor_terms(expanded(node.args[0]))))
    return node.func(*map(expanded, node.args)) if node.args else node


def _monomial_averages(inner: sp.Expr) -> sp.Expr:
    terms = []
    for factor, part in algebra.split(inner if algebra.is_polynomial(inner) else expanded(inner)).items():
        for term in sp.Add.make_args(RING.expression(part if depends_on_y(factor) else algebra.by_parts(part))):
            varying, constant = sp.sift(sp.Mul.make_args(term * factor), depends_on_y, binary=True)
            terms.append(sp.Mul(*constant) * (E(sp.Mul(*varying)) if varying else 1))
    return sp.Add(*terms)


def _gathered(node: sp.Expr) -> sp.Expr:
    """Join the terms of each sum that are multiples of one polynomial average."""
    if isinstance(node, E | given | D) or not node.args:
        return node
    if not node.is_Add:
        return node.func(*map(_gathered, node.args))
    groups: dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]] = defaultdict(list)
    others = []
    for term in map(_gathered, node.args):
        factors = sp.Mul.make_args(term)
        averages = [part for part in factors if isinstance(part, E) and algebra.is_polynomial(part.args[0])]
        scale = sp.Mul(*(part for part in factors if part.is_Rational or part.as_base_exp()[0] == sigma))
        if len(averages) == 1 and algebra.is_polynomial(scale):
            groups[term / scale / averages[0]].append((scale, averages[0].args[0]))
        else:
            others.append(term)
    for outside, members in groups.items():
        whole = E(sp.Add(*(scale * inner for scale, inner in members)))
        others.append(outside * (whole if len(members) > 1 else members[0][0] * E(members[0][1])))
    return sp.Add(*others)


def in_s(expression: sp.Expr) -> sp.Expr:
    """Write even powers of σ as powers of s."""
    even = [power for power in expression.atoms(sp.Pow) if power.base == sigma and power.exp.is_even]
    return expression.xreplace({power: s ** (power.exp / 2) for power in even})
