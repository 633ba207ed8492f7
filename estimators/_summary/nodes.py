"""Gauss nodes: the smallest sample with positive weights that has a bin's moments."""

import math

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.compiled import compiled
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
        count = moments[row, 0]
        share = 1 / count
        mean, square = moments[row, 1] * share, moments[row, 2] * share
        variance = square - mean * mean
        index[node], residuals[node], weights[node] = row, mean, count
        if variance > 2 * EPSILON * (count + 1) * square:
            third = moments[row, 3] * share - mean * (3 * variance + mean * mean)
            # Neither node weighs less than one observation (Chebyshev–Markov–Stieltjes), which bounds their midpoint
            # where rounding has spoilt the third moment.
            midpoint = third / (2 * variance)
            if midpoint * midpoint * 4 * (count - 1) > variance * (count - 2) ** 2:
                midpoint = math.copysign((count - 2) * math.sqrt(variance / (4 * (count - 1))), midpoint)
            lower, upper, lower_share, upper_share = two_point_rule(variance, midpoint)
            residuals[node], weights[node] = mean + lower, count * lower_share
            node += 1
            index[node], residuals[node], weights[node] = row, mean + upper, count * upper_share
        node += 1
    return node
