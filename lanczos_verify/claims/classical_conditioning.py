"""Classical estimation: conditioning and the MMSE estimator."""

from collections.abc import Callable

import sympy as sp

from .._theory.notation import Label, equation
from . import Work, claim
from ._classical_laws import (
    CONDITIONAL_MEAN,
    ON_A_TABLE,
    TABLE,
    E,
    JointLaw,
    Rule,
    X,
    Y,
    generic,
    ignoring_the_prior,
    ignoring_y,
    rational,
)

POSITION = 60

x, y = sp.symbols("x y", real=True)
JOINT, MARGINAL = sp.Function("p", positive=True)(x, y), sp.Function("p_Y", positive=True)(y)
PRIOR = sp.Function("p_X", positive=True)(x)
POSTERIOR, LIKELIHOOD = Label("p(x | y)", r"p(x \mid y)"), Label("p(y | x)", r"p(y \mid x)")
INDEPENDENT = JointLaw(sp.Matrix(sp.symbols("p1:4", positive=True)) * sp.Matrix(sp.symbols("q1:3", positive=True)).T)


@claim(
    "bayes-rule",
    "The posterior p(x|y) is p(y|x) p(x) over its integral in x.",
    evidence="argued",
    assumptions=["p(y) > 0"],
    scope=ON_A_TABLE,
    faults={
        "the prior left out": {"weight": lambda likelihood, prior: likelihood},
        "the prior counted twice": {"weight": lambda likelihood, prior: likelihood * prior**2},
    },
)
def bayes_rule(work: Work, weight: Callable[[sp.Expr, sp.Expr], sp.Expr] = sp.Mul) -> None:
    work.step(
        "Conditional densities are ratios.", equation(POSTERIOR, JOINT / MARGINAL), equation(LIKELIHOOD, JOINT / PRIOR)
    )
    work.equal(
        "So the numerator is the joint density, and its integral in x is p(y).",
        weight(JOINT / PRIOR, PRIOR),
        JOINT,
        show=equation(LIKELIHOOD * PRIOR, JOINT),
    )
    joint = TABLE.weights / sum(TABLE.weights)
    priors = [sum(joint[i, :]) for i in range(joint.rows)]
    weights = sp.Matrix([weight(joint[i, 0] / prior, prior) for i, prior in enumerate(priors)])
    work.equal(
        "On a table, the rule gives the conditional probabilities.",
        weights / sum(weights),
        joint[:, 0] / sum(joint[:, 0]),
        by=rational,
        show=equation(POSTERIOR, LIKELIHOOD * PRIOR / sp.Integral(LIKELIHOOD * PRIOR, x)),
    )


@claim(
    "smoothing-property",
    "E(E(X|Y)) = E(X).",
    evidence="argued",
    assumptions=["E|X| is finite"],
    scope=ON_A_TABLE,
    faults={"a conditional mean that ignores the prior": {"rule": ignoring_the_prior}},
)
def smoothing(work: Work, rule: Rule = JointLaw.conditional_mean) -> None:
    work.step(
        "In the outer mean, p(y) cancels the denominator of p(x|y). Fubini's theorem turns what is left into E(X).",
        equation(E(CONDITIONAL_MEAN), sp.Integral(x * JOINT, x, y)),
    )
    work.equal(
        "On a table, both sides agree.",
        TABLE.mean(lambda _, j: rule(TABLE, j)),
        TABLE.mean(lambda value, _: value),
        by=rational,
        show=equation(E(CONDITIONAL_MEAN), E(X)),
    )


@claim(
    "orthogonality-principle",
    "The error X − E(X|Y) is orthogonal to every function h(Y).",
    evidence="argued",
    assumptions=["X and h(Y) have finite variances"],
    scope=ON_A_TABLE,
    faults={"E(X) for E(X|Y), which is orthogonal only to constants": {"rule": ignoring_y}},
)
def orthogonality(work: Work, rule: Rule = JointLaw.conditional_mean) -> None:
    work.step("Given Y, h(Y) is a constant and the error has mean 0. The smoothing property removes the condition.")
    h = generic("h", 2)
    work.equal(
        "On a table, this holds for an arbitrary h.",
        TABLE.mean(lambda value, j: (value - rule(TABLE, j)) * h[j]),
        0,
        by=rational,
        show=equation(E((X - CONDITIONAL_MEAN) * sp.Function("h")(Y)), 0),
    )


@claim(
    "independent-conditional-mean",
    "If X and Y are independent, then E(X|Y) = E(X).",
    evidence="argued",
    assumptions=["E|X| is finite"],
    scope=ON_A_TABLE,
    faults={"independence not assumed": {"table": TABLE}},
)
def independence(work: Work, table: JointLaw = INDEPENDENT) -> None:
    work.step("The joint density is a product, so p(y) cancels.", equation(POSTERIOR, PRIOR))
    work.equal(
        "On a table of products, every conditional mean is the mean.",
        [table.conditional_mean(j) for j in table.columns],
        [table.mean(lambda value, _: value) for _ in table.columns],
        by=rational,
        show=equation(CONDITIONAL_MEAN, E(X)),
    )


@claim(
    "mmse-is-conditional-mean",
    "Of all estimators, E(X|Y) has the least mean square error, both overall and given each y.",
    evidence="argued",
    assumptions=["X has a finite variance"],
    scope=ON_A_TABLE,
    faults={
        "the prior mean as the minimiser": {"rule": ignoring_y},
        "the mean under the likelihood alone": {"rule": ignoring_the_prior},
    },
)
def conditional_mean_is_best(work: Work, rule: Rule = JointLaw.conditional_mean) -> None:
    guess, mean, variance = sp.symbols("g m v", real=True)
    work.equal(
        "Given y, let X have mean m and variance v. The posterior MSE of a guess g is E(X²|y) − 2gm + g².",
        (variance + mean**2) - 2 * guess * mean + guess**2,
        variance + (guess - mean) ** 2,
    )
    work.step("It is least at g = m for each y, so its mean over y is too. For a vector, add over the coordinates.")
    estimator, best = sp.Function("g")(Y), rule(TABLE, 0)
    work.equal(
        "On a table, given y, the excess error of any guess is its squared distance from the conditional mean.",
        JointLaw(TABLE.weights[:, 0]).mean(lambda value, _: (value - guess) ** 2 - (value - best) ** 2),
        (guess - best) ** 2,
        by=rational,
        show=equation(E((X - estimator) ** 2), E((X - CONDITIONAL_MEAN) ** 2) + E((estimator - CONDITIONAL_MEAN) ** 2)),
    )


@claim(
    "mmse-is-unbiased",
    "The MMSE estimator has the mean of X.",
    evidence="argued",
    assumptions=["X has a finite variance"],
    scope=ON_A_TABLE,
    faults={
        "unbiased given X too, as in the non-Bayesian sense": {"law": JointLaw(TABLE.weights[0, :], TABLE.values[:1])}
    },
)
def unbiased(work: Work, law: JointLaw = TABLE) -> None:
    work.step("It is E(X|Y), so this is the smoothing property. The mean is over both X and Y.")
    guesses = generic("g", 2)
    risk = TABLE.mean(lambda value, j: (value - guesses[j]) ** 2)
    minimiser = [-risk.diff(guess).subs(guess, 0) / risk.diff(guess, 2) for guess in guesses]
    work.equal(
        "On a table, the estimator found by minimising the MSE has a mean error of 0.",
        law.mean(lambda value, j: minimiser[j] - value),
        0,
        by=rational,
        show=equation(E(CONDITIONAL_MEAN - X), 0),
    )
