"""The uniform prior."""

import numpy as np

from estimators.arguments import Floats

from .._balls.numbers import Number, interval
from ._measures.log_quadratic import LogQuadratic
from .base import Prior


class Uniform(Prior):
    """A constant density between `lower` and `upper`."""

    def __init__(self, lower: Number = 0, upper: Number = 1) -> None:
        self.lower, self.upper = interval(lower, upper)
        self.mean, self.variance = (self.lower + self.upper) / 2, (self.upper - self.lower) ** 2 / 12
        super().__init__(LogQuadratic(self.mean, lower=self.lower, upper=self.upper), self.lower, self.upper)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(float(self.lower), float(self.upper), n)
