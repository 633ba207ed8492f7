"""The rules of proof. Each confirms that a goal is at least 0, and returns whether it is also known to be positive."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

from flint import arb

from . import channel
from .channel import PI, S, X
from .moments import Cell, Parameters, parametrised
from .reader import MOST_ORDER, Comparison, Reader, event_of
from .scope import Scope
from .squares import product_of_facts, squares_term, zero_term
from .values import ONE, Atom, Level, Rejected, Value, absolute, exp, log, total

Step: TypeAlias = dict[str, Any]


def prove(goal: Value, step: Step, scope: Scope) -> bool:
    return RULES[step["rule"]](goal, step, scope)


def prove_zero(goal: Value, step: Step, scope: Scope) -> None:
    if step["rule"] == "both":
        prove(goal, step["above"], scope)
        prove(goal * -1, step["below"], scope)
    elif step["rule"] == "identity":
        scope.require_zero(goal - total(zero_term(term, scope) for term in step["zeros"]), "the two sides differ")
    else:
        raise Rejected(f"the rule {step['rule']} proves no equation")


def _squares(goal: Value, step: Step, scope: Scope) -> bool:
    """A positive multiple of the goal is a sum of terms that are not negative."""
    for lemma in step["lemmas"]:
        inner = scope.at_any_y() if lemma["everywhere"] else scope
        claim = inner.reader.value(lemma["claim"])
        scope = scope.having_proved(claim, prove(claim, lemma["proof"], inner), everywhere=bool(lemma["everywhere"]))
    multiplier, positive = product_of_facts(step["multiplier"], scope)
    if not positive:
        raise Rejected("the multiplier may be 0")
    terms = [squares_term(term, scope) for term in step["terms"]]
    rest = multiplier * goal - total([*(value for value, _ in terms), *(zero_term(z, scope) for z in step["zeros"])])
    scope.require_zero(rest, "a sum of squares does not add up to its goal")
    return any(positive for _, positive in terms)


def _constant(goal: Value, step: Step, scope: Scope) -> bool:
    """Ball arithmetic shows that a constant is positive."""
    if not _ball(scope.resolved(goal)) > 0:
        raise Rejected("a constant is not certainly positive")
    return True


def _tangent(goal: Value, step: Step, scope: Scope) -> bool:
    """exp(g) ≥ 1 + g."""
    argument = scope.reader.value(step["of"])
    scope.require_zero(exp(argument) - argument - 1 - goal, "the goal is not exp(g) - 1 - g")
    return False


def _cases(goal: Value, step: Step, scope: Scope) -> bool:
    """abs(g) is g where g ≥ 0, and −g where g ≤ 0."""
    inner = scope.reader.value(step["of"]).signed
    (size,) = absolute(inner).atoms
    if inner.level == Level.X:
        raise Rejected("cases cannot depend on X")
    outcomes = [
        prove(goal, step[name], scope.binding({size: signed}).knowing(Comparison(signed, ">=")))
        for name, signed in (("positive", inner), ("negative", inner * -1))
    ]
    return all(outcomes)


def _increasing(goal: Value, step: Step, scope: Scope) -> bool:
    """A ≥ B follows from exp A ≥ exp B; from log A ≥ log B; or from A ≥ 0 and A^n ≥ B^n."""
    greater, lesser = scope.reader.value(step["greater"]), scope.reader.value(step["lesser"])
    scope.require_zero(greater - lesser - goal, "the two sides do not make up the goal")
    if step["function"] == "exp":
        return prove(exp(greater) - exp(lesser), step["proof"], scope)
    if step["function"] == "log":
        if not all(">" in scope.relations(side) for side in (greater, lesser)):
            raise Rejected("a side may have no logarithm")
        return prove(log(greater) - log(lesser), step["proof"], scope)
    power = _whole_number(step["function"])
    prove(greater, step["sign"], scope)
    return prove(greater**power - lesser**power, step["proof"], scope)


def _moments(goal: Value, step: Step, scope: Scope) -> bool:
    """The goal holds for the moments of every law on the prior's support."""
    cuts = [event_of(*scope.reader.comparisons(text))[0] for text in step["cuts"]]
    if step["atoms"]:
        points = [_bound(text, scope) for text in step["atoms"]]
        prove_zero(math.prod((Value.of(X) - point for point in points), start=ONE), step["on_atoms"], scope)
        cells, cuts = [Cell(point, point) for point in points], []
    else:
        ends: dict[str, Value | None] = {"lower": None, "upper": None}
        for name, sign in (("lower", 1), ("upper", -1)):
            if step[name] is not None:
                ends[name] = end = _bound(step[name]["bound"], scope)
                prove((Value.of(X) - end) * sign, step[name]["proof"], scope)
        places = [(cut.bound.number, cut.strict) for cut in cuts]
        if any(number is None for number, _ in places) or places != sorted(set(places)):
            raise Rejected("the cuts are not increasing numbers")
        edges = [ends["lower"], *(cut.bound for cut in cuts), ends["upper"]]
        cells = [Cell(lower, upper) for lower, upper in pairwise(edges)]
    parameters = Parameters()
    scope = scope.binding(parametrised(cells, cuts, _whole_number(step["order"]), parameters))
    for value in parameters.nonnegative:
        scope = scope.knowing(Comparison(value, ">="))
    return prove(goal, step["proof"], replace(scope, reader=replace(scope.reader, parameters=parameters.names)))


