"""The two sums over rows and atoms that the NPMLE repeats. Densities here lack the factor 1/(σ√2π), which cancels."""

import numpy as np

from estimators._compiled import compiled, compiled_sums
from estimators._mixture.kernel import exponentiate
from estimators._validate import Floats

REACH = 10.0
"""In units of a row's σ. An atom further away adds under 2e-22 of its mass to that row's density."""


@compiled_sums
def densities(y: Floats, sigma: Floats, atoms: Floats, masses: Floats) -> Floats:
    """Return Σ_j masses[j] exp(−z²/2) for each row, where z = (y − atoms[j])/σ and the atoms increase."""
    out, kernels = np.empty(len(y)), np.empty(len(atoms))
    for i in range(len(y)):
        first, last = _near_kernels(y[i], sigma[i], atoms, kernels)
        near, total = masses[first:last], 0.0
        for j in range(len(near)):
            total += near[j] * kernels[j]
        out[i] = total
    return out


@compiled_sums
def gradient(y: Floats, sigma: Floats, factors: Floats, at: Floats) -> tuple[Floats, Floats, Floats]:
    """Return D(x) = Σ_i factors[i] exp(−z²/2), D′ and D″ at increasing points, where z = (y[i] − x)/σ[i]."""
    heights, slopes, bends, kernels = np.zeros(len(at)), np.zeros(len(at)), np.zeros(len(at)), np.empty(len(at))
    for i in range(len(y)):
        first, last = _near_kernels(y[i], sigma[i], at, kernels)
        near, height, slope, bend = at[first:last], heights[first:last], slopes[first:last], bends[first:last]
        centre, factor, precision = y[i], factors[i], 1 / sigma[i] ** 2
        for j in range(len(near)):
            term, score = factor * kernels[j], (centre - near[j]) * precision
            height[j] += term
            slope[j] += term * score
            bend[j] += term * (score * score - precision)
    return heights, slopes, bends


@compiled
def _near_kernels(y: float, sigma: float, points: Floats, kernels: Floats) -> tuple[int, int]:
    """Return the range of points within reach of a row, and start `kernels` with exp(−z²/2) for them."""
    first, last = (
        int(np.searchsorted(points, y - REACH * sigma)),
        int(np.searchsorted(points, y + REACH * sigma, "right")),
    )
    near, rate = points[first:last], -0.5 / sigma**2
    for j in range(len(near)):
        kernels[j] = rate * (y - near[j]) ** 2
    exponentiate(kernels, len(near))
    return first, last
