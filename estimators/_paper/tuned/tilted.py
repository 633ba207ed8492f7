"""The sample, reweighted by a Gaussian kernel at y.

The kernel density estimate is the marginal of a prior with an atom at each observation, under noise of sd a. If μ and
c_k are that posterior's mean and cumulants, then f̂′/f̂ = (μ − y)/a², and (log f̂)^(k) = c_k/a^2k − [k = 2]/a².
"""

import math
from typing import NamedTuple

import numpy as np

from estimators._mixture.kernel import (
    CENTRES,
    LOG_SQRT_TWO_PI,
    SCRATCH_ROWS,
    VARIANCES,
    WEIGHTS,
    exponentiate,
    mixture_cumulants,
)
from estimators._numerics.compiled import compiled
from estimators._paper.tuned.cells import BASE, OFFSET, POSITION, WEIGHT, fine_nodes
from estimators.arguments import EPSILON, Floats

# Further from the data than this many bandwidths, the tilt is too steep for the cells' nodes.
CELL_REACH = 4.0


class Smoother(NamedTuple):
    nodes: Floats
    centres: Floats
    moments: Floats
    width: float
    bandwidth: float
    sigma: float
    size: float


@compiled
def tilted_cumulants(smoother: Smoother, base: float, offset: float, out: Floats) -> tuple[float, float, float]:
    """Write c_k/a^k at y = base + offset to `out`.

    Return μ as a base and an offset, and then log f̂.
    """
    nodes, bandwidth, y = smoother.nodes, smoother.bandwidth, base + offset
    count = nodes.shape[1]
    right = _count_below(nodes[POSITION], count, y)
    distance = min(abs(y - nodes[POSITION, max(right - 1, 0)]), abs(y - nodes[POSITION, min(right, count - 1)]))
    # Terms are dropped once they are below rounding even if all n lie there, with their leverage on the highest order.
    leverage = (4 + 2 * distance / bandwidth) * max(1.0, smoother.sigma / bandwidth)
    cut = math.log(smoother.size / EPSILON) + len(out) * math.log(leverage)
    reach = math.hypot(distance, bandwidth * math.sqrt(2 * cut))
    reach += 4 * EPSILON * (abs(y) + reach) + smoother.width
    if distance > CELL_REACH * bandwidth:
        start = _count_below(smoother.centres, len(smoother.centres), y - reach)
        stop = _count_below(smoother.centres, len(smoother.centres), y + reach)
        nodes, count = fine_nodes(smoother.centres[start:stop], smoother.moments[start:stop], smoother.width)
        right = _count_below(nodes[POSITION], count, y)
    start, stop = _count_below(nodes[POSITION], count, y - reach), _count_below(nodes[POSITION], count, y + reach)

    scratch, pivot = np.empty((SCRATCH_ROWS, stop - start)), max(right - 1, start)
    if pivot < right < stop:
        _exponents(nodes, right, right + 1, pivot, base, offset, bandwidth, scratch)
        pivot = right if scratch[WEIGHTS, 0] > 0 else pivot
    level = _exponents(nodes, start, stop, pivot, base, offset, bandwidth, scratch)
    exponentiate(scratch[WEIGHTS], stop - start)
    weights = nodes[WEIGHT, start:stop]
    for j in range(len(weights)):
        scratch[WEIGHTS, j] *= weights[j]
        scratch[VARIANCES, j] = 0.0
    total = mixture_cumulants(scratch, stop - start, out)
    log_density = level + math.log(total / (smoother.size * bandwidth)) - LOG_SQRT_TWO_PI
    return nodes[BASE, pivot], nodes[OFFSET, pivot] + out[0] * bandwidth, log_density


@compiled
def _count_below(ascending: Floats, count: int, value: float) -> int:
    low = 0
    while count > 1:
        half = count // 2
        low, count = low + half * (ascending[low + half - 1] < value), count - half
    return low + int(ascending[low] < value)


@compiled
def _exponents(
    nodes: Floats, start: int, stop: int, pivot: int, base: float, offset: float, bandwidth: float, scratch: Floats
) -> float:
    """Write each node's distance from the pivot and its kernel exponent less the pivot's; return the pivot's own.

    The difference of squares is factored, and the sum of the two distances to y compensated, because in the middle of
    a wide gap that sum cancels and its error is multiplied by the gap.
    """
    bases, offsets, inverse = nodes[BASE, start:stop], nodes[OFFSET, start:stop], 1 / bandwidth
    pivot_base, pivot_offset = nodes[BASE, pivot], nodes[OFFSET, pivot]
    pivot_head, pivot_tail = _exact_difference(pivot_base, base)
    pivot_tail += pivot_offset - offset
    centres, exponents = scratch[CENTRES], scratch[WEIGHTS]
    for j in range(len(bases)):
        head, tail = _exact_difference(bases[j], base)
        apart = ((bases[j] - pivot_base) + (offsets[j] - pivot_offset)) * inverse
        centres[j] = apart
        exponents[j] = -0.5 * apart * (((head + pivot_head) + (tail + (offsets[j] - offset) + pivot_tail)) * inverse)
    return -0.5 * float((pivot_head + pivot_tail) * inverse) ** 2


@compiled
def _exact_difference(left: float, right: float) -> tuple[float, float]:
    """Knuth's two-sum: the rounded difference, and what the rounding lost."""
    head = left - right
    taken = left - head
    return head, (left - (head + taken)) + (taken - right)


@compiled
def kde_rows(smoother: Smoother, base: Floats, offset: Floats, out: Floats) -> None:
    """Write log f̂, κ̂_1 − y, κ̂_2, … at each y = base + offset to a row of `out`."""
    order, sigma = out.shape[1] - 1, smoother.sigma
    cumulants, ratio = np.empty(order), sigma / smoother.bandwidth
    for i in range(len(base)):
        mean_base, mean_offset, out[i, 0] = tilted_cumulants(smoother, base[i], offset[i], cumulants)
        out[i, 1] = ratio * ratio * ((mean_base - base[i]) + (mean_offset - offset[i]))
        unit = sigma * ratio
        for k in range(2, order + 1):
            unit *= sigma * ratio
            out[i, k] = unit * (cumulants[k - 1] - 1) + sigma * sigma if k == 2 else unit * cumulants[k - 1]
