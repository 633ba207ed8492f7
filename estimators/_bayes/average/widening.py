"""Variances to add to a mode's Gaussians, for what the mode takes as known and the data leave open."""

import numpy as np

from estimators.arguments import Floats

from .candidate import Mode
from .frame import Frame, Nodes
from .likelihood import LOCATION, SETTINGS

MEDIAN_SQUARE = 0.455  # Of a standard normal variable.
OWN_ROW = 0.9  # The row being judged also helped to place its part, so most of one row's information is left out.


def location_doubt(mode: Mode, frame: Frame, sketch: Nodes) -> Floats:
    """Return, for each Gaussian, the posterior variance of its part's location."""
    gaussians, sizes = mode.gaussians, np.array([law.stop - law.start for law in mode.candidate.laws])
    starts = np.cumsum(sizes) - sizes
    rows = np.maximum(np.add.reduceat(gaussians.weights, starts) * frame.count, 1)
    doubt = ((mode.candidate.loadings[LOCATION::SETTINGS] @ mode.axes.T) ** 2).sum(1)
    # Overlapping parts can trade places without changing the prior, so a part's own rows bound the doubt.
    precision = 1 / (sketch.noise + gaussians.variances[starts + sizes // 2, None]) @ sketch.weight / frame.count
    return np.repeat(np.minimum(doubt, 1 / (rows * precision)) * rows / (rows - OWN_ROW), sizes)


def hidden_variance(mode: Mode, frame: Frame, nodes: Nodes, errors: float) -> Floats:
    """Return, for each Gaussian, `errors` standard errors of its variance; for an atom, on top of an estimate of it.

    From r rows, a variance is known only to σ²·√(2/r). So what passes for an atom may have an sd of σ·(2/r)^¼, which
    is far more than the doubt about its location, σ/√r. An atom has only its own rows, and its estimate is one step
    of Fisher scoring from 0. The other Gaussians pool theirs, since their variances are tied or overlap. Their
    widening fades with the noise's share of the variance of Y's bulk, because a wide prior covers well without it.
    """
    prior, vague = mode.gaussians, 1 / frame.background.variances**2  # No variance is more doubtful than that.
    pooled = nodes.weight @ np.maximum(nodes.noise, 1) ** -2 / 2
    noise_share = 1 / (1 + _variance_of_the_bulk(prior.weights, prior.means, prior.variances))
    hidden = np.full(len(prior.weights), noise_share * errors / np.sqrt(pooled + vague))
    if (is_atom := prior.variances == 0).any():
        terms = prior.terms(nodes.y, nodes.noise)
        slopes = terms[is_atom] / (terms.sum(0) + nodes.background) / nodes.noise
        score = slopes * ((nodes.y - prior.means[is_atom, None]) ** 2 / nodes.noise - 1) @ nodes.weight / 2
        information = slopes**2 @ nodes.weight / 2 + vague
        own = OWN_ROW * (slopes**2 * np.minimum(nodes.weight, 1)).max(1) / 2
        hidden[is_atom] = np.maximum(score, 0) / information + errors / np.sqrt(information - own)
    return hidden


def _variance_of_the_bulk(weights: Floats, means: Floats, variances: Floats) -> float:
    """Return the variance, or less by medians, since a heavy tail says nothing of how well the bulk is known."""

    def median(values: Floats) -> float:
        order = np.argsort(values, kind="stable")
        return float(values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]])

    variance = float(weights @ (variances + (means - weights @ means) ** 2))
    return min(variance, median(variances + (means - median(means)) ** 2 / MEDIAN_SQUARE))
