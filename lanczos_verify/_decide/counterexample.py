"""Counterexamples, and the proof that a case is one."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from .._balls.enclosure import CertificationError, Enclosure
from .._language.names import X, depends_on_y, has_free_x
from .._language.parse import Statement, statements, text_of
from ..priors import Discrete, Prior, parse
from ..priors.text import written
from .conditions import conditions_in, is_about_the_setting
from .enclosures import by_enclosures, enclosure, has_moments
from .normal import difference, normal, relation_to_zero, replaced
from .proof.search import ProofSearch
from .question import Question

# Both sides are shown to the first of these that tells them apart.
DIGITS = (8, 16, 32, 60)
OPPOSITES = {"<=": ">", "<": ">=", ">=": "<", ">": "<="}


@dataclass(frozen=True)
class Counterexample:
    """A case that is proved to meet the assumptions and to break a comparison. `y` is None if it plays no part."""

    comparison: Statement
    prior: Prior
    sigma: sp.Expr
    y: sp.Expr | None
    left: Enclosure
    right: Enclosure
    prior_text: str

    @property
    def setting(self) -> str:
        place = "" if self.y is None else f", y = {written(self.y)}"
        return f"{self.prior_text}, σ = {written(self.sigma)}{place}"

    @property
    def command(self) -> str:
        """The command that shows both sides again."""
        sides = [side for side in (self.comparison.left, self.comparison.right) if not side.is_Rational]
        words = ["lanczos-verify", "reference", self.prior_text, "--sigma", written(self.sigma)]
        words += [] if self.y is None else ["--y", written(self.y)]
        words += [word for side in sides or [self.comparison.left] for word in ("--quantity", text_of(side))]
        return shlex.join([*words, "--digits", str(self.left.digits)])

    def to_dict(self) -> dict[str, Any]:
        case = {
            "prior": self.prior_text,
            "sigma": written(self.sigma),
            "y": None if self.y is None else written(self.y),
        }
        sides = {"left": repr(self.left), "right": repr(self.right)}
        return {"comparison": str(self.comparison), **case, **sides, "command": self.command}


def confirmed(
    question: Question, comparison: Statement, prior_text: str, sigma: sp.Expr, y: sp.Expr, deadline: float
) -> Counterexample | None:
    """Return a case as a counterexample, if it is proved to be one."""
    prior = question.prior if question.prior is not None and prior_text == question.prior_text else parse(prior_text)
    case = Question(question.statement, (), prior, sigma, y)
    if question.prior not in (None, prior) or question.sigma not in (None, sigma) or question.y not in (None, y):
        return None
    try:
        is_one = _is_broken(comparison, case, deadline) and all(
            _is_true(needed, case if at_y else replace(case, y=None), deadline)
            for needed, at_y in _requirements(question, comparison, prior)
        )
        if not is_one:
            return None
        for digits in DIGITS:
            left, right = (enclosure(side, case, deadline, digits) for side in (comparison.left, comparison.right))
            if str(left) != str(right) or enclosure(difference(comparison), case, deadline, 2).overlaps(0):
                break
    except ValueError:  # A side has no value in this case, or none that could be certified in time.
        return None
    needs_y = depends_on_y(sp.Tuple(comparison.left, comparison.right))
    needs_y |= any(depends_on_y(one.value) and not one.everywhere for one in question.conditions)
    return Counterexample(comparison, prior, sigma, y if needs_y else None, left, right, prior_text)


def _is_broken(comparison: Statement, case: Question, deadline: float) -> bool:
    holds = by_enclosures(comparison, case, deadline).holds
    if holds is None and comparison.relation in ("<", ">"):
        return _is_true(replace(comparison, relation=OPPOSITES[comparison.relation]), case, deadline)
    return holds is False


def _requirements(question: Question, comparison: Statement, prior: Prior) -> Iterator[tuple[Statement, bool]]:
    """Yield what must be true of a case, each with whether it is needed only at the case's own y."""
    assumed = [one for text in question.assumptions for one in statements(text, about_prior=True)]
    domain = [(needed, True) for needed in comparison.domain]
    domain += [(needed, is_about_the_setting(one)) for one in assumed for needed in one.domain]
    for needed, at_y in dict.fromkeys(domain):
        if not has_free_x(needed):
            value = needed.lhs**2 if needed.rel_op == "!=" else needed.lhs
            yield Statement(value, needed.rel_op.replace("!=", ">"), sp.S.Zero), at_y
    for value, relation, everywhere in conditions_in(question.assumptions):
        for one in _at_each_x(value, relation, prior) if has_free_x(value) else [value]:
            yield Statement(one, relation, sp.S.Zero), not everywhere


def _at_each_x(value: sp.Expr, relation: str, prior: Prior) -> list[sp.Expr]:
    """Return values whose signs settle that of a value at every point of the prior's support."""
    if isinstance(prior, Discrete):
        return [replaced(value, {X: atom}) for atom, weight in zip(prior.atoms, prior.weights, strict=True) if weight]
    polynomial = normal(value).as_poly(X) if relation != "==" else None
    if polynomial is not None and (
        polynomial.degree() == 1 or (polynomial.degree() == 2 and polynomial.LC().is_negative)
    ):
        ends = [polynomial.as_expr().subs(X, end) for end in prior.support]
        if not any(end.has(sp.oo, -sp.oo, sp.nan) for end in ends if end != sp.oo):
            return [end for end in ends if end != sp.oo] + [sp.S.One] * (sp.oo in ends)
    raise CertificationError("an assumption on X cannot be checked for this prior")


def _is_true(comparison: Statement, case: Question, deadline: float) -> bool:
    if (value := normal(difference(comparison))).is_Rational:
        return bool(sp.Rel(value, 0, relation_to_zero(comparison)))
    if (holds := by_enclosures(comparison, case, deadline).holds) is not None:
        return holds
    assert case.prior is not None
    search = ProofSearch(replace(case, statement=str(comparison)).theorem, 0, comparison)
    return search.at(0, deadline) is not None and has_moments(case.prior, search.moments)
