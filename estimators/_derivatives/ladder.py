"""Derivatives of an expensive function, from as few values as a stated accuracy allows.

f is sampled at x, and then a pair at a time at x ± h, with h falling by a fixed ratio. The polynomial through the
latest pairs gives the derivatives. Its error is judged by how well the earlier pairs predicted the newest one, on both
sides, so that a kink shows although it cancels in a central difference.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from estimators._derivatives.black_box import BlackBox
from estimators.arguments import Floats

Sampler: TypeAlias = Callable[[Any, Floats], Floats]
"""Takes the indices of some points, and a row of offsets for each. Returns f at those offsets from the points."""

MOST_PAIRS = 20
"""Fewer evaluations than one window of the full search, which takes over from here."""
PAIRS_IN_USE = 7
"""Besides one for every two orders. Pairs further out have next to no weight."""
SAFETY = 4
"""The noise in two residuals is below a quarter of its usual size about one time in twenty-five."""
PROBE_ROUNDINGS = 1000
"""The probe lies where a slope that is wrong by rtol moves f by this many roundings."""


@dataclass(frozen=True)
class _Steps:
    first: float
    """As a share of the scale."""
    ratio: Fraction
    """Of each step to the one before. Never 1/2, with which a wave that aliases at one step aliases at all before."""


FOR_SLOPES = _Steps(0.3, Fraction(7, 16))
FOR_HIGHER_ORDERS = _Steps(0.6, Fraction(5, 8))
"""Rounding grows as step^-order, so these keep the pairs further from x."""


@dataclass(frozen=True)
class Descent:
    """Values and errors, shaped (orders, points). They are NaN at the points that did not reach the accuracy."""

    value: Floats
    error: Floats

    @property
    def missed(self) -> Any:
        return np.flatnonzero(np.isnan(self.error).any(axis=0))


@np.errstate(all="ignore")
def descend(
    f: BlackBox, sample: Sampler, x: Floats, scale: Floats, orders: Sequence[int], rtol: float, added: Any = 0.0
) -> Descent:
    """Sample f within `scale` of each x until every order's error is below rtol·|derivative + added|."""
    found = Descent(*np.full((2, len(orders), x.size), np.nan))
    added = np.broadcast_to(added, found.value.shape)
    first_pairs, most_in_use = max(orders) // 2 + 3, max(orders) // 2 + PAIRS_IN_USE
    steps = FOR_SLOPES if max(orders) <= 1 else FOR_HIGHER_ORDERS
    rows = np.flatnonzero(scale > 0)
    if not rows.size:
        return found
    step = steps.first * scale[rows] * float(steps.ratio) ** (first_pairs - 1)
    values = sample(rows, np.outer(step, _stencil(first_pairs, steps.ratio).nodes))
    for pairs in range(first_pairs, MOST_PAIRS + 1):
        window = _Window.of(_stencil(values.shape[1] // 2, steps.ratio), values, step, x[rows], f.epsilon)
        value, truncation, rounding = np.array([window.derivative(order) for order in orders]).swapaxes(0, 1)
        error, target = truncation + rounding, rtol * np.abs(value + added[:, rows])
        reached = (error < target).all(axis=0)
        if reached.any():
            offset = np.minimum(PROBE_ROUNDINGS * f.epsilon / rtol * scale[rows], step / 8)[reached]
            reached[reached] = window.take(reached).predicts(offset, sample(rows[reached], offset[:, None])[:, 0])
            found.value[:, rows[reached]], found.error[:, rows[reached]] = value[:, reached], error[:, reached]
        # Rounding only grows as the step falls, but an infinite value at an outer node will drop out.
        hopeless = (np.isfinite(rounding) & (rounding >= target) & (truncation <= 2 * SAFETY * rounding)).any(axis=0)
        going = ~reached & ~hopeless & np.isfinite(values[:, 0])
        rows, step, values = rows[going], step[going] * float(steps.ratio), values[going]
        if not rows.size or pairs == MOST_PAIRS:
            break
        newest = sample(rows, np.outer(step, [1, -1]))
        values = np.hstack([values[:, :1], newest, values[:, 1 : 2 * most_in_use - 1]])
    return found


@dataclass(frozen=True)
class _Stencil:
    nodes: Floats
    """0, then the pairs from the newest outwards, in units of the newest step."""
    taylor: Floats
    """The matrix from values at the nodes to the coefficients of the polynomial through them."""
    residuals: Floats
    """The matrix from those values to the newest pair, less what the other nodes predict for it."""


@cache
def _stencil(pairs: int, ratio: Fraction) -> _Stencil:
    nodes = [Fraction(0), *(side / ratio**pair for pair in range(pairs) for side in (1, -1))]
    earlier = [nodes[0], *nodes[3:]]
    residuals = np.eye(len(nodes))[:, 1:3]
    for row, node in zip([0, *range(3, len(nodes))], earlier, strict=True):
        weights = (math.prod((new - other) / (node - other) for other in earlier if other != node) for new in (1, -1))
        residuals[row] = [-float(weight) for weight in weights]
    return _Stencil(np.array(nodes, float), np.array([_lagrange(node, nodes) for node in nodes], float), residuals)


def _lagrange(node: Fraction, nodes: list[Fraction]) -> list[Fraction]:
    """Return the coefficients, from the constant up, of the polynomial that is 1 at one node and 0 at the others."""
    terms = [Fraction(1)]
    for other in set(nodes) - {node}:
        terms = [(low - other * high) / (node - other) for low, high in pairwise([Fraction(0), *terms, Fraction(0)])]
    return terms


@dataclass(frozen=True)
class _Window:
    """The polynomial through each point's samples, in units of its newest step."""

    stencil: _Stencil
    step: Floats
    taylor: Floats
    misfit: Floats
    roundings: Floats
    """Of the value at each node, with what a rounding of the node itself does to it."""

    @classmethod
    def of(cls, stencil: _Stencil, values: Floats, step: Floats, x: Floats, epsilon: float) -> "_Window":
        rises = values - values[:, :1]
        # A matrix product would make each point's last bits depend on the size of the batch.
        taylor, residuals = (np.einsum("pn,nk->pk", rises, matrix) for matrix in (stencil.taylor, stencil.residuals))
        taylor[:, 0] = values[:, 0]
        slope = np.abs(rises[:, 1:3]).max(axis=1) / step
        roundings = epsilon * (np.abs(values) + (slope * np.abs(x))[:, None])
        return cls(stencil, step, taylor, np.abs(residuals).max(axis=1), roundings)

    def take(self, chosen: Any) -> "_Window":
        return _Window(
            self.stencil, self.step[chosen], self.taylor[chosen], self.misfit[chosen], self.roundings[chosen]
        )

    def derivative(self, order: int) -> Floats:
        """Return the derivative, the part of its error that the misfit shows, and the part due to rounding."""
        weights = np.abs(self.stencil.taylor[:, order])
        truncation = SAFETY * self.misfit * weights[:3].sum()
        parts = np.array([self.taylor[:, order], truncation, (self.roundings * weights).sum(axis=1)])
        for power in range(1, order + 1):  # A power of the step alone may overflow.
            parts *= power / self.step
        return parts

    def predicts(self, offset: Floats, probed: Floats) -> Any:
        """Whether f, far closer to x than any node, is what the polynomial says. A narrow feature shows only here."""
        position = offset / self.step
        predicted = np.polynomial.polynomial.polyval(position, self.taylor.T, tensor=False)
        return np.abs(probed - predicted) <= SAFETY * (self.misfit + self.roundings[:, :3].max(axis=1))
