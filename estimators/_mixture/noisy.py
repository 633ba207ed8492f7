"""Posterior quantities under normal or Student noise, row by row: exact for a few rows, and from tables for many."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from estimators._mixture import student, tails
from estimators._mixture.bulk import EXACT_ROWS, Posteriors
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.student_table import DECAY, DF_NODES, StudentTable, between_tables, octave_nodes
from estimators.arguments import Floats

STUDENT_TOLERANCE = 1e-5
"""Of a table under Student noise: in units of σ for cumulants, and relative for densities and probabilities."""
STUDENT_QUANTILE_TOLERANCE = 1e-3
"""In units of σ."""
LARGE_CALL_CARE = 0.72
"""This share of the rule's depth leaves errors of 3e-7 and 4e-5, far below those tolerances, in less time."""

_TABLES_KEPT = 128
_LEAST_SHARE_OF_A_TABLE = EXACT_ROWS // 8
"""In a large call, this many rows that share a df, or an octave of many df, are enough to start its tables."""
_MOST_TABLES_AN_OCTAVE = 2 * DF_NODES
"""With more values of df than this, it is cheaper to interpolate, though each row then reads several tables."""


@dataclass(frozen=True)
class Rows:
    """Arrays of one shape. The noise is sigma times a standard normal, or times Student's t if there is a df."""

    y: Floats
    sigma: Floats
    df: Floats | None = None

    def mirrored(self) -> "Rows":
        return replace(self, y=-self.y)

    def take(self, chosen: NDArray[np.bool_]) -> "Rows":
        return Rows(self.y[chosen], self.sigma[chosen], None if self.df is None else self.df[chosen])

    def is_student(self) -> NDArray[np.bool_]:
        if self.df is None:
            return np.zeros(self.y.shape, bool)
        return np.asarray((self.df <= student.NORMAL_DF) & (self.sigma > 0) & np.isfinite(self.sigma))


class NoisyPosteriors:
    """The posteriors under one prior."""

    def __init__(self, prior: GaussianMixture) -> None:
        self.prior = prior
        self._normal = Posteriors(prior)
        self._table = lru_cache(_TABLES_KEPT)(partial(_student_table, prior))

    def __reduce__(self) -> tuple[type["NoisyPosteriors"], tuple[GaussianMixture]]:
        return NoisyPosteriors, (self.prior,)

    def cumulants(self, rows: Rows, order: int) -> Floats:
        return self._by_noise(rows, partial(self._normal.cumulants, order=order), _cumulants, order)

    def log_density(self, rows: Rows) -> Floats:
        return np.asarray(self._by_noise(rows, lambda *at: self._normal.log_density(*at)[None], _log_density, 0)[0])

    def cdf(self, rows: Rows, x: Floats) -> Floats:
        """Return P(X ≤ x | y), where x broadcasts."""
        if rows.df is None:
            return self._normal.cdf(rows.y, rows.sigma, x)
        if x.ndim:
            y, sigma, df, x = np.broadcast_arrays(rows.y, rows.sigma, rows.df, x)
            heavy, out = Rows(y, sigma, df).is_student(), self._normal.cdf(y, sigma, x)
            out[heavy] = np.exp(student.log_cdf(self.prior, y[heavy], sigma[heavy], df[heavy], x[heavy]))
            return out
        out = self._by_noise(rows, lambda y, sd: np.asarray(self._normal.cdf(y, sd, x))[None], _log_cdf, float(x))[0]
        return np.asarray(np.where(rows.is_student(), np.exp(np.minimum(out, 0.0)), out))

    def quantile(self, rows: Rows, probability: float) -> Floats:
        """Return the least x with P(X ≤ x | y) ≥ probability, which is at most 1/2."""
        out = self._by_noise(
            rows, lambda y, sd: self._normal.quantile(y, sd, probability)[None], _quantile, probability
        )
        return np.asarray(out[0])

    def draws(self, rows: Rows, size: int, rng: np.random.Generator) -> Floats:
        if rows.df is None:
            return tails.draws(self.prior, rows.y, rows.sigma, size, rng)
        heavy, out = rows.is_student(), np.empty((size, *rows.y.shape))
        out[:, ~heavy] = tails.draws(self.prior, rows.y[~heavy], rows.sigma[~heavy], size, rng)
        out[:, heavy] = student.draws(self.prior, rows.y[heavy], rows.sigma[heavy], rows.df[heavy], size, rng)
        return out

    def _by_noise(self, rows: Rows, normal: Callable[..., Floats], exact: "_Exact", argument: float) -> Floats:
        """Give each row to the function for its noise. Both return a leading axis of outputs."""
        if rows.df is None:
            return normal(rows.y, rows.sigma)
        heavy = rows.is_student()
        others = normal(rows.y[~heavy], rows.sigma[~heavy])
        out = np.empty((len(others), *rows.y.shape))
        out[:, ~heavy] = others
        y, sigma, df = rows.y[heavy], rows.sigma[heavy], rows.df[heavy]
        if rows.y.size <= EXACT_ROWS:
            out[:, heavy] = exact(self.prior, y, sigma, df, argument, 1.0)
            return out
        values = self._tabulated(y, sigma, df, exact, argument, len(out))
        missed = np.isnan(values[0])
        values[:, missed] = exact(self.prior, y[missed], sigma[missed], df[missed], argument, LARGE_CALL_CARE)
        out[:, heavy] = values
        return out

    def _tabulated(
        self, y: Floats, sigma: Floats, df: Floats, exact: "_Exact", argument: float, outputs: int
    ) -> Floats:
        """Return NaN for the rows that no table serves."""

        def table(degrees: float, noise: Floats) -> StudentTable:
            level = float(noise[0]) if noise.min() == noise.max() else None
            return self._table(exact, argument, outputs, float(degrees), level)

        out = np.full((outputs, len(y)), np.nan)
        values, counts = np.unique(df, return_counts=True)
        octaves = np.frexp(values)[1] - 1
        for octave in np.unique(octaves):
            within = octaves == octave
            if within.sum() <= _MOST_TABLES_AN_OCTAVE:
                for degrees in values[within & (counts >= _LEAST_SHARE_OF_A_TABLE)]:
                    alike = np.flatnonzero(df == degrees)
                    out[:, alike] = table(degrees, sigma[alike])(y[alike], sigma[alike])
            elif counts[within].sum() >= _LEAST_SHARE_OF_A_TABLE:
                alike = np.flatnonzero((df >= 2.0**octave) & (df < 2.0 ** (octave + 1)))
                noise, place = sigma[alike], np.log2(df[alike]) - octave
                tables = [table(degrees, noise) for degrees in octave_nodes(octave)]
                has_kinks = exact is _quantile
                tolerance = partial(_tolerance_between_atoms, self.prior) if has_kinks else partial(_tolerance, exact)
                decay = 1.0 if has_kinks else DECAY
                out[:, alike] = between_tables(tables, y[alike], noise, place, tolerance, decay)
        return out


