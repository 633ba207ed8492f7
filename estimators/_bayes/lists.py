"""s-values and q-values: the mean error rate of the list that ends at a row."""

from dataclasses import dataclass

import numpy as np

from estimators.arguments import Floats

KNOTS = 512
"""A curve keeps this many lengths in geometric steps, and as many in equal ones."""
USUAL_LEVELS = (0.01, 0.05, 0.1)
"""It also keeps those on both sides of these, so that such a list ends at just the right row."""


@dataclass(frozen=True)
class ListCurve:
    """The fitted rows in order of a local error rate, and the list that ends at each."""

    rates: Floats
    lengths: Floats
    mean_rates: Floats

    @staticmethod
    def of(rates: Floats, weights: Floats, *, tied: bool = False) -> "ListCurve":
        """A node stands for rows on both sides of it, so a list takes half its other rows, unless they are `tied`."""
        levels, level_of = np.unique(rates, return_inverse=True)
        rows = np.bincount(level_of, weights)
        later = 0.0 if tied else np.maximum(rows - 1, 0) / 2
        lengths, errors = np.cumsum(rows) - later, np.cumsum(rows * levels) - later * levels
        means = np.maximum.accumulate(np.minimum(errors / lengths, levels))
        size, ends = len(levels), np.searchsorted(means, USUAL_LEVELS)
        knots = np.concatenate([np.geomspace(1, size, KNOTS) - 1, np.linspace(0, size - 1, KNOTS), ends - 1, ends])
        kept = np.unique(np.rint(knots).clip(0, size - 1).astype(np.intp))
        return ListCurve(*(np.append(0.0, column[kept]) for column in (levels, lengths, means)))

    def __call__(self, rates: Floats) -> Floats:
        flat = np.ravel(rates)
        order, means = np.argsort(flat), np.empty(flat.size)  # NumPy interpolates four times as fast in order.
        means[order] = np.interp(flat[order], self.rates, self.mean_rates)
        return np.asarray(np.minimum(means.reshape(np.shape(rates)), rates))

    def length(self, level: float) -> int:
        """Return the length of the longest list whose mean rate is at most `level`, one of the usual ones."""
        return round(float(self.lengths[np.searchsorted(self.mean_rates, level, side="right") - 1]))
