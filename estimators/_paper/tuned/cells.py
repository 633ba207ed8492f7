"""A second compression: about ten Gauss nodes for each cell one bandwidth wide."""

import math

import numpy as np

from estimators._numerics.compiled import compiled, compiled_sums, in_threads
from estimators._summary.bins import Bins
from estimators._summary.nodes import fill_nodes
from estimators.arguments import EPSILON, Floats

# A node stands at BASE + OFFSET, so that data far from zero lose no digits. POSITION, their sum, is for searching.
NODE_ROWS = 4
POSITION, BASE, OFFSET, WEIGHT = range(NODE_ROWS)

CELL_NODES = 10
_BLOCK = 1 << 16


def cell_nodes(bins: Bins, width: float, bandwidth: float) -> Floats:
    def work(part: slice) -> Floats:
        return _compress(bins.centres[part], bins.moments[part], width, bandwidth)

    return np.concatenate(in_threads(work, len(bins), block=_BLOCK), axis=1)


@compiled
def fine_nodes(centres: Floats, moments: Floats, width: float) -> tuple[Floats, int]:
    """Return an array that starts with the bins' own nodes, and their number."""
    nodes, index = np.empty((NODE_ROWS, 2 * len(centres))), np.empty(2 * len(centres), np.int64)
    count = fill_nodes(moments, index, nodes[OFFSET], nodes[WEIGHT])
    for j in range(count):
        nodes[BASE, j] = centres[index[j]]
        nodes[OFFSET, j] *= width
        nodes[POSITION, j] = nodes[BASE, j] + nodes[OFFSET, j]
    return nodes, count


@compiled
def _compress(centres: Floats, moments: Floats, width: float, bandwidth: float) -> Floats:
    out, count, start = np.empty((NODE_ROWS, 2 * len(centres))), 0, 0
    while start < len(centres):
        stop = start + 1
        while stop < len(centres) and centres[stop] - centres[start] < bandwidth:
            stop += 1
        nodes, size = fine_nodes(centres[start:stop], moments[start:stop], width)
        if size > 2 * CELL_NODES:
            size = _replace_by_gauss_rule(nodes, size, bandwidth)
        for row in range(NODE_ROWS):
            for j in range(size):
                out[row, count + j] = nodes[row, j]
        count, start = count + size, stop
    return out[:, :count].copy()


@compiled
def _replace_by_gauss_rule(nodes: Floats, count: int, bandwidth: float) -> int:
    """Golub and Welsch: the nodes are the Jacobi matrix's eigenvalues, and its eigenvectors give the weights."""
    base, x = nodes[BASE, count // 2], np.empty(count)
    for j in range(count):
        x[j] = ((nodes[BASE, j] - base) + nodes[OFFSET, j]) / bandwidth
    diagonal, beside, first = np.zeros(CELL_NODES), np.zeros(CELL_NODES), np.zeros(CELL_NODES)
    size, total = _jacobi_matrix(x, nodes[WEIGHT], diagonal, beside)
    first[0], beside[size - 1] = 1.0, 0.0
    _diagonalise(diagonal, beside, first, size)
    for j in range(size):
        rank = 0
        for other in range(size):
            rank += diagonal[other] < diagonal[j] or (diagonal[other] == diagonal[j] and other < j)
        nodes[BASE, rank], nodes[OFFSET, rank] = base, diagonal[j] * bandwidth
        nodes[POSITION, rank], nodes[WEIGHT, rank] = base + nodes[OFFSET, rank], total * first[j] ** 2
    return size


@compiled_sums
def _jacobi_matrix(x: Floats, weights: Floats, diagonal: Floats, beside: Floats) -> tuple[int, float]:
    """Run Stieltjes' recurrence for the orthonormal polynomials; return how many exist, and the total weight."""
    current, previous, total = np.empty(len(x)), np.zeros(len(x)), 0.0
    for j in range(len(x)):
        current[j] = 1.0
        total += weights[j]
    norm = math.sqrt(total)
    for k in range(len(diagonal)):
        inverse, centre, square = 1 / norm, 0.0, 0.0
        for j in range(len(x)):
            value = current[j] * inverse
            previous[j], current[j] = value, x[j] * value - norm * previous[j]
            centre += weights[j] * value * current[j]
        for j in range(len(x)):
            current[j] -= centre * previous[j]
            square += weights[j] * current[j] * current[j]
        norm = math.sqrt(square)
        diagonal[k], beside[k] = centre, norm
        if norm < EPSILON:
            return k + 1, total
    return len(diagonal), total


@compiled
def _diagonalise(diagonal: Floats, beside: Floats, first: Floats, size: int) -> None:
    """Implicit QL, keeping only each eigenvector's first entry. LAPACK's call overhead would be most of the fit."""
    for low in range(size):
        while True:
            high = low
            while high < size - 1 and abs(beside[high]) > EPSILON / 4:
                high += 1
            if high == low:
                break
            tangent = (diagonal[low + 1] - diagonal[low]) / (2 * beside[low])
            shift = diagonal[low] - beside[low] / (tangent + math.copysign(math.sqrt(tangent * tangent + 1), tangent))
            bulge, sine, cosine, moved = diagonal[high] - shift, 1.0, 1.0, 0.0
            for i in range(high - 1, low - 1, -1):
                across, along = sine * beside[i], cosine * beside[i]
                radius = math.sqrt(across * across + bulge * bulge)
                beside[i + 1], sine, cosine = radius, across / radius, bulge / radius
                lower = diagonal[i + 1] - moved
                turn = (diagonal[i] - lower) * sine + 2 * cosine * along
                moved = sine * turn
                diagonal[i + 1], bulge = lower + moved, cosine * turn - along
                first[i], first[i + 1] = (
                    cosine * first[i] - sine * first[i + 1],
                    sine * first[i] + cosine * first[i + 1],
                )
            diagonal[low] -= moved
            beside[low], beside[high] = bulge, 0.0
