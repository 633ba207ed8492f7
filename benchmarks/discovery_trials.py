"""Priors with nulls and weak effects, and the scores of a list of discoveries. The noise is about 1.

Rows are listed by their false sign rate for as long as the list's mean rate stays under 10%. A listed row is false if
its true value is 0 or has the other sign. The oracle is the same list under the true prior.
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

LEVEL = 0.10
CELLS = 200


class Case(NamedTuple):
    rows: int
    null_share: float
    effects: object
    """The law of the other rows: a frozen SciPy distribution."""
    noise_spread: float = 0.0
    """The sd of log σ."""
    step: float = 0.0
    """To which y is rounded."""

    def atoms(self):
        edges = self.effects.ppf(stats.norm.cdf(np.linspace(-4, 4, CELLS + 1)))
        weights = np.diff(self.effects.cdf(edges))
        others = (1 - self.null_share) * weights / weights.sum()
        return np.append(0, (edges[1:] + edges[:-1]) / 2), np.append(self.null_share, others)

    def draw(self, seed):
        """Return X, Y and σ."""
        rng, (places, weights) = np.random.default_rng([seed, self.rows]), self.atoms()
        x = rng.choice(places, self.rows, p=weights)
        sigma = rng.lognormal(0, self.noise_spread, self.rows) if self.noise_spread else 1.0
        y = x + sigma * rng.standard_normal(self.rows)
        return x, self.step * np.round(y / self.step) if self.step else y, sigma

    def sides(self, y, sigma):
        """Return P(X ≤ 0 | y) and P(X ≥ 0 | y) under the true prior."""
        places, weights = self.atoms()
        gaps, noise = abs(y[:, None] - places), np.reshape(sigma, (-1, 1))
        if self.step:
            chances = weights * (
                special.ndtr((self.step / 2 - gaps) / noise) - special.ndtr((-self.step / 2 - gaps) / noise)
            )
        else:
            chances = weights * np.exp(-((gaps / noise) ** 2) / 2)
        return np.array([chances @ (places <= 0), chances @ (places >= 0)]) / chances.sum(1)


WITH_NULLS = {
    "all null, 50 rows": Case(50, 1, stats.norm()),
    "all null": Case(3000, 1, stats.norm()),
    "99% null, N(0, 4²)": Case(10_000, 0.99, stats.norm(0, 4)),
    "90% null, Laplace(2)": Case(3000, 0.9, stats.laplace(0, 2)),
    "90% null, N(2.5, 0.1²)": Case(3000, 0.9, stats.norm(2.5, 0.1)),
    "85% null, N(−2, 1)": Case(1000, 0.85, stats.norm(-2, 1)),
    "80% null, N(0, 3²), 300 rows": Case(300, 0.8, stats.norm(0, 3)),
    "80% null, 1.5·t(3)": Case(5000, 0.8, stats.t(3, scale=1.5)),
    "75% null, N(1.5, 0.5²)": Case(5000, 0.75, stats.norm(1.5, 0.5)),
    "70% null, gamma(2)": Case(2000, 0.7, stats.gamma(2)),
    "60% null, exponential(1.5)": Case(3000, 0.6, stats.expon(scale=1.5)),
    "50% null, N(0, 2²)": Case(5000, 0.5, stats.norm(0, 2)),
    "50% null, uniform(0, 4)": Case(2000, 0.5, stats.uniform(0, 4)),
    "30% null, N(1.2, 0.1²)": Case(5000, 0.3, stats.norm(1.2, 0.1)),
    "80% null, N(0, 2²), unequal σ": Case(3000, 0.8, stats.norm(0, 2), 0.5),
    "70% null, exponential, unequal σ": Case(3000, 0.7, stats.expon(), 0.5),
}
WITHOUT_NULLS = {
    "N(1.5, 0.5²)": Case(1000, 0, stats.norm(1.5, 0.5)),
    "N(3, 1), 100 rows": Case(100, 0, stats.norm(3, 1)),
    "N(0, 3²)": Case(2000, 0, stats.norm(0, 3)),
}
WEAK = {
    "N(0, 0.3²)": Case(500, 0, stats.norm(0, 0.3)),
    "N(0.05, 0.15²)": Case(10_000, 0, stats.norm(0.05, 0.15)),
    "Laplace(0.15)": Case(3000, 0, stats.laplace(0, 0.15)),
    "50% null, exponential(0.3)": Case(5000, 0.5, stats.expon(scale=0.3)),
    "90% null, N(1, 0.1²)": Case(5000, 0.9, stats.norm(1, 0.1)),
}
ROUNDED = {
    "N(0, 20²), steps of 3": Case(1000, 0, stats.norm(0, 20), step=3),
    "80% null, N(0, 3²), steps of 1": Case(3000, 0.8, stats.norm(0, 3), step=1),
    "N(0, 1), steps of 2": Case(3000, 0, stats.norm(), step=2),
}
GROUPS = {"With nulls": WITH_NULLS, "Without nulls": WITHOUT_NULLS, "Weak effects": WEAK, "Rounded": ROUNDED}


def listed(rates):
    """Rows with equal rates are listed together or not at all."""
    _, level, rows = np.unique(rates, return_inverse=True, return_counts=True)
    return np.flatnonzero((np.cumsum(np.bincount(level, rates)) <= LEVEL * np.cumsum(rows))[level])


def false_share(chosen, false):
    """Return the share of false signs in a list. `false` holds each row's chance of one, or whether it has one."""
    return false[chosen].sum() / max(len(chosen), 1)


def coverage(x, lower, upper):
    return np.mean((lower <= x) & (x <= upper))
