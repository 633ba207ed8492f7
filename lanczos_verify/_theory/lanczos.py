"""Lanczos' generalized derivative, equation (5): D_h^(n) f(x) = c_n / h^n ∫ f(x + ht) P_n(t) dt over [−1, 1].

Everything here follows from one integral, the moment of P_n in `legendre_moment`.
"""

import sympy as sp

from estimators import limits
from estimators._validate import whole_number


def legendre_moment(n: sp.Expr, j: sp.Expr) -> sp.Expr:
    """Return ∫ t^(n+2j) P_n(t) dt over [−1, 1]. Every other moment of P_n is 0.

    Rodrigues' formula moves n derivatives onto the power, which leaves the Beta integral of t^(2j) (1 − t²)^n.
    """
    half = sp.S.Half
    beta_integral = sp.gamma(j + half) * sp.gamma(n + 1) / sp.gamma(n + j + 1 + half)
    return sp.gamma(n + 2 * j + 1) / sp.gamma(2 * j + 1) * beta_integral / (2**n * sp.gamma(n + 1))


def lanczos_constant(n: int | sp.Expr) -> sp.Expr:
    """Return c_n, the constant for which the operator takes x^n to n!. The order may be a symbol.

    >>> [lanczos_constant(n) for n in range(4)]
    [1/2, 3/2, 15/2, 105/2]
    >>> lanczos_constant(sp.Symbol("n"))
    2**n*gamma(n + 3/2)/sqrt(pi)
    """
    n = _index("n", n)
    return sp.gamma(n + 1) / legendre_moment(n, sp.S.Zero)


def legendre_kernel(n: int | sp.Expr, t: float | sp.Expr) -> sp.Expr:
    """Return c_n P_n(t), the weight that the operator gives to f(x + ht) / h^n.

    >>> legendre_kernel(2, sp.Symbol("t"))
    45*t**2/4 - 15/4
    """
    n = _index("n", n)
    try:
        t = sp.sympify(t, strict=True)
    except sp.SympifyError:
        raise TypeError(f"t is {t!r}; pass a number or a SymPy expression") from None
    # Summing the powers of a float would cancel most of its digits at high orders.
    if t.is_Float:
        return legendre_kernel(n, sp.Rational(t)).evalf(max(15, int(t._prec * 0.3)))
    return lanczos_constant(n) * sp.legendre(n, t)


def error_coefficient(n: int | sp.Expr, j: int | sp.Expr) -> sp.Expr:
    """Return the coefficient of h^(2j) f^(n+2j)(x) in D_h^(n) f(x). Both indices may be symbols.

    >>> error_coefficient(1, 1), error_coefficient(sp.Symbol("n"), 1)
    (1/10, 1/(2*(2*n + 3)))
    """
    n, j = _index("n", n), _index("j", j)
    # Plain symbols keep gammasimp from trading Gamma functions for factorials that it cannot cancel.
    order, term = sp.Dummy(), sp.Dummy()
    general = sp.gammasimp(lanczos_constant(order) * legendre_moment(order, term) / sp.gamma(order + 2 * term + 1))
    coefficient = general.subs({order: n, term: j})
    return sp.factor(sp.expand_func(coefficient)) if j.is_Integer else coefficient


def _index(name: str, value: object) -> sp.Expr:
    if not isinstance(value, sp.Expr) or value.is_number:
        return sp.Integer(whole_number(name, value, least=0, most=limits.PRECISE_ORDER))
    if value.is_integer is False or value.is_negative:
        raise ValueError(f"{name} is {value}, which cannot be a whole number; pass a nonnegative integer symbol")
    return value
