"""The paper's estimator, equations (7) and (8)."""

from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

import estimators as est

from .._theory.lanczos import error_coefficient
from .._theory.notation import Label, at_most, equation
from .._theory.posterior import normal_density, sigma, x, y
from .._theory.theorem import RATE, STEP, in_terms_of_n, k, log_n, u, w
from . import Work, claim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 30

a, h, tau, variance = sp.symbols("a h tau v", positive=True)
s = sp.Symbol("s", real=True)
f = sp.Function("f", positive=True)

INDEPENDENT_SAMPLE = "Y_1, …, Y_n are independent copies of Y"
BIAS_BOUND = a**2 / (2 * sp.sqrt(2 * sp.pi) * sigma**3)


@claim(
    "kde-bias",
    "The mean of the kernel estimate is the density of Y at noise variance σ² + a². Its bias is a² f″/2 + O(a⁴), and "
    "at most a² / (2√(2π) σ³).",
    evidence="proved",
    assumptions=["X has any distribution", "each Y_i is a copy of Y"],
    scope="every prior, n, a and y",
    faults={
        "a noise variance of (σ + a)²": {"widened": (sigma + a) ** 2},
        "a bias of a² f″": {"coefficient": sp.S.One},
        "half the bound": {"bound": BIAS_BOUND / 2},
    },
)
def kde_bias(
    work: Work, widened: sp.Expr = sigma**2 + a**2, coefficient: sp.Expr = sp.S.Half, bound: sp.Expr = BIAS_BOUND
) -> None:
    centre, spread = (sigma**2 * y + a**2 * x) / (sigma**2 + a**2), sigma**2 * a**2 / (sigma**2 + a**2)
    phi = sp.Function("φ")
    work.equal(
        "Write φ(z, v) for the normal density of variance v. The kernel times the noise density is a wider normal "
        "density times a density in the observation s.",
        sp.log(normal_density(y - s, a**2) * normal_density(s - x, sigma**2)),
        sp.log(normal_density(y - x, widened) * normal_density(s - centre, spread)),
        by=lambda difference: sp.cancel(sp.expand_log(difference)),
        show=equation(phi(y - s, a**2) * phi(s - x, sigma**2), phi(y - x, widened) * phi(s - centre, spread)),
    )
    expected = Label("E f̂(y)", r"\mathrm{E} \hat f(y)")
    work.step(
        "Integrate over s, and then against the prior. Write f(y, v) for the density of Y at noise variance v.",
        equation(expected, f(y, widened)),
    )
    noise = normal_density(y, variance)
    work.equal(
        "φ obeys the heat equation, and so does f. Taylor's theorem in v then gives the leading bias.",
        noise.diff(variance),
        coefficient * noise.diff(y, 2),
        show=equation(expected - f(y), coefficient * a**2 * f(y).diff(y, 2) + Label("O(a⁴)", "O(a^4)")),
    )
    standard = normal_density(y, 1)
    turning_points = sp.roots(sp.expand(standard.diff(y, 3) / standard), y)
    peak = max(abs(standard.diff(y, 2).subs(y, point)) for point in turning_points)
    work.at_most(
        "For X = 0 at y = 0, the bias over a² has this limit, so no smaller bound holds.",
        sp.Limit((normal_density(0, sigma**2) - normal_density(0, widened)) / a**2, a, 0),
        bound / a**2,
    )
    work.at_most(
        "|f″| is at most the largest |φ″|, which scales as v^(−3/2). The mean value theorem in v bounds the bias.",
        coefficient * a**2 * peak / sigma**3,
        bound,
        show=at_most(sp.Abs(expected - f(y), evaluate=False), bound),
    )


@claim(
    "estimator-limit",
    "At fixed a and h, the estimate of κ_(k+1) tends to σ^(2k) D_h^(k) of y + σ² g′/g, where g is the density of Y at "
    "noise variance σ² + a². In general that is not the true cumulant.",
    evidence="argued",
    assumptions=["X has any distribution", INDEPENDENT_SAMPLE],
    scope="almost surely as n grows, uniformly on bounded sets of y",
    faults={
        "the posterior mean at the wider noise": {"shrinkage": sp.S.One},
        "a limit with no bias": {"excess": sp.S.Zero},
    },
)
def estimator_limit(
    work: Work,
    shrinkage: sp.Expr = sigma**2 / (sigma**2 + a**2),
    excess: sp.Expr = a**2 * sigma**4 / ((tau**2 + sigma**2) * (tau**2 + sigma**2 + a**2)),
) -> None:
    g, wider_mean, limit = sp.Function("g", positive=True)(y), sp.Function("m_g")(y), sp.Function("m_a")(y)
    work.step(
        "The kernel and its derivative are bounded and Lipschitz, so by the law of large numbers f̂ and f̂′ tend "
        "uniformly to g and g′ (kde-bias). On a bounded set g is bounded away from 0, so m̂ converges uniformly, and "
        "the integral in (7) with it.",
        equation(limit, y + sigma**2 * g.diff(y) / g),
    )
    work.equal(
        "Let m_g be the posterior mean at the wider noise. Equation (8) uses σ² where Tweedie's formula for g has "
        "σ² + a², so the limit goes only part of the way from y to m_g.",
        y + sigma**2 * g.diff(y) / g,
        y + shrinkage * (sigma**2 + a**2) * g.diff(y) / g,
        by=sp.cancel,
        show=equation(limit, y + shrinkage * (wider_mean - y)),
    )
    total = tau**2 + sigma**2 + a**2
    linear = y + sigma**2 * sp.log(normal_density(y, total)).diff(y)
    work.equal(
        "For a normal prior of variance τ² the limit is linear, so the operator is exact at every h. The estimated "
        "variance tends to the true one plus an excess.",
        sigma**2 * linear.diff(y),
        sigma**2 * tau**2 / (tau**2 + sigma**2) + excess,
        by=sp.cancel,
        show=equation(Label("lim κ̂_2 − κ_2", r"\lim \hat\kappa_2 - \kappa_2"), excess),
    )
    work.positive("The excess is never 0, so consistency needs a to shrink.", excess)
    work.equal(
        "The limit is not always wrong: for this prior it gives κ_3, and every later cumulant, its true value.",
        sp.Derivative(linear, y, 2),
        0,
    )
    truth, bias = (float(value.subs({a: 1, tau: 1, sigma: 1})) for value in (tau**2 / (tau**2 + sigma**2), excess))
    work.figure(
        "The estimated variance at y = 0 for τ = σ = a = 1 and h = 1/2, from five samples at each size.",
        lambda axes: _draw_limit(axes, truth, truth + bias),
    )


