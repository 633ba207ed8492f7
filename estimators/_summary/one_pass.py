"""The threaded pass over a sample with one noise level.

Nothing searches for the range. A subsample shows which pages of bins are busy; values there go straight to their
bin, and the rest spill into a buffer that is sorted. Memory therefore follows the occupied bins, not n or the range.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from estimators._numerics.compiled import compiled, in_threads
from estimators._summary.bins import MOMENTS, Bins, merge_all
from estimators.arguments import Floats, Reals, require_finite

PAGE_BITS = 9
PAGE = 1 << PAGE_BITS
MOST_PAGES = 1024
PAGE_REACH = 1 << 15
SUBSAMPLE = 1 << 17
LEAST_STRIDE = 1 << 10
LEAST_HITS = 3
BLOCK = 1 << 18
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
        require_finite("y", y)
        return Bins.of_sorted(np.sort(y.astype(np.float64)), width)
    pages = _busy_pages(y, width)
    share = max(BLOCK, -(-len(y) // MOST_THREADS))

    def work(part: slice) -> tuple[Floats, Bins]:
        dense = _aligned_zeros(pages.rows)
        return dense, merge_all(Bins.of_sorted(spill, width) for spill in _spills(y, part, width, pages, dense))

    (dense, *others), spilled = zip(*in_threads(work, len(y), block=share), strict=True)
    for other in others:
        dense += other
    occupied = np.count_nonzero(dense[:, 0])
    centres, moments = np.empty(occupied), np.empty((occupied, MOMENTS))
    _gather(dense, pages.first, pages.slots, width, centres, moments)
    return merge_all([*spilled, Bins(centres, moments)])


def _busy_pages(y: Reals, width: float) -> Pages:
    # A page pays for itself once it takes a few thousand values, which a few hits at this stride stand for.
    with np.errstate(over="ignore"):
        hits = np.floor(np.rint(y[:: max(LEAST_STRIDE, len(y) // SUBSAMPLE)].astype(np.float64) / width) / PAGE)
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
            spill, held = buffer[:held], 0
            spill.sort()
            if not np.isfinite(spill).all():
                require_finite("y", y)
            yield spill


def _aligned_zeros(rows: int) -> Floats:
    """Return rows of moments, none of which straddles a cache line."""
    flat = np.zeros((rows + 1) * MOMENTS)
    skip = -flat.ctypes.data // flat.itemsize % MOMENTS
    return flat[skip : skip + rows * MOMENTS].reshape(rows, MOMENTS)


def _emit_add_powers(typing_context: Any, moments: Any, row: Any, residual: Any) -> Any:
    """Emit `moments[row] += (1, r, r², r³)` as one vector addition, which Numba does not find by itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, index, r = arguments
        vector = ir.VectorType(ir.DoubleType(), MOMENTS)
        data = context.make_array(signature.args[0])(context, builder, array).data
        target = builder.gep(builder.bitcast(data, vector.as_pointer()), [index])
        square = builder.fmul(r, r)
        powers = ir.Constant(vector, [1.0] * MOMENTS)
        for lane, power in enumerate((r, square, builder.fmul(square, r)), start=1):
            powers = builder.insert_element(powers, power, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(target, align=8, typ=vector), powers), target, align=8)

    return types.void(moments, types.int64, residual), emit


_add_powers = intrinsic(_emit_add_powers)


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
        for i in range(len(strip)):
            slot = slots[indices[i] >> PAGE_BITS]
            if slot >= 0:
                _add_powers(dense, slot + (indices[i] & (PAGE - 1)), residuals[i])
            else:
                spill[held] = strip[i]
                held += 1
    return held


@compiled
def _gather(
    dense: Floats, first: float, slots: NDArray[np.int32], width: float, centres: Floats, moments: Floats
) -> None:
    row = 0
    for page in range(len(slots)):
        for j in range(PAGE if slots[page] >= 0 else 0):
            if dense[slots[page] + j, 0]:
                centres[row] = (first + (page * PAGE + j)) * width
                for k in range(MOMENTS):
                    moments[row, k] = dense[slots[page] + j, k]
                row += 1
