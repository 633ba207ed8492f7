"""Tests of the model Y = X + N(0, σ²), and of a fitted prior, against the data.

Each has a false-alarm rate of about 1e-4 or less. Where a large sample could make a harmless departure significant,
the departure must also be large enough to matter.
"""

from typing import TYPE_CHECKING

import numpy as np

from estimators._mixture import tails
from estimators._mixture.gaussian import GaussianMixture
from estimators.arguments import Floats

if TYPE_CHECKING:
    from estimators._summary.summary import WeightedSample

FREQUENCIES = np.array([0.25, 1.0, 1.5, 2.0, 3.0])
STANDARD_ERRORS = 4.5
HARMLESS_NOISE_RATIO = 0.99

WAVES = 8
CHI_SQUARE_LIMIT = 35.0  # Exceeded with probability 3e-5 on eight degrees of freedom.
HARMLESS_MISFIT = 0.02

STRAY_PROBABILITY = 1e-5
HARMLESS_CORRELATION = 0.05


def contradiction(prior: GaussianMixture, sample: "WeightedSample") -> str | None:
    """Return what the data say against the model, if anything. A basic fault hides those that follow from it."""
    if too_narrow := _too_narrow(sample):
        return too_narrow
    ranks = np.exp(tails.marginal_log_cdf(prior, sample.y, sample.sigma))
    return _wrong_shape(ranks, sample) or _stray_row(ranks, sample) or _depends_on_noise(ranks, sample)


def _too_narrow(sample: "WeightedSample") -> str | None:
    """Test |E exp(it(Y − c)/σ)| ≤ exp(−t²/2), which holds for every prior and every centre c.

    Small t compares the variance with σ². Larger t finds a narrow peak that long tails would hide from the variance.
    """
    count = sample.weight.sum()
    precision = sample.weight * (sample.sigma.min() / sample.sigma) ** 2
    centre = np.quantile(sample.y, 0.5, weights=precision, method="inverted_cdf")
    z = (sample.y - centre) / sample.sigma
    moduli = np.array([abs(sample.weight @ np.exp(1j * t * z)) for t in FREQUENCIES]) / count
    # The standard errors are those of a point prior, which attains the bound.
    excess = (moduli - np.exp(-(FREQUENCIES**2) / 2)) * np.sqrt(2 * count) / -np.expm1(-(FREQUENCIES**2))
    worst = np.argmax(excess)
    if excess[worst] < STANDARD_ERRORS:
        return None
    ratio = np.sqrt(abs(2 * np.log(moduli[worst]))) / FREQUENCIES[worst]
    if ratio > HARMLESS_NOISE_RATIO:
        return None
    return (
        f"the data vary less than the stated noise allows: they suggest about {ratio:.2f} times sigma, or less. "
        "The posteriors shrink too far; check sigma, and whether the rows are independent"
    )


def _wrong_shape(ranks: Floats, sample: "WeightedSample") -> str | None:
    """Apply Neyman's smooth test: under the fit, each row's P(Y ≤ y) is uniform."""
    count = sample.weight.sum()
    divergence = 2 * sum((sample.weight @ np.cos(np.pi * k * ranks) / count) ** 2 for k in range(1, WAVES + 1))
    if count * divergence < CHI_SQUARE_LIMIT or divergence < HARMLESS_MISFIT**2:
        return None
    return (
        f"the data do not follow the fitted density of y, which is off by about {np.sqrt(divergence):.0%}. "
        "The family of priors is too narrow, or the noise is not normal with the stated sigma; see the plot"
    )


def _stray_row(ranks: Floats, sample: "WeightedSample") -> str | None:
    outside = np.minimum(ranks, 1 - ranks)
    worst = np.argmin(outside)
    if outside[worst] * sample.weight.sum() > STRAY_PROBABILITY:
        return None
    return (
        f"the fitted prior cannot explain the observation near y = {sample.y[worst]:.6g}, and may shrink it too far. "
        "Check that row, or fit a prior with heavier tails"
    )


def _depends_on_noise(ranks: Floats, sample: "WeightedSample") -> str | None:
    """Test that one prior serves every σ: a row's P(Y ≤ y), and its distance from 1/2, are then unrelated to its σ."""
    levels, level_of = np.unique(sample.sigma, return_inverse=True)
    if len(levels) == 1:
        return None
    count, weights = sample.weight.sum(), np.bincount(level_of, sample.weight)
    noisiness = (np.cumsum(weights) - weights / 2) / count - 0.5
    contrast = sample.weight / count * noisiness[level_of] / np.sqrt(weights @ noisiness**2 / count)
    for wave, words in (
        (-np.cos(np.pi * ranks), ("lower", "higher")),
        (np.cos(2 * np.pi * ranks), ("closer in", "further out")),
    ):
        correlation = np.sqrt(2) * contrast @ wave
        if abs(correlation) > max(STANDARD_ERRORS / np.sqrt(count), HARMLESS_CORRELATION):
            return (
                f"rows with larger standard errors lie {words[int(correlation > 0)]} than one shared prior allows "
                f"(rank correlation {correlation:.2f}), so their posteriors are biased; fit groups of similar "
                "standard error separately"
            )
    return None
