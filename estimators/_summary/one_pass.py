"""The threaded pass over a sample with one noise level.

Nothing searches for the range. A subsample shows which pages of bins are busy; values there go straight to their
bin, and the rest spill into a buffer that is sorted. Memory therefore follows the occupied bins, not n or the range.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.compiled import compiled, in_threads
from estimators._summary.bins import MOMENTS, Bins, add_powers, merge_all
from estimators.arguments import Floats, Reals, require_finite

PAGE_BITS = 9
PAGE = 1 << PAGE_BITS
MOST_PAGES = 1024
PAGE_REACH = 1 << 15
LEAST_STRIDE = 1 << 7
LEAST_HITS = 3
BLOCK = 1 << 18
LEAST_SHARE = 1 << 20
"""Rows that repay a thread and its own pages."""
STRIP = 128
FEW_VALUES = 1 << 14  # Sorting these takes no longer, and spares compiling the other loops.
# Each thread has its own pages, and a few threads already saturate the memory bus. The sample is cut into this many
# parts on any machine, so that the sums round alike.
MOST_THREADS = 4


class Pages(NamedTuple):
    first: float
    """The index of the first bin that `slots` covers."""
    slots: NDArray[np.int32]
    """For each page from there on, the row of its first bin, or −1 if its values spill, as the last page's do."""
    rows: int


def bin_sample(y: Reals, width: float) -> Bins:
    if len(y) <= FEW_VALUES:
        return Bins.of_sorted(_sorted(y.astype(np.float64), y), width)
    pages = _busy_pages(y, width)
    share = max(LEAST_SHARE, -(-len(y) // MOST_THREADS))

    def work(part: slice) -> tuple[Floats, Bins]:
        dense = _aligned_zeros(pages.rows + 1)
        return dense, merge_all(Bins.of_sorted(spill, width) for spill in _spills(y, part, width, pages, dense))

    (dense, *others), spilled = zip(*in_threads(work, len(y), block=share), strict=True)
    for other in others:
        dense += other
    sparse = merge_all(spilled)
    if not pages.rows:
        return sparse
    count = len(sparse) + _occupied(dense[:-1])
    centres, moments = np.empty(count + 1), np.empty((count + 1, MOMENTS))
    _gather(dense, pages.first, pages.slots, width, sparse.centres, sparse.moments, centres, moments)
    return Bins(centres[:count], moments[:count])


def _busy_pages(y: Reals, width: float) -> Pages:
    # A page pays for itself once it takes some hundreds of values a thread, which a few hits at this stride stand for.
    with np.errstate(over="ignore"):
        hits = np.floor(np.rint(y[:: max(LEAST_STRIDE, math.isqrt(len(y)) // 4)].astype(np.float64) / width) / PAGE)
    pages, counts = np.unique(hits[np.abs(hits) < 2.0**52], return_counts=True)
    pages = pages[np.argsort(-counts, kind="stable")[: min(MOST_PAGES, np.count_nonzero(counts >= LEAST_HITS))]]
    if not len(pages):
        return Pages(0.0, np.full(1, -1, np.int32), 0)
    pages = np.sort(pages[np.abs(pages - pages[0]) < PAGE_REACH])
    slots = np.full(int(pages[-1] - pages[0]) + 2, -1, np.int32)
    slots[(pages - pages[0]).astype(np.intp)] = np.arange(len(pages)) * PAGE
    return Pages(float(pages[0]) * PAGE, slots, len(pages) * PAGE)


def _spills(y: Reals, part: slice, width: float, pages: Pages, dense: Floats) -> Iterator[Floats]:
    """Add y[part] to the dense pages, and yield what spills, sorted, a buffer at a time."""
    buffer, held = np.empty(min(2 * BLOCK, part.stop - part.start)), 0
    for start in range(part.start, part.stop, BLOCK):
        stop = min(start + BLOCK, part.stop)
        block = np.ascontiguousarray(y[start:stop], np.float64)
        block.flags.writeable = False  # One Numba signature then serves every input.
        held = _add_block(block, 1 / width, pages.first, pages.slots, dense, buffer, held)
        if held > BLOCK or stop == part.stop:
            yield _sorted(buffer[:held], y)
            held = 0


def _sorted(values: Floats, y: Reals) -> Floats:
    """Sort some values of y in place, which leaves any that is not finite at an end."""
    values.sort()
    if len(values) and not (math.isfinite(values[0]) and math.isfinite(values[-1])):
        require_finite("y", y)
    return values


def _aligned_zeros(rows: int) -> Floats:
    """Return rows of moments, none of which straddles a cache line."""
    flat = np.zeros((rows + 1) * MOMENTS)
    skip = -flat.ctypes.data // flat.itemsize % MOMENTS
    return flat[skip : skip + rows * MOMENTS].reshape(rows, MOMENTS)


@compiled
def _add_block(
    y: Floats, inverse: float, first: float, slots: NDArray[np.int32], dense: Floats, spill: Floats, held: int
) -> int:
    outside = float((len(slots) - 1) * PAGE)
    indices, residuals = np.empty(STRIP, np.uint32), np.empty(STRIP)
    for start in range(0, len(y), STRIP):
        strip = y[start : start + STRIP]
        # This loop vectorises, and it leaves the next one short enough to keep many cache misses in flight.
        for i in range(len(strip)):
            nearest = np.rint(strip[i] * inverse)
            residuals[i], position = strip[i] * inverse - nearest, nearest - first
            position = position if position >= 0 else outside
            indices[i] = np.int32(position if position < outside else outside)
        # Heavy tails would make a branch a coin toss, so what spills is added to the spare last row.
        signs = 0
        for i in range(len(strip)):
            slot = slots[indices[i] >> PAGE_BITS]
            add_powers(dense, slot + (indices[i] & (PAGE - 1)) if slot >= 0 else len(dense) - 1, residuals[i])
            signs |= slot
        for i in range(len(strip) if signs < 0 else 0):
            spill[np.uint64(held)] = strip[i]
            held += slots[indices[i] >> PAGE_BITS] < 0
    return held


@compiled
def _occupied(dense: Floats) -> int:
    count = 0
    for row in range(len(dense)):
        count += dense[row, 0] > 0
    return count


@compiled
def _gather(
    dense: Floats,
    first: float,
    slots: NDArray[np.int32],
    width: float,
    spilled_centres: Floats,
    spilled_moments: Floats,
    centres: Floats,
    moments: Floats,
) -> None:
    """Write the pages' occupied bins, and the spilled ones between them. The last row is spare."""
    row = taken = 0
    for page in range(len(slots)):
        edge = (first + page * PAGE) * width if page < len(slots) - 1 else math.inf
        while taken < len(spilled_centres) and spilled_centres[taken] < edge:
            centres[row] = spilled_centres[taken]
            for k in range(MOMENTS):
                moments[row, k] = spilled_moments[taken, k]
            row, taken = row + 1, taken + 1
        # Whether a bin is empty is a coin toss, so each is written, and the next overwrites an empty one.
        for j in range(PAGE if slots[page] >= 0 else 0):
            source, target = np.uint64(slots[page] + j), np.uint64(row)
            centres[target] = (first + (page * PAGE + j)) * width
            for k in range(MOMENTS):
                moments[target, k] = dense[source, k]
            row += dense[source, 0] > 0
