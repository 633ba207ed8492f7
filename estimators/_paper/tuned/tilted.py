"""The sample, reweighted by a Gaussian kernel at y.

The kernel density estimate is the marginal of a prior with an atom at each observation, under noise of sd a. If μ and
c_k are that posterior's mean and cumulants, then f̂′/f̂ = (μ − y)/a², and (log f̂)^(k) = c_k/a^2k − [k = 2]/a².
"""

import math
from typing import NamedTuple

import numpy as np

from estimators._mixture.kernel import LOG_SQRT_TWO_PI
from estimators._numerics.compiled import compiled
from estimators._numerics.lanes import LANES, Lanes, exp, filled, first_lanes, if_less, load, store, total
from estimators._numerics.subroutine import inlined, subroutine
from estimators._paper.tuned.cells import BASE, COMPRESSED, NODE_ROWS, OFFSET, POSITION, WEIGHT, own_nodes
from estimators.arguments import EPSILON, Floats

CELL_REACH = 4.0
"""Further from the data than this many bandwidths, the tilt is too steep for the cells' nodes."""

# Scratch starts with rows for the bins' own nodes. Then come, for each node in reach, its distance from the pivot in
# bandwidths, its kernel's exponent less the pivot's, its weight times that exponential, and a row for products.
APART, EXPONENT, TILTED, TERM, SCRATCH_ROWS = range(NODE_ROWS, NODE_ROWS + 5)
FIRST_SCRATCH = 512
_UNDERFLOW = -708.0


class Smoother(NamedTuple):
    nodes: Floats
    centres: Floats
    moments: Floats
    width: float
    bandwidth: float
    sigma: float
    size: float


class Tilt(NamedTuple):
    nodes: int
    """How many were written to the scratch, or 0 if it is too short."""
    base: float
    offset: float
    """The pivot, which is the nearest node, stands at base + offset."""
    weight: float
    """The pivot's own."""
    exponent: float
    """Of the pivot's kernel."""
    mass: float
    """The weight in reach."""


@compiled
def kde_rows(smoother: Smoother, base: Floats, offset: Floats, out: Floats) -> None:
    """Write log f̂, κ̂_1 − y, κ̂_2, … at each y = base + offset to a row of `out`."""
    done, columns, series = 0, FIRST_SCRATCH, np.empty((2, out.shape[1]))
    while done < len(base):
        done = _fill_rows(smoother, base, offset, done, np.empty((SCRATCH_ROWS, columns)), series, out)
        columns *= 4


@subroutine("contract")
def _fill_rows(
    smoother: Smoother, base: Floats, offset: Floats, start: int, scratch: Floats, series: Floats, out: Floats
) -> int:
    """Return the first row for which the scratch is too short."""
    nodes, bandwidth, sigma = smoother.nodes, smoother.bandwidth, smoother.sigma
    order, ratio, cumulants = out.shape[1] - 1, sigma / bandwidth, series[1]
    least_cut, y, right = math.log(smoother.size / EPSILON), math.nan, 0
    for i in range(start, len(base)):
        previous, y = y, base[i] + offset[i]
        is_near = abs(y - previous) < CELL_REACH * bandwidth
        right = walk_to(nodes, right, y) if is_near else count_below(nodes[POSITION], nodes.shape[1] - LANES, y)
        distance = distance_to_nodes(nodes, right, y)
        # Terms are dropped once below rounding even if all n lie there, with their leverage on the highest order.
        cut = least_cut + order * math.log((4 + 2 * distance / bandwidth) * max(1.0, ratio))
        reach = reach_from(smoother, y, distance, cut)
        found = tilt(smoother, base[i], offset[i], right, y - reach, y + reach, distance, scratch)
        if not found.nodes:
            return i
        weight = _cumulants(scratch, found.nodes, series[0], cumulants)
        out[i, 0] = found.exponent + math.log(weight / (smoother.size * bandwidth)) - LOG_SQRT_TWO_PI
        out[i, 1] = ratio * ratio * ((found.base - base[i]) + (found.offset + cumulants[1] * bandwidth - offset[i]))
        unit = sigma * ratio
        for k in range(2, order + 1):
            unit *= sigma * ratio
            out[i, k] = unit * (cumulants[k] - 1) + sigma * sigma if k == 2 else unit * cumulants[k]
    return len(base)


@subroutine("contract")
def _cumulants(scratch: Floats, count: int, moments: Floats, cumulants: Floats) -> float:
    """Write c_k/a^k to cumulants[k], with the mean measured from the pivot. Return the total tilted weight."""
    weights = firsts = filled(0.0)
    for j in range(0, count, LANES):
        weights, firsts = (
            weights + load(scratch, TILTED, j),
            firsts + load(scratch, TILTED, j) * load(scratch, APART, j),
        )
    weight = float(total(weights))
    mean = cumulants[1] = total(firsts) / weight
    for k in range(2, len(cumulants)):
        sums = filled(0.0)
        for j in range(0, count, LANES):
            centred = load(scratch, APART, j) - mean
            term = centred * (load(scratch, TERM, j) if k > 2 else load(scratch, TILTED, j) * centred)
            store(scratch, TERM, j, term)
            sums = sums + term
        # κ_k = μ_k − Σ_i C(k − 1, i − 1) κ_i μ_(k−i), in which the mean takes no part.
        cumulants[k] = moments[k] = total(sums) / weight
        binomial = 1.0
        for i in range(2, k - 1):
            binomial *= (k - i + 1) / (i - 1)
            cumulants[k] -= binomial * cumulants[i] * moments[k - i]
    return weight


