"""Symbols that the claims about Lanczos' derivative share."""

import sympy as sp

from .._theory.notation import Label

n, j = sp.symbols("n j", integer=True, nonnegative=True)
t, x = sp.symbols("t x", real=True)
h = sp.Symbol("h", positive=True)

CONSTANT = sp.Symbol("c_n")
OPERATOR = Label("Dₕ⁽ⁿ⁾f(x)", r"D_h^{(n)} f(x)")
DERIVATIVE = Label("f⁽ⁿ⁾(x)", r"f^{(n)}(x)")
DENSITY = Label("ρₙ(t)", r"\rho_n(t)")

EXPANDED_ORDERS = range(7)
"""Orders at which a closed form is also compared with the expanded integral."""


def over_window(integrand: sp.Expr) -> sp.Integral:
    return sp.Integral(integrand, (t, -1, 1))
