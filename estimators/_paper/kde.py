"""The kernel density estimate in Tweedie's formula, differentiated exactly."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from estimators import limits
from estimators._interface.method import Method
from estimators.arguments import positive_number

if TYPE_CHECKING:
    from estimators._paper.tuned_fit import DensityFit
    from estimators._summary.summary import Summary

BANDWIDTH_EXPONENT = Fraction("0.12")
"""Theorem 1's u, which must be below 1/8."""

BINS_PER_BANDWIDTH = 512


@dataclass(frozen=True)
class Kde(Method):
    """κ̂_(k+1) = σ^2k m̂^(k), with m̂ = y + σ² f̂′/f̂ from equation (8): the limit of `Lanczos` as its step → 0.

    `bandwidth` is in the data's units. The default is σ·n^−0.12.
    """

    bandwidth: float | None = None

    def __post_init__(self) -> None:
        if self.bandwidth is None:
            return
        if not 1 / limits.SCALE <= positive_number("bandwidth", self.bandwidth) <= limits.SCALE:
            raise ValueError(
                f"bandwidth is {self.bandwidth}; the limits are {1 / limits.SCALE:g} and {limits.SCALE:g}, "
                "so change units"
            )

    def bandwidth_for(self, sigma: float, count: int) -> float:
        return power_law(sigma, count, BANDWIDTH_EXPONENT) if self.bandwidth is None else self.bandwidth

    def widest_bin(self, sigma: float, count: int | None) -> float:
        return float(self.bandwidth_for(sigma, count or limits.STREAM)) / BINS_PER_BANDWIDTH

    def fit(self, summary: "Summary") -> "DensityFit":
        from estimators._paper.tuned_fit import DensityFit

        return DensityFit(self, summary)


def power_law(sigma: float, count: int, exponent: Fraction) -> float:
    """Return σ·n^−exponent, in mpmath if sigma is an mpf."""
    real = type(sigma) if hasattr(sigma, "_mpf_") else float
    shrinkage: float = real(count) ** (-real(exponent.numerator) / exponent.denominator)
    return sigma * shrinkage
