"""The weighted nodes that stand in for the rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from estimators.arguments import Floats


@dataclass(frozen=True)
class WeightedSample:
    """A small stand-in for the data, sorted by y. The weights are positive and sum to the number of rows used."""

    y: Floats
    sigma: Floats
    weight: Floats
    df: Floats | None = None
    """If given, the noise is sigma times Student's t with these degrees of freedom. A method never sees such nodes."""

    @staticmethod
    def of_rows(y: Floats, sigma: Floats, weight: Floats | None = None, df: Floats | None = None) -> "WeightedSample":
        sample = WeightedSample(y, sigma, np.ones(len(y)) if weight is None else weight, df)
        return sample.take(np.lexsort((sigma, y)))

    def take(self, nodes: NDArray[np.intp] | NDArray[np.bool_]) -> "WeightedSample":
        df = None if self.df is None else self.df[nodes]
        return WeightedSample(self.y[nodes], self.sigma[nodes], self.weight[nodes], df)

    def total(self, values: Floats) -> float:
        """Return the sum over the rows. Unlike BLAS, this gives the same bits on any number of threads."""
        return float(np.sum(self.weight * values))

    def mean(self, values: Floats) -> float:
        return self.total(values) / float(self.weight.sum())

    def quantile(self, values: Floats, level: float) -> float:
        return float(np.quantile(values, level, weights=self.weight, method="inverted_cdf"))
