"""The MMSE of the Gaussian channel Y = X + N, beside that of the best linear estimator."""

import math
from typing import NamedTuple

from .._balls.numbers import Number, positive
from ..priors.base import PriorLike, checked_prior
from .certify import certify

DIGITS = 15


class ChannelMmse(NamedTuple):
    """Mean square errors in estimating X. `error` is a proved bound for that of `mmse`."""

    mmse: float
    linear_mmse: float
    error: float


def channel_mmse(prior: PriorLike, sigma: Number) -> ChannelMmse:
    """Return mmse = ∫ κ_2(y) f(y) dy, and the linear MMSE vσ²/(v + σ²) for a prior of variance v.

    With no finite variance, the best linear estimator is y itself, whose error is σ².

    >>> from lanczos_verify.priors import Discrete
    >>> result = channel_mmse(Discrete([-1, 1]), sigma=1)
    >>> print(f"{result.mmse:.9f} {result.linear_mmse}")
    0.449599509 0.5
    """
    prior, noise = checked_prior(prior), positive("sigma", sigma)
    if noise.free_symbols or prior.mean.free_symbols or prior.variance.free_symbols:
        raise ValueError(f"the channel has symbols, in {prior} or sigma = {sigma}; substitute numbers")
    if prior.variance.is_zero:
        return ChannelMmse(0.0, 0.0, 0.0)
    linear = noise**2 / (1 + noise**2 / prior.variance) if prior.variance.is_finite else noise**2
    mmse = float(certify("mmse", prior, noise, digits=DIGITS))
    return ChannelMmse(mmse, float(linear), mmse * 10**-DIGITS + math.ulp(mmse))
