"""Theorem 1's rate, as simulation shows it."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

import estimators as est
from estimators.arguments import Floats

from .. import priors
from .._study.curves import Reference
from .._study.rate import fit_rate, standard_error
from .._study.result import Study
from .._study.run import study
from .._study.theorem import theorem_bound, theorem_exponent, theorem_window
from . import Work, claim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 42

CASES = {
    "X = 0, σ = 30": (priors.Discrete([0]), 30.0),
    "X = ±1": (priors.Discrete([-1, 1]), 1.0),
    "normal": (priors.Normal(0, 1), 1.0),
    "Laplace, σ = 0.01": (priors.Laplace(0, "0.01"), 0.01),
    "exponential": (priors.Exponential(1), 1.0),
    "spike and slab": (priors.SpikeAndSlab("0.9", priors.Normal(0, 3)), 1.0),
}
ORDERS = (1, 2, 3, 4)
POWERS = (3, 4, 5, 6)
SIZES = tuple(10**power for power in POWERS)
FAR_POWERS = (9, 30, 100, 300)
FAR_SIZES = tuple(10**power for power in FAR_POWERS)
REPLICATES = 12


@claim(
    "theorem-1-rate-on-named-priors",
    "In units of the noise, on six named priors and for k = 1 to 4, the error of κ̂_k over the bound "
    "t_n n^(−2(u−w)/(k+1)) falls from n = 10³ to 10⁶, and its bias stays below where it began up to n = 10³⁰⁰.",
    evidence="observed",
    assumptions=["u = 0.12, w = 0.1 and C_σ = 1", "a, h_n and t_n in units of σ"],
    scope=f"{REPLICATES} seeded samples of each size, on these priors only: observed, not proved",
    faults={
        "the parametric rate n^−1/2": {"exponent": lambda order: 0.5},
        "the kernel bias's rate n^−2u": {"exponent": lambda order: 0.24},
        "an exponent a quarter larger": {"exponent": lambda order: 1.25 * theorem_exponent(order)},
    },
)
def rate_on_named_priors(work: Work, exponent: Callable[[int], float] = theorem_exponent) -> None:
    def over_bound(name: str, order: int, sizes: tuple[int, ...], errors: Floats) -> Floats:
        excess = exponent(order) - theorem_exponent(order)
        bounds = [theorem_bound(CASES[name][1], size, order) * size**-excess for size in sizes]
        return np.asarray((errors.T / bounds).T)

    pairs = [(name, order) for name in CASES for order in ORDERS]
    ratios = {(name, k): over_bound(name, k, SIZES, _simulated(name).errors[k - 1]) for name, k in pairs}
    rates = {pair: fit_rate(SIZES, ratios[pair], level=0.95) for pair in pairs}
    work.table(
        "The largest error on |y| ≤ t_n/2 over the bound: its mean ± one standard error. σ is 1 unless stated.",
        ["prior", "k", *(f"n = 1e{power}" for power in POWERS)],
        [(*pair, *map(_with_error, ratios[pair])) for pair in pairs],
    )
    slopes = {pair: f"{rate.slope:.2f}±{rate.upper - rate.slope:.2f}" for pair, rate in rates.items()}
    work.table(
        "The slope of its logarithm against log n, with a 95% interval.",
        ["prior", *(f"k = {order}" for order in ORDERS)],
        [(name, *(slopes[name, order] for order in ORDERS)) for name in CASES],
    )
    falls, rises = all(rate.upper < 0 for rate in rates.values()), any(rate.lower > 0 for rate in rates.values())
    work.require("Every slope is negative, by more than its Monte Carlo error.", falls if falls or rises else None)
    work.figure(
        "The error over the bound for k = 1 (solid) and 4 (dashed), ± 2 standard errors.", partial(_draw, ratios)
    )

    work.step(
        "That fall owes much to the sampling error. The bound itself still rises at these sizes, so they cannot tell "
        "its exponent from 0. The bias needs no sample, and the references give it at any n."
    )
    biases = {(name, k): over_bound(name, k, FAR_SIZES, _far_biases(name)[k - 1]) for name, k in pairs}
    work.table(
        "The largest bias on the window over the bound.",
        ["prior", "k", *(f"n = 1e{power}" for power in FAR_POWERS)],
        [(*pair, *(f"{ratio:.3f}" for ratio in biases[pair])) for pair in pairs],
    )
    # How many standard errors the worst bias lies above the mean ratio at the first size.
    lead = max((biases[pair].max() - ratios[pair][0].mean()) / standard_error(ratios[pair][0]) for pair in pairs)
    work.require("Each stays below the ratio at n = 10³, by more than its error.", lead < 0 if abs(lead) > 2 else None)


@cache
def _simulated(name: str) -> Study:
    return study(*CASES[name], orders=ORDERS, sizes=SIZES, replicates=REPLICATES, seed=list(CASES).index(name))


@cache
def _far_biases(name: str) -> Floats:
    """Return the largest bias on the theorem's window, shaped (orders, sizes)."""
    prior, sigma = CASES[name]
    reference = Reference(prior, sigma, est.Lanczos(), ORDERS, theorem_window(sigma, FAR_SIZES[-1]), FAR_SIZES[0])
    targets = [reference.targets(size, np.linspace(*theorem_window(sigma, size), 129)) for size in FAR_SIZES]
    return np.array([np.abs(target.limit - target.truth).max(axis=1) for target in targets]).T


def _with_error(values: Floats) -> str:
    return f"{values.mean():#.2g}±{standard_error(values):.1g}"


def _draw(ratios: dict[tuple[str, int], Floats], axes: "Axes") -> None:
    for index, name in enumerate(CASES):
        for order, style, label in ((1, "o-", name), (4, "o--", None)):
            means, bars = ratios[name, order].mean(axis=1), 2 * standard_error(ratios[name, order])
            axes.errorbar(SIZES, means, bars, fmt=style, color=f"C{index}", markersize=3, linewidth=1, label=label)
    axes.set(xscale="log", yscale="log", xlabel="n", ylabel="error / bound")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
