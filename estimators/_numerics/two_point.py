"""The two-point Gauss rule: the law on two points that has a given variance and third moment."""

from typing import TypeVar

import numpy as np
from numba.extending import register_jitable

from estimators.arguments import Floats

Real = TypeVar("Real", float, Floats)


def two_point_rule(variance: Real, midpoint: Real) -> tuple[Real, Real, Real, Real]:
    """Return the lower and upper points, measured from the mean, and then their shares. Compiled loops may call it.

    The points are the roots of x² − 2·midpoint·x − variance, where midpoint = third moment / (2·variance).
    """
    half_gap = np.sqrt(midpoint * midpoint + variance)
    lower, upper = midpoint - half_gap, midpoint + half_gap
    return lower, upper, upper / (2 * half_gap), -lower / (2 * half_gap)


register_jitable(inline="always")(two_point_rule)
