"""From a summary to a fit that holds a prior."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from estimators._bayes.checks import contradiction, selection
from estimators._bayes.fit import PriorFit
from estimators._bayes.noise import Noise
from estimators._bayes.rounding import blurred, hidden_variance, rounding_step, spread_evenly
from estimators._bayes.student_fit import CELL, CLASSES, estimate_prior
from estimators._interface.fit import ModelWarning
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.noisy import NoisyPosteriors, Rows
from estimators._summary.histogram import compressed
from estimators._summary.sample import WeightedSample
from estimators._summary.summary import Summary

if TYPE_CHECKING:
    from estimators._bayes.method import PriorEstimate, PriorMethod

EXACT_NODES = 1 << 12
"""Under Student noise, the log-likelihood of more nodes than this is that of fewer with the same moments."""
_CALLER_OF_FIT = 4  # Frames from the warning up to the user's call.


def fit_prior(method: "PriorMethod", summary: Summary) -> PriorFit:
    sample, moderation = summary.sample(), summary.moderation
    step = rounding_step(sample)
    estimate, log_likelihood, doubt = checked_estimate(method, replace(sample, sigma=blurred(sample.sigma, step)), step)
    if warning := selection(sample) or doubt:
        warnings.warn(warning, ModelWarning, stacklevel=_CALLER_OF_FIT)
    typical_df = None if sample.df is None else max(1.0, sample.quantile(sample.df, 0.5) - moderation.df)
    noise = Noise(summary.sigma, summary.df, typical_df, moderation, step)
    return PriorFit(method, summary, noise, estimate, log_likelihood, warning)


def checked_estimate(
    method: "PriorMethod", sample: WeightedSample, step: float
) -> tuple["PriorEstimate", float, str | None]:
    """Return the estimate, its log-likelihood and what the data say against it. The noise includes the rounding."""
    estimate, fitted = estimate_prior(method, spread_evenly(sample, step))
    doubt = contradiction(estimate.prior, fitted, rounding=step, stated=sample)
    if step and (hidden := hidden_variance(sample.quantile(sample.sigma, 0.5), step)):
        estimate = replace(estimate, predictive=partial(_widened, estimate.predictive, hidden))
    if sample.df is not None and len(sample.y) > EXACT_NODES:
        sample = compressed(sample, CELL, 2 * CLASSES)
    densities = NoisyPosteriors(estimate.prior).log_density(Rows(sample.y, sample.sigma, sample.df))
    return estimate, sample.total(densities), doubt


def _widened(predictive: Callable[[], GaussianMixture], variance: float) -> GaussianMixture:
    prior = predictive()
    return GaussianMixture(prior.weights, prior.means, prior.variances + variance)
