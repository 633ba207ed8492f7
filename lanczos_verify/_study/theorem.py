"""Theorem 1's window and bound as numbers, in units of the noise and at the exponents that `Lanczos()` uses."""

import math

import sympy as sp

from lanczos_verify._theory.theorem import DEFAULT_EXPONENTS, RATE, WIDTH, k, log_n

_width = sp.lambdify(log_n, WIDTH.subs(DEFAULT_EXPONENTS), "math")
_rate = sp.lambdify((log_n, k), RATE.subs(DEFAULT_EXPONENTS), "math")


def theorem_window(sigma: float, size: int) -> tuple[float, float]:
    """Return the interval |y| ≤ t_n/2, where t_n = σ√(w log n)/3."""
    edge = sigma * _width(math.log(size)) / 2
    return -edge, edge


def theorem_exponent(order: int) -> float:
    """Return 2(u − w)/(k + 1)."""
    return -math.log(_rate(1, order))


def theorem_bound(sigma: float, size: int, order: int) -> float:
    """Return σ^k·(t_n/σ)·n^(−2(u−w)/(k+1)), the bound with its unknown constant set to 1."""
    return float(sigma**order * _width(math.log(size)) * _rate(math.log(size), order))
