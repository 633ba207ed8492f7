"""The default method: many small priors, averaged by their evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from estimators._methods.base import PriorEstimate, PriorMethod

if TYPE_CHECKING:
    from estimators._summary.summary import WeightedSample


@dataclass(frozen=True)
class ModelAverage(PriorMethod):
    """Fit many small families of priors and average them, each weighted by its posterior probability."""

    def estimate(self, sample: "WeightedSample") -> PriorEstimate:
        from .combine import estimate

        return estimate(sample)
