"""The null models of one fit, and the lists of its rows under each."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from estimators._bayes.lists import ListCurve
from estimators._bayes.null import NullModel, Rates
from estimators._bayes.rounding import blurred, spread_out
from estimators._mixture.noisy import Rows
from estimators._summary.sample import WeightedSample
from estimators.arguments import Floats

MOST_NULLS = 64
"""A call with more distinct nulls groups them. Each row then meets its group's model, moved to its own null."""


@dataclass(frozen=True)
class Lists:
    by_sign: ListCurve
    by_null: ListCurve


class Discoveries:
    def __init__(self, histogram: WeightedSample, rounding: float, at_zero: NullModel | None = None) -> None:
        self._histogram, self._rounding, self._at_zero = histogram, rounding, at_zero
        self.model = lru_cache(MOST_NULLS)(self._model)
        self.lists = lru_cache(MOST_NULLS)(self._lists)

    def rates(self, rows: Rows, null: Floats) -> Rates:
        """`null` is one number, or broadcasts against the rows."""
        if not null.ndim:
            return self.model(float(null)).rates(rows)
        y, sigma, null = np.broadcast_arrays(rows.y, rows.sigma, null)
        rows = Rows(y, sigma, None if rows.df is None else np.broadcast_to(rows.df, y.shape))
        places = np.unique(null)
        if len(places) > MOST_NULLS:
            places = np.unique(np.quantile(null, np.linspace(0, 1, MOST_NULLS), method="nearest"))
        group = np.searchsorted((places[1:] + places[:-1]) / 2, null)
        out = np.empty((3, *y.shape))
        for number, place in enumerate(places):
            members = group == number
            part = rows.take(members)
            rates = self.model(float(place)).rates(replace(part, y=part.y - (null[members] - place)))
            out[:, members] = rates.below, rates.null, rates.above
        return Rates(*out)

    def _model(self, null: float) -> NullModel:
        if null == 0 and self._at_zero:
            return self._at_zero
        return NullModel.of(spread_out(self._histogram, self._rounding), null)

    def _lists(self, null: float) -> Lists:
        nodes, tied = self._histogram, self._rounding > 0
        rates = self.model(null).rates(Rows(nodes.y, blurred(nodes.sigma, self._rounding), nodes.df))
        return Lists(*(ListCurve.of(rate, nodes.weight, tied=tied) for rate in (rates.false_sign, rates.null)))
