"""Standard units: where the data lie, and the sample and priors expressed in them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from estimators._summary.summary import WeightedSample
from estimators.arguments import Floats

BACKGROUND_ROWS = 0.02  # The weight of a wide normal law that every candidate shares. It answers for far-off y.
LEAST_DENSITY = 1e-100  # Keeps logarithms finite where even the background underflows.
DEEPEST = 500  # The cap on a squared score, which keeps densities from being subnormal, and so slow.
ROUNDS = 8  # Of reweighting for the centre and spread. They only scale priors, so they need not converge.
PRECISE_ROWS = 2  # So few rows must not set the scale, however small their sigma.
NOISE_SDS = 4  # A row's own noise explains a distance of this many of its sigmas.
EXTREME_NORM = 12  # The ends of the data are this norm of the distances: near their maximum, but smooth.
RANGE_IN_SDS = 4.5  # The expected range of fifty normal draws.
RESOLUTION = 1e-12  # Of the data's scale. A location has 16 digits, and a climb needs 4 of them within a sigma.
SILENT = 1e30  # Of the data's scale. A row with a larger sigma says nothing, and its powers would overflow.


class Nodes(NamedTuple):
    """Weighted stand-ins for the rows."""

    y: Floats
    noise: Floats
    """The noise's variance."""
    weight: Floats
    background: Floats
    """The density of the background law at each node."""

    def waves(self, frequencies: Floats) -> NDArray[np.complex128]:
        """Return exp(i·frequency·y), by frequency and node. The frequencies are evenly spaced."""
        waves = np.empty((len(frequencies), len(self.y)), np.complex128)
        waves[0], waves[1:] = np.exp(1j * np.outer([frequencies[0], frequencies[1] - frequencies[0]], self.y))
        return np.cumprod(waves, axis=0, out=waves)


class Gaussians(NamedTuple):
    """A mixture of normal laws, whose weights need not sum to 1."""

    weights: Floats
    means: Floats
    variances: Floats

    @staticmethod
    def joined(mixtures: Iterable["Gaussians"]) -> "Gaussians":
        return Gaussians(*map(np.concatenate, zip(*mixtures, strict=True)))

    def times(self, share: float) -> "Gaussians":
        return Gaussians(share * self.weights, self.means, self.variances)

    def widened(self, variances: Floats | float) -> "Gaussians":
        return Gaussians(self.weights, self.means, self.variances + variances)

    def terms(self, y: Floats, noise: Floats) -> Floats:
        """Return √(2π) times the density of Y that each Gaussian gives, by Gaussian and node."""
        total = self.variances[:, None] + noise
        squares = np.minimum((y - self.means[:, None]) ** 2 / total, DEEPEST)
        return np.asarray(self.weights[:, None] * np.exp(-0.5 * squares) / np.sqrt(total))

    def marginal(self, y: Floats, noise: Floats) -> Floats:
        return np.asarray(self.terms(y, noise).sum(0))


@dataclass(frozen=True)
class Frame:
    """Where the data lie. All are smooth functions of the data, so that the binning does not show in the fit."""

    centre: float
    unit: float
    """A typical sigma. The lengths below are in this unit, and measured from the centre."""
    spread: float
    """The mean distance of y from the centre, with the noise as a floor."""
    lower: float
    upper: float
    """Just outside the least and greatest y."""
    count: float

    @staticmethod
    def of(sample: WeightedSample) -> "Frame":
        y, sigma, weight = sample.y, sample.sigma, sample.weight
        scale = np.exp(np.average(np.log(sigma), weights=weight))
        origin = y[np.argmin(sigma)]
        offset, noise = (y - origin) / scale, (sigma / scale) ** 2
        least_noise = np.partition(noise, rank := min(PRECISE_ROWS, len(y) - 1))[rank]
        centre, spread = np.average(offset, weights=weight / (1 + noise)), 1.0
        for _ in range(ROUNDS):
            tolerated = max((2 * spread) ** 2, least_noise)  # Rows far noisier than the spread say nothing of it.
            trust = weight / (1 + noise / tolerated) ** 2
            squares = (offset - centre) ** 2 + noise
            spread = trust @ np.sqrt(squares) / trust.sum()
            pull = trust / np.sqrt(squares + spread**2)
            centre = pull @ offset / pull.sum()
        unit = np.exp(trust @ np.log(noise) / trust.sum() / 2)
        # A noisy row stretches the range only as far as its noise cannot explain.
        offset -= centre
        unexplained = 1 - NOISE_SDS**2 * noise / (offset**2 + noise)
        offset *= np.maximum(np.sqrt((tolerated + unit**2) / (tolerated + noise)), unexplained) / unit
        lower, upper = (_soft_maximum(side * offset, weight) for side in (-1, 1))
        return Frame(origin + scale * centre, scale * unit, spread / unit, -lower, upper, weight.sum())

    def mirrored(self) -> "Frame":
        return replace(self, lower=-self.upper, upper=-self.lower)

    @cached_property
    def reach(self) -> float:
        """A scale that, unlike the spread, takes in rare far rows."""
        return float(np.hypot(self.spread / 2, (self.upper - self.lower) / RANGE_IN_SDS))

    @cached_property
    def background(self) -> Gaussians:
        """Twice as wide as the data and their noise."""
        return Gaussians(np.array([BACKGROUND_ROWS / self.count]), np.zeros(1), np.array([(2 * self.reach + 2) ** 2]))

    def nodes(self, y: Floats, noise: Floats, weight: Floats) -> Nodes:
        return Nodes(y, noise, weight, self.background.marginal(y, noise) + LEAST_DENSITY)


def resolvable(sample: WeightedSample) -> tuple[WeightedSample, float]:
    """Return a sample on which floats suffice, and the sd of a normal blur that was added to its noise.

    The same blur must be added to the fitted prior. The model is then exact, for priors with no finer detail.
    """
    margin = NOISE_SDS * sample.sigma
    scale = max(np.max(sample.y - margin) - np.min(sample.y + margin), np.median(sample.sigma))
    kept, blur = sample.sigma < SILENT * scale, RESOLUTION * scale
    return WeightedSample(sample.y[kept], np.hypot(sample.sigma[kept], blur), sample.weight[kept]), blur


def _soft_maximum(values: Floats, weight: Floats) -> float:
    top = max(values.max(), 1.0)
    total = weight @ np.maximum(values / top, 0) ** EXTREME_NORM + top**-EXTREME_NORM
    return float(top * total ** (1 / EXTREME_NORM))
