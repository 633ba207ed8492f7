"""Lanczos' derivative: its constant and its kernels."""

from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from .._theory.lanczos import lanczos_constant, legendre_kernel
from . import Work, claim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 10

n = sp.Symbol("n", integer=True, nonnegative=True)
t = sp.Symbol("t", real=True)
PAPER_CONSTANT = sp.sqrt(2 ** (2 * n + 2) / sp.pi) * sp.gamma(n + sp.Rational(3, 2)) / 2


@claim(
    "lanczos-constant",
    "The operator (5) returns the n-th derivative only if c_n = (2n+1)!!/2, which is the paper's Gamma form.",
    evidence="proved",
    assumptions=["n is a nonnegative integer"],
    scope="every n, from Rodrigues' formula",
    faults={
        "the factor 1/2 left out": {"constant": 2 * PAPER_CONSTANT},
        "Γ(n + 1/2) for Γ(n + 3/2)": {"constant": PAPER_CONSTANT / (n + sp.S.Half)},
        "c_(n+1) for c_n": {"constant": PAPER_CONSTANT.subs(n, n + 1)},
    },
)
def constant(work: Work, constant: sp.Expr = PAPER_CONSTANT) -> None:
    c = sp.IndexedBase("c")
    work.step(
        "The operator must take xⁿ to n!.",
        sp.Eq(c[n] * sp.Integral(t**n * sp.legendre(n, t), (t, -1, 1)), sp.factorial(n)),
    )
    work.equal("Solving for c_n gives the paper's form.", lanczos_constant(n), constant, show=sp.Eq(c[n], constant))
    work.table("The first constants.", ["n", "c_n"], [(order, lanczos_constant(order)) for order in range(6)])
    work.figure("The kernels, each divided by its constant.", _draw_kernels)


def _draw_kernels(axes: "Axes") -> None:
    grid = np.linspace(-1, 1, 201)
    for order in range(1, 5):
        axes.plot(grid, sp.lambdify(t, legendre_kernel(order, t) / lanczos_constant(order))(grid), label=f"n = {order}")
    axes.set(xlabel="t", ylabel="$P_n(t)$")
    axes.legend()
