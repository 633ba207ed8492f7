"""Compiled look-ups in a table of Chebyshev panels. A row that no panel serves gets NaN."""

import math
from typing import NamedTuple

import numpy as np

from estimators._numerics.compiled import compiled, compiled_fused, compiled_sums
from estimators.arguments import Floats

STRIPS_PER_OCTAVE = 2
NODES = 16
"""Along a panel."""


class Panels(NamedTuple):
    """Sorted by strip, then by edge."""

    strips: Floats
    """floor(STRIPS_PER_OCTAVE·log2 σ) for each panel."""
    edges: Floats
    """The two ends of each panel."""
    starts: Floats
    """The least y that each panel serves, as a Chebyshev series across its strip."""
    series: Floats
    """Chebyshev coefficients by panel, output, degree across the strip and degree along the panel."""


@compiled
def _chebyshev(t: float, out: Floats) -> None:
    current, following = 1.0, t
    for k in range(len(out)):
        out[k] = current
        current, following = following, 2 * t * following - current


@compiled_sums
def _locate(strips: Floats, starts: Floats, y: float, level: float, across: Floats) -> int:
    """Return the last panel of the row's strip that starts by y, or −1, and put the basis for σ in `across`."""
    strip = np.floor(level)
    _chebyshev(2 * (level - strip) - 1, across)
    first, last = 0, len(strips)
    while first < last:
        middle = (first + last) // 2
        before = strips[middle] < strip
        if strips[middle] == strip:
            start = 0.0
            for s in range(starts.shape[1]):
                start += starts[middle, s] * across[s]
            before = start <= y
        first, last = (middle + 1, last) if before else (first, middle)
    return first - 1 if first and strips[first - 1] == strip else -1


@compiled_sums
def evaluate(
    strips: Floats, edges: Floats, starts: Floats, series: Floats, y: Floats, levels: Floats, out: Floats, first: int
) -> None:
    """Write each tabulated function of (y, σ) to a row of out[:, first:]; `levels` are STRIPS_PER_OCTAVE·log2 σ."""
    across, along = np.empty(series.shape[2]), np.empty(series.shape[3])
    basis = np.empty(len(across) * len(along))
    flat = series.reshape((len(series), series.shape[1], len(basis)))
    for i in range(len(y)):
        panel = _locate(strips, starts, y[i], levels[i], across)
        if panel < 0 or y[i] > edges[panel, 1]:
            for output in range(len(out)):
                out[output, first + i] = math.nan
            continue
        _chebyshev(2 * (y[i] - edges[panel, 0]) / (edges[panel, 1] - edges[panel, 0]) - 1, along)
        for s in range(len(across)):
            for k in range(len(along)):
                basis[s * len(along) + k] = across[s] * along[k]
        for output in range(len(out)):
            total = 0.0
            for k in range(len(basis)):
                total += flat[panel, output, k] * basis[k]
            out[output, first + i] = total


@compiled_fused
def evaluate_at_one_sigma(edges: Floats, powers: Floats, y: Floats, out: Floats, first: int) -> None:
    """Like `evaluate`, for series in powers of t. The search has no branch to mispredict."""
    panels, count = np.zeros(len(y), np.uint32), len(edges)
    while count > 1:
        half = np.uint32(count // 2)
        for i in range(len(y)):
            further = np.uint32(panels[i] + half)
            panels[i] = further if edges[further, 0] <= y[i] else panels[i]
        count -= count // 2
    for i in range(len(y)):
        panel = panels[i]
        left, right = edges[panel, 0], edges[panel, 1]
        t = 2 * (y[i] - left) / (right - left) - 1 if left <= y[i] <= right else math.nan
        for output in range(len(out)):
            even = odd = 0.0
            for k in range(NODES // 2):
                even = even * (t * t) + powers[panel, output, NODES - 2 - 2 * k]
                odd = odd * (t * t) + powers[panel, output, NODES - 1 - 2 * k]
            out[output, np.uint64(first + i)] = even + t * odd


@compiled_sums
def invert(
    strips: Floats, edges: Floats, starts: Floats, series: Floats, y: Floats, levels: Floats, out: Floats
) -> None:
    """Write the x at which a tabulated function, increasing in x, passes y. It may jump where two panels meet."""
    across, curve = np.empty(series.shape[2]), np.empty(series.shape[3])
    for i in range(len(y)):
        out[i] = math.nan
        panel = _locate(strips, starts, y[i], levels[i], across)
        if panel < 0:
            continue
        start = end = 0.0
        for k in range(len(curve)):
            coefficient = 0.0
            for s in range(len(across)):
                coefficient += series[panel, 0, s, k] * across[s]
            curve[k] = coefficient
            start, end = start + (1 - 2 * (k & 1)) * coefficient, end + coefficient
        left, right = edges[panel, 0], edges[panel, 1]
        if y[i] < end:
            t = _root(curve, y[i], 2 * (y[i] - start) / (end - start) - 1)
            out[i] = min(left + (right - left) * (t + 1) / 2, right)
        elif panel + 1 < len(strips) and strips[panel + 1] == strips[panel] and edges[panel + 1, 0] == right:
            out[i] = right


@compiled_sums
def _root(curve: Floats, y: float, t: float) -> float:
    """Solve Σ curve[k]·T_k(t) = y in [−1, 1], by Newton's method kept inside a bracket."""
    lower, upper = -1.0, 1.0
    for _ in range(60):
        if not lower <= t <= upper:
            t = (lower + upper) / 2
        miss, slope = curve[0] - y, 0.0
        first_kind, first_before, second_kind, second_before = t, 1.0, 1.0, 0.0
        for k in range(1, len(curve)):
            miss += curve[k] * first_kind
            slope += k * curve[k] * second_kind
            first_kind, first_before = 2 * t * first_kind - first_before, first_kind
            second_kind, second_before = 2 * t * second_kind - second_before, second_kind
        lower, upper = (t, upper) if miss < 0 else (lower, t)
        t -= miss / slope
        if abs(miss) <= 1e-6 * slope:
            return float(t)
    return math.nan
