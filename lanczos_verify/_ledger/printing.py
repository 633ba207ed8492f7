"""SymPy's printers, adjusted to write sums as people do: y − x, not −x + y."""

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.pretty import PrettyPrinter


class _PositiveTermFirst:
    def _as_ordered_terms(self, expression: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        terms: list[sp.Expr] = expression.as_ordered_terms(order=order)
        first = next((index for index, term in enumerate(terms) if not term.could_extract_minus_sign()), 0)
        return [terms.pop(first), *terms]


class _Latex(_PositiveTermFirst, LatexPrinter):  # type: ignore[misc]
    pass


class _Pretty(_PositiveTermFirst, PrettyPrinter):  # type: ignore[misc]
    def _print_legendre(self, call: sp.Expr) -> object:
        order, argument = call.args
        return self._print(sp.Function(f"P_{order}")(argument))


def latex(formula: sp.Basic) -> str:
    return str(_Latex().doprint(formula))


def drawing(formula: sp.Basic) -> str:
    """Draw a formula with characters, in two dimensions."""
    return str(_Pretty({"use_unicode": True, "wrap_line": False}).doprint(formula))
