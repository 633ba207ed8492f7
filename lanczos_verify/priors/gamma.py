"""The gamma prior."""

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, positive
from .._balls.quadrature.formula import Power, X
from .._balls.quadrature.pieces import Piece
from ._measures.base import Measure
from ._measures.gamma import GammaMeasure
from ._measures.integrated import Integrated
from .base import Prior
from .exponential import Exponential

# Past this, the hypergeometric functions cancel so much that integrating is faster.
LARGE_SHAPE = 1000


class Gamma(Prior):
    """The density ∝ x^(shape − 1) exp(−x / scale) on x > 0."""

    def __init__(self, shape: Number, scale: Number = 1) -> None:
        self.shape, self.scale = positive("shape", shape), positive("scale", scale)
        self.mean, self.variance = self.shape * self.scale, self.shape * self.scale**2
        super().__init__(self._measure(), self.shape, self.scale)

    def _measure(self) -> Measure:
        if self.shape == 1:
            return Exponential(1 / self.scale).measure
        if (self.shape - LARGE_SHAPE).is_positive:
            return Integrated((Piece(Power(X, self.shape - 1) * sp.exp(-X / self.scale), sp.S.Zero, sp.oo),))
        return GammaMeasure(self.shape, self.scale)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.gamma(float(self.shape), float(self.scale), n)
