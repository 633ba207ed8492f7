"""The gamma prior."""

import numpy as np

from estimators.arguments import Floats

from .._balls.numbers import Number, positive
from ._measures.base import Measure
from ._measures.gamma import GammaMeasure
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
        measure = GammaMeasure(self.shape, self.scale)
        return measure.integrated if (self.shape - LARGE_SHAPE).is_positive else measure

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.gamma(float(self.shape), float(self.scale), n)
