"""Where queries are dense, interpolate a checked table instead of evaluating each one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.chebyshev import chebyshev_rule
from estimators._numerics.compiled import compiled, compiled_fused, in_threads
from estimators.arguments import Floats

DEGREE = 11
TOLERANCE = 1e-10
_POINTS, _TO_COEFFICIENTS = chebyshev_rule(DEGREE)
_QUERIES_PER_CELL = 2 * (DEGREE + 1)
_FEWEST_QUERIES = 1 << 12
_CELLS = 1 << 14
_BLOCK = 1 << 17

Evaluate = Callable[[Floats, Floats], Floats]
"""Takes bases and offsets, and returns a row of values for each base + offset."""


def tabulated(evaluate: Evaluate, at: Floats, width: float, units: Floats) -> Floats:
    """Return `evaluate` at each point, shaped (len(units), len(at)), in cells of this width, a power of two.

    A cell is used only if its series has decayed to TOLERANCE·max(unit, |value|) in every column.
    """
    if len(at) < _FEWEST_QUERIES:
        return np.ascontiguousarray(evaluate(at, np.zeros(len(at))).T)
    middle = np.sort(at[:: len(at) // 256])
    with np.errstate(over="ignore"):
        first = float(np.rint(middle[len(middle) // 2] / width)) - _CELLS // 2
    counts = sum(in_threads(lambda part: _count(at[part].copy(), 1 / width, first), len(at), block=_BLOCK))
    busy = np.flatnonzero(counts >= _QUERIES_PER_CELL)

    values = evaluate(np.repeat((first + busy) * width, DEGREE + 1), np.tile(_POINTS * width / 2, len(busy)))
    values = values.reshape(len(busy), DEGREE + 1, len(units))
    with np.errstate(invalid="ignore"):
        series = _TO_COEFFICIENTS @ values
    allowed = TOLERANCE * np.maximum(units, np.abs(values).min(axis=1))
    resolved = (np.abs(series[:, -2:]).max(axis=1) < allowed).all(axis=1)
    slots = np.full(_CELLS, -1)
    slots[busy[resolved]] = np.flatnonzero(resolved)

    out = np.empty((len(units), len(at)))

    def work(part: slice) -> NDArray[np.int64]:
        return _interpolate(at[part].copy(), 1 / width, first, slots, series, out, part.start)

    missed = np.concatenate(in_threads(work, len(at), block=_BLOCK))
    out[:, missed] = evaluate(at[missed], np.zeros(len(missed))).T
    return out


@compiled
def _count(at: Floats, inverse: float, first: float) -> NDArray[np.int64]:
    counts = np.zeros(_CELLS, np.int64)
    for y in at:
        cell = np.rint(y * inverse) - first
        if 0 <= cell < _CELLS:
            counts[int(cell)] += 1
    return counts


@compiled_fused
def _interpolate(
    at: Floats, inverse: float, first: float, slots: NDArray[np.int64], series: Floats, out: Floats, start: int
) -> NDArray[np.int64]:
    """Fill out[:, start:] where a cell is tabulated, and return the other columns."""
    missed, count = np.empty(len(at), np.int64), 0
    for i in range(len(at)):
        nearest = np.rint(at[i] * inverse)
        slot = slots[int(nearest - first)] if 0 <= nearest - first < _CELLS else -1
        if slot < 0:
            missed[count], count = start + i, count + 1
            continue
        x = 2 * (at[i] * inverse - nearest)
        for row in range(len(out)):
            current = previous = 0.0
            for k in range(DEGREE):
                current, previous = 2 * x * current + (series[slot, DEGREE - k, row] - previous), current
            out[row, start + i] = x * current + (series[slot, 0, row] - previous)
    return missed[:count].copy()
