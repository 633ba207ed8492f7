"""The gamma prior."""

import numpy as np

from estimators._validate import Floats

from .._reference.measures.gamma import GammaMeasure
from .._reference.numbers import Number, positive
from .base import Prior
from .exponential import Exponential


class Gamma(Prior):
    """The density ∝ x^(shape − 1) exp(−x / scale) on x > 0."""

    def __init__(self, shape: Number, scale: Number = 1) -> None:
        self.shape, self.scale = positive("shape", shape), positive("scale", scale)
        self.mean, self.variance = self.shape * self.scale, self.shape * self.scale**2
        measure = Exponential(1 / self.scale).measure if self.shape == 1 else GammaMeasure(self.shape, self.scale)
        super().__init__(measure, self.shape, self.scale)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.gamma(float(self.shape), float(self.scale), n)
