"""Adaptive integration. The cell with the largest bound goes first, so no peak can hide, however narrow or distant."""

import heapq
import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from flint import acb, arb, arb_series, ctx

from ..enclosure import CertificationError
from .arithmetic import Points
from .boxes import Balls
from .cells import BoundedPanel, Cell, Likelihood, Outskirts
from .gauss import choose_rule, weighted_nodes
from .intervals import INFINITY, ZERO, Interval

MOST_CELLS = 20_000
MOST_NODES = 500_000
OVERSTATED = 2**64


class _Omission(NamedTuple):
    """What adds at most bound·(|centre − c| + reach)^k to the k-th moment about c. `cell` is one that was dropped."""

    bound: arb
    centre: arb
    reach: arb
    cell: Cell | None = None

    def shifted(self, likelihood: Likelihood, shift: arb) -> arb:
        """Return the bound when the likelihood's y is moved by a few σ, which leaves it short of any outskirts."""
        moved = Likelihood(likelihood.y + shift, likelihood.sigma)
        direct = (abs(self.cell.mass).high * moved.largest(self.cell.positions)).upper() if self.cell else INFINITY
        tilt = -2 * likelihood.rate * shift
        tilted = self.bound * (tilt * (self.centre - likelihood.y - shift / 2) + abs(tilt) * self.reach).upper().exp()
        return direct if isinstance(self.cell, Outskirts) or direct < tilted else tilted


class Quadrature:
    """Weighted nodes, and bounds for all that they leave out, from which moments about any centre follow."""

    def __init__(self, cells: Iterable[Cell], likelihood: Likelihood | None, bits: int) -> None:
        """Aim at a relative error of 2^−bits. The bounds hold whether or not that is reached."""
        self.likelihood, self.accuracy, self.order = likelihood, arb(2) ** -bits, ctx.cap - 1
        self.positions: list[arb] = []
        self.weights: list[arb] = []
        self.errors: list[_Omission] = []
        self.total = ZERO
        self._queue: list[tuple[arb, int, Cell, bool]] = []
        self._count = itertools.count()
        for cell in cells:
            self._add(cell)
        while self._queue:
            negated, _, cell, sharpened = heapq.heappop(self._queue)
            self._settle(cell, -negated, sharpened)

    def mass(self) -> arb:
        return self.total + arb(0, sum(error.bound for error in self.errors))

    def log_transform(self, shift: arb = ZERO) -> arb_series:
        """Enclose log ∫ e^(tx)·integrand dx as a series in t, with the likelihood's y moved by `shift`."""
        positions, terms = np.array(self.positions), np.array(self.weights)
        bounds = np.array([error.bound for error in self.errors])
        if self.likelihood and not shift.is_zero():
            tilt, halfway = -2 * self.likelihood.rate * shift, self.likelihood.y + shift / 2
            terms = terms * np.exp((positions - halfway) * tilt)
            bounds = np.array([error.shifted(self.likelihood, shift) for error in self.errors])
        total = terms.sum()
        moments = [total + arb(0, bounds.sum())]
        if not moments[0] > 0:
            return arb_series([arb.nan()] * ctx.cap)
        centre = (terms.dot(positions) / total).mid()
        offsets = positions - centre
        reaches = np.array([(abs(error.centre - centre) + error.reach).upper() for error in self.errors])
        for power in range(1, ctx.cap):
            terms, bounds = terms * offsets, bounds * reaches
            moments.append((terms.sum() + arb(0, bounds.sum())) / math.factorial(power))
        return arb_series(moments).log() + arb_series([0, centre])

    def _add(self, cell: Cell) -> None:
        index = next(self._count)
        if index > MOST_CELLS or len(self.weights) > MOST_NODES:
            raise CertificationError(
                f"the integral is not settled after {index:,} panels and {len(self.weights):,} nodes; "
                f"the density oscillates or cancels too much near x = {place(cell)}, so simplify it or ask for "
                "fewer digits"
            )
        bound = abs(cell.mass).high
        if self.likelihood and not bound.is_zero():
            bound = (bound * self.likelihood.largest(cell.positions)).upper()
        heapq.heappush(self._queue, (-bound if bound.is_finite() else -INFINITY, -index, cell, False))

    def _settle(self, cell: Cell, bound: arb, sharpened: bool) -> None:
        if isinstance(cell, BoundedPanel) and not bound <= self.total * self.accuracy:
            guess = self._guess(cell)
            if not sharpened and bound > guess * OVERSTATED:
                # Try the costlier bound, in which the slopes of prior and likelihood cancel.
                sharper = (cell.largest(cell.middle, cell.half, ZERO, self.likelihood) * 2 * cell.half).upper()
                if 16 * sharper < bound:
                    heapq.heappush(self._queue, (-sharper, -next(self._count), cell, True))
                    return
            if bound.is_finite() and not cell.sliver and self._integrate(cell, max(self.total.abs_upper(), guess)):
                return
        if bound <= self.total * self.accuracy or cell.sliver:
            self.errors.append(_Omission(bound, *self._extent(cell), cell))
        else:
            for part in cell.split():
                self._add(part)

    def _guess(self, panel: BoundedPanel) -> arb:
        """Estimate a panel's integral from its middle. This only sets a tolerance, and no bound rests on it."""
        centre = Points(panel.middle)
        weight = self.likelihood.at(centre(panel.position)) if self.likelihood else 1
        guess = centre(panel.formula) * weight * panel.half
        return guess.abs_upper() if guess.is_finite() else ZERO

    def _integrate(self, panel: BoundedPanel, size: arb) -> bool:
        rule = choose_rule(panel, self.likelihood, size * self.accuracy, self.order) if size > 0 else None
        if rule is None:
            return False
        positions, weights = weighted_nodes(panel, self.likelihood, rule.nodes)
        if not panel.heights.low >= 0:
            _require_no_negative(positions, weights)
        self.positions.extend(positions)
        self.weights.extend(weights)
        self.total += weights.sum()
        around = Balls(acb(panel.middle + arb(0, rule.reach), arb(0, rule.reach))).flat(panel.position)
        self.errors.append(_Omission(rule.error, around.real.mid(), (around - around.real.mid()).abs_upper()))
        return True

    def _extent(self, cell: Cell) -> tuple[arb, arb]:
        if isinstance(cell, Outskirts) and self.likelihood:
            # At a distance d past the start, d^k exp(−d²/2σ²) ≤ (σ√k)^k.
            return cell.start, self.likelihood.sigma * arb(self.order).sqrt()
        positions: Interval = cell.positions
        return (positions.low + positions.high) / 2, (positions.high - positions.low) / 2


def place(cell: Cell) -> str:
    """Say roughly where a cell is."""
    ends = cell.positions
    finite = [end for end in (ends.low, ends.high) if end.is_finite()]
    return shown(sum(finite) / 2) if len(finite) == 2 else "-oo" if ends.low == -INFINITY else "oo"


def shown(point: arb) -> str:
    return f"{float(point):.6g}" if abs(point) < 1e300 else str(point.mid().str(6, radius=False))


def negative_density(point: arb) -> ValueError:
    return ValueError(f"the density is negative at x = {shown(point)}; correct it, or narrow its support")


def _require_no_negative(positions: Any, weights: Any) -> None:
    for position, weight in zip(positions, weights, strict=True):
        if weight < 0:
            raise negative_density(position)
