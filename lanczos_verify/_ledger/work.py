"""The sheet on which a check shows its work. Each test on it is true, false or undecided."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from .._decide.decide import decide
from .._language.parse import Source
from .._theory.notation import equation
from .._theory.time_limit import SECONDS, OutOfTime, within
from .conditions import source_of_condition
from .identity import Decision, Simplifier, decide_equal, decide_order
from .numbers import formulas
from .step import Status, Step

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STATUSES: dict[str, Status] = {"holds": "checked", "refuted": "false", "undecided": "undecided"}
SAME_FORM = "The check worked out each side itself, and they came out the same."


class Stop(BaseException):
    """Ends a check at a step that is false or undecided. A check's own `except Exception` does not swallow it."""


class Work:
    """Records the steps of one run of a check, and stops it at the first test that does not pass.

    Text is plain Unicode. Formulas are SymPy objects, numbers or enclosures. The relation that a test tested is always
    shown; `show=` adds a formula, or a list of them, that is only stated. A test that takes over `seconds` of CPU time
    is undecided.
    """

    def __init__(self, seconds: float = SECONDS) -> None:
        self.seconds = seconds
        self.steps: list[Step] = []
        self.refutes = False
        self.python_conditions: list[int] = []
        """The places in `steps` of conditions that came as Python's own True or False."""

    def step(self, text: str, *shown: Any) -> None:
        """State a definition, a textbook fact or an inference. It is shown as not machine-checked."""
        self._record(Step(text, formulas=formulas(shown)))

    def equal(self, text: str, left: Any, right: Any, *, show: Any = None, by: Simplifier | None = None) -> None:
        """Test that two expressions, matrices or lists are equal wherever their symbols' assumptions allow.

        Pass derivatives, sums, integrals and limits unevaluated: they are then shown, and SymPy's answers for them are
        confirmed. The test passes if SymPy, or the function `by`, reduces the difference to 0. It is false only at a
        point where ball arithmetic proves that the sides differ.
        """
        pairs = list(zip(left, right, strict=True)) if isinstance(left, list | tuple) else [(left, right)]
        equations = tuple(equation(*formulas(pair)) for pair in pairs)
        if not equations:
            self._conclude(text, show, Decision(None, "There was nothing to compare."))
        for each in equations:
            decision = self._decide(partial(decide_equal, each.lhs, each.rhs, by))
            if not decision.verdict:
                self._conclude(text, show, decision, (each,))
        is_repeated = all(each.lhs == each.rhs for each in equations)
        self._conclude(text, show, Decision(True, SAME_FORM if is_repeated else ""), equations)

    def positive(self, text: str, expression: Any, *, show: Any = None) -> None:
        """Test that an expression is above 0 wherever its symbols' assumptions allow. It is false only at a witness."""
        self._order(text, sp.Gt, expression, 0, show)

    def nonnegative(self, text: str, expression: Any, *, show: Any = None) -> None:
        """Test, like `positive`, that an expression is at least 0."""
        self._order(text, sp.Ge, expression, 0, show)

    def less(self, text: str, left: Any, right: Any, *, show: Any = None) -> None:
        """Test, like `positive`, that left < right."""
        self._order(text, sp.Lt, left, right, show)

    def at_most(self, text: str, left: Any, right: Any, *, show: Any = None) -> None:
        """Test, like `positive`, that left ≤ right."""
        self._order(text, sp.Le, left, right, show)

    def decide(self, text: str, statement: Source, **setting: Any) -> None:
        """Test a statement of the language with `decide`, which also takes `assume`, `prior`, `sigma` and `y`."""
        verdict = decide(statement, **setting, seconds=self.seconds)
        tested = tuple(comparison.formula for comparison in verdict.question.comparisons)
        detail = f"It {'' if verdict else 'is '}{verdict.summary.removesuffix('.')}."
        self._record(Step(text, STATUSES[verdict.outcome], tested=tested, detail=detail, verdict=verdict))
        if not verdict:
            raise Stop

    def require(self, text: str, condition: object, *, show: Any = ()) -> None:
        """Test a condition: a Python, NumPy or SymPy truth value. None or an open SymPy relation is undecided.

        A comparison with NaN is False, so pass None where a failed computation leaves the matter open.
        """
        if isinstance(condition, bool | np.bool_) or condition is sp.true or condition is sp.false:
            verdict = bool(condition)
        elif condition is None or isinstance(condition, sp.logic.boolalg.Boolean):
            verdict = None
        else:
            raise TypeError(f"the condition is {condition!r}; pass one truth value, using all() on an array")
        if isinstance(condition, bool):
            self.python_conditions.append(len(self.steps))
        self._conclude(text, show, Decision(verdict), code=source_of_condition())

    def counterexample(self, text: str, condition: object, *, show: Any = ()) -> None:
        """Test, like `require`, a condition that contradicts the statement. If every test passes, it is refuted."""
        self.require(text, condition, show=show)
        self.refutes = True

    def contradiction(self, text: str, *shown: Any) -> None:
        """State that the tests so far contradict the statement. If every test passes, it is refuted."""
        self.step(text, *shown)
        self.refutes = True

    def table(self, text: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Show a table. Floats get four significant digits."""
        cells = tuple(
            tuple(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row) for row in (header, *rows)
        )
        self._record(Step(text, table=cells))

    def figure(self, text: str, draw: "Callable[[Axes], object]") -> None:
        """Show a plot. `draw(axes)` runs only for a report or a notebook, so costly work for it belongs inside."""
        self._record(Step(text, draw=draw))

    def _order(self, text: str, kind: type[sp.Basic], left: Any, right: Any, show: Any) -> None:
        relation = kind(*formulas([left, right]), evaluate=False)
        decision = self._decide(partial(decide_order, relation.lts, relation.gts, strict=kind in (sp.Lt, sp.Gt)))
        self._conclude(text, show, decision, (relation,))

    def _decide(self, test: Callable[[], Decision]) -> Decision:
        try:
            return within(self.seconds, test)
        except OutOfTime as error:
            return Decision(None, f"{error}.")

    def _conclude(
        self, text: str, show: Any, decision: Decision, tested: tuple[sp.Basic, ...] = (), code: str = ""
    ) -> None:
        verdict, reason, witness = decision
        status: Status = "undecided" if verdict is None else "checked" if verdict else "false"
        shown = formulas([] if show is None else show if isinstance(show, list | tuple) else [show])
        self._record(Step(text, status, shown, tested=tested, code=code, detail=reason, witness=witness))
        if not verdict:
            raise Stop

    def _record(self, step: Step) -> None:
        self.steps.append(step)
