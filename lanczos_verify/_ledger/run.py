"""Running claims: the true statement and every planted fault go through the same check."""

import difflib
import time
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from .claim import Claim, Outcome
from .result import FaultResult, Result
from .topics import built_in_claims
from .work import Step, Stop, Work


class Attempt(NamedTuple):
    """One run of a check."""

    end: Literal["passed", "false", "undecided"]
    reason: str
    work: Work


def verify(*claims: str | Claim) -> list[Result]:
    """Check claims, each a built-in id or a `Claim` of your own. With no arguments, check every built-in claim.

    >>> verify("lanczos-constant")
    [lanczos-constant: holds (proved; 3 of 3 faults rejected)]
    """
    return [settle(claim) for claim in select(claims)]


def select(wanted: Iterable[str | Claim]) -> list[Claim]:
    """Replace ids by built-in claims. Wanting none means all of them."""
    return [item if isinstance(item, Claim) else _look_up(item) for item in wanted] or list(built_in_claims().values())


def settle(claim: Claim) -> Result:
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
        return "undecided" if broken else "refuted", f"This step is false: {attempt.reason}"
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
            work.steps.append(Step("The check returned a value; pass it to work.require instead.", "undecided"))
    except Stop:
        pass
    except Exception as error:
        work.steps.append(Step(f"The check crashed with {type(error).__name__}: {error}", "undecided"))
    for step in work.steps:
        if step.status in ("false", "undecided"):
            return Attempt(step.status, step.text, work)
    if not any(step.status == "checked" for step in work.steps):
        return Attempt("undecided", "The check tested nothing.", work)
    return Attempt("passed", "Every test passed.", work)


def _look_up(id: object) -> Claim:
    if not isinstance(id, str):
        raise TypeError(f"a claim is given as {id!r}; pass ids or Claim objects, each as an argument of its own")
    known = built_in_claims()
    if id not in known:
        near = difflib.get_close_matches(id, known) or [name for name in known if id in name]
        remedy = f"did you mean {' or '.join(near)}?" if near else "`lanczos-verify verify --list` shows the ids"
        raise ValueError(f"there is no claim {id!r}; {remedy}")
    return known[id]
