"""A regression test for code that is written for one prior, or for one family of priors."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp
from hypothesis import strategies as st
from numpy.typing import DTypeLike

from estimators.arguments import Floats, real_array
from lanczos_verify._balls.enclosure import CertificationError
from lanczos_verify._balls.numbers import listed
from lanczos_verify._kit.conditioning import Targets
from lanczos_verify._kit.families import Family, PosteriorProblem, PosteriorProblems
from lanczos_verify._kit.landmarks import landmarks
from lanczos_verify._kit.precision import Precision
from lanczos_verify._kit.search import Mismatch, Unusable, called, compare, search
from lanczos_verify._language.parse import Source, text_of
from lanczos_verify.priors.base import PriorLike

REMEMBERED = 1024
"""Shrinking comes back to the same problems many times."""


def check_posterior(
    fn: Callable[..., Any],
    prior: PriorLike | Family,
    expressions: Source | Iterable[Source],
    *,
    vectorized: bool = False,
    dtype: DTypeLike = "float64",
    epsilon: float | None = None,
    examples: int = 300,
    seed: int = 0,
    **ranges: float | tuple[float, float],
) -> None:
    """Test `fn(y, sigma, *parameters)`, which returns one value for each expression, against certified values.

    `prior` is one prior, or a family whose parameters vary too: a class from `lanczos_verify.priors`, or a function
    that builds a prior. `ranges` narrow `y`, `sigma` or a parameter to (low, high), or fix it at a number. In units of
    σ, `tail` bounds the distance of y from the prior and `offset` that of the prior from 0, and `width` is the range
    of the prior's lengths. With `vectorized`, y is an array, and so is each value that fn returns.

    The tolerance follows each problem's conditioning, for arithmetic of relative precision `epsilon`, which is that of
    `dtype` by default. A failure raises AssertionError with the simplest failing input that was found, the function's
    values and the certified ones.

    >>> from lanczos_verify.priors import Normal
    >>> def shrink(y, sigma, mean, sd):
    ...     gain = sd**2 / (sd**2 + sigma**2)
    ...     return mean + gain * (y - mean), gain * sigma**2
    >>> check_posterior(shrink, Normal, ["kappa_1", "kappa_2"], examples=50)
    """
    __tracebackhide__ = True
    check = PosteriorCheck(prior, expressions, Precision.of(dtype, epsilon), vectorized, ranges)
    judge = partial(check.judge, fn)
    search(fn, check.problems, judge, examples=examples, seed=seed, arguments=check.arguments, gross_first=True)


class PosteriorCheck:
    """The problems of one check, and the judge of any function's answers to them."""

    def __init__(
        self,
        prior: PriorLike | Family,
        expressions: Source | Iterable[Source],
        precision: Precision,
        vectorized: bool,
        ranges: Mapping[str, object],
    ) -> None:
        sources = [expressions] if isinstance(expressions, str | sp.Basic) else listed("expressions", expressions)
        self.targets, self.precision, self.vectorized = Targets(sources), precision, vectorized
        self.labels = [source if isinstance(source, str) else text_of(source) for source in sources]
        self.problems = _drawn(PosteriorProblems(prior, ranges, self.targets.marks, precision, vectorized))
        self._certified_at = lru_cache(REMEMBERED)(self.targets.at)

    def arguments(self, problem: PosteriorProblem) -> dict[str, Any]:
        given = {"y": problem.y if self.vectorized else problem.y[0], "sigma": problem.sigma, **problem.parameters}
        return {name: one if isinstance(one, int) else self.precision.passed(one) for name, one in given.items()}

    def judge(self, fn: Callable[..., Any], problem: PosteriorProblem) -> None:
        certified, tolerances = self.certified(problem).reshape(2, -1).tolist()
        places = [f" at y[{index}]" * self.vectorized for index in range(len(problem.y))]
        names = [label + place for label in self.labels for place in places]
        compare(names, self.answer(fn, problem).ravel(), certified, tolerances, self.precision)

    def answer(self, fn: Callable[..., Any], problem: PosteriorProblem) -> Floats:
        return _table(called(fn, *self.arguments(problem).values()), len(self.labels), len(problem.y))

    def certified(self, problem: PosteriorProblem) -> Floats:
        """Return values and tolerances, each shaped (expressions, observations)."""
        precision, prior, sigma = self.precision, problem.prior, problem.sigma
        if not precision.holds_powers(sigma, landmarks(prior)[-1] - landmarks(prior)[0], self.targets.order):
            raise Unusable(f"a power of sigma, or of the prior's width, does not fit {precision.storage.dtype}")
        try:
            table = np.array([self._certified_at(prior, y, sigma, precision.epsilon) for y in problem.y]).T
        except CertificationError as error:
            raise Unusable(str(error)) from error
        if not (np.abs(table) < float(precision.storage.max) / 2).all():
            raise Unusable(f"an expression is undefined, or does not fit {precision.storage.dtype}")
        return table


@st.composite
def _drawn(draw: st.DrawFn, problems: PosteriorProblems) -> Any:
    try:
        return problems(draw)
    except Unusable as reason:
        return reason


def _table(result: Any, count: int, points: int) -> Floats:
    """Return one row for each expression. A value that is the same at every y may be given once."""
    try:
        is_bare = count == 1 and not (isinstance(result, tuple | list) and len(result) == 1)
        rows = [real_array("result", row) for row in ([result] if is_bare else result)]
        return np.array([np.broadcast_to(row.squeeze(), points) for row in rows]).reshape(count, points)
    except (TypeError, ValueError):
        wanted = "one real number" if points == 1 else f"an array of {points} real numbers"
        raise Mismatch(f"It returned {result!r}; the check needs {wanted} for each of {count} expression(s).") from None
