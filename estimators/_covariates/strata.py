"""Strata of rows with similar priors, within which signs are judged.

Effects that are exactly null do not move with the covariates, so no location and scale can describe them. Each
stratum therefore gets its own share of nulls and its own law for the rest, from its y alone. The regression only sorts
the rows, and a wrong one costs discoveries but not their error rate.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from estimators._covariates.columns import Indices
from estimators._covariates.regression import Placed, Regression
from estimators._numerics.compiled import compiled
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
        orders = {feature: np.argsort(values) for feature, values in enumerate(fitted) if np.ptp(values)}
        offers: dict[Split, float] = {}
        changed = [0]
        while len(splits) + 1 < MOST_STRATA:
            for number in changed:
                for feature, order in orders.items():
                    rows = order[stratum[order] == number]
                    threshold, squares = _best_cut(fitted[feature][rows], rows_each[rows])
                    offers[Split(number, feature, threshold)] = informations[feature] * squares / 2
            best = max(offers, key=offers.__getitem__, default=None)
            if best is None or offers[best] < SPLIT_COST:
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
                _move(stratum, np.uint8(split.stratum), np.uint8(number), features[split.feature], split.threshold)
        return stratum

    def sorted(self, stratum: NDArray[np.uint8], *columns: Any) -> list[list[Any]]:
        """Return, for each column, its values in each stratum. A column may be one value for all rows."""
        starts = _starts(stratum, len(self))
        return [
            np.split(_grouped(stratum, starts, np.ascontiguousarray(column)), starts[1:])
            if np.ndim(column)
            else [column] * len(self)
            for column in columns
        ]


@compiled
def _move(stratum: NDArray[np.uint8], source: np.uint8, target: np.uint8, values: Floats, threshold: float) -> None:
    for i in range(len(stratum)):
        stratum[i] = target if (stratum[i] == source) & (values[i] > threshold) else stratum[i]


@compiled
def _starts(stratum: NDArray[np.uint8], count: int) -> Indices:
    sizes = np.zeros(count, np.intp)
    for number in stratum:
        sizes[number] += 1
    return np.cumsum(sizes) - sizes


@compiled
def _grouped(stratum: NDArray[np.uint8], starts: Indices, values: Floats) -> Floats:
    """Sort by counting, which takes a tenth of the time of a mask for each stratum."""
    grouped, places = np.empty(len(values)), starts.copy()
    for i in range(len(values)):
        grouped[places[stratum[i]]] = values[i]
        places[stratum[i]] += 1
    return grouped


def _best_cut(values: Floats, weights: Floats) -> tuple[float, float]:
    """Return the threshold that removes most from the sorted values' weighted sum of squares, and how much."""
    below = np.cumsum(weights)[:-1]
    above = weights.sum() - below
    allowed = (np.minimum(below, above) >= LEAST_ROWS) & (np.diff(values) > 0)
    if not allowed.any():
        return 0.0, 0.0
    sums = np.cumsum(weights * (values - weights @ values / weights.sum()))[:-1]
    removed = allowed * sums**2 * (1 / below + 1 / above)
    cut = np.argmax(removed)
    return float(values[cut : cut + 2].mean()), float(removed[cut])
