"""A point mass."""

from dataclasses import dataclass

import sympy as sp
from flint import arb, arb_series

from ..._balls.precision import ball
from .base import Measure


@dataclass(frozen=True)
class Atom(Measure):
    location: sp.Expr

    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        location = ball(self.location)
        distance = (y - location) / sigma
        return arb_series([-(distance * distance + (2 * arb.pi() * sigma * sigma).log()) / 2, location])

    def exact_moments(self, y: sp.Expr, sigma: sp.Expr, order: int) -> list[sp.Expr]:
        likelihood = sp.exp(-((y - self.location) ** 2) / (2 * sigma**2))
        return [self.location**power * likelihood for power in range(order + 1)]

    @property
    def anchor(self) -> sp.Expr:
        return self.location

    def mirrored(self, point: sp.Expr) -> "Atom":
        return Atom(2 * point - self.location)
