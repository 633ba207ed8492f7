"""Gauss nodes: the smallest sample with positive weights that has a bin's moments."""

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.compiled import compiled
from estimators._numerics.subroutine import inlined
from estimators._numerics.two_point import two_point_rule
from estimators._summary.bins import Bins
from estimators.arguments import EPSILON, Floats


def bin_nodes(bins: Bins) -> tuple[NDArray[np.int64], Floats, Floats]:
    """Return each node's bin, its residual in bin widths, and its weight, in ascending order."""
    most = 2 * len(bins)
    index, residuals, weights = np.empty(most, np.int64), np.empty(most), np.empty(most)
    count = fill_nodes(bins.moments, index, residuals, weights)
    return index[:count], residuals[:count], weights[:count]


@compiled
def fill_nodes(moments: Floats, index: NDArray[np.int64], residuals: Floats, weights: Floats) -> int:
    """Write two nodes a bin, or one where its values agree to rounding, and return how many there are."""
    node = 0
    for row in range(len(moments)):
        lower, upper, lower_weight, upper_weight = bin_rule(
            moments[row, 0], moments[row, 1], moments[row, 2], moments[row, 3]
        )
        index[node], residuals[node], weights[node] = row, lower, lower_weight
        index[node + 1], residuals[node + 1], weights[node + 1] = row, upper, upper_weight
        node += 2 if upper_weight else 1
    return node


@inlined
def bin_rule(count: float, first: float, second: float, third: float) -> tuple[float, float, float, float]:
    """Return two nodes and then their weights, from a bin's sums. The second weighs 0 if one node is enough."""
    share = 1 / count
    mean, square = first * share, second * share
    variance = square - mean * mean
    midpoint = (third * share - mean * (3 * variance + mean * mean)) / (2 * variance)
    # Neither node weighs less than one observation (Chebyshev–Markov–Stieltjes), which bounds their midpoint where
    # rounding has spoilt the third moment.
    furthest = (count - 2) * np.sqrt(variance / (4 * (count - 1)))
    lower, upper, lower_share, upper_share = two_point_rule(variance, min(max(midpoint, -furthest), furthest))
    if variance > 2 * EPSILON * (count + 1) * square:
        return mean + lower, mean + upper, count * lower_share, count * upper_share
    return mean, mean, count, 0.0
