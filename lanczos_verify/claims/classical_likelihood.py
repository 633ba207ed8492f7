"""Classical estimation: maximum likelihood and the Cramér–Rao bound."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import sympy as sp

from .._theory.family import Family, Support
from .._theory.likelihood import maximum_likelihood_estimator, score
from .._theory.notation import Label, at_least, equation
from . import Work, claim
from ._classical_laws import TABLE, E, JointLaw, generic, rational, symmetric

POSITION = 63

x, y = sp.symbols("x y", positive=True)
ESTIMATE, INFORMATION, MSE = Label("x̂", r"\hat x"), sp.Symbol("J", positive=True), sp.Symbol("MSE")
REGULAR = ["the support does not depend on x", "derivatives in x pass under the integral over y"]


class ParametricLaw(NamedTuple):
    """A density in y, and an unbiased estimator of x."""

    name: str
    density: sp.Expr
    support: Support
    estimator: sp.Expr


_real, _count = sp.Symbol("y", real=True), sp.Symbol("y", integer=True)
MODELS = (
    ParametricLaw("exponential law of mean x", sp.exp(-y / x) / x, (y, 0, sp.oo), y),
    ParametricLaw("Poisson law of mean x", x**_count * sp.exp(-x) / sp.factorial(_count), (_count, 0, sp.oo), _count),
    ParametricLaw("Laplace law of location x", sp.exp(-abs(_real - x)) / 2, (_real, -sp.oo, sp.oo), _real),
    ParametricLaw(
        "Rayleigh law of scale x", y * sp.exp(-((y / x) ** 2) / 2) / x**2, (y, 0, sp.oo), y * sp.sqrt(2 / sp.pi)
    ),
)
UNIFORM = ParametricLaw("uniform law on (0, x)", 1 / x, (y, 0, x), 2 * y)


@claim(
    "mle-exponential",
    "For one exponential observation of rate x, the MLE is 1/y.",
    evidence="exact",
    scope="every y > 0",
    faults={"the MLE of the mean, y": {"estimate": y}},
)
def exponential_mle(work: Work, estimate: sp.Expr = 1 / y) -> None:
    density = x * sp.exp(-x * y)
    slope = score(density, x)
    work.equal("The score vanishes there.", sp.Subs(slope, x, estimate), 0, show=equation(x, estimate))
    work.positive("The log-likelihood is strictly concave, so that is its maximum.", -slope.diff(x))
    work.equal("The general solver agrees.", maximum_likelihood_estimator(density, (y, 0, sp.oo), x), estimate)


@claim(
    "mle-linear-gaussian",
    "For y = Hx + v with v ~ N(0, R), the MLE is the weighted least-squares estimate (HᵀR⁻¹H)⁻¹ HᵀR⁻¹ y.",
    evidence="argued",
    assumptions=["HᵀR⁻¹H is invertible"],
    scope="argued in every dimension; the algebra is checked for a symbolic 3 × 2 H and 3 × 3 R⁻¹",
    faults={"unweighted least squares": {"normal": lambda design, weight: design.T}},
)
def linear_gaussian_mle(
    work: Work, normal: Callable[[sp.Matrix, sp.Matrix], sp.Matrix] = lambda design, weight: design.T * weight
) -> None:
    design, weight, residual, move = generic("h", 3, 2), symmetric("w", 3), generic("r", 3), generic("d", 2)
    work.step("The log-likelihood is a constant less Q(x)/2, where Q(x) = rᵀR⁻¹r and r = y − Hx.")
    moved, image = residual - design * move, design * move
    work.equal(
        "Moving x by d changes Q by (Hd)ᵀR⁻¹(Hd) − 2dᵀHᵀR⁻¹r.",
        moved.dot(weight * moved) - residual.dot(weight * residual),
        image.dot(weight * image) - 2 * move.dot(normal(design, weight) * residual),
    )
    adjoint, matrix, data = sp.symbols("HᵀR⁻¹ H y", commutative=False)
    gram = sp.Symbol("(HᵀR⁻¹H)", commutative=False)
    work.equal(
        "At the stated estimate HᵀR⁻¹r = 0. Only the first term is left, and it is positive for every d ≠ 0.",
        sp.expand(adjoint * (data - matrix * gram**-1 * adjoint * data)).subs(adjoint * matrix, gram),
        0,
        show=equation(ESTIMATE, gram**-1 * adjoint * data),
    )


@claim(
    "mse-is-variance-plus-bias",
    "An estimator's MSE is the trace of its covariance plus its squared bias.",
    evidence="argued",
    assumptions=["the estimator has a finite variance"],
    scope="argued for every law; the identity is checked for every law on three points, with symbolic entries",
    faults={"the bias not squared": {"cost": lambda bias: bias}, "the bias left out": {"cost": lambda _: 0}},
)
def mse_decomposition(work: Work, cost: Callable[[sp.Expr], sp.Expr] = lambda bias: bias**2) -> None:
    work.step("Write x̂ − x as (x̂ − E x̂) + bias. The first part has mean 0, so the cross term drops out.")
    law = JointLaw(TABLE.weights[:, 0])
    mean = law.mean(lambda value, _: value)
    work.equal(
        "That is the identity for one coordinate. Adding over the coordinates gives the trace and the norm.",
        law.mean(lambda value, _: (value - x) ** 2),
        law.mean(lambda value, _: (value - mean) ** 2) + cost(mean - x),
        by=rational,
        show=equation(MSE, sp.Function("var")(ESTIMATE) + (E(ESTIMATE) - x) ** 2),
    )


@claim(
    "fisher-information-forms",
    "The Fisher information is both E[(∂ log p)²] and −E[∂² log p].",
    evidence="argued",
    assumptions=[*REGULAR, "p is twice differentiable in x"],
    scope="argued for every regular model; both integrals are evaluated for three families",
    faults={"the minus sign left out": {"sign": 1}, "a support that depends on x": {"models": [UNIFORM]}},
)
def information_forms(
    work: Work, sign: int = -1, models: tuple[ParametricLaw, ...] = (MODELS[0], MODELS[1], MODELS[3])
) -> None:
    p = sp.Function("p", positive=True)(y, x)
    work.equal(
        "For any density, the two integrands differ by ∂²p, whose integral is the second derivative of 1.",
        p * sp.Derivative(sp.log(p), x) ** 2 - sign * p * sp.Derivative(sp.log(p), x, 2),
        sp.Derivative(p, x, 2),
    )
    for model in models:
        slope = score(model.density, x)
        total = sp.Sum if model.support[0].is_integer else sp.Integral
        square, bend = (total(part * model.density, model.support) for part in (slope**2, slope.diff(x)))
        work.equal(f"Both forms agree for the {model.name}.", square, sign * bend)


@claim(
    "cramer-rao-bound",
    "No unbiased estimator has a variance below 1/J.",
    evidence="argued",
    assumptions=[*REGULAR, "0 < J < ∞"],
    scope="argued for every regular model with a scalar parameter; evaluated for four families",
    faults={
        "the bound 2/J": {"bound": 2 / INFORMATION},
        "a support that depends on x": {"models": [UNIFORM]},
        "a biased estimator": {"models": [MODELS[0]._replace(estimator=y / 2)]},
    },
)
def cramer_rao(work: Work, bound: sp.Expr = 1 / INFORMATION, models: tuple[ParametricLaw, ...] = MODELS) -> None:
    p, estimator = sp.Function("p", positive=True)(y, x), sp.Function("g")(y)
    work.equal(
        "Let e = g(y) − x, and let s be the score. Differentiate E(e) = 0 under the integral: this gives E(es) = 1.",
        sp.Derivative((estimator - x) * p, x),
        ((estimator - x) * sp.Derivative(sp.log(p), x) - 1) * p,
    )
    e, s = sp.symbols("e s", real=True)
    square = sp.Poly((e - s / INFORMATION) ** 2, e, s)
    work.equal(
        "With E(e²) = MSE, E(es) = 1 and E(s²) = J, the mean of the square (e − s/J)² is MSE − 1/J.",
        square.nth(2, 0) * MSE + square.nth(1, 1) + square.nth(0, 2) * INFORMATION,
        MSE - 1 / INFORMATION,
        show=at_least(MSE, 1 / INFORMATION),
    )
    rows = []
    for model in models:
        information = _mean(model, score(model.density, x) ** 2)
        error = _mean(model, (model.estimator - x) ** 2)
        efficiency = sp.simplify(bound.subs(INFORMATION, information) / error)
        work.at_most(f"The bound holds for the {model.name}.", bound.subs(INFORMATION, information), error)
        rows.append((model.name, model.estimator, information, error, efficiency))
    work.at_most("So the stated bound holds for every regular model.", bound, 1 / INFORMATION)
    work.table("Equality needs an error proportional to the score.", ["model", "x̂", "J", "MSE", "efficiency"], rows)


@cache
def _family(model: ParametricLaw) -> Family:
    return Family(model.density, model.support, x)


@cache
def _mean(model: ParametricLaw, function: sp.Expr) -> sp.Expr:
    family = _family(model)
    return family.outward(family.expectation(family.inward(function)))