def _flow(goal: Value, step: Step, scope: Scope) -> bool:
    """The goal grows with snr, and tends to a limit that is not negative as snr → 0."""
    if goal.level >= Level.Y:
        raise Rejected("only a statement about averages can be followed in snr")
    # From here on σ varies, so only what does not depend on it is still known.
    facts = {key: [fact for fact in known if fact.every_sigma or _is_fixed(key)] for key, known in scope.facts.items()}
    conditions = {condition for condition in scope.reader.conditions if _is_fixed(condition.value)}
    scope = Scope(Reader(conditions, sealed=True, needs=scope.reader.needs), facts, {}, scope.results_used)
    for lemma in step["positive"]:
        claim = scope.reader.value(lemma["claim"])
        if not prove(claim, lemma["proof"], scope):
            raise Rejected(f"{lemma['claim']} may be 0")
        scope = scope.having_proved(claim, True)
    slope = scope.reader.require_defined(channel.d_s(scope.reader.require_defined(goal)) * S * S * -1)
    limit = channel.limit_in_noise(goal)
    if not (limit.is_zero() or _ball(limit) > 0):
        raise Rejected("the limit in strong noise is not certainly 0 or more")
    scope.reader.needs.moments = max(scope.reader.needs.moments, 2, _highest_order(goal))
    return prove(slope, step["proof"], scope)


RULES: dict[str, Callable[[Value, Step, Scope], bool]] = {
    "squares": _squares,
    "constant": _constant,
    "tangent": _tangent,
    "cases": _cases,
    "increasing": _increasing,
    "moments": _moments,
    "flow": _flow,
}


def _whole_number(number: object) -> int:
    if not (isinstance(number, int) and 1 <= number <= MOST_ORDER):
        raise Rejected(f"{number!r} is not a usable order")
    return number


def _bound(text: str, scope: Scope) -> Value:
    bound = scope.reader.value(text)
    if bound.level >= Level.Y:
        raise Rejected("a bound on X cannot depend on y")
    return bound


def _is_fixed(value: Value) -> bool:
    """Whether a value is the same at every y and σ."""
    simple = all(
        item.kind in ("X", "sigma", "average", "whole") or item.level == Level.CONSTANT for item in value.atoms
    )
    try:
        return simple and channel.d_y(value).is_zero() and channel.d_s(value).is_zero()
    except Rejected:
        return False


def _highest_order(value: Value) -> int:
    """Return how many moments of X make each average in a value tend to its limit."""

    def of_atom(item: Atom) -> int:
        if item.kind == "average":
            return int(sum(part.argument * power for part, power in item.argument))
        return _highest_order(item.argument) if isinstance(item.argument, Value) else 0

    return max(map(of_atom, value.atoms), default=0)


def _ball(value: Value) -> arb:
    def of_atom(item: Atom, power: int | Fraction) -> arb:
        if item.level > Level.CONSTANT:
            raise Rejected("a quantity is not a constant")
        functions = {"whole": arb, "abs": abs, "exp": arb.exp, "log": arb.log}
        base = arb.pi() if item is PI else functions[item.kind](_ball(item.argument))
        return base**power.numerator if power.denominator == 1 else base ** (arb(power.numerator) / power.denominator)

    terms = (math.prod((of_atom(*pair) for pair in m), start=arb(number)) for m, number in value.terms.items())
    return sum(terms, arb(0))
