"""Gauss–Hermite quadrature with a proved error, where a density is analytic for many σ around y.

Let |p| ≤ M within R of y, and let T be p's Taylor polynomial of degree below d. On the real line,
|p − T|(y + u) ≤ 2M(2|u|/R)^d, plus p itself where |u| > R/2. A rule of n nodes is exact for u^k·T if d + k ≤ 2n.
Under both the rule and the noise, the mean of |u|^j is at most (σ√2n)^j for j ≤ 2n.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_series, ctx, fmpz_poly

from ..precision import ball, working
from .arithmetic import Points
from .boxes import Boxes
from .pieces import Piece

NODES = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96)
# Radii to try, in multiples of the least that can serve.
RADII = (1, 8, 2**9, 2**21)


class _Rule(NamedTuple):
    """The k-th moment of u is wrong by at most error·reach^k + outside·cut^k."""

    nodes: int
    error: arb
    reach: arb
    outside: arb
    cut: arb


def log_transforms(piece: Piece, ys: Sequence[arb], sigma: arb, mass: arb, bits: int) -> list[arb_series | None]:
    """Enclose log ∫ e^(tx) φ(y − x) p(x) dx at each y, in order, for which a rule reaches 2^−bits.

    p is the piece's formula on the piece, and anything elsewhere. `mass` bounds its whole integral.
    """
    least = (8 * sigma * math.sqrt(bits)).upper()
    if rule := _choose(piece, ys, sigma, least, mass, bits):
        return [_log_transform(piece, y, sigma, rule) for y in ys]
    if not ys[-1] - ys[0] > least / 4 or len(ys) == 1:
        return [None] * len(ys)
    halves = ys[: len(ys) // 2], ys[len(ys) // 2 :]
    return [series for half in halves for series in log_transforms(piece, half, sigma, mass, bits)]


def _choose(piece: Piece, ys: Sequence[arb], sigma: arb, least: arb, mass: arb, bits: int) -> _Rule | None:
    centre, best = ((ys[0] + ys[-1]) / 2).mid(), None
    half = max(abs(y - centre).upper() for y in ys)
    for multiple in RADII:
        radius = least * multiple
        width = (half + radius).upper()
        if not (ball(piece.lower) < centre - width and centre + width < ball(piece.upper)):
            break
        values = Boxes(centre, width, radius)(piece.formula)
        largest = values.ball.abs_upper() * (abs(values.slope) * width).exp()
        if not largest.is_finite():
            break
        tolerance = min(Points(y)(piece.formula).abs_lower() for y in (ys[0], ys[-1])) * arb(2) ** -bits
        rule = _shortest(largest, radius, sigma, mass, tolerance)
        if rule is None or (best and rule.nodes >= best.nodes):
            break
        best = rule
    return best


def _shortest(largest: arb, radius: arb, sigma: arb, mass: arb, tolerance: arb) -> _Rule | None:
    order, cut = ctx.cap - 1, radius / 2
    outside = mass * (-((cut / sigma) ** 2) / 2).exp() / (sigma * (2 * arb.pi()).sqrt())
    for nodes in NODES:
        # The nodes lie within the cut, and past it |u|^k φ(u) is falling.
        if 2 * nodes > order and sigma * arb(4 * nodes + 2).sqrt() < cut:
            reach = sigma * arb(2 * nodes).sqrt()
            error = 4 * largest * (reach / cut) ** (2 * nodes - order)
            if error * (reach / sigma) ** order + outside * (cut / sigma) ** order < tolerance:
                return _Rule(nodes, error, reach, outside, cut)
    return None


def _log_transform(piece: Piece, y: arb, sigma: arb, rule: _Rule) -> arb_series:
    nodes, weights = _hermite(rule.nodes, -(-ctx.prec // 128) * 128)
    offsets = nodes * sigma
    terms, moments = weights * Points(offsets + y)(piece.formula), []
    for power in range(ctx.cap):
        error = rule.error * rule.reach**power + rule.outside * rule.cut**power
        moments.append((terms.sum() + arb(0, error)) / math.factorial(power))
        terms = terms * offsets
    return arb_series(moments).log() + arb_series([0, y]) if moments[0] > 0 else arb_series([arb.nan()] * ctx.cap)


@lru_cache(maxsize=128)
def _hermite(count: int, bits: int) -> tuple[Any, Any]:
    """Return the nodes and weights for a standard normal law."""
    previous, polynomial = fmpz_poly([1]), fmpz_poly([0, 1])
    for degree in range(1, count):
        previous, polynomial = polynomial, polynomial * fmpz_poly([0, 1]) - degree * previous
    with working(bits + 2 * count):
        nodes = [root.real for root, _ in polynomial.complex_roots()]
        return np.array(nodes), np.array([arb.fac_ui(count) / (count * previous(node)) ** 2 for node in nodes])
