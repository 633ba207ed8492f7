"""SymPy's printers, adjusted to write as people do: y − x for −x + y, and P_n(t) for legendre(n, t)."""

from itertools import islice

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.pretty import PrettyPrinter

SIGNS = {"==": "=", "<=": "≤", ">=": "≥"}
MOST_PARTS = 250
LEADING = 3
"""Of a list of tested relations, this many are displayed, and the rest follow as plain lines."""


class _PositiveTermFirst:
    def _as_ordered_terms(self, expression: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        terms: list[sp.Expr] = expression.as_ordered_terms(order=order)
        first = next((index for index, term in enumerate(terms) if not term.could_extract_minus_sign()), 0)
        return [terms.pop(first), *terms]


class _Latex(_PositiveTermFirst, LatexPrinter):  # type: ignore[misc]
    def _print_Derivative(self, derivative: sp.Derivative) -> str:
        """Bracket a product, so that the derivative is not read as that of its first factor."""
        text: str = super()._print_Derivative(derivative)
        inner = self._print(derivative.expr)
        if derivative.expr.is_Mul and text.endswith(inner):
            return rf"{text.removesuffix(inner)}\left[{inner}\right]"
        return text


class _Pretty(_PositiveTermFirst, PrettyPrinter):  # type: ignore[misc]
    def _print_legendre(self, call: sp.Expr) -> object:
        order, argument = call.args
        return self._print(sp.Function(f"P_{order}")(argument))


def latex(formula: sp.Basic) -> str:
    return str(_Latex().doprint(formula))


def drawing(formula: sp.Basic) -> str:
    """Draw a formula with characters, in two dimensions."""
    return str(_Pretty({"use_unicode": True, "wrap_line": False}).doprint(formula))


def one_line(formula: sp.Basic) -> str:
    if formula.is_Relational:
        return f"{formula.lhs} {SIGNS.get(formula.rel_op, formula.rel_op)} {formula.rhs}"
    return str(formula)


def is_long(formula: sp.Basic) -> bool:
    """Whether a formula is too long to be read when it is drawn or typeset."""
    return any(True for _ in islice(sp.preorder_traversal(formula), MOST_PARTS, None))


def displayed_and_listed(relations: tuple[sp.Basic, ...]) -> tuple[list[sp.Basic], list[str]]:
    """Split tested relations into the first few, to be typeset, and the text of all others."""
    count = next((index for index, each in enumerate(relations) if index == LEADING or is_long(each)), len(relations))
    return list(relations[:count]), [one_line(each) for each in relations[count:]]
