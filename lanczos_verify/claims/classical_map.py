"""Classical estimation: when the MAP, MMSE and linear estimators agree."""

import sympy as sp

from .. import priors
from .._reference.certified import certified_cumulants
from .._theory.calculus.carry_out import carry_out
from .._theory.notation import Label, equation
from . import Work, claim
from ._classical_laws import MATRICES, Formula, generic, rational

POSITION = 62

x, shape, rate = sp.symbols("x a b", positive=True)
count = sp.Symbol("y", integer=True, nonnegative=True)
EXPONENTIAL, GAMMA_KERNEL = priors.Exponential(1), x ** (shape - 1) * sp.exp(-rate * x)
MMSE, LINEAR, MAP = (Label(f"x̂_{name}", rf"\hat x_{{\mathrm{{{name}}}}}") for name in ("MMSE", "L", "MAP"))


@claim(
    "gaussian-map-is-mmse",
    "For jointly Gaussian X and Y, the MAP, MMSE and linear MMSE estimators are the same.",
    evidence="argued",
    assumptions=["cov(X, Y) is invertible"],
    scope="argued in every dimension; the algebra is checked with symbolic 2 × 2 blocks",
    faults={"the gain Σ_XX Σ_YX⁻¹ of maximum likelihood": {"gain": lambda blocks: blocks.xx * blocks.yx**-1}},
)
def gaussian_agreement(work: Work, gain: Formula = lambda blocks: blocks.xy * blocks.yy**-1) -> None:
    work.step("By gaussian-conditioning and linear-mmse, the MMSE and linear estimators are both Ky, after centring.")
    work.step(
        "The joint log-density is −zᵀΣ⁻¹z/2, a strictly concave quadratic in z = (x, y). Its gradient in x vanishes "
        "exactly when Σ⁻¹z = (0, w) for some w, that is, when x = Σ_XY w and y = Σ_YY w."
    )
    w = generic("w", 2)
    work.equal(
        "That x is Ky.",
        MATRICES.xy * w,
        gain(MATRICES) * MATRICES.yy * w,
        by=rational,
        show=[equation(MAP, MMSE), equation(MMSE, LINEAR)],
    )


@claim(
    "map-mmse-linear-differ",
    "For X ~ Exponential(1) in unit Gaussian noise, the MAP, MMSE and linear MMSE estimates at y = 2 all differ.",
    evidence="certified",
    scope="one prior, at one y",
    faults={
        "a Gaussian prior of the same mean and variance": {
            "prior": priors.Normal(1, 1),
            "log_prior": -((x - 1) ** 2) / 2,
        }
    },
)
def three_estimates(work: Work, prior: priors.Prior = EXPONENTIAL, log_prior: sp.Expr = -x) -> None:
    y = 2
    log_posterior = log_prior - (y - x) ** 2 / 2
    work.positive("The log-posterior is concave, so its stationary point is the mode.", -log_posterior.diff(x, 2))
    (mode,) = sp.solve(log_posterior.diff(x), x)
    linear = prior.mean + prior.variance / (prior.variance + 1) * (y - prior.mean)
    (mean,) = certified_cumulants(prior, y, 1, order=1, digits=20)
    work.less("The posterior mean, as an enclosure, lies above the mode.", mode, mean, show=equation(MAP, mode))
    work.less("It lies below the linear estimate.", mean, linear, show=equation(LINEAR, linear))


@claim(
    "linear-mmse-only-gaussian",
    "The linear MMSE estimator minimises the posterior MSE only in the Gaussian case, whatever the noise.",
    evidence="exact",
    scope="refuted by every Gamma prior with a Poisson observation. Under additive Gaussian noise it is true",
    expected="refuted",
    faults={
        "a prior that is not conjugate as the counterexample": {"kernel": (1 + x**2) * sp.exp(-x)},
        "the Poisson noise left out of var(Y)": {"noise": 0},
    },
)
def only_gaussian(work: Work, kernel: sp.Expr = GAMMA_KERNEL, noise: int = 1) -> None:
    work.step("Let X have a density proportional to this, and let Y given X be Poisson with mean X.", kernel)
    mass, first, second = (_integral(x**power * kernel) for power in range(3))
    mean, variance = first / mass, second / mass - (first / mass) ** 2
    work.step("Then E(Y) = E(X), cov(X, Y) = var(X) and var(Y) = var(X) + E(X).")
    linear = sp.cancel(sp.powsimp(sp.expand_func(mean + variance / (variance + noise * mean) * (count - mean))))
    weight = kernel * x**count * sp.exp(-x)
    work.equal(
        "The posterior mean, by Bayes' rule, is the linear estimator at every y.",
        _integral(x * weight) / _integral(weight),
        linear,
        by=lambda difference: sp.cancel(sp.powsimp(sp.expand_func(difference))),
        show=[equation(MMSE, LINEAR), equation(LINEAR, linear)],
    )
    skew = sp.factor(sp.expand_func(_integral((x - mean) ** 3 * kernel) / mass))
    work.positive("The third cumulant of X is positive.", skew)
    work.contradiction("So the linear estimator minimises the posterior MSE, though X is not Gaussian.")
    work.step(
        "Under additive Gaussian noise the statement is true. There, by Tweedie's formula, a linear posterior mean "
        "makes log f quadratic. So Y is normal, and by its characteristic function X is normal or a constant."
    )


def _integral(formula: sp.Expr) -> sp.Expr:
    return carry_out(sp.Integral(formula, (x, 0, sp.oo)))
