"""Averages over Y, as integrals against f by Gauss–Legendre panels whose errors are proved.

The line is halved until f has no complex zero near each panel. The panel that may hold the most goes first, and
one that cannot matter adds its bound to the radius. The averages of one expression share their panels and nodes.
"""

import heapq
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import acb, arb, ctx

from .._balls.enclosure import CertificationError
from .._balls.precision import ball, working
from .._balls.quadrature.arithmetic import Points
from .._balls.quadrature.boxes import Balls, Sloped
from .._balls.quadrature.gauss import error_constant, legendre, rounded_up
from .._balls.quadrature.integrate import shown
from .._balls.quadrature.intervals import INFINITY, ZERO, Interval
from .local import AtPoints, Channel, OnDisc, TaylorModel, disc_for_model
from .quantities import LogDensity, Quantity
from .tails import Tail, global_range, outer_moment, ranges_given

MOST_PANELS = 200_000
# Discs to try around a panel, in half-widths.
DISCS = (2, 3.5, 7, 24, 256)
# A disc costs about as much as this many nodes.
DISC_COST = 10
# A panel that halving no longer helps may have this many times the usual nodes.
STALLED_NODES = 16
MODEL_TERMS = 6
BOUND_BITS = 48
# The integral aims this many bits short of the working precision, which leaves room for rounding.
ROUNDING_BITS = 18


@dataclass
class _Stretch:
    """A panel of y, with a bound for its share of each average. `disc` is None until f is shown analytic.

    Cauchy's estimates grow as a disc shrinks. `is_stalled` says that the last halving has hardly lowered a bound.
    """

    centre: arb
    half: arb
    disc: OnDisc | None
    model: TaylorModel | None
    bounds: list[arb]
    is_stalled: bool = False


@dataclass
class _Outside:
    """All y further than `distance` from the core."""

    distance: arb
    bounds: list[arb]


class _Rule(NamedTuple):
    nodes: int
    errors: list[arb]


def averages(channel: Channel, integrands: Sequence[Quantity], constants: Mapping[sp.Expr, arb]) -> list[arb]:
    """Enclose the mean of each integrand, to about the working precision beside the mean of its size."""
    tails = [Tail(channel, integrand, constants) for integrand in integrands]
    centre = channel.measure.anchor or sp.S.Zero
    parities = [one.parity if centre == 0 or one.is_shift_invariant else 0 for one in integrands]
    if not (all(parities) and channel.measure.is_symmetric_about(centre)):
        return _Integration(channel, integrands, constants, tails, None).totals()
    # An odd integrand with a pole has no mean, so only an entire one may be skipped.
    kept = [index for index, one in enumerate(integrands) if parities[index] > 0 or not one.is_entire]
    half = _Integration(channel, [integrands[i] for i in kept], constants, [tails[i] for i in kept], centre)
    values = dict(zip(kept, half.totals() if kept else [], strict=True))
    return [2 * values[index] if parity > 0 else ZERO for index, parity in enumerate(parities)]


