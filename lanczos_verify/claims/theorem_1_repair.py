"""Theorem 1's bound, and its repair."""

from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

import lanczos_verify as lv

from .._theory.lanczos import error_coefficient
from .._theory.notation import Label, at_least, at_most, cumulant_label, equation
from .._theory.posterior import cumulants_from_moments, normal_density, x, y
from .._theory.theorem import DEFAULT_EXPONENTS, RATE, STEP, WIDTH, in_terms_of_n, k, log_n, u, w
from . import Work, claim
from ._exponents import exceeds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 40

d, p, s, t_n, h_n = sp.symbols("d p s t_n h_n", positive=True)

ASSUMPTIONS = ["E[X²] < ∞", "0 < w < u < 1/8", "t_n, a and h_n are σ times their values at σ = 1"]
MEAN_ERROR = sp.exp(-(2 * u - 2 * w / 9) * log_n)
"""The order of m̂ − m, from mean-error-on-the-window."""

SKEW = p * (1 - p) * (1 - 2 * p)
GAPS = (8, 32, 128, 512)
KEPT_ATOMS = 14


@claim(
    "theorem-1-in-noise-units",
    "Theorem 1 at σ = 1, to which units of the noise reduce every σ: the error of κ̂_k on |y| ≤ t_n/2 is below "
    "C̃ t_n n^(−2(u−w)/(k+1)) with probability tending to 1.",
    evidence="argued",
    assumptions=ASSUMPTIONS,
    scope="one counterexample, for any constants, which stands whether or not σ² in t_n is a misprint for σ. Only the "
    "factor t_n fails, by a power of log n: the estimator is still consistent (estimator-consistent)",
    expected="refuted",
    faults={
        "this prior as a counterexample to the repaired factor t_n³": {"power": 3},
        "a finite E[X²] with weights 4^−j": {"decay": 4},
        "a third cumulant of order d⁴": {"third_cumulant": d**4 * SKEW},
    },
)
def in_noise_units(work: Work, power: int = 1, decay: int = 8, third_cumulant: sp.Expr = d**3 * SKEW) -> None:
    j = sp.Symbol("j", integer=True, nonnegative=True)
    second_moment = sp.Sum((1 - sp.Rational(1, decay)) * sp.Rational(4, decay) ** j, (j, 0, sp.oo))
    work.less(
        f"Take σ = 1 and k = 1. Put atoms at 2^j, for j ≥ 0, with weights proportional to {decay}^−j. This prior meets "
        "the theorem's assumption.",
        second_moment,
        2,
    )
    _study_one_gap(work, decay, third_cumulant)

    low, high = sp.Rational(1, 8), sp.Rational(1, 4)
    floor = third_cumulant.subs(p, low)
    work.positive(
        "For p between 1/8 and 1/4, which is an interval of y of length log(7/3)/d, κ_3 is of order d³. A "
        "positive s runs over it.",
        third_cumulant.subs(p, (low + high * s) / (1 + s)) - floor,
        show=at_least(cumulant_label(3), floor),
    )
    work.equal(
        "Let d be the largest power of 2 whose interval lies in the window, so that d < t_n < 6d + 2. The step shrinks "
        "far faster than the interval, so y ± h_n fits inside it. Here s = u − w.",
        sp.Limit((STEP * WIDTH).subs(k, 1).subs(u, w + s), log_n, sp.oo),
        0,
        show=equation(sp.Limit(h_n * t_n, sp.Symbol("n"), sp.oo), 0),
    )
    bias = error_coefficient(0, 1) * floor * h_n**2
    work.step(
        "The operator of order 0 has a positive kernel, so its bias there is h_n²/6 times a value of m″ = κ_3.",
        at_least(Label("Dₕ⁽⁰⁾m − m", "D_h^{(0)} m - m"), bias),
    )
    _neglect_mean_error(work, sp.S.One)
    constant = sp.Symbol("C", positive=True)
    ratio = sp.Limit(bias / (constant * (6 * d + 2) ** power * h_n**2), d, sp.oo)
    work.equal("The theorem's bound is a constant times t_n h_n². Divide the bias by it.", ratio, sp.oo)
    work.contradiction("So the bound fails, whatever the constant: equation (6) is not uniform on the growing window.")
    _show_peaks(work, decay)
    work.step(
        "Either of two changes repairs the theorem: the factor t_n^(k+2), or the assumption that κ_(k+2) is bounded. "
        "This prior shows that at k = 1 no smaller power of t_n will do."
    )


