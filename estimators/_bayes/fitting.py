"""From a summary to a fit that holds a prior."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from estimators._bayes.checks import contradiction, selection
from estimators._bayes.fit import PriorFit
from estimators._bayes.noise import Noise
from estimators._bayes.rounding import blurred, rounding_step, spread_out
from estimators._bayes.student_fit import CELL, CLASSES, estimate_prior
from estimators._interface.fit import ModelWarning
from estimators._mixture.noisy import NoisyPosteriors, Rows
from estimators._summary.histogram import compressed
from estimators._summary.summary import Summary

if TYPE_CHECKING:
    from estimators._bayes.method import PriorMethod

_CALLER_OF_FIT = 4  # Frames from the warning up to the user's call.


def fit_prior(method: "PriorMethod", summary: Summary) -> PriorFit:
    sample, moderation = summary.sample(), summary.moderation
    step = rounding_step(sample)
    estimate, fitted = estimate_prior(method, spread_out(sample, step))
    warning = selection(sample) or contradiction(estimate.prior, fitted, rounding=step, has_df=sample.df is not None)
    if warning:
        warnings.warn(warning, ModelWarning, stacklevel=_CALLER_OF_FIT)
    typical_df = None if sample.df is None else max(1.0, sample.quantile(sample.df, 0.5) - moderation.df)
    noise = Noise(summary.sigma, summary.df, typical_df, moderation, step)
    if sample.df is not None and not summary.rows:
        sample = compressed(sample, CELL, 2 * CLASSES)
    densities = NoisyPosteriors(estimate.prior).log_density(Rows(sample.y, blurred(sample.sigma, step), sample.df))
    return PriorFit(method, summary, noise, estimate, sample.total(np.asarray(densities)), warning)
