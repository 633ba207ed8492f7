"""The pickles that version 0.1.0 wrote.

Unpickling can call anything that a file names. Here each known name gives a `_Record`, which only keeps its arguments,
and any other name is refused. Today's objects are then built from the records.
"""

import io
import pickle
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar

import numpy as np

from estimators._bayes.method import PriorEstimate
from estimators._storage.classes import built

KNOWN = {
    "estimators._fits.density": {"DensityFit", "LanczosFit"},
    "estimators._fits.precise": {"PreciseFit"},
    "estimators._fits.prior": {"PriorFit"},
    "estimators._methods.average": {"ModelAverage"},
    "estimators._methods.kde": {"Kde"},
    "estimators._methods.lanczos": {"Lanczos"},
    "estimators._methods.normal": {"NormalPrior"},
    "estimators._methods.npmle": {"Npmle"},
    "estimators._density.tilted": {"Smoother"},
    "estimators._mixture.bulk": {"Posteriors"},
    "estimators._mixture.gaussian": {"GaussianMixture"},
    "estimators._summary.bins": {"Bins"},
    "estimators._summary.summary": {"Summary"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "collections": {"Counter"},
    "decimal": {"Decimal"},
    "fractions": {"Fraction"},
    "mpmath.ctx_mp_python": {"mpf"},
    # Protocols 0 to 2 use these.
    "_codecs": {"encode"},
    "copy_reg": {"_reconstructor"},
    "__builtin__": {"bytes", "object", "tuple"},
}


class _Record:
    name: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> "_Record":
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Record]:
        if name not in KNOWN.get(module, ()):
            raise ValueError(
                f"the pickle names {module}.{name}, which is no part of a fit of version 0.1.0. "
                "If you trust the file, open it with pickle.load, under the version that wrote it"
            )
        return type(name, (_Record,), {"name": name})


def migrated(content: bytes) -> Any:
    try:
        records = _Unpickler(io.BytesIO(content)).load()
    except (pickle.UnpicklingError, EOFError, MemoryError) as error:
        raise ValueError(f"the pickle is damaged or cut short ({error})") from None
    return _value(records)


def exact_mpf(mantissa: int, exponent: int) -> Any:
    import mpmath

    with mpmath.workprec(max(1, mantissa.bit_length())):
        return mpmath.mpf((mantissa, exponent))


def _value(item: Any) -> Any:
    match item:
        case list() | tuple():
            return type(item)(map(_value, item))
        case dict():
            return {_value(key): _value(value) for key, value in item.items()}
        case _Record(name="_reconstructor"):
            return _instance(item.arguments[0].name, (), item.state)
        case _Record():
            return _instance(item.name, item.arguments, item.state)
    return item


def _instance(name: str, arguments: tuple[Any, ...], state: Any) -> Any:
    match name, _value(arguments):
        case "encode", (str(text), "latin1"):
            return text.encode("latin1")
        case "bytes", ():
            return b""
        case "dtype", (str(code), *_):
            return np.dtype(code).newbyteorder(state[1])
        case "scalar", (dtype, content):
            return _array(content, dtype, ())[()]
        case "_frombuffer", (content, dtype, shape, order, *_):
            return _array(content, dtype, shape, order)
        case "_reconstruct", _:
            _, shape, dtype, is_fortran, content = _value(state)
            return _array(content, dtype, shape, "F" if is_fortran else "C")
        case "Counter", (dict(counts),):
            return counts
        case "Decimal", (str(text),):
            return Decimal(text)
        case "Fraction", (int(numerator), int(denominator)):
            return Fraction(numerator, denominator)
        case "mpf", _:
            sign, mantissa, exponent, _ = state
            return exact_mpf((-1 if sign else 1) * int(mantissa, 16), exponent)
    return _ours(name, state)


def _array(content: Any, dtype: np.dtype[Any], shape: tuple[int, ...], order: Any = "C") -> Any:
    if dtype.kind not in "iuf":
        raise ValueError(f"the pickle holds an array of {dtype}, which is no part of a fit")
    return np.frombuffer(content, dtype).reshape(shape, order=order).astype(dtype.newbyteorder("="), order="C")


def _ours(name: str, state: dict[str, Any] | None) -> Any:
    """Build one of our own objects. Attributes that only cached a result are left behind."""
    kept = {key: value for key, value in (state or {}).items() if key in ("_sample", "_sigma") or key[0] != "_"}
    fields = _value(kept)
    match name:
        case "DensityFit" | "LanczosFit":
            return built(name, {"method": fields["method"], "summary": fields["summary"]})
        case "PreciseFit":
            y = np.array(list(fields["_sample"]), object).repeat(list(fields["_sample"].values()))
            return built(name, {"method": fields["method"], "y": y, "sigma": fields["_sigma"]})
        case "PriorFit":
            return _prior_fit(fields)
    return built(name, fields)


def _prior_fit(fields: dict[str, Any]) -> Any:
    """Keep the fitted prior. The pickle left out its uncertainty, which is found from the summary when first needed."""
    from estimators._bayes.fit import PriorFit
    from estimators._bayes.noise import Noise

    method, summary = fields["method"], fields["summary"]
    again = cache(lambda: method.estimate(summary.sample()))
    estimate = PriorEstimate(
        fields["prior"], lambda: again().predictive(), lambda: again().plausible(), fields["details"]
    )
    return PriorFit(method, summary, Noise(summary.sigma), estimate, fields["log_likelihood"], fields["warning"])
