"""The kernel density estimate to any precision, at a cost for each y that does not depend on the sample's size.

About a centre y₀, take the nearest observation p as a pivot, and write z = (Y − p)/a, u = (y₀ − p)/a and y = y₀ + a·t:

    Σ_i exp(−(y − Y_i)²/2a²) = exp(−(y − p)²/2a²) · Σ_k (t^k/k!) Σ_i z_i^k exp(u·z_i − z_i²/2).

The inner sums take one pass, and then serve every y within a few bandwidths of y₀. The series is at least 1, the
pivot's own term, so integers with a fixed binary point give it to a relative accuracy, however far y is from the data.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import count, zip_longest
from typing import Any, NamedTuple

import numpy as np
from mpmath.libmp.libelefun import exp_fixed
from numpy.typing import NDArray

from estimators._numerics.precision import Exact, Real, arithmetic
from estimators._paper.equations import Density, posterior_mean

RADIUS = 4
"""The bandwidths on each side of its centre that one series serves. Theorem 1's step is 2 to 5 of them."""

_GUARD_BITS = 32
"""For the roundings in a series and its derivative, which number about the square of its length."""
_SPARE_BITS = 32
"""Nearby points and other orders ask for slightly different precisions, and one pass should serve them all."""
_MOST_CENTRES = 4096
_ROWS_PER_PASS = 4096


class _Series(NamedTuple):
    pivot: Fraction
    coefficients: list[int]
    """Of the powers of t/RADIUS from the highest down, times 2^bits."""
    bits: int


