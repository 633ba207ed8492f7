"""Comparisons under one prior and one σ, in ball arithmetic."""

import math
from collections.abc import Iterator

import sympy as sp

from .._balls.enclosure import CertificationError, Enclosure
from .._balls.precision import working
from .._language import names
from .._language.parse import Statement
from .._language.reduce import reduce_checked
from .._reference.certify import Evaluation
from .._reference.exact import exact_cumulants
from .._reference.local import Channel
from .._reference.sign import Sign, prove_positive
from .._reference.tails import has_moment
from ..priors import Discrete, Exponential, Gamma, Laplace, Normal, Prior, Uniform
from .conditions import conditions_in
from .normal import difference, normal, relation_to_zero, replaced
from .question import Question

ENCLOSURE = {"rule": "enclosure"}
"""The proof that says: compute it again."""
DIGITS = 6
FAR = sp.Integer(10**6)


def enclosure(value: sp.Expr, question: Question, deadline: float, digits: int = DIGITS) -> Enclosure:
    assert question.prior is not None
    return Evaluation([reduce_checked(value)], question.prior, question.sigma, deadline).at(question.y, digits)[0]


def by_enclosures(comparison: Statement, question: Question, deadline: float) -> Sign:
    """Settle a comparison at the question's y, or on its range of y. Other assumptions are not used."""
    value, relation = difference(comparison), relation_to_zero(comparison)
    if question.prior is None or question.sigma is None or not _has_both_sides(comparison, question, deadline):
        return Sign(None)
    reduced = reduce_checked(value)
    if not is_one_number(comparison, question):
        ends, strict = _range_of_y(question), relation == ">"
        if relation == "==":
            return Sign(None)
        return prove_positive(reduced, question.prior, question.sigma, *ends, strict=strict, deadline=deadline)
    try:
        found = _exact_value(normal(value), question) if not reduced.moments else None
        found = enclosure(value, question, deadline, 2) if found is None else found
        return Sign(bool(found == 0 if relation == "==" else found > 0 if relation == ">" else found >= 0), question.y)
    except CertificationError:
        return Sign(None)


def _has_both_sides(comparison: Statement, question: Question, deadline: float) -> bool:
    """Whether the averages that cancel in the difference exist. Enclosing the difference vouches for the others."""
    cancelled = comparison.formula.atoms(names.E) - difference(comparison).atoms(names.E)
    try:
        for average in cancelled:
            enclosure(average, question, deadline, 2)
    except ValueError:
        return False
    return not any(why_no_value(comparison, question))


def require_prior_to_fit(question: Question, deadline: float) -> None:
    """Refuse a prior that is proved to break an assumption about the prior alone, since anything would then hold."""
    prior = question.prior
    if prior is None:
        return
    case = Question(question.statement, (), prior, question.sigma or sp.S.One, sp.S.Zero)
    for text in question.assumptions:
        for value, relation, _ in conditions_in([text]):
            is_steady = question.sigma is not None or value.free_symbols <= {names.X, names.variance}
            if not is_steady or names.depends_on_y(value) or value.has(names.D):
                continue
            points = _support_points(prior) if names.has_free_x(value) else [names.X]
            values = [replaced(value, {names.X: x}) for x in points]
            if any(by_enclosures(Statement(v, relation, sp.S.Zero), case, deadline).holds is False for v in values):
                raise ValueError(f"the prior {question.prior_text} breaks the assumption {text}; leave one of them out")


def _support_points(prior: Prior) -> list[sp.Expr]:
    """Return some points of a prior's support."""
    if isinstance(prior, Discrete):
        return [atom for atom, weight in zip(prior.atoms, prior.weights, strict=True) if weight]
    if not isinstance(prior, Uniform | Normal | Laplace | Exponential | Gamma):
        return []
    lower, upper = prior.support
    low, high = max(lower, min(upper, 0) - FAR), min(upper, max(lower, 0) + FAR)
    return [low + (high - low) * share for share in (1 / FAR**2, sp.S.Half, 1 - 1 / FAR**2)]


def is_one_number(comparison: Statement, question: Question) -> bool:
    """Whether the question leaves nothing in a comparison to vary."""
    has_y = question.y is not None or not names.depends_on_y(reduce_checked(difference(comparison)).expression)
    return question.prior is not None and question.sigma is not None and has_y


def _exact_value(value: sp.Expr, question: Question) -> sp.Expr | None:
    """Return a value that is rational for a plain reason, since no ball can show that it is exactly 0."""
    prior, orders = question.prior, {symbol: names.cumulant_order(symbol) for symbol in value.free_symbols}
    known = {names.sigma: question.sigma} | ({} if question.y is None else {names.y: question.y})
    # The posterior is the prior if every atom is equally far from y.
    is_unmoved = isinstance(prior, Discrete) and len({(atom - (question.y or 0)) ** 2 for atom in prior.atoms}) == 1
    if prior is not None and is_unmoved and question.y is not None and any(orders.values()):
        cumulants = exact_cumulants(prior, question.y, question.sigma, max(filter(None, orders.values())))
        known |= {symbol: sp.cancel(cumulants[order - 1]) for symbol, order in orders.items() if order}
    result = value if value.has(names.E, names.given) else value.xreplace(known)
    return result if result.is_Rational else None


def has_moments(prior: Prior, count: int) -> bool:
    with working(64):
        return not count or has_moment(Channel(prior.measure, sp.S.One, math.inf), sp.Integer(count))


def why_no_value(comparison: Statement, question: Question) -> Iterator[str]:
    count = max(reduce_checked(side).moments for side in (comparison.left, comparison.right))
    if question.prior is not None and not has_moments(question.prior, count):
        yield f"{comparison} needs E|X|^{count}, which this prior is not shown to have."


def _range_of_y(question: Question) -> tuple[sp.Expr, sp.Expr]:
    lower, upper = -sp.oo, sp.oo
    for value, _, _ in question.conditions:
        rest, term = value.as_independent(names.y, as_Add=True)
        if rest.is_number and (slope := term / names.y).is_number and slope.is_nonzero:
            lower, upper = (max(lower, -rest / slope), upper) if slope > 0 else (lower, min(upper, -rest / slope))
    return (lower, upper) if lower < upper else (-sp.oo, sp.oo)
