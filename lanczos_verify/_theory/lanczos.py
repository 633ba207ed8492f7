"""Lanczos' generalized derivative, equation (5): D_h^(n) f(x) = c_n / h^n ∫ f(x + ht) P_n(t) dt over [−1, 1].

Everything here follows from one integral, the moment of P_n in `legendre_moment`.
"""

from functools import cache

import sympy as sp
from mpmath.libmp import prec_to_dps

from estimators import limits
from estimators.arguments import whole_number


def beta_integral(n: sp.Expr, j: sp.Expr) -> sp.Expr:
    """Return ∫ t^(2j) (1 − t²)^n dt over [−1, 1]."""
    return sp.gamma(j + sp.S.Half) * sp.gamma(n + 1) / sp.gamma(n + j + 1 + sp.S.Half)


def legendre_moment(n: sp.Expr, j: sp.Expr) -> sp.Expr:
    """Return ∫ t^(n+2j) P_n(t) dt over [−1, 1]. Every other moment of P_n is 0.

    Rodrigues' formula moves n derivatives onto the power, which leaves a Beta integral.
    """
    return sp.gamma(n + 2 * j + 1) / sp.gamma(2 * j + 1) * beta_integral(n, j) / (2**n * sp.gamma(n + 1))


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
        return legendre_kernel(n, sp.Rational(t)).evalf(prec_to_dps(t._prec))
    return lanczos_constant(n) * sp.legendre(n, t)


def error_coefficient(n: int | sp.Expr, j: int | sp.Expr) -> sp.Expr:
    """Return the coefficient of h^(2j) f^(n+2j)(x) in D_h^(n) f(x). Both indices may be symbols.

    >>> error_coefficient(1, 1), error_coefficient(sp.Symbol("n"), 1)
    (1/10, 1/(2*(2*n + 3)))
    """
    n, j = _index("n", n), _index("j", j)
    coefficient = _general_coefficient()(n, j)
    return sp.factor(sp.expand_func(coefficient)) if j.is_Integer else coefficient


def averaging_density(n: sp.Expr, t: sp.Expr) -> sp.Expr:
    """Return the density on [−1, 1] under which D_h^(n) f(x) is the mean of f^(n)(x + ht)."""
    return (1 - t**2) ** n / beta_integral(n, sp.S.Zero)


def amplification(n: sp.Expr) -> sp.Expr:
    """Return G_n, for which |D_h^(n) e| ≤ G_n sup|e| / h^n. It is the Cauchy–Schwarz bound on c_n ∫ |P_n|."""
    return 2 * lanczos_constant(n) / sp.sqrt(2 * n + 1)


@cache
def kernel_moment(n: int, power: int) -> sp.Rational:
    """Return c_n ∫ t^power P_n(t) dt by expanding the polynomial, as a check on the closed forms."""
    t = sp.Dummy("t")
    antiderivative = (sp.legendre_poly(n, t, polys=True) * sp.Poly(t**power, t)).integrate()
    return lanczos_constant(n) * (antiderivative(1) - antiderivative(-1))


@cache
def _general_coefficient() -> sp.Lambda:
    """Apply the operator to the Taylor term of degree n + 2j, once for all n and j."""
    n, j = sp.Dummy("n"), sp.Dummy("j")
    return sp.Lambda((n, j), sp.gammasimp(lanczos_constant(n) * legendre_moment(n, j) / sp.gamma(n + 2 * j + 1)))


def _index(name: str, value: object) -> sp.Expr:
    if not isinstance(value, sp.Expr) or value.is_number:
        return sp.Integer(whole_number(name, value, least=0, most=limits.PRECISE_ORDER))
    if value.is_integer is False or value.is_negative:
        raise ValueError(f"{name} is {value}, which cannot be a whole number; pass a nonnegative integer symbol")
    return value
