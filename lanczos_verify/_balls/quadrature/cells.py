"""The stretches into which an integral is divided. Each can bound its share and split itself."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from flint import arb, ctx

from ..precision import ball
from .arithmetic import Points
from .boxes import Boxes
from .ends import EARLIEST, End, Root, end_of
from .formula import X, derivative, innermost_switches, resolved
from .intervals import INFINITY, ZERO, Interval, Ranges
from .pieces import Piece


class Likelihood:
    """The weight exp(−(x − y)² / 2σ²)."""

    def __init__(self, y: arb, sigma: arb) -> None:
        self.y, self.sigma, self.rate = y, sigma, -1 / (2 * sigma * sigma)

    def at(self, x: Any) -> Any:
        """Return the weight at a ball, or at an array of them."""
        offset = x - self.y
        return np.exp(offset * offset * self.rate)

    def largest(self, positions: Interval) -> arb:
        nearest = abs(positions + Interval(-self.y, -self.y)).low
        return (self.rate * nearest * nearest).exp().upper()

    def log_peak(self, centre: arb, reach: arb, height: arb, slope: arb) -> arb:
        """Bound log |exp(slope·h)·weight(centre + h)| over |Re h| ≤ reach and |Im h| ≤ height."""
        offset = centre - self.y
        climb = abs(slope + 2 * self.rate * offset)
        # A parabola in Re h, whose top is at the edge or inside.
        rise = (
            reach * (climb + self.rate * reach) if climb > -2 * self.rate * reach else -climb * climb / (4 * self.rate)
        )
        return rise + self.rate * (offset * offset - height * height)

    def log_peak_in_chart(self, boxes: Boxes, position: sp.Expr, slope: arb) -> arb:
        """The same bound where x is a curved function of h: the better of one for wide boxes and one for narrow."""
        x, reach = boxes.plain.flat(position), boxes.step.real.rad()
        wide = abs(slope) * reach + self.log_peak(x.real.mid(), x.real.rad(), x.imag.abs_upper(), ZERO)
        centre, speed, bend = boxes.taylor(position)
        offset, move = centre - self.y, speed * boxes.step + bend
        curved = (offset * offset + 2 * offset * bend + move * move).real * self.rate
        return min(wide.upper(), (abs(slope + 2 * self.rate * offset * speed) * reach + curved).upper())


@dataclass
class BoundedPanel:
    """The integral of `formula` between two exact values of X, which is x itself or the variable of a chart."""

    formula: sp.Expr
    chart: End | Root | None
    low: arb
    high: arb
    depth: int = 0
    # A sliver covers an end that is only known to rounding. It is bounded, and never integrated.
    sliver: bool = False

    def __post_init__(self) -> None:
        self.position = self.chart.position if self.chart else X
        self.ranges = Ranges(Interval(self.low, self.high))
        self.middle, self.half = (self.low + self.high) / 2, (self.high - self.low) / 2
        self.sliver |= not self.half > abs(self.middle) * arb(2) ** (8 - ctx.prec)
        while (test := next((test for test in self._tests() if self.ranges(test).sign), None)) is not None:
            self.formula = resolved(self.formula, test, self.ranges(test).sign > 0)

    @property
    def positions(self) -> Interval:
        return self.ranges(self.position)  # type: ignore[no-any-return]

    @cached_property
    def heights(self) -> Interval:
        heights: Interval = self.ranges(self.formula)
        if heights.high < INFINITY and heights.low > -INFINITY:
            return heights
        largest = self.largest(self.middle, self.half, ZERO, None)
        return heights & Interval(-largest, largest)

    @property
    def mass(self) -> Interval:
        """Bounds for the integral over any part of the panel."""
        return self.heights * Interval(ZERO, 2 * self.half)

    @property
    def surely_real(self) -> bool:
        return self.ranges.surely_real

    def largest(self, centre: arb, reach: arb, height: arb, likelihood: Likelihood | None) -> arb:
        """Bound the integrand's analytic continuation on a box. The bound is infinite if there may be none."""
        boxes = Boxes(centre, reach, height)
        value = boxes(self.formula)
        if not value.ball.is_finite():
            return INFINITY
        if likelihood is None:
            exponent = abs(value.slope) * reach
        elif self.chart is None:
            exponent = likelihood.log_peak(centre, reach, height, value.slope)
        else:
            exponent = likelihood.log_peak_in_chart(boxes, self.position, value.slope)
        bound = value.ball.abs_upper() * exponent.upper().exp()
        return bound.upper() if bound.is_finite() else INFINITY

    def split(self) -> list["Cell"]:
        for test in self._tests():
            if parts := self._split_at_root(test):
                return parts
        middle = self.middle.mid()
        return [self._part(self.formula, self.low, middle), self._part(self.formula, middle, self.high)]

    def _tests(self) -> list[sp.Expr]:
        return [switch.args[0] for switch in innermost_switches(self.formula)]

    def _part(self, formula: sp.Expr, low: arb, high: arb, *, sliver: bool = False) -> "BoundedPanel":
        return BoundedPanel(formula, self.chart, low, high, self.depth + 1, sliver)

    def _split_at_root(self, test: sp.Expr) -> list["Cell"]:
        """Where a switch's test is monotone, pin its one root down by the interval Newton method."""
        root = Interval(self.low, self.high)
        ranges = Ranges(root)
        ranges(test)
        direction = ranges(derivative(test)).sign
        if not (direction and ranges.smooth):
            return []
        while root.low < root.high:
            middle = ((root.low + root.high) / 2).mid()
            point = Interval(middle, middle)
            guess = point + -(Ranges(point)(test) * Ranges(root)(derivative(test)).inverse())
            # Clamping keeps the signs on both sides right when the root lies outside the panel.
            narrower = Interval(*(min(max(end, root.low), root.high) for end in (guess.low, guess.high)))
            if not 4 * (narrower.high - narrower.low) < 3 * (root.high - root.low):
                break
            root = narrower
            if root.high - root.low < self.half * arb(2) ** -ctx.prec:
                break
        if not root.high - root.low < (abs(self.middle) + self.half) * arb(2) ** (-ctx.prec // 2):
            return []
        parts = [
            self._part(resolved(self.formula, test, direction < 0), self.low, root.low),
            self._part(self.formula, root.low, root.high, sliver=True),
            self._part(resolved(self.formula, test, direction > 0), root.high, self.high),
        ]
        return [part for part in parts if part.low < part.high]


@dataclass
class Tail:
    """All of t > start, toward a singular end or infinity."""

    end: End
    start: arb
    depth: int = 0
    sliver = False

    def __post_init__(self) -> None:
        self.mass, self.surely_real = self.end.beyond(self.start)

    @property
    def positions(self) -> Interval:
        return Ranges(Interval(self.start, INFINITY))(self.end.position)  # type: ignore[no-any-return]

    def split(self) -> list["Cell"]:
        # The first steps are short, since the density's own features are near the start.
        further = (self.start + 2 ** (self.depth + 1)).upper()
        return [BoundedPanel(self.end.formula, self.end, self.start, further), Tail(self.end, further, self.depth + 1)]


@dataclass
class Outskirts:
    """All x past `start`, on the side away from y, where the likelihood and the prior's whole mass give a bound."""

    formula: sp.Expr
    start: arb
    stride: arb
    mass: Interval
    depth = 0
    sliver = False
    surely_real = True

    @property
    def positions(self) -> Interval:
        return Interval(self.start, INFINITY) if self.stride > 0 else Interval(-INFINITY, self.start)

    def split(self) -> list["Cell"]:
        further = (self.start + self.stride).mid()
        panel = BoundedPanel(self.formula, None, *sorted([self.start, further]))
        return [panel, Outskirts(self.formula, further, 2 * self.stride, self.mass)]


Cell: TypeAlias = BoundedPanel | Tail | Outskirts


def cover(piece: Piece) -> list[Cell]:
    """Cover a piece for an integral of the density alone."""
    sizes = [ball(end).abs_upper() for end in (piece.lower, piece.upper) if end.is_finite]
    outer = max(EARLIEST, (2 * max(sizes, default=ZERO) + 1).log().upper())
    cells: list[Cell] = []
    edges = []
    for point, inward, singular in piece.ends:
        if singular:
            end = end_of(piece.formula, point, inward)
            start = outer if point.is_infinite else _start_within(ball(piece.upper - piece.lower) / 4)
            cells.append(Tail(end, start))
            edges.append(Points(start)(end.position))
        else:
            edges.append(ball(point))
    return cells + _panels(piece.formula, edges[0], edges[1], [])


def cover_near(piece: Piece, likelihood: Likelihood, mass: Interval) -> list[Cell]:
    """Cover a piece for an integral against a likelihood. `mass` bounds the integral of the density alone."""
    y, reach = likelihood.y, (likelihood.sigma * (arb(ctx.prec) * 1.4).sqrt()).upper()
    marks = [y, *(ball(end) for end in (piece.lower, piece.upper) if end.is_finite)]
    width = min((2 * likelihood.sigma).mid(), (ball(piece.upper - piece.lower) * 0.45).mid())
    cells: list[Cell] = []
    edges = []
    for point, inward, singular in piece.ends:
        if point.is_infinite:
            edges.append(-inward * max((reach - inward * mark).upper() for mark in marks))
            cells.append(Outskirts(piece.formula, edges[-1], -inward * reach, mass))
        elif not singular:
            edges.append(ball(point))
        elif root := (end := end_of(piece.formula, point, inward)).as_root:
            stop = width.root(root.degree).lower()
            cells.append(BoundedPanel(root.formula, root, ZERO, stop))
            edges.append(Points(stop)(root.position))
        else:
            cells.append(Tail(end, start := _start_within(width)))
            edges.append(Points(start)(end.position))
    cuts = [(y + share * reach).mid() for share in (-1, -0.25, 0.25, 1)]
    return cells + _panels(piece.formula, edges[0], edges[1], cuts)


def _start_within(width: arb) -> arb:
    return max(EARLIEST, (-width.log()).upper())


def _panels(formula: sp.Expr, lower: arb, upper: arb, cuts: list[arb]) -> list[Cell]:
    low, high = lower.upper(), upper.lower()
    if not low < high:
        return [BoundedPanel(formula, None, lower.lower(), upper.upper(), sliver=True)]
    inner = [
        BoundedPanel(formula, None, *ends) for ends in pairwise([low, *(cut for cut in cuts if low < cut < high), high])
    ]
    slivers = [
        BoundedPanel(formula, None, end.lower(), end.upper(), sliver=True)
        for end in (lower, upper)
        if not end.is_exact()
    ]
    return [*inner, *slivers]
