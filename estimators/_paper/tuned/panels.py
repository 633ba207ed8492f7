"""Adaptive Chebyshev panels of the tilted mean μ.

m̂ = y + (σ/a)²(μ − y) has near-steps in the gaps between observations, which a fixed rule would miss. But μ is
monotone and each panel samples both its ends, so a step always shows in the coefficients, and the panel is narrowed.
The gaps say where the steps should be, so few panels are tried in vain.
"""

import math
from typing import NamedTuple

from estimators._numerics.chebyshev import chebyshev_rule
from estimators._numerics.lanes import LANES, Lanes, exp, filled, load, store, total
from estimators._numerics.subroutine import subroutine
from estimators._paper.tuned.cells import BASE, OFFSET, POSITION
from estimators._paper.tuned.tilted import (
    APART,
    EXPONENT,
    TERM,
    TILTED,
    Smoother,
    count_below,
    distance_to_nodes,
    reach_from,
    tilt,
    walk_to,
)
from estimators.arguments import EPSILON, Floats

TERMS = 2 * LANES
_POINTS, _TO_SERIES = chebyshev_rule(TERMS - 1)
_POSITIVE_POINTS = _POINTS[None, LANES:].copy()
# The points are symmetric, so sums of mirrored values give the even terms, and differences the odd ones.
_TO_EVEN_TERMS, _TO_ODD_TERMS = (_TO_SERIES[parity::2, LANES:].T.copy() for parity in (0, 1))

# A panel is a row. μ is its pivot, PIVOT_BASE + PIVOT_OFFSET, plus a series in bandwidths whose even and odd terms
# are apart. TAIL is the size of the last terms, NOISE the rounding, and VARIES is 0 if one node has all the weight.
LOW, HIGH, PIVOT_BASE, PIVOT_OFFSET, TAIL, NOISE, VARIES, EVEN = range(8)
ODD, AT_NODES = EVEN + LANES, EVEN + TERMS

TAIL_SHARE = 1 / 8
"""The error of interpolation oscillates, so its integral over any part of a panel is under this × tail × radius."""

_WIDEST = 5.0
"""Bandwidths, among dense data."""
_ELLIPSE = 1.4
"""The major axis over the width. With no pole inside that ellipse, each term is 2.38 times smaller: 2e-12 in all."""
_NEIGHBOURS = 1.5
"""Bandwidths by which the observations behind a gap's two ends widen it, in effect."""
_NARROW_GAP = 0.3
"""Bandwidths. The poles of a narrower gap are too far off to limit a panel."""
_STEEPEST = 300.0
"""The most that an exponent may change from a panel's centre to its end, so that no product overflows."""


class Accuracy(NamedTuple):
    """What one panel may err by, for μ in bandwidths."""

    value: float
    """Anywhere, which serves windows shorter than the panel."""
    integral: float
    """Over any part, with y in bandwidths."""


@subroutine()
def cover(
    smoother: Smoother, accuracy: Accuracy, origin: float, low: float, high: float, scratch: Floats, panels: Floats
) -> int:
    """Write ascending panels for origin + [low, high], and return their number.

    Return 0 if `scratch` is too short, and −1 if `panels` is.
    """
    nodes, bandwidth, count = smoother.nodes, smoother.bandwidth, 0
    scale = min(bandwidth, high - low)
    # Dropping a share e^−cut of the weight changes log f̂, which is the integral of μ, by as much.
    cut = -math.log(max(min(accuracy.integral, accuracy.value), EPSILON**2) / 8)
    right = count_below(nodes[POSITION], nodes.shape[1] - LANES, origin + low)
    while low < high:
        if count == len(panels):
            return -1
        right = walk_to(nodes, right, origin + low)
        finest = 4 * EPSILON * (abs(low) + scale)
        width = max(_planned_width(nodes, right, origin, low, bandwidth, cut), finest)
        while True:
            panels[count, LOW], panels[count, HIGH] = low, min(low + width, high)
            width = min(width, high - low)
            excess = _interpolate(smoother, accuracy, cut, origin, right, width <= finest, scratch, panels, count)
            if excess < 0:
                return 0
            if excess <= 1 or width <= finest:
                break
            # Once the series converges, its tail goes roughly as the width to the power TERMS/2.
            width = max(width * max(0.9 * excess ** (-2 / TERMS), 0.5), finest)
        count, low = count + 1, panels[count, HIGH]
    return count


@subroutine()
def _planned_width(nodes: Floats, right: int, origin: float, low: float, bandwidth: float, cut: float) -> float:
    """Guess how far a panel can go from `low`, below which `right` nodes lie. Only speed depends on the guess.

    In a gap of G bandwidths μ is nearly a logistic curve, with poles π/G on either side of the real line.
    """
    count, inverse = nodes.shape[1] - LANES, 1 / bandwidth
    width = max(_WIDEST, 0.8 * distance_to_nodes(nodes, right, origin + low) * inverse)
    # Start from the last gap whose middle is behind.
    is_past = 0 < right < count and nodes[POSITION, right - 1] + nodes[POSITION, right] < 2 * (origin + low)
    flat_behind, first = True, max(right - 2 + is_past, 0)
    after = (nodes[BASE, first] - origin) + nodes[OFFSET, first]
    for j in range(first + 1, count):
        before, after = after, (nodes[BASE, j] - origin) + nodes[OFFSET, j]
        # `low` comes off last, since the ends of a huge gap would swallow it.
        gap, middle = (after - before) * inverse, ((before + after) / 2 - low) * inverse
        if flat_behind:
            # A step is over once it is this far off, for neighbours of like weight.
            flat = abs(middle) - (cut + 2) / gap
            if middle > 0 and flat * gap > 2:
                return float(flat * bandwidth)
            flat_behind = middle < 0 and flat > -1 / gap
            if flat_behind:
                continue
        if (before - low) * inverse > width:
            break
        if gap > _NARROW_GAP:
            height = math.pi / (gap + _NEIGHBOURS)
            width = min(width, 2 * (_ELLIPSE * math.sqrt(middle**2 + height**2) - middle) / (_ELLIPSE**2 - 1))
    return math.inf if flat_behind else width * bandwidth


