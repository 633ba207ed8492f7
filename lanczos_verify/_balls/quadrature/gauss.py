"""Gauss–Legendre quadrature on one panel, with a proved error.

If |f| ≤ M inside the ellipse with foci ±1 whose semi-axes sum to ρ, the rule with n ≥ 2 nodes is wrong by at most
64 M / (15 (ρ − 1) ρ^(2n − 1)).
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb, ctx

from ..precision import working
from .arithmetic import Points
from .cells import BoundedPanel, Likelihood
from .intervals import INFINITY

ELLIPSES = (2.75, 4.5, 10, 64, 4096)
# A bound costs about as much as ten nodes, so a short rule is not worth improving.
WORTH_A_TRY, WORTH_STRIPS = 24, 128
# Upright strips that cover an ellipse, as (centre, half-width, height) in units of its semi-axes.
STRIPS = ((-0.875, 0.125, 0.67), (0.875, 0.125, 0.67), (-0.5, 0.25, 0.97), (0.5, 0.25, 0.97), (0, 0.25, 1))


@dataclass(frozen=True)
class Rule:
    """A number of nodes whose error is at most `error`, by a bound on an ellipse of half-length `reach`."""

    nodes: int
    error: arb
    reach: arb


def choose_rule(panel: BoundedPanel, likelihood: Likelihood | None, tolerance: arb, order: int) -> Rule | None:
    """Return the cheapest rule found that meets the tolerance, or None if halving the panel would be cheaper."""
    best, most = None, 24 + 0.42 * ctx.prec
    for size in ELLIPSES:
        rho = arb(size)
        reach, height = (panel.half * (rho + sign / rho) / 2 for sign in (1, -1))
        largest = panel.largest(panel.middle, reach, height, likelihood)
        if largest == INFINITY and (best is None or best.nodes > WORTH_STRIPS):
            largest = _over_strips(panel, reach, height, likelihood)
        if largest == INFINITY:
            break
        constant = error_constant(largest, panel.half, rho)
        needed = float((constant / tolerance).log()) / (2 * math.log(size)) if constant > tolerance else 0
        if needed > (best.nodes if best else 2 * most):
            break
        # A moment's power of x uses up one degree of the rule for each order.
        nodes = rounded_up(needed + min(order, 16) / 2)
        previous, best = best, Rule(nodes, (constant / rho ** (2 * nodes)).upper(), reach)
        if nodes <= WORTH_A_TRY or (previous and nodes > 0.85 * previous.nodes):
            best = previous if previous and previous.nodes < nodes else best
            break
    return best if best and best.nodes <= most else None


def weighted_nodes(panel: BoundedPanel, likelihood: Likelihood | None, count: int) -> tuple[Any, Any]:
    """Return the nodes as values of the prior's variable, and their weights times the integrand."""
    nodes, weights = legendre(count)
    points = Points(nodes * panel.half + panel.middle)
    positions, values = points(panel.position), weights * panel.half * points(panel.formula)
    return positions, values * likelihood.at(positions) if likelihood else values


def _over_strips(panel: BoundedPanel, reach: arb, height: arb, likelihood: Likelihood | None) -> arb:
    largest = arb(0)
    for centre, half, top in STRIPS:
        largest = max(largest, panel.largest(panel.middle + centre * reach, half * reach, top * height, likelihood))
        if largest == INFINITY:
            break
    return largest


def rounded_up(count: float) -> int:
    """Keep to four even sizes an octave, so that rules are reused."""
    spacing = max(2, 2 ** (int(count).bit_length() - 3))
    return int(max(1, math.ceil(count / spacing)) * spacing)


def legendre(count: int) -> tuple[Any, Any]:
    """Return an even number of nodes on (−1, 1), in order, and their weights."""
    return _legendre(count, -(-ctx.prec // 128) * 128)


def error_constant(largest: arb, half: arb, rho: arb) -> arb:
    """Return C such that n nodes on a panel of this half-width are wrong by at most C / ρ^2n."""
    return 64 * largest * half * rho / (15 * (rho - 1))


@lru_cache(maxsize=256)
def _legendre(count: int, bits: int) -> tuple[Any, Any]:
    with working(bits):
        nodes, weights = zip(
            *(arb.legendre_p_root(count, index, weight=True) for index in range(count // 2)), strict=True
        )
        return np.array([*(-node for node in nodes), *nodes[::-1]]), np.array([*weights, *weights[::-1]])
