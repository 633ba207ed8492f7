"""Posterior cumulants: the paper's identities."""

from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

import lanczos_verify as lv

from .._theory.notation import Label, cumulant_label, equation
from .._theory.posterior import (
    EXPLICIT_ORDERS,
    cumulants_from_moments,
    mean_derivatives,
    normal_density,
    raw_moments,
    sigma,
    x,
    y,
)
from . import Work, claim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 20

t = sp.Symbol("t", real=True)
k = sp.Symbol("k", integer=True, nonnegative=True)
f, m = sp.Function("f", positive=True), sp.Function("m")

ANY_PRIOR = "X has any distribution, and N ~ N(0, σ²) is independent of it"
NOISE = normal_density(y - x, sigma**2)
NOISE_LABEL = Label("φ(y − x)", r"\varphi(y - x)")
GENERATING = Label("K(t|y)", r"K(t \mid y)")

GENERATING_FUNCTION = t * y + sigma**2 * t**2 / 2 + sp.log(f(y + sigma**2 * t)) - sp.log(f(y))
TWEEDIE = y + sigma**2 * f(y).diff(y) / f(y)


@claim(
    "generating-function",
    "Equations (1) and (2): K(t|y) = ty + σ²t²/2 + log f(y + σ²t) − log f(y), so every posterior cumulant exists.",
    evidence="proved",
    assumptions=[ANY_PRIOR],
    scope="every prior, t and y",
    faults={
        "σ²t² for σ²t²/2": {"function": GENERATING_FUNCTION + sigma**2 * t**2 / 2},
        "a shift of σt": {"function": GENERATING_FUNCTION.subs(f(y + sigma**2 * t), f(y + sigma * t))},
        "log f(y) left out": {"function": GENERATING_FUNCTION + sp.log(f(y))},
    },
)
def generating_function(work: Work, function: sp.Expr = GENERATING_FUNCTION) -> None:
    _define_marginal(work)
    factor = sp.exp(t * y + sigma**2 * t**2 / 2)
    work.equal(
        "Complete the square: tilting the noise density by exp(tx) only moves its centre.",
        sp.exp(t * x) * NOISE,
        factor * NOISE.subs(y, y + sigma**2 * t),
        show=equation(sp.exp(t * x) * NOISE_LABEL, factor * Label("φ(y + σ²t − x)", r"\varphi(y + \sigma^2 t - x)")),
    )
    work.equal(
        "Integrate against the prior, divide by f(y) and take logarithms.",
        sp.log(factor * f(y + sigma**2 * t) / f(y)),
        function,
        show=equation(GENERATING, function),
    )
    work.step("f is positive and analytic, as a Gaussian convolution, so K has derivatives of every order in t.")


@claim(
    "tweedie",
    "Tweedie's formula (3): E[X | Y = y] = y + σ² f′(y)/f(y).",
    evidence="proved",
    assumptions=[ANY_PRIOR],
    scope="every prior and y",
    faults={
        "σ for σ²": {"mean": TWEEDIE.subs(sigma**2, sigma)},
        "the score's sign reversed": {"statement": "kappa_1 == y - s*score"},
        "f′ not divided by f": {"mean": y + sigma**2 * f(y).diff(y)},
    },
)
def tweedie(work: Work, mean: sp.Expr = TWEEDIE, statement: str = "kappa_1 == y + s*score") -> None:
    _define_marginal(work)

    def multiplied_by_x(density: sp.Expr) -> sp.Expr:
        return y * density + sigma**2 * sp.Derivative(density, y)

    work.equal(
        "On the noise density, multiplying by x is a differential operator in y.",
        x * NOISE,
        multiplied_by_x(NOISE),
        show=equation(x * NOISE_LABEL, multiplied_by_x(NOISE_LABEL)),
    )
    work.equal(
        "Integrate against the prior and divide by f(y). Every derivative of φ is bounded, so it passes under the "
        "integral.",
        multiplied_by_x(f(y)) / f(y),
        mean,
        show=equation(m(y), mean),
    )
    work.equal("The slope of the generating function at t = 0 agrees.", GENERATING_FUNCTION.diff(t).subs(t, 0), mean)
    work.decide("The algebra of decide is built on this formula, and states it so.", statement)


