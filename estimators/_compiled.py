"""Compiled loops and the threads that run them. Importing this module loads Numba."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
T = TypeVar("T")


def compiled(function: Callable[P, T]) -> Callable[P, T]:
    """Compile on first call, without the GIL, and cache the machine code."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Callable[P, T], numba.njit(function, cache=True, **options))
    except RuntimeError:  # Numba can write neither beside the source nor to the user's cache.
        return cast(Callable[P, T], numba.njit(function, **options))


def in_threads(work: Callable[[slice], T], count: int, *, block: int) -> list[T]:
    """Call `work` on consecutive slices of range(count), `block` items each, and return the results in order.

    The slices do not depend on the number of cores, so neither do the results. Python threads stand in for
    Numba's `parallel`, whose layers are unsafe after a fork or under Dask's own threads.
    """
    slices = [slice(start, min(start + block, count)) for start in range(0, count, block)]
    if len(slices) < 2:
        return [work(part) for part in slices]
    with ThreadPoolExecutor(min(len(slices), numba.config.NUMBA_NUM_THREADS)) as pool:
        return list(pool.map(work, slices))