def _study_one_gap(work: Work, decay: int, third_cumulant: sp.Expr) -> None:
    log_odds = d * (y - 3 * d / 2) - sp.log(decay)
    work.equal(
        "Between neighbouring atoms d and 2d, let p be the posterior share of the upper one. Its log-odds are linear.",
        sp.expand_log(sp.log(normal_density(y - 2 * d, 1) / decay / normal_density(y - d, 1))),
        log_odds,
        show=equation(sp.log(p / (1 - p)), log_odds),
    )
    moments = [(1 - p) * d**order + p * (2 * d) ** order for order in (1, 2, 3)]
    work.equal(
        "Those two atoms alone have this third cumulant.",
        cumulants_from_moments(moments)[2],
        third_cumulant,
        show=equation(cumulant_label(3), third_cumulant),
    )
    others = sp.Limit(d**9 * sp.exp(sp.expand((d / 2 + 1) ** 2 - (d - 1) ** 2) / 2), d, sp.oo)
    work.equal(
        "Within 1 of 3d/2, every other atom is at least d − 1 from y, and all of them weigh less than 2d³ times the "
        "atom at d. So they change κ_3 by at most a multiple of this.",
        others,
        0,
    )


def _neglect_mean_error(work: Work, order: sp.Expr) -> None:
    term = (MEAN_ERROR / STEP ** (k - 1)).subs(k, order)
    exceeds(
        work,
        "By mean-error-on-the-window and lanczos-noise-amplification, the error of m̂ adds a term whose exponent "
        "exceeds that of h_n².",
        sp.factor(-sp.expand_log(sp.log(term)) / log_n),
        sp.factor(-sp.log(RATE.subs(k, order)) / log_n),
    )


def _show_peaks(work: Work, decay: int) -> None:
    weights = [sp.Rational(1, decay**index) for index in range(KEPT_ATOMS)]
    prior = lv.priors.Discrete([2**index for index in range(KEPT_ATOMS)], [each / sum(weights) for each in weights])
    peak_odds = decay * (2 - 3**0.5)
    rows = []
    for gap in GAPS:
        peak = 1.5 * gap + np.log(peak_odds) / gap
        third = float(lv.certified_cumulants(prior, peak, 1, order=3, digits=15)[2].mid)
        width = 2 * peak
        decades = float((width / WIDTH.subs(DEFAULT_EXPONENTS | {log_n: sp.log(10)})) ** 2)
        rows.append((gap, width, third, third / 6 / width, third / 6 / width**3, f"10^{decades:,.0f}"))
    work.table(
        f"Certified values of κ_3 at its peaks, for the first {KEPT_ATOMS} atoms, when the window has just reached the "
        "peak. The sample sizes, for w = 0.1, show why no simulation can see this failure.",
        ["d", "t_n", "κ_3", "bias / (t_n h²)", "bias / (t_n³ h²)", "n"],
        rows,
    )

    def draw(axes: "Axes") -> None:
        crossings = [1.5 * gap + np.linspace(-4, 8, 61) / gap for gap in (4, 8, 16, 32)]
        grid = np.unique(np.concatenate([np.linspace(2, 56, 200), *crossings]))
        thirds = [abs(float(lv.certified_cumulants(prior, at, 1, order=3, digits=6)[2].mid)) for at in grid]
        axes.loglog(2 * grid, np.maximum.accumulate(thirds) / 6, label="largest bias in the window $/\\,h_n^2$")
        axes.loglog(2 * grid, 2 * grid, "--", label="$t_n$, the printed factor")
        axes.loglog(2 * grid, (2 * grid) ** 3 / 1000, ":", label="$t_n^3 / 1000$")
        axes.set(xlabel="$t_n$")
        axes.legend(frameon=False)

    work.figure("Each gap that enters the window multiplies the bias by 8, while t_n only doubles.", draw)


