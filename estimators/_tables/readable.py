"""Spell out the Arrow types whose plain cast to text would be raw bytes or a bare count."""

import uuid
from decimal import Decimal

import pyarrow as pa

from estimators._tables.arrays import from_texts

DECIMAL_PLACES = {"s": 0, "ms": 3, "us": 6, "ns": 9}
BINARY = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary, pa.types.is_binary_view)


def readable(cells: pa.Array, field: pa.Field) -> pa.Array:
    """Return cells whose cast to text says what they mean, or refuse the column by name."""
    # A type that this process has not registered, such as pandas' periods, is named in the field's metadata.
    unregistered = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    extension = getattr(cells.type, "extension_name", unregistered)
    if extension == "arrow.uuid":
        values = cells.cast(pa.binary(16)).to_pylist()
        return from_texts(["" if value is None else str(uuid.UUID(bytes=value)) for value in values])
    if extension not in ("", "arrow.json"):
        raise _unwritable(field, extension)
    if pa.types.is_dictionary(cells.type):
        return readable(cells.dictionary_decode(), field)
    if pa.types.is_duration(cells.type):
        counts = cells.cast(pa.int64()).to_pylist()
        return from_texts(["" if count is None else duration_text(count, cells.type.unit) for count in counts])
    if any(test(cells.type) for test in BINARY):
        try:
            return cells.cast(pa.string())  # Older writers store text as binary.
        except pa.ArrowInvalid:
            raise _unwritable(field, "bytes that are not text") from None
    try:
        cells[:1].cast(pa.string())
    except pa.ArrowException:
        raise _unwritable(field, str(field.type)) from None
    return cells


def duration_text(count: int, unit: str) -> str:
    """Return a duration as ISO 8601 writes it.

    >>> duration_text(-93_784_500, "ms")
    '-P1DT2H3M4.5S'
    """
    minutes, seconds = divmod(Decimal(abs(count)).scaleb(-DECIMAL_PLACES[unit]), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return f"{'-' if count < 0 else ''}P{days}DT{hours}H{minutes}M{seconds.normalize():f}S"


def _unwritable(field: pa.Field, kind: str) -> TypeError:
    return TypeError(f"column {field.name!r} holds {kind}, which CSV cannot; pass --output with a .parquet name")
