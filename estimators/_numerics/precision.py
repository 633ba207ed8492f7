"""mpmath at a chosen precision, safely on threads. mpmath's own precision belongs to the whole process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

import mpmath

Real: TypeAlias = Any
"""An mpf. Arithmetic on it runs in the context that made it, which is its `.context`."""
Exact: TypeAlias = int | float | Fraction
"""A float means its exact binary value."""

_GLOBAL_PRECISION = threading.RLock()


@lru_cache(maxsize=64)
def arithmetic(digits: int) -> Any:
    """Return an mpmath context with this many digits. Threads share it, so never change its precision."""
    context = mpmath.MPContext()
    context.dps = digits
    return context


@contextmanager
def global_digits(digits: int) -> Iterator[None]:
    """Set mpmath's own precision while a user's function runs. Threads take turns."""
    with _GLOBAL_PRECISION, mpmath.workdps(digits):
        yield
