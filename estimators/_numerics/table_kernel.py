"""Compiled look-ups in a table of polynomial panels. A row that no panel serves gets NaN.

A panel has hundreds of coefficients. So the rows are first grouped by panel, and then share each coefficient in lanes.
Along a panel t runs from −1 to 1, and across its strip u does.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.compiled import compiled_fused
from estimators._numerics.lanes import LANES, Lanes, filled, if_less, load, store, total
from estimators._numerics.subroutine import subroutine
from estimators.arguments import Floats

STRIPS_PER_OCTAVE = 2
NODES = 16
"""Along a panel."""

Indices = NDArray[np.uint32]
_Y, _U, _RESULT, _CURVE = range(4)
"""Rows of the scratch array through which values enter and leave the lanes. The curve takes all the later rows."""


class Panels(NamedTuple):
    """Sorted by strip, then by edge."""

    strips: Floats
    """floor(STRIPS_PER_OCTAVE·log2 σ) for each panel."""
    edges: Floats
    """The two ends of each panel."""
    starts: Floats
    """The least y that each panel serves, in powers of u."""
    series: Floats
    """Coefficients by panel, output, power of t and power of u."""


class Groups(NamedTuple):
    """Rows by panel: the last of the row's strip that starts by y."""

    y: Floats
    u: Floats
    rows: Indices
    spans: Indices
    """Where each panel's rows start and stop in `rows`."""
    scratch: Floats

    @staticmethod
    def of(panels: Panels, y: Floats, levels: Floats) -> "Groups":
        """`levels` are STRIPS_PER_OCTAVE·log2 σ."""
        rows, spans = np.empty(len(y), np.uint32), np.zeros((len(panels.strips), 2), np.uint32)
        groups = Groups(y, np.empty(len(y)), rows, spans, np.empty((_CURVE + NODES, LANES)))
        if len(spans):
            ends = np.zeros(int(panels.strips[-1] - panels.strips[0]) + 3, np.uint32)
            _group(panels.strips, panels.starts, levels, ends, np.empty_like(rows), *groups)
        return groups


@compiled_fused
def _group(
    strips: Floats,
    starts: Floats,
    levels: Floats,
    ends: Indices,
    spare: Indices,
    y: Floats,
    u: Floats,
    rows: Indices,
    spans: Indices,
    scratch: Floats,
) -> None:
    # A counting sort by strip, in which rows outside the table come last.
    for i in range(len(y)):
        strip = np.floor(levels[i])
        u[i] = 2 * (levels[i] - strip) - 1
        spare[i] = strip - strips[0] if strips[0] <= strip <= strips[-1] else len(ends) - 2
        ends[spare[i] + 1] += 1
    for slot in range(1, len(ends)):
        ends[slot] += ends[slot - 1]
    for i in range(len(y)):
        rows[ends[spare[i]]] = i
        ends[spare[i]] += 1

    first = 0
    for last in range(1, len(strips) + 1):
        if last < len(strips) and strips[last] == strips[first]:
            continue
        # Bisect the strip's panels, with all its rows at once. Rows before the first panel count as panel first − 1.
        slot, step = int(strips[first] - strips[0]), 1
        while 2 * step <= last - first:
            step *= 2
        while step:
            for panel in range(first - 1 + step, last, 2 * step):
                start = spans[panel - step, 0] if panel - step >= first else ends[slot - 1] if slot else 0
                stop = spans[panel + step, 0] if panel + step < last else ends[slot]
                spans[panel, 0], spans[panel, 1] = _part(starts, panel, y, u, rows, start, stop, spare, scratch), stop
                if panel - step >= first:
                    spans[panel - step, 1] = spans[panel, 0]
            step //= 2
        first = last


@subroutine("contract")
def _part(
    starts: Floats,
    panel: int,
    y: Floats,
    u: Floats,
    rows: Indices,
    start: int,
    stop: int,
    spare: Indices,
    scratch: Floats,
) -> int:
    """Put the rows that lie before the panel first, and return where the others begin. No branch depends on a row."""
    before, after = np.uint32(start), np.uint32(0)
    for position in range(start, stop, LANES):
        for lane in range(LANES if starts.shape[1] > 1 else 0):
            scratch[_U, lane] = u[rows[np.uint32(min(position + lane, stop - 1))]]
        across, edge = load(scratch, _U, 0), filled(starts[panel, -1])
        for power in range(starts.shape[1] - 2, -1, -1):
            edge = edge * across + starts[panel, power]
        store(scratch, _RESULT, 0, edge)
        for lane in range(min(LANES, stop - position)):
            row = rows[np.uint32(position + lane)]
            is_before = y[row] < scratch[_RESULT, lane]
            rows[before] = spare[after] = row
            before, after = np.uint32(before + is_before), np.uint32(after + 1 - is_before)
    for k in range(after):
        rows[before + k] = spare[k]
    return int(before)


@subroutine("contract")
def _gather(y: Floats, u: Floats, rows: Indices, position: int, stop: int, scratch: Floats) -> tuple[Lanes, Lanes]:
    """Return y and u of the next rows. The last row fills any lanes that are left."""
    for lane in range(LANES):
        row = rows[np.uint32(min(position + lane, stop - 1))]
        scratch[_Y, lane], scratch[_U, lane] = y[row], u[row]
    return load(scratch, _Y, 0), load(scratch, _U, 0)


