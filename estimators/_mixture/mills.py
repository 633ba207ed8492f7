"""The normal tail over its Gaussian factor, as a polynomial that vectorises where libm's erfc does not."""

import math

import numpy as np
from numpy.polynomial import chebyshev

from estimators._numerics.compiled import compiled_fused
from estimators.arguments import Floats

_KNEE, _DEGREE = 5.0, 23


def _scaled_tail(z: float) -> float:
    if z < 2:
        return math.erfc(z / math.sqrt(2)) / 2 * math.exp(z * z / 2)
    fraction = z  # Laplace's continued fraction for φ(z)/Φ(−z).
    for k in range(150, 0, -1):
        fraction = z + k / fraction
    return 1 / (math.sqrt(2 * math.pi) * fraction)


def _series() -> tuple[tuple[float, ...], ...]:
    """Interpolate in t = (z − K)/(z + K), which maps z ≥ 0 to [−1, 1), as Shepherd and Laframboise do."""
    nodes = chebyshev.chebpts1(_DEGREE + 1)
    values = [_scaled_tail(z) * (z + _KNEE) for z in _KNEE * (1 + nodes) / (1 - nodes)]
    return tuple(map(tuple, np.linalg.solve(np.vander(nodes), values).reshape(-1, 6).tolist()))


_SERIES = _series()


@compiled_fused
def scaled_tails(z: Floats, count: int, mapped: Floats, out: Floats) -> None:
    """Write Φ(−|z|)·exp(z²/2) for z[:count], with a relative error below 1e-14. `mapped` is overwritten."""
    for j in range(count):
        mapped[j], out[j] = 1 - 2 * _KNEE / (abs(z[j]) + _KNEE), 0.0
    for a, b, c, d, e, f in _SERIES:  # Horner's rule, a few steps a pass, so that the inner loop is over z.
        for j in range(count):
            t = mapped[j]
            out[j] = (((((out[j] * t + a) * t + b) * t + c) * t + d) * t + e) * t + f
    for j in range(count):
        out[j] /= abs(z[j]) + _KNEE
