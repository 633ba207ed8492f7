"""Theorem 1's window."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sympy as sp

import estimators as est
from estimators.arguments import Floats

from .._theory.notation import Label, at_least, at_most, equation
from .._theory.posterior import normal_density, y
from .._theory.theorem import BANDWIDTH, DEFAULT_EXPONENTS, RATE, STEP, WIDTH, in_terms_of_n, k, log_n, u, w
from . import Work, claim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 41

SIZES = (10**3, 10**4, 10**5, 10**6)
REPLICATES = 3
ROUNDING = 1e-8
"""The relative accuracy of the estimator's fast path. Far from the data, the lower bound is attained to rounding."""
FIRST_CUMULANT = DEFAULT_EXPONENTS | {k: 1}


class Trial(NamedTuple):
    """One sample of pure noise: the error at the window's edge, and the least that the argument allows for it."""

    error: float
    least_error: float
    bound: float


@claim(
    "theorem-1-as-printed",
    "Theorem 1 as the extended abstract prints it: with t_n = σ²√(w log n)/3, the error of κ̂_k on |y| ≤ t_n/2 is below "
    "C̃ t_n n^(−2(u−w)/(k+1)) with probability tending to 1, for every σ.",
    evidence="argued",
    assumptions=["E[X²] < ∞", "a = n^−u, with 0 < w < u < 1/8"],
    scope="a second counterexample, for any constants. Unlike that of theorem-1-in-noise-units, it goes away if σ² is "
    "a misprint for σ. The estimator is still consistent at each fixed y (estimator-consistent)",
    expected="refuted",
    faults={
        "X = 0 as a counterexample at σ = 1": {"noise": 1},
        "X = 0 as a counterexample with σ for σ² in t_n": {"power": 1},
        "the window passing the data once σ²w > 36": {"threshold": 36},
        "a bound of σ√(log n) on the largest observation": {"reach": 1},
    },
)
def as_printed(work: Work, noise: int = 30, power: int = 2, reach: int = 2, threshold: int = 72) -> None:
    a, sigma, constant = sp.symbols("a sigma C", positive=True)
    observation, largest, edge_name = sp.symbols("Y_i M y_n", real=True)
    work.step(f"Take X = 0, so that κ_1 = 0 everywhere, with k = 1, σ = {noise}, u = 0.12 and w = 0.1.")

    kernel = normal_density(y - observation, a**2)
    work.equal(
        "Each kernel's score points at its observation. So f̂′/f̂ is a weighted mean of (Y_i − y)/a², and m̂ lies below "
        "a line that is set by the largest observation M.",
        kernel.diff(y) / kernel,
        (observation - y) / a**2,
        show=at_most(Label("m̂(y)", r"\hat m(y)"), y - sigma**2 * (y - largest) / a**2),
    )
    least_error = sigma**2 * (edge_name - largest) / a**2 - edge_name
    work.step(
        "The estimate of κ_1 is a symmetric average of m̂, so it lies below the same line, whatever the step. At the "
        "window's edge y_n = t_n/2, this bounds the error from below.",
        at_least(Label("|κ̂_1(y_n)|", r"|\hat\kappa_1(y_n)|"), least_error),
    )
    standard_reach = sp.sqrt(reach * log_n)
    work.equal(
        "The union bound and the normal tail bound φ(z)/z show that M stays below this level, with probability "
        "tending to 1.",
        sp.Limit(sp.exp(log_n) * normal_density(standard_reach, 1) / standard_reach, log_n, sp.oo),
        0,
        show=at_most(largest, in_terms_of_n(sigma * standard_reach)),
    )
    edge = sigma**power * WIDTH / 2
    gap = sp.factor(edge - sigma * standard_reach)
    numbers = FIRST_CUMULANT | {sigma: noise}
    work.positive(
        "The edge lies beyond that level.",
        gap.subs(numbers),
        show=at_least(edge_name - largest, in_terms_of_n(gap)),
    )
    work.nonnegative(f"It does so as soon as σ²w > {threshold}.", (gap / sigma).subs(sigma, sp.sqrt(threshold / w)))
    least = least_error.subs({edge_name: edge, a: BANDWIDTH}).subs(numbers)
    bound = (2 * edge * RATE).subs(numbers)
    error = least.subs(largest, noise * standard_reach)
    ratio = sp.expand(error / bound)
    work.equal(
        "Put that level for M. The error is unbounded, and so is its ratio to the theorem's bound.",
        [sp.Limit(error, log_n, sp.oo), sp.Limit(ratio / constant, log_n, sp.oo)],
        [sp.oo, sp.oo],
        show=at_least(
            Label("error / bound", r"\frac{\mathrm{error}}{\mathrm{bound}}"),
            sp.nfloat(in_terms_of_n(ratio), 3, exponent=True) / constant,
        ),
    )
    work.contradiction("So the bound fails, whatever the constants.")
    _show_simulation(work, noise, edge.subs(numbers), sp.Lambda((log_n, largest), least))


