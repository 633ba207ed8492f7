"""Monte Carlo assessment of any estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits

from ..arguments import Floats, whole_number
from ._arguments import definite_factor, vector

Data = TypeVar("Data")


@dataclass(frozen=True, eq=False)
class Assessment:
    """The moments of an estimator's error x̂ − x. Each `_se` is the Monte Carlo standard error of its namesake.

    `mse` is trace(cov) + ‖bias‖², up to the factor (trials − 1)/trials on `cov`. `bound` is the Cramér–Rao matrix,
    and `efficiency` is its diagonal over each coordinate's mean square error, so a biased estimator may exceed 1.
    """

    trials: int
    bias: Floats
    bias_se: Floats
    cov: Floats
    cov_se: Floats
    mse: float
    mse_se: float
    bound: Floats | None = None
    efficiency: Floats | None = None
    efficiency_se: Floats | None = None


def assess(
    estimator: Callable[[Data], ArrayLike],
    simulate: Callable[[np.random.Generator], tuple[ArrayLike, Data]],
    *,
    information: ArrayLike | None = None,
    trials: int = 2000,
    seed: int = 0,
) -> Assessment:
    """Measure `estimator(data)` against the truth, where `simulate(rng)` returns `(truth, data)`.

    The truth may be fixed or drawn from a prior. `information` is the Fisher information of one whole data set.
    Estimators assessed with one seed see the same data.

    >>> result = assess(np.median, lambda rng: (0.0, rng.normal(size=101)), information=101)
    >>> bool(abs(result.efficiency[0] - 2 / np.pi) < 3 * result.efficiency_se[0])
    True
    """
    trials = whole_number("trials", trials, least=2, most=limits.TRIALS)
    rng = np.random.default_rng(whole_number("seed", seed, least=0, most=2**128))
    first = _error(estimator, simulate(rng), 0)
    bound = None if information is None else _inverse(information, len(first))
    errors = np.tile(first, (trials, 1))
    for trial in range(1, trials):
        if len(error := _error(estimator, simulate(rng), trial)) != len(first):
            raise ValueError(f"the truth has {len(error)} entries in trial {trial} but {len(first)} in trial 0")
        errors[trial] = error

    # Fourth powers overflow long before the covariance does, so work in units of the largest error.
    unit = np.where(errors.any(axis=0), np.abs(errors).max(axis=0), 1)
    errors /= unit
    bias, bias_se = _mean_and_error(errors)
    centred = errors - bias
    cov = centred.T @ centred / (trials - 1)
    spread = (centred**2).T @ centred**2 / trials - cov**2 * (trials - 3) / (trials - 1)
    cov_se = np.sqrt(np.maximum(spread, 0) / trials)
    mse, mse_se = np.multiply(_mean_and_error(errors**2 @ (unit / unit.max()) ** 2), unit.max() ** 2).tolist()
    area = np.outer(unit, unit)
    moments = trials, bias * unit, bias_se * unit, cov * area, cov_se * area, mse, mse_se
    if bound is None:
        return Assessment(*moments)
    squares, squares_se = _mean_and_error(errors**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        efficiency = np.diagonal(bound) / (squares * unit**2)
        return Assessment(*moments, bound, efficiency, efficiency * squares_se / squares)


def _error(estimator: Callable[[Data], ArrayLike], draw: tuple[ArrayLike, Data], trial: int) -> Floats:
    if not (isinstance(draw, tuple) and len(draw) == 2):
        raise TypeError(f"simulate returned a {type(draw).__name__}; it must return the pair (truth, data)")
    try:
        truth, estimate = vector("the truth", draw[0]), vector("the estimate", estimator(draw[1]))
    except Exception as error:
        error.add_note(f"This was trial {trial}. Leaving failed trials out would flatter the estimator.")
        raise
    if estimate.shape != truth.shape:
        raise ValueError(f"the estimate has {len(estimate)} entries and the truth has {len(truth)}; they must match")
    return estimate - truth


def _inverse(information: ArrayLike, size: int) -> Floats:
    scale, factor = definite_factor("information", information, size, "not every parameter is identifiable")
    root = np.linalg.inv(factor) / scale
    return np.asarray(root.T @ root)


def _mean_and_error(samples: Floats) -> tuple[Floats, Floats]:
    return samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
