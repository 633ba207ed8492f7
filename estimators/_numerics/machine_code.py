"""The cache of compiled loops. Whatever is wrong with it costs a compile, and never the run.

Numba's own keys an entry on one source file, though the entry holds the code and constants of others. It also trusts
what it reads, and writes its index before the entry, so that a full disk can leave the index pointing at older code.
Here an entry is one file, sealed by a hash of its content and of the whole package's source.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, event, serialize

from estimators.atomic import replacing


def _fingerprint(package: Path) -> bytes:
    digest = hashlib.sha256(repr((numba.__version__, llvmlite.__version__, np.__version__)).encode())
    for path in sorted(package.rglob("[!.]*.py")):  # An editor's lock file is hidden, and may be a link to nothing.
        digest.update(f"{path.relative_to(package)}\0".encode() + path.read_bytes() + b"\0")
    return digest.digest()


# Taken at import, because the source may be upgraded under a running process.
_FINGERPRINT = _fingerprint(Path(__file__).parents[1])


class _Entries:
    """One function's files. It stands in for Numba's `IndexDataCacheFile`."""

    def __init__(self, folder: str, function: Callable[..., Any], own_stamp: object) -> None:
        self._folder = Path(folder)
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        # Numba's stamp covers a package that is zipped or frozen, and so has no source files to hash.
        self._stamp = _FINGERPRINT + repr(own_stamp).encode()

    def load(self, key: tuple[Any, ...]) -> Any:
        try:
            seal, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        if seal != self._seal(content):
            return None
        saved_key, code = pickle.loads(content)
        return code if saved_key == key else None

    def save(self, key: tuple[Any, ...], code: Any) -> None:
        content = serialize.dumps((key, code))
        with replacing(self._path(key)) as file:
            file.write(self._seal(content) + b"\n" + content)

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._stamp + content).hexdigest().encode()

    def _path(self, key: tuple[Any, ...]) -> Path:
        """The name leaves out the source, so that an upgrade replaces the entry and the folder does not grow."""
        signature, processor, (_, closure) = key
        variant = hashlib.sha256(repr((signature, processor, closure)).encode()).hexdigest()[:16]
        return self._folder / f"{self._name}.{sys.implementation.cache_tag}.{variant}.nbc"


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Entries(self.cache_path, function, self._impl.locator.get_source_stamp())

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


def cache_machine_code(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Keep what `dispatcher` compiles from `function`: in NUMBA_CACHE_DIR, beside the source or in the user's cache."""
    with suppress(RuntimeError):  # Numba can write to none of them.
        dispatcher._cache = _Cache(function)


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell, self._told = tell, False

    def on_start(self, start: Any) -> None:
        if not self._told:
            self._told = True
            is_kept = start.data["dispatcher"].stats.cache_path is not None
            outlook = (
                "later runs reuse it" if is_kept else "to keep it, set NUMBA_CACHE_DIR to a folder you can write to"
            )
            self._tell(f"Compiling machine code; {outlook}.")

    def on_end(self, end: Any) -> None:
        pass


@contextmanager
def announcing_compile(tell: Callable[[str], None]) -> Iterator[None]:
    """Say so, once, if the block has to wait for the compiler."""
    with event.install_listener("numba:compile", _FirstCompile(tell)):
        yield
