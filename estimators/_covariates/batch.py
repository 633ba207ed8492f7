"""The rows that a fit with covariates reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from estimators._bayes.method import PriorMethod
from estimators._covariates.columns import Columns, Flags, Indices, joined, labelled, named_columns, read_column
from estimators._summary.degrees import df_array
from estimators._summary.noise_classes import informative
from estimators.arguments import Floats, finite_array, observations, observed, same_index


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Some rows for `fit_batches`. Each field takes what the argument of `fit` with its name takes."""

    y: ArrayLike
    sigma: ArrayLike
    covariates: Any
    df: ArrayLike | None = None


@dataclass(frozen=True)
class Records:
    """Checked rows. `sigma` and `df` are each one number or one for each row."""

    y: Floats
    sigma: Floats | float
    df: Floats | float | None
    columns: Columns

    @staticmethod
    def of(batch: Batch, method: PriorMethod) -> "Records":
        given = named_columns(batch.covariates)
        same_index(y=batch.y, sigma=batch.sigma, df=batch.df, **labelled(given))
        y = observations(batch.y)
        sigma = method.checked_sigma(batch.sigma, len(y))
        df = None if batch.df is None else df_array(batch.df, sigma)
        columns = {name: read_column(name, values) for name, values in given.items()}
        lengths = {f"covariates[{name!r}]": len(column) for name, column in columns.items()}
        for name, length in (lengths | ({"df": df.size} if df is not None and df.ndim else {})).items():
            if length != len(y):
                raise ValueError(f"y has {len(y):,} values but {name} has {length:,}; pass one for each row")
        y = finite_array("y", observed("y", y, sigma))
        return Records(y, sigma, float(df) if df is not None and not df.ndim else df, columns)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Flags | Indices) -> "Records":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Records(self.y[rows], part_of(self.sigma, rows), part_of(self.df, rows), columns)

    def __add__(self, other: "Records") -> "Records":
        if not len(self) or not len(other):
            return self if len(self) else other
        if self.kinds != other.kinds:
            raise ValueError(f"one batch has {self.kinds} and another {other.kinds}; give every batch the same")
        columns = {name: joined(column, other.columns[name]) for name, column in self.columns.items()}
        sigma, df = _joined("sigma", self.sigma, other.sigma), _joined("df", self.df, other.df)
        return Records(np.concatenate([self.y, other.y]), sigma, df, columns)

    @property
    def kinds(self) -> dict[str, str]:
        return {name: "numbers" if isinstance(values, np.ndarray) else "text" for name, values in self.columns.items()}

    @cached_property
    def used(self) -> slice | Flags:
        """The rows that take part in the fit."""
        flags = informative(np.asarray(self.sigma))
        return slice(None) if flags.all() else flags


@dataclass(frozen=True)
class Outline:
    """What a pass saw of all its rows, whether used or not."""

    count: int
    farthest: float
    """The largest |y| of a row that is used."""

    @staticmethod
    def of(records: Records) -> "Outline":
        y = records.y[records.used]
        return Outline(len(records), float(max(y.max(initial=0), -y.min(initial=0))))

    def __add__(self, other: "Outline") -> "Outline":
        return Outline(self.count + other.count, max(self.farthest, other.farthest))


def part_of(values: Any, rows: slice | Flags | Indices) -> Any:
    """Return these rows of an array, or the one value that all rows share."""
    return values[rows] if np.ndim(values) else values


def _joined(name: str, first: Any, second: Any) -> Any:
    if np.ndim(first) and np.ndim(second):
        return np.concatenate([first, second])
    if np.ndim(first) or np.ndim(second) or first != second:
        raise ValueError(f"the batches differ in {name}; give them all the same number, or all one for each row")
    return first
