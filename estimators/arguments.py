"""Checks on arguments. Each error gives the value, the cause and the remedy."""

import math
import numbers
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from estimators import limits

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.integer | np.floating]

EPSILON = float(np.finfo(np.float64).eps)


def whole_number(name: str, value: object, *, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {value!r}; pass a whole number from {least} to {most:,}")
    number = int(value)
    if number < least:
        raise ValueError(f"{name} is {number}; it must be at least {least}")
    if number > most:
        raise ValueError(f"{name} is {number:,}, past the limit of {most:,}; ask for less")
    return number


def cumulant_order(order: Any) -> int:
    refuse_column("order", order)
    if isinstance(order, float):
        raise TypeError(f"order is {order}; pass a whole number, or for standard errors write sigma=")
    return whole_number("order", order, least=1, most=limits.ORDER)


def refuse_column(name: str, value: Any) -> None:
    """Check a fit's second argument, where users tend to put their standard errors."""
    if shape := np.shape(value):
        raise TypeError(f"{name} is an array of shape {shape}; pass one number, or for standard errors write sigma=")


def positive_number(name: str, value: object) -> float:
    array = real_array(name, value)
    if array.ndim:
        raise TypeError(f"{name} has shape {array.shape}; pass one number")
    number = float(array)
    if not 0 < number < math.inf:
        raise ValueError(f"{name} is {number}; it must be positive and finite")
    return number


def real_values(name: str, values: object) -> Reals:
    """Return an array of any real dtype, without copying one that already is."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.getmaskarray(values).any():
        index = first_index(np.ma.getmaskarray(values))
        raise ValueError(f"{name}{index} is masked, and a masked value is not data; drop it first")
    array = np.asarray(values)
    if array.dtype == object:
        is_number = np.vectorize(lambda item: isinstance(item, numbers.Number), otypes=[bool])(array)
        if not is_number.all():
            index, item = first_index(~is_number), array[~is_number][0]
            raise ValueError(f"{name}{index} is {item!r}, which is missing or not a number; drop or convert it first")
        array = array.astype(np.float64)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} holds values of type {array.dtype}; pass real numbers")
    return array


def observations(y: ArrayLike) -> Reals:
    values = np.atleast_1d(real_values("y", y))
    if values.ndim > 1:
        raise ValueError(f"y has shape {values.shape}; pass one column, or y.ravel() if every entry is an observation")
    return values


def observed(name: str, y: ArrayLike, sigma: ArrayLike) -> Reals:
    """Return y, with 0 for each NaN whose sigma is inf. Such a row says nothing, so it needs no value."""
    values, unmeasured = real_values(name, y), np.isposinf(real_values("sigma", sigma))
    if unmeasured.shape in ((), values.shape) and unmeasured.any():
        return np.where(unmeasured & np.isnan(values), 0, values)
    return values


def same_index(**columns: object) -> None:
    """Refuse labelled columns, from pandas or xarray, whose labels differ. Rows are paired by position."""
    labelled = [(name, index) for name, column in columns.items() if (index := _row_labels(column)) is not None]
    for (name, index), (other_name, other) in pairwise(labelled):
        if len(index) == len(other) and not index.equals(other):
            raise ValueError(
                f"{name} and {other_name} have different indexes, so their rows may not match; "
                "align them first, or pass .to_numpy() to pair them by position"
            )


def _row_labels(column: Any) -> Any:
    if hasattr(column, "indexes") and hasattr(column, "dims"):
        return column.indexes.get(column.dims[0]) if column.dims else None
    return column.index if hasattr(column, "iloc") and not hasattr(column, "dask") else None


def is_dask_array(values: object) -> bool:
    return hasattr(values, "map_blocks") and hasattr(values, "numblocks")


def real_array(name: str, values: object) -> Floats:
    return real_values(name, values).astype(np.float64, copy=False)


def finite_array(name: str, values: ArrayLike) -> Floats:
    array = real_array(name, values)
    require_finite(name, array)
    return array


def noise_array(sigma: ArrayLike) -> Floats:
    """Return standard errors, where 0 marks an exact value and inf a row that says nothing."""
    array = real_array("sigma", sigma)
    require("sigma", array, array >= 0, "a standard error must be zero or more, and not missing")
    return array


def require_finite(name: str, array: Reals) -> None:
    require(name, array, np.isfinite(array), "drop missing and infinite values first")


def require(name: str, array: Reals, good: NDArray[np.bool_], remedy: str) -> None:
    """Raise a ValueError that names the first entry that is not good."""
    if not good.all():
        raise ValueError(f"{name}{first_index(~good)} is {array[~good][0]}; {remedy}")


def require_in_scale(y: float) -> None:
    if abs(y) > limits.SCALE:
        raise ValueError(f"y holds {y:g}, past the limit of {limits.SCALE:g}; drop that row, or change units")


@contextmanager
def counting_from(start: float) -> Iterator[None]:
    """Make the index in an error count from the first of all rows, and not from `start`, which is NaN if unknown."""
    try:
        yield
    except ValueError as error:
        if math.isnan(start):
            raise ValueError(f"in one of the chunks, {error}") from None
        index = r"(?<=[\w\]]\[)\d+(?=\] is)"
        raise ValueError(re.sub(index, lambda at: f"{int(at[0]) + start:.0f}", str(error), count=1)) from None


def first_index(flags: NDArray[np.bool_]) -> str:
    """Return the first flagged position as a subscript, which is empty for a scalar."""
    return str([int(i) for i in np.unravel_index(np.argmax(flags), flags.shape)]) if flags.ndim else ""
