"""A claim: a statement, the check that argues it, and wrong variants that the same check must reject."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from .._theory.time_limit import SECONDS

Outcome: TypeAlias = Literal["holds", "refuted", "undecided"]
Evidence: TypeAlias = Literal["proved", "exact", "argued", "certified", "observed"]
Check: TypeAlias = Callable[..., object]
Faults: TypeAlias = Mapping[str, Mapping[str, object]]

EVIDENCE: dict[Evidence, str] = {
    "proved": "symbolic, for all orders",
    "exact": "symbolic, up to a stated order",
    "argued": "a written argument whose algebra is machine-checked",
    "certified": "ball arithmetic, at stated points",
    "observed": "simulation, which proves nothing",
}


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One entry of the ledger. The `claim` decorator builds it from a check.

    `check(work, **parts)` argues step by step on a `Work`. The defaults of its keyword arguments are the parts of the
    true argument, and `faults` maps the description of each planted fault to the arguments that it replaces.
    `scope` says how far the evidence reaches, and `expected` is the recorded outcome. `seconds` limits the CPU time of
    each test.
    """

    id: str
    statement: str
    check: Check
    faults: Faults
    evidence: Evidence
    assumptions: Sequence[str] = ()
    scope: str = ""
    expected: Outcome = "holds"
    seconds: float = SECONDS

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", self.id):
            raise ValueError(f"id is {self.id!r}; use letters, digits and hyphens, as in 'my-claim'")
        if self.evidence not in EVIDENCE:
            raise ValueError(f"evidence is {self.evidence!r}; choose one of {', '.join(EVIDENCE)}")
        if self.expected not in ("holds", "refuted"):
            raise ValueError(f"expected is {self.expected!r}; record 'holds' or 'refuted'")
        if not (isinstance(self.seconds, int | float) and self.seconds > 0):
            raise ValueError(f"seconds is {self.seconds!r}; pass a positive number")
        if isinstance(self.assumptions, str):
            raise TypeError(f"assumptions is the string {self.assumptions!r}; pass a list of strings")
        if not isinstance(self.faults, Mapping) or not self.faults:
            raise ValueError(
                f"faults is {self.faults!r}, so nothing shows that the check of {self.id} can fail; "
                "pass at least one, as in {'a wrong constant': {'constant': 3}}"
            )
        self._require_call("the true statement", {})
        for description, changes in self.faults.items():
            self._require_call(f"the fault {description!r}", changes)

    def _require_call(self, case: str, changes: Mapping[str, object]) -> None:
        try:
            inspect.signature(self.check).bind(None, **changes)
        except TypeError as error:
            raise TypeError(
                f"the check of {self.id} cannot run {case}: {error}; a check takes `work`, then keyword arguments "
                "with defaults, and a fault is a dict that replaces some of them"
            ) from None


def claim(
    id: str,
    statement: str,
    *,
    evidence: Evidence,
    faults: Faults,
    assumptions: Sequence[str] = (),
    scope: str = "",
    expected: Outcome = "holds",
    seconds: float = SECONDS,
) -> Callable[[Check], Claim]:
    """Turn the decorated check into a `Claim`."""
    return lambda check: Claim(
        id=id,
        statement=statement,
        check=check,
        faults=faults,
        evidence=evidence,
        assumptions=assumptions,
        scope=scope,
        expected=expected,
        seconds=seconds,
    )
