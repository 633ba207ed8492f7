"""The Laplace prior."""

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, exact, positive
from ._measures.blend import Blend
from ._measures.log_quadratic import LogQuadratic
from .base import Prior


class Laplace(Prior):
    """The density exp(−|x − location| / scale) / (2·scale)."""

    def __init__(self, location: Number = 0, scale: Number = 1) -> None:
        self.location, self.scale = exact("location", location), positive("scale", scale)
        self.mean, self.variance = self.location, 2 * self.scale**2
        left = LogQuadratic(self.location, slope=1 / self.scale, upper=self.location)
        right = LogQuadratic(self.location, slope=-1 / self.scale, lower=self.location)
        super().__init__(Blend((left, right), (sp.S.Half, sp.S.Half)), self.location, self.scale)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.laplace(float(self.location), float(self.scale), n)
