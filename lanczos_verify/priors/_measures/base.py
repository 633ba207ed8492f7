"""What the references need to know about a prior."""

from abc import ABC, abstractmethod

import sympy as sp
from flint import arb, arb_series

from ..._balls.refine import CHEAP_ZERO_DIGITS


class Measure(ABC):
    """A finite measure μ on the line. Below, φ is the density of the noise, N(0, σ²)."""

    @abstractmethod
    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        """Enclose log ∫ e^(tx) φ(y − x) μ(dx) as a series in t, at the working precision and length.

        Its derivatives at 0 are the posterior cumulants. Its constant term is log f(y) + `log_mass()`.
        """

    @property
    def zero_digits(self) -> int:
        """How many more digits are worth computing to tell a value from zero."""
        return CHEAP_ZERO_DIGITS

    def log_mass(self) -> arb:
        """Enclose log μ(ℝ), which cumulants do not need."""
        return arb(0)

    def exact_moments(self, y: sp.Expr, sigma: sp.Expr, order: int) -> list[sp.Expr]:
        """Return σ√(2π) ∫ x^k φ(y − x) μ(dx) / μ(ℝ) for k = 0 … order, in closed form."""
        raise NotImplementedError

    @property
    def anchor(self) -> sp.Expr | None:
        """A point that mirroring carries along, and so the only possible centre of symmetry, if one is known."""
        return None

    def mirrored(self, point: sp.Expr) -> "Measure | None":
        """Return the law of 2·point − X, if it can be written down."""
        return None

    def is_symmetric_about(self, point: sp.Expr) -> bool:
        """True is a proof. False only says that no symmetry was seen."""
        return point == self.anchor and self.mirrored(point) == self
