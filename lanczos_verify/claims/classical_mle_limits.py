"""Classical estimation: the MLE in large samples."""

import math
from functools import cache

import numpy as np
import sympy as sp

from estimators import classical
from estimators.arguments import Floats

from .._theory.likelihood import EstimatorMoments, estimator_moments, fisher_information
from .._theory.notation import Label, equation
from . import Work, claim

POSITION = 64

x, y = sp.symbols("x y", positive=True)
n, extra = sp.symbols("n k", integer=True, positive=True)
index = sp.Symbol("i", integer=True)
DENSITY, SUPPORT = x * sp.exp(-x * y), (y, 0, sp.oo)
TOTAL = sp.Sum(sp.IndexedBase("y")[index], (index, 1, n))
MLE = n / TOTAL
EXPONENTIAL = "the exponential model, for every rate and every n"

SHAPE = 2.0
SIZES = (4, 32, 512)
TRIALS = 3000


@claim(
    "mle-consistent",
    "The MLE n/Σy of an exponential rate converges to the rate with probability 1.",
    evidence="argued",
    scope=EXPONENTIAL,
    faults={"the MLE of the mean, Σy/n": {"estimator": 1 / MLE}},
)
def consistent(work: Work, estimator: sp.Expr = MLE) -> None:
    mean = estimator_moments(y, DENSITY, SUPPORT, x).mean
    work.step("By the strong law of large numbers, Σy/n converges to E(Y) with probability 1.", mean)
    work.equal(
        "The estimator is a function of Σy/n that is continuous there, and its value there is the rate.",
        estimator.subs(TOTAL, n * mean),
        x,
    )


@claim(
    "mle-asymptotically-unbiased",
    "The MLE of an exponential rate has the mean nx/(n − 1), which is infinite at n = 1 and tends to x.",
    evidence="exact",
    scope=EXPONENTIAL,
    faults={"unbiased at every n": {"mean": x}, "the mean nx/(n + 1)": {"mean": n * x / (n + 1)}},
)
def asymptotically_unbiased(work: Work, mean: sp.Expr = n * x / (n - 1)) -> None:
    work.equal(
        "For n > 1, the mean of 1/Σy is the integral of the n-th power of Y's Laplace transform.",
        _moments().mean.subs(n, extra + 1),
        mean.subs(n, extra + 1),
        show=equation(Label("E(x̂)", r"\mathrm{E}(\hat x)"), _moments().mean),
    )
    work.equal("At n = 1, the mean of 1/y diverges at 0.", sp.Integral(DENSITY / y, SUPPORT), sp.oo)
    work.equal("The bias vanishes in the limit.", sp.Limit(mean, n, sp.oo), x)


@claim(
    "mle-asymptotically-efficient",
    "The MLE of an exponential rate has nJ · MSE = n(n + 2)/((n − 1)(n − 2)), which tends to 1.",
    evidence="exact",
    scope=f"{EXPONENTIAL} > 2; the MSE is infinite before that",
    faults={
        "efficient at every n": {"ratio": sp.S.One},
        "the bias left out": {"ratio": n**3 / ((n - 1) ** 2 * (n - 2))},
    },
)
def asymptotically_efficient(work: Work, ratio: sp.Expr = n * (n + 2) / ((n - 1) * (n - 2))) -> None:
    product = n * fisher_information(DENSITY, SUPPORT, x) * _moments().mse
    work.equal(
        "The information of n independent observations is nJ.",
        product.subs(n, extra + 2),
        ratio.subs(n, extra + 2),
        show=equation(Label("MSE", r"\mathrm{MSE}"), _moments().mse),
    )
    work.equal("The product tends to 1.", sp.Limit(ratio, n, sp.oo), 1)


@claim(
    "mle-gamma-shape-limits",
    "The MLE of a Gamma shape, which has no closed form, becomes accurate, unbiased and efficient as n grows.",
    evidence="observed",
    scope=f"shape {SHAPE:g} and scale 1, with {TRIALS:,} seeded samples at each n of {', '.join(map(str, SIZES))}",
    faults={"the sample mean, which is unbiased but not efficient": {"by_likelihood": False}},
)
def gamma_shape(work: Work, by_likelihood: bool = True) -> None:
    results = [_assessment(size, by_likelihood) for size in SIZES]
    efficiencies = [(float(r.efficiency[0]), float(r.efficiency_se[0])) for r in results]  # type: ignore[index]
    work.table(
        "The MLE solves ψ(x) = mean log y. Each ± is a standard error.",
        ["n", "bias", "±", "MSE", "efficiency", "±"],
        [
            (size, float(result.bias[0]), float(result.bias_se[0]), result.mse, *efficiency)
            for size, result, efficiency in zip(SIZES, results, efficiencies, strict=True)
        ],
    )
    first, _, last = results
    efficiency, error = efficiencies[-1]
    work.require(
        "At the largest n, the efficiency is within three standard errors of 1.", abs(efficiency - 1) < 3 * error
    )
    work.require("The MSE falls at least as fast as 1/n.", last.mse * SIZES[-1] < first.mse * SIZES[0])
    work.require(
        "The bias is plain at the smallest n, and within three standard errors of 0 at the largest.",
        first.bias[0] > 3 * first.bias_se[0] and abs(last.bias[0]) < 3 * last.bias_se[0],
    )


@cache
def _moments() -> EstimatorMoments:
    return estimator_moments(MLE, DENSITY, SUPPORT, x, samples=n)


@cache
def _assessment(size: int, by_likelihood: bool) -> classical.Assessment:
    from scipy.optimize import brentq
    from scipy.special import digamma

    def solve(sample: Floats) -> float:
        # log(x − 1/2) < ψ(x) < log(x) brackets the root.
        mean_log = np.log(sample).mean()
        return float(brentq(lambda shape: digamma(shape) - mean_log, math.exp(mean_log), math.exp(mean_log) + 1))

    information = fisher_information(y ** (x - 1) * sp.exp(-y) / sp.gamma(x), SUPPORT, x).subs(x, SHAPE)
    return classical.assess(
        solve if by_likelihood else np.mean,
        lambda rng: (SHAPE, rng.gamma(SHAPE, size=size)),
        information=size * float(information),
        trials=TRIALS,
    )
