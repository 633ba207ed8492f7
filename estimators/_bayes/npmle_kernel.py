"""The sums over rows and atoms that the NPMLE repeats. Densities here lack the factor 1/(σ√2π), which cancels."""

import numpy as np

from estimators._mixture.kernel import exponentiate
from estimators._numerics.compiled import compiled, compiled_sums, in_threads
from estimators.arguments import Floats

REACH = 10.0
"""In units of a row's σ. An atom further away adds under 2e-22 of its mass to that row's density."""
_PAIRS_PER_BLOCK, _MOST_BLOCKS = 1 << 20, 16
_LEAST_ROWS = 4096  # In a block. Most rows reach only a few points, so fewer would not pay for a thread.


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


@compiled
def likelihood_ratios(y: Floats, sigma: Floats, atoms: Floats, density: Floats) -> Floats:
    """Return exp(−z²/2) over the row's density, by row and atom, or 0 out of reach."""
    out, kernels = np.zeros((len(y), len(atoms))), np.empty(len(atoms))
    for i in range(len(y)):
        first, last = _near_kernels(y[i], sigma[i], atoms, kernels)
        near, inverse = out[i][first:last], 1 / density[i]
        for j in range(len(near)):
            near[j] = kernels[j] * inverse
    return out


def gradient(y: Floats, sigma: Floats, factors: Floats, at: Floats) -> Floats:
    """Return D(x) = Σ_i factors[i] exp(−z²/2), D′, D″ and a bound on |D⁗| at increasing points; z = (y[i] − x)/σ[i]."""

    def work(rows: slice) -> tuple[slice, Floats]:
        reach = REACH * sigma[rows]
        near = slice(at.searchsorted(np.min(y[rows] - reach)), at.searchsorted(np.max(y[rows] + reach), "right"))
        return near, _gradient(y[rows], sigma[rows], factors[rows], at[near])

    out, block = np.zeros((4, len(at))), max(len(y) // _MOST_BLOCKS, _PAIRS_PER_BLOCK // (len(at) + 1), _LEAST_ROWS)
    for near, part in in_threads(work, len(y), block=block):
        out[:, near] += part
    return out


@compiled_sums
def _gradient(y: Floats, sigma: Floats, factors: Floats, at: Floats) -> Floats:
    out, kernels = np.zeros((4, len(at))), np.empty(len(at))
    for i in range(len(y)):
        first, last = _near_kernels(y[i], sigma[i], at, kernels)
        near, height, slope = at[first:last], out[0][first:last], out[1][first:last]
        second, fourth = out[2][first:last], out[3][first:last]
        centre, factor, precision = y[i], factors[i], 1 / sigma[i] ** 2
        for j in range(len(near)):
            term, score = factor * kernels[j], (centre - near[j]) * precision
            square = score * score
            height[j] += term
            slope[j] += term * score
            second[j] += term * (square - precision)
            fourth[j] += term * (square * (square + 6 * precision) + 3 * precision * precision)
    return out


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
