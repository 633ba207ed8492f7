"""Open a file as the bytes that it holds, compressed or not."""

import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import pyarrow as pa

from estimators._tables.table import damaged

SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9]1AY&SY",
    # pzstd starts with one of the frames that a reader skips.
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
}
SIGNATURE_BYTES = 10


class Unpacked(NamedTuple):
    content: BinaryIO
    file: pa.NativeFile
    """What `content` is read from, whose position shows the progress."""


@contextmanager
def unpacked(path: Path) -> Iterator[Unpacked]:
    with pa.OSFile(str(path)) as file:
        start = file.read(SIGNATURE_BYTES)
        file.seek(0)
        kind = next((kind for kind, signature in SIGNATURES.items() if re.match(signature, start)), None)
        try:
            with lzma.open(file) if kind == "xz" else pa.input_stream(file, kind) as content:
                yield Unpacked(cast(BinaryIO, content), file)
        except (OSError, EOFError, lzma.LZMAError) as error:
            raise damaged(error) from None