class _Integration:
    """The integrals over the whole line, or from `start` upward."""

    def __init__(
        self,
        channel: Channel,
        integrands: Sequence[Quantity],
        constants: Mapping[sp.Expr, arb],
        tails: Sequence[Tail],
        start: sp.Expr | None,
    ) -> None:
        self.channel, self.integrands, self.constants, self.tails = channel, integrands, constants, tails
        self.basics = {symbol: basic for one in integrands for symbol, basic in one.basics.items()}
        self.order = max((one.order for one in integrands), default=0)
        self.is_entire = all(one.is_entire for one in integrands)
        self.bits, self.start, self.count = ctx.prec - ROUNDING_BITS, start, itertools.count()
        self.accuracy = arb(2) ** -self.bits
        with self._exactly(ZERO):
            grain, (lower, upper) = _power_of_two(channel.sigma), map(ball, channel.measure.core)
            self.core = (lower.lower() / grain).floor() * grain, (upper.upper() / grain).ceil() * grain
        # Estimates of the mean of each |integrand|. They set tolerances, and no bound rests on them.
        self.sizes = [ZERO] * len(integrands)

    def totals(self) -> list[arb]:
        with working(ctx.prec + 16):
            cells = self._cover()
            for index in range(len(self.sizes)):
                cells = self._sized(cells, index)
            return self._summed(cells)

    def _exactly(self, place: arb) -> AbstractContextManager[None]:
        """Raise the precision so that the ends of panels stay exact, however far out or often halved."""
        return working(2 * (self.bits + self._bound_bits(place)))

    def _cover(self) -> list[_Stretch | _Outside]:
        distance = _power_of_two(8 * self.channel.sigma)
        with working(self._bound_bits(ZERO)):
            while not outer_moment(self.channel, distance, sp.S.Zero) < 0.1:
                self._count(distance)
                distance *= 4
        return [self._stretch(*self._edges(distance), None), self._outside(distance)]

    def _edges(self, distance: arb) -> tuple[arb, arb]:
        """Return exact points just outside those at this distance from the core."""
        with self._exactly(distance):
            low, high = self.core[0] - distance, self.core[1] + distance
            return low if self.start is None else ball(self.start), high

    def _sized(self, cells: list[_Stretch | _Outside], index: int) -> list[_Stretch | _Outside]:
        """Split the cell that may hold most of one average, until a sample shows that it is not far from the truth."""
        queue = [(-cell.bounds[index], next(self.count), cell) for cell in cells]
        heapq.heapify(queue)
        stalled: list[_Stretch | _Outside] = []
        while True:
            cell = heapq.heappop(queue)[-1]
            if isinstance(cell, _Stretch) and cell.bounds[index] < INFINITY:
                self._integrate(cell, 2, self.bits)
                if cell.is_stalled:
                    stalled.append(cell)
                    continue
            if cell.bounds[index] * self.accuracy <= self.sizes[index] and cell.bounds[index] < INFINITY:
                return [cell, *stalled, *(other for _, _, other in queue)]
            for part in self._split(cell):
                # Among equal bounds the newest goes first, which reaches a pole soonest.
                heapq.heappush(queue, (-part.bounds[index], -next(self.count), part))

    def _summed(self, cells: list[_Stretch | _Outside]) -> list[arb]:
        totals = [ZERO] * len(self.sizes)
        queue = [(-self._importance(cell.bounds), next(self.count), cell) for cell in cells]
        heapq.heapify(queue)
        while queue:
            cell = heapq.heappop(queue)[-1]
            if (needed := self._importance(cell.bounds)) <= 0:
                shares = [arb(0, bound) for bound in cell.bounds]
            elif isinstance(cell, _Stretch) and (rule := self._rule(cell)):
                values = self._integrate(cell, rule.nodes, min(needed, self.bits))
                shares = [value + arb(0, error) for value, error in zip(values, rule.errors, strict=True)]
            else:
                for part in self._split(cell):
                    heapq.heappush(queue, (-self._importance(part.bounds), -next(self.count), part))
                continue
            totals = [total + share for total, share in zip(totals, shares, strict=True)]
        return totals

    def _importance(self, bounds: Iterable[arb]) -> float:
        """Return the most bits by which any of the bounds is above its tolerance."""
        ratio = max(
            (bound / size).upper() if bound > 0 else ZERO for bound, size in zip(bounds, self.sizes, strict=True)
        )
        if not ratio.is_finite() or ratio.is_zero():
            return -math.inf if ratio.is_zero() else math.inf
        mantissa, exponent = ratio.man_exp()
        return float(max(min(int(exponent + mantissa.bit_length()) + self.bits, 2**60), -1))

    def _split(self, cell: _Stretch | _Outside) -> list[_Stretch | _Outside]:
        if isinstance(cell, _Outside):
            self._count(cell.distance)
            (low, high), (lower, higher) = self._edges(cell.distance), self._edges(2 * cell.distance)
            rings = [
                self._stretch(*ends, None) for ends in ((lower, low), (high, higher)) if not ends[0].overlaps(ends[1])
            ]
            return [*rings, self._outside(2 * cell.distance)]
        self._count(cell.centre)
        if not cell.half > self.channel.sigma * arb(2) ** (-2 * (self.bits + self._bound_bits(cell.centre))):
            raise self._unsettled(cell.centre)
        if cell.disc and cell.half < cell.disc.radius * self.accuracy**1.5:
            raise CertificationError(
                f"{self._names()} diverges, or its integrand is not real or not bounded near y = {shown(cell.centre)}"
            )
        with self._exactly(abs(cell.centre) + cell.half):
            ends = cell.centre - cell.half, cell.centre, cell.centre + cell.half
        halves = [self._stretch(low, high, cell.disc) for low, high in itertools.pairwise(ends)]
        for half in halves:
            half.is_stalled = self.is_entire and any(
                0.75 * old < new < INFINITY for old, new in zip(cell.bounds, half.bounds, strict=True)
            )
        return [*halves]

    def _count(self, place: arb) -> None:
        if next(self.count) > MOST_PANELS or not abs(place) < self.channel.sigma * arb(2) ** (64 * self.bits):
            raise self._unsettled(place)

    def _unsettled(self, place: arb) -> CertificationError:
        return CertificationError(
            f"{self._names()} is not settled near y = {shown(place)}, because the prior has too much detail or "
            "too heavy a tail; ask for fewer digits"
        )

    def _names(self) -> str:
        return " or ".join(f"E({integrand})" for integrand in self.integrands[:3])

    def _bound_bits(self, place: arb) -> int:
        return _whole_words(BOUND_BITS + self.channel.spare_bits(place))

    def _outside(self, distance: arb) -> _Outside:
        with working(self._bound_bits(ZERO)):
            return _Outside(distance, [tail.beyond(distance) for tail in self.tails])

    def _stretch(self, low: arb, high: arb, inherited: OnDisc | None) -> _Stretch:
        with self._exactly(abs(low) + abs(high)):
            centre, half = (low + high) / 2, (high - low) / 2
        stretch = _Stretch(centre, half, None, None, [INFINITY] * len(self.sizes))
        if self.is_entire:
            with working(self._bound_bits(abs(centre) + half)):
                if (disc := OnDisc(self.channel, centre, DISCS[0] * half)).is_analytic:
                    stretch.disc, stretch.bounds = disc, [2 * half * top for top in self._largest(stretch, disc, half)]
        else:
            with working(_whole_words(self.bits + self._bound_bits(abs(centre) + half))):
                if own := disc_for_model(self.channel, centre, half, inherited, self.order + MODEL_TERMS):
                    stretch.disc, stretch.model = own, TaylorModel(own, centre, half, self.order, MODEL_TERMS)
                    stretch.bounds = [2 * half * top for top in self._largest_on_line(stretch.model, half)]
        stretch.bounds = [bound.upper() if bound.is_finite() else INFINITY for bound in stretch.bounds]
        return stretch

    def _largest(self, stretch: _Stretch, disc: OnDisc, reach: arb) -> list[arb]:
        """Bound each f·integrand within `reach` of a panel's centre. A finite bound proves it analytic."""
        if model := stretch.model:
            values = self._parts(model, reach)
            density = model.around(LogDensity(0), reach).real.upper().exp()
        else:
            values = {symbol: disc.derivative(basic, reach) for symbol, basic in self.basics.items()}
            density = disc.largest_density(reach)
        balls = Balls(acb(0))
        balls.known |= {symbol: Sloped(acb(value)) for symbol, value in (*self.constants.items(), *values.items())}
        tops = [balls.flat(one.formula).abs_upper() * density for one in self.integrands]
        return [top if top.is_finite() else INFINITY for top in tops]

    def _parts(self, model: TaylorModel, reach: arb) -> dict[sp.Expr, acb]:
        return {k: v for one in self.integrands for k, v in model.parts_around(one, self.constants, reach).items()}

    def _largest_on_line(self, model: TaylorModel, half: arb) -> list[arb]:
        """Bound each f·integrand on the panel itself, where it may have a kink."""
        values = {part: Interval(value.real, value.real) for part, value in self._parts(model, half).items()}
        values |= {name: values[name] & global_range(self.channel, basic) for name, basic in self.basics.items()}
        for tail in self.tails:
            values |= {name: values[name] & floor for name, floor in tail.floors(abs(model.point.y) + half).items()}
        ranges = ranges_given(self.constants, values)
        density = model.around(LogDensity(0), half).real.upper().exp()
        tops = [abs(ranges(one.formula)).high * density for one in self.integrands]
        return tops if ranges.surely_real else [INFINITY] * len(tops)

    def _rule(self, stretch: _Stretch) -> _Rule | None:
        """Return the cheapest rule found that meets the tolerances, or None if halving the panel would be cheaper."""
        best, disc, half = None, stretch.disc, stretch.half
        most = (24 + 0.75 * self.bits) * (STALLED_NODES if stretch.is_stalled else 1)
        if disc is None:
            return None
        # Cauchy's estimate loses more at a high order, and so needs more of the disc for itself.
        inner = 1 - min(max(self.order / (self.order + self.bits / 4), 0.08), 0.3)
        with working(self._bound_bits(abs(stretch.centre) + DISCS[-1] * half)):
            for size in DISCS:
                if stretch.model:
                    if not stretch.model.offset + size * half < disc.radius:
                        break
                elif size > DISCS[0] and not (disc := OnDisc(self.channel, stretch.centre, size * half)).is_analytic:
                    break
                reach = arb(size * inner)
                rho = reach + (reach * reach - 1).sqrt()
                constants = [error_constant(top, half, rho) for top in self._largest(stretch, disc, reach * half)]
                needed = self._importance(constants) / (2 * math.log2(float(rho)))
                if needed > (best.nodes if best else 4 * most):
                    break
                nodes = rounded_up(max(needed, 0))
                best = _Rule(nodes, [(constant / rho ** (2 * nodes)).upper() for constant in constants])
                if nodes < 2 * DISC_COST:
                    break
        return best if best and best.nodes <= most else None

    def _integrate(self, stretch: _Stretch, count: int, bits: float) -> list[arb]:
        """Return a rule's sums, with rounding of about 2^−bits, and note their sizes."""
        precision = int(bits) + ROUNDING_BITS + self.channel.spare_bits(abs(stretch.centre) + stretch.half)
        with working(_whole_words(precision)):
            nodes, weights = legendre(count)
            points = AtPoints(self.channel, nodes * stretch.half + stretch.centre, self.order)
            weights = weights * np.exp(points.log_transform[0])
            scale = stretch.half / self.channel.measure.log_mass().exp()
            values = Points(None)
            values.known |= {
                **self.constants,
                **{name: points.derivative(basic) for name, basic in self.basics.items()},
            }
            terms: list[Any] = [weights * values(one.formula) for one in self.integrands]
            sums = [column.sum() * scale for column in terms]
            # A sum that is all rounding cannot be found any better at this precision.
            sizes = [
                max(map(arb.abs_upper, column)) * scale + total.rad() * arb(2) ** int(bits)
                for column, total in zip(terms, sums, strict=True)
            ]
        self.sizes = [
            max(old, new.upper()) if new.is_finite() else old for old, new in zip(self.sizes, sizes, strict=True)
        ]
        return sums


def _power_of_two(size: arb) -> arb:
    return arb(2) ** math.ceil(float(size.log_base(2)))


def _whole_words(bits: int) -> int:
    """Round a precision up, so that constants are reused."""
    return -(-bits // 32) * 32
