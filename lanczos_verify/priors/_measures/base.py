"""What the references need to know about a prior."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from flint import arb, arb_series

from ..._balls.precision import coefficients, working
from ..._balls.refine import CHEAP_ZERO_DIGITS
from .disc import NearNormal


@dataclass(frozen=True)
class HalfLine:
    """The points above `bound`, or below it, with or without the bound itself."""

    bound: sp.Expr
    above: bool
    closed: bool = False

    @property
    def complement(self) -> "HalfLine":
        return HalfLine(self.bound, not self.above, not self.closed)

    def holds(self, point: sp.Expr) -> bool:
        if (point - self.bound).is_zero:
            return self.closed
        return bool(point > self.bound) == self.above

    def clipped(self, lower: sp.Expr, upper: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        """Return the part of an interval that is on this half-line, if it has any length."""
        lower, upper = (max(lower, self.bound), upper) if self.above else (lower, min(upper, self.bound))
        return (lower, upper) if lower < upper else None


class Measure(ABC):
    """A finite measure μ on the line. Below, φ is the density of the noise, N(0, σ²)."""

    @abstractmethod
    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        """Enclose log ∫ e^(tx) φ(y − x) μ(dx) as a series in t, at the working precision and length.

        Its derivatives at 0 are the posterior cumulants. Its constant term is log f(y) + `log_mass()`.
        """

    def log_transforms(self, ys: Sequence[arb], sigma: arb) -> list[arb_series]:
        """The same at several points that are near each other and in order, which may share work."""
        return [self.log_transform(y, sigma) for y in ys]

    def near_normal(self, y: arb, sigma: arb, radius: arb) -> NearNormal:
        """Describe ∫ φ(z − x) μ(dx) for complex z within `radius` of y.

        This way serves any measure, out to about σ²/√κ_2. With M(t) = E[exp(t(X − κ_1)) | y] and |t| ≤ r,
        |M(t) − 1| ≤ M(r) + M(−r) − 2.
        """
        with working(terms=2):
            left, centre, right = self.log_transforms([y - radius, y, y + radius], sigma)
        (log_density, mean), tilt = coefficients(centre), radius / (sigma * sigma)
        logs = (
            end[0] - log_density + tilt * (side * (y - mean) + radius / 2) for side, end in ((-1, left), (1, right))
        )
        return NearNormal(log_density, mean, arb(0), sum((log.upper().expm1() for log in logs), arb(0)).abs_upper())

    @property
    @abstractmethod
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        """Bounds for the least and the greatest point, which may be infinite."""

    @property
    def has_exact_support(self) -> bool:
        return True

    @property
    @abstractmethod
    def core(self) -> tuple[sp.Expr, sp.Expr]:
        """A finite interval outside which there are only smooth tails."""

    @abstractmethod
    def outer_moment(self, lower: arb, upper: arb, power: sp.Rational) -> arb:
        """Bound ∫ |x|^power μ(dx) outside an interval around the core. The bound may be infinite."""

    @abstractmethod
    def restricted(self, event: HalfLine) -> "Measure | None":
        """Return the part of μ on a half-line, or None if there is none. It keeps the `log_mass` of the whole."""

    @property
    def zero_digits(self) -> int:
        """How many more digits are worth computing to tell a value from zero."""
        return CHEAP_ZERO_DIGITS

    @property
    def atoms(self) -> list[sp.Expr]:
        return []

    @property
    def is_integrated(self) -> bool:
        return False

    def log_mass(self) -> arb:
        """Enclose log μ(ℝ), which cumulants do not need."""
        return arb(0)

    def exact_moments(self, y: sp.Expr, sigma: sp.Expr, order: int) -> list[sp.Expr]:
        """Return σ√(2π) ∫ x^k φ(y − x) μ(dx) / μ(ℝ) for k = 0 … order, in closed form."""
        raise NotImplementedError

    def normal_posterior(self, y: sp.Expr, sigma: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        """Return the posterior's mean and variance if it is normal, or is one atom."""
        return None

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
