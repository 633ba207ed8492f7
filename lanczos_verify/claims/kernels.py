"""Lanczos' derivative: kernels of any accuracy order."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from .._theory.kernels import accurate_kernel, central_derivative, kernel_error_constant, noise_gain, term_weight
from .._theory.lanczos import amplification, error_coefficient, lanczos_constant, legendre_moment
from .._theory.notation import Label, equation
from . import Work, claim
from ._lanczos_symbols import DERIVATIVE, h, j, n, over_window, t, x

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 12

p = sp.Symbol("p", integer=True, positive=True)
KERNEL = Label("Kₙ,ₚ(t)", "K_{n,p}(t)")
CENTRAL = Label("Aⱼ", "A_j")
EXPANDED = [(order, accuracy) for order in range(5) for accuracy in range(1, 5)]
"""The pairs (n, p) at which each closed form is also compared with the expanded integral."""

WEIGHT = term_weight(n, j)
ERROR_CONSTANT = kernel_error_constant(n, p)
GAIN = noise_gain(n, p)


@claim(
    "kernel-accuracy",
    "The first p Legendre terms of the parity of n give a kernel for f^(n) that is exact below degree n + 2p. "
    "Equation (5) is p = 1.",
    evidence="proved",
    scope="every n and p, from Rodrigues' formula and orthogonality",
    faults={
        "the signs not alternating": {"weight": (-1) ** j * WEIGHT},
        "the norm of P_k left out": {"weight": central_derivative(n, j)},
        "c_n for every term": {"weight": lanczos_constant(n)},
    },
)
def accuracy(work: Work, weight: sp.Expr = WEIGHT) -> None:
    degree = n + 2 * j
    binomial_term = (-1) ** j * sp.binomial(degree, j) * sp.factorial(2 * n + 2 * j)
    work.equal(
        "Let A_j be the n-th derivative of P_k at 0, for k = n + 2j; other k give 0 by parity. By Rodrigues' formula "
        "it comes from the term in t^(2n+2j) of (t² − 1)^k.",
        (binomial_term / (2**degree * sp.factorial(degree))).rewrite(sp.gamma),
        central_derivative(n, j),
        show=equation(CENTRAL, central_derivative(n, j)),
    )
    work.equal(
        "Give P_k this weight in the kernel. As ∫ P_k² = 2/(2k + 1) and the others are orthogonal, the kernel takes "
        "P_k to A_j, which is its n-th derivative at 0.",
        weight * 2 / (2 * degree + 1),
        central_derivative(n, j),
        show=equation(KERNEL, sp.Sum((degree + sp.S.Half) * CENTRAL * sp.legendre(degree, t), (j, 0, p - 1))),
    )
    work.step("The P_k with k < n + 2p span the polynomials below that degree, so the kernel is exact on all of them.")
    work.equal("The first weight is the paper's c_n.", weight.subs(j, 0), lanczos_constant(n))
    cases = [(*pair, power) for pair in EXPANDED for power in range(pair[0] + 2 * pair[1])]
    work.equal(
        "Expanding the integrals for n ≤ 4 and p ≤ 4 gives n! at the power n and 0 at the others.",
        [_moment(*case) for case in cases],
        [sp.factorial(order) if power == order else 0 for order, _, power in cases],
        show=[equation(Label(f"K_(1,{k})(t)", f"K_{{1,{k}}}(t)"), accurate_kernel(1, k, t)) for k in (1, 2, 3)],
    )
    work.figure("Kernels for the first derivative. Each gains h² on the one before.", _draw_kernels)


@claim(
    "kernel-error-constant",
    "The error of that kernel is C h^(2p) f^(n+2p)(x) + o(h^(2p)), with C = (−1)^(p+1) / (4^p p! (n + p + 1/2)_p).",
    evidence="proved",
    assumptions=["f has n + 2p derivatives at x"],
    scope="every n and p, from kernel-accuracy",
    faults={
        "the opposite sign": {"constant": -ERROR_CONSTANT},
        "the constant of the next kernel": {"constant": ERROR_CONSTANT.subs(p, p + 1)},
        "the term in h^(2p) of equation (5)": {"constant": error_coefficient(n, p)},
    },
)
def error_constant(work: Work, constant: sp.Expr = ERROR_CONSTANT) -> None:
    degree = n + 2 * p
    work.step(
        "In Taylor's series of f(x + ht) the kernel is exact below degree m = n + 2p, so the term t^m / m! leads the "
        "error. That term is a multiple of P_m plus lower powers."
    )
    share = (degree + sp.S.Half) * legendre_moment(degree, sp.S.Zero) / sp.gamma(degree + 1)
    work.equal(
        "The kernel annihilates P_m. On the lower powers it returns their n-th derivative at 0, which is minus that "
        "of the multiple of P_m, since t^m has none.",
        -share * central_derivative(n, p),
        constant,
    )
    short = (-1) ** (p + 1) / (4**p * sp.factorial(p) * sp.rf(n + p + sp.S.Half, p))
    leading = short * h ** (2 * p) * Label("f⁽ⁿ⁺²ᵖ⁾(x)", "f^{(n+2p)}(x)")
    work.equal(
        "The duplication formula shortens the constant.",
        constant / short.rewrite(sp.gamma),
        1,
        by=_simplify_ratio,
        show=equation(over_window(KERNEL * sp.Function("f")(x + h * t)) / h**n, DERIVATIVE + leading),
    )
    work.equal("At p = 1 it is the constant of equation (6).", constant.subs(p, 1), error_coefficient(n, 1))
    _compare_expanded(work, constant, lambda order, k: _moment(order, k, order + 2 * k) / sp.factorial(order + 2 * k))


@claim(
    "kernel-noise-gain",
    "The noise gain (2 ∫ K²)^(1/2) of that kernel is 2p |A_p| / √(2n + 1), and no kernel as accurate has less.",
    evidence="proved",
    scope="every n and p, from kernel-accuracy",
    faults={
        "the factor 2 left out": {"gain": GAIN / 2},
        "the gain of the next kernel": {"gain": GAIN.subs(p, p + 1)},
        "p times the gain of equation (5)": {"gain": p * amplification(n)},
    },
)
def gain(work: Work, gain: sp.Expr = GAIN) -> None:
    work.equal(
        "One term gives the gain of equation (5).",
        gain.subs(p, 1),
        amplification(n),
        show=equation(sp.Symbol("G_1"), amplification(n)),
    )
    added = 4 * term_weight(n, p) ** 2 / (2 * n + 4 * p + 1)
    work.equal(
        "By orthogonality the next term adds (2n + 4p + 1) A_p² to 2 ∫ K². The closed form grows by the same amount.",
        gain.subs(p, p + 1) ** 2 / added - gain**2 / added,
        1,
        by=lambda difference: sp.cancel(sp.expand_func(difference)),
        show=equation(sp.sqrt(2 * over_window(KERNEL**2)), 2 * p * Label("|Aₚ|", "|A_p|") / sp.sqrt(2 * n + 1)),
    )
    work.step(
        "Any other kernel that is exact below degree n + 2p differs from K by a function orthogonal to those "
        "polynomials, and so to K. Its ∫ K² is larger by the square of that difference."
    )
    _compare_expanded(work, gain, lambda order, k: sp.sqrt(2 * _integral(_kernel(order, k) ** 2)))


def _compare_expanded(work: Work, formula: sp.Expr, expanded: Callable[[int, int], sp.Expr]) -> None:
    values = {pair: formula.subs({n: pair[0], p: pair[1]}) for pair in EXPANDED}
    work.equal(
        "Expanding the integrals for n ≤ 4 and p ≤ 4 agrees.",
        [expanded(*pair) for pair in values],
        list(values.values()),
    )
    rows = [(order, *(float(values[order, k]) for k in range(1, 5))) for order in range(5)]
    work.table("The first values.", ["n", "p = 1", "p = 2", "p = 3", "p = 4"], rows)


def _simplify_ratio(difference: sp.Expr) -> sp.Expr:
    return sp.simplify(sp.gammasimp(difference + 1)) - 1


@cache
def _kernel(order: int, accuracy: int) -> sp.Poly:
    return sp.Poly(accurate_kernel(order, accuracy, t), t)


def _moment(order: int, accuracy: int, power: int) -> sp.Expr:
    return _integral(_kernel(order, accuracy) * sp.Poly(t**power, t))


def _integral(polynomial: sp.Poly) -> sp.Expr:
    return sum(2 * coefficient / (power + 1) for (power,), coefficient in polynomial.terms() if power % 2 == 0)


def _draw_kernels(axes: "Axes") -> None:
    grid = np.linspace(-1, 1, 201)
    for accuracy in range(1, 5):
        axes.plot(grid, sp.lambdify(t, accurate_kernel(1, accuracy, t))(grid), label=f"p = {accuracy}")
    axes.set(xlabel="$t$", ylabel="$K_{1,p}(t)$")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
