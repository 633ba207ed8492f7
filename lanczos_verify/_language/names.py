"""The names of the language, as SymPy objects."""

from functools import cache
from typing import Any

import sympy as sp

from estimators import limits
from estimators.arguments import whole_number


class _Word(sp.Symbol):  # type: ignore[misc]
    """A symbol that is typeset upright."""

    def _latex(self, printer: Any) -> str:
        return rf"\mathrm{{{self.name}}}"


X, y = sp.symbols("X y", real=True)
sigma, s, f = sp.symbols("sigma s f", positive=True)
snr = _Word("snr", positive=True)
score, mmse, fisher, variance, entropy, information = (
    _Word(name, real=True) for name in ("score", "mmse", "fisher", "variance", "entropy", "information")
)
NAMED = {
    symbol.name: symbol for symbol in (X, y, sigma, s, snr, f, score, mmse, fisher, variance, entropy, information)
}


def kappa(order: int) -> sp.Symbol:
    """Return κ_order, the cumulant of X given Y = y."""
    return _kappa(whole_number("a cumulant's order", order, least=1, most=limits.PRECISE_ORDER))


@cache
def _kappa(order: int) -> sp.Symbol:
    return sp.Symbol(f"kappa_{order}", real=True)


def cumulant_order(symbol: sp.Basic) -> int | None:
    """Return k for the symbol κ_k, and None for anything else."""
    stem, _, digits = symbol.name.partition("_") if symbol.is_Symbol else ("", "", "")
    return int(digits) if stem == "kappa" and digits.isdecimal() else None


class _Operator(sp.Function):  # type: ignore[misc]
    """Stays as written: SymPy neither evaluates nor differentiates it."""

    is_commutative = is_real = is_extended_real = True
    is_number = False

    def _eval_evalf(self, precision: int) -> None:
        return None


class given(_Operator):
    """E[g | Y = y] for a polynomial g in X, or the probability given Y = y of a comparison such as X > 0."""

    nargs = 1

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        letter = "E" if isinstance(self.args[0], sp.Expr) else "P"
        return _raised(rf"\mathrm{{{letter}}}\left[{printer._print(self.args[0])} \mid y\right]", exp)


class E(_Operator):
    """The mean over X and Y."""

    nargs = 1

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return _raised(rf"\mathrm{{E}}\left[{printer._print(self.args[0])}\right]", exp)


class D(_Operator):
    """D(g, v, n) is the n-th derivative of g in y, sigma, s or snr, with the prior held fixed. n defaults to 1."""

    nargs = (2, 3)

    @property
    def order(self) -> sp.Expr:
        return self.args[2] if len(self.args) == 3 else sp.S.One

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        order = "" if self.order == 1 else f"^{{{self.order}}}"
        inner = printer._print(self.args[0])
        inner = inner if self.args[0].is_Atom else rf"\left({inner}\right)"
        text = rf"\frac{{\partial{order}}}{{\partial {printer._print(self.args[1])}{order}}} {inner}"
        return _raised(rf"\left({text}\right)", exp) if exp else text


def _raised(text: str, exponent: str | None) -> str:
    return f"{text}^{{{exponent}}}" if exponent else text


def depends_on_y(expression: sp.Basic) -> bool:
    """Whether an expression needs an observation. An average does not, whatever it holds."""
    if isinstance(expression, E):
        return False
    if isinstance(expression, D):
        return depends_on_y(expression.args[0])
    if isinstance(expression, given) or expression in (y, f, score) or cumulant_order(expression):
        return True
    return any(map(depends_on_y, expression.args))


def has_free_x(expression: sp.Basic) -> bool:
    """Whether X stands outside every mean."""
    return bool(expression == X) or (not isinstance(expression, given | E) and any(map(has_free_x, expression.args)))
