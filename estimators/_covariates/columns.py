"""Covariates in any container, as named columns of numbers or of categories."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from estimators import limits
from estimators.arguments import Floats, is_dask_array, real_array, require

Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]

UNNAMED = "z1"

_MISSING = "drop the row, fill the value in, or make the column text with a category for missing values"


@dataclass(frozen=True)
class Categories:
    """A column in which row i has the label `labels[codes[i]]`."""

    labels: tuple[str, ...]
    codes: Indices

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Flags | Indices) -> "Categories":
        return Categories(self.labels, self.codes[rows])

    def counts(self) -> Counter[str]:
        """Return the rows of each label that occurs."""
        return +Counter(dict(zip(self.labels, np.bincount(self.codes).tolist(), strict=False)))

    def coded_as(self, labels: tuple[str, ...]) -> Indices:
        """Return each row's position in other labels, or their number if it is not among them."""
        positions = {label: position for position, label in enumerate(labels)}
        return np.array([positions.get(label, len(labels)) for label in self.labels], np.intp)[self.codes]


Column: TypeAlias = Floats | Categories
Columns: TypeAlias = dict[str, Column]


def named_columns(covariates: Any) -> dict[str, Any]:
    """Split a frame, a mapping, an array or one column into columns. Those without a name are z1, z2, …"""
    if isinstance(covariates, Mapping):
        pairs = list(covariates.items())
    elif hasattr(covariates, "column_names"):  # Arrow
        pairs = list(zip(covariates.column_names, covariates.columns, strict=True))
    elif hasattr(covariates, "columns"):  # pandas and polars
        pairs = [(name, covariates[name]) for name in covariates.columns]
    elif isinstance(covariates, np.ndarray) and covariates.dtype.names:
        pairs = [(name, covariates[name]) for name in covariates.dtype.names]
    elif isinstance(covariates, str):
        raise TypeError(f"covariates is the text {covariates!r}; pass the values, as in frame[[{covariates!r}]]")
    else:
        pairs = _array_columns(covariates)
    if not pairs:
        raise ValueError("covariates has no column; pass at least one, or leave the argument out")
    columns = {str(name): column for name, column in pairs}
    if len(columns) < len(pairs):
        twice = Counter(str(name) for name, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"covariates has two columns called {twice!r}; rename or drop one")
    return columns


def labelled(columns: dict[str, Any]) -> dict[str, Any]:
    """Return the columns under the names by which messages know them."""
    return {f"covariates[{name!r}]": column for name, column in columns.items()}


def has_names(covariates: Any) -> bool:
    """Tell whether columns are to be found by name, as in a frame, or by position, as in an array."""
    is_record = isinstance(covariates, np.ndarray) and bool(covariates.dtype.names)
    return is_record or isinstance(covariates, Mapping) or hasattr(covariates, "columns")


def _array_columns(values: Any) -> list[tuple[str, Any]]:
    if isinstance(values, list | tuple):
        values = np.array(values, object)  # NumPy would turn the numbers beside a text into text.
    shape = values.shape if hasattr(values, "shape") else np.shape(values)
    if len(shape) > 2:
        raise ValueError(f"covariates has shape {shape}; pass a row for each observation and a column a covariate")
    if len(shape) == 2:
        return [(f"z{position + 1}", values[:, position]) for position in range(shape[1])]
    name = None if is_dask_array(values) else getattr(values, "name", None)
    return [(name if isinstance(name, str) and name else UNNAMED, values)]


def read_column(name: str, values: Any) -> Column:
    """Return numbers as floats, and text, booleans and categorical types as categories. Refuse missing values."""
    if isinstance(values, Categories):
        return values
    place = f"covariates[{name!r}]"
    if hasattr(values, "__dask_graph__"):
        values = values.compute()
    if np.isscalar(values) or isinstance(values, list | tuple):
        values = np.array(values, object, ndmin=1)
    elif isinstance(getattr(values, "dtype", None), np.dtype):
        values = np.atleast_1d(np.asanyarray(values))
    if isinstance(values, np.ndarray) and values.ndim > 1:
        raise ValueError(f"{place} has shape {values.shape}; pass one value for each row")
    is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "iuf"
    column = real_array(place, values) if is_numeric else _through_arrow(place, values)
    if not isinstance(column, Categories) and column.size and not max(column.max(), -column.min()) <= limits.SCALE:
        require(place, column, ~np.isnan(column), _MISSING)
        require(place, column, abs(column) <= limits.SCALE, f"the limit is {limits.SCALE:g}, so change units")
    return column


def _through_arrow(place: str, values: Any) -> Column:
    import pyarrow as pa

    try:
        if hasattr(values, "to_arrow"):  # polars
            values = values.to_arrow()
        elif isinstance(values, np.ndarray) and values.dtype.kind == "T":  # Arrow cannot read this kind of text.
            values = values.astype(object)
        array = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise TypeError(f"{place} must hold only real numbers or only text ({error})") from None
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if array.null_count:
        raise ValueError(f"{place}[{array.is_null().index(True).as_py()}] is missing; {_MISSING}")
    kind, types = array.type, pa.types
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind) or types.is_null(kind):
        return np.asarray(np.from_dlpack(array.cast(pa.float64(), safe=False)))
    if types.is_temporal(kind) or types.is_nested(kind):
        raise TypeError(f"{place} holds values of type {kind}; convert them to numbers, or to text for categories")
    array = array.dictionary_encode()
    labels = [label.decode() if isinstance(label, bytes) else str(label) for label in array.dictionary.to_pylist()]
    distinct, position = np.unique(np.array(labels, object), return_inverse=True)
    return Categories(tuple(distinct), position[np.asarray(np.from_dlpack(array.indices), np.intp)])


def joined(first: Column, second: Column) -> Column:
    if isinstance(first, Categories) and isinstance(second, Categories):
        labels = tuple(sorted({*first.labels, *second.labels}))
        return Categories(labels, np.concatenate([first.coded_as(labels), second.coded_as(labels)]))
    return np.concatenate([np.asarray(first), np.asarray(second)])


def broadcast(columns: Columns) -> Columns:
    """Repeat each column of one value to the length of the others."""
    lengths = {name: len(column) for name, column in columns.items() if len(column) != 1}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the covariates have different lengths, {lengths}; pass one value for each row")
    first = np.zeros(max(lengths.values(), default=1), np.intp)
    return {name: column if name in lengths else column[first] for name, column in columns.items()}
