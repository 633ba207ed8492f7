"""Pass between Arrow arrays and Python through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas where it is installed, which takes longer than a small table does.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from estimators.arguments import Floats


def from_floats(values: Floats, valid: NDArray[np.bool_]) -> pa.Array:
    buffers = np.packbits(valid, bitorder="little"), np.ascontiguousarray(values, np.float64)
    return pa.Array.from_buffers(pa.float64(), len(values), list(map(pa.py_buffer, buffers)))


def to_floats(cells: pa.Array) -> Floats:
    """Return numbers, or text that spells them, as floats with NaN for null."""
    # Unchecked, so that a whole number past 2^53 is rounded as NumPy would round it. Text is checked all the same.
    floats = cells.cast(pa.float64(), safe=False)
    if floats.null_count:
        floats = floats.fill_null(from_floats(np.array([np.nan]), np.array([True]))[0])
    return np.asarray(np.from_dlpack(floats), np.float64)


def from_flags(flags: NDArray[np.bool_]) -> pa.Array:
    return pa.Array.from_buffers(pa.bool_(), len(flags), [None, pa.py_buffer(np.packbits(flags, bitorder="little"))])


def to_flags(cells: pa.Array) -> NDArray[np.bool_]:
    return np.from_dlpack(cells.cast(pa.uint8())).astype(bool)


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def value_type(kind: pa.DataType) -> pa.DataType:
    """Return the type of the cells, however they are encoded."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def text_bytes(cells: pa.Array) -> pa.Buffer:
    """Return the text of a string array, with its cells run together."""
    _, offsets, text = cells.buffers()
    ends = memoryview(offsets).cast("i")
    start, stop = ends[cells.offset], ends[cells.offset + len(cells)]
    return text.slice(start, stop - start) if stop > start else pa.py_buffer(b"")


def contains(cells: pa.Array, characters: bytes) -> bool:
    """Tell quickly whether any of these bytes is in a string array."""
    text = text_bytes(cells).to_pybytes()
    return any(character in text for character in characters)
