"""What running claims gives back."""

from dataclasses import dataclass
from typing import Any

from .claim import Claim, Outcome
from .work import Step


@dataclass(frozen=True)
class FaultResult:
    """A planted fault, and the step that rejected it or the reason why none did."""

    description: str
    rejected: bool
    reason: str


@dataclass(frozen=True, repr=False)
class Result:
    """One claim's outcome on this run. `reason` explains any outcome but "holds"."""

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

    def as_dict(self) -> dict[str, Any]:
        return {
            "id": self.claim.id,
            "statement": self.claim.statement,
            "outcome": self.outcome,
            "evidence": self.claim.evidence,
            "faults_rejected": self.faults_rejected,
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
