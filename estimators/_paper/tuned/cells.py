"""A second compression: ten Gauss nodes for each cell one bandwidth wide."""

import math

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.compiled import compiled, in_threads
from estimators._numerics.lanes import LANES, Lanes, filled, if_less, load, store, total
from estimators._numerics.subroutine import subroutine
from estimators._summary.bins import Bins
from estimators._summary.nodes import bin_rule
from estimators.arguments import EPSILON, Floats

# A node stands at BASE + OFFSET, so that data far from zero lose no digits. POSITION, their sum, is for searching.
# COMPRESSED is 1 for a cell's node and 0 for a bin's own. LANES unused columns follow the last node.
NODE_ROWS = 5
POSITION, BASE, OFFSET, WEIGHT, COMPRESSED = range(NODE_ROWS)

CELL_NODES = 10
_LEAST_BINS = 16
"""A cell with no more than these saves less than its compression costs."""
_BLOCK = 1 << 18
_MOST_SWEEPS = 60
"""Of the QL iteration for one eigenvalue, which takes about three."""

# The rows that hold one cell: its bins' nodes, their weights, and two successive orthogonal polynomials there.
_X, _W, _CURRENT, _PREVIOUS = range(4)
# The first rows of the Jacobi matrices and of their eigenvectors' first entries. Each cell has a column.
_DIAGONAL, _BESIDE, _FIRST, _JACOBI_ROWS = range(0, 4 * CELL_NODES, CELL_NODES)


def cell_nodes(bins: Bins, width: float, bandwidth: float) -> Floats:
    def work(part: slice) -> Floats:
        return _compress(bins.centres[part], bins.moments[part], width, bandwidth)

    *others, last = in_threads(work, len(bins), block=_BLOCK)
    return np.hstack([*(nodes[:, :-LANES] for nodes in others), last]) if others else last


@subroutine()
def own_nodes(centres: Floats, moments: Floats, start: int, stop: int, width: float, nodes: Floats, count: int) -> int:
    """Write the nodes of these bins, at most two each, after the first `count` nodes. Return the new count."""
    for j in range(start, stop):
        size, first = moments[j, 0], moments[j, 1]
        if size == 1:
            count = _append(nodes, count, centres[j], first * width, 1.0, 0.0)
            continue
        lower, upper, lower_weight, upper_weight = bin_rule(size, first, moments[j, 2], moments[j, 3])
        count = _append(nodes, count, centres[j], lower * width, lower_weight, 0.0)
        if upper_weight:
            count = _append(nodes, count, centres[j], upper * width, upper_weight, 0.0)
    return count


@subroutine()
def _append(nodes: Floats, count: int, base: float, offset: float, weight: float, compressed: float) -> int:
    nodes[POSITION, count], nodes[BASE, count], nodes[OFFSET, count] = base + offset, base, offset
    nodes[WEIGHT, count], nodes[COMPRESSED, count] = weight, compressed
    return count + 1


