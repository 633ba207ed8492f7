"""The normal prior."""

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, exact, positive
from ._measures.normals import Component, Normals
from .base import Prior


class Normal(Prior):
    """N(mean, sd²)."""

    def __init__(self, mean: Number = 0, sd: Number = 1) -> None:
        self.mean, self.sd = exact("mean", mean), positive("sd", sd)
        self.variance = self.sd**2
        super().__init__(Normals({Component(self.mean, self.variance): sp.S.One}), self.mean, self.sd)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.normal(float(self.mean), float(self.sd), n)
