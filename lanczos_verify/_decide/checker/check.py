"""Checking a whole certificate."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .channel import SIGMA, U, cumulant
from .reader import Comparison, Needs, Reader
from .rules import prove, prove_zero
from .scope import Scope
from .values import Level, Rejected, Value

STANDARD_RESULTS = {
    "fisher > 0": "the Fisher information of a density is positive",
    "information >= 0": "mutual information is not negative",
    "log(2*pi*s*f**2) <= -given((y - X)**2)/s": "the posterior's divergence from the prior is not negative",
}
SETTINGS = {"y", "sigma", "s", "snr", "pi", "e", "abs", "sqrt", "exp", "log"}


@dataclass(frozen=True)
class Theorem:
    """A statement with its setting, all as text in Python's syntax.

    An assumption is one comparison. It holds at every y, unless it names only y and the noise: then it says where the
    statement is made.
    """

    statement: str
    assumptions: tuple[str, ...] = ()
    sigma: str | None = None
    y: str | None = None
    prior_facts: tuple[str, ...] = ()
    """Assumptions that hold at every σ too."""


@dataclass(frozen=True)
class Confirmed:
    """What the proofs rest on, besides the assumptions that were given."""

    comparisons: int
    """How many the statement holds, proved or not."""
    needs: Needs
    standard_results: tuple[str, ...]


def check(theorem: Theorem, proofs: Mapping[int, Any]) -> Confirmed:
    """Confirm the proof of each numbered comparison in a statement, or raise `Rejected`."""
    try:
        return _check(theorem, proofs)
    except Rejected:
        raise
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError, SyntaxError, RecursionError) as error:
        raise Rejected(f"it is malformed ({type(error).__name__}: {str(error)[:80]})") from None


def _check(theorem: Theorem, proofs: Mapping[int, Any]) -> Confirmed:
    reader = Reader()
    scope, goals = Scope(reader), reader.comparisons(theorem.statement)
    if any(goal.difference.level == Level.X for goal in goals):
        raise Rejected("the statement has X outside a mean")
    for text, name in STANDARD_RESULTS.items():
        scope = scope.knowing(*Reader().comparisons(text), everywhere=True, every_sigma=True, name=name)
    for text in (*theorem.assumptions, *theorem.prior_facts):
        everywhere = not is_about_the_setting(text)
        with reader.at_every_y(everywhere):
            (comparison,) = reader.comparisons(text)
        for consequence in _without_abs(comparison):
            scope = scope.knowing(consequence, everywhere=everywhere, every_sigma=text in theorem.prior_facts)
    reader.sealed = True
    if theorem.sigma is not None:
        if ">" not in scope.relations(noise := _constant(theorem.sigma, reader)):
            raise Rejected("sigma is not evidently positive")
        scope = scope.binding({SIGMA: noise})
    if theorem.y is not None:
        scope = scope.binding({U: Value.of(cumulant(1)) - _constant(theorem.y, reader)})
    for index, proof in proofs.items():
        goal = goals[index]
        if goal.relation == "==":
            prove_zero(goal.difference, proof, scope)
        elif not prove(goal.difference, proof, scope) and goal.relation == ">":
            raise Rejected("the inequality is strict, but the proof allows equality")
    return Confirmed(len(goals), reader.needs, tuple(sorted(scope.results_used)))


def is_about_the_setting(assumption: str) -> bool:
    return {node.id for node in ast.walk(ast.parse(assumption)) if isinstance(node, ast.Name)} <= SETTINGS


def _without_abs(comparison: Comparison) -> Iterator[Comparison]:
    """Yield a comparison, and from h − |g| ≥ 0 also h − g ≥ 0 and h + g ≥ 0."""
    yield comparison
    for monomial, coefficient in comparison.difference.terms.items():
        match [(item, power) for item, power in monomial if not item.positive]:
            case [(item, 1)] if item.kind == "abs" and coefficient < 0 and comparison.relation != "==":
                weight = Value.of(monomial - {(item, 1)}) * coefficient
                for sign in (1, -1):
                    yield comparison._replace(difference=comparison.difference + weight * (item.argument * sign - item))


def _constant(text: str, reader: Reader) -> Value:
    value = reader.value(text)
    if value.level > Level.CONSTANT:
        raise Rejected(f"{text} is not a constant")
    return value
