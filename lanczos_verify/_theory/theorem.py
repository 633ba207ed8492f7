"""The sequences in Theorem 1, as functions of log n, which keeps their limits easy and their values finite."""

import sympy as sp

log_n = sp.Symbol("log(n)", positive=True)
u, w = sp.symbols("u w", positive=True)
k = sp.Symbol("k", integer=True, positive=True)

DEFAULT_EXPONENTS = {u: sp.Rational(3, 25), w: sp.Rational(1, 10)}

BANDWIDTH = sp.exp(-u * log_n)
"""a = n^−u."""

STEP = sp.exp(-(u - w) * log_n / (k + 1))
"""h_n, with C_σ = 1."""

RATE = sp.exp(-2 * (u - w) * log_n / (k + 1))
"""The bound, without its factor C̃ t_n."""

WIDTH = sp.sqrt(w * log_n) / 3
"""t_n at σ = 1. The theorem's window is |y| ≤ t_n / 2."""


def in_terms_of_n(expression: sp.Expr) -> sp.Expr:
    """Rewrite an expression in log n for display."""
    n = sp.Symbol("n", positive=True)
    powers = expression.replace(sp.exp, lambda exponent: n ** sp.factor(exponent / log_n))
    return powers.subs(log_n, sp.log(n))