def _show_simulation(work: Work, noise: int, edge: sp.Expr, least_error: sp.Lambda) -> None:
    trials = _simulate(noise, edge, least_error)
    ratios = _ratios(trials)
    work.require(
        f"A simulation agrees. In each of {ratios.size} samples, the estimator's error is at least the lower bound "
        "for that sample's own largest observation.",
        all(trial.error >= trial.least_error - ROUNDING * trial.error for row in trials for trial in row),
    )
    work.table(
        f"The error at the edge over the bound, with both constants 1, in {REPLICATES} samples of each size.",
        ["n", "least", "median", "greatest"],
        [(f"{size:,}", row.min(), np.median(row), row.max()) for size, row in zip(SIZES, ratios, strict=True)],
    )

    def draw(axes: "Axes") -> None:
        at_unit_noise = _simulate(1, WIDTH.subs(FIRST_CUMULANT) / 2, least_error)
        for level, values in ((noise, ratios), (1, _ratios(at_unit_noise))):
            (line,) = axes.loglog(SIZES, np.median(values, axis=1), label=rf"$\sigma = {level}$")
            axes.loglog(SIZES, values, "o", color=line.get_color(), markersize=3)
        axes.set(xlabel="sample size $n$", ylabel="error at the edge / bound")
        axes.legend(frameon=False)

    work.figure(f"The ratio grows with n at σ = {noise}. At σ = 1 the window stays inside the data.", draw)


def _simulate(noise: int, edge: sp.Expr, least_error: sp.Lambda) -> list[list[Trial]]:
    generator = np.random.default_rng(0)

    def trial(size: int) -> Trial:
        at = {log_n: np.log(size)} | FIRST_CUMULANT
        bandwidth, step, point, rate = (float(value.subs(at)) for value in (BANDWIDTH, STEP, edge, RATE))
        sample = generator.normal(0, noise, size)
        (mean,) = est.fit(sample, noise, est.Lanczos(bandwidth=bandwidth, step=step)).cumulants(point, order=1)
        return Trial(abs(mean), float(least_error(np.log(size), sample.max())), 2 * point * rate)

    return [[trial(size) for _ in range(REPLICATES)] for size in SIZES]


def _ratios(trials: list[list[Trial]]) -> Floats:
    return np.array([[trial.error / trial.bound for trial in row] for row in trials])


@claim(
    "theorem-1-window",
    "At σ = 1 the theorem's window lies inside |y| ≤ 0.22 at n = 10⁶, and does not reach |y| = 2 before n = 10⁵⁰⁰.",
    evidence="exact",
    assumptions=["0 < w < u < 1/8"],
    scope="every admissible u and w, at those two sizes",
    faults={"a window of t_n for t_n/2": {"edge": WIDTH}, "w allowed up to 1/4": {"largest_w": sp.Rational(1, 4)}},
)
def window(work: Work, edge: sp.Expr = WIDTH / 2, largest_w: sp.Expr = sp.S.One / 8) -> None:
    widest, edge_name = edge.subs(w, largest_w), sp.Symbol("y_n")
    work.positive(
        "The window's edge grows with w, so w = 1/8 bounds it.",
        edge.diff(w),
        show=[equation(edge_name, in_terms_of_n(edge)), at_most(edge_name, in_terms_of_n(widest))],
    )
    for decades, limit in ((6, sp.Rational(22, 100)), (500, sp.Integer(2))):
        value = widest.subs(log_n, decades * sp.log(10))
        work.positive(
            f"At n = 10^{decades} that bound is {float(value):.4f}.",
            limit - value,
            show=sp.Lt(value, limit, evaluate=False),
        )

    def row(decades: int) -> list[object]:
        at = DEFAULT_EXPONENTS | {log_n: decades * sp.log(10)}
        coverage = sp.erf(edge / sp.sqrt(2))
        values = [edge, coverage, STEP.subs(k, 1), RATE.subs(k, 1), RATE.subs(k, 4)]
        return [f"10^{decades}", *(float(value.subs(at)) for value in values)]

    work.table(
        f"At the default u = {float(DEFAULT_EXPONENTS[u])} and w = {float(DEFAULT_EXPONENTS[w])}. No prior puts a "
        "larger share of its observations in the window than X = 0 does.",
        ["n", "edge", "share of data", "step for κ_1", "rate for κ_1", "rate for κ_4"],
        [row(decades) for decades in (3, 6, 9, 12, 100)],
    )
