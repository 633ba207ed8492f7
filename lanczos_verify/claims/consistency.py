"""The paper's estimator is consistent."""

import sympy as sp

from .._theory.notation import Label, at_least
from .._theory.posterior import normal_density, x, y
from .._theory.theorem import WIDTH, in_terms_of_n, k, log_n, u, w
from . import Work, claim
from ._exponents import EIGHTH, exceeds

POSITION = 31

a, s = sp.Symbol("a", positive=True), sp.Symbol("s", real=True)
f = sp.Function("f", positive=True)

INDEPENDENT_SAMPLE = "Y_1, …, Y_n are independent copies of Y"
SIXTH, QUARTER = sp.Rational(1, 6), sp.Rational(1, 4)
STEP_EXPONENT = (u - w) / (k + 1)


@claim(
    "estimator-consistent",
    "With a and h_n as printed, the estimate of κ_k(y) tends to κ_k(y) in probability, at each fixed y, for every σ.",
    evidence="argued",
    assumptions=["X has any distribution", "0 < w < u < 1/8", INDEPENDENT_SAMPLE],
    scope="every k ≥ 1, uniformly on bounded sets of y",
    faults={"a fixed bandwidth": {"bandwidth": sp.S.Zero}, "a fixed step": {"step": sp.S.Zero}},
)
def consistent(work: Work, bandwidth: sp.Expr = u, step: sp.Expr = STEP_EXPONENT) -> None:
    work.step(
        "On a bounded set of y, f is bounded away from 0 and κ_(k+2) is bounded, for any σ. So the two parts of the "
        "error in error-balance are powers of n, and each must have a positive exponent."
    )
    exceeds(work, "The operator's bias is of order h_n².", 2 * step, sp.S.Zero)
    exceeds(
        work,
        "The bias of m̂ is of order a² (kde-bias), and the operator divides it by h_n^(k−1).",
        2 * bandwidth,
        (k - 1) * step,
    )
    exceeds(
        work,
        "Its sampling error is of order at most n^(−1/2)/a² (mean-error-on-the-window), and is divided likewise.",
        sp.S.Half - 2 * bandwidth,
        (k - 1) * step,
    )


@claim(
    "mean-error-on-the-window",
    "On |y| ≤ t_n, the premise of error-balance holds for every u < 1/6. For u < 1/8 it has room to spare: m̂ − m is "
    "of order at most n^−(2u − 2w/9) in probability.",
    evidence="argued",
    assumptions=["σ = 1 and E[X²] < ∞", "0 < w < u", INDEPENDENT_SAMPLE],
    scope="as n grows, from the Dvoretzky–Kiefer–Wolfowitz inequality",
    faults={
        "the premise for u up to 1/4": {"premise_u": QUARTER},
        "the sharper exponent for u up to 1/4": {"sharper_u": QUARTER},
        "a window nine times as wide": {"width": 9 * WIDTH},
    },
)
def mean_error(work: Work, premise_u: sp.Expr = SIXTH, sharper_u: sp.Expr = EIGHTH, width: sp.Expr = WIDTH) -> None:
    floor, premise, sharper = width**2 / log_n, u - w, 2 * u - 2 * w / 9
    kernel = normal_density(y, a**2)
    work.equal(
        "First, what cannot be beaten. The variance of f̂′(y) is about f(y)/n times this integral.",
        sp.Integral(kernel.diff(y) ** 2, (y, -sp.oo, sp.oo)),
        1 / (4 * sp.sqrt(sp.pi) * a**3),
    )
    deviation = sp.S.Half - 3 * u / 2 - floor / 4
    exceeds(
        work,
        "So for X = 0, the spread of m̂(t_n) has an exponent that the premise's must not pass.",
        deviation,
        premise,
        premise_u,
    )
    exceeds(work, "Nor must the sharper one.", deviation, sharper, sharper_u)
    work.equal(
        "Now the bound. Jensen's inequality puts f above exp(−E[(y − X)²]/2)/√(2π), and this bounds the exponent.",
        (y - x) ** 2 / 2,
        y**2 + x**2 - (y + x) ** 2 / 2,
    )
    work.step(
        "So on |y| ≤ t_n the density stays above a small power of n.",
        at_least(f(y), sp.Symbol("c") * in_terms_of_n(sp.exp(-floor * log_n))),
    )
    work.equal(
        "Integrating by parts bounds the sampling errors of f̂ and f̂′ by the error of the empirical distribution "
        "function, which is of order n^(−1/2), times the integral of |kernel′| or |kernel″|. Those scale as 1/a "
        "and 1/a².",
        [a * kernel.diff(y, order).subs(y, a * s) for order in (1, 2)],
        [normal_density(s, 1).diff(s, order) / a**order for order in (1, 2)],
    )
    estimate, slope_estimate = Label("f̂", r"\hat f"), Label("f̂′", r"\hat f'")
    density, slope = Label("f", "f"), Label("f′", "f'")
    work.equal(
        "The error of m̂ is that of a ratio. Since f′ is bounded, it costs at most two powers of 1/f.",
        slope_estimate / estimate - slope / density,
        (slope_estimate - slope) / estimate + slope * (density - estimate) / (density * estimate),
    )
    bias, sampling = 2 * u - 2 * floor, sp.S.Half - 2 * u - 2 * floor
    exceeds(
        work, "The biases of f̂ and f̂′ are of order a², as in kde-bias. They meet the premise.", bias, premise, premise_u
    )
    exceeds(work, "So do the sampling errors, which also keeps f̂ above f/2.", sampling, premise, premise_u)
    exceeds(work, "The biases meet the sharper exponent.", bias, sharper, sharper_u, strict=False)
    exceeds(
        work,
        "Only for the sampling errors to meet it too does this argument need u < 1/8.",
        sampling,
        sharper,
        sharper_u,
    )
