"""Writing sums of squares in the form that the checker reads."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import sympy as sp

from ..._language.parse import text_of
from .context import Context, Fact, Step
from .gram import Block, Matrix, Terms, gram_matrices

MOST_PRUNED = 16


@dataclass(frozen=True)
class Factor:
    """The matrix of mean(facts·b_i·b_j), where the mean is "E", "given" or None."""

    mean: str | None
    facts: Sequence[Fact]
    basis: Callable[[int], sp.Expr]


@dataclass(frozen=True)
class Candidate:
    """A term that a sum of squares may use. If `zero_sign` is not 0, it is ± a multiple of a fact that is 0."""

    block: Block
    factors: Sequence[Factor]
    zero_sign: int = 0


def multiples_of_zero(terms: Terms, mean: str | None, zero: Fact, times: sp.Expr) -> list[Candidate]:
    signed = {1: terms, -1: {key: -value for key, value in terms.items()}}
    factor = Factor(mean, [zero], lambda _: times)
    return [Candidate(Block(1, lambda *_, s=sign: signed[s]), [factor], sign) for sign in signed]


def sum_of_squares(
    target: Terms, candidates: Sequence[Candidate], strict: bool, context: Context, multiplier: Sequence[Fact] = ()
) -> Step | None:
    """Write the target, which is the goal times the multiplier, in terms of the candidates."""
    grams = gram_matrices(target, [candidate.block for candidate in candidates], strict, context.deadline)
    if grams is None:
        return None
    grams, candidates = _fewest(target, grams, list(candidates), strict, context)
    terms, used = [], list(multiplier)
    zeros: dict[tuple[str | None, str], sp.Expr] = {}
    for candidate, gram in zip(candidates, grams, strict=True):
        kept = [i for i in range(gram.nrows()) if gram[i, i]]
        if kept and candidate.zero_sign:
            (factor,) = candidate.factors
            key = factor.mean, factor.facts[0].text
            zeros[key] = zeros.get(key, 0) + candidate.zero_sign * sp.Rational(str(gram[0, 0])) * factor.basis(0)
        elif kept:
            used += [fact for factor in candidate.factors for fact in factor.facts]
            factors = [_factor(one.mean, one.facts, map(one.basis, kept)) for one in candidate.factors]
            terms.append({"gram": [[str(gram[i, j]) for j in kept] for i in kept], "factors": factors})
    written = [{"mean": mean, "zero": zero, "times": text_of(times)} for (mean, zero), times in zeros.items() if times]
    return _squares(used, multiplier, terms) | {"zeros": written}


def _fewest(
    target: Terms, grams: list[Matrix], candidates: list[Candidate], strict: bool, context: Context
) -> tuple[list[Matrix], list[Candidate]]:
    """The solver uses every term that it can. For a small proof, drop those that the others make up for."""
    used = [(gram, one) for gram, one in zip(grams, candidates, strict=True) if any(gram.entries())]
    if len(used) > 1 and sum(one.block.size for _, one in used) <= MOST_PRUNED:
        for _, spare in reversed(list(used)):
            others = [one for _, one in used if one is not spare]
            if found := gram_matrices(target, [one.block for one in others], strict, context.deadline):
                used = list(zip(found, others, strict=True))
    return [gram for gram, _ in used], [one for _, one in used]


def products(
    terms: Iterable[tuple[sp.Expr, Sequence[Fact]]], multiplier: Sequence[Fact] = (), lemmas: Sequence[Fact] = ()
) -> Step:
    """The goal, times the multiplier, is a sum of products of facts, each times a rational that is positive."""
    terms = list(terms)
    written = [{"gram": [[str(number)]], "factors": [_factor(None, facts, [sp.S.One])]} for number, facts in terms]
    return _squares([*lemmas, *multiplier, *(fact for _, facts in terms for fact in facts)], multiplier, written)


def mean_of(mean: str | None, facts: Sequence[Fact] = (), root: sp.Expr = sp.S.One) -> Step:
    """The goal is mean(facts·root²)."""
    return _squares(facts, [], [{"gram": [["1"]], "factors": [_factor(mean, facts, [root])]}])


def _factor(mean: str | None, facts: Sequence[Fact], basis: Iterable[sp.Expr]) -> Step:
    return {"mean": mean, "facts": [fact.text for fact in facts], "basis": list(map(text_of, basis))}


def _squares(used: Sequence[Fact], multiplier: Sequence[Fact], terms: list[Step]) -> Step:
    lemmas = [
        {"claim": fact.text, "proof": fact.proof, "everywhere": fact.everywhere}
        for fact in dict.fromkeys(used)
        if fact.proof is not None
    ]
    return {
        "rule": "squares",
        "lemmas": lemmas,
        "multiplier": [f.text for f in multiplier],
        "terms": terms,
        "zeros": [],
    }
