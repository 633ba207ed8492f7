"""The exponential prior."""

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, positive
from ._measures.log_quadratic import LogQuadratic
from .base import Prior


class Exponential(Prior):
    """The density rate·exp(−rate·x) on x > 0."""

    def __init__(self, rate: Number = 1) -> None:
        self.rate = positive("rate", rate)
        self.mean, self.variance = 1 / self.rate, 1 / self.rate**2
        super().__init__(LogQuadratic(sp.S.Zero, slope=-self.rate, lower=sp.S.Zero), self.rate)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.exponential(float(self.mean), n)
