"""The search behind each check: try many problems, and report the simplest one that fails."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from typing import Any, TypeVar, cast

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

from estimators import limits
from estimators.arguments import Floats, positive_number, real_array, whole_number
from lanczos_verify._kit.problems import EPSILON

Problem = TypeVar("Problem")

COARSEST_EPSILON = 1e-6
BYTES_PER_PROBLEM = 1024
"""A coin flip takes one byte, and no problem takes a third as many flips."""


class Mismatch(Exception):
    """The user's function gave a wrong answer to one problem, or none."""


def search(
    fn: object, problems: st.SearchStrategy[Problem], judge: Callable[[Problem], None], *, examples: int, seed: int
) -> None:
    """Raise an AssertionError that shows the simplest problem on which `judge` raises a Mismatch."""
    __tracebackhide__ = True
    if not callable(fn):
        raise TypeError(f"fn is {fn!r}, which cannot be called; pass the function itself")
    examples = whole_number("examples", examples, least=1, most=limits.EXAMPLES)
    seed = whole_number("seed", seed, least=0, most=2**64 - 1)
    failures: list[tuple[Problem, Mismatch]] = []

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
    @hypothesis.given(problems)
    def attempt(problem: Problem) -> None:
        try:
            judge(problem)
        except Mismatch as mismatch:
            failures.append((problem, mismatch))
            raise Mismatch from None  # Hypothesis sees one kind of failure, so it can shrink from any to any.

    # Most of the examples that Hypothesis makes itself are near copies of one another, and miss rare faults.
    # Random bytes give independent ones, and leave the first failure in the database for it to shrink.
    source = random.Random(seed)
    with suppress(Mismatch):
        for _ in range(examples):
            cast(Any, attempt).hypothesis.fuzz_one_input(source.randbytes(BYTES_PER_PROBLEM))
        return
    # The last failure is the simplest. One that does not recur was a wrong answer all the same.
    with suppress(Mismatch, hypothesis.errors.FlakyFailure):
        attempt()
    problem, mismatch = failures[-1]
    name = getattr(fn, "__name__", type(fn).__name__)
    raise AssertionError(f"{name} fails on\n{_arguments(problem)}\n{mismatch}") from mismatch.__cause__


def precision(epsilon: float) -> float:
    epsilon = positive_number("epsilon", epsilon)
    if not EPSILON <= epsilon <= COARSEST_EPSILON:
        raise ValueError(
            f"epsilon is {epsilon}; pass a relative precision from 2**-52, below which float64 cannot compare, "
            f"to {COARSEST_EPSILON}, above which the tolerance excuses wrong formulas"
        )
    return epsilon


def answer(fn: Callable[..., Any], *arguments: object, count: int) -> Floats:
    """Call the user's function, and return its `count` numbers."""
    try:
        result = fn(*arguments)
    except Exception as error:
        raise Mismatch(f"It raised {type(error).__name__}: {error}") from error
    try:
        return real_array("result", result).reshape(count)
    except (TypeError, ValueError):
        wanted = "one real number" if count == 1 else f"{count} real numbers"
        raise Mismatch(f"It returned {result!r}; the check needs {wanted}.") from None


def compare(names: list[str], values: Floats, certified: list[float], tolerances: list[float]) -> None:
    """Raise a Mismatch that lists every value that is not within its tolerance."""
    lines = [
        f"{name} is {value!r}, but the certified value is {truth!r} (tolerance {tolerance:.2g})"
        for name, value, truth, tolerance in zip(names, values.tolist(), certified, tolerances, strict=True)
        if not (np.isfinite(value) and abs(value - truth) <= tolerance)
    ]
    if lines:
        raise Mismatch("\n".join(lines))


def _arguments(problem: Any) -> str:
    return "\n".join(f"    {field.name} = {getattr(problem, field.name)!r}" for field in fields(problem))
