"""Kernels K for which ∫ K(t) f(x + ht) dt / h^n over [−1, 1] is f^(n)(x) + O(h^(2p)).

Each expands f(x + ht) in Legendre polynomials up to degree n + 2p − 2 and differentiates that at t = 0.
Equation (5) is p = 1.
"""

import sympy as sp

from estimators import limits
from estimators.arguments import whole_number

from .lanczos import _index, lanczos_constant, legendre_kernel


def central_derivative(n: sp.Expr, j: sp.Expr) -> sp.Expr:
    """Return the n-th derivative of P_(n+2j) at 0, which Rodrigues' formula reads off one binomial coefficient."""
    binomial = sp.gamma(n + 2 * j + 1) / (sp.gamma(j + 1) * sp.gamma(n + j + 1))
    return (-1) ** j * binomial * sp.gamma(2 * n + 2 * j + 1) / (2 ** (n + 2 * j) * sp.gamma(n + 2 * j + 1))


def term_weight(n: sp.Expr, j: sp.Expr) -> sp.Expr:
    """Return the coefficient of P_(n+2j) in every kernel with p > j."""
    return (n + 2 * j + sp.S.Half) * central_derivative(n, j)


def accurate_kernel(n: int, p: int, t: float | sp.Expr) -> sp.Expr:
    """Return the polynomial kernel of least degree for the n-th derivative with error O(h^(2p)).

    >>> accurate_kernel(1, 2, sp.Symbol("t"))
    -105*t**3/8 + 75*t/8
    """
    order = sp.Integer(whole_number("n", n, least=0, most=limits.PRECISE_ORDER))
    terms = whole_number("p", p, least=1, most=(limits.PRECISE_ORDER - int(order)) // 2 + 1)
    shares = {order + 2 * j: term_weight(order, sp.Integer(j)) for j in range(terms)}
    return sum(share / lanczos_constant(k) * legendre_kernel(k, t) for k, share in shares.items())


def kernel_error_constant(n: int | sp.Expr, p: int | sp.Expr) -> sp.Expr:
    """Return C in the leading error C h^(2p) f^(n+2p)(x). Both indices may be symbols.

    The kernel is exact below degree m = n + 2p and annihilates P_m, so it misses only the P_m in Taylor's term of
    degree m. That term holds P_m / (2m − 1)!!.

    >>> kernel_error_constant(1, 1), kernel_error_constant(1, 2)
    (1/10, -1/504)
    """
    n, p = _indices(n, p)
    return -central_derivative(n, p) * 2 ** (n + 2 * p) * sp.gamma(n + 2 * p + 1) / sp.gamma(2 * n + 4 * p + 1)


def noise_gain(n: int | sp.Expr, p: int | sp.Expr) -> sp.Expr:
    """Return G = (2 ∫ K²)^½. Both indices may be symbols.

    Independent noise of standard deviation s, at N evenly spaced points, becomes G s / (h^n √N) for large N.
    An error of at most ε in f becomes at most G ε / h^n.

    >>> noise_gain(0, 1), noise_gain(1, 1), noise_gain(1, 2)
    (1, sqrt(3), 5*sqrt(3)/2)
    """
    n, p = _indices(n, p)
    return 2 * p * central_derivative(n, p) / ((-1) ** p * sp.sqrt(2 * n + 1))


def _indices(n: object, p: object) -> tuple[sp.Expr, sp.Expr]:
    order, accuracy = _index("n", n), _index("p", p)
    if accuracy.is_zero:
        raise ValueError("p is 0; the error is O(h^(2p)), so it must be at least 1")
    return order, accuracy
