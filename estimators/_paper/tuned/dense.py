"""Where queries are dense, interpolate a checked table instead of evaluating each one."""

from collections.abc import Callable

import numpy as np

from estimators._numerics.table import ChebyshevTable
from estimators._summary.bins import bin_width
from estimators.arguments import Floats

TOLERANCE = 1e-9
"""Times max(unit, |value|)."""
_FEWEST_QUERIES = 1 << 12
_MOST_BREAKS = 1 << 13

Evaluate = Callable[[Floats, Floats], Floats]
"""Takes bases and offsets, and returns a column of values for each base + offset."""


def tabulated(evaluate: Evaluate, at: Floats, bandwidth: float, units: Floats) -> Floats:
    """Return `evaluate` at each point, shaped (len(units), len(at))."""
    if len(at) < _FEWEST_QUERIES:
        return evaluate(at, np.zeros(len(at)))
    # The curves bend on the scale of a bandwidth, so panels of that width save the table its halvings.
    width, some = bin_width(bandwidth), np.sort(at[:: len(at) // 256])
    with np.errstate(over="ignore"):
        count = int(min((some[-1] - some[0]) / width, _MOST_BREAKS))
    breaks = some[len(some) // 2] + width * np.arange(-count, count + 1)
    return _CurveTable(evaluate, units, bandwidth, breaks)(at, np.broadcast_to(bandwidth, at.shape))


class _CurveTable(ChebyshevTable):
    """Its nodes are a base and an offset, so that data far from zero lose no digits."""

    def __init__(self, evaluate: Evaluate, units: Floats, bandwidth: float, breaks: Floats) -> None:
        def tolerance(values: Floats, _: float) -> Floats:
            return np.asarray(TOLERANCE * np.maximum(units[:, None], np.abs(values).min(axis=2)))

        super().__init__(lambda y, _: evaluate(y, np.zeros(len(y))), tolerance, len(units), bandwidth, breaks)
        self._evaluate = evaluate

    def _sample(self, edges: Floats, offsets: Floats, sigma: Floats) -> tuple[Floats, Floats]:
        values = self._evaluate(np.repeat(edges[:, 0], self.nodes_along), offsets.ravel())
        return values.reshape(self.outputs, len(edges), 1, self.nodes_along), np.zeros(len(edges))
