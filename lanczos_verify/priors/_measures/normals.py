"""Weighted normal laws and atoms, which are computed together as arrays."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb, arb_series, ctx

from ..._balls.precision import ball
from ..._balls.refine import CHEAP_ZERO_DIGITS, ZERO_DIGITS
from .base import HalfLine, Measure
from .disc import NearNormal, normal_tail, summed
from .log_quadratic import LogQuadratic

# Up to this many components are all summed. Among more, it pays to find those that count.
FEW = 8
MANY = 200


class Component(NamedTuple):
    """N(mean, variance), which is an atom if the variance is 0."""

    mean: sp.Expr
    variance: sp.Expr


@dataclass(frozen=True, eq=False)
class Normals(Measure):
    weights: dict[Component, sp.Expr]

    @classmethod
    def of(cls, components: Iterable[Component], weights: Iterable[sp.Expr]) -> "Normals":
        """Join equal components, and drop empty ones."""
        totals: dict[Component, sp.Expr] = {}
        for component, weight in zip(components, weights, strict=True):
            if weight is not sp.S.Zero:
                totals[component] = totals[component] + weight if component in totals else weight
        return cls(totals)

    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        return self.log_transforms([y], sigma)[0]

    def log_transforms(self, ys: Sequence[arb], sigma: arb) -> list[arb_series]:
        table = self._table(ctx.prec)
        rows, left_out = table.window(ys[0], ys[-1], sigma)
        logs, means, variances = table.posteriors(rows, np.array(ys)[:, None], sigma)
        # The largest part stays outside the sum, so that a correction of any smallness keeps its own digits.
        top = max(range(len(variances)), key=lambda index: logs[len(ys) // 2, index].mid())
        rest = np.arange(len(variances)) != top
        gaps, spreads = means[..., rest] - means[..., top, None], variances[rest] - variances[top]
        shares = np.exp(logs[:, rest] - logs[:, top, None])
        sums = _tilted_moments(shares, gaps, spreads if table.has_spread else None)
        if left_out is not None:
            span = arb(0, table.span + abs(ys[0] - table.means[0]) + abs(ys[-1] - ys[0]))
            strays = np.exp(left_out - logs[:, top, None]) * arb(0, 1)
            sums = sums + _tilted_moments(strays, span, arb(0, table.widest))
        sums[0] += 1
        half_variance, centres = variances[top] / 2, np.broadcast_to(means[..., top], len(ys))
        return [
            arb_series(moments).log() + arb_series([log, centre, half_variance])
            for moments, log, centre in zip(sums.T.tolist(), logs[:, top], centres, strict=True)
        ]

    def near_normal(self, y: arb, sigma: arb, radius: arb) -> NearNormal:
        table, exact = self._table(ctx.prec), arb(0)
        rows, left_out = table.window(y - 3 * radius, y + 3 * radius, sigma)
        parts = [
            NearNormal(log, mean, variance, exact)
            for log, mean, variance in zip(*table.posteriors(rows, y, sigma), strict=True)
        ]
        near = summed(parts, radius / (sigma * sigma))
        if left_out is None:
            return near
        # Across the two spare radii, a normal density falls by more than it can rise off the real line.
        stray = (left_out - near.log_density + near.log_drift(y, sigma, radius)).exp()
        return NearNormal(near.log_density, near.mean, near.variance, (near.excess + stray).abs_upper())

    def near_normal_beyond(self, side: int, edge: arb, sigma: arb) -> NearNormal | None:
        """Describe the component that wins as side·y grows, with an excess for every disc of radius σ past an edge."""
        last = max(self.weights, key=lambda part: (part.variance, side * part.mean))
        rest = {part: weight for part, weight in self.weights.items() if part != last}
        top, excess = Normals({last: self.weights[last]}).near_normal(edge, sigma, sigma), arb(0)
        for part, weight in rest.items():
            other = Normals({part: weight}).near_normal(edge, sigma, sigma)
            # The bound on its share is then falling at the edge, and its logarithm is concave.
            if not side * (top.mean - other.mean) > abs(top.variance - other.variance) / sigma:
                return None
            excess += other.largest_share(top, 1 / sigma)
        return NearNormal(top.log_density, top.mean, top.variance, excess.upper())

    @cached_property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return self.core if all(variance == 0 for _, variance in self.weights) else (-sp.oo, sp.oo)

    @cached_property
    def core(self) -> tuple[sp.Expr, sp.Expr]:
        means = [mean for mean, _ in self.weights]
        return min(means), max(means)

    def outer_moment(self, lower: arb, upper: arb, power: sp.Rational) -> arb:
        table = self._table(ctx.prec)
        if not table.has_spread:
            return arb(0)
        first, last = map(ball, self.core)
        gap = (first - lower).min(upper - last).lower()
        return normal_tail(abs(first).max(abs(last)), table.widest.sqrt(), gap, ball(power))

    def restricted(self, event: HalfLine) -> Measure | None:
        from .blend import blend

        atoms = {part: weight for part, weight in self.weights.items() if not part.variance and event.holds(part.mean)}
        normals = {
            LogQuadratic(mean, precision=1 / variance).restricted(event): weight
            for (mean, variance), weight in self.weights.items()
            if variance
        }
        kept = Normals(atoms) if atoms else None
        return blend([kept, *normals], [sp.S.One, *normals.values()]) if normals else kept

    @property
    def atoms(self) -> list[sp.Expr]:
        return [mean for mean, variance in self.weights if not variance]

    @property
    def zero_digits(self) -> int:
        return CHEAP_ZERO_DIGITS if len(self.weights) < MANY else ZERO_DIGITS

    def exact_moments(self, y: sp.Expr, sigma: sp.Expr, order: int) -> list[sp.Expr]:
        rows = [
            [weight * mean**power * sp.exp(-((y - mean) ** 2) / (2 * sigma**2)) for power in range(order + 1)]
            if variance == 0
            else [weight * value for value in LogQuadratic(mean, precision=1 / variance).exact_moments(y, sigma, order)]
            for (mean, variance), weight in self.weights.items()
        ]
        return [sp.Add(*column) for column in zip(*rows, strict=True)]

    def normal_posterior(self, y: sp.Expr, sigma: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        if len(self.weights) > 1:
            return None
        ((mean, variance),) = self.weights
        gain = variance / (variance + sigma**2)
        return mean + gain * (y - mean), gain * sigma**2

    @cached_property
    def anchor(self) -> sp.Expr:
        return sp.Add(*(mean for mean, _ in self.weights)) / len(self.weights)

    def is_symmetric_about(self, point: sp.Expr) -> bool:
        return point == self.anchor and self._is_symmetric

    @cached_property
    def _is_symmetric(self) -> bool:
        twice = 2 * self.anchor
        return all(
            self.weights.get(Component(twice - mean, variance)) == weight
            for (mean, variance), weight in self.weights.items()
        )

    @cached_property
    def _table(self) -> Any:
        weights = self.weights
        return lru_cache(maxsize=8)(lambda bits: _Table(weights))


class _Table:
    """The components as balls at the working precision, in the order of their means."""

    def __init__(self, weights: dict[Component, sp.Expr]) -> None:
        logs = {weight: ball(weight).log() for weight in set(weights.values())}
        rows = [(ball(mean), ball(variance), logs[weight]) for (mean, variance), weight in weights.items()]
        rows.sort(key=lambda row: row[0].mid())
        self.means, self.variances, self.log_weights = map(np.array, zip(*rows, strict=True))
        self.places = [mean.mid() for mean in self.means]
        self.rounding = max(map(arb.rad, self.means))
        self.span = self.places[-1] - self.places[0] + 2 * self.rounding
        self.narrowest, self.widest = min(map(arb.lower, self.variances)), max(map(arb.upper, self.variances))
        self.has_spread = not self.widest.is_zero()
        self.log_lightest = min(map(arb.lower, logs.values()))

    def posteriors(self, rows: slice, y: Any, sigma: arb) -> tuple[Any, Any, Any]:
        """Return each component's log weighted density at y, and its posterior mean and variance."""
        means, variances, noise = self.means[rows], self.variances[rows], sigma * sigma
        offsets, totals = y - means, variances + noise if self.has_spread else noise
        logs = offsets * offsets * (-0.5 / totals) + (self.log_weights[rows] - np.log(2 * arb.pi() * totals) / 2)
        if not self.has_spread:
            return logs, means, variances
        gains = variances / totals
        return logs, means + gains * offsets, gains * noise

    def window(self, low: arb, high: arb, sigma: arb) -> tuple[slice, arb | None]:
        """Return the rows that count between two points, and a bound there for the log density of the others."""
        count = len(self.places)
        if count <= FEW or not (low + high + self.span).is_finite():
            return slice(None), None
        low, high = low.lower(), high.upper()
        # Two neighbours on each side are kept, since the second nearest sets the size of the cumulants.
        first, last = max(bisect_left(self.places, low) - 2, 0), min(bisect_right(self.places, high) + 1, count - 1)
        nearest = max(abs(high - self.places[first]).upper(), abs(self.places[last] - low).upper())
        total = self.widest + sigma * sigma
        depth = ctx.prec * math.log(2) - self.log_lightest + ctx.cap * (2 + self.span / sigma).log()
        # The nearest components may be the narrowest, and a distant one the widest.
        ratio = total / (self.narrowest + sigma * sigma)
        reach = (nearest * nearest * ratio + total * (2 * depth + ratio.log())).sqrt().upper()
        rows = slice(bisect_left(self.places, (low - reach).lower()), bisect_right(self.places, (high + reach).upper()))
        if rows == slice(0, count):
            return rows, None
        gap = (reach - self.rounding).lower().max(0)
        return rows, -gap * gap / (2 * total) - (2 * arb.pi() * sigma * sigma).log() / 2


def _tilted_moments(shares: Any, gaps: Any, spreads: Any) -> Any:
    """Return the coefficients in t of Σ share·exp(gap·t + spread·t²/2), one row for each power."""
    sums, previous, terms = [shares.sum(axis=1)], None, shares
    for power in range(1, ctx.cap):
        following = terms * gaps
        if spreads is not None and previous is not None:
            following += previous * (spreads * (power - 1))
        previous, terms = terms, following
        sums.append(terms.sum(axis=1) / arb.fac_ui(power) if power > 1 else terms.sum(axis=1))
    return np.array(sums)
