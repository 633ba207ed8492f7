"""Cumulants at the points of a Dask array, a chunk at a time."""

import math
from functools import reduce
from operator import add
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from estimators._interface.fit import Fit
from estimators.arguments import Floats, is_dask_array, real_values

MERGED_AT_ONCE = 8


def map_cumulants(fit: Fit, at: da.Array, order: int, **noise: ArrayLike | None) -> da.Array:
    """Return the lazy array of cumulants, shaped (order, *at.shape) and chunked like `at`. `noise` is sigma and df."""
    columns = {name: chunked_like(at, column, name) for name, column in noise.items() if column is not None}
    # A wrong sigma should fail here, not later on a worker.
    empty = {name: np.empty(0) if is_dask_array(column) else column for name, column in columns.items()}
    fit.cumulants(np.empty(0), order, **empty)
    axes = tuple(range(1, at.ndim + 1))
    # As a task of its own, the fit travels to each worker once.
    shared = dask.delayed(fit, traverse=False)
    return da.blockwise(
        _chunk_cumulants,
        (0, *axes),
        *(shared, None, at, axes),
        *(item for column in columns.values() for item in (column, axes if is_dask_array(column) else None)),
        new_axes={0: order},
        align_arrays=False,
        meta=np.empty((0,) * (at.ndim + 1)),
        order=order,
        names=tuple(columns),
    )


def chunked_like(values: da.Array, column: Any, name: str = "sigma") -> Any:
    """Return the column as one number, or as a Dask array whose chunks pair off with those of `values`."""
    noise: Any = column if is_dask_array(column) else real_values(name, column)
    if noise.ndim == 0:
        return float(noise)
    if math.isnan(values.size) or math.isnan(noise.size):
        if is_dask_array(noise) and noise.numblocks == values.numblocks:
            return noise
        raise ValueError(f"the chunk sizes are unknown, so {name} cannot be lined up; call compute_chunk_sizes() first")
    fits = noise.ndim <= values.ndim and all(
        length in (1, other) for length, other in zip(noise.shape[::-1], values.shape[::-1], strict=False)
    )
    if not fits:
        raise ValueError(f"{name} has shape {noise.shape} and the data {values.shape}; pass one, or one for each")
    return da.broadcast_to(da.asarray(noise), values.shape).rechunk(values.chunks)


def merged(parts: list[Any]) -> Any:
    """Compute the sum of delayed parts, in a tree of fixed shape."""
    while len(parts) > 1:
        groups = range(0, len(parts), MERGED_AT_ONCE)
        parts = [dask.delayed(_sum)(*parts[start : start + MERGED_AT_ONCE]) for start in groups]
    return parts[0].compute()


def _sum(*parts: Any) -> Any:
    return reduce(add, parts)


def _chunk_cumulants(fit: Fit, at: Floats, *noise: ArrayLike, order: int, names: tuple[str, ...]) -> Any:
    return fit.cumulants(at, order, **dict(zip(names, noise, strict=True)))
