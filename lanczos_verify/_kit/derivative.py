"""A regression test for any routine that differentiates a black box."""

from collections.abc import Callable
from typing import Any

from lanczos_verify._kit.functions import SmoothFunction
from lanczos_verify._kit.problems import EPSILON, STEP_ALLOWANCE, DerivativeProblem
from lanczos_verify._kit.search import answer, compare, precision, search
from lanczos_verify._kit.strategies import derivative_problems


def check_derivative(
    fn: Callable[[SmoothFunction, float, int], Any],
    *,
    max_order: int = 4,
    any_scale: bool = False,
    epsilon: float = EPSILON,
    examples: int = 300,
    seed: int = 0,
) -> None:
    """Test `fn(f, x, order)`, which returns the derivative of f at x, on smooth functions.

    f takes floats, complex numbers, arrays and mpmath numbers. It varies over a length from 0.1 to 1 near the origin;
    for a routine that finds the scale itself, `any_scale` adds tiny and huge lengths and large offsets. The tolerance
    is 100 times the error of a central difference at its best step, in arithmetic of relative precision `epsilon`.
    A failure raises AssertionError with the simplest failing input that was found, the routine's value and the
    certified one.

    >>> def complex_step(f, x, order):
    ...     return f(x + 1e-30j).imag / 1e-30
    >>> check_derivative(complex_step, max_order=1, any_scale=True, examples=50)
    """
    __tracebackhide__ = True
    problems, epsilon = derivative_problems(max_order=max_order, any_scale=any_scale), precision(epsilon)
    if STEP_ALLOWANCE * epsilon ** (2 / (max_order + 2)) > 0.5:
        raise ValueError(
            f"max_order is {max_order}, where at epsilon {epsilon:.2g} the tolerance is as large as the derivative "
            "and would excuse any answer; ask for a lower order"
        )

    def judge(problem: DerivativeProblem) -> None:
        value = answer(fn, problem.f, problem.x, problem.order, count=1)
        compare(["The derivative"], value, [problem.certified()], [problem.tolerance(epsilon)])

    search(fn, problems, judge, examples=examples, seed=seed)
