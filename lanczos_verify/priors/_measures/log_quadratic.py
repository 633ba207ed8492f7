"""Normal, uniform and exponential densities on an interval. Under each, the posterior is a truncated normal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_series

from ..._balls.precision import FAR_TAIL, ball, erfc
from .base import HalfLine, Measure
from .disc import NearNormal, least_real_square


@dataclass(frozen=True)
class LogQuadratic(Measure):
    """The probability density ∝ exp(slope·d − precision·d²/2), with d = x − centre, on (lower, upper).

    At most one of `slope` and `precision` is not zero. On the whole line it is a normal law, for which `Normals`
    gives the numbers.
    """

    centre: sp.Expr
    slope: sp.Expr = sp.S.Zero
    precision: sp.Expr = sp.S.Zero
    lower: sp.Expr = -sp.oo
    upper: sp.Expr = sp.oo
    whole: "LogQuadratic | None" = None
    """The density of which this is a part, and whose area it is divided by."""

    @cached_property
    def area(self) -> sp.Expr:
        """The integral of the exponential above, over the interval."""
        start, end = (edge if edge.is_infinite else edge - self.centre for edge in (self.lower, self.upper))
        if self.precision != 0:
            return sp.sqrt(2 * sp.pi / self.precision) * _exact_normal_mass(start, end, 1 / sp.sqrt(self.precision))
        if self.slope != 0:
            first, last = (0 if edge.is_infinite else sp.exp(self.slope * edge) for edge in (start, end))
            return (last - first) / self.slope
        return end - start

    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        return self.log_transforms([y], sigma)[0]

    def log_transforms(self, ys: Sequence[arb], sigma: arb) -> list[arb_series]:
        logs, means, variance = self._uncut(np.array(ys), sigma)
        scale, half_variance, log_half = (2 * variance).rsqrt(), variance / 2, -arb.const_log2()
        lower, upper = (None if edge.is_infinite else ball(edge) for edge in (self.lower, self.upper))
        rate, transforms = variance * scale, []
        for log, mean in zip(logs, means, strict=True):
            # The tilt moves the mean by variance·t. Measure from the nearer tail, where erfc keeps its accuracy.
            if upper is None or (lower is not None and lower + upper > 2 * mean):
                near, far, side = lower, upper, 1
            else:
                near, far, side = upper, lower, -1
            mass = _erfc(side * (near - mean) * scale, -side * rate)
            if far is not None:
                mass -= _erfc(side * (far - mean) * scale, -side * rate)
            transforms.append(arb_series([log + log_half, mean, half_variance]) + mass.log())
        return transforms

    def _uncut(self, y: Any, sigma: arb) -> tuple[Any, Any, arb]:
        """Return log f, and the posterior's mean and variance, as if the density went on past its interval."""
        centre, slope, precision = ball(self.centre), ball(self.slope), ball(self.precision)
        offset, noise = y - centre, sigma * sigma
        shrinkage = 1 / (1 + precision * noise)
        constant = shrinkage * slope * slope * noise / 2 + (shrinkage.sqrt() / ball((self.whole or self).area)).log()
        log = offset * (offset * (-shrinkage * precision / 2) + shrinkage * slope) + constant
        return log, (offset + slope * noise) * shrinkage + centre, noise * shrinkage

    def near_normal(self, y: arb, sigma: arb, radius: arb) -> NearNormal:
        log, mean, variance = self._uncut(y, sigma)
        width = (2 * variance).sqrt()
        reach = radius * variance / (sigma * sigma * width)
        depths = [inward * (mean - ball(edge)) / width for edge, inward in self._ends if edge.is_finite]
        if not all(depth > reach for depth in depths):
            return super().near_normal(y, sigma, radius)
        # |erfc z| ≤ exp(−Re z²) where Re z > 0.
        excess: arb = sum((-least_real_square(depth, reach)).exp() for depth in depths) / 2
        # This excess does not shrink with the disc, and the general one does.
        if radius < sigma and not excess < (radius / sigma) ** 2 / 2:
            return super().near_normal(y, sigma, radius)
        return NearNormal(log, mean, variance, excess.abs_upper())

    @property
    def _ends(self) -> list[tuple[sp.Expr, int]]:
        return [(self.lower, 1), (self.upper, -1)]

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return self.lower, self.upper

    @cached_property
    def core(self) -> tuple[sp.Expr, sp.Expr]:
        marks = [mark for mark in (self.lower, self.centre, self.upper) if mark.is_finite]
        return min(marks), max(marks)

    def outer_moment(self, lower: arb, upper: arb, power: sp.Rational) -> arb:
        # The density is log-concave, so it lies under an exponential tail, whose L^q norm is at most q/rate.
        slope, precision, total = ball(self.slope), ball(self.precision), arb(0)
        for (edge, _), cut in zip(self._ends, (lower, upper), strict=True):
            if edge.is_infinite:
                offset = cut - ball(self.centre)
                rate, height = abs(slope - precision * offset), (offset * (slope - precision * offset / 2)).exp()
                total += height / rate * (abs(cut) + ball(power + 1) / rate) ** ball(power)
        return total / ball((self.whole or self).area)

    def restricted(self, event: HalfLine) -> "LogQuadratic | None":
        ends = event.clipped(self.lower, self.upper)
        return ends and replace(self, lower=ends[0], upper=ends[1], whole=self.whole or self)

    def exact_moments(self, y: sp.Expr, sigma: sp.Expr, order: int) -> list[sp.Expr]:
        offset, shrinkage = y - self.centre, 1 / (1 + self.precision * sigma**2)
        mean, variance = self._exact_uncut(y, sigma)
        sd = sigma * sp.sqrt(shrinkage)
        exponent = self.slope * (offset + self.slope * sigma**2 / 2) - shrinkage * self.precision * offset**2 / 2
        start, end = (edge if edge.is_infinite else edge - mean for edge in (self.lower, self.upper))
        moments = [sp.sqrt(2 * sp.pi) * sd * sp.exp(exponent) * _exact_normal_mass(start, end, sd) / self.area]
        edges = [
            (edge, sign * sp.exp(self._log_shape(edge) - (y - edge) ** 2 / (2 * sigma**2)) / self.area)
            for edge, sign in ((self.lower, 1), (self.upper, -1))
            if not edge.is_infinite
        ]
        # Integrate x^k (x − mean) by parts. The coefficients of the mass and of each edge stay polynomials.
        mass, symbol, spread = moments[0], sp.Dummy(), sp.Dummy()
        marks = [sp.Dummy() for _ in edges]
        table = [sp.S.Zero, sp.S.One]
        for power in range(order):
            boundary = sum(edge**power * mark for (edge, _), mark in zip(edges, marks, strict=True))
            table.append(sp.expand(symbol * table[-1] + spread * (power * table[-2] + boundary)))
        for entry in table[2:]:
            terms = [entry.xreplace(dict.fromkeys(marks, 0)), *(entry.coeff(mark) for mark in marks)]
            factors = [mass, *(height for _, height in edges)]
            values = {symbol: mean, spread: variance}
            moments.append(sp.Add(*(a.xreplace(values) * b for a, b in zip(terms, factors, strict=True))))
        return moments

    def _exact_uncut(self, y: sp.Expr, sigma: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Return the posterior's mean and variance before it is cut to the interval."""
        shrinkage = sp.factor(1 / (1 + self.precision * sigma**2))
        return self.centre + (y - self.centre + self.slope * sigma**2) * shrinkage, sigma**2 * shrinkage

    @property
    def anchor(self) -> sp.Expr:
        return self.centre

    def mirrored(self, point: sp.Expr) -> "LogQuadratic":
        centre, lower, upper = (2 * point - place for place in (self.centre, self.upper, self.lower))
        return LogQuadratic(centre, -self.slope, self.precision, lower, upper)

    def _log_shape(self, x: sp.Expr) -> sp.Expr:
        return self.slope * (x - self.centre) - self.precision * (x - self.centre) ** 2 / 2


def _erfc(start: arb, slope: arb) -> arb_series:
    series = arb_series([start, slope]).erfc()
    if start > FAR_TAIL:
        series[0] = erfc(start)
    return series


def _exact_normal_mass(start: sp.Expr, end: sp.Expr, sd: sp.Expr) -> sp.Expr:
    """Return P(start < N(0, sd²) < end), from the nearer tail where that is known."""
    if start.is_infinite and end.is_infinite:
        return sp.S.One
    if start.is_infinite or (not end.is_infinite and (start + end).is_positive is not True):
        start, end = -end, -start
    # Left alone, SymPy turns erfc(−z) into 2 − erfc(z), which cancels in the tail.
    first, last = (
        0 if edge.is_infinite else sp.erfc(edge / (sp.sqrt(2) * sd), evaluate=False) for edge in (start, end)
    )
    return (first - last) / 2
