"""The null models of one fit, and the lists of its rows under each."""

import warnings
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from estimators._bayes.lists import ListCurve
from estimators._bayes.null import NullModel, Rates
from estimators._bayes.rounding import blurred, spread_out
from estimators._interface.fit import ModelWarning
from estimators._mixture.noisy import Rows
from estimators._summary.histogram import HISTOGRAM_WIDTH, IRRATIONAL
from estimators._summary.sample import WeightedSample
from estimators.arguments import Floats

MOST_NULLS = 64
"""A call with more distinct nulls groups them. Each row then meets its group's model, moved to its own null."""
LISTED_NODES = 1 << 13
BASELINE_SCORE = 4.5
"""A correlation of this many standard errors arises by chance in about one call of 100,000."""
_CALLER_OF_METHOD = 4  # Frames from the warning up to the user's call.


@dataclass(frozen=True)
class Lists:
    by_sign: ListCurve
    by_null: ListCurve
    is_exact: bool = False
    """Whether they come from the rows themselves."""


class Discoveries:
    def __init__(
        self,
        histogram: WeightedSample,
        rounding: float,
        at_zero: NullModel | None = None,
        listed: WeightedSample | Lists | None = None,
    ) -> None:
        """A saved fit brings its model and its lists for a null of 0. A new one may bring its rows, for those lists."""
        self._histogram, self._rounding, self._at_zero, self._listed = histogram, rounding, at_zero, listed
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
        listed = self._listed if null == 0 else None
        if isinstance(listed, Lists):
            return listed
        tied = listed is not None or self._rounding > 0
        nodes = listed or (self._histogram if tied else _dithered(self._histogram))
        rates = self.model(null).rates(Rows(nodes.y, blurred(nodes.sigma, self._rounding), nodes.df))
        by_sign, by_null = (ListCurve.of(rate, nodes.weight, tied=tied) for rate in (rates.false_sign, rates.null))
        return Lists(by_sign, by_null, is_exact=listed is not None)


def warn_of_baselines(y: Floats, null: Floats) -> None:
    """A null for each row must say nothing of its true value, since the fit never saw it. A baseline does."""
    if null.size < 2 or not np.ptp(null) or not np.ptp(y):
        return
    ranks = [np.unique(column.ravel(), return_inverse=True)[1] for column in (y, null)]
    if abs(np.asarray(np.corrcoef(ranks))[0, 1]) * np.sqrt(y.size) > BASELINE_SCORE:
        message = (
            "the observations follow their nulls, which the fit never saw, so the error rates can be far too low. "
            "If each null is its row's baseline, fit y - null and leave null at 0"
        )
        warnings.warn(message, ModelWarning, stacklevel=_CALLER_OF_METHOD)


def _dithered(nodes: WeightedSample) -> WeightedSample:
    """Split each node along the stretch that it stands for, so that lists grow smoothly and not a node at a time."""
    parts = np.minimum(np.ceil(nodes.weight * IRRATIONAL), max(1, LISTED_NODES // len(nodes.y))).astype(np.intp)
    node = np.repeat(np.arange(len(parts)), parts)
    places = (np.arange(len(node)) - (np.cumsum(parts) - parts)[node] + 0.5) / parts[node] - 0.5
    split = nodes.take(node)
    return replace(split, y=split.y + HISTOGRAM_WIDTH * split.sigma * places, weight=split.weight / parts[node])
