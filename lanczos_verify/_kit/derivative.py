"""A regression test for any routine that differentiates a black box."""

from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from lanczos_verify._kit.functions import SmoothFunction
from lanczos_verify._kit.precision import Precision
from lanczos_verify._kit.problems import STEP_ALLOWANCE, DerivativeProblem
from lanczos_verify._kit.search import answer, compare, search
from lanczos_verify._kit.strategies import derivative_problems


def check_derivative(
    fn: Callable[[SmoothFunction, Any, int], Any],
    *,
    max_order: int = 4,
    any_scale: bool = False,
    dtype: DTypeLike = "float64",
    epsilon: float | None = None,
    examples: int = 300,
    seed: int = 0,
) -> None:
    """Test `fn(f, x, order)`, which returns the derivative of f at x, on smooth functions.

    f takes floats, complex numbers, arrays and mpmath numbers. It varies over a length from 0.1 to 1 near the origin;
    for a routine that finds the scale itself, `any_scale` adds tiny and huge lengths and large offsets. The tolerance
    is 100 times the error of a central difference at its best step, in arithmetic of relative precision `epsilon`,
    which by default is that of `dtype`, the type of x. A failure raises AssertionError with the simplest failing input
    that was found, the routine's value and the certified one.

    >>> def complex_step(f, x, order):
    ...     return f(x + 1e-30j).imag / 1e-30
    >>> check_derivative(complex_step, max_order=1, any_scale=True, examples=50)
    """
    __tracebackhide__ = True
    precision = Precision.of(dtype, epsilon)
    problems = derivative_problems(max_order=max_order, any_scale=any_scale, dtype=precision.storage.dtype)
    epsilon = precision.epsilon
    if STEP_ALLOWANCE * epsilon ** (2 / (max_order + 2)) > 0.5:
        raise ValueError(
            f"max_order is {max_order}, where at epsilon {epsilon:.2g} the tolerance is as large as the derivative "
            "and would excuse any answer; ask for a lower order"
        )

    def judge(problem: DerivativeProblem) -> None:
        value = answer(fn, problem.f, precision.passed(problem.x), problem.order, count=1)
        compare(["The derivative"], value, [problem.certified()], [problem.tolerance(epsilon)], precision)

    search(fn, problems, judge, examples=examples, seed=seed)
