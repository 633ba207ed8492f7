"""Moments of a sample in narrow bins, and their merge.

Bin k holds the values nearest to k·width. The width is a power of two, so the index and the residual
r = y/width − k are exact, and a reflected sample has exactly the reflected bins.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from estimators._numerics.compiled import compiled
from estimators._numerics.subroutine import subroutine
from estimators.arguments import Floats

MOMENTS = 4
NOISE_MOMENTS = 3


@dataclass(frozen=True)
class Bins:
    centres: Floats
    """Of the occupied bins, ascending."""
    moments: Floats
    """A row a bin: the sums of 1, r, r² and r³; then, where rows have a noise residual q, of q, q·r and q²."""

    @staticmethod
    def of_sorted(y: Floats, width: float, noise: Floats | None = None) -> "Bins":
        columns = MOMENTS if noise is None else MOMENTS + NOISE_MOMENTS
        count = _count_runs(y, width)
        centres, moments = np.empty(count), np.zeros((count, columns))
        _sum_runs(y, y[:0] if noise is None else noise, width, centres, moments)
        return Bins(centres, moments)

    def __len__(self) -> int:
        return len(self.centres)

    def __add__(self, other: "Bins") -> "Bins":
        if not len(self) or not len(other):
            return self if len(self) else other
        most = len(self) + len(other)
        centres, moments = np.empty(most), np.empty((most, self.moments.shape[1]))
        count = _merge(self.centres, self.moments, other.centres, other.moments, centres, moments)
        # Shrinking in place returns the unused memory without a copy.
        centres.resize(count, refcheck=False)
        moments.resize((count, moments.shape[1]), refcheck=False)
        return Bins(centres, moments)


def bin_width(widest: float) -> float:
    """Return the largest power of two that is at most `widest`."""
    return math.ldexp(0.5, math.frexp(widest)[1])


def merge_all(parts: Iterable[Bins]) -> Bins:
    """Add parts as they come, like with like in size, so that a bin is copied only log(parts) times."""
    stack: list[Bins] = []
    for part in parts:
        while stack and len(stack[-1]) <= 2 * len(part):
            part = stack.pop() + part
        stack.append(part)
    return sum(reversed(stack[:-1]), stack[-1])


def _emit_add_powers(typing_context: Any, moments: Any, row: Any, residual: Any) -> Any:
    """Emit `moments[row, :4] += (1, r, r², r³)` as one vector addition, which Numba does not find by itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, index, r = arguments
        vector = ir.VectorType(ir.DoubleType(), MOMENTS)
        kind = signature.args[0]
        first = cgutils.get_item_pointer(
            context, builder, kind, context.make_array(kind)(context, builder, array), [index, index.type(0)]
        )
        target = builder.bitcast(first, vector.as_pointer())
        square = builder.fmul(r, r)
        powers = ir.Constant(vector, [1.0] * MOMENTS)
        for lane, power in enumerate((r, square, builder.fmul(square, r)), start=1):
            powers = builder.insert_element(powers, power, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(target, align=8, typ=vector), powers), target, align=8)

    return types.void(moments, types.int64, residual), emit


add_powers = intrinsic(_emit_add_powers)


@subroutine()
def _place(y: float, width: float) -> tuple[float, float]:
    """Return the centre of y's bin, and its residual. A value too large to scale is its own centre."""
    scaled = y * (1 / width)
    return (y, 0.0) if math.isinf(scaled) else (np.rint(scaled) * width, scaled - np.rint(scaled))


@compiled
def _count_runs(y: Floats, width: float) -> int:
    count = min(len(y), 1)
    for i in range(len(y) - 1):
        count += _place(y[i], width)[0] != _place(y[i + 1], width)[0]
    return count


@compiled
def _sum_runs(y: Floats, noise: Floats, width: float, centres: Floats, moments: Floats) -> None:
    row, last = -1, math.nan
    for i in range(len(y)):
        centre, r = _place(y[i], width)
        row, last = row + (centre != last), centre
        centres[np.uint64(row)] = centre
        add_powers(moments, row, r)
        if len(noise):
            moments[row, 4] += noise[i]
            moments[row, 5] += noise[i] * r
            moments[row, 6] += noise[i] * noise[i]


@compiled
def _merge(left: Floats, left_sums: Floats, right: Floats, right_sums: Floats, centres: Floats, moments: Floats) -> int:
    i = j = row = 0
    while i < len(left) or j < len(right):
        # Which side comes next is a coin toss, so select by arithmetic and not by a branch.
        at_left, at_right = np.uint64(min(i, len(left) - 1)), np.uint64(min(j, len(right) - 1))
        first = left[at_left] if i < len(left) else math.inf
        second = right[at_right] if j < len(right) else math.inf
        from_left, from_right = int(first <= second), int(second <= first)
        centres[row] = min(first, second)
        for k in range(moments.shape[1]):
            moments[row, k] = from_left * left_sums[at_left, k] + from_right * right_sums[at_right, k]
        i, j, row = i + from_left, j + from_right, row + 1
    return row