@subroutine("contract")
def _coefficient(series: Floats, panel: int, output: int, power: int, u: Lanes) -> Lanes:
    """Return the coefficient of a power of t."""
    value = filled(0.0)
    for k in range(series.shape[3]):
        value = value * u + series[panel, output, power, np.uint64(series.shape[3] - 1 - k)]
    return value


@compiled_fused
def evaluate(
    edges: Floats,
    series: Floats,
    y: Floats,
    u: Floats,
    rows: Indices,
    spans: Indices,
    scratch: Floats,
    out: Floats,
    first: int,
) -> None:
    """Write each tabulated function of (y, σ) to a row of out[:, first:], which holds NaN."""
    for panel in range(len(spans)):
        left, right, stop = edges[panel, 0], edges[panel, 1], spans[panel, 1]
        for position in range(spans[panel, 0], stop, LANES):
            along, across = _gather(y, u, rows, position, stop, scratch)
            t = if_less(right, along, math.nan, 2 * (along - left) / (right - left) - 1)
            for output in range(len(out)):
                value = filled(0.0)
                for power in range(series.shape[2] - 1, -1, -1):
                    value = value * t + _coefficient(series, panel, output, power, across)
                store(scratch, _RESULT, 0, value)
                for lane in range(min(LANES, stop - position)):
                    out[output, np.uint64(first + rows[np.uint32(position + lane)])] = scratch[_RESULT, lane]


@compiled_fused
def evaluate_at_one_sigma(edges: Floats, series: Floats, y: Floats, out: Floats, first: int) -> None:
    """Like `evaluate`, for series without u. The search has no branch to mispredict."""
    panels, count = np.zeros(len(y), np.uint32), len(edges)
    while count > 1:
        half = np.uint32(count // 2)
        for i in range(len(y)):
            further = np.uint32(panels[i] + half)
            panels[i] = further if edges[further, 0] <= y[i] else panels[i]
        count -= count // 2
    for i in range(len(y)):
        panel = panels[i]
        left, right = edges[panel, 0], edges[panel, 1]
        t = 2 * (y[i] - left) / (right - left) - 1 if left <= y[i] <= right else math.nan
        for output in range(len(out)):
            even = odd = 0.0
            for k in range(NODES // 2):
                even = even * (t * t) + series[panel, output, NODES - 2 - 2 * k]
                odd = odd * (t * t) + series[panel, output, NODES - 1 - 2 * k]
            out[output, np.uint64(first + i)] = even + t * odd


@compiled_fused
def invert(
    strips: Floats,
    edges: Floats,
    series: Floats,
    y: Floats,
    u: Floats,
    rows: Indices,
    spans: Indices,
    scratch: Floats,
    out: Floats,
) -> None:
    """Write the x at which a tabulated function, increasing in x, passes y. It may jump where two panels meet."""
    for panel in range(len(spans)):
        left, right, stop = edges[panel, 0], edges[panel, 1], spans[panel, 1]
        goes_on = panel + 1 < len(strips) and strips[panel + 1] == strips[panel] and edges[panel + 1, 0] == right
        for position in range(spans[panel, 0], stop, LANES):
            target, across = _gather(y, u, rows, position, stop, scratch)
            start = end = filled(0.0)
            for power in range(series.shape[2] - 1, -1, -1):
                coefficient = _coefficient(series, panel, 0, power, across)
                store(scratch, _CURVE + power, 0, coefficient)
                start, end = coefficient - start, coefficient + end
            guess, is_inside = 2 * (target - start) / (end - start) - 1, if_less(target, end, 1.0, 0.0)
            x = left + (right - left) * (_root(scratch, series.shape[2], target, guess, is_inside) + 1) / 2
            x = if_less(target, end, if_less(right, x, right, x), right if goes_on else math.nan)
            store(scratch, _RESULT, 0, x)
            for lane in range(min(LANES, stop - position)):
                out[rows[np.uint32(position + lane)]] = scratch[_RESULT, lane]


@subroutine("contract")
def _root(scratch: Floats, terms: int, y: Lanes, t: Lanes, pending: Lanes) -> Lanes:
    """Solve curve(t) = y in [−1, 1] where `pending` is 1, by Newton's method kept inside a bracket."""
    lower, upper, root = filled(-1.0), filled(1.0), filled(math.nan)
    for _ in range(60):
        middle = (lower + upper) / 2
        t = if_less(t, lower, middle, if_less(upper, t, middle, if_less(abs(t), 2.0, t, middle)))
        value = slope = filled(0.0)
        for power in range(terms - 1, -1, -1):
            value, slope = value * t + load(scratch, _CURVE + power, 0), slope * t + value
        lower, upper = if_less(value, y, t, lower), if_less(value, y, upper, t)
        t = t - (value - y) / slope
        # A lane keeps its first good value, so that a row's bits do not depend on its neighbours.
        solved = if_less(abs(value - y), 1e-6 * slope, pending, 0.0)
        root, pending = if_less(0.0, solved, t, root), pending - solved
        if not total(pending):
            break
    return root
