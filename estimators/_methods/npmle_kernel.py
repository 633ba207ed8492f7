"""The two sums over rows and atoms that the NPMLE repeats. Densities here lack the factor 1/(σ√2π), which cancels."""

import math

import numpy as np

from estimators._compiled import compiled
from estimators._validate import Floats

REACH = 10.0
"""In units of a row's σ. An atom further away adds under 2e-22 of its mass to that row's density."""


@compiled
def densities(y: Floats, sigma: Floats, atoms: Floats, masses: Floats) -> Floats:
    """Return Σ_j masses[j] exp(−z²/2) for each row, where z = (y − atoms[j])/σ and the atoms increase."""
    out = np.zeros(len(y))
    for i in range(len(y)):
        j = _first_from(atoms, y[i] - REACH * sigma[i])
        while j < len(atoms) and atoms[j] <= y[i] + REACH * sigma[i]:
            out[i] += masses[j] * math.exp(-(((y[i] - atoms[j]) / sigma[i]) ** 2) / 2)
            j += 1
    return out


@compiled
def gradient(y: Floats, sigma: Floats, factors: Floats, at: Floats) -> Floats:
    """Return D(x) = Σ_i factors[i] exp(−z²/2), D′ and D″ at increasing points, where z = (y[i] − x)/σ[i]."""
    out = np.zeros((3, len(at)))
    for i in range(len(y)):
        j, rate = _first_from(at, y[i] - REACH * sigma[i]), 1 / sigma[i]
        while j < len(at) and at[j] <= y[i] + REACH * sigma[i]:
            z = (y[i] - at[j]) * rate
            term = factors[i] * math.exp(-z * z / 2)
            out[0, j] += term
            out[1, j] += term * z * rate
            out[2, j] += term * (z * z - 1) * rate * rate
            j += 1
    return out


@compiled
def _first_from(points: Floats, least: float) -> int:
    first, last = 0, len(points)
    while first < last:
        middle = (first + last) // 2
        first, last = (middle + 1, last) if points[middle] < least else (first, middle)
    return first
