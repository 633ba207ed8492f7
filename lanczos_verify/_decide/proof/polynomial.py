"""Sums of squares for a polynomial whose variables are free, at least 0, or shares between 0 and 1.

A share p is paired with 1 − p, and each polynomial is made homogeneous in the pair. Both are then variables that are
at least 0, and only the exponents of p need be kept.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import scipy.linalg
import sympy as sp

from ..._language.parse import text_of
from ..._language.polynomials import Polynomial, Ring
from .context import Context, Fact, Step
from .gram import Block
from .steps import Candidate, Factor, multiples_of_zero, sum_of_squares

# By effort: the most monomials whose squares are tried.
MOST_MONOMIALS = (400, 1500, 6000)


@dataclass(frozen=True)
class Problem:
    ring: Ring
    goal: Polynomial
    facts: Sequence[tuple[Fact, Polynomial]]
    nonnegative: frozenset[sp.Expr]
    positive: frozenset[sp.Expr]
    shares: frozenset[sp.Expr]


def polynomial_squares(problem: Problem, extra_degree: int, strict: bool, context: Context) -> Step | None:
    return _Builder(problem, extra_degree, context).proof(strict)


class _Builder:
    def __init__(self, problem: Problem, extra_degree: int, context: Context) -> None:
        self.problem, self.ring, self.extra_degree, self.context = problem, problem.ring, extra_degree, context
        self.variables = self.ring.variables
        self.is_share = np.array([variable in problem.shares for variable in self.variables])
        self.is_signed = np.array([v in problem.nonnegative | problem.positive for v in self.variables]) | self.is_share
        self.facts = self._connected(problem.facts)
        polynomials = [problem.goal, *(polynomial for _, polynomial in self.facts)]
        self.degrees = np.max([self._degrees(one) for one in polynomials], axis=0)
        self.degrees += extra_degree * (self.degrees > 0) * self.is_share

    def proof(self, strict: bool) -> Step | None:
        goal, multiplier = self.problem.goal, []
        present = [
            v
            for v, degree, share in zip(self.variables, self.degrees, self.is_share, strict=True)
            if degree and not share
        ]
        if self.extra_degree and present and not self.facts:
            size = 1 + sp.Add(*(v if self.is_signed[self.variables.index(v)] else v**2 for v in present))
            sized = replace(self.problem, goal=self.ring(size), facts=[])
            multiplier = [
                Fact(text_of(size), size, ">", proof=polynomial_squares(sized, 0, True, self.context))
            ] * self.extra_degree
            goal *= self.ring(size) ** self.extra_degree
        target = self._homogeneous(goal, self.degrees)
        region = [*target, *(key for _, one in self.facts for key in self._homogeneous(one, self.degrees))]
        if strict:
            region += self._homogeneous(self.ring.one, self.degrees)
        for _ in range(self.extra_degree if self.facts else 0):
            steps = {key for _, one in self.facts for key in self._homogeneous(one, self._degrees(one))}
            steps |= {tuple(row) for row in np.diag(2 * (self.degrees > 0))} | {(0,) * len(self.variables)}
            region = list({tuple(np.where(self.is_share, a, np.add(a, b))) for a in set(region) for b in steps})
        points = _lattice_points(np.array(region), MOST_MONOMIALS[self.context.effort] * 8) if region else None
        if points is None:
            return None
        candidates = list(self._candidates({tuple(map(int, point)) for point in points}, strict))
        if sum(candidate.block.size for candidate in candidates) > MOST_MONOMIALS[self.context.effort]:
            return None
        return sum_of_squares(target, candidates, strict, self.context, multiplier)

    def _candidates(self, points: set[tuple[int, ...]], strict: bool) -> Iterator[Candidate]:
        inequalities = [pair for pair in self.facts if pair[0].relation != "=="]
        subsets = [chosen for count in range(3) for chosen in combinations(inequalities, count)]
        for chosen in [*subsets, *([pair] for pair in self.facts if pair[0].relation == "==")]:
            facts, product = [fact for fact, _ in chosen], math.prod((one for _, one in chosen), start=self.ring.one)
            room = (self.degrees - self._degrees(product)) * self.is_share
            terms = self._homogeneous(product, self._degrees(product))
            if not terms or (room < 0).any():
                continue
            shifts = [np.subtract(point, next(iter(terms))) for point in sorted(points)]
            shifts = [e for e in shifts if (e >= 0).all() and (e * self.is_share <= room).all()]
            shifts = [e for e in shifts if points.issuperset(_shifted(terms, e))]
            if facts and facts[0].relation == "==":
                for e in shifts:
                    times = self._monomial(e, room - e * self.is_share)
                    yield from multiples_of_zero(_shifted(terms, e), None, facts[0], times)
                continue
            by_parity = defaultdict(list)
            for e in shifts:
                if not (e % 2 * ~self.is_signed).any():
                    by_parity[tuple(e % 2)].append(e // 2)
            yield from (self._square(facts, terms, np.array(odd), half, room) for odd, half in by_parity.items())
            if strict and all(fact.relation == ">" for fact in facts):
                yield from self._positive(facts, product, points)

    def _square(self, facts: list[Fact], terms: Any, odd: Any, halves: list[Any], room: Any) -> Candidate:
        rest = room - odd * self.is_share
        signs = [*(v for v, is_odd in zip(self.variables, odd, strict=True) if is_odd)]
        signs += [1 - v for v, count in zip(self.variables, rest, strict=True) if count % 2]
        factor = Factor(
            None,
            [*facts, *(Fact(text_of(sign), sign) for sign in signs)],
            lambda i: self._monomial(halves[i], rest // 2 - halves[i] * self.is_share),
        )
        return Candidate(Block(len(halves), lambda i, j: _shifted(terms, odd + halves[i] + halves[j])), [factor])

    def _positive(self, facts: list[Fact], product: Polynomial, points: set[tuple[int, ...]]) -> Iterator[Candidate]:
        """Yield the product times each monomial in the positive variables."""
        is_positive = np.array([variable in self.problem.positive for variable in self.variables])
        terms = self._homogeneous(product, self.degrees)
        for e in sorted({tuple(np.subtract(point, next(iter(terms))) * is_positive) for point in points}):
            if min(e) >= 0 and points.issuperset(shifted := _shifted(terms, e)):
                monomial = self.ring.monomial(e)
                factor = Factor(None, [*facts, Fact(text_of(monomial), monomial)], lambda _: sp.S.One)
                yield Candidate(Block(1, lambda *_, one=shifted: one, positive=True), [factor])

    def _connected(self, facts: Sequence[tuple[Fact, Polynomial]]) -> list[tuple[Fact, Polynomial]]:
        """Keep the facts that share a variable with the goal, directly or through one another."""
        reached = self._degrees(self.problem.goal) > 0
        for _ in facts:
            for _, polynomial in facts:
                present = self._degrees(polynomial) > 0
                reached |= present if (present & reached).any() else False
        return [pair for pair in facts if (reached & (self._degrees(pair[1]) > 0)).any()]

    def _degrees(self, polynomial: Polynomial) -> Any:
        return np.maximum(list(map(int, polynomial.degrees())), 0)[: len(self.variables)]

    def _homogeneous(self, polynomial: Polynomial, degrees: Any) -> dict[Any, Any]:
        for variable, degree, is_share in zip(self.variables, degrees, self.is_share, strict=True):
            if is_share:
                share, rest, polynomial = self.ring(variable), polynomial, self.ring.zero
                for power in range(degree + 1):
                    rest, coefficient = divmod(rest, share)
                    polynomial += coefficient * share**power * (1 + share) ** int(degree - power)
        return {tuple(map(int, powers)): value for powers, value in polynomial.terms()}

    def _monomial(self, powers: Any, complements: Any) -> sp.Expr:
        others = ((1 - v) ** int(power) for v, power in zip(self.variables, complements, strict=True))
        return self.ring.monomial(powers) * sp.Mul(*others)


def _shifted(terms: dict[Any, Any], shift: Any) -> dict[Any, Any]:
    steps = list(map(int, shift))
    return {tuple(map(int.__add__, key, steps)): value for key, value in terms.items()}


def _lattice_points(corners: Any, most: int) -> Any:
    """Return the whole points of a polytope a little larger than the corners' hull, or None if there are too many."""
    points = np.zeros((1, 0), int)
    directions = np.random.default_rng(0).integers(-1, 3, (200, corners.shape[1]))
    for count in range(1, corners.shape[1] + 1):
        seen = corners[:, :count]
        values = np.arange(seen[:, -1].min(), seen[:, -1].max() + 1)
        points = np.c_[np.repeat(points, len(values), axis=0), np.tile(values, len(points))]
        flat = scipy.linalg.null_space((seen - seen[0]).T @ (seen - seen[0])).T
        normals = np.r_[directions[:, :count], flat].T
        heights, limits = points @ normals, seen @ normals
        points = points[((heights > limits.min(axis=0) - 1e-6) & (heights < limits.max(axis=0) + 1e-6)).all(axis=1)]
        if len(points) > most:
            return None
    return points
