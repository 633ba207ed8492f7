"""The search for the proof of one comparison."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import sympy as sp

from ..._language import names
from ..._language.parse import Statement, expression, text_of
from ..checker.check import Theorem, check
from ..checker.values import Rejected
from ..conditions import conditions_in
from ..normal import difference, relation_to_zero
from ..support import support_from
from .context import Context, Fact, Step
from .steps import mean_of, products
from .tactics import by_flow, lemma, prove, under_the_mean

EFFORTS = range(3)
IDENTITY: Step = {"rule": "identity", "zeros": []}


class ProofSearch:
    def __init__(self, theorem: Theorem, index: int, statement: Statement) -> None:
        self.theorem, self.index, self.statement = theorem, index, statement
        self.memo: dict[Hashable, Step | None] = {}
        self.moments = 0
        """How many moments of X the last proof needs."""

    def identity(self) -> Step | None:
        """Return the proof that both sides have one normal form, if the checker finds that they do."""
        return IDENTITY if self.statement.relation == "==" and self._is_accepted(IDENTITY) else None

    def at(self, effort: int, deadline: float) -> Step | None:
        """Return a proof that the checker accepts."""
        return self.identity() or next(filter(self._is_accepted, self._proofs(effort, deadline)), None)

    def _proofs(self, effort: int, deadline: float) -> Iterator[Step | None]:
        written, relation = difference(self.statement), relation_to_zero(self.statement)
        settings = ((names.sigma, self.theorem.sigma), (names.y, self.theorem.y))
        fixed = tuple((name, expression(text)) for name, text in settings if text is not None)
        for values in dict.fromkeys([(), fixed]):
            bare = Context((), values, effort, deadline, self.memo)
            goal = bare.normal(written)
            for context in self._contexts(bare, goal):
                if relation == "==":
                    above = by_flow(goal, False, context) or prove(goal, context)
                    below = above and (by_flow(-goal, False, context) or prove(-goal, context))
                    yield below and {"rule": "both", "above": above, "below": below}
                else:
                    yield by_flow(goal, relation == ">", context)
                    yield prove(goal, context, relation == ">")
                    yield under_the_mean(written, relation == ">", context)

    def _contexts(self, bare: Context, goal: sp.Expr) -> Iterator[Context]:
        """Yield the context with more and more of the assumptions, since each one makes every problem larger."""
        facts = _facts(self.theorem.assumptions, bare)
        facts += [replace(fact, every_sigma=True) for fact in _facts(self.theorem.prior_facts, bare)]
        on_x = [fact for fact in facts if names.has_free_x(fact.value)]
        alone = [[fact] for fact in facts if fact not in on_x]
        at_one_y = [fact for fact in facts if not fact.value.has(names.E)]
        spread = _bounded_variance(bare.knowing(*on_x)) if goal.has(names.E, names.information) else []
        choices = [spread, on_x, *alone, [] if goal.has(names.E) else at_one_y, facts]
        yield from (replace(bare, facts=chosen) for chosen in dict.fromkeys(map(tuple, choices)) if chosen)
        # Most statements that come with assumptions need them.
        if not facts or bare.effort == 0:
            yield bare

    def _is_accepted(self, proof: Step | None) -> bool:
        if proof is None:
            return False
        try:
            self.moments = check(self.theorem, {self.index: proof}).needs.moments
        except Rejected:
            return False
        return True


def _facts(assumptions: Iterable[str], context: Context) -> list[Fact]:
    facts = (context.fact(one.value, one.relation, everywhere=one.everywhere) for one in conditions_in(assumptions))
    return [_squared(fact, context) for fact in facts]


def _squared(fact: Fact, context: Context) -> Fact:
    """Turn |g| − c ≥ 0 into g² − c² ≥ 0, which is a polynomial."""
    number, size = fact.value.as_coeff_Add()
    if fact.relation == "==" or number >= 0 or not isinstance(size.as_coeff_Mul()[1], sp.Abs) or size.is_nonpositive:
        return fact
    proof = products([(sp.S.One, [fact, fact]), (-2 * number, [fact])])
    return context.fact(size**2 - number**2, everywhere=fact.everywhere, proof=proof)


def _bounded_variance(context: Context) -> list[Fact]:
    """Return Popoviciu's bound on the variance, which is often all that is needed of bounds on X."""
    support = support_from((fact.value, fact.relation) for fact in context.facts)
    lower, upper = support.lower, support.upper
    if support.atoms and None in (lower, upper):
        lower, upper = sp.Min(*support.atoms), sp.Max(*support.atoms)
    if lower is None or upper is None or (upper - lower).has(sp.Min, sp.Max):
        return []
    # The bound is tight, so a solver finds its proof only if the ends are short fractions. It is written out instead.
    anywhere, offset = context.at_any_y(), names.E(names.X) - (lower + upper) / 2
    between = lemma(anywhere.normal(product := (names.X - lower) * (upper - names.X)), anywhere)
    if between is None:
        return []
    parts = [
        Fact(text_of(names.E(product)), names.E(product), proof=mean_of("E", [replace(between, everywhere=True)])),
        Fact(text_of(offset**2), offset**2, proof=mean_of(None, root=offset)),
    ]
    proof = products((sp.S.One, [part]) for part in parts)
    return [context.fact((upper - lower) ** 2 / 4 - names.variance, everywhere=True, proof=proof)]
