"""Proving that an expression is positive over an interval of y, or finding a y where it is not."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp
from flint import arb

from .._balls.enclosure import CertificationError
from .._balls.precision import ball, rational, working
from .._balls.quadrature.intervals import INFINITY, ZERO, Interval
from .._language.parse import Source
from .._language.reduce import Reduced
from ..priors._measures.disc import NearNormal
from ..priors._measures.normals import Normals
from ..priors.base import Prior
from .branch import Search
from .certify import Evaluation
from .quantities import Basic, Cumulant, LogDensity, Observation, Quantity
from .tails import global_range, ranges_given

BITS = 96
# An infinite side is searched out to 2^DOUBLINGS times the prior's size.
DOUBLINGS = 12


@dataclass(frozen=True)
class Sign:
    """`holds` is None if neither was proved. If it is False, the inequality certainly fails at y = `witness`."""

    holds: bool | None
    witness: sp.Expr | None = None


def prove_positive(
    source: Source | Reduced,
    prior: Prior,
    sigma: sp.Expr,
    lower: sp.Expr = -sp.oo,
    upper: sp.Expr = sp.oo,
    *,
    strict: bool = False,
    deadline: float = math.inf,
) -> Sign:
    """Settle expression ≥ 0, or > 0, for y from `lower` to `upper`, which may be infinite.

    An expression that touches 0, or tends to it, is seldom settled.
    """
    try:
        with working(BITS):
            return _Proof(Evaluation([source], prior, sigma, deadline), strict).on(lower, upper)
    except CertificationError:
        return Sign(None)


class _Proof:
    def __init__(self, evaluation: Evaluation, strict: bool) -> None:
        self.channel, self.strict = evaluation.channel, strict
        self.quantity: Quantity = evaluation.quantities[0]
        self.constants = evaluation.constants([self.quantity])

    def on(self, lower: sp.Expr, upper: sp.Expr) -> Sign:
        if self._follows_from(
            {name: global_range(self.channel, basic) for name, basic in self.quantity.basics.items()}
        ):
            return Sign(True)
        marks = [ball(mark) for mark in (*self.channel.measure.core, lower, upper) if mark.is_finite]
        size = rational((2 * max(abs(mark).upper() for mark in marks) + 4 * self.channel.sigma).ceil())
        signs = [self._between(max(lower, -size), min(upper, size))]
        open_sides = [side for side, end in ((-1, lower), (1, upper)) if end.is_infinite]
        for edge in (size * 2**doubling for doubling in range(DOUBLINGS)):
            open_sides = [side for side in open_sides if not self._holds_beyond(side, ball(side * edge))]
            if not open_sides or any(sign.holds is False for sign in signs):
                break
            signs += [self._between(*sorted([side * edge, 2 * side * edge])) for side in open_sides]
        settled = not open_sides and all(sign.holds for sign in signs)
        return next((sign for sign in signs if sign.holds is False), Sign(settled or None))

    def _between(self, lower: sp.Expr, upper: sp.Expr) -> Sign:
        states = Search(self.channel, self.quantity, self.constants, lower, upper).greatest(-1)
        for state in itertools.takewhile(lambda state: state.highest.half > 2.0**-BITS, states):
            if state.best.is_finite() and (state.best >= 0 if self.strict else state.best > 0):
                return Sign(False, state.at)
            if self._is_enough(-state.ceiling):
                return Sign(True)
            if state.ceiling < 8 * state.highest.value.rad():
                break
        return Sign(None)

    def _is_enough(self, least: arb) -> bool:
        return bool(least > 0 if self.strict else least >= 0)

    def _follows_from(self, values: Mapping[sp.Expr, Interval]) -> bool:
        ranges = ranges_given(self.constants, values)
        return self._is_enough(ranges(self.quantity.formula).low) and ranges.surely_real

    def _holds_beyond(self, side: int, edge: arb) -> bool:
        measure, sigma = self.channel.measure, self.channel.sigma
        near = measure.near_normal_beyond(side, edge, sigma) if isinstance(measure, Normals) else None
        return self._follows_from(
            {
                name: _far_range(basic, near, side, edge, sigma) & global_range(self.channel, basic)
                for name, basic in self.quantity.basics.items()
            }
        )


def _far_range(basic: Basic, near: NearNormal | None, side: int, edge: arb, sigma: arb) -> Interval:
    """Enclose a basic function past an edge, given a description that holds on discs of radius σ all the way out."""
    onward, noise = Interval(ZERO, INFINITY) if side > 0 else Interval(-INFINITY, ZERO), sigma * sigma
    if isinstance(basic, Observation):
        return _around(edge, ZERO) + onward
    if near and basic == LogDensity(0) and side * (edge - near.mean) > 0:
        return Interval(-INFINITY, near.log_density + near.excess)
    if near is None or not near.excess < 1 or not (isinstance(basic, Cumulant) or basic == LogDensity(1)):
        return Interval(-INFINITY, INFINITY)
    wiggle = -(-near.excess).log1p() * math.factorial(basic.order) * sigma**basic.order
    if basic == LogDensity(1):
        return _around((near.mean - edge) / noise, wiggle / noise) + -onward
    if basic.order == 1:
        return _around(near.mean, wiggle) + _around(near.variance, ZERO) * onward
    return _around(near.variance if basic.order == 2 else ZERO, wiggle)


def _around(centre: arb, radius: arb) -> Interval:
    return Interval(centre - radius, centre + radius)
