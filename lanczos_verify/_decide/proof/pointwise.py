"""Inequalities at one y, where the posterior can be any law on the prior's support.

Its moments are written in the coefficients of its three-term recurrence, or in canonical moments if X is bounded.
These range over a box, and so the question becomes the sign of a polynomial.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import sympy as sp

from ..._language.names import D, X, cumulant_order, f, given, has_free_x, kappa, sigma, y
from ..._language.parse import text_of
from ..._language.polynomials import Polynomial, Ring, leaves
from ..support import Support, support_from
from .context import Context, Fact, Step
from .polynomial import Problem, polynomial_squares

# By effort: past this order, even writing the polynomial out takes too long.
MOST_ORDER_IN_A_BOX = (6, 7, 8)
MOST_ORDER = (12, 16, 20)


def is_evidently_positive(leaf: sp.Expr) -> bool:
    return leaf in (sigma, 1 / sigma, f, sp.pi, sp.E) or isinstance(leaf, sp.exp)


def is_evidently_nonnegative(leaf: sp.Expr) -> bool:
    return isinstance(leaf, sp.Abs) or (leaf.is_Pow and not leaf.exp.is_Integer)


def by_variables(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """Treat each part in which the goal is a polynomial as a variable that only the facts restrict."""
    has_x = has_free_x(goal)
    facts = [fact for fact in context.facts if has_x or not has_free_x(fact.value)]
    ring = Ring.holding(goal, *(fact.value for fact in facts))
    return _solved(ring, ring, goal, facts, _Parameters(), strict, context)


def by_moments(
    goal: sp.Expr, strict: bool, context: Context, prove: Callable[[sp.Expr, Context], Step | None]
) -> Step | None:
    on_x = [fact for fact in context.facts if has_free_x(fact.value)]
    facts = [fact for fact in context.facts if fact not in on_x]
    parts = {leaf for value in (goal, *(fact.value for fact in facts)) for leaf in leaves(value)}
    order = max(1, *(int(leaf.order) if isinstance(leaf, D) else cumulant_order(leaf) or 0 for leaf in parts))
    chances = {leaf.args[0] if isinstance(leaf, D) else leaf for leaf in parts if isinstance(leaf, given | D)}
    events = [chance.args[0] for chance in chances if chance.args[0].rhs.is_Rational]
    events.sort(key=lambda event: (event.rhs, event.rel_op == ">"))
    support = support_from((fact.value, fact.relation) for fact in on_x)
    step = _support_proofs(support, context, prove) if not events or not support.atoms else None
    if step is None:
        support, step = Support(), {"atoms": [], "lower": None, "upper": None}
    edges = [support.lower, *(event.rhs for event in events), support.upper]
    cells = [(atom, atom) for atom in support.atoms] or list(pairwise(edges))
    if order > (MOST_ORDER if len(cells) == 1 and None in cells[0] else MOST_ORDER_IN_A_BOX)[context.effort]:
        return None
    parameters = _Parameters()
    laws = [_Law(*cell, order, str(n) if len(cells) > 1 else "", parameters) for n, cell in enumerate(cells, start=1)]
    splits = [parameters.share(f"w_{number}") for number in range(1, len(cells))]
    masses = [share * sp.Mul(*(1 - w for w in splits[:n])) for n, share in enumerate([*splits, sp.S.One])]
    ends = [end for cell in cells for end in cell if end is not None]
    ring = Ring.holding(
        goal,
        *(fact.value for fact in facts),
        *ends,
        first=[1 / sigma, *parameters.all, *map(kappa, range(1, order + 1))],
    )
    moments = [law.moments(ring) for law in laws]
    mixed = [sum(ring(mass) * one[k] for mass, one in zip(masses, moments, strict=True)) for k in range(order + 1)]
    values = dict(zip(map(kappa, range(1, order + 1)), _tilted(mixed[1:], mixed), strict=True))
    for n, event in enumerate(events):
        beyond = [sum(ring(masses[i]) * moments[i][k] for i in range(n + 1, len(cells))) for k in range(order + 1)]
        for k, slope in enumerate(_tilted(beyond, mixed)):
            values[D(given(event), y, k) if k else given(event)] = slope * ring(1 / sigma) ** (2 * k)
    proof = _solved(
        ring, lambda value: ring.cancel(ring.substitute(ring(value), values)), goal, facts, parameters, strict, context
    )
    return proof and {"rule": "moments", "order": order, "cuts": list(map(text_of, events)), **step, "proof": proof}


@dataclass
class _Parameters:
    all: list[sp.Symbol] = field(default_factory=list)
    nonnegative: set[sp.Symbol] = field(default_factory=set)
    shares: set[sp.Symbol] = field(default_factory=set)

    def free(self, name: str) -> sp.Symbol:
        self.all.append(sp.Symbol(name))
        return self.all[-1]

    def at_least_zero(self, name: str) -> sp.Symbol:
        self.nonnegative.add(self.free(name))
        return self.all[-1]

    def share(self, name: str) -> sp.Symbol:
        self.shares.add(self.free(name))
        return self.all[-1]


class _Law:
    """Any law of origin + scale·T between two ends, by the recurrence matrix of T."""

    def __init__(self, lower: sp.Expr | None, upper: sp.Expr | None, order: int, label: str, new: _Parameters) -> None:
        self.order, levels = order, range(order // 2 + 1)
        if lower is None and upper is None:
            self.origin, self.scale = new.free(f"a{label}_0"), sp.S.One
            self.diagonal = [new.free(f"a{label}_{j}") if j else sp.S.Zero for j in levels]
            self.beside = [new.at_least_zero(f"b{label}_{j}") for j in levels[1:]]
            return
        self.origin = upper if lower is None else lower
        if lower is None or upper is None:
            self.scale = sp.Integer(1 if upper is None else -1)
            chain = [new.at_least_zero(f"z{label}_{j}") for j in range(1, order + 1)]
        else:
            self.scale = upper - lower
            shares = [new.share(f"p{label}_{j}") if self.scale else sp.S.Zero for j in range(1, order + 1)]
            chain = [(1 - before) * share for before, share in pairwise([0, *shares])]
        z = [sp.S.Zero, *chain, sp.S.Zero]
        self.diagonal = [z[2 * j] + z[2 * j + 1] for j in levels]
        self.beside = [z[2 * j - 1] * z[2 * j] for j in levels[1:]]

    def moments(self, ring: Ring) -> list[Polynomial]:
        diagonal = [ring(self.origin) + ring(self.scale) * ring(entry) for entry in self.diagonal]
        beside = [ring(self.scale) ** 2 * ring(entry) for entry in self.beside]
        row, moments = [ring.one] + [ring.zero] * len(beside), [ring.one]
        for remaining in reversed(range(self.order)):
            below, above = [ring.zero, *row], [*(a * b for a, b in zip(row[1:], beside, strict=True)), ring.zero]
            row = [below[j] + row[j] * diagonal[j] + above[j] if j <= remaining else ring.zero for j in range(len(row))]
            moments.append(row[0])
        return moments


def _tilted(products: Sequence[Polynomial], moments: Sequence[Polynomial]) -> list[Polynomial]:
    """Return the derivatives at 0 of E[g·exp(tX)]/E[exp(tX)], from the means of g·X^k. For g = X they are cumulants."""
    slopes: list[Polynomial] = []
    for n, product in enumerate(products):
        slopes.append(product - sum(math.comb(n, k) * slopes[k] * moments[n - k] for k in range(n)))
    return slopes


def _support_proofs(
    support: Support, context: Context, prove: Callable[[sp.Expr, Context], Step | None]
) -> Step | None:
    if support.atoms:
        vanishing = context.normal(sp.Mul(*(X - atom for atom in support.atoms)))
        above, below = prove(vanishing, context), prove(-vanishing, context)
        on_atoms = {"rule": "both", "above": above, "below": below}
        return above and below and {"atoms": list(map(text_of, support.atoms)), "on_atoms": on_atoms}
    step: Step = {"atoms": [], "lower": None, "upper": None}
    for name, end, sign in (("lower", support.lower, 1), ("upper", support.upper, -1)):
        if end is not None:
            if (proof := prove(context.normal(sign * (X - end)), context)) is None:
                return None
            step[name] = {"bound": text_of(end), "proof": proof}
    return step


def _solved(
    ring: Ring,
    polynomial: Callable[[sp.Expr], Polynomial],
    goal: sp.Expr,
    facts: list[Fact],
    parameters: _Parameters,
    strict: bool,
    context: Context,
) -> Step | None:
    if not ring.variables:
        return None
    problem = Problem(
        ring,
        polynomial(goal),
        [(fact, polynomial(fact.value)) for fact in facts],
        frozenset([*parameters.nonnegative, *filter(is_evidently_nonnegative, ring.variables)]),
        frozenset(filter(is_evidently_positive, ring.variables)),
        frozenset(parameters.shares),
    )
    attempts = (polynomial_squares(problem, extra, strict, context) for extra in range(context.effort + 1))
    return next(filter(None, attempts), None)
