"""The fit, in two passes over the rows. What each pass keeps can be added across batches, and does not grow."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any, Protocol

import numpy as np

from estimators._bayes.checks import selection
from estimators._bayes.fit import PriorFit
from estimators._bayes.fitting import checked_estimate
from estimators._bayes.method import PriorMethod
from estimators._bayes.noise import Noise
from estimators._bayes.rounding import rounding_step
from estimators._covariates.batch import Records
from estimators._covariates.estimates import require_independent, tabulated
from estimators._covariates.fit import CovariateFit
from estimators._covariates.gather import Gathered, gather, whole_noise
from estimators._covariates.model import CovariateModel, Placement, fitted_frame
from estimators._covariates.moved import MovedPosteriors
from estimators._covariates.pilot import Pilot
from estimators._covariates.regression import Placed
from estimators._covariates.solve import refined, solve
from estimators._covariates.standard import Units
from estimators._covariates.strata import Strata
from estimators._interface.fit import ModelWarning
from estimators._numerics.blas import one_blas_thread
from estimators._summary.sample import WeightedSample
from estimators.arguments import require_in_scale

_CALLER_OF_FIT = 3  # Frames from the warning up to the user's call.
_WRONG_SCALE = (
    "the spread of the true values does not follow the covariates as fitted; take the logarithm of a skewed covariate, "
    "or cut it into categories"
)


class Source(Protocol):
    def __call__(self, work: Callable[[Records, int], Any], /) -> Any:
        """Call `work` on each batch and the position of its first row, and return the `total` of the results."""


def total(parts: Iterable[Any]) -> Any:
    """Add the parts in order. The result is None if there are none."""
    rest = iter(parts)
    return reduce(add, rest, next(rest, None))


def fit_source(source: Source, method: PriorMethod) -> CovariateFit:
    with one_blas_thread():
        fit = _fitted(source, method)
    if fit.warning:
        warnings.warn(fit.warning, ModelWarning, stacklevel=_CALLER_OF_FIT)
    return fit


def _fitted(source: Source, method: PriorMethod) -> CovariateFit:
    pilot = _usable(source(Pilot.of))
    sample, layout = pilot.sample, pilot.census.layout(tuple(pilot.sample.columns))
    stated = WeightedSample.of_rows(sample.y, np.broadcast_to(sample.sigma, len(sample)))
    noise = _noise(pilot, rounding_step(stated))
    rows, design = whole_noise(sample, noise), layout.design(sample.columns)
    units = Units.of(rows)
    standard = units.standard(rows)

    solution = solve(design, list(layout.terms.values()), standard)
    placed = Placed(solution.regression, design, standard)
    rows_each = np.broadcast_to(np.maximum(1 / pilot.census.chances(sample.columns), 1), len(sample))
    centre = units.restored(float(np.average(placed.location, weights=rows_each)))
    rough = CovariateModel(layout, units, centre, solution.regression, Strata.of(placed, rows_each))

    gathered: Gathered | None = source(partial(gather, method, pilot, noise, rough))
    if gathered is None or gathered.outline != pilot.outline:
        raise ValueError("the second pass gave other rows than the first; the batches must be the same each time")
    require_independent(layout, gathered.location)
    model = replace(rough, regression=refined(solution, design, gathered.location, gathered.log_scale))
    adjusted = _adjusted_fit(method, gathered, noise, selection(stated), rough)
    tables = tabulated(rough, gathered, Placed(model.regression, design, standard), adjusted)
    strata = [summary if summary.count else None for summary in gathered.strata]
    known = Placement(model, sample.columns, rows).rows() if pilot.is_whole else None
    if known:
        posteriors = MovedPosteriors(adjusted.prior, fitted_frame, units.unit)
        log_likelihood = float(np.sum(posteriors.log_density(known)))
    else:
        # The rows are gone, so the last step's gain is taken from the quadratic that chose it.
        before, after = rough.regression, model.regression
        log_likelihood = adjusted.log_likelihood - gathered.log_stretch
        log_likelihood += gathered.location.gain(after.location.coefficients - before.location.coefficients)
        log_likelihood += gathered.log_scale.gain(after.log_scale.coefficients - before.log_scale.coefficients)
    return CovariateFit(adjusted, noise, model, strata, tables, log_likelihood, known, sample)


def _usable(pilot: Pilot | None) -> Pilot:
    if pilot is None or not pilot.outline.count:
        raise ValueError("y is empty; pass at least one observation")
    if not pilot.census.rows:
        raise ValueError("every sigma is 0 or inf, and such rows say nothing about the prior; include noisy rows")
    require_in_scale(pilot.outline.farthest)
    return pilot


def _noise(pilot: Pilot, rounding: float) -> Noise:
    sigma, df = pilot.sample.sigma, pilot.sample.df
    shared = sigma if isinstance(sigma, float) else None
    if df is None:
        return Noise(shared, rounding=rounding)
    typical = float(np.quantile(df, 0.5, method="inverted_cdf"))
    return Noise(shared, df if isinstance(df, float) else math.nan, typical, pilot.variances.moderation(), rounding)


def _adjusted_fit(
    method: PriorMethod, gathered: Gathered, noise: Noise, warning: str | None, model: CovariateModel
) -> PriorFit:
    """Fit the prior of a row with average covariates. The rows' noise is already moderated, and holds the rounding."""
    summary = replace(gathered.adjusted, count=gathered.outline.count)
    sample = summary.sample()
    estimate, log_likelihood, doubt = checked_estimate(method, sample, noise.rounding)
    if doubt and "standard errors" in doubt and not model.regression.log_scale.is_constant:
        # The adjusted standard errors vary with the scale, so a wrong scale trips the checks on them.
        doubt = _WRONG_SCALE if noise.sigma else f"{doubt}. Or else {_WRONG_SCALE}"
    typical_df = None if sample.df is None else sample.quantile(sample.df, 0.5)
    own_noise = Noise(summary.sigma, summary.df, typical_df)
    return PriorFit(method, summary, own_noise, estimate, log_likelihood, warning or doubt)
