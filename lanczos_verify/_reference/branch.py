"""Branch and bound on an interval of y, with a Taylor model of the expression on each stretch."""

import heapq
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

import sympy as sp
from flint import arb, arb_poly, arb_series, ctx

from .._balls.enclosure import CertificationError
from .._balls.precision import ball, coefficients, whole_power, working
from .._balls.quadrature.arithmetic import Points
from .._balls.quadrature.integrate import shown
from .._balls.quadrature.intervals import EVERYTHING, INFINITY, Interval
from .._balls.quadrature.series import Series
from .local import AtPoints, Channel, OnDisc, TaylorModel, disc_for_model
from .quantities import Quantity
from .tails import global_range, ranges_given

MOST_STRETCHES = 100_000


@dataclass(frozen=True)
class Stretch:
    """Part of the interval, in shares of its length. `value` is that at the centre, and `values` holds them all.

    `series` has each basic function's Taylor coefficients at the centre, and last the range of the next one.
    """

    centre: Fraction
    half: Fraction
    disc: OnDisc | None
    value: arb
    values: Interval
    series: dict[sp.Expr, list[arb]]


@dataclass(frozen=True)
class Progress:
    """The greatest value is at most `ceiling`, and `best` is reached at y = `at`."""

    best: arb
    at: sp.Expr
    ceiling: arb
    highest: Stretch
    splits: int


class Search:
    """One expression on one interval, at the working precision. Searches for both extremes share their stretches."""

    def __init__(
        self, channel: Channel, quantity: Quantity, constants: Mapping[sp.Expr, arb], lower: sp.Expr, upper: sp.Expr
    ) -> None:
        self.channel, self.quantity, self.constants, self.lower, self.upper = channel, quantity, constants, lower, upper
        self.bits = ctx.prec + channel.spare_bits(abs(ball(lower)) + abs(ball(upper)))
        # With more terms a constant is proved on longer stretches, which matters more as the digits grow.
        self.terms = 3 + ctx.prec // 12
        self.accuracy = arb(2) ** -ctx.prec
        self._stretches: dict[Fraction, Stretch] = {}

    def greatest(self, sign: int) -> Iterator[Progress]:
        """Close in on the greatest value of sign·expression, for as long as the caller wants."""
        best, at = -INFINITY, Fraction(0)
        queue: list[tuple[arb, Fraction, Fraction]] = []
        samples = [(self._value_at(end), end) for end in (Fraction(0), Fraction(1))]
        fresh = [self._stretch(Fraction(1, 2), Fraction(1, 2), None)]
        for splits in itertools.count():
            with working(self.bits):
                for value, place in [*samples, *((stretch.value, stretch.centre) for stretch in fresh)]:
                    if value.is_finite() and (sign * value).lower() > best.lower():
                        best, at = sign * value, place
                for stretch in fresh:
                    # Among unbounded stretches the narrowest goes first, which reaches a pole soonest.
                    ceiling = stretch.values.high if sign > 0 else -stretch.values.low
                    heapq.heappush(queue, (-ceiling, stretch.half, stretch.centre))
                negated, half, centre = heapq.heappop(queue)
                progress = Progress(best, self._exact(at), -negated, self._stretches[centre], splits)
            yield progress
            if splits > MOST_STRETCHES or (progress.ceiling == INFINITY and half < Fraction(1, 2**self.bits)):
                raise CertificationError(
                    f"{self.quantity} is not bounded, not real or not settled near y = "
                    f"{shown(ball(self._exact(centre)))}; narrow the interval, or ask for fewer digits"
                )
            samples = []
            fresh = [self._stretch(centre + side * half / 2, half / 2, progress.highest) for side in (-1, 1)]

    def _exact(self, share: Fraction) -> sp.Expr:
        return self.lower + (self.upper - self.lower) * sp.Rational(share)

    def _value_at(self, share: Fraction) -> arb:
        with working(self.bits):
            point = AtPoints(self.channel, ball(self._exact(share)), self.quantity.order)
            return self._value({name: point.derivative(basic) for name, basic in self.quantity.basics.items()})

    def _value(self, basics: Mapping[sp.Expr, arb]) -> arb:
        values = Points(None)
        values.known |= {**self.constants, **basics}
        return values(self.quantity.formula)

    def _stretch(self, centre: Fraction, half: Fraction, parent: Stretch | None) -> Stretch:
        if centre not in self._stretches:
            self.channel.check_time()
            with working(self.bits, self.terms + 1):
                self._stretches[centre] = self._new_stretch(centre, half, parent)
        return self._stretches[centre]

    def _new_stretch(self, centre: Fraction, half: Fraction, parent: Stretch | None) -> Stretch:
        y, length = ball(self._exact(centre)), self.upper - self.lower
        reach, disc = ball(length * sp.Rational(half)).upper(), parent.disc if parent else None
        if parent and disc and all(self._is_resolved(terms, 2 * reach) for terms in parent.series.values()):
            step = ball(length * sp.Rational(centre - parent.centre))
            series = {name: _shifted(terms, step) for name, terms in parent.series.items()}
        elif disc := disc_for_model(self.channel, y, reach, disc, self.quantity.order + self.terms):
            model = TaylorModel(disc, y, reach, self.quantity.order, self.terms)
            series = {
                name: [*model.exact(basic), model.remainder(basic, reach).real]
                for name, basic in self.quantity.basics.items()
            }
        else:
            return Stretch(centre, half, None, arb.nan(), EVERYTHING, {})
        value = self._value({name: terms[0] for name, terms in series.items()})
        return Stretch(centre, half, disc, value, self._values(series, reach), series)

    def _is_resolved(self, terms: list[arb], reach: arb) -> bool:
        """Whether a polynomial is as good across its stretch as a new evaluation would be."""
        error = sum(term.rad() * reach**power for power, term in enumerate(terms))
        return bool(error <= 4 * terms[0].rad() + abs(terms[0]) * self.accuracy)

    def _values(self, series: Mapping[sp.Expr, list[arb]], reach: arb) -> Interval:
        """Enclose the expression by Taylor's theorem, and by plain intervals, which also serve at a kink."""
        at_centre, anywhere, plain = Series(None), Series(None), {}
        for symbol, value in self.constants.items():
            at_centre.known[symbol] = anywhere.known[symbol] = arb_series([value])
        for symbol, terms in series.items():
            at_centre.known[symbol] = arb_series(terms)
            anywhere.known[symbol] = arb_series(_shifted(terms, arb(0, reach)))
            plain[symbol] = _polynomial_range(terms, reach) & global_range(self.channel, self.quantity.basics[symbol])
        formula, ranges = self.quantity.formula, ranges_given(self.constants, plain)
        values: Interval = ranges(formula)
        taylor = [*coefficients(at_centre(formula))[: self.terms], anywhere(formula)[self.terms]]
        if all(map(arb.is_finite, taylor)):
            return values & _polynomial_range(taylor, reach)
        return values if ranges.surely_real else EVERYTHING


def _shifted(terms: list[arb], step: arb) -> list[arb]:
    """Move a Taylor polynomial's centre within its stretch. The last coefficient holds the remainder there too."""
    moved = arb_poly(terms)(arb_poly([step, 1]))
    return [moved[power] for power in range(len(terms))]


def _polynomial_range(terms: list[arb], reach: arb) -> Interval:
    low = high = terms[0]
    for power, term in enumerate(terms[1:], 1):
        size = term * whole_power(reach, power)
        low, high = (low - abs(size), high + abs(size)) if power % 2 else (low + size.min(0), high + size.max(0))
    return Interval(low, high)
