"""The places and lengths that shape a prior."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from lanczos_verify.priors import Exponential, Gamma, Laplace, Mixture, Prior, StudentT


@lru_cache(maxsize=4)
def landmarks(prior: Prior) -> list[float]:
    """Return a prior's atoms, edges and centres, in order."""
    if isinstance(prior, Mixture):
        return sorted({point for part in prior.priors for point in landmarks(part)})
    points = [prior.location] if isinstance(prior, StudentT) else [*prior.measure.atoms, *prior.measure.core]
    return sorted(set(map(float, points)))


@lru_cache(maxsize=1)
def least_gap(prior: Prior) -> float:
    """Return the distance between the two closest atoms, or 0 if there are not two."""
    atoms = sorted(set(map(float, prior.measure.atoms)))
    return min((right - left for left, right in pairwise(atoms)), default=0.0)


@lru_cache(maxsize=1)
def typical_length(prior: Prior) -> float:
    """Return the spread of a prior's draws or of its landmarks, which exists even where its variance does not."""
    draws = prior.sample(1000, 0)
    return float(np.ptp(np.quantile(draws, [0.2, 0.8])) or np.ptp(landmarks(prior)) or np.ptp(draws) or 1)


def exponent(prior: Prior) -> float:
    """Return the power to which a density raises its argument. The terms of its logarithm grow with it, and cancel."""
    if isinstance(prior, Mixture):
        return max(map(exponent, prior.priors))
    return float(prior.df if isinstance(prior, StudentT) else prior.shape if isinstance(prior, Gamma) else 0)


def decay_rate(prior: Prior) -> float:
    """Return the rate λ of an exponential tail, under which the posterior is a normal law about y − σ²λ, cut off."""
    if isinstance(prior, Mixture):
        return max(map(decay_rate, prior.priors))
    if isinstance(prior, Laplace | Gamma):
        return 1 / float(prior.scale)
    return float(prior.rate) if isinstance(prior, Exponential) else 0.0
