"""The normal tail over its Gaussian factor, as a polynomial that vectorises where libm's erfc does not."""

import math

import numpy as np
from numpy.polynomial import chebyshev

from estimators._numerics.subroutine import subroutine
from estimators.arguments import Floats

_KNEE, _DEGREE = 5.0, 23


def _scaled_tail(z: float) -> float:
    if z < 2:
        return math.erfc(z / math.sqrt(2)) / 2 * math.exp(z * z / 2)
    fraction = z  # Laplace's continued fraction for φ(z)/Φ(−z).
    for k in range(150, 0, -1):
        fraction = z + k / fraction
    return 1 / (math.sqrt(2 * math.pi) * fraction)


def _series() -> Floats:
    """Interpolate in t = (z − K)/(z + K), which maps z ≥ 0 to [−1, 1), as Shepherd and Laframboise do."""
    nodes = chebyshev.chebpts1(_DEGREE + 1)
    values = [_scaled_tail(z) * (z + _KNEE) for z in _KNEE * (1 + nodes) / (1 - nodes)]
    return np.linalg.solve(np.vander(nodes), values)


_SERIES = _series()


@subroutine("contract")
def scaled_tail(z: float) -> float:
    """Return Φ(−|z|)·exp(z²/2), with a relative error below 1e-14. Loops that call this vectorise."""
    inverse = 1 / (abs(z) + _KNEE)
    t, even, odd = 1 - 2 * _KNEE * inverse, 0.0, 0.0
    for k in range(0, _DEGREE, 2):  # Horner's rule in t², as two chains that the processor overlaps.
        odd, even = odd * (t * t) + _SERIES[k], even * (t * t) + _SERIES[k + 1]
    return (even + t * odd) * inverse
