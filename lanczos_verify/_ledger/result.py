"""What running claims gives back."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sympy as sp

from .._decide.verdict import Verdict
from .claim import EVIDENCE, Claim, Evidence, Outcome
from .printing import one_line
from .step import Step, with_witness

COLUMNS = ("claim", "outcome", "evidence", "faults rejected")
OWN_TOPIC = "Your claims"
OWN_LABEL = " (author's label)"
SHORT = 100


@dataclass(frozen=True)
class FaultResult:
    """A planted fault, and the step that rejected it or the reason why none did."""

    description: str
    rejected: bool
    words: str
    witness: tuple[sp.Basic, ...] = ()
    verdict: Verdict | None = None

    @property
    def reason(self) -> str:
        return with_witness(self.words, self.witness)


@dataclass(frozen=True, repr=False)
class Result:
    """One claim's outcome on this run. `reason` explains any outcome but "holds".

    `print` gives the derivation step by step, and a notebook typesets it.
    """

    claim: Claim
    outcome: Outcome
    reason: str
    steps: tuple[Step, ...]
    faults: tuple[FaultResult, ...]
    seconds: float
    topic: str | None = None
    """The title under which a built-in claim stands. A user's own claim has none."""
    evidence: Evidence | None = None
    """The author's label, or for a statement, what its verdict rests on. An undecided statement has none."""

    @property
    def verdict(self) -> Verdict | None:
        """What `decide` found, for a claim that is a statement."""
        return self.steps[0].verdict if self.claim.is_statement and self.steps else None

    @property
    def rests_on_author(self) -> bool:
        """Whether only a user's word ties the tests to the statement and to its label."""
        return self.topic is None and not self.claim.is_statement

    def tested(self) -> list[str]:
        """Return, as text, each relation or condition that was tested."""
        return [line for step in self.steps for line in (*map(one_line, step.tested), step.code) if line]

    @property
    def faults_rejected(self) -> int:
        return sum(fault.rejected for fault in self.faults)

    @property
    def ok(self) -> bool:
        """Whether the outcome is the recorded one."""
        return self.outcome == self.claim.expected

    def details(self) -> list[tuple[str, str]]:
        """Return the labelled lines that stand between the statement and the steps."""
        claim = self.claim
        evidence = f"{self.evidence} ({EVIDENCE[self.evidence]})" if self.evidence else ""
        tested = ""
        if self.rests_on_author:
            evidence = f"the author's label is {evidence}"
            tested = f"{self._tests()}. That this settles the statement is the author's word."
        elif claim.is_statement and evidence:
            evidence += ", from the verdict"
            tested = (
                "the statement itself. The words before it are the author's." if claim.about and not self.topic else ""
            )
        lines = [
            ("Outcome", self.outcome + ("" if self.ok else f", but recorded as {claim.expected}")),
            ("Because", self.reason),
            ("Evidence", evidence),
            ("Tested", tested),
            ("Scope", claim.scope),
            ("Assumes", "" if claim.is_statement else "; ".join(claim.assumptions)),
        ]
        return [(label, text) for label, text in lines if text]

    def row(self) -> tuple[str, str, str, str]:
        """Return the cells under `COLUMNS`."""
        evidence = f"{self.evidence or 'none'}{OWN_LABEL if self.rests_on_author else ''}"
        return self.claim.id, self.outcome, evidence, f"{self.faults_rejected}/{len(self.faults)}"

    def as_dict(self) -> dict[str, Any]:
        return {
            "id": self.claim.id,
            "statement": self.claim.statement,
            "outcome": self.outcome,
            "evidence": self.evidence,
            "faults_rejected": self.faults_rejected,
            "topic": self.topic or OWN_TOPIC,
            "expected": self.claim.expected,
            "reason": self.reason,
            "assumptions": list(self.claim.assumptions),
            "scope": self.claim.scope,
            "faults": [
                {"description": fault.description, "rejected": fault.rejected, "reason": fault.reason}
                for fault in self.faults
            ],
            "seconds": round(self.seconds, 3),
            **({"evidence_by": "author", "tested": self.tested()} if self.rests_on_author else {}),
            **({"evidence_by": "verdict", "about": self.claim.about} if self.claim.is_statement else {}),
            **({} if self.verdict is None else {"verdict": self.verdict.to_dict()}),
        }

    def __repr__(self) -> str:
        faults = f"{self.faults_rejected} of {len(self.faults)} faults rejected"
        evidence: str = self.evidence or "no evidence"
        if self.rests_on_author:
            evidence = f"author's label: {evidence}; tested: {self._tests()}"
        return f"{self.claim.id}: {self.outcome} ({evidence}; {faults})"

    def _tests(self) -> str:
        first, *others = self.tested() or ["nothing"]
        return (first if len(first) <= SHORT else f"{first[:SHORT]}…") + (f", and {len(others)} more" if others else "")

    def __str__(self) -> str:
        from .terminal import derivation, plain

        return plain(derivation(self))

    def _ipython_display_(self) -> None:
        from .notebook import display_result

        display_result(self)


class Ledger(list[Result]):
    """The results of one run, in order. `print` gives their table."""

    @property
    def ok(self) -> bool:
        """Whether every outcome is the recorded one."""
        return all(result.ok for result in self)

    def by_topic(self) -> list[tuple[str, list[Result]]]:
        return [(title or OWN_TOPIC, list(results)) for title, results in groupby(self, lambda result: result.topic)]

    def tally(self) -> str:
        """Count the outcomes in a sentence."""
        outcomes = Counter(result.outcome for result in self)
        faults = [fault.rejected for result in self for fault in result.faults]
        surprises = [result.claim.id for result in self if not result.ok]
        return (
            f"Holds: {outcomes['holds']}. Refuted: {outcomes['refuted']}. Undecided: {outcomes['undecided']}. "
            f"Planted faults rejected: {sum(faults)} of {len(faults)}. "
            + (f"Not as recorded: {', '.join(surprises)}." if surprises else "Every outcome is the recorded one.")
        )

    def to_json(self) -> str:
        return json.dumps({"claims": [result.as_dict() for result in self], "ok": self.ok}, indent=2)

    def to_html(self) -> str:
        """Return one page with every derivation typeset and every plot, which needs no network and no script."""
        from .report import page

        return page(self)

    def __str__(self) -> str:
        from .terminal import overview, plain

        return plain(overview(self))

    def _repr_markdown_(self) -> str:
        from .notebook import ledger_table

        return ledger_table(self)
