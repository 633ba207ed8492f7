"""The search behind each check: try many problems, and report the simplest one that fails."""

import random
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, cast

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

from estimators import limits
from estimators.arguments import Floats, real_array, whole_number
from lanczos_verify._kit.precision import Precision

Problem = TypeVar("Problem")

BYTES_PER_PROBLEM = 1024
"""A coin flip takes one byte, and no problem takes that many flips."""
MOST_UNUSABLE_IN_A_ROW = 200
SLIGHT = 0.1
"""The share of the true value up to which an error is slight."""


class Mismatch(Exception):
    """The user's function gave a wrong answer to one problem, or none."""


class SlightMismatch(Mismatch):
    """The answer is outside its tolerance, but has its leading digits."""


class Unusable(Exception):
    """A problem has no answer that the user's function could be held to, so another takes its place.

    A judge raises it, and a strategy gives it in place of a problem.
    """


def search(
    fn: object,
    problems: st.SearchStrategy[Problem],
    judge: Callable[[Problem], None],
    *,
    examples: int,
    seed: int,
    arguments: Callable[[Problem], Mapping[str, object]] = vars,
    gross_first: bool = False,
) -> None:
    """Raise an AssertionError that shows the simplest problem on which `judge` raises a Mismatch.

    Shrinking ends at the edge of the tolerance, which hides how wrong the code can be. With `gross_first`, a slight
    mismatch is reported only if no example shows a gross one.
    """
    __tracebackhide__ = True
    if not callable(fn):
        raise TypeError(f"fn is {fn!r}, which cannot be called; pass the function itself")
    examples = whole_number("examples", examples, least=1, most=limits.EXAMPLES)
    seed = whole_number("seed", seed, least=0, most=2**64 - 1)
    failures: list[tuple[Problem, Mismatch]] = []
    reasons: list[Unusable] = []
    # Hypothesis refuses to make a test inside another, such as the user's own, and tells that by the thread.
    with ThreadPoolExecutor(1) as elsewhere:
        given = elsewhere.submit(lambda: hypothesis.given(problems)).result()

    # Every setting that matters is given, so that the user's Hypothesis profile cannot weaken the check.
    @hypothesis.settings(
        backend="hypothesis",
        database=InMemoryExampleDatabase(),
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.reuse, hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.seed(seed)
    @given
    def attempt(problem: Problem) -> None:
        try:
            if isinstance(problem, Unusable):
                raise problem
            judge(problem)
        except Unusable as reason:
            reasons.append(reason)
            hypothesis.reject()
        except Mismatch as mismatch:
            failures.append((problem, mismatch))
            if gross_first and isinstance(mismatch, SlightMismatch):
                return
            raise Mismatch from None  # Hypothesis sees one kind of failure, so it can shrink from any to any.

    # Most of the examples that Hypothesis makes itself are near copies of one another, and miss rare faults.
    # Random bytes give independent ones, and leave the first failure in the database for it to shrink.
    source, fuzz = random.Random(seed), cast(Any, attempt).hypothesis.fuzz_one_input
    first_slight = None
    with suppress(Mismatch):
        for _ in range(examples):
            reasons.clear()
            while fuzz(choices := source.randbytes(BYTES_PER_PROBLEM)) is None:
                if len(reasons) == MOST_UNUSABLE_IN_A_ROW:
                    raise ValueError(
                        f"{len(reasons)} problems in a row cannot be posed, so the check decides nothing. "
                        f"In the last, {reasons[-1]}"
                    )
            first_slight = first_slight or (choices if failures else None)
        if not failures:
            return
        gross_first = False
        fuzz(first_slight)
    # The last failure is the simplest. One that does not recur was a wrong answer all the same.
    with suppress(Mismatch, hypothesis.errors.FlakyFailure, hypothesis.errors.Unsatisfiable):
        attempt()
    problem, mismatch = [one for one in failures if not (gross_first and isinstance(one[1], SlightMismatch))][-1]
    name = getattr(fn, "__name__", type(fn).__name__)
    inputs = "".join(f"    {label} = {_source(value)}\n" for label, value in arguments(problem).items())
    raise AssertionError(f"{name} fails on\n{inputs}{mismatch}") from mismatch.__cause__


def called(fn: Callable[..., Any], *arguments: object) -> Any:
    try:
        with np.errstate(all="ignore"):  # Only the answer counts, not an overflow in a branch that is thrown away.
            return fn(*arguments)
    except Exception as error:
        raise Mismatch(f"It raised {type(error).__name__}: {error}") from error


def answer(fn: Callable[..., Any], *arguments: object, count: int) -> Floats:
    """Call the user's function, and return its `count` numbers."""
    result = called(fn, *arguments)
    try:
        return real_array("result", result).reshape(count)
    except (TypeError, ValueError):
        wanted = "one real number" if count == 1 else f"{count} real numbers"
        raise Mismatch(f"It returned {result!r}; the check needs {wanted}.") from None


def compare(
    names: list[str], values: Floats, certified: list[float], tolerances: list[float], precision: Precision
) -> None:
    """Raise a Mismatch that lists every value that is not within its tolerance."""
    lines, is_slight = [], True
    for name, value, truth, tolerance in zip(names, values.tolist(), certified, tolerances, strict=True):
        if not (np.isfinite(value) and abs(value - truth) <= tolerance + precision.underflow):
            lines.append(f"{name} is {value!r}, but the certified value is {truth!r} (tolerance {tolerance:.2g})")
            is_slight &= abs(value - truth) <= tolerance + SLIGHT * abs(truth)
    if lines:
        raise (SlightMismatch if is_slight else Mismatch)("\n".join(lines))


def _source(value: object) -> str:
    """Return Python that gives the value back exactly."""
    if not isinstance(value, np.ndarray):
        return repr(value)
    return f"np.array([{', '.join(map(str, value))}]{', np.float32' * (value.dtype == np.float32)})"
