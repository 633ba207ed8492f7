"""Settling a statement: the searches for a proof and for a counterexample take turns, and try harder each time."""

import time
from collections.abc import Iterable
from contextlib import suppress

from estimators._numerics.blas import one_blas_thread
from estimators.arguments import positive_number

from .._language.parse import Source
from .._theory.time_limit import OutOfTime, within
from ..priors.base import PriorLike
from .counterexample import Counterexample
from .enclosures import ENCLOSURE, by_enclosures, has_moments, is_one_number, require_prior_to_fit, why_no_value
from .proof.context import Step
from .proof.search import EFFORTS, ProofSearch
from .question import Question, Setting, asked
from .refutation.refute import AmongAllPriors, UnderOnePrior
from .verdict import Verdict

# Rounds of the search for a counterexample: before any proof is tried, and after each effort at one.
FIRST_ROUNDS = 3
ROUNDS = (12, 40, 400)
# Half of this share of the time is kept for a step that is under way, and half for the verdict.
SPARE_SHARE = 0.1


def decide(
    statement: Source,
    assume: Source | Iterable[Source] | None = None,
    prior: PriorLike | str | None = None,
    sigma: Setting = None,
    y: Setting = None,
    seconds: float = 30,
) -> Verdict:
    """Prove or refute a statement of the language, for every prior, σ and y, or for those given.

    `sigma` and `y` are each a number or a range (lower, upper). An assumption bounds X, or holds at every y.

    >>> decide("mmse <= s").outcome
    'holds'
    >>> decide("kappa_3 <= 0.77", assume="abs(X) <= 1").outcome
    'holds'
    >>> decide("kappa_2 <= s").counterexample.prior
    Discrete([-1, 2], [0.5, 0.5])
    """
    start, seconds = time.monotonic(), positive_number("seconds", seconds)
    spare = SPARE_SHARE * seconds / 2
    attempt = _Attempt(asked(statement, assume, prior, sigma, y), start + seconds - 2 * spare, spare)
    with one_blas_thread(), suppress(OutOfTime):
        # The searches watch the clock themselves. This stops one long step of SymPy's.
        within(max(attempt.deadline + spare - time.monotonic(), 0), attempt.run, time.monotonic)
    return attempt.verdict()


class _Attempt:
    def __init__(self, question: Question, deadline: float, spare: float) -> None:
        self.question, self.deadline, self.spare = question, deadline, spare
        self.proofs: dict[int, Step] = {}
        self.counterexample: Counterexample | None = None
        self.provers: dict[int, ProofSearch] = {}
        self.refuters: dict[int, AmongAllPriors | UnderOnePrior] = {}
        self.efforts = 0

    @property
    def open(self) -> list[int]:
        is_over = self.counterexample is not None or time.monotonic() > self.deadline
        return [] if is_over else [index for index in range(len(self.question.comparisons)) if index not in self.proofs]

    def run(self) -> None:
        question = self.question
        require_prior_to_fit(question, self._share(1 / 3))
        for index in self.open:
            self.provers[index] = ProofSearch(question.theorem, index, question.comparisons[index])
            self._accept(index, self.provers[index].identity())
        self._enclose([index for index in self.open if is_one_number(question.comparisons[index], question)])
        self._refute(FIRST_ROUNDS if question.prior is None else 1)
        for effort, rounds in zip(EFFORTS, ROUNDS, strict=True):
            for index in self.open:
                self.efforts = effort + 1
                self._accept(
                    index, self.provers[index].at(effort, self._share(1 / 2 if effort < EFFORTS[-1] else 2 / 3))
                )
            self._enclose(self.open if effort == 0 else [])
            self._refute(rounds)

    def _enclose(self, indexes: list[int]) -> None:
        for index in indexes:
            if by_enclosures(self.question.comparisons[index], self.question, self._share(2 / 3)).holds:
                self.proofs[index] = ENCLOSURE

    def _refute(self, rounds: int) -> None:
        for _ in range(rounds):
            for index in self.open:
                # Under one prior a round is a branch and bound, which may not end.
                deadline = self.deadline if self.question.prior is None else self._share(1 / 3)
                self.counterexample = self.counterexample or self._refuter(index).round(deadline)

    def verdict(self) -> Verdict:
        if self.counterexample is not None:
            return Verdict(self.question, counterexample=self.counterexample)
        if len(self.proofs) == len(self.question.comparisons):
            return Verdict(self.question, certificate=[self.proofs[index] for index in sorted(self.proofs)])
        return Verdict(self.question, tried=tuple(self._what_was_tried()))

    def _accept(self, index: int, proof: Step | None) -> None:
        prior = self.question.prior
        if proof is not None and (prior is None or has_moments(prior, self.provers[index].moments)):
            self.proofs[index] = proof

    def _refuter(self, index: int) -> AmongAllPriors | UnderOnePrior:
        if index not in self.refuters:
            kind = AmongAllPriors if self.question.prior is None else UnderOnePrior
            self.refuters[index] = kind(self.question, self.question.comparisons[index])
        return self.refuters[index]

    def _share(self, share: float) -> float:
        """Return the deadline that gives one step a share of the time that is left."""
        return self.deadline - (1 - share) * (self.deadline - time.monotonic())

    def _what_was_tried(self) -> Iterable[str]:
        for index, comparison in enumerate(self.question.comparisons):
            if index in self.proofs:
                yield f"{comparison} was proved."
                continue
            refuter = self.refuters.get(index)
            yield from why_no_value(comparison, self.question)
            reach = ("no", "small", "small and medium", "small, medium and large")[self.efforts]
            yield f"No proof of {comparison} was found, with {reach} sums of squares tried."
            yield f"No counterexample was confirmed among {refuter.tried if refuter else 0:,} cases."
            if refuter and (closest := refuter.closest(self.deadline + self.spare)):
                yield f"The closest was {closest}."
        if time.monotonic() > self.deadline:
            yield "The time ran out; more seconds may settle it."
