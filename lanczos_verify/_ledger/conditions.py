"""A condition reaches `Work.require` as a bare truth value. This finds out where it came from."""

import ast
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

UNKNOWN_SOURCE = "a condition that the check computed"
LIBRARIES = ("sympy.", "mpmath.", "lanczos_verify._", "lanczos_verify.priors")


def source_of_condition() -> str:
    """Return the code of the condition in the check's call of `require` or `counterexample`."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    place = inspect.getframeinfo(frame, context=0).positions if frame else None
    if frame is None or place is None or place.lineno is None:
        return UNKNOWN_SOURCE
    lines = linecache.getlines(frame.f_code.co_filename, frame.f_globals)[place.lineno - 1 : place.end_lineno]
    with suppress(SyntaxError, IndexError, UnicodeError):
        # Columns count bytes.
        lines[-1] = lines[-1].encode()[: place.end_col_offset].decode()
        call = ast.parse("".join(lines).encode()[place.col_offset :].decode(), mode="eval").body
        if isinstance(call, ast.Call):
            named = [keyword.value for keyword in call.keywords if keyword.arg == "condition"]
            return ast.unparse([*named, *call.args[1:]][0])
    return UNKNOWN_SOURCE


@contextmanager
def watching_equality(report: Callable[[object, object], None]) -> Iterator[None]:
    """Report the operands of each == or != that the check's own code hands to a class written in Python."""

    def trace(frame: FrameType, event: str, argument: object) -> None:
        code, caller = frame.f_code, frame.f_back
        is_comparison = code.co_name in ("__eq__", "__ne__") and code.co_argcount == 2
        if is_comparison and caller and not str(caller.f_globals.get("__name__")).startswith(LIBRARIES):
            report(*(frame.f_locals[name] for name in code.co_varnames[:2]))

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)
