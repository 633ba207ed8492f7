"""Student's t prior."""

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, exact, positive
from .._balls.quadrature.formula import Power, X
from .._balls.quadrature.pieces import Piece
from ._measures.integrated import Integrated
from .base import Prior


class StudentT(Prior):
    """location + scale·T, where T has the density ∝ (1 + t²/df)^(−(df + 1)/2)."""

    def __init__(self, df: Number, location: Number = 0, scale: Number = 1) -> None:
        self.df, self.location, self.scale = positive("df", df), exact("location", location), positive("scale", scale)
        self.mean = sp.Piecewise((self.location, self.df > 1), (sp.nan, True))
        self.variance = sp.Piecewise(
            (self.scale**2 * self.df / (self.df - 2), self.df > 2), (sp.oo, self.df > 1), (sp.nan, True)
        )
        formula = Power(1 + (X - self.location) ** 2 / (self.df * self.scale**2), -(self.df + 1) / 2)
        area = self.scale * sp.sqrt(self.df) * sp.beta(self.df / 2, sp.S.Half, evaluate=False)
        measure = Integrated((Piece(formula, -sp.oo, sp.oo),), area, centre=self.location)
        super().__init__(measure, self.df, self.location, self.scale)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return float(self.location) + float(self.scale) * rng.standard_t(float(self.df), n)
