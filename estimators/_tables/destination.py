"""Output that appears whole or not at all, and never in place of the input."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from estimators._tables.source import STANDARD_STREAM
from estimators.atomic import replacing

# Replacing the file behind these would lose what `>>` had appended to it.
STANDARD_OUTPUT = (STANDARD_STREAM, "/dev/stdout", "/dev/fd/1")


def plot_format(name: str) -> str:
    suffix = Path(name).suffix.lower().lstrip(".")
    if suffix not in ("png", "svg", "pdf"):
        raise ValueError(f"cannot draw {name}; end the name in .png, .svg or .pdf")
    return suffix


def refuse_overlap(source: str, output: str, plot: str | None) -> None:
    """Refuse to write onto the input, or twice onto one file, by whatever name, link or redirection."""
    roles = {_identity(source, 0): "the input"}
    for role, name in (("the output", output), ("the plot", plot)):
        if name is not None and (identity := _identity(name, 1)) is not None:
            if identity in roles:
                raise ValueError(f"{role} would replace {roles[identity]}; give it a file of its own")
            roles[identity] = role


def _identity(name: str, descriptor: int) -> object:
    try:
        status = os.stat(descriptor if name == STANDARD_STREAM else name)
    except OSError:
        return os.path.realpath(name)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def open_output(name: str) -> Iterator[BinaryIO]:
    """Yield a stream. A file takes its name only when the block ends without an error."""
    if name in STANDARD_OUTPUT and isinstance(sys.stdout.buffer, io.RawIOBase):
        # Under PYTHONUNBUFFERED, a write may stop part of the way without an error.
        with open(sys.stdout.fileno(), "wb", closefd=False) as buffered:
            yield buffered
    elif name in STANDARD_OUTPUT:
        yield sys.stdout.buffer
    elif os.path.exists(name) and not os.path.isfile(name):
        with open(name, "wb") as device:
            yield device
    else:
        with replacing(Path(os.path.realpath(name))) as file:
            yield file
