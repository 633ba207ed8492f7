"""What `decide` returns, and its form as JSON."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import sympy as sp

from .._language.names import depends_on_y
from .._language.parse import restriction, text_of
from .checker.check import Confirmed, check
from .checker.reader import Needs
from .checker.values import Rejected
from .counterexample import Counterexample, confirmed
from .enclosures import ENCLOSURE, by_enclosures, has_moments, require_prior_to_fit
from .explanation import explained
from .lines import Line, as_markdown, as_text
from .proof.context import Step
from .question import Question, number

FORMAT = "lanczos-verify verdict"
VERSION = 1


@dataclass(frozen=True, repr=False)
class Verdict:
    """`certificate` has one proof for each comparison in the statement."""

    question: Question
    certificate: list[Step] | None = None
    counterexample: Counterexample | None = None
    tried: tuple[str, ...] = ()

    @property
    def outcome(self) -> Literal["holds", "refuted", "undecided"]:
        return "holds" if self.certificate is not None else "refuted" if self.counterexample else "undecided"

    @cached_property
    def assumes(self) -> tuple[str, ...]:
        """All that a verdict of `holds` rests on, besides its certificate and the assumptions that were given."""
        if self.certificate is None:
            return ()
        question, exact = self.question, _checked(self.question, self.certificate)
        found = [f"{needed}, for both sides to be defined" for needed in _domain(question, self.certificate, exact)]
        if question.prior is None and exact.needs.moments:
            found.append(f"E|X|^{exact.needs.moments} is finite")
        # A finite E|X| bounds the entropy.
        if exact.needs.information and not (exact.needs.moments or (question.prior and has_moments(question.prior, 1))):
            found.append("the information is finite")
        if exact.needs.other_averages:
            found.append("each average in the statement and the proof exists")
        if any(proof != ENCLOSURE for proof in self.certificate) and question.theorem.prior_facts:
            found.append(f"this prior has {', '.join(question.theorem.prior_facts)}")
        return (*found, *exact.standard_results)

    @cached_property
    def lines(self) -> list[Line]:
        """The verdict as prose and formulas, for whoever typesets it."""
        return explained(self.question, self.certificate, self.counterexample, self.tried, self.assumes)

    @property
    def summary(self) -> str:
        """The outcome and its evidence, on one line."""
        if case := self.counterexample:
            return f"refuted by {case.setting}, where the sides are {case.left} and {case.right}"
        if self.certificate is None:
            return f"undecided. {' '.join(self.tried)}"
        exact = all(proof != ENCLOSURE for proof in self.certificate)
        return f"holds, by {'a certificate in exact rationals' if exact else 'ball arithmetic'}"

    def __bool__(self) -> bool:
        """Undecided is not a pass, so `assert decide(...)` fails unless the statement is proved."""
        return self.outcome == "holds"

    def __str__(self) -> str:
        return as_text(self.lines)

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        return as_markdown(self.lines)

    def to_dict(self) -> dict[str, Any]:
        evidence: dict[str, Any] = {
            "assumes": list(self.assumes),
            "certificate": self.certificate,
            "counterexample": self.counterexample and self.counterexample.to_dict(),
            "tried": list(self.tried),
        }
        return {"format": FORMAT, "version": VERSION, **self.question.to_dict(), "outcome": self.outcome, **evidence}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, ensure_ascii=False)


def check_verdict(stored: str | bytes | dict[str, Any]) -> Verdict:
    """Confirm a verdict's JSON without searching. If its evidence fails, the result is undecided and says why."""
    try:
        fields = stored if isinstance(stored, dict) else json.loads(stored)
        if fields["format"] != FORMAT:
            raise KeyError("format")
        if fields["version"] != VERSION:
            raise ValueError(f"the verdict has version {fields['version']!r}; upgrade lanczos-verify to check it")
        question = Question.from_dict(fields)
        require_prior_to_fit(question, math.inf)
        if fields["outcome"] == "holds":
            return _with_certificate(question, fields["certificate"])
        if fields["outcome"] == "refuted":
            return _with_counterexample(question, fields["counterexample"])
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(
            f"this is not a whole verdict from `decide --json` ({type(error).__name__}: {error})"
        ) from None
    return Verdict(question, tried=("The stored verdict has no evidence to check.",))


def _with_certificate(question: Question, certificate: list[Step]) -> Verdict:
    try:
        if len(certificate) != len(question.comparisons):
            raise Rejected("it does not have one proof for each comparison")
        needs = _checked(question, certificate).needs
        if question.prior is not None and not has_moments(question.prior, needs.moments):
            raise Rejected(f"the prior is not shown to have {needs.moments} moments")
        for comparison, proof in zip(question.comparisons, certificate, strict=True):
            if proof == ENCLOSURE and not by_enclosures(comparison, question, math.inf).holds:
                raise Rejected(f"ball arithmetic does not confirm {comparison}")
    except Rejected as error:
        return Verdict(question, tried=(f"The certificate is rejected: {error}.",))
    return Verdict(question, certificate=certificate)


def _with_counterexample(question: Question, case: dict[str, Any]) -> Verdict:
    sigma, y = number("sigma", case["sigma"]), sp.S.Zero if case["y"] is None else number("y", case["y"])
    for comparison in question.comparisons if sigma.is_positive else ():
        if found := confirmed(question, comparison, str(case["prior"]), sigma, y, math.inf):
            return Verdict(question, counterexample=found)
    return Verdict(question, tried=("The counterexample is rejected: it is not proved to be one.",))


def _checked(question: Question, certificate: list[Step]) -> Confirmed:
    exact = {index: proof for index, proof in enumerate(certificate) if proof != ENCLOSURE}
    if not exact:
        return Confirmed(len(certificate), Needs(), ())
    result = check(question.theorem, exact)
    if result.comparisons != len(certificate):
        raise Rejected("it does not have one proof for each comparison")
    return result


def _domain(question: Question, certificate: list[Step], exact: Confirmed) -> list[str]:
    """Return what the checker took for granted, or the language if ball arithmetic was used, unless it is evident."""
    found = []
    for text, relation, everywhere in exact.needs.domain:
        for needed in restriction(text, relation):
            place = " at every y" if everywhere and depends_on_y(needed.lhs) else ""
            found.append(f"{text_of(needed.lhs)} {relation} 0{place}")
    for comparison, proof in zip(question.comparisons, certificate, strict=True):
        found += [f"{text_of(needed.lhs)} {needed.rel_op} 0" for needed in comparison.domain if proof == ENCLOSURE]
    return list(dict.fromkeys(found))
