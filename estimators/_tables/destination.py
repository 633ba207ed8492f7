"""Output that appears whole or not at all, and never in place of the input."""

import io
import os
import stat
import sys
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from estimators._tables.source import STANDARD_STREAM
from estimators.atomic import replacing

# Replacing the file behind these would lose what `>>` had appended to it.
STANDARD_OUTPUT = (STANDARD_STREAM, "/dev/stdout", "/dev/fd/1")
SYNC_SECONDS = 0.5


def plot_format(name: str) -> str:
    suffix = Path(name).suffix.lower().lstrip(".")
    if suffix not in ("png", "svg", "pdf"):
        raise ValueError(f"cannot draw {name}; end the name in .png, .svg or .pdf")
    return suffix


def refuse_overlap(read: Mapping[str, str | None], written: Mapping[str, str | None]) -> None:
    """Refuse to write onto an input, or twice onto one file, by whatever name, link or redirection.

    Each mapping goes from what the user calls a file to its name.
    """
    roles = {_identity(name, 0): role for role, name in read.items() if name is not None}
    for role, name in written.items():
        if name is None:
            continue
        identity = _identity(name, 1) or (STANDARD_STREAM if name in STANDARD_OUTPUT else None)
        if identity is not None and identity in roles:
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
        with replacing(Path(os.path.realpath(name))) as file, _syncing(file):
            yield file


@contextmanager
def _syncing(file: BinaryIO) -> Iterator[None]:
    """Send the file to the disk as it grows, so that little is left to wait for before it takes its name."""
    done = threading.Event()

    def sync() -> None:
        while not done.wait(SYNC_SECONDS):
            os.fsync(file.fileno())

    with ThreadPoolExecutor(1) as pool:
        try:
            syncing = pool.submit(sync)
            yield
        finally:
            done.set()
        syncing.result()  # The system reports a failed write only once.
