"""A regression test for any implementation of posterior cumulants."""

from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from lanczos_verify._kit.precision import Precision
from lanczos_verify._kit.problems import CumulantProblem
from lanczos_verify._kit.search import answer, compare, search
from lanczos_verify._kit.strategies import cumulant_problems


def check_cumulants(
    fn: Callable[[Any, Any, Any, Any, int], Any],
    *,
    max_order: int = 4,
    dtype: DTypeLike = "float64",
    epsilon: float | None = None,
    examples: int = 300,
    seed: int = 0,
) -> None:
    """Test `fn(atoms, weights, y, sigma, order)`, which returns κ_1 to κ_order of X given Y = y, on discrete priors.

    `atoms` is an increasing array of `dtype`, and `weights` are positive and sum to 1. The tolerance follows each
    problem's conditioning, for arithmetic of relative precision `epsilon`, which is that of `dtype` by default. A
    failure raises AssertionError with the simplest failing input that was found, the function's values and the
    certified ones.

    >>> import numpy as np
    >>> def mean_only(atoms, weights, y, sigma, order):
    ...     logs = np.log(weights) - ((y - atoms) / sigma) ** 2 / 2
    ...     return [np.average(atoms, weights=np.exp(logs - logs.max()))]
    >>> check_cumulants(mean_only, max_order=1, examples=50)
    """
    __tracebackhide__ = True
    precision = Precision.of(dtype, epsilon)

    def judge(problem: CumulantProblem) -> None:
        numbers = map(precision.passed, (problem.atoms, problem.weights, problem.y, problem.sigma))
        values = answer(fn, *numbers, problem.order, count=problem.order)
        names = [f"kappa_{index + 1}" for index in range(problem.order)]
        compare(names, values, problem.certified(), problem.tolerances(precision.epsilon), precision)

    search(
        fn, cumulant_problems(max_order=max_order, dtype=precision.storage.dtype), judge, examples=examples, seed=seed
    )
