"""Catching a condition that rests on Python's == between formulas, which compares their forms and not their values.

Watching for that slows all Python code and displaces a debugger, so it is done in a second run of the check, and only
if the first one tested a plain True or False.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy as sp

from .._theory.time_limit import within
from .conditions import watching_equality
from .identity import Decision, decide_equal
from .step import Step
from .work import Stop, Work


class _Replay(Work):
    """Passes every test without making it, and stops after a number of steps."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self._length = length

    def decide(self, text: str, statement: object, **setting: object) -> None:
        self.step(text)

    def _decide(self, test: Callable[[], Decision]) -> Decision:
        return Decision(True)

    def _record(self, step: Step) -> None:
        super()._record(step)
        if len(self.steps) >= self._length:
            raise Stop


def doubt_compared_forms(work: Work, check: Callable[[Work], object]) -> None:
    """Make a condition undecided if, before it, == told two formulas apart whose values are not proved to differ."""
    if not work.python_conditions:
        return
    replay = _Replay(work.python_conditions[-1] + 1)
    compared: list[tuple[int, object, object]] = []
    with suppress(Stop, Exception), watching_equality(lambda a, b: compared.append((len(replay.steps), a, b))):
        check(replay)
    for place, left, right in compared:
        if isinstance(left, sp.Expr | sp.MatrixBase) and left != right and _may_be_equal(left, right, work.seconds):
            index = next(index for index in work.python_conditions if index >= place)
            detail = f"Python's == compared the forms of {left} and {right}, not their values; use work.equal."
            work.steps[index:] = [replace(work.steps[index], status="undecided", detail=detail)]
            return


def _may_be_equal(left: object, right: object, seconds: float) -> bool:
    try:
        sides = sp.sympify(left, strict=True), sp.sympify(right, strict=True)
    except sp.SympifyError:
        return False
    if sides[0].is_Matrix != sides[1].is_Matrix or getattr(left, "shape", ()) != getattr(right, "shape", ()):
        return False
    with suppress(Exception):
        return within(seconds, partial(decide_equal, *sides)).verdict is not False
    return True
