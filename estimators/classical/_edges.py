"""Maxima on the edge of a likelihood's domain, as where the shift of an exponential law meets the least observation.

One parameter is pinned to the edge, wherever the others move it, and the search goes on over those others.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..arguments import EPSILON, Floats
from ._climb import Climb
from ._results import ConvergenceError, Estimate, on_free_parameters
from ._surface import Height

MOST_EDGES = 4
"""That one maximum may lie on. Each multiplies the cost of a height."""
FELT = 1e-6
"""A fall of the log-likelihood that is more than rounding."""


def maximum_up_to_edges(climb: Climb, edges: int = MOST_EDGES) -> Estimate:
    """Run the climb, and if it ends against an edge on which the height is finite, follow that edge."""
    try:
        return climb.run()
    except ConvergenceError:
        edge = _edge_ahead(climb) if edges else None
        if edge is None:
            raise
        others = np.arange(len(climb.start)) != edge.index
        along = Climb(edge.level, climb.name, climb.spot.point[others], climb.lower[others], climb.upper[others])
        with suppress(ConvergenceError):
            found = maximum_up_to_edges(along, edges - 1)
            if edge.is_crest(found.estimate):
                return on_free_parameters(edge.point(found.estimate), found.cov, found.information, others, ndim=1)
        raise


@dataclass(frozen=True)
class _Edge:
    """Where the domain ends as parameter `index` moves in the direction of `outward`."""

    height: Height
    index: int
    guess: float
    outward: float
    """A short move, which sets the scale."""

    @property
    def grain(self) -> float:
        """The least move outward that is resolved."""
        return math.copysign(np.spacing(max(abs(self.guess), abs(self.outward))), self.outward)

    def point(self, others: Floats) -> Floats:
        """Return the last point inside the domain, with NaN for this parameter if there is none."""

        def inside(value: float) -> bool:
            return self.height(np.insert(others, self.index, value)) > -np.inf

        began_inside = inside(self.guess)
        near, leap = self.guess, self.grain if began_inside else -self.grain
        while inside(far := self.guess + leap) == began_inside:
            near, leap = far, math.copysign(max(8 * abs(leap), abs(self.outward)), leap)
            if abs(leap) * EPSILON > abs(self.outward):
                return np.insert(others, self.index, np.nan)
        while abs(far - near) > abs(self.grain) and (middle := (near + far) / 2) not in (near, far):
            near, far = (middle, far) if inside(middle) == began_inside else (near, middle)
        return np.insert(others, self.index, near if began_inside else far)

    def level(self, others: Floats) -> float:
        point = self.point(others)
        return -np.inf if np.isnan(point[self.index]) else self.height(point)

    def is_crest(self, others: Floats) -> bool:
        """Say whether the height rises to a finite limit here. Towards a pole, every decade gains alike."""
        point = self.point(others)
        inward = -self.grain * np.eye(len(point))[self.index]

        def drop(bits: int) -> float:
            return self.height(point) - self.height(point + 2.0**bits * inward)

        near, far = drop(8), drop(24)
        if not (0 < far < np.inf and abs(near) < far / 16):
            return False
        # The likelihood may resolve this parameter more coarsely than floats do, as y − shift does a small shift.
        felt = next((bits for bits in range(8, 44, 4) if drop(bits) > FELT), None)
        if felt is None:
            return True
        first, second = np.diff([drop(felt), drop(felt + 4), drop(felt + 8)])
        return not second < 2 * first < np.inf


def _edge_ahead(climb: Climb) -> _Edge | None:
    point = climb.spot.point
    for index in np.flatnonzero(climb.free):
        others = np.delete(point, index)
        for outward in (climb.nudges[index], -climb.nudges[index]):
            if climb.height(np.insert(others, index, point[index] + outward)) == -np.inf:
                edge = _Edge(climb.height, int(index), point[index], outward)
                # From the exact place, an edge that the others do not move is confirmed by two heights.
                edge = replace(edge, guess=edge.point(others)[index])
                if np.isfinite(edge.guess) and edge.is_crest(others):
                    return edge
    return None