@claim(
    "cumulant-identity",
    "Equation (4): κ_(k+1)(y) = σ^(2k) m^(k)(y), where m is the posterior mean.",
    evidence="proved",
    assumptions=[ANY_PRIOR],
    scope="every prior, k and y, by induction from generating-function",
    faults={
        "σ^k for σ^2k": {"scale": sigma**k},
        "σ^(2k+2) for σ^2k": {"scale": sigma ** (2 * k + 2)},
        "the derivative of order k + 1": {"derivatives": k + 1},
    },
)
def cumulant_identity(work: Work, scale: sp.Expr = sigma ** (2 * k), derivatives: sp.Expr = k) -> None:
    shifted = y + sigma**2 * t
    base = scale.subs(k, 0) * TWEEDIE.diff(y, derivatives.subs(k, 0))
    work.equal(
        "The derivative of the generating function in t is Tweedie's formula at a shifted point. This is k = 0.",
        sp.Derivative(GENERATING_FUNCTION, t),
        base.subs(y, shifted),
        by=_name_derivatives,
        show=equation(sp.Derivative(GENERATING, t), m(shifted)),
    )
    g = sp.Function("g")
    next_derivative = g(y).diff(y, derivatives.subs(k, k + 1) - derivatives)
    work.equal(
        "Suppose that it holds at k, and write g for m^(k). One more derivative in t brings down σ².",
        sp.Derivative(scale * g(shifted), t),
        scale.subs(k, k + 1) * next_derivative.subs(y, shifted),
        by=_name_derivatives,
        show=equation(
            sp.Derivative(scale * g(shifted), t),
            scale.subs(k, k + 1) * Label("g′(y + σ²t)", r"g'(y + \sigma^2 t)"),
        ),
    )
    work.step(
        "So it holds at every k, and t = 0 gives equation (4).",
        equation(cumulant_label("k+1"), scale * sp.Derivative(m(y), (y, derivatives))),
    )
    from_moments = cumulants_from_moments(raw_moments())
    work.equal(
        f"A second route, from the posterior moments, agrees up to order {EXPLICIT_ORDERS}. Here r_j is f^(j)/f.",
        [cumulant.as_expr() for cumulant in from_moments],
        [(slope.ring(scale.subs(k, order)) * slope).as_expr() for order, slope in enumerate(mean_derivatives())],
        show=[
            equation(cumulant_label(order), sp.collect(cumulant.as_expr(), sigma))
            for order, cumulant in enumerate(from_moments[:4], start=1)
        ],
    )
    work.decide(
        "The algebra of decide is built on this identity. At k = 4 it states it so.", "kappa_5 == s**4*D(kappa_1, y, 4)"
    )
    work.figure("Atoms at ±2 with σ = 1: each cumulant is the slope of the one before.", _draw_cumulants)


hatsell_nolte = claim(
    "hatsell-nolte",
    "kappa_2 == s*D(kappa_1, y)",
    about="The Hatsell–Nolte identity: the posterior variance is σ² times the slope of the posterior mean.",
    scope="every prior and y, from cumulant-identity",
    faults={"σ for σ²": "kappa_2 == sigma*D(kappa_1, y)", "m″ for m′": "kappa_2 == s*D(kappa_1, y, 2)"},
)

moment_k = sp.Function("mu_k")
JAFFER = sigma**2 * moment_k(y).diff(y) + m(y) * moment_k(y)


