"""Interpolation at Chebyshev points that include both ends of [−1, 1]."""

from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from estimators.arguments import Floats


@cache
def chebyshev_rule(degree: int) -> tuple[Floats, Floats]:
    """Return the ascending points, and the matrix that takes values there to Chebyshev coefficients."""
    points = chebpts2(degree + 1) if degree else np.array([-1.0])
    return points, np.ascontiguousarray(np.linalg.inv(chebvander(points, degree)), np.float64)
