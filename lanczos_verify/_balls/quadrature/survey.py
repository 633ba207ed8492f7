"""A coarse map of a density, which checks that it is one and lets it be sampled."""

import heapq
import itertools
from collections.abc import Callable

import numpy as np
from flint import arb

from estimators.arguments import Floats

from ..enclosure import CertificationError
from ..precision import working
from .arithmetic import Points
from .cells import BoundedPanel, Cell, Tail, cover
from .ends import End
from .integrate import negative_density, place, shown
from .intervals import INFINITY, ZERO, Interval, Ranges
from .pieces import Piece

MOST_SPLITS = 3000
DEEPEST_TAIL = 14  # reaches x = exp(±30,000)
NEGLIGIBLE = 2.0**-60


class Survey:
    """Cells that cover the support, each with finite bounds for its mass."""

    def __init__(self, pieces: tuple[Piece, ...]) -> None:
        self.bits = 128 + max(piece.spare_bits for piece in pieces)
        with working(self.bits):
            self.cells = [cell for piece in pieces for cell in cover(piece)]
            for cell in self.cells:
                _inspect(cell)
            self._refine(_unboundedness)
            for cell in self.cells:
                if _size(cell) == INFINITY:
                    raise _not_integrable(cell)
            self.mass = Interval(ZERO, sum(map(_size, self.cells)))

    def require_density(self) -> None:
        """Refuse a formula that is negative or not real somewhere, or that has no mass."""
        with working(self.bits):
            self._refine(self._resolvable_doubt)
            self._refine(_size, until=lambda: self._surely_held() * NEGLIGIBLE > sum(map(_doubt, self.cells)))
            if not self._surely_held() > 0:
                raise ValueError("the density has no mass that can be found; it must be positive somewhere")
            if not self._surely_held() * NEGLIGIBLE**0.5 > sum(map(_doubt, self.cells)):
                raise CertificationError(
                    f"the density cannot be shown to be real and not negative near x = "
                    f"{place(max(self.cells, key=_doubt))}; write it as a square, or inside Abs"
                )

    def _resolvable_doubt(self, cell: Cell) -> arb:
        """The doubt in a cell, unless the cell is so small, or the formula so near 0, that it is rounding."""
        doubt = _doubt(cell)
        if doubt.is_zero() or cell.depth > (DEEPEST_TAIL if isinstance(cell, Tail) else self.bits // 2):
            return ZERO
        if isinstance(cell, BoundedPanel) and Points(cell.middle + cell.half / 7)(cell.formula).contains(0):
            return ZERO if cell.surely_real else doubt
        return doubt

    def _surely_held(self) -> arb:
        return sum(map(_floor, self.cells))

    def _refine(self, urgency: Callable[[Cell], arb], until: Callable[[], bool] = lambda: False) -> None:
        """Split the most urgent cell, until none has any urgency or the goal is met."""
        order = itertools.count()
        queue = [(-urgency(cell), next(order), cell) for cell in self.cells]
        heapq.heapify(queue)
        for step in range(MOST_SPLITS):
            if queue[0][0].is_zero():
                break
            # Looking at every cell is slow, so the goal is tested ever more rarely.
            if step % (1 << max(step.bit_length() - 3, 0)) == 0:
                self.cells = [cell for _, _, cell in queue]
                if until():
                    return
            _, _, cell = heapq.heappop(queue)
            if cell.sliver:
                heapq.heappush(queue, (ZERO, next(order), cell))
                continue
            _inspect(cell)
            for part in cell.split():
                heapq.heappush(queue, (-urgency(part), next(order), part))
        self.cells = [cell for _, _, cell in queue]

    def envelope(self) -> "Envelope":
        with working(self.bits):
            self._refine(_gap, until=lambda: sum(map(_gap, self.cells)) < self._surely_held() / 32)
            held = self._surely_held()
            self._refine(
                lambda cell: _size(cell) if isinstance(cell, Tail) and _size(cell) > held * NEGLIGIBLE else ZERO
            )
            left_out = sum(_size(cell) for cell in self.cells if isinstance(cell, Tail))
            if not (sum(map(_size, self.cells)) < 1000 * held and left_out < held * NEGLIGIBLE**0.5):
                raise CertificationError("the density cannot be bounded closely enough to sample it; simplify it")
            return Envelope(
                [cell for cell in self.cells if isinstance(cell, BoundedPanel) and _size(cell) > 0], self.bits
            )


class Envelope:
    """Rejection sampling under the panels' upper bounds. A draw below a lower bound needs no evaluation."""

    def __init__(self, panels: list[BoundedPanel], bits: int) -> None:
        self.panels, self.bits = panels, bits
        total = sum(map(_size, panels))
        self.shares = np.array([float(_size(panel) / total) for panel in panels])
        self.floors = np.array([float(_floor(panel) / _size(panel)) for panel in panels])

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        batches, count = [np.empty(0)], 0
        with working(self.bits):
            while count < n:
                counts = rng.multinomial(n - count + 16, self.shares / self.shares.sum())
                for index in np.flatnonzero(counts):
                    batches.append(self._accepted(int(index), counts[index], rng))
                    count += len(batches[-1])
        return rng.permutation(np.concatenate(batches))[:n]

    def _accepted(self, index: int, count: int, rng: np.random.Generator) -> Floats:
        panel = self.panels[index]
        steps, levels = rng.uniform(-1, 1, count), rng.random(count)
        kept = levels < self.floors[index]
        if not kept.all():
            heights = Points(steps[~kept].astype(object) * panel.half + panel.middle)(panel.formula)
            kept[~kept] = levels[~kept] < np.asarray(heights / abs(panel.heights).high, dtype=float)
        points = float(panel.middle) + steps[kept] * float(panel.half)
        return panel.chart.float_positions(points) if isinstance(panel.chart, End) else points


def _size(cell: Cell) -> arb:
    return abs(cell.mass).high


def _floor(cell: Cell) -> arb:
    return (max(cell.heights.low, ZERO) * 2 * cell.half).lower() if isinstance(cell, BoundedPanel) else ZERO


def _gap(cell: Cell) -> arb:
    return (_size(cell) - _floor(cell)).upper()


def _doubt(cell: Cell) -> arb:
    """Bound the mass in a cell that may be negative or not real."""
    return -cell.mass.low if cell.surely_real else _size(cell)


def _unboundedness(cell: Cell) -> arb:
    if _size(cell) < INFINITY:
        return ZERO
    if cell.sliver or (isinstance(cell, Tail) and cell.depth > DEEPEST_TAIL):
        raise _not_integrable(cell)
    # Deepest first, which reaches a pole soonest.
    return arb(1 + cell.depth)


def _inspect(cell: Cell) -> None:
    """Raise if the middle of a panel proves the density wrong."""
    if isinstance(cell, BoundedPanel):
        middle = Ranges(Interval(cell.middle, cell.middle))
        height, position = middle(cell.formula), middle(cell.position).low
        if not middle.possibly_real:
            raise ValueError(f"the density is not real at x = {shown(position)}; pass support=(lower, upper)")
        if height.sign < 0:
            raise negative_density(position)


def _not_integrable(cell: Cell) -> CertificationError:
    where = cell.end.point if isinstance(cell, Tail) else place(cell)
    return CertificationError(
        f"the density is not integrable near x = {where}, as far as can be proved; correct it, or narrow its support"
    )
