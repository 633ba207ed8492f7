"""Hypothesis strategies that reach the hard regions of this problem, and shrink to short decimal numbers.

The hard regions are tiny and huge units, offsets up to 1e9 σ, observations up to 1e5 σ into a tail, weights down to
1e-200, and atoms from 1e-5 σ to 1e3 σ apart. Each is drawn apart from the others, so a failure shrinks to its cause.
"""

from ._kit.functions import SmoothFunction
from ._kit.problems import CumulantProblem, DerivativeProblem
from ._kit.strategies import (
    cumulant_problems,
    derivative_problems,
    discrete_priors,
    noise_levels,
    observations,
    priors,
    samples,
    smooth_functions,
)

__all__ = [
    "CumulantProblem",
    "DerivativeProblem",
    "SmoothFunction",
    "cumulant_problems",
    "derivative_problems",
    "discrete_priors",
    "noise_levels",
    "observations",
    "priors",
    "samples",
    "smooth_functions",
]
