"""The nonparametric maximum likelihood estimate of the prior (Kiefer and Wolfowitz), by constrained Newton steps."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from estimators._bayes.average import ModelAverage
from estimators._bayes.method import PriorEstimate, PriorMethod
from estimators._interface.fit import ModelWarning
from estimators.arguments import positive_number

if TYPE_CHECKING:
    from estimators._summary.summary import WeightedSample

ROUNDING_GAP = 1e-10
"""The gap that each row's rounding errors leave."""


@dataclass(frozen=True)
class Npmle(PriorMethod):
    """Fit the prior of greatest likelihood among all laws. It is discrete, and its atoms may lie anywhere.

    For any prior with marginal f, no prior at all has a log-likelihood higher by more than the optimality gap
    n·log sup_x D(x), where D(x) is the mean over rows of φ_σ(y − x)/f(y). The search stops once the gap is below
    `tolerance`, or below 1e-10·n if that is larger, and `fit.details["optimality gap"]` reports it.

    Very different priors come within a few units of the greatest likelihood, and the maximiser's few atoms hide
    that. So intervals, false sign rates and bands draw on the priors that `ModelAverage` weighs.

    >>> import estimators as est
    >>> fit = est.fit([-6.0, 6.0, 6.0, 6.0], 1.0, method=est.Npmle())
    >>> fit.prior.means.round(4), fit.prior.weights.round(4)
    (array([-6.,  6.]), array([0.25, 0.75]))
    >>> fit.details["optimality gap"] < 1e-6
    True
    """

    tolerance: float = 1e-6

    def __post_init__(self) -> None:
        positive_number("tolerance", self.tolerance)

    def estimate(self, sample: "WeightedSample") -> PriorEstimate:
        from estimators._bayes.npmle_search import maximise_likelihood

        tolerance = max(self.tolerance, ROUNDING_GAP * float(np.sum(sample.weight)))
        prior, gap = maximise_likelihood(sample, tolerance)
        if gap > tolerance:
            message = f"the NPMLE stopped at an optimality gap of {gap:.3g}, above the tolerance of {tolerance:.3g}"
            warnings.warn(f"{message}; its log-likelihood may fall that far short", ModelWarning, stacklevel=2)
        average = cache(lambda: ModelAverage().estimate(sample))
        return PriorEstimate(
            prior, lambda: average().predictive(), lambda: average().plausible(), {"optimality gap": gap}
        )
