"""A weighted sum of measures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from flint import arb, arb_series

from ..._balls.precision import ball
from .base import HalfLine, Measure
from .disc import NearNormal, summed
from .normals import Component, Normals


@dataclass(frozen=True)
class Blend(Measure):
    """Each part is divided by exp(`log_mass()`) and multiplied by its weight, which is positive."""

    parts: tuple[Measure, ...]
    weights: tuple[sp.Expr, ...]

    @cached_property
    def zero_digits(self) -> int:
        return min(part.zero_digits for part in self.parts)

    @property
    def atoms(self) -> list[sp.Expr]:
        return [atom for part in self.parts for atom in part.atoms]

    @property
    def is_integrated(self) -> bool:
        return any(part.is_integrated for part in self.parts)

    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        return self.log_transforms([y], sigma)[0]

    def log_transforms(self, ys: Sequence[arb], sigma: arb) -> list[arb_series]:
        columns = [[log + scale for log in part.log_transforms(ys, sigma)] for part, scale in self._log_scales()]
        return [_log_sum(list(logs)) for logs in zip(*columns, strict=True)]

    def near_normal(self, y: arb, sigma: arb, radius: arb) -> NearNormal:
        parts = [part.near_normal(y, sigma, radius).scaled(scale) for part, scale in self._log_scales()]
        return summed(parts, radius / (sigma * sigma))

    @cached_property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return _hull(part.support for part in self.parts)

    @property
    def has_exact_support(self) -> bool:
        return all(part.has_exact_support for part in self.parts)

    @cached_property
    def core(self) -> tuple[sp.Expr, sp.Expr]:
        return _hull(part.core for part in self.parts)

    def outer_moment(self, lower: arb, upper: arb, power: sp.Rational) -> arb:
        return sum(part.outer_moment(lower, upper, power) * scale.exp() for part, scale in self._log_scales())

    def restricted(self, event: HalfLine) -> Measure | None:
        parts = [part.restricted(event) for part in self.parts]
        return blend(parts, self.weights) if any(parts) else None

    def _log_scales(self) -> list[tuple[Measure, arb]]:
        pairs = zip(self.parts, self.weights, strict=True)
        return [(part, ball(weight).log() - part.log_mass()) for part, weight in pairs]

    def exact_moments(self, y: sp.Expr, sigma: sp.Expr, order: int) -> list[sp.Expr]:
        rows = [
            [weight * moment for moment in part.exact_moments(y, sigma, order)]
            for part, weight in zip(self.parts, self.weights, strict=True)
        ]
        return [sp.Add(*column) for column in zip(*rows, strict=True)]

    @cached_property
    def anchor(self) -> sp.Expr | None:
        anchors = [part.anchor for part in self.parts]
        return None if None in anchors else sp.Add(*anchors) / len(anchors)

    def is_symmetric_about(self, point: sp.Expr) -> bool:
        if self.anchor not in (None, point):
            return False
        weights = dict(zip(self.parts, self.weights, strict=True))
        return all(
            weights.get(part.mirrored(point)) == weight or part.is_symmetric_about(point)  # type: ignore[arg-type]
            for part, weight in weights.items()
        )


def _log_sum(logs: list[arb_series]) -> arb_series:
    # The largest part stays outside the sum, so that a correction of any smallness keeps its own digits.
    largest = logs.pop(max(range(len(logs)), key=lambda index: logs[index][0].mid()))
    return largest + sum(((log - largest).exp() for log in logs), arb_series([1])).log()


def _hull(intervals: Iterable[tuple[sp.Expr, sp.Expr]]) -> tuple[sp.Expr, sp.Expr]:
    lowers, uppers = zip(*intervals, strict=True)
    return min(lowers), max(uppers)


def blend(parts: Iterable[Measure | None], weights: Iterable[sp.Expr]) -> Measure:
    """Return the mixture with nested blends opened, equal parts joined and empty ones dropped."""
    totals: Counter[Measure] = Counter()
    normals: Counter[Component] = Counter()
    for part, weight in zip(parts, weights, strict=True):
        if part is None or weight == 0:
            continue
        for inner, share in zip(part.parts, part.weights, strict=True) if isinstance(part, Blend) else [(part, 1)]:
            if isinstance(inner, Normals):
                normals.update({component: weight * share * own for component, own in inner.weights.items()})
            else:
                totals[inner] += weight * share
    if normals:
        totals[Normals(dict(normals))] = sp.S.One
    return next(iter(totals)) if list(totals.values()) == [1] else Blend(tuple(totals), tuple(totals.values()))
