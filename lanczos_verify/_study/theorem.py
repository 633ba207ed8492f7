"""Theorem 1's window and bound in units of the noise, at the exponents that `Lanczos()` uses."""

import math

BANDWIDTH_EXPONENT = 0.12
WINDOW_EXPONENT = 0.1


def theorem_window(sigma: float, size: int) -> tuple[float, float]:
    """Return the interval |y| ≤ t_n/2."""
    edge = sigma * _reach(size) / 2
    return -edge, edge


def theorem_exponent(order: int) -> float:
    """Return 2(u − w)/(k + 1)."""
    return 2 * (BANDWIDTH_EXPONENT - WINDOW_EXPONENT) / (order + 1)


def theorem_bound(sigma: float, size: int, order: int) -> float:
    """Return σ^k·(t_n/σ)·n^(−2(u−w)/(k+1)), the bound with its unknown constant set to 1."""
    return float(sigma**order * _reach(size) * size ** -theorem_exponent(order))


def _reach(size: int) -> float:
    """Return t_n/σ = √(w log n)/3."""
    return math.sqrt(WINDOW_EXPONENT * math.log(size)) / 3
