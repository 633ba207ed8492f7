"""A normal prior fitted by maximum likelihood: linear shrinkage, as in a random-effects meta-analysis."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from estimators import limits
from estimators._bayes.method import PriorEstimate, PriorMethod
from estimators._mixture.gaussian import GaussianMixture
from estimators.arguments import Floats

if TYPE_CHECKING:
    from estimators._summary.summary import WeightedSample

SPREAD_NODES = 40
MEAN_NODES = 9
NEGLIGIBLE = 12.0
"""The posterior of the prior's sd is dropped where its logarithm lies this far below the peak."""


@dataclass(frozen=True)
class NormalPrior(PriorMethod):
    """Fit X ~ N(μ, τ²) by maximum likelihood. With one σ, μ = ȳ and τ² = max(0, mean((y − ȳ)²) − σ²).

    Intervals and bands average over μ and τ, under a flat prior on μ and a half-Cauchy prior on τ whose scale is
    the spread of y. So they stay wide where τ is estimated as 0 from a few rows.

    >>> import estimators as est
    >>> fit = est.fit([-3.0, -1.0, 1.0, 3.0], 1.0, method=est.NormalPrior())
    >>> fit.cumulants(2.0, order=2).round(6)
    array([1.6, 0.8])
    """

    student_rounds: ClassVar[int] = 50

    def estimate(self, sample: "WeightedSample") -> PriorEstimate:
        model = _NormalMarginal(sample)
        variance = model.best_variance()
        return PriorEstimate(model.normal(model.profile(variance).mean, variance), model.predictive, model.plausible)


@dataclass(frozen=True)
class _Profile:
    """The likelihood at one prior variance, maximised over the prior mean."""

    mean: float
    mean_variance: float
    log_likelihood: float
    slope: float


class _NormalMarginal:
    """The likelihood of (μ, τ²), about the weighted mean of y and in units of the typical noise."""

    def __init__(self, sample: "WeightedSample") -> None:
        least = sample.sigma.min()
        if sample.y[-1] / 2 - sample.y[0] / 2 > least * limits.SCALE:
            raise ValueError(
                f"y runs from {sample.y[0]:g} to {sample.y[-1]:g}, too far for the variance of a normal prior to be "
                "a float; drop values that stand for missing data, or use the default method"
            )
        precision = sample.weight * (least / sample.sigma) ** 2
        self.centre = float(np.average(sample.y, weights=precision))
        self.unit = float(least * np.sqrt(sample.weight.sum() / precision.sum()))
        self.y = (sample.y - self.centre) / self.unit
        self.noise = (sample.sigma / self.unit) ** 2
        self.weight = sample.weight

    def normal(self, mean: float, variance: float) -> GaussianMixture:
        return self._mixture(np.ones(1), np.array([mean]), np.array([variance]))

    def profile(self, variance: float) -> _Profile:
        total = self.noise + variance
        precision = self.weight / total
        mean = np.sum(precision * self.y) / precision.sum()
        squares = (self.y - mean) ** 2 / total
        log_likelihood = -np.sum(self.weight * (squares + np.log(total))) / 2
        return _Profile(mean, 1 / precision.sum(), log_likelihood, np.sum(precision * (squares - 1)) / 2)

    def best_variance(self) -> float:
        """Return the global maximum: with unequal errors there can be several local ones."""
        # Past the squared range of y, every row's term falls as the variance grows.
        floor = np.sqrt(self.noise.min())
        reach = np.arcsinh(np.ptp(self.y) / floor)
        grid = (floor * np.sinh(np.linspace(0, reach, 2 + min(int(8 * reach), 400)))) ** 2
        rising = np.array([self.profile(variance).slope > 0 for variance in grid])
        peaks = [self._root(grid[i], grid[i + 1]) for i in np.flatnonzero(rising[:-1] & ~rising[1:])]
        return max([*peaks, 0.0], key=lambda variance: self.profile(variance).log_likelihood)

    def _root(self, lower: float, upper: float) -> float:
        # Bisection, because importing scipy.optimize takes longer than the whole fit.
        for _ in range(54):
            middle = (lower + upper) / 2
            lower, upper = (middle, upper) if self.profile(middle).slope > 0 else (lower, middle)
        return upper

    def predictive(self) -> GaussianMixture:
        weights, variances, means, mean_variances = self._posterior()
        return self._mixture(weights, means, variances + mean_variances)

    def plausible(self) -> tuple[list[GaussianMixture], Floats]:
        # Slices of equal probability would leave the 2.5% tails unresolved, so these are evenly spaced in z.
        edges = np.linspace(-3, 3, MEAN_NODES + 1)
        shares = np.diff([0, *map(NormalDist().cdf, edges[1:-1]), 1])
        scores = (edges[1:] + edges[:-1]) / 2
        weights, *nodes = self._posterior()
        priors = [
            self.normal(mean + score * np.sqrt(mean_variance), variance)
            for variance, mean, mean_variance in zip(*nodes, strict=True)
            for score in scores
        ]
        return priors, np.outer(weights, shares).ravel()

    def _posterior(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Return a midpoint rule for the posterior of τ: weights, τ², and the mean and variance of μ given τ."""
        scale = np.sqrt(max(1.0, np.average(self.y**2, weights=self.weight / (self.noise + self.best_variance()))))
        # One very precise row must not make the spread look small.
        scale = max(scale, np.sqrt(np.quantile(self.noise, 0.5, weights=self.weight, method="inverted_cdf")))
        floor = np.sqrt(1 / (self.weight / self.noise).sum())
        lower, upper = 0.0, np.arcsinh(1e3 * max(scale, np.ptp(self.y)) / floor)
        while True:
            edges = np.linspace(lower, upper, SPREAD_NODES + 1)
            nodes = (edges[1:] + edges[:-1]) / 2
            variances = (floor * np.sinh(nodes)) ** 2
            profiles = [self.profile(variance) for variance in variances]
            means, mean_variances, logs = np.array([(p.mean, p.mean_variance, p.log_likelihood) for p in profiles]).T
            logs = logs + np.log(mean_variances) / 2 - np.log1p(variances / scale**2) + np.log(np.cosh(nodes))
            kept = np.flatnonzero(logs >= logs.max() - NEGLIGIBLE)
            first, last = max(kept[0] - 1, 0), min(kept[-1] + 2, SPREAD_NODES)
            if last - first > 0.8 * SPREAD_NODES:
                weights = np.exp(logs[kept] - logs.max())
                return weights / weights.sum(), variances[kept], means[kept], mean_variances[kept]
            lower, upper = edges[first], edges[last]

    def _mixture(self, weights: Floats, means: Floats, variances: Floats) -> GaussianMixture:
        return GaussianMixture(weights, self.centre + self.unit * means, self.unit**2 * variances)
