"""The gamma density, whose marginal is a parabolic cylinder function."""

from dataclasses import dataclass

import sympy as sp
from flint import arb, arb_series, ctx

from ..._balls.precision import ball
from .base import Measure


@dataclass(frozen=True)
class GammaMeasure(Measure):
    shape: sp.Expr
    scale: sp.Expr

    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        # With x = σu, the integral is a multiple of I(shape, z + σt), whose k-th derivative in z is I(shape + k, z).
        shape, ratio, standard = ball(self.shape), sigma / ball(self.scale), y / sigma
        z = standard - ratio
        terms = [_cylinder(shape, z), _cylinder(shape + 1, z) * sigma]
        for power in range(2, ctx.cap):
            terms.append((z * terms[-1] + (shape + power - 2) * sigma * terms[-2] / (power - 1)) * sigma / power)
        constant = shape * ratio.log() - shape.lgamma() - standard * standard / 2 - (2 * arb.pi() * sigma**2).log() / 2
        return arb_series(terms).log() + constant


def _cylinder(shape: arb, z: arb) -> arb:
    """Enclose I(shape, z) = ∫ u^(shape − 1) exp(zu − u²/2) du over u > 0, by a form whose terms do not cancel."""
    half, square, two = shape / 2, z * z / 2, arb(2)
    if z < -1:
        return shape.gamma() * two**-half * square.hypgeom_u(half, 0.5)
    even = half.gamma() * square.hypgeom_1f1(half, 0.5)
    odd = two.sqrt() * z * (half + 0.5).gamma() * square.hypgeom_1f1(half + 0.5, 1.5)
    return two ** (half - 1) * (even + odd)