@subroutine()
def count_below(ascending: Floats, count: int, value: float) -> int:
    low = 0
    while count > 1:
        half = count >> 1
        low, count = low + half * (ascending[np.uint64(low + half - 1)] < value), count - half
    return low + int(ascending[low] < value)


@subroutine()
def walk_to(nodes: Floats, index: int, value: float) -> int:
    """Return the number of nodes below `value`, which should be near `index`."""
    count = nodes.shape[1] - LANES
    while index > 0 and not nodes[POSITION, index - 1] < value:
        index = max(index - LANES, 0)
    while True:
        below = int(total(first_lanes(count - index, if_less(load(nodes, POSITION, index), value, 1.0, 0.0), 0.0)))
        index += below
        if below < LANES:
            return index


@subroutine()
def distance_to_nodes(nodes: Floats, right: int, y: float) -> float:
    """`right` nodes lie below y."""
    left, right = max(right - 1, 0), min(right, nodes.shape[1] - LANES - 1)
    return float(min(abs(y - nodes[POSITION, left]), abs(y - nodes[POSITION, right])))


@subroutine()
def reach_from(smoother: Smoother, y: float, distance: float, cut: float) -> float:
    """Return at least the distance from y at which the kernel is e^−cut of that at the nearest node."""
    margin = 2 * cut * smoother.bandwidth**2
    reach = math.sqrt(distance * distance + margin) if distance < 1e150 else distance
    return reach + 4 * EPSILON * (abs(y) + reach) + smoother.width


@subroutine()
def tilt(
    smoother: Smoother,
    base: float,
    offset: float,
    right: int,
    low: float,
    high: float,
    distance: float,
    scratch: Floats,
) -> Tilt:
    """Reweight the nodes in [low, high] at base + offset, below which `right` nodes lie.

    They must serve points as far as `distance` from the data.
    """
    nodes, centres = smoother.nodes, smoother.centres
    start, stop = walk_to(nodes, right, low), walk_to(nodes, right, high)
    if distance > CELL_REACH * smoother.bandwidth and _any_compressed(nodes, start, stop):
        start, stop = count_below(centres, len(centres), low), count_below(centres, len(centres), high)
        if 2 * (stop - start) + LANES > scratch.shape[1]:
            return Tilt(0, 0.0, 0.0, 0.0, 0.0, 0.0)
        nodes, start, stop = scratch, 0, own_nodes(centres, smoother.moments, start, stop, smoother.width, scratch, 0)
        right = count_below(nodes[POSITION], stop, base + offset)
    if stop - start + LANES > scratch.shape[1]:
        return Tilt(0, 0.0, 0.0, 0.0, 0.0, 0.0)

    pivot, inverse = max(right - 1, start), 1 / smoother.bandwidth
    if pivot < right < stop:
        between = _distances(
            nodes[BASE, right], nodes[OFFSET, right], nodes[BASE, pivot], nodes[OFFSET, pivot], base, offset
        )
        pivot = right if between < 0 else pivot
    pivot_base, pivot_offset, masses = nodes[BASE, pivot], nodes[OFFSET, pivot], filled(0.0)
    for j in range(start, stop, LANES):
        bases, offsets = load(nodes, BASE, j), load(nodes, OFFSET, j)
        apart = first_lanes(stop - j, ((bases - pivot_base) + (offsets - pivot_offset)) * inverse, 0.0)
        exponents = apart * (_distances(bases, offsets, pivot_base, pivot_offset, base, offset) * (-0.5 * inverse))
        weights = first_lanes(stop - j, load(nodes, WEIGHT, j), 0.0)
        store(scratch, APART, j - start, apart)
        store(scratch, EXPONENT, j - start, exponents)
        store(scratch, TILTED, j - start, if_less(_UNDERFLOW, exponents, weights * exp(exponents), 0.0))
        masses = masses + weights
    exponent = -0.5 * (((pivot_base - base) + (pivot_offset - offset)) * inverse) ** 2
    return Tilt(stop - start, pivot_base, pivot_offset, nodes[WEIGHT, pivot], exponent, total(masses))


@subroutine()
def _any_compressed(nodes: Floats, start: int, stop: int) -> bool:
    flags = filled(0.0)
    for j in range(start, stop, LANES):
        flags = flags + first_lanes(stop - j, load(nodes, COMPRESSED, j), 0.0)
    return bool(total(flags))


@inlined
def _distances(
    bases: Lanes, offsets: Lanes, pivot_base: float, pivot_offset: float, base: float, offset: float
) -> Lanes:
    """Return (node − y) + (pivot − y), compensated: mid-gap it cancels, and the gap multiplies its error."""
    (heads, tails), (head, tail) = _exact_difference(bases, base), _exact_difference(pivot_base, base)
    return ((heads + head) + (tails + tail)) + ((offsets - offset) + (pivot_offset - offset))


@inlined
def _exact_difference(left: Lanes, right: float) -> tuple[Lanes, Lanes]:
    """Knuth's two-sum: the rounded difference, and what the rounding lost."""
    head = left - right
    taken = left - head
    return head, (left - (head + taken)) + (taken - right)
