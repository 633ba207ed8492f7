"""The default method: many small families of priors, averaged by their posterior probability.

`families.py` lists them, and `combine.py` runs the fit. docs/model-average.md maps the other files.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from estimators._bayes.method import PriorEstimate, PriorMethod

if TYPE_CHECKING:
    from estimators._summary.summary import WeightedSample


@dataclass(frozen=True)
class ModelAverage(PriorMethod):
    """Fit several dozen small families of priors, and average them by their posterior probability.

    The families include standard laws, a null with an alternative, lattices, and mixtures and splines that grow with
    the data. There is nothing to tune. The fit is deterministic, and follows a shift, scaling or reflection of the
    data to the tolerance that docs/model-average.md states.

    >>> import numpy as np, estimators as est
    >>> rng = np.random.default_rng(0)
    >>> y = rng.choice([0.0, 4.0], 5000, p=[0.9, 0.1]) + rng.standard_normal(5000)
    >>> est.fit(y, 1.0, method=est.ModelAverage()).cumulants([-1.0, 5.0], order=1).round()
    array([[0., 4.]])
    """

    def estimate(self, sample: "WeightedSample") -> PriorEstimate:
        from .combine import estimate

        return estimate(sample)
