"""Dask arrays with covariates: each chunk is a batch, read where it lies."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np

from estimators._bayes.fit import PriorFit
from estimators._bayes.method import PriorMethod
from estimators._covariates.batch import Batch, Records
from estimators._covariates.columns import read_column
from estimators._interface.lazy import chunked_like, merged
from estimators.arguments import counting_from, is_dask_array


@dataclass(frozen=True)
class Chunks:
    """A source of batches for the two passes."""

    batches: list[Any]
    starts: list[int]
    method: PriorMethod

    @staticmethod
    def of(y: da.Array, sigma: Any, df: Any, columns: dict[str, Any], method: PriorMethod) -> "Chunks":
        return Chunks(_batches(y, sigma, df, columns), np.cumsum((0, *y.chunks[0][:-1])).tolist(), method)

    def __call__(self, work: Callable[[Records, int], Any]) -> Any:
        shared = [dask.delayed(value, traverse=False) for value in ([work], self.method)]
        return merged(
            [dask.delayed(_work_on)(*shared, *chunk) for chunk in zip(self.batches, self.starts, strict=True)]
        )


def map_cumulants(fit: PriorFit, at: da.Array, order: int, sigma: Any, df: Any, columns: dict[str, Any]) -> da.Array:
    """Return the lazy array of cumulants, shaped (order, len(at)) and chunked like `at`."""
    # As a task of its own, the fit travels to each worker once.
    shared = dask.delayed(fit, traverse=False)
    parts = (dask.delayed(_cumulants)(shared, batch, order) for batch in _batches(at, sigma, df, columns))
    chunks = zip(parts, at.chunks[0], strict=True)
    return da.concatenate([da.from_delayed(part, (order, size), np.float64) for part, size in chunks], axis=1)


def _batches(y: da.Array, sigma: Any, df: Any, columns: dict[str, Any]) -> list[Any]:
    if y.ndim != 1:
        raise ValueError(f"y has shape {y.shape}; with covariates, pass one dimension")
    if math.isnan(y.size):
        raise ValueError("the chunk sizes are unknown, so covariates cannot be lined up; call compute_chunk_sizes()")
    noises = [None if noise is None else chunked_like(y, noise, name) for name, noise in (("sigma", sigma), ("df", df))]
    noises = [noise.to_delayed() if is_dask_array(noise) else [noise] * y.npartitions for noise in noises]  # type: ignore[union-attr]
    parts = [_column_chunks(y, name, column) for name, column in columns.items()]
    return [dask.delayed(_batch)(list(columns), *chunk) for chunk in zip(y.to_delayed(), *noises, *parts, strict=True)]


def _column_chunks(y: da.Array, name: str, values: Any) -> list[Any]:
    if hasattr(values, "to_dask_array"):
        # An array has none of a frame's own types, and would turn numbered categories into numbers.
        values = values.astype("string") if values.dtype == "category" else values
        values = values if isinstance(values.dtype, np.dtype) else values.astype(object)
        values = values.to_dask_array(lengths=True)
    column = values if is_dask_array(values) else read_column(name, values)
    if len(column) != len(y):
        raise ValueError(f"y has {len(y):,} values but covariates[{name!r}] has {len(column):,}; pass one for each row")
    if is_dask_array(column):
        return list(column.rechunk(y.chunks).to_delayed())  # type: ignore[union-attr]
    stops = np.cumsum(y.chunks[0])
    return [
        dask.delayed(column[stop - size : stop], traverse=False) for size, stop in zip(y.chunks[0], stops, strict=True)
    ]


def _batch(names: list[str], y: Any, sigma: Any, df: Any, *columns: Any) -> Batch:
    return Batch(y=y, sigma=sigma, df=df, covariates=dict(zip(names, columns, strict=True)))


def _work_on(work: list[Callable[[Records, int], Any]], method: PriorMethod, batch: Batch, start: int) -> Any:
    with counting_from(start):
        return work[0](Records.of(batch, method), start)


def _cumulants(fit: PriorFit, batch: Batch, order: int) -> Any:
    return fit.cumulants(batch.y, order, sigma=batch.sigma, df=batch.df, covariates=batch.covariates)
