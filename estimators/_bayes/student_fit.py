"""Any method under Student noise, by the EM algorithm.

Student noise is normal noise of an unknown level. Given a prior, each row is shared out over the levels by their
posterior probability. That gives a sample with normal noise, to which the method fits the next prior. The first
prior is a flexible one, fitted to the Student likelihood itself, so that few rounds are needed.
"""

from typing import TYPE_CHECKING

import numpy as np

from estimators._bayes.weights import best_weights, likelihoods
from estimators._mixture import student
from estimators._mixture.gaussian import GaussianMixture
from estimators._summary.histogram import compressed
from estimators._summary.sample import WeightedSample
from estimators.arguments import Floats

if TYPE_CHECKING:
    from estimators._bayes.method import PriorEstimate, PriorMethod

CELL, CLASSES = 0.5, 2
"""The cells in which nodes are merged: their width in sigmas, and their number to an octave of sigma."""
LEAST_SHARE = 1e-3
"""A level with less of a row than this is dropped."""
SETTLED = 1e-3
"""The rounds stop when the prior's mean and sd move by less than this many of their standard errors."""

KNOTS, FINEST = 32, 0.4
"""The first prior has bumps at so many quantiles of y, and more in the tails, at least this many sigmas apart."""


def estimate_prior(method: "PriorMethod", sample: WeightedSample) -> tuple["PriorEstimate", WeightedSample]:
    """Return the method's estimate, and the sample with normal noise that it was made from."""
    if sample.df is None or sample.df.min() > student.NORMAL_DF:
        normal = WeightedSample(sample.y, sample.sigma, sample.weight)
        return method.estimate(normal), normal
    nodes = compressed(sample, CELL, CLASSES)
    prior, noise = _flexible_prior(nodes), nodes.quantile(nodes.sigma, 0.5)
    # A round costs as much as a fit with unequal errors, which is twice a plain fit with one sigma. That gets one less.
    for _ in range(max(1, method.student_rounds - int(np.ptp(sample.sigma) == 0))):
        normal = _with_normal_noise(prior, nodes)
        estimate = method.estimate(normal)
        before, prior = prior, estimate.prior
        spread, earlier = (np.hypot(np.sqrt(law.variance), noise) for law in (prior, before))
        if np.hypot(prior.mean - before.mean, spread - earlier) < SETTLED * spread / np.sqrt(nodes.weight.sum()):
            break
    return estimate, normal


def _with_normal_noise(prior: GaussianMixture, nodes: WeightedSample) -> WeightedSample:
    assert nodes.df is not None
    sds, shares = student.noise_levels(prior, nodes.y, nodes.sigma, nodes.df)
    rows = shares * nodes.weight[:, None]
    rows[rows < LEAST_SHARE * np.minimum(nodes.weight, 1)[:, None]] = 0
    rows *= (nodes.weight / rows.sum(1))[:, None]
    node, level = np.nonzero(rows)
    return compressed(WeightedSample(nodes.y[node], sds[node, level], rows[node, level]), CELL, CLASSES)


def _flexible_prior(nodes: WeightedSample) -> GaussianMixture:
    finest = FINEST * nodes.quantile(nodes.sigma, 0.249)
    means = _knots(nodes, finest)
    gaps = np.diff(means, prepend=-np.inf, append=np.inf)
    # Each bump reaches its nearer neighbour. At the finest spacing it is an atom, which a null needs.
    variances = np.maximum(np.nan_to_num(np.minimum(gaps[:-1], gaps[1:]), posinf=0) ** 2 - finest**2, 0) / 2
    weights = best_weights(likelihoods(nodes, means, variances), nodes.weight)
    return GaussianMixture(np.where(weights * nodes.weight.sum() > LEAST_SHARE, weights, 0), means, variances)


def _knots(nodes: WeightedSample, finest: float) -> Floats:
    """Return quantiles of y, moved to a grid through the middle of the data."""
    tails = np.geomspace(min(0.49 / nodes.weight.sum(), 1 / KNOTS), 1 / KNOTS, KNOTS // 4, endpoint=False)
    levels = np.append(tails, np.arange(1, KNOTS // 2 + 1) / KNOTS) * 0.999
    lower, upper = (np.quantile(y, levels, weights=nodes.weight, method="inverted_cdf") for y in (nodes.y, -nodes.y))
    phase = np.fmod((lower[-1] - upper[-1]) / 2, finest)
    return np.asarray(phase + finest * np.unique(np.rint((np.append(lower, -upper) - phase) / finest)))
