"""Stopping SymPy when it takes too long, on any thread and any system.

The clock is the process's CPU time, so other programs cannot use up a limit. A watchdog thread raises an exception
in the working thread, which Python delivers between two instructions: one long call into C is not cut short.
"""

import ctypes
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

SECONDS = 30.0
"""The default for one test or one call of the likelihood theory."""
POLL = 0.1

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(ValueError):
    """A computation was stopped at its time limit."""


def within(seconds: float, compute: Callable[[], T], clock: Callable[[], float] = time.process_time) -> T:
    """Return `compute()`, or raise OutOfTime once it has taken this long, by default in CPU time."""

    class Expired(BaseException):
        """A class for each call keeps nested limits apart, and `except Exception` does not swallow it."""

    deadline, worker = clock() + seconds, threading.get_ident()
    finished, interrupted, raising = threading.Event(), threading.Event(), threading.Lock()

    def watch() -> None:
        # It raises again and again, because a destructor or a bare `except` may swallow one.
        while not finished.wait(POLL):
            with raising:
                if clock() > deadline and not finished.is_set():
                    interrupted.set()
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker), ctypes.py_object(Expired))

    def finish() -> None:
        with raising:
            finished.set()

    outer = _deadline.set(time.process_time() + seconds)
    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            result = compute()
        finally:
            finish()
        if not interrupted.is_set():
            return result
    except (Expired, Exception):
        finish()  # The exception may have cut the first call short.
        # A library may swallow the interruption or turn it into another error, so nothing after it is trusted.
        if not interrupted.is_set():
            raise
    finally:
        _deadline.reset(outer)
    raise OutOfTime(f"SymPy did not finish in {seconds:.3g} seconds")


def attempt(compute: Callable[[], T]) -> T:
    """Give one way of doing something a third of the time that is left, so that others can still be tried."""
    deadline = _deadline.get()
    return within((SECONDS if deadline is None else max(deadline - time.process_time(), 0)) / 3, compute)


def limited(function: Callable[P, T]) -> Callable[P, T]:
    """Hold every call of a function to the default limit."""

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        return within(SECONDS, lambda: function(*arguments, **options))

    return call
