"""What running claims gives back."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sympy as sp

from .claim import EVIDENCE, Claim, Outcome
from .printing import one_line
from .step import Step, with_witness

COLUMNS = ("claim", "outcome", "evidence", "faults rejected")
OWN_TOPIC = "Your claims"
SHORT = 100


@dataclass(frozen=True)
class FaultResult:
    """A planted fault, and the step that rejected it or the reason why none did."""

    description: str
    rejected: bool
    words: str
    witness: tuple[sp.Basic, ...] = ()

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

    @property
    def rests_on_author(self) -> bool:
        """Whether only a user's word ties the tests to the statement and to its label."""
        return self.topic is None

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
        evidence = f"{claim.evidence} ({EVIDENCE[claim.evidence]})"
        lines = [
            ("Outcome", self.outcome + ("" if self.ok else f", but recorded as {claim.expected}")),
            ("Because", self.reason),
            ("Evidence", f"the author's label is {evidence}" if self.rests_on_author else evidence),
            (
                "Tested",
                f"{self._tests()}. That this settles the statement is the author's word."
                if self.rests_on_author
                else "",
            ),
            ("Scope", claim.scope),
            ("Assumes", "; ".join(claim.assumptions)),
        ]
        return [(label, text) for label, text in lines if text]

    def row(self) -> tuple[str, str, str, str]:
        """Return the cells under `COLUMNS`."""
        return self.claim.id, self.outcome, self.claim.evidence, f"{self.faults_rejected}/{len(self.faults)}"

    def as_dict(self) -> dict[str, Any]:
        return {
            "id": self.claim.id,
            "statement": self.claim.statement,
            "outcome": self.outcome,
            "evidence": self.claim.evidence,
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
        }

    def __repr__(self) -> str:
        faults = f"{self.faults_rejected} of {len(self.faults)} faults rejected"
        evidence: str = self.claim.evidence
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
