"""Loops that only other compiled loops call. They take about half as long to compile as those of `compiled`."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
T = TypeVar("T")


def subroutine(*fastmath: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Compile with no entry from Python and no reference counts, so the function can neither make nor return an array.

    With "contract", a product and a sum may share one rounding. With "reassoc", sums may be reordered and vectorised.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    decorate: Callable[[Callable[P, T]], Callable[P, T]]
    decorate = numba.njit(error_model="numpy", fastmath=set(fastmath), **options)
    return decorate


def inlined(function: Callable[P, T]) -> Callable[P, T]:
    """Paste the function into its caller, with the caller's arithmetic. For a long function with one call."""
    return cast(Callable[P, T], numba.njit(function, inline="always"))
