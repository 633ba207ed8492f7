"""Notation for showing steps: names that SymPy has no object for, and relations that it must not evaluate."""

import math
from typing import Any

import sympy as sp
from flint import acb, arb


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


def named(formula: sp.Basic) -> sp.Basic:
    """Return a formula for a message, in which stand-ins have the plain names of the user's symbols."""
    return formula.xreplace({dummy: sp.Symbol(dummy.name) for dummy in formula.atoms(sp.Dummy)})


def rounded(value: acb, digits: int = 6) -> sp.Expr:
    """Return a ball's midpoint for display, to no more digits than it has."""

    def part(number: arb) -> sp.Expr:
        if not number.is_finite():
            return sp.oo if number > 0 else -sp.oo
        known = max(1, min(digits, int(number.rel_accuracy_bits() * math.log10(2))))
        return sp.S.Zero if number.contains(0) else sp.Float(arb(number.mid()).str(known, radius=False), known)

    return part(value.real) + sp.I * part(value.imag)
