"""Normal, uniform and exponential densities on an interval. Under each, the posterior is a truncated normal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp
from flint import arb, arb_series

from ..._balls.precision import FAR_TAIL, ball, erfc
from .base import Measure


@dataclass(frozen=True)
class LogQuadratic(Measure):
    """The probability density ∝ exp(slope·d − precision·d²/2), with d = x − centre, on (lower, upper).

    At most one of `slope` and `precision` is not zero.
    """

    centre: sp.Expr
    slope: sp.Expr = sp.S.Zero
    precision: sp.Expr = sp.S.Zero
    lower: sp.Expr = -sp.oo
    upper: sp.Expr = sp.oo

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
        centre, slope, precision = ball(self.centre), ball(self.slope), ball(self.precision)
        offset, noise = y - centre, sigma * sigma
        shrinkage = 1 / (1 + precision * noise)
        variance, mean = noise * shrinkage, (offset + slope * noise) * shrinkage
        # Completing the square leaves a normal in d, whose mean the tilt moves by variance·t.
        exponent = shrinkage * (slope * (2 * offset + slope * noise) - precision * offset * offset) / 2
        series = arb_series([exponent + (shrinkage.sqrt() / ball(self.area)).log(), centre + mean, variance / 2])
        width = (2 * variance).sqrt()
        start, end = (
            None if edge.is_infinite else arb_series([(ball(edge) - centre - mean) / width, -variance / width])
            for edge in (self.lower, self.upper)
        )
        if start is None and end is None:
            return series
        # Measure from the nearer tail, where erfc keeps its relative accuracy.
        if start is None or (end is not None and start[0] + end[0] < 0):
            start, end = _negated(end), _negated(start)
        mass = _erfc(start) if end is None else _erfc(start) - _erfc(end)
        return series + (mass / 2).log()

    def exact_moments(self, y: sp.Expr, sigma: sp.Expr, order: int) -> list[sp.Expr]:
        offset, shrinkage = y - self.centre, 1 / (1 + self.precision * sigma**2)
        mean, variance = self.normal_posterior(y, sigma)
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

    def normal_posterior(self, y: sp.Expr, sigma: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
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


def _erfc(argument: arb_series) -> arb_series:
    series = argument.erfc()
    if argument[0] > FAR_TAIL:
        series[0] = erfc(argument[0])
    return series


def _negated(series: arb_series | None) -> Any:
    return None if series is None else -series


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
