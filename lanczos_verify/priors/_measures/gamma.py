"""The gamma density, whose marginal is a parabolic cylinder function."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from flint import arb, arb_series, ctx

from ..._balls.precision import ball
from ..._balls.quadrature.formula import Power, X
from ..._balls.quadrature.pieces import Piece
from .base import HalfLine, Measure
from .disc import NearNormal
from .integrated import Integrated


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
        constant = shape * ratio.log() - standard * standard / 2 - (2 * arb.pi() * sigma**2).log() / 2
        return arb_series(terms).log() + constant

    @cached_property
    def integrated(self) -> Integrated:
        """The same law as a formula, which serves wherever there is no closed form."""
        formula = Power(X / self.scale, self.shape - 1) * sp.exp(-X / self.scale) / self.scale
        return Integrated((Piece(formula, sp.S.Zero, sp.oo),), sp.gamma(self.shape, evaluate=False))

    def log_mass(self) -> arb:
        return self.integrated.log_mass()

    def near_normal(self, y: arb, sigma: arb, radius: arb) -> NearNormal:
        return self.integrated.where_smooth(y, sigma, radius) or super().near_normal(y, sigma, radius)

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return self.integrated.support

    @property
    def core(self) -> tuple[sp.Expr, sp.Expr]:
        return self.integrated.core

    def outer_moment(self, lower: arb, upper: arb, power: sp.Rational) -> arb:
        return self.integrated.outer_moment(lower, upper, power)

    def restricted(self, event: HalfLine) -> Measure | None:
        return self.integrated.restricted(event)


def _cylinder(shape: arb, z: arb) -> arb:
    """Enclose I(shape, z) = ∫ u^(shape − 1) exp(zu − u²/2) du over u > 0, by a form whose terms do not cancel."""
    half, square, two = shape / 2, z * z / 2, arb(2)
    if z < -1:
        return shape.gamma() * two**-half * square.hypgeom_u(half, 0.5)
    even = half.gamma() * square.hypgeom_1f1(half, 0.5)
    odd = two.sqrt() * z * (half + 0.5).gamma() * square.hypgeom_1f1(half + 0.5, 1.5)
    return two ** (half - 1) * (even + odd)