@claim(
    "theorem-1-repaired",
    "In units of the noise, Theorem 1 holds with the factor t_n^(k+2) in place of t_n. The printed factor is enough "
    "if κ_(k+2) is bounded, as it is for a bounded or normal X.",
    evidence="argued",
    assumptions=ASSUMPTIONS,
    scope="every prior and k ≥ 1",
    faults={"the printed factor t_n": {"power": sp.S.One}, "the factor t_n^(k+1)": {"power": k + 1}},
)
def repaired(work: Work, power: sp.Expr = k + 2) -> None:
    work.at_most("At k = 1, the prior of theorem-1-in-noise-units rules out a power below 3.", 3, power.subs(k, 1))
    work.step(
        "By estimator-in-noise-units, take σ = 1. By lanczos-error-bound, the bias of the operator is at most "
        "this, with the supremum over |y| ≤ t_n.",
        error_coefficient(k - 1, 1) * h_n**2 * Label("sup|κ_(k+2)|", r"\sup |\kappa_{k+2}|"),
    )
    _neglect_mean_error(work, k)
    work.step("If κ_(k+2) is bounded, the error is of order h_n², and t_n, which grows, absorbs the constant.")

    radius = sp.Symbol("R", positive=True)
    work.equal(
        "For any prior, this weight cancels the noise density, so its posterior mean is 1/(√(2π) f(y)). Jensen's "
        "inequality, as in mean-error-on-the-window, puts that below exp(R²/2), with R² = 2y² + 2E[X²].",
        sp.exp((x - y) ** 2 / 2) * normal_density(y - x, 1),
        1 / sp.sqrt(2 * sp.pi),
        show=at_most(
            Label("E[exp((X − y)²/2) | y]", r"\mathrm{E}\left[e^{(X - y)^2/2} \mid y\right]"), sp.exp(radius**2 / 2)
        ),
    )
    work.positive(
        "Markov's inequality then gives the posterior a Gaussian tail beyond R, so its j-th moment about y is at most "
        "a constant times (R + 1)^j.",
        sp.expand((radius + s) ** 2 - radius**2 - s**2),
        show=at_most(Label("P(|X − y| > R + s | y)", r"\mathrm{P}(|X - y| > R + s \mid y)"), sp.exp(-(s**2) / 2)),
    )
    _, scale, *moments = sp.ring(["R", *(f"mu_{order}" for order in range(1, 9))], sp.ZZ)
    scaled = cumulants_from_moments([scale**order * moment for order, moment in enumerate(moments, start=1)])
    orders = range(1, len(moments) - 1)
    work.equal(
        f"The cumulant κ_j is a polynomial of total weight j in those moments (expanded here to j = {len(moments)}), "
        "so it obeys a bound of the same form.",
        [scaled[order + 1].degree(scale) for order in orders],
        [order + 2 for order in orders],
        show=at_most(sp.Abs(cumulant_label("k+2"), evaluate=False), sp.Symbol("C_k") * (radius + 1) ** (k + 2)),
    )
    work.at_most("The stated power is no smaller.", k + 2, power)
    work.step(
        "For large n, R + 1 ≤ 2t_n on |y| ≤ t_n. So with probability tending to 1, and a constant that depends only "
        "on k and the constant in h_n, the error on the window obeys this bound.",
        at_most(
            Label("max|κ̂_k − κ_k|", r"\max |\hat\kappa_k - \kappa_k|"),
            sp.Symbol("C") * t_n**power * in_terms_of_n(RATE),
        ),
    )