@compiled
def _compress(centres: Floats, moments: Floats, width: float, bandwidth: float) -> Floats:
    starts, stops = np.empty((2, len(centres) // _LEAST_BINS + 1), np.int64)
    cells, widest, most_loose = _find_cells(centres, moments, bandwidth, starts, stops)
    jacobi, masses = np.zeros((_JACOBI_ROWS, cells + LANES)), np.empty(cells)
    scratch = np.empty((4, 2 * widest + LANES))
    for cell in range(cells):
        start, size = starts[cell], stops[cell] - starts[cell]
        count = _scaled_nodes(centres[start:], moments[start:], size, width, bandwidth, scratch)
        masses[cell] = _jacobi_matrix(scratch, count, jacobi, cell)
    for cell in range(0, cells, LANES):
        _diagonalise(jacobi, cell)

    # Golub and Welsch: the nodes are the Jacobi matrix's eigenvalues, and its eigenvectors give the weights.
    nodes, count, done = np.empty((NODE_ROWS, CELL_NODES * cells + most_loose + LANES)), 0, 0
    for cell in range(cells):
        count, done = own_nodes(centres, moments, done, starts[cell], width, nodes, count), stops[cell]
        for k in range(CELL_NODES):
            offset, weight = jacobi[_DIAGONAL + k, cell] * bandwidth, masses[cell] * jacobi[_FIRST + k, cell] ** 2
            count = _append(nodes, count, centres[starts[cell]], offset, weight, 1.0)
    count = own_nodes(centres, moments, done, len(centres), width, nodes, count)
    for row in range(NODE_ROWS):
        store(nodes, row, count, filled(0.0))
    if count + LANES == nodes.shape[1]:
        return nodes
    return nodes[:, : count + LANES].copy()


@subroutine()
def _find_cells(
    centres: Floats, moments: Floats, bandwidth: float, starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> tuple[int, int, int]:
    """Mark the runs of bins to compress. Return their number, the longest, and the most nodes that the rest need."""
    cells = widest = most_loose = start = 0
    while start < len(centres):
        stop = start + _LEAST_BINS
        if stop >= len(centres) or not centres[stop] - centres[start] < bandwidth:
            most_loose, start = most_loose + 1 + (moments[start, 0] != 1), start + 1
            continue
        for stride in (32, 1):
            while stop + stride < len(centres) and centres[stop + stride] - centres[start] < bandwidth:
                stop += stride
        starts[cells], stops[cells] = start, stop + 1
        cells, widest, start = cells + 1, max(widest, stop + 1 - start), stop + 1
    return cells, widest, most_loose


@subroutine()
def _scaled_nodes(centres: Floats, moments: Floats, size: int, width: float, bandwidth: float, scratch: Floats) -> int:
    """Write the nodes of the first `size` bins, in bandwidths from the first, and return their number."""
    base, inverse = centres[0], 1 / bandwidth
    x, weights, upper_x, upper_weights = scratch[_X], scratch[_W], scratch[_CURRENT], scratch[_PREVIOUS]
    # The moments are transposed first, as gathers are slow. Running on past the cell spares a slow remainder.
    padded = min(-(-size // LANES) * LANES, len(centres))
    for j in range(padded):
        x[j], weights[j], upper_x[j], upper_weights[j] = moments[j, 0], moments[j, 1], moments[j, 2], moments[j, 3]
    for j in range(padded):
        lower, upper, weights[j], upper_weights[j] = bin_rule(x[j], weights[j], upper_x[j], upper_weights[j])
        x[j], upper_x[j] = (centres[j] - base + lower * width) * inverse, (centres[j] - base + upper * width) * inverse
    count = size
    for j in range(size):
        x[np.uint64(count)], weights[np.uint64(count)] = upper_x[j], upper_weights[j]
        count += upper_weights[j] != 0
    store(scratch, _X, count, filled(0.0))
    store(scratch, _W, count, filled(0.0))
    return count


@subroutine("contract")
def _jacobi_matrix(scratch: Floats, count: int, jacobi: Floats, cell: int) -> float:
    """Run Stieltjes' recurrence, one pass for each orthogonal polynomial, and return the total weight."""
    squares = firsts = filled(0.0)
    for j in range(0, count, LANES):
        store(scratch, _CURRENT, j, filled(1.0))
        store(scratch, _PREVIOUS, j, filled(0.0))
        squares, firsts = squares + load(scratch, _W, j), firsts + load(scratch, _W, j) * load(scratch, _X, j)
    mass = square = float(total(squares))
    centre, ratio = total(firsts) / mass, 0.0
    jacobi[_DIAGONAL, cell] = centre
    for k in range(1, CELL_NODES):
        squares = firsts = filled(0.0)
        for j in range(0, count, LANES):
            x, current = load(scratch, _X, j), load(scratch, _CURRENT, j)
            following = (x - centre) * current - ratio * load(scratch, _PREVIOUS, j)
            store(scratch, _PREVIOUS, j, current)
            store(scratch, _CURRENT, j, following)
            term = load(scratch, _W, j) * following * following
            squares, firsts = squares + term, firsts + term * x
        ratio, square = total(squares) / square, total(squares)
        if not ratio > EPSILON**2:  # The values agree to rounding with k nodes, so the others get no weight.
            for rest in range(k, CELL_NODES):
                jacobi[_DIAGONAL + rest, cell] = centre
            break
        centre = total(firsts) / square
        jacobi[_DIAGONAL + k, cell], jacobi[_BESIDE + k - 1, cell] = centre, math.sqrt(ratio)
    return mass


@subroutine("contract")
def _diagonalise(jacobi: Floats, cell: int) -> None:
    """Find ascending eigenvalues and each eigenvector's first entry, for LANES cells at once.

    This is QL with explicit shifts, which passes through a matrix that has split. LAPACK would take most of a fit.
    """
    store(jacobi, _FIRST, cell, filled(1.0))
    for low in range(CELL_NODES - 1):
        for _ in range(_MOST_SWEEPS):
            beside = load(jacobi, _BESIDE + low, cell)
            if total(if_less(EPSILON / 4, abs(beside), 1.0, 0.0)) == 0:
                break
            top = load(jacobi, _DIAGONAL + low, cell)
            half_gap = (load(jacobi, _DIAGONAL + low + 1, cell) - top) * 0.5
            move = beside * beside / (abs(half_gap) + math.sqrt(half_gap * half_gap + beside * beside) + EPSILON**2)
            _sweep(jacobi, cell, low, if_less(half_gap, 0.0, top + move, top - move))
    for last in range(CELL_NODES - 1, 0, -1):
        for k in range(last):
            left, right = load(jacobi, _DIAGONAL + k, cell), load(jacobi, _DIAGONAL + k + 1, cell)
            for row in (_DIAGONAL + k, _FIRST + k):
                this, following = load(jacobi, row, cell), load(jacobi, row + 1, cell)
                store(jacobi, row, cell, if_less(right, left, following, this))
                store(jacobi, row + 1, cell, if_less(right, left, this, following))


@subroutine("contract")
def _sweep(jacobi: Floats, cell: int, low: int, shift: Lanes) -> None:
    """Rotate from the last row up to row `low`, as EISPACK's tql2 does."""
    pivot, cosine, sine = load(jacobi, _DIAGONAL + CELL_NODES - 1, cell) - shift, filled(1.0), filled(0.0)
    for i in range(CELL_NODES - 2, low - 1, -1):
        beside, diagonal = load(jacobi, _BESIDE + i, cell), load(jacobi, _DIAGONAL + i, cell) - shift
        along, lower = cosine * beside, cosine * pivot
        radius = math.sqrt(pivot * pivot + beside * beside)
        store(jacobi, _BESIDE + i + 1, cell, sine * radius)
        inverse = 1 / radius
        sine, cosine = (
            if_less(EPSILON**4, radius, beside * inverse, 0.0),
            if_less(EPSILON**4, radius, pivot * inverse, 1.0),
        )
        pivot = cosine * diagonal - sine * along
        store(jacobi, _DIAGONAL + i + 1, cell, shift + (lower + sine * (cosine * along + sine * diagonal)))
        this, following = load(jacobi, _FIRST + i, cell), load(jacobi, _FIRST + i + 1, cell)
        store(jacobi, _FIRST + i, cell, cosine * this - sine * following)
        store(jacobi, _FIRST + i + 1, cell, sine * this + cosine * following)
    store(jacobi, _BESIDE + low, cell, sine * pivot)
    store(jacobi, _DIAGONAL + low, cell, shift + cosine * pivot)
