"""Posterior cumulants: vectors."""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import TypeAlias

import sympy as sp

from .._theory.notation import Label, equation
from .._theory.posterior import SymbolicPosterior
from . import Work, claim

POSITION = 22

Scaling: TypeAlias = Callable[[sp.Matrix], sp.Matrix]

DIMENSIONS = (2, 3)
SCOPE = f"every prior and every Σ, in {' and '.join(map(str, DIMENSIONS))} dimensions"
ASSUMPTIONS = ["X has any distribution, and N ~ N(0, Σ) is independent of it", "Σ is positive definite"]
FAULTS = {
    "only the diagonal of Σ": {"scaling": lambda covariance: sp.diag(*covariance.diagonal())},
    "Σ² for Σ": {"scaling": lambda covariance: covariance**2},
}


def _unchanged(covariance: sp.Matrix) -> sp.Matrix:
    return covariance


@claim(
    "vector-tweedie",
    "Tweedie's formula for vectors: E[X | Y = y] = y + Σ ∇log f(y).",
    evidence="exact",
    assumptions=ASSUMPTIONS,
    scope=SCOPE,
    faults=FAULTS,
)
def vector_tweedie(work: Work, scaling: Scaling = _unchanged) -> None:
    gradient = Label("Σ ∇log φ(y − x)", r"\Sigma \, \nabla \log \varphi(y - x)")
    for dimension in DIMENSIONS:
        point, covariance = _point(dimension), _covariance(dimension)
        signal = sp.Matrix(sp.symbols(f"x_1:{dimension + 1}"))
        # Both sides are multiplied by det Σ, which keeps them polynomials.
        exponent = -((point - signal).T * covariance.adjugate() * (point - signal)) / 2
        work.equal(
            f"In {dimension} dimensions, the noise density's score points from y to x.",
            scaling(covariance) * exponent.jacobian(point).T,
            covariance.det() * (signal - point),
            show=[
                equation(sp.Symbol("Sigma"), sp.ImmutableMatrix(covariance)),
                equation(gradient, Label("x − y", "x - y")),
            ],
        )
    work.step(
        "So x φ = (y + Σ∇) φ. Integrate against the prior and divide by f(y).",
        equation(Label("m(y)", "m(y)"), Label("y + Σ ∇log f(y)", r"y + \Sigma \, \nabla \log f(y)")),
    )


@claim(
    "vector-covariance",
    "The posterior covariance is J Σ, where J is the Jacobian of the posterior mean.",
    evidence="exact",
    assumptions=ASSUMPTIONS,
    scope=SCOPE,
    faults=FAULTS,
)
def vector_covariance(work: Work, scaling: Scaling = _unchanged) -> None:
    _state_operator(work)
    for dimension in DIMENSIONS:
        posterior, scaled = _posterior(dimension), scaling(_covariance(dimension))
        mean = [posterior.moment([axis]) for axis in range(dimension)]
        pairs = list(product(range(dimension), repeat=2))
        work.equal(
            f"In {dimension} dimensions, every entry of the covariance is a derivative of the mean.",
            [(posterior.moment([row, column]) - mean[row] * mean[column]).as_expr() for row, column in pairs],
            [posterior.along(mean[row], scaled.row(column)).as_expr() for row, column in pairs],
            show=equation(
                Label("Cov(X_i, X_j | y)", r"\mathrm{Cov}(X_i, X_j \mid y)"),
                Label("(Σ∇)_j m_i(y)", r"(\Sigma \nabla)_j \, m_i(y)"),
            ),
        )


@claim(
    "vector-third-cumulant",
    "The posterior third cumulants are (Σ∇)_j (Σ∇)_k m_i, the posterior mean's Hessian with Σ on both sides.",
    evidence="exact",
    assumptions=ASSUMPTIONS,
    scope=SCOPE,
    faults=FAULTS,
)
def vector_third_cumulant(work: Work, scaling: Scaling = _unchanged) -> None:
    _state_operator(work)
    for dimension in DIMENSIONS:
        posterior, scaled = _posterior(dimension), scaling(_covariance(dimension))
        moment = cache(posterior.moment)
        differences = []
        for i, j, k in product(range(dimension), repeat=3):
            pairs = moment((i, j)) * moment((k,)) + moment((i, k)) * moment((j,)) + moment((j, k)) * moment((i,))
            central = moment((i, j, k)) - pairs + 2 * moment((i,)) * moment((j,)) * moment((k,))
            differences.append(central - posterior.along(posterior.along(moment((i,)), scaled.row(j)), scaled.row(k)))
        work.require(
            f"In {dimension} dimensions, every third central moment is the same polynomial as that second derivative.",
            not any(differences),
            show=equation(
                Label("κ(X_i, X_j, X_k | y)", r"\kappa(X_i, X_j, X_k \mid y)"),
                Label("(Σ∇)_j (Σ∇)_k m_i(y)", r"(\Sigma \nabla)_j \, (\Sigma \nabla)_k \, m_i(y)"),
            ),
        )


def _state_operator(work: Work) -> None:
    work.step(
        "As in vector-tweedie, multiplying by X_i is the operator y_i + (Σ∇)_i on f. Repeating it gives every "
        "posterior moment as a polynomial in y, Σ and the ratios r of f's derivatives to f.",
        equation(Label("m_1(y)", "m_1(y)"), _posterior(2).moment([0]).as_expr()),
    )


def _point(dimension: int) -> sp.Matrix:
    return sp.Matrix(sp.symbols(f"y_1:{dimension + 1}"))


def _covariance(dimension: int) -> sp.Matrix:
    return sp.Matrix(dimension, dimension, lambda i, j: sp.Symbol(f"Sigma_{min(i, j) + 1}{max(i, j) + 1}"))


@cache
def _posterior(dimension: int) -> SymbolicPosterior:
    return SymbolicPosterior(list(_point(dimension)), _covariance(dimension), depth=3)
