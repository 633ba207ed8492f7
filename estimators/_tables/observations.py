"""Read y, its noise and its covariates from a table, and refuse what is not an observation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from estimators import limits
from estimators._tables.arrays import from_flags
from estimators._tables.covariates import Kind, kind_of, read_labels
from estimators._tables.names import find_column
from estimators._tables.numbers import CellError
from estimators._tables.table import InputTable
from estimators._tables.totals import Totals
from estimators.arguments import Floats


@dataclass(frozen=True)
class Variables:
    """Where the model's values come from. Text names a column, and a number holds for every row."""

    y: str | None = None
    sigma: float | str | None = None
    df: float | str | None = None
    covariates: Mapping[str, Kind | None] = field(default_factory=dict)
    """With None where the cells decide the kind."""


@dataclass(frozen=True)
class Values:
    """The arguments of `fit` for some rows."""

    y: Floats
    sigma: float | Floats
    df: float | Floats | None
    covariates: dict[str, Floats | pa.Array] | None

    @staticmethod
    def joined(parts: Sequence["Values"]) -> "Values":
        return Values(**_joined([vars(part) for part in parts]))


@dataclass(frozen=True)
class Rows:
    """A batch of the table, and the values in it."""

    batch: pa.RecordBatch
    numbers: dict[int, Floats]
    """The columns that were read as numbers, by position, with NaN for a missing value."""
    complete: NDArray[np.bool_]
    values: Values
    """Of the complete rows only."""


class Observations:
    """The columns of a table that the model reads. Each iteration is a pass over the table."""

    def __init__(self, table: InputTable, variables: Variables) -> None:
        self.table, self._variables = table, variables
        self.notes: list[str] = []
        """What the last whole pass found."""
        self._roles: dict[int, str] = {}
        self._y = self._find(variables.y, "--column", "y")
        sigma, df = variables.sigma, variables.df
        self._sigma = self._find(sigma, "--se-column", "its standard error") if isinstance(sigma, str) else None
        self._df = self._find(df, "--df-column", "the degrees of freedom") if isinstance(df, str) else None
        self.numeric = set(self._roles)
        """The positions of the columns that are read as numbers."""
        # The noise may be a covariate too.
        self._covariates = {name: find_column(table.schema.names, name, "--covariate") for name in variables.covariates}
        self._categories: set[int] = set()
        self._judged_numeric: set[int] = set()
        for name, position in self._covariates.items():
            if position == self._y:
                raise ValueError(f"{name!r} would be both y and a covariate; name two different columns")
            kind = variables.covariates[name] or kind_of(table, position)
            (self.numeric if kind == "numbers" else self._categories).add(position)
            if kind == "numbers" and variables.covariates[name] is None:
                self._judged_numeric.add(position)

    def __iter__(self) -> Iterator[Rows]:
        seen, used, totals = 0, 0, Totals(self.table)
        for batch in self.table.batches():
            try:
                rows = self._read(batch)
            except CellError as error:
                place, name = self.table.place(seen + error.row), self.table.schema.names[error.column]
                other_way = "; if these are labels, pass --category" if error.column in self._judged_numeric else ""
                raise ValueError(f"{place}, column {name!r}: {error}{other_way}") from None
            totals.add(batch, seen, rows.complete, rows.values.y, rows.values.sigma)
            seen, used = seen + len(batch), used + len(rows.values.y)
            yield rows
        if not used:
            read = [self.table.schema.names[position] for position in sorted(self.numeric | self._categories)]
            raise ValueError(
                f"none of the {seen:,} rows has a value for {' and '.join(map(repr, read))}; check the column names"
            )
        totals.refuse()
        missing = f"{seen - used:,} of {seen:,} rows have a missing value, so their results are empty"
        self.notes = ([missing] if used < seen else []) + totals.notes()

    def _find(self, name: str | None, option: str, role: str) -> int:
        position = find_column(self.table.schema.names, name, option)
        if position in self._roles:
            raise ValueError(f"{name!r} would be both {self._roles[position]} and {role}; name two different columns")
        self._roles[position] = role
        return position

    def _read(self, batch: pa.RecordBatch) -> Rows:
        numbers = {position: self.table.numbers(batch, position) for position in sorted(self.numeric)}
        self._check(numbers)
        complete, labels = np.ones(len(batch), bool), {}
        for column in numbers.values():
            complete &= ~np.isnan(column)
        for position in self._categories:
            labels[position], filled = read_labels(batch.column(position))
            complete &= filled
        kept = slice(None) if complete.all() else complete
        covariates = {
            name: labels[position].filter(from_flags(complete)) if position in labels else numbers[position][kept]
            for name, position in self._covariates.items()
        }
        sigma: Any = self._variables.sigma if self._sigma is None else numbers[self._sigma][kept]
        df: Any = self._variables.df if self._df is None else numbers[self._df][kept]
        return Rows(batch, numbers, complete, Values(numbers[self._y][kept], sigma, df, covariates or None))

    def _check(self, numbers: dict[int, Floats]) -> None:
        for position, column in numbers.items():
            if position == self._sigma:
                bad, rule = column < 0, "a standard error is zero or more"
            elif position == self._df:
                bad, rule = column < limits.LEAST_DF, f"degrees of freedom are at least {limits.LEAST_DF}"
            else:
                bad, rule = np.isinf(column), f"{'an observation' if position == self._y else 'it'} must be finite"
            if bad.any():
                row = int(np.argmax(bad))
                raise CellError(
                    row, position, f"the value is {column[row]}, but {rule}; leave it empty to skip the row"
                )


def _joined(parts: Sequence[Any]) -> Any:
    match parts[0]:
        case dict():
            return {name: _joined([part[name] for part in parts]) for name in parts[0]}
        case np.ndarray():
            return np.concatenate(parts)
        case pa.Array():
            return pa.concat_arrays(parts)
    return parts[0]
