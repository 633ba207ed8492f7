"""Strata of rows with similar priors, within which signs are judged.

Effects that are exactly null do not move with the covariates, so no location and scale can describe them. Each
stratum therefore gets its own share of nulls and its own law for the rest, from its y alone. The regression only sorts
the rows, and a wrong one costs discoveries but not their error rate.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from estimators._covariates.regression import Placed, Regression
from estimators.arguments import Floats

MOST_STRATA = 12
LEAST_ROWS = 25
SPLIT_COST = 15.0
"""The log-likelihood that a split must be worth. It pays for one more law, of about this many parameters."""


@dataclass(frozen=True)
class Split:
    """Moves the rows of one stratum whose feature lies above a threshold to a new stratum."""

    stratum: int
    feature: int
    threshold: float


@dataclass(frozen=True)
class Strata:
    regression: Regression
    splits: tuple[Split, ...]

    @staticmethod
    def of(placed: Placed, rows_each: Floats) -> "Strata":
        """Split greedily while it pays. Each row of the sample stands for `rows_each` rows of the data."""
        memberships = placed.memberships
        informations = [
            max(scores.weights.sum() - scores.lost, 0) / len(rows_each)
            for scores in (memberships.location, memberships.log_scale)
        ]
        stratum = np.zeros(len(rows_each), np.intp)
        splits: list[Split] = []
        fitted = [placed.location, placed.log_scale]
        offers: dict[Split, float] = {}
        changed = [0]
        while len(splits) + 1 < MOST_STRATA:
            for number in changed:
                rows = stratum == number
                for feature, (values, information) in enumerate(zip(fitted, informations, strict=True)):
                    threshold, squares = _best_cut(values[rows], rows_each[rows])
                    offers[Split(number, feature, threshold)] = information * squares / 2
            best = max(offers, key=offers.__getitem__)
            if offers[best] < SPLIT_COST:
                break
            splits.append(best)
            stratum[(stratum == best.stratum) & (fitted[best.feature] > best.threshold)] = len(splits)
            offers = {split: gain for split, gain in offers.items() if split.stratum != best.stratum}
            changed = [best.stratum, len(splits)]
        return Strata(placed.regression, tuple(splits))

    def __len__(self) -> int:
        return len(self.splits) + 1

    def of_rows(self, placed: Placed) -> NDArray[np.uint8]:
        """Return the stratum of each row, which must be placed by `regression`."""
        stratum = np.zeros(len(placed.residuals), np.uint8)
        if self.splits:
            # Each row is left out of its own location and scale, or lucky nulls would gather in the outer strata.
            features = placed.location_without_row, placed.log_scale_without_row
            for number, split in enumerate(self.splits, start=1):
                moved = (stratum == split.stratum) & (features[split.feature] > split.threshold)
                stratum += moved.view(np.uint8) * np.uint8(number - split.stratum)
        return stratum


def _best_cut(values: Floats, weights: Floats) -> tuple[float, float]:
    """Return the threshold that removes most from the weighted sum of squares, and how much it removes."""
    order = np.argsort(values)
    values, weights = values[order], weights[order]
    below = np.cumsum(weights)[:-1]
    above = weights.sum() - below
    allowed = (np.minimum(below, above) >= LEAST_ROWS) & (np.diff(values) > 0)
    if not allowed.any():
        return 0.0, 0.0
    sums = np.cumsum(weights * (values - np.average(values, weights=weights)))[:-1]
    removed = allowed * sums**2 * (1 / below + 1 / above)
    cut = np.argmax(removed)
    return float(values[cut : cut + 2].mean()), float(removed[cut])
