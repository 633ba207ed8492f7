"""Sign rates within each stratum, and lists across all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from estimators._bayes.discoveries import MOST_NULLS, Discoveries, Lists, _dithered
from estimators._bayes.lists import ListCurve
from estimators._bayes.null import NullModel, Rates
from estimators._bayes.rounding import blurred
from estimators._covariates.model import PlacedRows
from estimators._mixture.noisy import NoisyPosteriors, Rows
from estimators._summary.histogram import histogram
from estimators._summary.sample import WeightedSample
from estimators._summary.summary import Summary
from estimators.arguments import Floats


@dataclass(frozen=True)
class Stratum:
    """What a saved fit keeps of a stratum's rows."""

    nodes: WeightedSample
    at_zero: NullModel


@dataclass(frozen=True)
class _RatesOfMean(Rates):
    """The sign that a user reads is that of the posterior mean, which knows more of the covariates than a stratum."""

    is_above: np.ndarray

    @property
    def false_sign(self) -> Floats:
        return np.asarray(np.minimum(self.null + np.where(self.is_above, self.below, self.above), 1.0))


class StratifiedDiscoveries(Discoveries):
    def __init__(
        self,
        strata: Sequence[Summary | Stratum | None],
        rounding: float,
        fitted: NoisyPosteriors,
        known: PlacedRows | Lists | None,
    ) -> None:
        """None stands for a stratum that no fitted row fell in. Nothing is discovered there.

        For the lists against a null of 0, `known` holds all the fitted rows, or those lists as they were saved.
        """
        self._known = known
        self._rounding, self._fitted, self._count = rounding, fitted, len(strata)
        self._nodes = {
            number: stratum.nodes if isinstance(stratum, Stratum) else histogram(stratum.sample(binned=False))
            for number, stratum in enumerate(strata)
            if stratum
        }
        saved = {number: stratum.at_zero for number, stratum in enumerate(strata) if isinstance(stratum, Stratum)}
        self._within = {
            number: Discoveries(nodes, rounding, saved.get(number)) for number, nodes in self._nodes.items()
        }
        self.lists = lru_cache(MOST_NULLS)(self._lists)

    def rates(self, rows: Rows, null: Floats) -> Rates:
        assert isinstance(rows, PlacedRows)
        is_above = self._fitted.cumulants(rows, 1)[0] > null
        y, sigma, nulls, stratum = np.broadcast_arrays(rows.y, rows.sigma, null, rows.placement.stratum)
        rows = Rows(y, sigma, None if rows.df is None else np.broadcast_to(rows.df, y.shape))
        below, at_null, above = np.zeros(y.shape), np.ones(y.shape), np.zeros(y.shape)
        for number, discoveries in self._within.items():
            if (members := stratum == number).any():
                rates = discoveries.rates(rows.take(members), nulls[members] if null.ndim else null)
                below[members], at_null[members], above[members] = rates.below, rates.null, rates.above
        return _RatesOfMean(below, at_null, above, is_above)

    def share(self, null: float) -> float:
        shares = [discoveries.model(null).share for discoveries in self._within.values()]
        return float(np.average(shares, weights=[nodes.weight.sum() for nodes in self._nodes.values()]))

    def saved(self) -> list[Stratum | None]:
        strata = {number: Stratum(nodes, self._within[number].model(0.0)) for number, nodes in self._nodes.items()}
        return [strata.get(number) for number in range(self._count)]

    def _lists(self, null: float) -> Lists:
        known = self._known if null == 0 else None
        if isinstance(known, Lists):
            return known
        tied = known is not None or self._rounding > 0
        if known:
            rates, weights = [self.rates(known, np.zeros(()))], np.ones(len(known.y))
        else:
            samples = {number: nodes if tied else _dithered(nodes) for number, nodes in self._nodes.items()}
            rates = [
                self._within[number].model(null).rates(Rows(nodes.y, blurred(nodes.sigma, self._rounding), nodes.df))
                for number, nodes in samples.items()
            ]
            weights = np.concatenate([nodes.weight for nodes in samples.values()])
        columns = [part.false_sign for part in rates], [part.null for part in rates]
        by_sign, by_null = (ListCurve.of(np.concatenate(column), weights, tied=tied) for column in columns)
        return Lists(by_sign, by_null, is_exact=known is not None)
