"""Running claims: the true statement and every planted fault go through the same check."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Literal, NamedTuple

import sympy as sp

from .claim import Claim, Outcome
from .replay import doubt_compared_forms
from .result import FaultResult, Result
from .step import Step, with_witness
from .work import Stop, Work


class Attempt(NamedTuple):
    """One run of a check. `words` say why it ended so, and lead up to the witness if there is one."""

    end: Literal["passed", "false", "undecided"]
    words: str
    work: Work
    witness: tuple[sp.Basic, ...] = ()


def settle(claim: Claim, topic: str | None = None) -> Result:
    """Run one claim. A fault counts as rejected only at a step that is false, never at a crash or an open step."""
    start = time.perf_counter()
    attempt = _attempt(claim, {})
    faults = []
    for description, changes in claim.faults.items():
        planted = _attempt(claim, changes)
        faults.append(FaultResult(description, planted.end == "false", planted.words, planted.witness))
    outcome, reason = _outcome(claim, attempt, faults)
    return Result(claim, outcome, reason, tuple(attempt.work.steps), tuple(faults), time.perf_counter() - start, topic)


def _outcome(claim: Claim, attempt: Attempt, faults: list[FaultResult]) -> tuple[Outcome, str]:
    reason = with_witness(attempt.words, attempt.witness)
    if attempt.end == "undecided":
        return "undecided", reason
    if attempt.end == "false":
        # A refutation with a false step in it shows nothing either way.
        broken = claim.expected == "refuted" or attempt.work.refutes
        return "undecided" if broken else "refuted", reason
    for fault in faults:
        if not fault.rejected:
            return "undecided", f"The check did not reject the fault “{fault.description}”. {fault.reason}"
    if attempt.work.refutes:
        return "refuted", "A counterexample passed every test."
    return "holds", ""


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
    for number, step in enumerate(work.steps, start=1):
        if step.status in ("false", "undecided"):
            words = f"Step {number} is {step.status}. {step.detail or f'It says: {step.text}'}"
            return Attempt(step.status, words, work, step.witness)
    if not any(step.status == "checked" for step in work.steps):
        return Attempt("undecided", "The check tested nothing.", work)
    return Attempt("passed", "Every test passed.", work)
