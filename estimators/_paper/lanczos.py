"""The paper's estimator, equations (7) and (8)."""

from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

from estimators import limits
from estimators._paper.kde import BANDWIDTH_EXPONENT, Kde, power_law
from estimators.arguments import positive_number, whole_number

if TYPE_CHECKING:
    from estimators._paper.tuned_fit import DensityFit
    from estimators._summary.summary import Summary

WINDOW_EXPONENT = Fraction("0.1")
"""Theorem 1's w, which must be below u."""


@dataclass(frozen=True)
class Lanczos(Kde):
    """κ̂_(k+1) = σ^2k D_h^(k) m̂, with Lanczos' derivative D_h and m̂ = y + σ² f̂′/f̂ from a kernel density estimate.

    `bandwidth` and `step` are in the data's units, and a given step serves every order. The defaults are Theorem 1's
    in units of the noise: σ·n^−0.12 and, for κ_k, σ·n^(−0.02/(k+1)). With `digits`, the fit runs in mpmath on the raw
    sample and returns mpf values.
    """

    step: float | None = None
    _: KW_ONLY
    digits: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.step is not None:
            positive_number("step", self.step)
        if self.digits is not None:
            whole_number("digits", self.digits, least=1, most=limits.ESTIMATOR_DIGITS)

    def step_for(self, sigma: float, count: int, order: int) -> float:
        """Return the step h that estimates κ_order."""
        return power_law(sigma, count, _step_exponent(order)) if self.step is None else self.step

    def widest_bin(self, sigma: float, count: int | None) -> float:
        if self.digits is not None:
            raise ValueError(
                "Lanczos(digits=) needs the whole sample in memory; pass fit a list or an array, or drop digits"
            )
        return super().widest_bin(sigma, count)

    def fit(self, summary: "Summary") -> "DensityFit":
        from estimators._paper.tuned_fit import LanczosFit

        return LanczosFit(self, summary)


@cache
def _step_exponent(order: int) -> Fraction:
    return (BANDWIDTH_EXPONENT - WINDOW_EXPONENT) / (order + 1)
