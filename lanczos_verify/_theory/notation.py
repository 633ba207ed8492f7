"""Notation for showing steps: names that SymPy has no object for, and relations that it must not evaluate."""

from typing import Any

import sympy as sp


class Label(sp.Symbol):  # type: ignore[misc]
    """A symbol that prints as `text` in a terminal and as `latex` when typeset.

    >>> mean = Label("E[X | y]", r"\\mathrm{E}[X \\mid y]")
    >>> print(2 * mean, sp.latex(mean), sep="; ")
    2*E[X | y]; \\mathrm{E}[X \\mid y]
    """

    latex: str

    def __new__(cls, text: str, latex: str) -> "Label":
        label: Label = sp.Symbol.__xnew__(cls, text)
        label.latex = latex
        return label

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, bool]]:
        return (self.name, self.latex), {}

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        """Print after the other factors of a product."""
        return 4, 10_000, cls.__name__

    def _latex(self, printer: Any) -> str:
        return self.latex

    def _pretty(self, printer: Any) -> Any:
        return printer.emptyPrinter(self.name)


def cumulant_label(order: object) -> Label:
    return Label(f"κ_{order}(y)" if len(str(order)) == 1 else f"κ_({order})(y)", rf"\kappa_{{{order}}}(y)")


def equation(left: sp.Basic, right: sp.Basic) -> sp.Basic:
    return sp.Eq(left, right, evaluate=False)


def at_most(left: sp.Basic, right: sp.Basic) -> sp.Basic:
    return sp.Le(left, right, evaluate=False)


def at_least(left: sp.Basic, right: sp.Basic) -> sp.Basic:
    return sp.Ge(left, right, evaluate=False)
