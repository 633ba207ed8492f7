"""The score, the Fisher information, the Cramér–Rao bound, the MLE and an estimator's moments, for any density.

A support is `(y, lower, upper)`. If the symbol y is an integer, the density is a probability mass and integrals are
sums. A parameter is a symbol, or a list of them for vector and matrix results. Symbols are taken to be real.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import sympy as sp

from .calculus.forms import tidy
from .family import Family, Parameters, Support, expression, parameter_list, real_symbols
from .maximizer import maximizer
from .sample import Sample, sample_size
from .time_limit import limited


class EstimatorMoments(NamedTuple):
    """Exact moments at a fixed parameter: oo where one diverges, and nan where it is undefined."""

    mean: sp.Expr
    bias: sp.Expr
    variance: sp.Expr
    mse: sp.Expr


def score(density: sp.Expr, parameter: Parameters) -> sp.Expr:
    """Return ∂ log p/∂θ, which is a column for a list of parameters.

    >>> y, rate = sp.symbols("y x", positive=True)
    >>> score(rate * sp.exp(-rate * y), rate)
    -y + 1/x
    """
    density = expression("density", density)
    reals = real_symbols(density.free_symbols)
    slopes = [
        _slope(density.xreplace(reals), reals.get(symbol, symbol)) for symbol in parameter_list(parameter, density)
    ]
    return _shaped(slopes, parameter).xreplace({real: symbol for symbol, real in reals.items()})


@limited
def fisher_information(density: sp.Expr, support: Support, parameter: Parameters) -> sp.Expr:
    """Return J = E[score scoreᵀ] for one observation. A support that depends on the parameter is refused.

    >>> y, mean, variance = sp.Symbol("y"), sp.Symbol("m"), sp.Symbol("v", positive=True)
    >>> normal = sp.exp(-((y - mean) ** 2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)
    >>> fisher_information(normal, (y, -sp.oo, sp.oo), [mean, variance])
    Matrix([
    [1/v,          0],
    [  0, 1/(2*v**2)]])
    """
    family = Family(density, support, parameter)
    information = family.outward(_information(family))
    return information[0] if isinstance(parameter, sp.Symbol) else information


@limited
def cramer_rao_bound(
    density: sp.Expr,
    support: Support,
    parameter: Parameters,
    *,
    samples: int | sp.Symbol = 1,
    target: sp.Expr | None = None,
) -> sp.Expr:
    """Return (nJ)⁻¹, the least covariance of an unbiased estimator from n independent observations.

    With `target`, a function g of the parameters, return the bound ∇gᵀ (nJ)⁻¹ ∇g on estimating that instead.
    J may then be singular, as long as ∇g lies in its range.

    >>> y, rate, n = sp.symbols("y x n", positive=True)
    >>> cramer_rao_bound(rate * sp.exp(-rate * y), (y, 0, sp.oo), rate, samples=n)
    x**2/n
    """
    family, count = Family(density, support, parameter), sample_size(samples)
    information = _information(family)
    determinant = tidy(information.det(method="berkowitz"))
    gradients = sp.eye(information.rows)
    if target is not None:
        gradients = sp.Matrix([family.inward(expression("target", target))]).jacobian(family.parameters)
    if determinant != 0:
        solved = information.adjugate() * gradients.T / determinant
    elif (solved := _solution(information, gradients.T)) is None:
        raise ValueError(
            f"the Fisher information {family.outward(information).tolist()} is singular, and "
            f"{'the parameters are' if target is None else f'the target {target} is'} not identifiable from it, so no "
            "unbiased estimator has a finite variance; drop or combine parameters, or pass an identifiable target"
        )
    bound = gradients * solved / count
    bound = family.outward(bound.applyfunc(tidy))
    return bound[0] if isinstance(parameter, sp.Symbol) or target is not None else bound


@limited
def maximum_likelihood_estimator(
    density: sp.Expr, support: Support, parameter: Parameters, *, samples: int | sp.Symbol = 1
) -> sp.Expr:
    """Return the MLE in terms of y, or of the independent observations y[1] … y[n].

    It holds for data that put it inside the parameter's range. A ValueError says that there is no closed form.

    >>> y, rate, n = sp.symbols("y x n", positive=True)
    >>> maximum_likelihood_estimator(rate * sp.exp(-rate * y), (y, 0, sp.oo), rate, samples=n)
    n/Sum(y[i], (i, 1, n))
    """
    family = Family(density, support, parameter)
    formula = family.pieces[0].formula if len(family.pieces) == 1 else family.density
    estimates = maximizer(
        Sample(family, sample_size(samples)), [_slope(formula, symbol) for symbol in family.parameters]
    )
    return family.outward(_shaped(estimates, parameter))


@limited
def estimator_moments(
    estimator: sp.Expr,
    density: sp.Expr,
    support: Support,
    parameter: sp.Symbol,
    *,
    samples: int | sp.Symbol = 1,
    target: sp.Expr | None = None,
) -> EstimatorMoments:
    """Return the exact mean, bias, variance and MSE of an estimator of the parameter, or of `target`.

    For one observation, the estimator is any function of y. For several, write it with sums over y[1] … y[n]: a
    polynomial in any of them, or with negative powers of one positive sum.

    >>> y, rate = sp.symbols("y x", positive=True)
    >>> estimator_moments(y, rate * sp.exp(-rate * y), (y, 0, sp.oo), rate, target=1 / rate)
    EstimatorMoments(mean=1/x, bias=0, variance=x**(-2), mse=x**(-2))
    """
    if not isinstance(parameter, sp.Symbol):
        raise TypeError(f"the parameter is {parameter!r}; pass the one symbol that this estimator estimates")
    family, estimator = Family(density, support, parameter), expression("estimator", estimator)
    if estimator.has(parameter):
        raise ValueError(f"the estimator {estimator} depends on {parameter}, which is unknown; use the data alone")
    truth = family.inward(parameter if target is None else expression("target", target))
    sample = Sample(family, sample_size(samples))
    mean, square = sample.expectation(estimator), sample.expectation(estimator**2)
    # Wherever the second moment is finite, so is the mean. Elsewhere the second moment decides alone.
    finite_mean = _branches(mean)[0][0]
    variance, mse = (
        sp.Piecewise(*((value if value == sp.oo else value + shift, where) for value, where in _branches(square)))
        for shift in (-(finite_mean**2), truth**2 - 2 * truth * finite_mean)
    )
    moments = mean, mean - truth, variance, mse
    return EstimatorMoments(*(family.outward(tidy(moment)) for moment in moments))


def _solution(matrix: sp.Matrix, right: sp.Matrix) -> sp.Matrix | None:
    """Solve a singular system. Every solution gives the same bound, and there is none if the target is out of reach."""
    reduced, pivots = matrix.row_join(right).rref(simplify=tidy)
    if any(column >= matrix.cols for column in pivots):
        return None
    solution = sp.zeros(*right.shape)
    for row, column in enumerate(pivots):
        solution[column, :] = reduced[row, matrix.cols :]
    return solution


def _branches(formula: sp.Expr) -> list[tuple[sp.Expr, sp.Basic]]:
    return [tuple(pair) for pair in formula.args] if isinstance(formula, sp.Piecewise) else [(formula, sp.true)]


def _slope(formula: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """Differentiate the logarithm a factor at a time, which leaves nothing to cancel."""
    if isinstance(formula, sp.Piecewise):
        return sp.Piecewise(*((_slope(value, symbol), condition) for value, condition in formula.args))
    if formula.is_Mul:
        return sp.Add(*(_slope(factor, symbol) for factor in formula.args))
    base, power = formula.as_base_exp()
    if power != 1:
        return power.diff(symbol) * sp.log(base) + power * _slope(base, symbol)
    return formula.diff(symbol) / formula if formula.has(symbol) else sp.S.Zero


def _information(family: Family) -> sp.Matrix:
    if edges := family.moving_edges():
        raise ValueError(
            f"the support depends on the parameter: the density starts, stops or jumps at {family.outward(edges[0])}. "
            "The Cramér–Rao bound does not hold there; use estimator_moments to compare estimators"
        )
    symbols = family.parameters
    slopes = [[_slope(piece.formula, symbol) for piece in family.pieces] for symbol in symbols]
    information = sp.zeros(len(symbols))
    for i, j in combinations_with_replacement(range(len(symbols)), 2):
        # The second derivative is far easier to integrate, but it would miss the contribution of a corner.
        if len(family.pieces) == 1 and not family.pieces[0].formula.has(sp.Abs, sp.Piecewise):
            entry = family.expectation(-slopes[i][0].diff(symbols[j]))
        else:
            entry = family.expectation([left * right for left, right in zip(slopes[i], slopes[j], strict=True)])
        information[i, j] = information[j, i] = tidy(entry)
    return information


def _shaped(entries: list[sp.Expr], parameter: Parameters) -> sp.Expr:
    return entries[0] if isinstance(parameter, sp.Symbol) else sp.Matrix(entries)
