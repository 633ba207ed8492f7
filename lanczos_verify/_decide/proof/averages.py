"""Sums of squares under a mean: over X and Y up to integration by parts, or over X given y.

The squares are of polynomials in quantities that vary under the mean, such as the score and the cumulants, and in
quantities that it leaves alone, such as σ and other averages. A square may also be taken over independent copies,
as in the proof of the Cauchy–Schwarz inequality. Each quantity has a weight, its power of the unit of X, and only
monomials of the goal's weight are used if the goal and the facts have one weight each.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, combinations_with_replacement, product

import sympy as sp

from ..._language import names
from ..._language.names import E, X, depends_on_y, has_free_x, kappa, score, sigma, y
from ..._language.parse import text_of
from ..._language.polynomials import leaves
from .context import Context, Fact, Step
from .gram import Block, Terms
from .means import Means, is_shift_invariant, times, weights_of
from .steps import Candidate, Factor, mean_of, multiples_of_zero, sum_of_squares

# By effort: the most unknowns. Clarabel's time grows as the cube of those in one matrix.
MOST_UNKNOWNS = (700, 3000, 9000)
NONNEGATIVE_MEANS = {names.mmse: X - kappa(1), names.fisher: score, names.variance: X - E(X)}


@dataclass(frozen=True)
class _Plan:
    """Which quantities the squares are made of."""

    inner: tuple[sp.Expr, ...]
    outer: tuple[sp.Expr, ...]
    facts: tuple[Fact, ...]
    copies: int
    extra_weight: int


@dataclass(frozen=True)
class _Term:
    """`basis` holds, for each square root, an outer monomial and then an inner one for each copy."""

    facts: tuple[tuple[Fact, ...], ...]
    basis: tuple[tuple[sp.Expr, ...], ...]


def by_squares_under(mean: str, goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """Try each plan that the effort allows, the cheapest first."""
    if weights_of(goal) is None:
        return None
    search = _Search(mean, goal, strict, context)
    terms_of = {plan: terms for plan in dict.fromkeys(search.plans()) if (terms := search.terms(plan))}
    costs = {plan: sum(math.comb(len(term.basis) + 1, 2) for term in terms) for plan, terms in terms_of.items()}
    for plan in sorted((plan for plan in costs if costs[plan] <= MOST_UNKNOWNS[context.effort]), key=costs.__getitem__):
        if proof := context.once((mean, goal, strict, plan), partial(search.attempt, plan, terms_of[plan])):
            return proof
    return None


class _Search:
    def __init__(self, mean: str, goal: sp.Expr, strict: bool, context: Context) -> None:
        self.mean, self.goal, self.strict, self.context = mean, goal, strict, context
        facts = [fact for fact in context.facts if weights_of(fact.value) is not None and not fact.value.is_number]
        self.facts = [fact for fact in facts if mean == "given" or fact.everywhere or not self._varies(fact)]
        values = [goal, *(fact.value for fact in self.facts)]
        self.parts = sorted({leaf for value in values for leaf in leaves(value)}, key=str)
        self.centred = mean == "E" and all(map(is_shift_invariant, values))
        self.means = Means(mean, context, self.centred)
        self.weight = max(self._weights(goal))
        self.homogeneous = not context.fixed and all(len(self._weights(value)) == 1 for value in values)
        self.is_linear = all(len(key) - key.count(Means.SIGMA) < 2 for key in self.means.plain(goal))
        self.has_odd_noise = any(key.count(Means.SIGMA) % 2 for value in values for key in self.means.plain(value))

    def plans(self) -> Iterator[_Plan]:
        noise = () if sigma in dict(self.context.fixed) else (sigma,)
        known = (*self.facts, *([Fact("sigma", sigma, ">")] if self.has_odd_noise else []))
        for extra in (0, 2) if self.context.effort else (0,):
            if self.mean == "E":
                yield from self._plans_over_y(noise, known, extra)
            else:
                outers = (noise, tuple(leaf for leaf in self.parts if leaf != X))
                for inner, outer, copies in product(
                    (X, X - kappa(1)), outers, (1, 2, 3) if self.context.effort else (1, 2)
                ):
                    yield _Plan((inner,), outer, known, copies, extra)

    def _plans_over_y(self, noise: tuple[sp.Expr, ...], known: tuple[Fact, ...], extra: int) -> Iterator[_Plan]:
        averages = [leaf for leaf in self.parts if isinstance(leaf, E) and not (self.centred and leaf == E(y))]
        roots = sorted({leaf for mean in averages for leaf in leaves(mean.args[0]) if not leaf.is_Symbol}, key=str)
        higher = [*map(kappa, range(3, self._top(extra) // 2 + 1)), *roots]
        has_y = any(part.has(y, X, kappa(1)) for part in self.parts)
        with_score = [sigma**2 * score, *([y] if has_y else [])]
        # Derivatives in s are free of σ in terms of κ_2 − s and the score. Those in snr are, in the cumulants alone.
        frames = [(kappa(2) - sigma**2, with_score, ()), (kappa(2), [kappa(1)] if has_y else [], ())]
        frames = [*([] if extra else frames), (kappa(2), with_score, noise)]
        is_linear = self.is_linear and all(self._varies(fact) or not fact.value.has(E) for fact in self.facts)
        shapes = [([], 1)] if is_linear else [([], 2), (averages, 1), (averages, 2)]
        if has_y and not is_linear and not extra:
            # The bounds of Cramér and Rao need no cumulants, and are too degenerate to be found among them.
            yield _Plan(tuple(with_score), (), known, 2, extra)
        for (second, first, noise_used), (means, copies) in product(frames, shapes):
            inner = (second, *higher, *first)
            outer = (*noise_used, *(mean.xreplace({kappa(2): second}) for mean in means))
            more_facts = known + self._standard_facts(copies, roots)
            yield _Plan(inner, outer, known, copies, extra)
            yield _Plan(inner, outer, more_facts, copies, extra)
            yield _Plan((*inner, X - kappa(1)), outer, more_facts, copies, extra)

    def terms(self, plan: _Plan) -> list[_Term] | None:
        """Return the terms of a plan, or None if there are too many to list."""
        terms, most = [], MOST_UNKNOWNS[self.context.effort]
        for facts in self._fact_choices(plan):
            room = self._top(plan.extra_weight) - sum(max(self._weights(one.value)) for part in facts for one in part)
            if room < 0 or (self.homogeneous and room % 2):
                continue
            basis = self._monomials((plan.outer, *[plan.inner] * plan.copies), room // 2, most)
            if basis is None:
                return None
            # If nothing changes with the sign of σ, squares need not mix its odd and even powers.
            parts = sp.sift(basis, lambda one: not self.has_odd_noise and one[0].as_powers_dict().get(sigma, 0) % 2)
            terms += [_Term(facts, tuple(part)) for part in parts.values()]
        return terms

    def attempt(self, plan: _Plan, terms: list[_Term]) -> Step | None:
        scale = sigma**plan.extra_weight if self.homogeneous else sp.S.One
        candidates = [*map(self._candidate, terms), *self._zeros(plan), *(self._positives(plan) if self.strict else ())]
        multiplier = [Fact(text_of(scale), scale, ">")] if scale != 1 else []
        return sum_of_squares(self.means.plain(self.goal * scale), candidates, self.strict, self.context, multiplier)

    def _candidate(self, term: _Term, positive: bool = False) -> Candidate:
        outer_facts, *inner_facts = (sp.Mul(*(fact.value for fact in part)) for part in term.facts)

        def entry(i: int, j: int) -> Terms:
            outer, *inner = map(self.means.product, term.basis[i], term.basis[j])
            result = times(self.means.plain(outer_facts), self.means.plain(outer))
            for facts, monomial in zip(inner_facts, inner, strict=True):
                result = times(result, self.means.of(facts, monomial))
            return result

        def element(place: int, i: int) -> sp.Expr:
            outer, first, *others = map(self._written, term.basis[i])
            return [sp.S.One, outer * first, *others][place]

        factors = [Factor(self.mean if n else None, facts, partial(element, n)) for n, facts in enumerate(term.facts)]
        return Candidate(Block(len(term.basis), entry, positive), factors if term.facts[0] else factors[1:])

    def _zeros(self, plan: _Plan) -> Iterator[Candidate]:
        for fact in (fact for fact in plan.facts if fact.relation == "=="):
            room = self._top(plan.extra_weight) - max(self._weights(fact.value))
            monomials = (
                self._monomials((plan.outer, *[plan.inner] * plan.copies), room, MOST_UNKNOWNS[-1]) if room >= 0 else []
            )
            for outer, first, *others in monomials or []:
                terms = times(self.means.plain(outer), self.means.of(fact.value, first))
                for other in others:
                    terms = times(terms, self.means.of(sp.S.One, other))
                factor = self._written(outer * first * sp.Mul(*map(getattr(names, self.mean), others)))
                yield from multiples_of_zero(terms, self.mean, fact, factor)

    def _positives(self, plan: _Plan) -> Iterator[Candidate]:
        """Yield products of facts that are positive, each times a power of σ."""
        strict = [fact for fact in plan.facts if fact.relation == ">"]
        for chosen in (chosen for count in range(3) for chosen in combinations(strict, count)):
            room = self._top(plan.extra_weight) - sum(max(self._weights(fact.value)) for fact in chosen)
            for power in range(room // 2 + 1):
                yield self._candidate(_Term(((), chosen), ((sigma**power, sp.S.One),)), positive=True)

    def _fact_choices(self, plan: _Plan) -> Iterator[tuple[tuple[Fact, ...], ...]]:
        """Yield facts to stand outside the means, and under each of them."""
        inequalities = [fact for fact in plan.facts if fact.relation != "=="]
        inner, outer = sp.sift(inequalities, self._varies, binary=True)
        inner_sets = [chosen for count in range(4) for chosen in combinations(inner, count)]
        for fixed in (chosen for count in range(3) for chosen in combinations(outer, count)):
            for under in combinations_with_replacement(inner_sets, plan.copies):
                if len(fixed) + sum(map(len, under)) <= 3:
                    yield (fixed, *reversed(under))

    def _standard_facts(self, copies: int, roots: list[sp.Expr]) -> tuple[Fact, ...]:
        fact = partial(self.context.fact, everywhere=True)
        facts = [fact(kappa(2), proof=mean_of("given", root=X - kappa(1))), *map(fact, roots)]
        if copies == 1 and not self.is_linear:
            means = (fact(name, proof=mean_of("E", root=root)) for name, root in NONNEGATIVE_MEANS.items())
            facts += [one for one in means if one.value.atoms(E) <= {*self.parts}]
        return tuple(one for one in facts if one.value not in [known.value for known in self.facts])

    def _monomials(
        self, groups: Sequence[Sequence[sp.Expr]], weight: int, most: int
    ) -> list[tuple[sp.Expr, ...]] | None:
        """Return one monomial in each group of variables, in every way that reaches the weight."""
        found: list[tuple[int, tuple[tuple[int, sp.Expr], ...]]] = [(0, ())]
        for place, variables in enumerate(groups):
            for variable in variables:
                size = max(self._weights(variable))
                found = [
                    (used + power * size, chosen + ((place, variable),) * power)
                    for used, chosen in found
                    for power in range((weight - used) // size + 1)
                ]
                if len(found) > most:
                    return None
        found = [pair for pair in found if pair[0] == weight or not self.homogeneous]
        if len(found) ** 2 > 8 * most and len(found) > 200:
            return None
        return [tuple(sp.Mul(*(v for at, v in chosen if at == n)) for n in range(len(groups))) for _, chosen in found]

    def _top(self, extra_weight: int) -> int:
        weight = max(self.weight, *(0 if self.homogeneous else max(self._weights(f.value)) for f in self.facts), 0)
        return weight + extra_weight + (0 if self.homogeneous else weight % 2)

    def _varies(self, fact: Fact) -> bool:
        has_x = has_free_x(fact.value)
        return has_x or (self.mean == "E" and depends_on_y(fact.value))

    def _written(self, monomial: sp.Expr) -> sp.Expr:
        return (
            monomial.xreplace({y: y - E(y), X - kappa(1): X - kappa(1), kappa(1): kappa(1) - E(y)})
            if self.centred
            else monomial
        )

    @staticmethod
    def _weights(value: sp.Expr) -> frozenset[int]:
        return weights_of(value) or frozenset([0])