@claim(
    "jaffer-recursion",
    "Jaffer's recursion for the posterior moments: μ_(k+1) = σ² μ_k′ + m μ_k.",
    evidence="proved",
    assumptions=[ANY_PRIOR],
    scope="every prior, k and y",
    faults={
        "σ for σ²": {"next_moment": JAFFER.subs(sigma**2, sigma)},
        "y for m": {"next_moment": JAFFER.subs(m(y), y)},
    },
)
def jaffer(work: Work, next_moment: sp.Expr = JAFFER) -> None:
    work.equal(
        "Multiplying by one more x is the same operator, whatever the power.",
        x ** (k + 1) * NOISE,
        y * x**k * NOISE + sigma**2 * sp.Derivative(x**k * NOISE, y),
        show=equation(x ** (k + 1) * NOISE_LABEL, x**k * (y * NOISE_LABEL + sigma**2 * sp.Derivative(NOISE_LABEL, y))),
    )
    weighted = f(y) * moment_k(y)
    work.equal(
        "Against the prior, x^k φ integrates to f μ_k. Divide by f and recognise Tweedie's formula.",
        (y * weighted + sigma**2 * weighted.diff(y)) / f(y),
        next_moment.subs(m(y), TWEEDIE),
        show=equation(Label("μ_(k+1)(y)", r"\mu_{k+1}(y)"), next_moment),
    )
    work.decide("At k = 3, as a statement.", "given(X**4) == s*D(given(X**3), y) + kappa_1*given(X**3)")


@claim(
    "moments-as-bell-polynomials",
    "E[X^k | Y = y] is the complete Bell polynomial B_k(m, σ²m′, σ⁴m″, …).",
    evidence="exact",
    assumptions=[ANY_PRIOR],
    scope=f"every prior and y, for k ≤ {EXPLICIT_ORDERS}",
    faults={"σ^j for σ^2j": {"scale": sigma}, "the one-block partition left out": {"fewest_blocks": 2}},
)
def bell_polynomials(work: Work, scale: sp.Expr = sigma**2, fewest_blocks: int = 1) -> None:
    names = sp.symbols(f"kappa_1:{EXPLICIT_ORDERS + 1}")
    polynomials = [
        sum((sp.bell(order, blocks, names) for blocks in range(fewest_blocks, order + 1)), sp.S.Zero)
        for order in range(1, EXPLICIT_ORDERS + 1)
    ]
    work.step(
        "The complete Bell polynomial sums a product of cumulants over the partitions of a set.",
        *(equation(sp.Symbol(f"B_{order}"), bell) for order, bell in enumerate(polynomials[:4], start=1)),
    )
    ring = raw_moments()[0].ring
    cumulants = [ring(scale**order) * slope for order, slope in enumerate(mean_derivatives())]
    work.equal(
        "With the scaled derivatives of m put in, each is the moment that Tweedie's operator gives.",
        [(ring.zero + sp.lambdify(names, bell, modules=[{}])(*cumulants)).as_expr() for bell in polynomials],
        [moment.as_expr() for moment in raw_moments()],
        show=equation(Label("E[X^k | y]", r"\mathrm{E}[X^k \mid y]"), sp.Symbol("B_k")),
    )
    work.decide(
        "At k = 3, as a statement.", "given(X**3) == kappa_1**3 + 3*s*kappa_1*D(kappa_1, y) + s**2*D(kappa_1, y, 2)"
    )


brown = claim(
    "brown-identity",
    "mmse == s - s**2*fisher",
    about="Brown's identity ties the minimum mean squared error to the Fisher information of f.",
    scope="every prior, from cumulant-identity",
    faults={"σ² for σ⁴": "mmse == s - s*fisher", "a plus sign": "mmse == s + s**2*fisher"},
)


def _define_marginal(work: Work) -> None:
    work.step(
        "Under a prior P, the density f of Y is a mixture of noise densities. By Bayes' rule the posterior is "
        "φ(y − x) dP(x) / f(y).",
        equation(NOISE_LABEL, NOISE),
        equation(f(y), Label("∫ φ(y − x) dP(x)", r"\int \varphi(y - x) \, \mathrm{d}P(x)")),
    )


def _name_derivatives(difference: sp.Expr) -> sp.Expr:
    """Give every derivative at a shifted point the same dummy variable, so that equal ones cancel."""
    return sp.expand(difference.replace(sp.Subs, lambda term, old, at: sp.Subs(term.subs(old[0], x), x, at)))


def _draw_cumulants(axes: "Axes") -> None:
    grid = np.linspace(-2, 2, 401)
    for order, cumulant in enumerate(lv.exact_cumulants(lv.priors.Discrete([-2, 2], [1, 1]), y, 1, order=3), start=1):
        axes.plot(grid, sp.lambdify(y, cumulant)(grid), label=rf"$\kappa_{order}$")
    axes.set(xlabel="$y$")
    axes.legend(frameon=False)
