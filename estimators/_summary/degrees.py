"""Standard errors that are estimates: their degrees of freedom, and their moderation across rows.

As in limma (Smyth 2004), a row's s² is σ²·χ²_d/d, and 1/σ² is χ²_d₀/(d₀·s₀²) across rows. Given s, the noise is then
s̃ times Student's t on d₀ + d degrees of freedom, with s̃² = (d₀·s₀² + d·s²)/(d₀ + d). limma finds s₀ and d₀ from two
moments of log s². Here they come from the likelihood, which at d = 2 has half the error when the σ are alike.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from estimators import limits
from estimators.arguments import Floats, real_array, require

LOG_KURTOSIS = 6.0
"""n times the squared relative error of the variance of n values of log χ². This is its largest value, at d = 1."""

STANDARD_ERRORS = 4.0
"""How far the spread of log s² must fall short of what sampling gives, to show that the rows share one estimate."""

CELL, DF_CLASSES = 1 / 8, 40
"""The histogram's cells: their width in log s², and the classes of df, at four an octave."""

NODES, NEGLIGIBLE, FINEST_ROOT = 16, 10.0, 1e-3
"""A midpoint rule closes in on where the log-likelihood is within NEGLIGIBLE of its peak, or is this narrow."""
MOST_STEPS, LONGEST_STEP = 100, 1.5


def df_array(df: ArrayLike, sigma: ArrayLike) -> Floats:
    """Return checked degrees of freedom. A row whose sigma is inf says nothing, so its own may be NaN."""
    array = real_array("df", df)
    if array.ndim and array.shape == np.shape(sigma):
        array = np.where(np.equal(sigma, np.inf) & np.isnan(array), np.inf, array)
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
            # An estimate of 0 comes from ties or rounding, and does not make its row exact.
            return np.where((sigma == 0) & np.isfinite(df), self.sigma, sigma) if self.sigma else sigma, df
        borrowed = self.df / (self.df + df)
        return np.hypot(np.sqrt(borrowed) * self.sigma, np.sqrt(1 - borrowed) * sigma), df + self.df


@dataclass(frozen=True, eq=False)
class LogVariances:
    """A histogram of log s², for each class of df. Add those of all batches."""

    cells: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    sums: Floats = field(default_factory=lambda: np.empty((4, 0)))
    """For each cell: of 1, of 1/df, and of the first two powers of log s², from the cell's lower edge."""

    @staticmethod
    def of(sigma: Floats, df: Floats) -> "LogVariances":
        """`df` is one number or one for each row. A row whose standard error is known takes no part."""
        if df.ndim:
            sigma, df = sigma[np.isfinite(df)], df[np.isfinite(df)]
        if not sigma.size or np.isinf(df).any():
            return LogVariances()
        logs = 2 * np.log(sigma)
        level = np.floor(logs / CELL)
        rest, df_class = logs - CELL * level, np.minimum(4 * np.log2(df), DF_CLASSES - 1).astype(np.int64)
        terms = np.broadcast_arrays(1.0, 1 / df, rest, rest * rest)
        return LogVariances._summed(level.astype(np.int64) * DF_CLASSES + df_class, terms)

    def __add__(self, other: "LogVariances") -> "LogVariances":
        if not len(other.cells):
            return self
        return self._summed(np.append(self.cells, other.cells), np.hstack([self.sums, other.sums]))

    @staticmethod
    def _summed(cells: NDArray[np.int64], terms: Iterable[Floats]) -> "LogVariances":
        first = cells.min()
        places = cells - first
        sums = np.array([np.bincount(places, term) for term in terms], np.float64)
        occupied = np.flatnonzero(sums[0])
        return LogVariances(first + occupied, sums[:, occupied])

    def moderation(self) -> Moderation:
        from scipy.special import digamma, zeta

        rows, reciprocals, total, squares = self.sums
        if (count := rows.sum()) < 2:
            return Moderation()
        middle, sd = total / rows, np.sqrt(np.maximum(squares / rows - (total / rows) ** 2, 0))
        middle += CELL * (self.cells // DF_CLASSES)
        logs, half = np.append(middle - sd, middle + sd), np.tile(rows / reciprocals / 2, 2)
        shares = np.tile(rows / count / 2, 2)
        unbiased = logs - digamma(half) + np.log(half)
        centre, sampling = np.sum(shares * unbiased), np.sum(shares * zeta(2, half))
        spread = np.sum(shares * (unbiased - centre) ** 2) * count / (count - 1)
        if spread < sampling * min(0.5, math.exp(-STANDARD_ERRORS * math.sqrt(LOG_KURTOSIS / (count - 1)))):
            # The rows repeat one estimate, so they have nothing to lend each other.
            return Moderation(0.0, math.exp(np.sum(shares * logs) / 2))
        law = _FisherLaw(logs - centre, half, shares * count)
        # The doubt about s₀ adds to the dispersion, so that a few rows are not overrated.
        dispersion, offset = law.posterior_means(widest=2 * math.sqrt(max(spread, sampling, 1)))
        return Moderation(float(2 / (dispersion + spread / count)), math.exp((centre + offset) / 2))


@dataclass(frozen=True)
class _FisherLaw:
    """The likelihood that s²/s₀² follows F(d, d₀). The dispersion 2/d₀ is the relative variance of 1/σ²."""

    logs: Floats
    half_df: Floats
    rows: Floats

    def posterior_means(self, widest: float) -> tuple[float, float]:
        """Return the dispersion and log s₀², under a flat prior on the root of the dispersion, up to `widest`."""
        lower, upper, start = 0.0, widest, 0.0
        while True:
            edges = np.linspace(lower, upper, NODES + 1)
            dispersions = ((edges[1:] + edges[:-1]) / 2) ** 2
            logs, offsets = self._profile(1 / dispersions[:, None], start)
            kept, start = np.flatnonzero(logs >= logs.max() - NEGLIGIBLE), offsets[logs.argmax()]
            first, last = max(kept[0] - 1, 0), min(kept[-1] + 2, NODES)
            if last - first > NODES / 2 or upper - lower < FINEST_ROOT:
                weights = np.exp(logs - logs.max())
                return float(np.average(dispersions, weights=weights)), float(np.average(offsets, weights=weights))
            lower, upper = edges[first], edges[last]

    def _profile(self, lent: Floats, start: float) -> tuple[Floats, Floats]:
        """Return the greatest log-likelihood at each d₀/2 in the column `lent`, and the log s₀² that attains it."""
        from scipy.special import betaln, expit

        own, offsets = self.half_df, np.full(len(lent), start)
        odds, both = self.logs + np.log(own / lent), self.rows * (own + lent)
        for _ in range(MOST_STEPS):
            shares = expit(odds - offsets[:, None])
            slope = (both * shares - self.rows * own).sum(1)
            steps = slope / np.maximum((both * shares * (1 - shares)).sum(1), abs(slope) / LONGEST_STEP + 1e-300)
            offsets += steps
            if abs(steps).max() < 1e-5:  # Newton's method leaves the square of this.
                break
        odds -= offsets[:, None]
        return (self.rows * (own * odds - betaln(own, lent)) - both * np.logaddexp(0, odds)).sum(1), offsets