@subroutine("contract")
def _interpolate(
    smoother: Smoother,
    accuracy: Accuracy,
    cut: float,
    origin: float,
    below_low: int,
    is_finest: bool,
    scratch: Floats,
    panels: Floats,
    index: int,
) -> float:
    """Fill in a panel whose ends are set. Return its tail over what is allowed, or −1 if the scratch is too short."""
    nodes, bandwidth, low, high = smoother.nodes, smoother.bandwidth, panels[index, LOW], panels[index, HIGH]
    centre, radius = (low + high) / 2, (high - low) / (2 * bandwidth)
    left, middle, right = origin + low, origin + centre, origin + high
    below_middle = walk_to(nodes, below_low, middle)
    from_left = distance_to_nodes(nodes, below_low, left)
    from_right = distance_to_nodes(nodes, walk_to(nodes, below_middle, right), right)
    distance = max(from_left, from_right, distance_to_nodes(nodes, below_middle, middle))
    wide_cut = cut + math.log(smoother.size)
    left -= reach_from(smoother, left, from_left, wide_cut)
    right += reach_from(smoother, right, from_right, wide_cut)
    found = tilt(smoother, origin, centre, below_middle, left, right, distance, scratch)
    if not found.nodes:
        return -1.0

    start, stop, least = 0, found.nodes - 1, -cut - math.log(found.mass / found.weight)
    while start < stop and scratch[EXPONENT, start] - scratch[APART, start] * radius < least:
        start += 1
    while start < stop and scratch[EXPONENT, stop] + scratch[APART, stop] * radius < least:
        stop -= 1
    spread = max(-scratch[APART, start], scratch[APART, stop])
    steep = not spread * radius < _STEEPEST
    panels[index, PIVOT_BASE], panels[index, PIVOT_OFFSET] = found.base, found.offset
    if start == stop or steep:
        # A step that is narrower than the rounding of y stays unresolved, and counts as noise.
        panels[index, TAIL] = panels[index, VARIES] = 0.0
        panels[index, NOISE] = spread
        if not math.isfinite(spread * radius):  # The gap overflows float64, which the caller reports.
            panels[index, PIVOT_OFFSET] = math.nan
            return 0.0
        return math.inf if steep and not is_finest else 0.0

    points = load(_POSITIVE_POINTS, 0, 0) * radius
    above = below = above_sum = below_sum = filled(0.0)
    for j in range(start, stop + 1):
        apart, weight = scratch[APART, j], scratch[TILTED, j]
        growth = exp(points * apart)
        decay = 1 / growth
        above, above_sum = above + weight * growth, above_sum + (weight * apart) * growth
        below, below_sum = below + weight * decay, below_sum + (weight * apart) * decay
    above, below = above_sum / above, below_sum / below
    store(panels, index, EVEN, _transformed(_TO_EVEN_TERMS, above + below, scratch))
    store(panels, index, ODD, _transformed(_TO_ODD_TERMS, above - below, scratch))

    tail = max(abs(panels[index, ODD - 1]), abs(panels[index, AT_NODES - 1]), abs(panels[index, AT_NODES - 2]))
    rise = 2 * abs(total(load(panels, index, ODD)))
    rounding = 4 * EPSILON * (1 + rise + abs(panels[index, EVEN]))
    # The panel's centre is rounded, which blurs a steep μ.
    blur = EPSILON * (abs(centre) / bandwidth + radius) * rise / radius
    panels[index, TAIL], panels[index, NOISE], panels[index, VARIES] = tail, rounding + blur, 1.0
    return float(tail / max(accuracy.value, accuracy.integral / (TAIL_SHARE * radius), 4 * rounding))


@subroutine("contract")
def _transformed(matrix: Floats, values: Lanes, scratch: Floats) -> Lanes:
    store(scratch, TERM, 0, values)
    sums = others = filled(0.0)
    for j in range(0, LANES, 2):
        sums, others = (
            sums + load(matrix, j, 0) * scratch[TERM, j],
            others + load(matrix, j + 1, 0) * scratch[TERM, j + 1],
        )
    return sums + others


@subroutine("contract")
def series_at(panels: Floats, index: int, x: Lanes) -> Lanes:
    """Sum a panel's series by Clenshaw's recurrence, which its even and its odd terms both obey in T_2(x)."""
    twice = 4 * x * x - 2
    even = odd = even_before = odd_before = filled(0.0)
    for k in range(LANES - 1, -1, -1):
        even, even_before = twice * even + (panels[index, EVEN + k] - even_before), even
        odd, odd_before = twice * odd + (panels[index, ODD + k] - odd_before), odd
    return (even - 0.5 * twice * even_before) + x * (odd - odd_before)
