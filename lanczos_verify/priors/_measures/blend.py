"""A weighted sum of measures."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from flint import arb, arb_series

from ..._balls.precision import ball
from .base import Measure


@dataclass(frozen=True)
class Blend(Measure):
    """Each part is scaled to mass 1 and then by its weight. The weights are positive and sum to 1."""

    parts: tuple[Measure, ...]
    weights: tuple[sp.Expr, ...]

    @cached_property
    def zero_digits(self) -> int:
        return min(part.zero_digits for part in self.parts)

    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        logs = [
            part.log_transform(y, sigma) + (ball(weight).log() - part.log_mass())
            for part, weight in zip(self.parts, self.weights, strict=True)
        ]
        # The largest part stays outside the sum, so that a correction of any smallness keeps its own digits.
        largest = logs.pop(max(range(len(logs)), key=lambda index: logs[index][0].mid()))
        return largest + sum(((log - largest).exp() for log in logs), arb_series([1])).log()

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


def blend(parts: list[Measure], weights: tuple[sp.Expr, ...]) -> Measure:
    """Return the mixture with nested blends opened, equal parts joined and empty ones dropped."""
    totals: Counter[Measure] = Counter()
    for part, weight in zip(parts, weights, strict=True):
        shares = zip(part.parts, part.weights, strict=True) if isinstance(part, Blend) else [(part, 1)]
        for inner, share in shares:
            totals[inner] += weight * share
    kept = {part: weight for part, weight in totals.items() if weight != 0}
    return Blend(tuple(kept), tuple(kept.values())) if len(kept) > 1 else next(iter(kept))
