"""The sheet on which a check shows its work. Each test on it is true, false or undecided."""

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import sympy as sp

from .identity import Simplifier, decide_equal, decide_positive

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Status: TypeAlias = Literal["stated", "checked", "false", "undecided"]

MARKS: dict[Status, str] = {"stated": "·", "checked": "✓", "false": "✗", "undecided": "?"}
LEGEND = "✓ marks a step whose algebra or condition was machine-checked, and · one that is only stated."


@dataclass(frozen=True)
class Step:
    """One step of an argument: plain text, then SymPy formulas, a table (header first) or a plot."""

    text: str
    status: Status = "stated"
    formulas: tuple[sp.Basic, ...] = ()
    table: tuple[tuple[str, ...], ...] = ()
    draw: "Callable[[Axes], object] | None" = None
    detail: str = ""
    """For a test that did not pass, the witness or the obstacle."""

    @property
    def full_text(self) -> str:
        return f"{self.text} {self.detail}".rstrip()

    def image(self, format: Literal["png", "svg"]) -> bytes | None:
        """Draw this step's plot, if it has one."""
        if self.draw is None:
            return None
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 3.6), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        buffer = io.BytesIO()
        try:
            self.draw(axes)
            figure.savefig(buffer, format=format, metadata={"Date": None})
        except Exception as error:
            raise ValueError(f"the plot {self.text!r} failed with {type(error).__name__}: {error}") from error
        return buffer.getvalue()


class Stop(BaseException):
    """Ends a check at a step that is false or undecided. A check's own `except Exception` does not swallow it."""


class Work:
    """Records the steps of one run of a check, and stops it at the first test that does not pass.

    Text is plain Unicode. Formulas are SymPy objects, so that the terminal, the report and notebooks can each typeset
    them; `show=` takes one formula or a list.
    """

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.refutes = False

    def step(self, text: str, *formulas: sp.Basic) -> None:
        """State a definition, a textbook fact or an inference. It is shown as not machine-checked."""
        self.steps.append(Step(text, formulas=_formulas(formulas)))

    def equal(self, text: str, left: Any, right: Any, *, show: Any = None, by: Simplifier | None = None) -> None:
        """Test that two expressions, matrices or lists are equal wherever their symbols' assumptions allow.

        Derivatives, sums and integrals are carried out first, so pass them unevaluated to show them. The test passes
        if SymPy, or the function `by`, reduces the difference to 0. It is false only if a point is found at which the
        two sides differ. `show` replaces the displayed equations.
        """
        pairs = list(zip(left, right, strict=True)) if isinstance(left, list | tuple) else [(left, right)]
        equations = [sp.Eq(*_formulas(pair), evaluate=False) for pair in pairs]
        if not equations:
            self._test(text, None, (), "There was nothing to compare.")
        for equation in equations:
            verdict, reason = decide_equal(equation.lhs, equation.rhs, by)
            if not verdict:
                self._test(text, verdict, equation, reason)
        self._test(text, True, equations if show is None else show)

    def positive(self, text: str, expression: sp.Expr, *, show: Any = None) -> None:
        """Test that an expression is positive wherever its symbols' assumptions allow. Like `equal`, it is false only
        at a witness.
        """
        (expression,) = _formulas([expression])
        verdict, reason = decide_positive(expression)
        if not verdict or show is None:
            show = sp.Gt(expression, 0, evaluate=False)
        self._test(text, verdict, show, reason)

    def require(self, text: str, condition: object, *, show: Any = ()) -> None:
        """Test a condition: a Python, NumPy or SymPy truth value. None or an open SymPy relation is undecided.

        A comparison with NaN is False, so pass None where a failed computation leaves the matter open.
        """
        if isinstance(condition, bool | np.bool_) or condition is sp.true or condition is sp.false:
            self._test(text, bool(condition), show)
        elif condition is None or isinstance(condition, sp.logic.boolalg.Boolean):
            self._test(text, None, show)
        else:
            raise TypeError(f"the condition is {condition!r}; pass one truth value, using all() on an array")

    def counterexample(self, text: str, condition: object, *, show: Any = ()) -> None:
        """Test, like `require`, a condition that contradicts the statement. If every test passes, it is refuted."""
        self.require(text, condition, show=show)
        self.refutes = True

    def table(self, text: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Show a table. Floats get four significant digits."""
        cells = tuple(
            tuple(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row) for row in (header, *rows)
        )
        self.steps.append(Step(text, table=cells))

    def figure(self, text: str, draw: "Callable[[Axes], object]") -> None:
        """Show a plot. `draw(axes)` runs only for a report or a notebook, so costly work for it belongs inside."""
        self.steps.append(Step(text, draw=draw))

    def _test(self, text: str, verdict: bool | None, show: Any, detail: str = "") -> None:
        status: Status = "undecided" if verdict is None else "checked" if verdict else "false"
        formulas = _formulas(show if isinstance(show, list | tuple) else [show])
        self.steps.append(Step(text, status, formulas, detail=detail))
        if not verdict:
            raise Stop


def _formulas(values: Iterable[object]) -> tuple[sp.Basic, ...]:
    # `strict` converts numbers and matrices but refuses strings, which SymPy would evaluate as code.
    return tuple(sp.sympify(value, strict=True) for value in values)
