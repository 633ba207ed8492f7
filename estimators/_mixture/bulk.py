"""Posterior quantities for any number of rows: exact for a few, and from tables for many."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from estimators._mixture import tails
from estimators._mixture.blocks import MANY_COMPONENTS
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.table import InverseTable, PosteriorTable
from estimators.arguments import Floats

EXACT_ROWS = 1 << 14
"""A call with at most this many rows uses no table."""

CUMULANT_TOLERANCE = 1e-8
"""Times the posterior sd for κ_1, and times κ_2·max(sd, σ)^(k−2) or |κ_k|, whichever is larger, for the others."""
LOG_TOLERANCE = 1e-7
"""In the logarithm of a density or a probability, which is their relative error."""
QUANTILE_TOLERANCE = 1e-5
"""A tabulated quantile is the exact one of an observation within this many σ."""

_ROWS_PER_PASS = 1 << 20
_TABLES_KEPT = 6
_FEW_COMPONENTS = 8  # The kernel gives their cumulants as fast as a table would.
_LOG_UNDERFLOW = -750.0


class Posteriors:
    """The posteriors under one prior. Each method takes y and sigma of one shape."""

    def __init__(self, prior: GaussianMixture) -> None:
        self.prior = prior
        self._table = lru_cache(_TABLES_KEPT)(lambda make, *arguments: make(prior, *arguments))

    def __reduce__(self) -> tuple[type["Posteriors"], tuple[GaussianMixture]]:
        return Posteriors, (self.prior,)

    def cumulants(self, y: Floats, sigma: Floats, order: int) -> Floats:
        if self._is_exact(y) or len(self.prior) <= _FEW_COMPONENTS:
            return self.prior.cumulants(y, sigma, order)
        return self._tabulated(y, sigma, _cumulant_table, max(order, 2))[:order]

    def log_density(self, y: Floats, sigma: Floats) -> Floats:
        if self._is_exact(y) or len(self.prior) <= _FEW_COMPONENTS:
            return self.prior.log_marginal(y, sigma)
        return np.asarray(self._tabulated(y, sigma, _log_density_table)[0])

    def cdf(self, y: Floats, sigma: Floats, x: Floats) -> Floats:
        """Return P(X ≤ x | y), where x broadcasts."""
        if self._is_exact(y) or x.ndim:
            return np.exp(tails.log_cdf(self.prior, y, sigma, x))
        return np.asarray(np.exp(np.minimum(self._tabulated(y, sigma, _log_cdf_table, float(x))[0], 0.0)))

    def quantile(self, y: Floats, sigma: Floats, probability: float) -> Floats:
        if self._is_exact(y):
            return tails.quantile(self.prior, y, sigma, probability)
        return np.asarray(self._tabulated(y, sigma, _quantile_table, probability)[0])

    def _is_exact(self, y: Floats) -> bool:
        """A prior of many components would need about as many panels, and each row meets only a few of them."""
        return y.size <= EXACT_ROWS or len(self.prior) > MANY_COMPONENTS

    def _tabulated(self, y: Floats, sigma: Floats, make: Callable[..., PosteriorTable], *arguments: float) -> Floats:
        least, most = sigma.min(), sigma.max()
        table = self._table(make, float(least) if least == most else None, *arguments)
        points, noise = y.reshape(-1), sigma.reshape(-1)
        out = np.empty((table.outputs, y.size))
        for start in range(0, y.size, _ROWS_PER_PASS):
            part = slice(start, start + _ROWS_PER_PASS)
            out[:, part] = table(points[part], noise[part])
        return out.reshape(-1, *y.shape)


def _cumulant_table(prior: GaussianMixture, sigma: float | None, order: int) -> PosteriorTable:
    def tolerance(cumulants: Floats, noise: float) -> Floats:
        variance = cumulants[1].min(1)
        scales = variance * np.maximum(np.sqrt(variance), noise) ** np.arange(order - 1)[:, None]
        higher = np.maximum(scales, abs(cumulants[1:]).min(2))
        return np.asarray(CUMULANT_TOLERANCE * np.vstack([np.sqrt(variance), higher]))

    return PosteriorTable(prior, lambda y, noise: prior.cumulants(y, noise, order), tolerance, order, sigma)


def _log_density_table(prior: GaussianMixture, sigma: float | None) -> PosteriorTable:
    return PosteriorTable(
        prior, lambda y, noise: prior.log_marginal(y, noise)[None], lambda *_: LOG_TOLERANCE, 1, sigma
    )


def _log_cdf_table(prior: GaussianMixture, sigma: float | None, x: float) -> PosteriorTable:
    def exact(y: Floats, noise: Floats) -> Floats:
        return np.maximum(tails.log_cdf(prior, y, noise, x), 1e3 * _LOG_UNDERFLOW)[None]

    def tolerance(logs: Floats, _: float) -> Floats:
        # Where the probability underflows, the table need only stay below that.
        return np.asarray(np.maximum(LOG_TOLERANCE, (_LOG_UNDERFLOW - logs.max(2)) / 10))

    return PosteriorTable(prior, exact, tolerance, 1, sigma)


def _quantile_table(prior: GaussianMixture, sigma: float | None, probability: float) -> PosteriorTable:
    return InverseTable(
        prior,
        lambda y, noise: tails.quantile(prior, y, noise, probability)[None],
        lambda x, noise: tails.observation(prior, x, noise, probability)[None],
        lambda _, noise: QUANTILE_TOLERANCE * noise,
        sigma,
    )
