"""Compiled loops and the threads that run them. Importing this module loads Numba."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar, cast

import numba

from estimators._numerics.cores import usable_cores
from estimators._numerics.machine_code import cache_machine_code

P = ParamSpec("P")
T = TypeVar("T")


def compiled(function: Callable[P, T]) -> Callable[P, T]:
    """Compile on first call, without the GIL, and cache the machine code. Arithmetic runs exactly as written."""
    return _compile(function, fastmath=False)


def compiled_fused(function: Callable[P, T]) -> Callable[P, T]:
    """Like `compiled`, but a product and a sum may share one rounding, which speeds up polynomials."""
    return _compile(function, fastmath={"contract"})


def compiled_sums(function: Callable[P, T]) -> Callable[P, T]:
    """Like `compiled_fused`, but sums may be reordered, so that they vectorise. Not for compensated arithmetic."""
    return _compile(function, fastmath={"contract", "reassoc"})


def compiled_in_place(*fastmath: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """For a loop that neither makes nor returns an array. Without reference counts it compiles and runs faster."""
    return lambda function: _compile(function, fastmath=set(fastmath), _nrt=False)


def _compile(function: Callable[P, T], fastmath: bool | set[str], **options: bool) -> Callable[P, T]:
    dispatcher = numba.njit(
        function, nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True, **options
    )
    cache_machine_code(dispatcher, function)
    return cast(Callable[P, T], dispatcher)


def in_threads(work: Callable[[slice], T], count: int, *, block: int) -> list[T]:
    """Call `work` on consecutive slices of range(count), `block` items each, and return the results in order.

    The slices do not depend on the number of cores, so neither do the results. Python threads stand in for
    Numba's `parallel`, whose layers are unsafe after a fork or under Dask's own threads.
    """
    slices = [slice(start, min(start + block, count)) for start in range(0, count, block)]
    if len(slices) < 2:
        return [work(part) for part in slices]
    with ThreadPoolExecutor(min(len(slices), usable_cores())) as pool:
        return list(pool.map(work, slices))
