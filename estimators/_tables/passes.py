"""The passes over a table: one to fit, or two with covariates, and one to add each row's posterior."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from estimators._bayes.method import PriorMethod
from estimators._covariates.batch import Batch
from estimators._fit.fit import fit as fit_sample
from estimators._fit.fit import fit_batches, summarize
from estimators._interface.fit import Fit
from estimators._interface.method import Method
from estimators._tables.arrays import from_floats
from estimators._tables.names import result_names
from estimators._tables.observations import Observations, Rows, Values
from estimators.arguments import Floats

HELD_ROWS = 1 << 20
"""Observations gathered for one summary. A table with no more than this is fitted just as an array would be."""

UNCERTAINTY = ("sd", "lower", "upper", "lfsr", "lfdr", "svalue", "qvalue")


def has_prior(fit: Fit) -> bool:
    return hasattr(fit, "posterior")


def fit_rows(batches: Callable[[], Iterable[Rows]], method: Method | None) -> Fit:
    parts = _gathered(batches())
    first, *more = islice(parts, 2)
    if not more:
        return fit_sample(first.y, first.sigma, method, df=first.df, covariates=first.covariates)
    if first.covariates:
        assert isinstance(method, PriorMethod | None)
        return fit_batches(lambda: (Batch(**vars(part)) for part in _gathered(batches())), method)
    summaries = (summarize(part.y, part.sigma, method, df=part.df) for part in chain([first], more, parts))
    return fit_sample(reduce(add, summaries), method=method)


def _gathered(batches: Iterable[Rows]) -> Iterator[Values]:
    held: list[Values] = []
    for rows in batches:
        if len(rows.values.y) and sum(len(part.y) for part in held) >= HELD_ROWS:
            yield Values.joined(held)
            held = []
        held.append(rows.values)
    yield Values.joined(held)


@dataclass(frozen=True)
class Results:
    """The columns to add."""

    order: int
    prefix: str
    settings: dict[str, float]
    """The level and the null, where the user gave them."""

    def names(self, *, with_prior: bool) -> list[str]:
        return [f"kappa_{k + 1}" for k in range(self.order)] + list(UNCERTAINTY if with_prior else ())

    def compute(self, fit: Any, values: Values) -> list[Floats]:
        names = self.names(with_prior=has_prior(fit))
        if not len(values.y):
            return [values.y] * len(names)
        if not has_prior(fit):
            return list(fit.cumulants(values.y, self.order))
        given = {"sigma": values.sigma, "df": values.df, "covariates": values.covariates}
        columns = fit.posterior(values.y, self.order, **self.settings, **given).to_dict()
        return [columns[name] for name in names]


class Extension:
    """The output table: every row and column of the input, then the results."""

    def __init__(self, observations: Observations, results: Results, *, with_prior: bool, typed: bool) -> None:
        """`typed` says that the output can tell numbers from text."""
        table, self._results = observations.table, results
        usual_names = results.names(with_prior=with_prior)
        names = result_names(table.schema.names, usual_names, results.prefix)
        self.notes = [
            f"the input has a column {results.prefix + usual!r}, so that result is called {name!r}"
            for usual, name in zip(usual_names, names, strict=True)
            if name != results.prefix + usual
        ]
        # Columns that are known to be numbers go out in the same form as the results.
        as_numbers = table.is_all_text and (typed or table.decimal != ".")
        self._converted = observations.numeric if as_numbers else set()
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
            columns += [_spread(values, rows) for values in self._results.compute(fit, rows.values)]
            yield pa.RecordBatch.from_arrays(columns, schema=self.schema)


def _spread(values: Floats, rows: Rows) -> pa.Array:
    """Return the complete rows' values in their places, with nulls between."""
    if len(values) == len(rows.complete):
        return from_floats(values, rows.complete)
    spread = np.zeros(len(rows.complete))
    spread[rows.complete] = values
    return from_floats(spread, rows.complete)
