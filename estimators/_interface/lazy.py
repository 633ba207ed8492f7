"""Cumulants at the points of a Dask array, a chunk at a time."""

import math
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from estimators._interface.fit import Fit, is_dask_array
from estimators.arguments import Floats, real_values


def map_cumulants(fit: Fit, at: da.Array, order: int, sigma: ArrayLike | None) -> da.Array:
    """Return the lazy array of cumulants, shaped (order, *at.shape) and chunked like `at`."""
    noise = None if sigma is None else chunked_like(at, sigma)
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


def chunked_like(values: da.Array, sigma: Any) -> Any:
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


def _chunk_cumulants(fit: Fit, at: Floats, sigma: ArrayLike | None, order: int) -> Any:
    return fit.cumulants(at, order, sigma=sigma)
