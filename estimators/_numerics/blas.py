"""BLAS on one thread. With more, its sums are split by the number of cores, and a search magnifies the rounding."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which the controller sees only if it is loaded.
from threadpoolctl import ThreadpoolController

_controller, _limit, _lock = ThreadpoolController(), ExitStack(), threading.Lock()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A block or a decorator. The limit is the whole process's, so the last thread to leave restores it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller.limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
