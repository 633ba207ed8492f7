"""Lanczos' derivative: the operator."""

from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from .._theory.lanczos import (
    averaging_density,
    beta_integral,
    kernel_moment,
    lanczos_constant,
    legendre_kernel,
    legendre_moment,
)
from .._theory.notation import Label, equation
from . import Work, claim
from ._lanczos_symbols import CONSTANT, DENSITY, EXPANDED_ORDERS, OPERATOR, h, j, n, over_window, t, x

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 10

PAPER_CONSTANT = sp.sqrt(sp.UnevaluatedExpr(2 ** (2 * n + 2) / sp.pi)) * sp.gamma(n + sp.Rational(3, 2)) / 2
BETA = beta_integral(n, j)
MOMENT = legendre_moment(n, j)
AVERAGING_DENSITY = averaging_density(n, t)


@claim(
    "lanczos-kernel-moments",
    "The moments of P_n vanish except at the powers n + 2j, where they have a closed form.",
    evidence="proved",
    scope="every n and j, from Rodrigues' formula",
    faults={
        "the factor 2^n left out": {"moment": 2**n * MOMENT},
        "the moment of the next power": {"moment": MOMENT.subs(j, j + 1)},
        "a Beta integral with n + 1 for n": {"beta": beta_integral(n + 1, j)},
    },
)
def kernel_moments(work: Work, moment: sp.Expr = MOMENT, beta: sp.Expr = BETA) -> None:
    _integrate_by_parts(work)
    work.step("For g = t^p, the right side is 0 if p < n, and 0 by symmetry if p − n is odd. That leaves p = n + 2j.")

    def integrand(order: sp.Expr, term: sp.Expr) -> sp.Expr:
        return t ** (2 * term) * (1 - t**2) ** order

    raise_j = (2 * j + 1) * integrand(n, j) - (2 * j + 2 * n + 3) * integrand(n, j + 1)
    raise_n = (2 * n + 3) * integrand(n + 1, 0) - (2 * n + 2) * integrand(n, 0)
    work.equal(
        "Let B(n, j) be the integral of t^(2j) (1 − t²)^n. Each derivative below integrates to 0, which gives B one "
        "recurrence in j and one in n.",
        [sp.Derivative(sp.powsimp(t * integrand(n + 1, j)), t), sp.Derivative(t * integrand(n + 1, 0), t)],
        [raise_j, raise_n],
        by=lambda difference: sp.cancel(sp.expand(difference)),
    )
    at_zero = beta.subs(j, 0)
    work.equal(
        "The Gamma form starts at B(0, 0) = 2 and obeys both recurrences, so it is B.",
        [at_zero.subs(n, 0), beta.subs(j, j + 1) / beta, at_zero.subs(n, n + 1) / at_zero],
        [2, (2 * j + 1) / (2 * j + 2 * n + 3), (2 * n + 2) / (2 * n + 3)],
        by=_cancel_gammas,
        show=equation(over_window(integrand(n, j)), beta),
    )
    work.equal(
        "The n derivatives of t^(n+2j) bring down (n + 2j)!/(2j)!.",
        sp.gamma(n + 2 * j + 1) / sp.gamma(2 * j + 1) * beta / (2**n * sp.gamma(n + 1)),
        moment,
        show=equation(over_window(t ** (n + 2 * j) * sp.legendre(n, t)), moment),
    )
    cases = [(order, power) for order in EXPANDED_ORDERS for power in range(order + 5)]
    work.equal(
        f"Expanding the integrals for n ≤ {EXPANDED_ORDERS[-1]} and p ≤ n + 4 gives the same values and zeros.",
        [kernel_moment(order, power) / lanczos_constant(order) for order, power in cases],
        [
            moment.subs({n: order, j: (power - order) // 2}) if power >= order and (power - order) % 2 == 0 else 0
            for order, power in cases
        ],
    )


@claim(
    "lanczos-constant",
    "The operator (5) returns the n-th derivative only if c_n = (2n+1)!!/2, which is the paper's Gamma form.",
    evidence="proved",
    scope="every n, from lanczos-kernel-moments",
    faults={
        "the factor 1/2 left out": {"constant": 2 * PAPER_CONSTANT},
        "Γ(n + 1/2) for Γ(n + 3/2)": {"constant": PAPER_CONSTANT / (n + sp.S.Half)},
        "c_(n+1) for c_n": {"constant": PAPER_CONSTANT.subs(n, n + 1)},
    },
)
def constant(work: Work, constant: sp.Expr = PAPER_CONSTANT) -> None:
    work.step(
        "Equation (5) defines the operator.",
        equation(OPERATOR, CONSTANT / h**n * over_window(sp.Function("f")(x + h * t) * sp.legendre(n, t))),
    )
    work.step(
        "It must take xⁿ to n!. Lower powers of t are orthogonal to P_n, so only one term of (x + ht)ⁿ is left.",
        equation(CONSTANT * over_window(t**n * sp.legendre(n, t)), sp.factorial(n)),
    )
    (solution,) = sp.solve(CONSTANT * legendre_moment(n, sp.S.Zero) - sp.gamma(n + 1), CONSTANT, check=False)
    work.equal(
        "Putting in the moment of P_n and solving gives c_n.",
        solution,
        lanczos_constant(n),
        show=equation(CONSTANT, solution),
    )
    work.equal("This is the constant printed in the paper.", solution, constant)
    work.equal(
        "It starts at 1/2 and grows by a factor 2n + 3, so it is half a double factorial.",
        [constant.subs(n, 0), constant.subs(n, n + 1) / constant],
        [sp.S.Half, 2 * n + 3],
        by=_cancel_gammas,
        show=equation(CONSTANT, sp.factorial2(2 * n + 1) / 2),
    )
    work.equal(
        "The first kernels, expanded, do take xⁿ to n!.",
        [over_window(t**order * legendre_kernel(order, t)) for order in EXPANDED_ORDERS],
        [sp.factorial(order) for order in EXPANDED_ORDERS],
        show=[
            equation(Label(f"c{index}⋅P{index}(t)", f"c_{order} P_{order}(t)"), legendre_kernel(order, t))
            for order, index in enumerate("₀₁₂₃")
        ],
    )
    work.figure("The kernels, each divided by its constant.", _draw_kernels)


@claim(
    "lanczos-is-an-average",
    "D_h^(n) f(x) is the mean of f^(n)(x + ht) under the density proportional to (1 − t²)^n.",
    evidence="proved",
    assumptions=["f^(n) is integrable on [x − h, x + h] and, for n ≥ 1, f^(n−1) is absolutely continuous there"],
    scope="every n, from Rodrigues' formula",
    faults={
        "the exponent n + 1": {"density": averaging_density(n + 1, t)},
        "a uniform density": {"density": sp.S.Half},
    },
)
def average(work: Work, density: sp.Expr = AVERAGING_DENSITY) -> None:
    _integrate_by_parts(work)
    weight = lanczos_constant(n) * (1 - t**2) ** n / (2**n * sp.gamma(n + 1))
    work.equal(
        "Take g(t) = f(x + ht). Its n derivatives bring down hⁿ, which cancels, and this weight is left.",
        weight,
        density,
        show=[
            equation(OPERATOR, over_window(Label("f⁽ⁿ⁾(x + ht)", "f^{(n)}(x + ht)") * DENSITY)),
            equation(DENSITY, density),
        ],
    )
    work.equal(
        "The weight is even and not negative, and by the Beta integral its mass is 1.",
        density / (1 - t**2) ** n * beta_integral(n, sp.S.Zero),
        1,
        show=equation(over_window(DENSITY), 1),
    )
    work.step("At n = 0 the operator is therefore a moving average of f, not f itself.")
    work.figure("The averaging densities narrow as the order grows.", _draw_densities)


def _integrate_by_parts(work: Work) -> None:
    work.step(
        "Rodrigues' formula gives the Legendre polynomials.",
        equation(sp.legendre(n, t), sp.Derivative((t**2 - 1) ** n, (t, n)) / (2**n * sp.factorial(n))),
    )
    g, q, p = sp.Function("g")(t), sp.Function("q")(t), sp.Symbol("p", integer=True, nonnegative=True)
    work.equal(
        "A derivative removes at most one factor 1 − t², so the first n − 1 derivatives of (1 − t²)ⁿ vanish at ±1.",
        sp.Derivative((1 - t**2) ** (p + 1) * q, t),
        (1 - t**2) ** p * ((1 - t**2) * q.diff(t) - 2 * (p + 1) * t * q),
    )
    work.step(
        "So n integrations by parts leave no boundary terms.",
        equation(
            over_window(g * sp.legendre(n, t)),
            over_window((1 - t**2) ** n * sp.Derivative(g, (t, n))) / (2**n * sp.factorial(n)),
        ),
    )


def _cancel_gammas(difference: sp.Expr) -> sp.Expr:
    return sp.cancel(sp.expand_func(difference))


def _draw_kernels(axes: "Axes") -> None:
    _draw_by_order(axes, [legendre_kernel(order, t) / lanczos_constant(order) for order in range(5)], "$P_n(t)$")


def _draw_densities(axes: "Axes") -> None:
    _draw_by_order(axes, [AVERAGING_DENSITY.subs(n, order) for order in range(5)], r"$\rho_n(t)$")


def _draw_by_order(axes: "Axes", curves: list[sp.Expr], name: str) -> None:
    grid = np.linspace(-1, 1, 201)
    for order, curve in enumerate(curves):
        axes.plot(grid, np.vectorize(sp.lambdify(t, curve))(grid), label=f"n = {order}")
    axes.set(xlabel="$t$", ylabel=name)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