class KernelSeries:
    """`equations.kernel_density` for a sample given as a weight of at least 1 for each distinct value."""

    def __init__(self, sample: Mapping[Exact, float], bandwidth: Exact) -> None:
        self.bandwidth = Fraction(bandwidth)
        self._values = sorted(sample)
        self._weights = [sample[value] for value in self._values]
        self._size = sum(self._weights)
        self._known: dict[int, list[_Series]] = {}

    def __call__(self, y: Real) -> Density:
        mp = y.context
        inverse, scale = _scales(self.bandwidth, self._size, mp)
        position = y * inverse
        centre = 2 * RADIUS * int(mp.nint(position / (2 * RADIUS)))
        value = slope = 0
        for series in self._about(centre, mp.prec + _GUARD_BITS):
            bits, total, derivative = series.bits, 0, 0
            t = int(mp.ldexp(position - centre, bits)) // RADIUS
            for coefficient in series.coefficients:
                total, derivative = (total * t >> bits) + coefficient, (derivative * t >> bits) + total
            distance = (y - _converted(series.pivot, mp)) * inverse
            kernel = mp.ldexp(mp.exp(mp.ldexp(-distance * distance, -1)), -bits)
            value, slope = value + kernel * total, slope + kernel * (derivative // RADIUS - distance * total)
        return Density(value * scale, slope * scale * inverse)

    def mean_near(self, y: Exact, step: Exact, sigma: Exact) -> Callable[[Real], Real]:
        """Return m̂ as a function that loses none of its argument's digits within `step` of y."""
        lost = self.lost_digits(y, Fraction(step) + Fraction(sigma))
        return lambda point: posterior_mean(arithmetic(point.context.dps + lost).convert(point), self, sigma)

    def lost_digits(self, y: Exact, margin: Exact) -> int:
        """An exponent of 10^d leaves its exponential d digits short, and σ²/a² magnifies what remains."""
        reach = (abs(Fraction(y)) + abs(self._nearest(y)) + Fraction(margin)) / self.bandwidth
        return 3 * int(math.log10(10 + int(reach)))

    def _nearest(self, y: Exact) -> Fraction:
        right = bisect_left(self._values, y)
        neighbours = [Fraction(x) for x in self._values[max(right - 1, 0) : right + 1]]
        return min(neighbours, key=lambda x: abs(x - Fraction(y)))

    def _about(self, centre: int, bits: int) -> list[_Series]:
        """Return series whose sum serves the y within one radius of `centre` bandwidths."""
        known = self._known.get(centre)
        if known and known[0].bits >= bits:
            return known
        y, bits = centre * self.bandwidth, bits + _SPARE_BITS
        pivot, values = self._nearest(y), self._values
        if abs(pivot - y) <= RADIUS * self.bandwidth:
            known = [self._expand(y, pivot, range(len(values)), bits)]
        else:
            # One series across a gap would need a term for each bandwidth of it, so each side gets its own.
            right = bisect_left(values, y)
            sides = (right - 1, range(right)), (right, range(right, len(values)))
            known = [self._expand(y, Fraction(values[edge]), rows, bits) for edge, rows in sides if rows]
        if len(self._known) >= _MOST_CENTRES:
            self._known.clear()
        self._known[centre] = known
        return known

    def _expand(self, y: Fraction, pivot: Fraction, rows: range, bits: int) -> _Series:
        u = (y - pivot) / self.bandwidth
        cut = bits * math.log(2) + math.log(self._size)
        start = bisect_left(self._values, pivot - _reach(RADIUS - u, cut) * self.bandwidth, rows.start, rows.stop)
        stop = bisect_right(self._values, pivot + _reach(RADIUS + u, cut) * self.bandwidth, rows.start, rows.stop)
        span = max(pivot - Fraction(self._values[start]), Fraction(self._values[stop - 1]) - pivot)
        if not span:
            return _Series(pivot, [int(Fraction(self._weights[start]) * 2**bits)], bits)
        parts = [
            self._coefficients(slice(first, min(first + _ROWS_PER_PASS, stop)), pivot, span, u, bits)
            for first in range(start, stop, _ROWS_PER_PASS)
        ]
        return _Series(pivot, [sum(terms) for terms in zip_longest(*parts, fillvalue=0)][::-1], bits)

    def _coefficients(self, rows: slice, pivot: Fraction, span: Fraction, u: Fraction, bits: int) -> list[int]:
        """Return these rows' share of each coefficient, from their x = (Y − p)/span, which lie in [−1, 1]."""
        widest = span / self.bandwidth
        growth = RADIUS * widest
        # Term k is growth^k/k! times a sum, so the sums' rounding is magnified by up to e^growth.
        extra = math.ceil(growth / math.log(2) + math.log2(self._size))
        point = bits + extra
        one = 1 << point
        scale = one / span
        x = _times(self._values[rows], scale) - math.floor(pivot * scale)
        exponents = x * (int(u * widest * one) - (x * int(widest**2 / 2 * one) >> point)) >> point
        terms = np.array([exp_fixed(exponent, point) for exponent in exponents], object)
        terms = terms * _times(self._weights[rows], Fraction(one)) >> point

        coefficients, factor, fixed_growth = [], one, int(growth * one)
        for k in count():
            coefficients.append(factor * terms.sum() >> (point + extra))
            # Even powers cannot cancel, and past k = growth every row's terms fall.
            if k > growth and k % 2 == 0 and abs(coefficients[-1]) <= 1:
                break
            terms, factor = terms * x >> point, (factor * fixed_growth >> point) // (k + 1)
        return coefficients


@lru_cache(maxsize=64)
def _scales(bandwidth: Fraction, size: float, mp: Any) -> tuple[Real, Real]:
    """Return 1/a and 1/(√(2π) n a)."""
    inverse = mp.convert(1 / bandwidth)
    return inverse, inverse / (mp.sqrt(2 * mp.pi) * size)


@lru_cache(maxsize=64)
def _converted(number: Fraction, mp: Any) -> Real:
    return mp.convert(number)


def _times(numbers: Sequence[Exact], scale: Fraction) -> NDArray[np.object_]:
    """Return the floor of each exact product."""
    above, below = scale.as_integer_ratio()
    ratios = (number.as_integer_ratio() for number in numbers)
    return np.array([numerator * above // (denominator * below) for numerator, denominator in ratios], object)


def _reach(lean: Fraction, cut: float) -> Fraction:
    """Return at least the z > 0 past which lean·z − z²/2 < −cut, so that an observation no longer counts."""
    if lean < -cut:
        return Fraction(cut) / -lean
    return Fraction(lean + math.sqrt(lean**2 + 2 * cut))
