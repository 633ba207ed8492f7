"""One step of an argument, which keeps what was tested apart from what was only said."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import sympy as sp

from .._decide.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Status: TypeAlias = Literal["stated", "checked", "false", "undecided"]

MARKS: dict[Status, str] = {"stated": "·", "checked": "✓", "false": "✗", "undecided": "?"}
VERBS: dict[Status, str] = {"checked": "Tested", "false": "False", "undecided": "Undecided"}
LEGEND = "✓ stands beside a relation that was tested, and covers nothing else. What follows a · is only stated."


@dataclass(frozen=True)
class Step:
    """The author's text, with formulas, a table (header first) or a plot; then any test, whose result is `status`."""

    text: str
    status: Status = "stated"
    formulas: tuple[sp.Basic, ...] = ()
    table: tuple[tuple[str, ...], ...] = ()
    draw: "Callable[[Axes], object] | None" = None
    tested: tuple[sp.Basic, ...] = ()
    code: str = ""
    """The source of a tested condition that is not a formula."""
    detail: str = ""
    """A remark on the test, its obstacle, or the words that lead up to the witness."""
    witness: tuple[sp.Basic, ...] = ()
    verdict: Verdict | None = None
    """What `decide` found. It is shown in place of `tested` and `detail`, which it includes."""

    @property
    def finding(self) -> str:
        """The detail and the witness as plain text."""
        return with_witness(self.detail, self.witness)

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


def with_witness(words: str, witness: tuple[sp.Basic, ...]) -> str:
    return f"{words} {', '.join(f'{each.lhs} = {each.rhs}' for each in witness)}." if witness else words
