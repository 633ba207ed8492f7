"""What running claims gives back."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from .claim import EVIDENCE, Claim, Outcome
from .topics import title_of
from .work import Step

COLUMNS = ("claim", "outcome", "evidence", "faults rejected")


@dataclass(frozen=True)
class FaultResult:
    """A planted fault, and the step that rejected it or the reason why none did."""

    description: str
    rejected: bool
    reason: str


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
        lines = [
            ("Outcome", self.outcome + ("" if self.ok else f", but recorded as {claim.expected}")),
            ("Because", self.reason),
            ("Evidence", f"{claim.evidence} ({EVIDENCE[claim.evidence]})"),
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
            "topic": title_of(self.claim),
            "expected": self.claim.expected,
            "reason": self.reason,
            "assumptions": list(self.claim.assumptions),
            "scope": self.claim.scope,
            "faults": [vars(fault) for fault in self.faults],
            "seconds": round(self.seconds, 3),
        }

    def __repr__(self) -> str:
        faults = f"{self.faults_rejected} of {len(self.faults)} faults rejected"
        return f"{self.claim.id}: {self.outcome} ({self.claim.evidence}; {faults})"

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
        return [(title, list(results)) for title, results in groupby(self, lambda result: title_of(result.claim))]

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
