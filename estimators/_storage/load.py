"""`load`, and the reverse of `saving.encoded`."""

import json
import os
import pickle
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from estimators._interface.fit import Fit
from estimators._interface.saving import FORMAT, VERSION, checksum
from estimators._storage.classes import built
from estimators._storage.released import exact_mpf, migrated

PICKLE_STARTS = (pickle.PROTO, b"ccopy_reg\n")
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError, RecursionError)
"""What a parser or a constructor raises on values that it does not expect."""


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a fit that `fit.save` wrote, or that version 0.1.0 pickled. Nothing in the file is run.

    >>> import tempfile, estimators as est
    >>> fit = est.fit([-3.0, 3.0], 1.0, est.NormalPrior())
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/fit.json")
    ...     est.load(f"{folder}/fit.json").cumulants(4.5, order=1)
    array([4.])
    """
    content = Path(path).read_bytes()
    try:
        fit = migrated(content) if content.startswith(PICKLE_STARTS) else _decoded(_checked_body(content))
        if not isinstance(fit, Fit):
            raise ValueError(f"it holds a {type(fit).__name__}, not a fit")
    except DAMAGE as error:
        cause = error if type(error) is ValueError else f"it is damaged ({type(error).__name__}: {error})"
        raise ValueError(f"cannot load {os.fspath(path)}: {cause}") from None
    return fit


def _checked_body(content: bytes) -> Any:
    try:
        document = json.loads(content)
    except ValueError:
        cause = "it is damaged or cut short" if FORMAT.encode() in content else "it is damaged, or is not a saved fit"
        raise ValueError(f"{cause}; pass a file that fit.save wrote") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not a saved fit; pass a file that fit.save wrote")
    if document["version"] > VERSION:
        raise ValueError(
            f"its format is version {document['version']}, newer than the version {VERSION} that this release reads; "
            "upgrade lanczos-verify"
        )
    if document["version"] != VERSION or document["sha256"] != checksum(document["fit"]):
        raise ValueError("it is damaged or was edited, since its checksum does not match; restore it, or fit again")
    return document["fit"]


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return [item if type(item) is float else _decoded(item) for item in value]
        case {"type": "float", "text": text}:
            return float(text)
        case {"type": "tuple", "items": items}:
            return tuple(_decoded(items))
        case {"type": "dict", "keys": keys, "values": values}:
            return dict(zip(_decoded(keys), _decoded(values), strict=True))
        case {"type": "array", "dtype": dtype, "shape": shape, "items": items}:
            if np.dtype(dtype).kind not in "biufO":
                raise ValueError(f"it holds an array of {dtype}, which is no part of a fit")
            return np.array(_decoded(items), dtype).reshape(shape)
        case {"type": "fraction", "ratio": [numerator, denominator]}:
            return Fraction(int(numerator, 16), int(denominator, 16))
        case {"type": "mpf", "mantissa": mantissa, "exponent": exponent}:
            return exact_mpf(int(mantissa, 16), exponent)
        case dict():
            return built(value["type"], {name: _decoded(item) for name, item in value["fields"].items()})
    return value