@claim(
    "estimator-in-noise-units",
    "If a and h are multiples of σ, every σ reduces to σ = 1: the estimate of κ_k scales by σ^k, as κ_k does.",
    evidence="proved",
    scope="every sample and order",
    faults={"a bandwidth that ignores σ": {"bandwidth": a}, "a step of σ² h": {"step": sigma**2 * h}},
)
def noise_units(work: Work, bandwidth: sp.Expr = sigma * a, step: sp.Expr = sigma * h) -> None:
    work.equal(
        "Multiply the data, y and the bandwidth by σ. Each kernel, and so f̂, is divided by σ.",
        normal_density(sigma * (y - s), bandwidth**2),
        normal_density(y - s, a**2) / sigma,
    )
    scaled = f(y / sigma) / sigma
    work.equal(
        "Equation (8) at noise σ is then σ times equation (8) at noise 1.",
        (y + sigma**2 * scaled.diff(y) / scaled).subs(y, sigma * y),
        sigma * (y + f(y).diff(y) / f(y)),
        show=equation(Label("m̂_σ(σy)", r"\hat m_\sigma(\sigma y)"), sigma * Label("m̂_1(y)", r"\hat m_1(y)")),
    )
    work.equal(
        "With the step scaled too, equation (7) visits the same points, and its factors combine to σ^k.",
        [step / sigma, sigma ** (2 * (k - 1)) * sigma / step ** (k - 1)],
        [h, sigma**k / h ** (k - 1)],
        show=equation(
            Label("κ̂_k(σy; σ)", r"\hat\kappa_k(\sigma y; \sigma)"), sigma**k * Label("κ̂_k(y; 1)", r"\hat\kappa_k(y; 1)")
        ),
    )


@claim(
    "error-balance",
    "If m̂ is within ε = n^−(u−w) of m and κ_(k+2) is bounded, balancing the two errors in the estimate of κ_k gives "
    "the theorem's h_n and its exponent 2(u − w)/(k + 1).",
    evidence="argued",
    assumptions=[
        "the premise, which the abstract does not state: |m̂ − m| ≤ ε within h of y (see mean-error-on-the-window)",
        "σ = 1, and |κ_(k+2)| ≤ M within h of y, which for some priors no one M meets on the theorem's window",
    ],
    scope="every k ≥ 1",
    faults={
        "a balance at the step ε^(1/k)": {"step": STEP ** ((k + 1) / k)},
        "the exponent u − w for every k": {"rate": STEP ** (k + 1)},
        "the operator's order taken as k": {"order": k},
    },
)
def error_balance(work: Work, step: sp.Expr = STEP, rate: sp.Expr = RATE, order: sp.Expr = k - 1) -> None:
    epsilon, most = sp.symbols("ε M", positive=True)
    gain = Label("G_(k−1)", "G_{k-1}")
    work.step(
        "The estimate of κ_k applies the operator of order k − 1 to m̂. By cumulant-identity, lanczos-error-bound and "
        "lanczos-noise-amplification, its error has two parts.",
        at_most(
            Label("|κ̂_k − κ_k|", r"|\hat\kappa_k - \kappa_k|"),
            error_coefficient(order, 1) * most * h**2 + gain * epsilon / h**order,
        ),
    )
    premise = sp.exp(-(u - w) * log_n)
    work.equal(
        "The powers h² and ε/h^(k−1) are equal at the theorem's step.",
        sp.log(step**2),
        sp.log(premise / step**order),
        by=sp.cancel,
        show=[equation(epsilon, in_terms_of_n(premise)), equation(sp.Symbol("h_n"), in_terms_of_n(step))],
    )
    work.equal(
        "Their common value is the theorem's rate.",
        step**2,
        rate,
        show=equation(sp.Symbol("h_n") ** 2, in_terms_of_n(rate)),
    )
    work.step("At k = 1 nothing is amplified, so any smaller step does as well. The factor t_n does not arise here.")


def _draw_limit(axes: "Axes", truth: float, limit: float) -> None:
    generator = np.random.default_rng(0)
    method = est.Lanczos(bandwidth=1.0, step=0.5)
    sizes = np.repeat(10 ** np.arange(2, 7), 5)
    variances = [est.fit(generator.normal(0, 2**0.5, size), 1.0, method).cumulants(0.0, order=2)[1] for size in sizes]
    axes.semilogx(sizes, variances, "o", markersize=4, alpha=0.7, label="estimates")
    axes.axhline(limit, color="C1", label="derived limit")
    axes.axhline(truth, color="black", linestyle="--", label="true variance")
    axes.set(xlabel="sample size $n$", ylabel=r"$\hat\kappa_2(0)$")
    axes.legend(frameon=False, loc="right")
