"""The horseshoe prior of Carvalho, Polson and Scott."""

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, positive
from .._balls.quadrature.formula import X
from .._balls.quadrature.pieces import Piece
from .._balls.quadrature.special import Asymptotic, LogMoment
from ._measures.integrated import Integrated
from .base import Prior


class Horseshoe(Prior):
    """N(0, (scale·λ)²) with λ half-Cauchy. It has a pole at 0, tails like 1/x², and no mean.

    The density is ∝ exp(w)·E_1(w), with w = x²/(2·scale²).
    """

    mean = variance = sp.nan

    def __init__(self, scale: Number = 1) -> None:
        self.scale = scale = positive("scale", scale)
        left, right = (side * X / (sp.sqrt(2) * scale) for side in (-1, 1))
        pieces = (
            Piece(_tail(left), -sp.oo, -scale),
            Piece(_peak(left), -scale, sp.S.Zero),
            Piece(_peak(right), sp.S.Zero, scale),
            Piece(_tail(right), scale, sp.oo),
        )
        super().__init__(Integrated(pieces, scale * sp.sqrt(2 * sp.pi**3), centre=sp.S.Zero), scale)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return float(self.scale) * rng.standard_cauchy(n) * rng.standard_normal(n)


def _peak(z: sp.Expr) -> sp.Expr:
    """Return exp(z²)·E_1(z²) with its logarithm in plain sight."""
    return sp.exp(z**2) * (z**2 * LogMoment(z**2, 0) - sp.EulerGamma - 2 * sp.log(z))


def _tail(z: sp.Expr) -> sp.Expr:
    """Return the same with its power in plain sight."""
    return Asymptotic(z, 1, 1) / z**2
