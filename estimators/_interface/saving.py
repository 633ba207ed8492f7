"""The stored form of a fit: JSON that names its format and version, with a checksum of the fit.

A value that JSON lacks is an object with a "type". For a fit or a dataclass that is its class, beside its fields.
Floats are written with the shortest digits that give the same bits.
"""

import dataclasses
import hashlib
import json
import math
import os
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from estimators._interface.fit import Fit
from estimators._mixture.gaussian import GaussianMixture
from estimators.atomic import replacing

FORMAT = "lanczos-verify fit"
VERSION = 1
"""Raise this when a stored class or field changes, and keep reading the older form."""


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    with replacing(Path(os.path.realpath(path))) as file:
        file.write(saved_form(fit))


def saved_form(fit: Fit) -> bytes:
    body = encoded(fit)
    document = {"format": FORMAT, "version": VERSION, "sha256": checksum(body), "fit": body}
    return json.dumps(document, allow_nan=False, separators=(",", ":")).encode() + b"\n"


def checksum(body: Any) -> str:
    """Hash the values and not the text, so that indenting the file does no harm."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def encoded(value: Any) -> Any:
    if isinstance(value, np.generic) and not isinstance(value, np.longdouble):
        value = value.item()
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else {"type": "float", "text": repr(value)}
        case list():
            return [encoded(item) for item in value]
        case tuple():
            return {"type": "tuple", "items": encoded(list(value))}
        case dict():
            return {"type": "dict", "keys": encoded(list(value)), "values": encoded(list(value.values()))}
        case np.ndarray():
            items = value.ravel().tolist()
            is_plain = value.dtype == np.float64 and np.isfinite(value).all()
            shape = list(value.shape)
            return {
                "type": "array",
                "dtype": value.dtype.name,
                "shape": shape,
                "items": items if is_plain else encoded(items),
            }
        case _ if isinstance(value, Fraction | Decimal | np.longdouble):
            # Hexadecimal, because Python refuses to read a long integer in decimals.
            return {"type": "fraction", "ratio": [hex(part) for part in value.as_integer_ratio()]}
        case _ if hasattr(value, "_mpf_"):
            sign, mantissa, exponent, _ = value._mpf_
            return {"type": "mpf", "mantissa": hex(-mantissa if sign else mantissa), "exponent": int(exponent)}
    return {"type": type(value).__name__, "fields": {name: encoded(item) for name, item in _fields(value).items()}}


def _fields(value: Any) -> dict[str, Any]:
    if type(value).__module__.startswith("estimators."):
        if isinstance(value, Fit):
            return value.state()
        if isinstance(value, GaussianMixture):
            return {"weights": value.weights, "means": value.means, "variances": value.variances}
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"the fit holds a {type(value).__name__}, which a saved fit cannot; pickle it instead")
