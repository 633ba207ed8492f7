"""The stretches into which an integral is divided. Each can bound its share and split itself."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TypeAlias

import sympy as sp
from flint import arb, ctx

from ..balls import ball
from .boxes import Boxes
from .ends import EARLIEST, End, end_of
from .formula import X, derivative, innermost_switches, resolved
from .intervals import INFINITY, ZERO, Interval, Ranges
from .pieces import Piece

_Y, _RATE = sp.Dummy("y"), sp.Dummy("rate")


class Likelihood:
    """The weight exp(−(x − y)² / 2σ²)."""

    def __init__(self, y: arb, sigma: arb) -> None:
        self.y, self.sigma = y, sigma
        self.parameters = {_Y: y, _RATE: -1 / (2 * sigma * sigma)}

    @staticmethod
    @lru_cache(maxsize=1024)
    def at(position: sp.Expr) -> sp.Expr:
        return sp.exp(_RATE * (position - _Y) ** 2)

    def largest(self, positions: Interval) -> arb:
        nearest = abs(positions + Interval(-self.y, -self.y)).low
        return (self.parameters[_RATE] * nearest * nearest).exp().upper()


@dataclass
class Panel:
    """The integral of `formula` between two exact values of X, which is x itself or the t of an end."""

    formula: sp.Expr
    end: End | None
    low: arb
    high: arb
    depth: int = 0
    # A sliver covers an end that is only known to rounding. It is bounded, and never integrated.
    sliver: bool = False

    def __post_init__(self) -> None:
        self.position = self.end.position if self.end else X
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
        boxes = Boxes(centre, reach, height, likelihood and likelihood.parameters)
        value = boxes(self.formula)
        if likelihood and value.ball.is_finite():
            value *= boxes(likelihood.at(self.position))
        return boxes.largest(value)

    def split(self) -> list["Cell"]:
        for test in self._tests():
            if parts := self._split_at_root(test):
                return parts
        middle = self.middle.mid()
        return [self._part(self.formula, self.low, middle), self._part(self.formula, middle, self.high)]

    def _tests(self) -> list[sp.Expr]:
        return [switch.args[0] for switch in innermost_switches(self.formula)]

    def _part(self, formula: sp.Expr, low: arb, high: arb, *, sliver: bool = False) -> "Panel":
        return Panel(formula, self.end, low, high, self.depth + 1, sliver)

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
        return [Panel(self.end.formula, self.end, self.start, further), Tail(self.end, further, self.depth + 1)]


@dataclass
class Outskirts:
    """All x past `start`, on the side away from y, where the likelihood and the prior's whole mass give a bound."""

    formula: sp.Expr
    start: arb
    stride: arb
    mass: Interval
    sliver = False

    @property
    def positions(self) -> Interval:
        return Interval(self.start, INFINITY) if self.stride > 0 else Interval(-INFINITY, self.start)

    def split(self) -> list["Cell"]:
        further = (self.start + self.stride).mid()
        panel = Panel(self.formula, None, *sorted([self.start, further]))
        return [panel, Outskirts(self.formula, further, 2 * self.stride, self.mass)]


Cell: TypeAlias = Panel | Tail | Outskirts


def cover(piece: Piece) -> list[Cell]:
    """Cover a piece for an integral of the density alone."""
    sizes = [ball(end).abs_upper() for end in (piece.lower, piece.upper) if end.is_finite]
    outer = max(EARLIEST, (2 * max(sizes, default=ZERO) + 1).log().upper())
    cells: list[Cell] = []
    edges = []
    for point, inward, singular in zip((piece.lower, piece.upper), (1, -1), piece.singular, strict=True):
        if point.is_infinite:
            cells.append(Tail(end_of(piece.formula, point, inward), outer))
            edges.append(-inward * outer.exp())
        else:
            edges.append(_finite_end(piece, point, inward, arb(1) if singular else None, cells))
    return cells + _panels(piece.formula, edges[0], edges[1], [])


def cover_near(piece: Piece, likelihood: Likelihood, mass: Interval) -> list[Cell]:
    """Cover a piece for an integral against a likelihood. `mass` bounds the integral of the density alone."""
    y, reach = likelihood.y, (likelihood.sigma * (arb(ctx.prec) * 1.4).sqrt()).upper()
    marks = [y, *(ball(end) for end in (piece.lower, piece.upper) if end.is_finite)]
    cells: list[Cell] = []
    edges = []
    for point, inward, singular in zip((piece.lower, piece.upper), (1, -1), piece.singular, strict=True):
        if point.is_infinite:
            edges.append(-inward * max((reach - inward * mark).upper() for mark in marks))
            cells.append(Outskirts(piece.formula, edges[-1], -inward * reach, mass))
        else:
            edges.append(_finite_end(piece, point, inward, likelihood.sigma / 2 if singular else None, cells))
    return cells + _panels(piece.formula, edges[0], edges[1], [(y - reach).mid(), (y + reach).mid()])


def _finite_end(piece: Piece, point: sp.Expr, inward: int, width: arb | None, cells: list[Cell]) -> arb:
    """Return where plain panels begin. If the end is singular, add a tail of at most `width` that leads up to there."""
    if width is None:
        return ball(point)
    start = max(EARLIEST, (-min(width.mid(), (ball(piece.upper - piece.lower) / 4).mid()).log()).upper())
    cells.append(Tail(end_of(piece.formula, point, inward), start))
    return ball(point) + inward * (-start).exp()


def _panels(formula: sp.Expr, lower: arb, upper: arb, cuts: list[arb]) -> list[Cell]:
    low, high = lower.upper(), upper.lower()
    if not low < high:
        return [Panel(formula, None, lower.lower(), upper.upper(), sliver=True)]
    inner = [Panel(formula, None, *ends) for ends in pairwise([low, *(cut for cut in cuts if low < cut < high), high])]
    slivers = [
        Panel(formula, None, end.lower(), end.upper(), sliver=True) for end in (lower, upper) if not end.is_exact()
    ]
    return [*inner, *slivers]
