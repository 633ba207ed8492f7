"""SymPy's printers, adjusted to write as people do: y − x for −x + y, and P_n(t) for legendre(n, t)."""

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.pretty import PrettyPrinter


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
