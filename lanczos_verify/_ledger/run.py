"""Running claims: the true statement and every planted fault go through the same check."""

import time
from collections.abc import Mapping
from typing import Literal, NamedTuple

from .claim import Claim, Outcome
from .result import FaultResult, Ledger, Result
from .topics import select
from .work import Step, Stop, Work


class Attempt(NamedTuple):
    """One run of a check."""

    end: Literal["passed", "false", "undecided"]
    reason: str
    work: Work


def verify(*claims: str | Claim) -> Ledger:
    """Check claims, each a built-in id or a `Claim` of your own. With no arguments, check every built-in claim.

    >>> verify("lanczos-constant")
    [lanczos-constant: holds (proved; 3 of 3 faults rejected)]
    """
    return Ledger(settle(claim) for claim in select(claims))


def settle(claim: Claim) -> Result:
    """Run one claim. A fault counts as rejected only at a step that is false, never at a crash or an open step."""
    start = time.perf_counter()
    attempt = _attempt(claim, {})
    faults = []
    for description, changes in claim.faults.items():
        planted = _attempt(claim, changes)
        faults.append(FaultResult(description, planted.end == "false", planted.reason))
    outcome, reason = _outcome(claim, attempt, faults)
    return Result(claim, outcome, reason, tuple(attempt.work.steps), tuple(faults), time.perf_counter() - start)


def _outcome(claim: Claim, attempt: Attempt, faults: list[FaultResult]) -> tuple[Outcome, str]:
    if attempt.end == "undecided":
        return "undecided", attempt.reason
    if attempt.end == "false":
        # A refutation with a false step in it shows nothing either way.
        broken = claim.expected == "refuted" or attempt.work.refutes
        return "undecided" if broken else "refuted", attempt.reason
    for fault in faults:
        if not fault.rejected:
            return "undecided", f"The check did not reject the fault “{fault.description}”. {fault.reason}"
    if attempt.work.refutes:
        return "refuted", "A counterexample passed every test."
    return "holds", ""


def _attempt(claim: Claim, changes: Mapping[str, object]) -> Attempt:
    work = Work()
    try:
        if claim.check(work, **changes) is not None:
            work.steps.append(
                Step("The check ends.", "undecided", detail="It returned a value; pass that to work.require.")
            )
    except Stop:
        pass
    except Exception as error:
        work.steps.append(Step("The check crashed.", "undecided", detail=f"It raised {type(error).__name__}: {error}"))
    for number, step in enumerate(work.steps, start=1):
        if step.status in ("false", "undecided"):
            return Attempt(
                step.status, f"Step {number} is {step.status}. {step.detail or f'It says: {step.text}'}", work
            )
    if not any(step.status == "checked" for step in work.steps):
        return Attempt("undecided", "The check tested nothing.", work)
    return Attempt("passed", "Every test passed.", work)
