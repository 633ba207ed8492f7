"""Dask arrays: each chunk goes through the code for arrays in memory, on whichever scheduler is active."""

import math
import re
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from estimators._fit import summarize
from estimators._fits.base import Fit, is_dask_array
from estimators._validate import Floats, real_values

if TYPE_CHECKING:
    from estimators._methods.base import Method
    from estimators._summary.summary import Summary

MERGED_AT_ONCE = 8


def summarize_chunks(y: da.Array, sigma: ArrayLike, method: "Method", total: int | None) -> "Summary":
    """Summarize each chunk where it lies, and merge the summaries in a tree of fixed shape."""
    if y.ndim != 1:
        raise ValueError(f"y has shape {y.shape}; pass one dimension, for instance with y.ravel()")
    if total is None and not math.isnan(y.size):
        total = y.size
    noise = _like(y, sigma)
    noises = noise.to_delayed() if is_dask_array(noise) else [noise] * y.npartitions
    starts = np.cumsum((0, *y.chunks[0][:-1])).tolist()
    shared = dask.delayed(method, traverse=False)
    parts = [
        dask.delayed(_summarize_chunk)(*chunk, shared, total)
        for chunk in zip(y.to_delayed(), noises, starts, strict=True)
    ]
    while len(parts) > 1:
        groups = range(0, len(parts), MERGED_AT_ONCE)
        parts = [dask.delayed(_merge)(*parts[start : start + MERGED_AT_ONCE]) for start in groups]
    summary: Summary = parts[0].compute()
    return summary


def map_cumulants(fit: Fit, at: da.Array, order: int, sigma: ArrayLike | None) -> da.Array:
    """Return the lazy array of cumulants, shaped (order, *at.shape) and chunked like `at`."""
    noise = None if sigma is None else _like(at, sigma)
    # A wrong sigma should fail here, not later on a worker.
    fit.cumulants(np.empty(0), order, sigma=np.empty(0) if is_dask_array(noise) else noise)
    axes = tuple(range(1, at.ndim + 1))
    # As a task of its own, the fit travels to each worker once.
    shared = dask.delayed(fit, traverse=False)
    return da.blockwise(
        _chunk_cumulants,
        (0, *axes),
        *(shared, None, at, axes, noise, axes if is_dask_array(noise) else None),
        new_axes={0: order},
        align_arrays=False,
        meta=np.empty((0,) * (at.ndim + 1)),
        order=order,
    )


def _like(values: da.Array, sigma: Any) -> Any:
    """Return sigma as one number, or as a Dask array whose chunks pair off with those of `values`."""
    noise: Any = sigma if is_dask_array(sigma) else real_values("sigma", sigma)
    if noise.ndim == 0:
        return float(noise)
    if math.isnan(values.size) or math.isnan(noise.size):
        if is_dask_array(noise) and noise.numblocks == values.numblocks:
            return noise
        raise ValueError("the chunk sizes are unknown, so sigma cannot be lined up; call compute_chunk_sizes() first")
    fits = noise.ndim <= values.ndim and all(
        length in (1, other) for length, other in zip(noise.shape[::-1], values.shape[::-1], strict=False)
    )
    if not fits:
        raise ValueError(f"sigma has shape {noise.shape} and the data {values.shape}; pass one sigma, or one for each")
    return da.broadcast_to(da.asarray(noise), values.shape).rechunk(values.chunks)


def _summarize_chunk(y: Floats, sigma: ArrayLike, start: float, method: "Method", total: int | None) -> "Summary":
    try:
        return summarize(y, sigma, method, total=total)
    except ValueError as error:
        if math.isnan(start):
            raise ValueError(f"in one of the chunks, {error}") from None
        # The index in the message counts from the start of this chunk.
        raise ValueError(re.sub(r"(?<=\w\[)\d+", lambda at: f"{int(at[0]) + start:.0f}", str(error), count=1)) from None


def _merge(*parts: "Summary") -> "Summary":
    return reduce(add, parts)


def _chunk_cumulants(fit: Fit, at: Floats, sigma: ArrayLike | None, order: int) -> Any:
    return fit.cumulants(at, order, sigma=sigma)
