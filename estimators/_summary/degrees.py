"""Standard errors that are estimates: their degrees of freedom, and their moderation across rows.

As in limma (Smyth 2004), a row's s² is σ²·χ²_d/d, and 1/σ² is χ²_d₀/(d₀·s₀²) across rows. Given s, the noise is then
s̃ times Student's t on d₀ + d degrees of freedom, with s̃² = (d₀·s₀² + d·s²)/(d₀ + d). The mean and variance of log s²
give s₀ and d₀, so a few sums are all that batches need to merge.
"""

import math
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators.arguments import Floats, real_array, require

LOG_KURTOSIS = 6.0
"""n times the squared relative error of the variance of n values of log χ². This is its largest value, at d = 1."""

STANDARD_ERRORS = 4.0
"""How far the spread of log s² must fall short of what sampling gives, to show that the rows share one estimate."""


def df_array(df: ArrayLike) -> Floats:
    array = real_array("df", df)
    remedy = f"degrees of freedom must be at least {limits.LEAST_DF}, or inf for a standard error that is known"
    require("df", array, array >= limits.LEAST_DF, remedy)
    return array


@dataclass(frozen=True)
class Moderation:
    """The law of the true variances: as if each row had `df` more degrees of freedom, with standard error `sigma`."""

    df: float = 0.0
    sigma: float = 0.0

    def apply(self, sigma: Floats, df: Floats) -> tuple[Floats, Floats]:
        """Return the scale and the degrees of freedom of each row's Student noise."""
        if not self.df:
            return sigma, df
        borrowed = self.df / (self.df + df)
        return np.hypot(np.sqrt(borrowed) * self.sigma, np.sqrt(1 - borrowed) * sigma), df + self.df


@dataclass(frozen=True)
class LogVariances:
    """Sums over the rows of e, the unbiased estimate of log σ²."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    sampling_variance: float = 0.0

    @staticmethod
    def of(sigma: Floats, df: Floats) -> "LogVariances":
        """`df` is one number or one for each row. A row whose standard error is known takes no part."""
        from scipy.special import digamma, zeta

        estimated = np.broadcast_to(np.isfinite(df), sigma.shape)
        if not estimated.any():
            return LogVariances()
        half = (df[estimated] if df.ndim else df) / 2
        logs = 2 * np.log(sigma[estimated]) - (digamma(half) - np.log(half))
        return LogVariances(len(logs), logs.sum(), np.square(logs).sum(), len(logs) * np.mean(zeta(2, half)))

    def __add__(self, other: "LogVariances") -> "LogVariances":
        return LogVariances(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def moderation(self) -> Moderation:
        """Match moments: the variance of e beyond sampling is ψ′(d₀/2)."""
        from scipy.special import digamma, erfcx

        if self.count < 2:
            return Moderation()
        mean, sampling = self.total / self.count, self.sampling_variance / self.count
        spread = (self.squares - mean * self.total) / (self.count - 1)
        relative_error = math.sqrt(LOG_KURTOSIS / (self.count - 1))
        if spread < sampling * min(0.5, math.exp(-STANDARD_ERRORS * relative_error)):
            return Moderation()  # The rows repeat one estimate, so they have nothing to lend each other.
        # limma cuts a negative excess to 0, and then takes s₀ as exact. Its mean given that it is positive, plus the
        # doubt about s₀, is the same where the excess is clear, and does not overrate a few rows.
        error = sampling * relative_error
        excess = spread - sampling
        excess += error * math.sqrt(2 / math.pi) / float(erfcx(-excess / error / math.sqrt(2))) + spread / self.count
        half = _inverse_trigamma(excess)
        return Moderation(2 * half, math.exp((mean + digamma(half) - math.log(half)) / 2))


def _inverse_trigamma(value: float) -> float:
    """Solve ψ′(x) = value by Newton's method on 1/ψ′, which is convex and nearly straight."""
    from scipy.special import zeta

    x, step = 0.5 + 1 / value, math.inf
    while step > 1e-12 * x:
        trigamma = zeta(2, x)
        step = trigamma * (1 - trigamma / value) / (2 * zeta(3, x))
        x -= step
    return float(x)
