"""A regression test for any implementation of posterior cumulants."""

from collections.abc import Callable
from typing import Any

import numpy as np

from estimators.arguments import Floats
from lanczos_verify._kit.problems import EPSILON, CumulantProblem
from lanczos_verify._kit.search import answer, compare, precision, search
from lanczos_verify._kit.strategies import cumulant_problems


def check_cumulants(
    fn: Callable[[Floats, Floats, float, float, int], Any],
    *,
    max_order: int = 4,
    epsilon: float = EPSILON,
    examples: int = 300,
    seed: int = 0,
) -> None:
    """Test `fn(atoms, weights, y, sigma, order)`, which returns κ_1 to κ_order of X given Y = y, on discrete priors.

    `atoms` is an increasing float64 array, and `weights` are positive and sum to 1. The tolerance follows each
    problem's conditioning, for arithmetic of relative precision `epsilon`. A failure raises AssertionError with the
    simplest failing input that was found, the function's values and the certified ones.

    >>> def mean_only(atoms, weights, y, sigma, order):
    ...     logs = np.log(weights) - ((y - atoms) / sigma) ** 2 / 2
    ...     return [np.average(atoms, weights=np.exp(logs - logs.max()))]
    >>> check_cumulants(mean_only, max_order=1, examples=50)
    """
    __tracebackhide__ = True
    epsilon = precision(epsilon)

    def judge(problem: CumulantProblem) -> None:
        arrays = np.array(problem.atoms), np.array(problem.weights)
        values = answer(fn, *arrays, problem.y, problem.sigma, problem.order, count=problem.order)
        names = [f"kappa_{index + 1}" for index in range(problem.order)]
        compare(names, values, problem.certified(), problem.tolerances(epsilon))

    search(fn, cumulant_problems(max_order=max_order), judge, examples=examples, seed=seed)
