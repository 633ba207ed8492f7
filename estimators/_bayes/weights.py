"""The weights of greatest likelihood for a mixture whose components are given."""

import numpy as np

from estimators._mixture import student
from estimators._mixture.gaussian import GaussianMixture
from estimators._summary.sample import WeightedSample
from estimators.arguments import Floats

GAP = 1e-7
"""The search stops within this much log-likelihood of the maximum, or within rounding if the rows are many."""
ROUNDING_PER_ROW = 1e-13
MOST_STEPS = 100
CENTRING = 0.1
"""Each step aims at this share of the present gap."""
TO_BOUNDARY = 0.98
"""A step covers at most this share of the way to where a weight would vanish."""


def likelihoods(sample: WeightedSample, means: Floats, variances: Floats) -> Floats:
    """Return each node's density under each normal component, up to a factor for each node."""
    if sample.df is not None:
        alike = GaussianMixture(np.ones(len(means)), means, variances)
        return student.component_shares(alike, sample.y, sample.sigma, sample.df)
    sds = np.hypot(sample.sigma[:, None], np.sqrt(variances))
    logs = -(np.minimum(abs(sample.y[:, None] - means) / sds, 1e150) ** 2) / 2 - np.log(sds)
    return np.asarray(np.exp(logs - logs.max(1, keepdims=True)))


def best_weights(densities: Floats, rows: Floats) -> Floats:
    """Maximise Σ_i rows[i]·log Σ_j densities[i, j]·w_j over the simplex, by a primal-dual interior point method.

    Subtracting Σ w from the mean log-likelihood makes the weights sum to 1 by themselves. Where the data cannot choose
    between components the method shares the weight out, so the result varies smoothly with the data. The sums over
    nodes avoid BLAS, whose rounding depends on its threads.
    """
    count, size = rows.sum(), densities.shape[1]
    share, columns = rows / count, np.ascontiguousarray(densities.T)
    weights, slack = np.full(size, 1 / size), np.ones(size)
    for _ in range(MOST_STEPS):
        ratios = columns / np.einsum("j,ji->i", weights, columns)
        weighted = ratios * share
        gradient = 1 - weighted.sum(1)
        gap = np.sum(weights * slack)
        if max(gap, -gradient.min()) < max(GAP / count, ROUNDING_PER_ROW):
            break
        target = CENTRING * gap / size / weights
        curvature = np.einsum("ji,ki->jk", weighted, ratios) + np.diag(slack / weights)
        scale = np.sqrt(np.diag(curvature))
        balanced = curvature / np.outer(scale, scale) + ROUNDING_PER_ROW * np.eye(size)
        move = np.linalg.solve(balanced, (target - gradient) / scale) / scale
        slack_move = target - slack - slack / weights * move
        weights = weights + move * TO_BOUNDARY / max(TO_BOUNDARY, (-move / weights).max())
        slack = slack + slack_move * TO_BOUNDARY / max(TO_BOUNDARY, (-slack_move / slack).max())
    return np.asarray(weights / weights.sum())