_Exact = Callable[[GaussianMixture, Floats, Floats, Floats, float, float], Floats]


def _cumulants(prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, order: float, care: float) -> Floats:
    return student.density_and_cumulants(prior, y, sigma, df, int(order), care)[1:]


def _log_density(prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, _: float, care: float) -> Floats:
    return student.density_and_cumulants(prior, y, sigma, df, 0, care)


def _log_cdf(prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, x: float, care: float) -> Floats:
    # A floor below the least float leaves a table something finite to follow.
    return np.maximum(student.log_cdf(prior, y, sigma, df, np.asarray(x), care), -1e3)[None]


def _quantile(prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, probability: float, care: float) -> Floats:
    return student.quantile(prior, y, sigma, df, probability, care)[None]


def _student_table(
    prior: GaussianMixture, exact: _Exact, argument: float, outputs: int, df: float, sigma: float | None
) -> StudentTable:
    def at_points(y: Floats, noise: Floats) -> Floats:
        values = exact(prior, y.ravel(), noise.ravel(), np.asarray(df), argument, LARGE_CALL_CARE)
        return values.reshape(outputs, *y.shape)

    return StudentTable(prior, at_points, partial(_tolerance, exact), outputs, sigma)


def _tolerance(exact: _Exact, values: Floats, noise: Floats | float) -> Floats | float:
    """Return the error allowed by output and place, from values by output, place and node."""
    if exact is not _cumulants:
        return STUDENT_QUANTILE_TOLERANCE * noise if exact is _quantile else STUDENT_TOLERANCE
    units = noise ** np.arange(1.0, len(values) + 1)[:, None] * np.ones(values.shape[1])
    units[1:] = np.maximum(units[1:], abs(values[1:]).min(2))
    units[1:2] = values[1:2].min(2)  # A variance must stay positive, however small it is.
    return STUDENT_TOLERANCE * units


def _tolerance_between_atoms(prior: GaussianMixture, quantiles: Floats, noise: Floats) -> Floats:
    """A quantile has a kink where it meets an atom, which coefficients can hide. There it must be constant."""
    atoms, allowed = np.sort(prior.means[prior.variances == 0]), STUDENT_QUANTILE_TOLERANCE * noise
    first, last = np.searchsorted(atoms, [quantiles.min(2) - allowed, quantiles.max(2) + allowed])
    return np.where(first == last, allowed, 0.0)
