"""Whether any prior could have a given function as its posterior mean."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat
from numpy.typing import ArrayLike

import estimators
from estimators import limits
from estimators.arguments import finite_array, positive_number, whole_number

SAFETY = 4
"""The errors of the derivatives are estimates, not bounds, so each is widened by this factor."""


@dataclass(frozen=True)
class DenoiserReport:
    """The outcome of a check that found no violation. `undecided` inequalities were within their error of equality."""

    points: int
    order: int
    satisfied: int
    undecided: int

    def __str__(self) -> str:
        return (
            f"No moment inequality up to order {self.order} fails at {self.points:,} point(s): {self.satisfied:,} hold "
            f"and {self.undecided:,} are within their numerical error of equality. This is a necessary condition for "
            "a posterior mean, not a proof that m is one."
        )


def check_denoiser(
    m: Any, sigma: float, at: ArrayLike, *, order: int = 8, score: bool = False, direction: ArrayLike | None = None
) -> DenoiserReport:
    """Raise AssertionError if no prior can have m as its posterior mean at noise level sigma.

    Identity (4) turns the derivatives of m into the central moments μ_k of X given Y = y. Those of a distribution make
    the Hankel matrix [μ_(i+j)] positive semidefinite, so that each principal minor is at least 0; the first is the
    variance. The check fails where a minor is negative by more than its numerical error, or where m is not smooth.

    A pass is a necessary condition, not a proof: it covers only these points, and moments up to `order`.
    `score` and `direction` are as in `estimators.denoiser_cumulants`.

    >>> check_denoiser(np.tanh, 1.0, [0.0, 1.0]).points
    2
    >>> check_denoiser(lambda y: -y, 1.0, [0.0, 1.0])
    Traceback (most recent call last):
    AssertionError: No prior has this posterior mean at sigma = 1. At y = 0.0 the variance κ_2 ≥ 0 fails: it is -1 ...
    """
    __tracebackhide__ = True
    order = whole_number("order", order, least=2, most=limits.HANKEL_ORDER)
    if order % 2:
        raise ValueError(f"order is {order}, but every moment inequality ends on an even moment; pass an even order")
    sigma, points = positive_number("sigma", sigma), finite_array("at", at)
    if not points.size:
        raise ValueError("at is empty, so there is nothing to check; pass at least one point")
    cumulants = estimators.denoiser_cumulants(m, points, sigma, order, score=score, direction=direction)
    satisfied = undecided = 0
    for index in np.ndindex(cumulants.value.shape[1:]):
        place = f"y = {points[index]}" if direction is None else f"the signal at{list(index) or ''}"
        values, errors = cumulants.value[:, *index], cumulants.error[:, *index]
        if not (known := np.isfinite(values)).all():
            missing = f"derivative of order {known.argmin()}" if known[0] else "finite value"
            raise AssertionError(f"At {place} m has no {missing}, but a posterior mean is smooth everywhere.")
        balls = [arb(float(value), SAFETY * float(error)) for value, error in zip(values, errors, strict=True)]
        for rows, minor in _principal_minors(_central_moments(balls)):
            if minor < 0:
                found = ", ".join(f"κ_{k + 1} = {values[k]:.6g}" for k in range(1, 2 * rows[-1]))
                raise AssertionError(
                    f"No prior has this posterior mean at sigma = {sigma:g}. At {place} {_inequality(rows)} fails: it "
                    f"is {float(minor.mid()):.6g} ± {float(minor.rad()):.1e}. There m implies {found}."
                )
            satisfied, undecided = satisfied + (minor > 0), undecided + (not minor > 0)
    return DenoiserReport(cumulants.value[0].size, order, satisfied, undecided)


def _central_moments(cumulants: list[arb]) -> list[arb]:
    """Return μ_0 … μ_K from κ_1 … κ_K."""
    moments = [arb(1)]
    for n in range(1, len(cumulants) + 1):
        terms = (math.comb(n - 1, k - 1) * cumulants[k - 1] * moments[n - k] for k in range(2, n + 1))
        moments.append(sum(terms, arb(0)))
    return moments


def _principal_minors(moments: list[arb]) -> Iterator[tuple[tuple[int, ...], arb]]:
    """Yield the minors that need the fewest moments first. The leading ones alone miss a fault where κ_2 = 0."""
    for last in range(1, len(moments) // 2 + 1):
        for count in range(last - 1, -1, -1):
            for middle in itertools.combinations(range(1, last), count):
                # As μ_0 = 1, the minors that include row 0 decide the rest.
                rows = (0, *middle, last)
                yield rows, arb_mat([[moments[i + j] for j in rows] for i in rows]).det()


def _inequality(rows: tuple[int, ...]) -> str:
    if rows == (0, 1):
        return "the variance κ_2 ≥ 0"
    if rows == (0, 1, 2):
        return "the Hankel determinant κ_2 κ_4 + 2 κ_2³ − κ_3² ≥ 0"
    return f"the Hankel determinant det[μ_(i+j)] ≥ 0 of the central moments, with i and j in {rows},"
