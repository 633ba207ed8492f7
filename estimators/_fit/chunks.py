"""Dask arrays: each chunk goes through the code for arrays in memory, on whichever scheduler is active."""

import math
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from estimators._fit.fit import summarize
from estimators._interface.lazy import chunked_like, merged
from estimators.arguments import Floats, counting_from, is_dask_array

if TYPE_CHECKING:
    from estimators._interface.method import Method
    from estimators._summary.summary import Summary


def summarize_chunks(
    y: da.Array, sigma: ArrayLike, method: "Method", total: int | None, df: ArrayLike | None
) -> "Summary":
    """Summarize each chunk where it lies, and merge the summaries in a tree of fixed shape."""
    if y.ndim != 1:
        raise ValueError(f"y has shape {y.shape}; pass one dimension, for instance with y.ravel()")
    if total is None and not math.isnan(y.size):
        total = y.size
    columns: list[Any] = [chunked_like(y, sigma), None if df is None else chunked_like(y, df, "df")]
    noises = [column.to_delayed() if is_dask_array(column) else [column] * y.npartitions for column in columns]
    starts = np.cumsum((0, *y.chunks[0][:-1])).tolist()
    shared = dask.delayed(method, traverse=False)
    parts = [
        dask.delayed(_summarize_chunk)(*chunk, shared, total)
        for chunk in zip(y.to_delayed(), *noises, starts, strict=True)
    ]
    summary: Summary = merged(parts)
    return summary


def _summarize_chunk(
    y: Floats, sigma: ArrayLike, df: ArrayLike | None, start: float, method: "Method", total: int | None
) -> "Summary":
    with counting_from(start):
        return summarize(y, sigma, method, total=total, df=df)
