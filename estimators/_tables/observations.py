"""Read y and its noise level from a table, and refuse what is not an observation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from estimators._tables.names import find_column
from estimators._tables.numbers import CellError
from estimators._tables.table import InputTable
from estimators._tables.totals import Totals
from estimators.arguments import Floats


@dataclass(frozen=True)
class Rows:
    """A batch of the table, and the numbers in it."""

    batch: pa.RecordBatch
    numbers: dict[int, Floats]
    """The columns that were read as numbers, by position, with NaN for a missing value."""
    complete: NDArray[np.bool_]
    y: Floats
    """Of the complete rows only, as is `sigma`."""
    sigma: float | Floats


class Observations:
    """The column of y in a table, with one noise level or a column of them."""

    def __init__(self, table: InputTable, column: str | None, noise: float | str) -> None:
        self.table, self._noise = table, noise
        self.notes: list[str] = []
        """What the last whole pass found."""
        self.positions = [find_column(table.schema.names, column, "--column")]
        if isinstance(noise, str):
            self.positions.append(find_column(table.schema.names, noise, "--se-column"))
            if self.positions[0] == self.positions[1]:
                raise ValueError(f"{noise!r} would be both y and its standard error; name two different columns")

    def __iter__(self) -> Iterator[Rows]:
        seen, used, totals = 0, 0, Totals(self.table)
        for batch in self.table.batches():
            try:
                rows = self._read(batch)
            except CellError as error:
                name = self.table.schema.names[error.column]
                raise ValueError(f"{self.table.place(seen + error.row)}, column {name!r}: {error}") from None
            totals.add(batch, seen, rows.complete, rows.y, rows.sigma)
            seen, used = seen + len(batch), used + len(rows.y)
            yield rows
        if not used:
            names = " and ".join(repr(self.table.schema.names[position]) for position in self.positions)
            raise ValueError(f"none of the {seen:,} rows has a value for {names}; check the column names")
        totals.refuse()
        if used < seen:
            self.notes = [f"{seen - used:,} of {seen:,} rows have a missing value, so their results are empty"]

    def _read(self, batch: pa.RecordBatch) -> Rows:
        numbers = {position: self.table.numbers(batch, position) for position in self.positions}
        y = numbers[self.positions[0]]
        _refuse(np.isinf(y), y, self.positions[0], "an observation must be finite; leave it empty to skip the row")
        complete = ~np.isnan(y)
        if not isinstance(self._noise, str):
            return Rows(batch, numbers, complete, y[complete], self._noise)
        sigma = numbers[self.positions[1]]
        _refuse(sigma < 0, sigma, self.positions[1], "a standard error is zero or more; leave it empty to skip the row")
        complete &= ~np.isnan(sigma)
        return Rows(batch, numbers, complete, y[complete], sigma[complete])


def _refuse(bad: NDArray[np.bool_], values: Floats, column: int, remedy: str) -> None:
    if bad.any():
        row = int(np.argmax(bad))
        raise CellError(row, column, f"the value is {values[row]}, but {remedy}")
