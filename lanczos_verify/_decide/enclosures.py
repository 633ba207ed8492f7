"""Comparisons under one prior and one σ, in ball arithmetic."""

import sympy as sp

from .._balls.enclosure import CertificationError, Enclosure
from .._language import names
from .._language.parse import Statement
from .._language.reduce import reduce_checked
from .._reference.certify import Evaluation
from .._reference.sign import Sign, prove_positive
from ..priors import Prior
from .normal import difference, normal, relation_to_zero
from .question import Question

ENCLOSURE = {"rule": "enclosure"}
"""The proof that says: compute it again."""
DIGITS = 6


def enclosure(value: sp.Expr, question: Question, deadline: float, digits: int = DIGITS) -> Enclosure:
    assert question.prior is not None
    return Evaluation([reduce_checked(value)], question.prior, question.sigma, deadline).at(question.y, digits)[0]


def by_enclosures(comparison: Statement, question: Question, deadline: float) -> Sign:
    """Settle a comparison at the question's y, or on its range of y. Other assumptions are not used."""
    value, relation = difference(comparison), relation_to_zero(comparison)
    if question.prior is None or question.sigma is None:
        return Sign(None)
    try:
        if question.y is not None or not names.depends_on_y(reduce_checked(value).expression):
            # The normal form has no terms left to cancel, but it does not show whether each side exists.
            Evaluation([reduce_checked(value)], question.prior, question.sigma, deadline)
            found = enclosure(
                value if value.has(names.f) or not normal(value).is_Rational else normal(value), question, deadline, 2
            )
            return Sign(found == 0 if relation == "==" else found > 0 if relation == ">" else found >= 0, question.y)
    except CertificationError:
        return Sign(None)
    if relation == "==":
        return Sign(None)
    ends = _range_of_y(question)
    return prove_positive(
        reduce_checked(value), question.prior, question.sigma, *ends, strict=relation == ">", deadline=deadline
    )


def has_moments(prior: Prior, count: int) -> bool:
    try:
        Evaluation([reduce_checked(names.E(names.y**count))], prior, sp.S.One)
    except CertificationError:
        return False
    return True


def _range_of_y(question: Question) -> tuple[sp.Expr, sp.Expr]:
    lower, upper = -sp.oo, sp.oo
    for value, _, _ in question.conditions:
        rest, term = value.as_independent(names.y, as_Add=True)
        if rest.is_number and (slope := term / names.y).is_number and slope.is_nonzero:
            lower, upper = (max(lower, -rest / slope), upper) if slope > 0 else (lower, min(upper, -rest / slope))
    return (lower, upper) if lower < upper else (-sp.oo, sp.oo)
