"""Running claims: the true statement and every planted fault go through the same check."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import sympy as sp

from .._decide.enclosures import ENCLOSURE
from .._decide.verdict import Verdict
from .claim import Claim, Evidence, Outcome
from .replay import doubt_compared_forms
from .result import FaultResult, Result
from .step import Status, Step, with_witness
from .work import Stop, Work

End: TypeAlias = Literal["passed", "false", "undecided"]

ENDS: dict[Status, End] = {"checked": "passed", "false": "false", "undecided": "undecided"}


class Attempt(NamedTuple):
    """One run of a check. `words` say why it ended so, and lead up to the witness if there is one."""

    end: End
    words: str
    work: Work
    witness: tuple[sp.Basic, ...] = ()


def settle(claim: Claim, topic: str | None = None) -> Result:
    """Run one claim. A fault counts as rejected only at a step that is false, never at a crash or an open step."""
    start = time.perf_counter()
    attempt = _attempt(claim, {})
    # Beside a statement that is recorded as false, a fault is a control: a true statement, which must be proved.
    rejection = "passed" if claim.is_statement and claim.expected == "refuted" else "false"
    faults = []
    for description, changes in claim.faults.items():
        planted = _attempt(claim, changes)
        verdict = planted.work.steps[-1].verdict if planted.work.steps else None
        faults.append(FaultResult(description, planted.end == rejection, planted.words, planted.witness, verdict))
    outcome, reason = _outcome(claim, attempt, faults)
    evidence = _evidence(attempt.work.steps[0].verdict) if claim.is_statement else claim.evidence
    steps, seconds = tuple(attempt.work.steps), time.perf_counter() - start
    return Result(claim, outcome, reason, steps, tuple(faults), seconds, topic, evidence)


def _outcome(claim: Claim, attempt: Attempt, faults: list[FaultResult]) -> tuple[Outcome, str]:
    reason = with_witness(attempt.words, attempt.witness)
    if attempt.end == "undecided":
        return "undecided", reason
    if claim.is_statement:
        outcome: Outcome = "holds" if attempt.end == "passed" else "refuted"
        if outcome != claim.expected:
            return outcome, reason
    elif attempt.end == "false":
        # A refutation with a false step in it shows nothing either way.
        broken = claim.expected == "refuted" or attempt.work.refutes
        return "undecided" if broken else "refuted", reason
    for fault in faults:
        if not fault.rejected:
            return "undecided", f"The check did not reject the fault “{fault.description}”. {fault.reason}"
    if attempt.end == "false":
        return "refuted", reason
    return ("refuted", "A counterexample passed every test.") if attempt.work.refutes else ("holds", "")


def _evidence(verdict: Verdict | None) -> Evidence | None:
    if verdict is None or verdict.outcome == "undecided":
        return None
    return "proved" if verdict.certificate and ENCLOSURE not in verdict.certificate else "certified"


def _attempt(claim: Claim, changes: Mapping[str, object]) -> Attempt:
    work, check = Work(claim.seconds), partial(claim.check, **changes)
    try:
        if check(work) is not None:
            work.steps.append(
                Step("The check ends.", "undecided", detail="It returned a value; pass that to work.require.")
            )
    except Stop:
        pass
    except Exception as error:
        work.steps.append(Step("The check crashed.", "undecided", detail=f"It raised {type(error).__name__}: {error}"))
    doubt_compared_forms(work, check)
    if claim.is_statement:
        (only,) = work.steps
        return Attempt(ENDS[only.status], only.detail, work)
    for number, step in enumerate(work.steps, start=1):
        if step.status in ("false", "undecided"):
            words = f"Step {number} is {step.status}. {step.detail or f'It says: {step.text}'}"
            return Attempt(step.status, words, work, step.witness)
    if not any(step.status == "checked" for step in work.steps):
        return Attempt("undecided", "The check tested nothing.", work)
    return Attempt("passed", "Every test passed.", work)
