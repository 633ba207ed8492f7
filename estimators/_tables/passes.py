"""The two passes over a table: the first fits, and the second adds each row's posterior."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from estimators._bayes.fit import PriorFit
from estimators._fit.fit import fit as fit_sample
from estimators._fit.fit import summarize
from estimators._interface.fit import Fit
from estimators._interface.method import Method
from estimators._summary.summary import Summary
from estimators._tables.arrays import from_floats
from estimators._tables.names import result_names
from estimators._tables.observations import Observations, Rows
from estimators.arguments import Floats

HELD_ROWS = 1 << 20
"""Observations gathered for one summary. A table with no more than this is fitted just as an array would be."""

UNCERTAINTY = ("sd", "lower", "upper", "lfsr")


def fit_rows(batches: Iterable[Rows], method: Method) -> Fit:
    summary: Summary | None = None
    held: list[tuple[Floats, float | Floats]] = []
    for rows in batches:
        if len(rows.y) and sum(len(y) for y, _ in held) >= HELD_ROWS:
            part = summarize(*_joined(held), method)
            summary, held = part if summary is None else summary + part, []
        held.append((rows.y, rows.sigma))
    if summary is None:
        return fit_sample(*_joined(held), method)
    return fit_sample(summary + summarize(*_joined(held), method), method=method)


def _joined(parts: list[tuple[Floats, float | Floats]]) -> tuple[Floats, float | Floats]:
    y, sigma = zip(*parts, strict=True)
    return np.concatenate(y), sigma[0] if isinstance(sigma[0], float) else np.concatenate(sigma)


@dataclass(frozen=True)
class Results:
    """The columns to add."""

    order: int
    uncertainty: bool
    level: float
    null: float
    prefix: str

    @property
    def names(self) -> list[str]:
        return [f"kappa_{k + 1}" for k in range(self.order)] + list(UNCERTAINTY if self.uncertainty else ())

    def compute(self, fit: Fit, rows: Rows) -> list[Floats]:
        if not len(rows.y):
            return [rows.y] * len(self.names)
        if not isinstance(fit, PriorFit):
            return list(fit.cumulants(rows.y, self.order))
        posterior = fit.posterior(rows.y, self.order, sigma=rows.sigma, level=self.level, null=self.null)
        return [*posterior.cumulants, posterior.sd, posterior.lower, posterior.upper, posterior.false_sign_rate]


class Extension:
    """The output table: every row and column of the input, then the results."""

    def __init__(self, observations: Observations, results: Results, *, typed: bool) -> None:
        """`typed` says that the output can tell numbers from text."""
        table, self._results = observations.table, results
        names = result_names(table.schema.names, results.names, results.prefix)
        self.notes = [
            f"the input has a column {results.prefix + usual!r}, so that result is called {name!r}"
            for usual, name in zip(results.names, names, strict=True)
            if name != results.prefix + usual
        ]
        # y and its standard error are known to be numbers, so they go out in the same form as the results.
        as_numbers = table.is_all_text and (typed or table.decimal != ".")
        self._converted = observations.positions if as_numbers else []
        self.schema = table.schema
        for position in self._converted:
            self.schema = self.schema.set(position, self.schema.field(position).with_type(pa.float64()))
        for name in names:
            self.schema = self.schema.append(pa.field(name, pa.float64()))

    def batches(self, fit: Fit, batches: Iterable[Rows]) -> Iterator[pa.RecordBatch]:
        for rows in batches:
            columns = rows.batch.columns
            for position in self._converted:
                columns[position] = from_floats(rows.numbers[position], ~np.isnan(rows.numbers[position]))
            columns += [_spread(values, rows) for values in self._results.compute(fit, rows)]
            yield pa.RecordBatch.from_arrays(columns, schema=self.schema)


def _spread(values: Floats, rows: Rows) -> pa.Array:
    """Return the complete rows' values in their places, with nulls between."""
    spread = np.zeros(len(rows.complete))
    spread[rows.complete] = values
    return from_floats(spread, rows.complete)
