"""The least and the greatest value of an expression over an interval of y."""

from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx

from estimators.arguments import whole_number

from .._balls.enclosure import Enclosure
from .._balls.numbers import Number, interval, listed, positive
from .._balls.refine import refine
from .._language.parse import Source
from ..priors.base import PriorLike, checked_prior
from .branch import Progress, Search
from .certify import Evaluation, deadline_after

# The search aims this many bits short of the working precision.
ROUNDING_BITS = 28
# After this many splits, an extreme that is still not told from 0 only has to be small.
PATIENCE = 4000
# How far past the digits asked for to look for those of such an extreme.
ZERO_DIGITS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Extremum(Enclosure):
    """An enclosure of an extreme value, which also holds the expression's value at the exact point y = `at`."""

    at: sp.Expr

    def __repr__(self) -> str:
        return f"{super().__repr__()} at y = {float(self.at):.{max(self.digits // 2, 3)}g}"


class Range(NamedTuple):
    least: Extremum
    greatest: Extremum


def certified_range(
    expression: Source,
    prior: PriorLike,
    sigma: Number = 1,
    y: tuple[Number, Number] = (-10, 10),
    digits: int = 15,
    *,
    seconds: float | None = None,
) -> Range:
    """Enclose the least and the greatest value of an expression for y from `y[0]` to `y[1]`, by branch and bound.

    >>> from lanczos_verify.priors import Pam
    >>> certified_range("kappa_3", Pam(2), sigma=1, y=(-5, 5), digits=10).greatest
    [0.7698003589 ± ...] at y = -0.65848
    """
    ends = listed("y", y)
    if len(ends) != 2:
        raise ValueError(f"y is {y!r}; pass the interval as (lower, upper)")
    lower, upper = interval(*ends)
    evaluation = Evaluation([expression], checked_prior(prior), positive("sigma", sigma), deadline_after(seconds))
    digits = whole_number("digits", digits, least=1, most=evaluation.most_digits)
    (quantity,) = evaluation.quantities
    places: list[sp.Expr] = []

    def extremes() -> list[arb]:
        search = Search(evaluation.channel, quantity, evaluation.constants([quantity]), lower, upper)
        accuracy, (unit,) = arb(2) ** (ROUNDING_BITS - ctx.prec), evaluation.units()
        least, greatest = (
            next(state for state in search.greatest(sign) if _is_settled(state, accuracy, unit)) for sign in (-1, 1)
        )
        places[:] = least.at, greatest.at
        return [-least.best.union(least.ceiling), greatest.best.union(greatest.ceiling)]

    found = refine(extremes, digits=digits, terms=1, units=lambda: evaluation.units() * 2, zero_digits=ZERO_DIGITS)
    return Range(*(Extremum(one.mid, one.radius, digits, at) for one, at in zip(found, places, strict=True)))


def _is_settled(state: Progress, accuracy: arb, unit: arb) -> bool:
    if not (state.best.is_finite() and state.ceiling.is_finite()):
        return False
    # Splitting cannot help a stretch whose own value is within rounding of the best.
    rival = abs(state.highest.value)
    is_tied = not abs(rival - abs(state.best)) > 8 * rival.rad()
    rounding = 4 * (state.best.rad().max(rival.rad()) if is_tied else state.best.rad())
    may_be_zero = state.best.union(state.ceiling).contains(0)
    has_tried = state.splits > PATIENCE or state.highest.half < float(accuracy)
    size = unit if may_be_zero and has_tried else abs(state.best)
    return bool(state.ceiling - state.best.mid() <= (accuracy * size + rounding).upper())
