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
STANDARD_ERRORS, ONE_SIDED_ERRORS = 4.5, 3.8
HARMLESS_NOISE_RATIO = 0.99

WAVES = 8
COARSE_WAVES = 4  # With df the nodes lie twice as far apart.
CHI_SQUARE_LIMIT = 35.0  # Exceeded with probability 3e-5 on eight degrees of freedom.
HARMLESS_MISFIT = 0.02

STRAY_PROBABILITY = 1e-5
HARMLESS_CORRELATION, HARMLESS_CROWDING = 0.05, 0.025
HARMLESS_NOISE_SPREAD = 0.02  # The sd of log σ. Rows this alike are shrunk alike, whatever σ goes with.

CLIFF = 0.5
"""The width, in sigmas, of the cells on either side of a cut."""
LEAST_MISSING = 20
"""The rows that must be expected in the empty cell. Their count is estimated, so this is more than −log 1e-4."""

COARSE_ROUNDING = 1.5
"""In sds of the noise with the rounding. Past this step, which is 1.7σ, the noise is too far from normal to test."""


def contradiction(
    prior: GaussianMixture, sample: "WeightedSample", *, rounding: float = 0.0, stated: "WeightedSample | None" = None
) -> str | None:
    """Return what the data say against the model, if anything. A basic fault hides those that follow from it.

    `sample` has normal noise. If it stands for data that were rounded or have a df, those are `stated`.
    """
    stated = stated or sample
    has_df = stated.df is not None
    ranks = np.exp(tails.marginal_log_cdf(prior, sample.y, sample.sigma))
    if rounding > COARSE_ROUNDING * stated.sigma.min():
        return _stray_row(ranks, sample)
    noisiness = None if has_df and _noisiness(stated) is None else _noisiness(sample)
    if not has_df and noisiness is not None and (estimated := _estimated_errors(ranks, sample, noisiness)):
        return estimated
    return (
        _too_narrow(sample)
        or _wrong_shape(ranks, sample, COARSE_WAVES if has_df else WAVES)
        or _stray_row(ranks, sample)
        or (None if noisiness is None else _depends_on_noise(ranks, sample, noisiness))
    )


def selection(sample: "WeightedSample") -> str | None:
    """Look for a cliff in the density of |y|/σ. Noise lets no density fall that fast: (log f)″ is at least −1."""
    z = abs(sample.y) / sample.sigma
    edge = z.min()
    rim, inner, outer = (sample.total(z <= edge + width) for width in (CLIFF / 4, CLIFF, 2 * CLIFF))
    outer -= inner
    if edge < CLIFF or rim < inner / 8 or outer < inner / 10 or z.max() < edge + 3 * CLIFF:
        return None
    if inner * min(inner / outer, 1) * np.exp(-(CLIFF**2)) < LEAST_MISSING:
        return None
    return (
        f"no row has |y| below {edge:.3g} sigma, though many lie just above: this is selection, as when only "
        "significant rows are kept. The posteriors shrink too little; fit all the rows, and select afterwards"
    )


def _too_narrow(sample: "WeightedSample") -> str | None:
    """Test |E exp(it(Y − c)/σ)| ≤ exp(−t²/2), which holds for every prior and every centre c.

    Small t compares the variance with σ². Larger t finds a narrow peak that long tails would hide from the variance.
    """
    count = sample.weight.sum()
    precision = sample.weight * (sample.sigma.min() / sample.sigma) ** 2
    centre = np.quantile(sample.y, 0.5, weights=precision, method="inverted_cdf")
    z = (sample.y - centre) / sample.sigma
    slowest = np.exp(1j * FREQUENCIES[0] * z)  # The others are its powers, which cost less than sines.
    moduli = np.array([abs(np.sum(sample.weight * slowest ** round(t / FREQUENCIES[0]))) for t in FREQUENCIES]) / count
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


def _wrong_shape(ranks: Floats, sample: "WeightedSample", waves: int) -> str | None:
    """Apply Neyman's smooth test: under the fit, each row's P(Y ≤ y) is uniform."""
    count = sample.weight.sum()
    _, *cosines = np.polynomial.chebyshev.chebvander(np.cos(np.pi * ranks), waves).T  # Of πk·rank.
    divergence = 2 * sum(sample.mean(cosine) ** 2 for cosine in cosines)
    if count * divergence < CHI_SQUARE_LIMIT or divergence < HARMLESS_MISFIT**2:
        return None
    return (
        f"the data do not follow the fitted density of y, which is off by about {np.sqrt(divergence):.0%}. "
        "The family of priors is too narrow, or the noise is not normal with the stated sigma; see the plot"
    )


def _stray_row(ranks: Floats, sample: "WeightedSample") -> str | None:
    outside = np.minimum(ranks, 1 - ranks) + (sample.weight < 0.5)  # A small part of a row is no observation.
    worst = np.argmin(outside)
    if outside[worst] * sample.weight.sum() > STRAY_PROBABILITY:
        return None
    return (
        f"the fitted prior cannot explain the observation near y = {sample.y[worst]:.6g}, and may shrink it too far. "
        "Check that row, or fit a prior with heavier tails"
    )


def _estimated_errors(ranks: Floats, sample: "WeightedSample", noisiness: Floats) -> str | None:
    """Recognise standard errors from few observations: the small ones are too small, and the large ones too large."""
    # The fit takes the first for a wider prior. That leaves the noisy rows crowded at the middle of their laws.
    crowding = -(2 * _wave(ranks, 2) + _wave(ranks, 4)) / np.sqrt(5)
    trend, level = sample.mean(noisiness * crowding), sample.mean(crowding)
    least = max(ONE_SIDED_ERRORS / np.sqrt(sample.weight.sum()), HARMLESS_CROWDING)
    if (trend + min(level, 2 * trend)) / np.sqrt(2) < least or trend < least / 2:
        return None
    noisy = sample.sigma > sample.quantile(sample.sigma, 0.5)
    if _too_narrow(sample.take(~noisy)):
        return None  # Then every standard error is too large.
    return (
        "rows with small standard errors scatter more than the fit allows, and rows with large ones less. That is the "
        "mark of standard errors estimated from few observations, and it gives false discoveries; pass their degrees "
        "of freedom as df= (--df). If they are exact, add the standard error as a covariate"
    )


def _depends_on_noise(ranks: Floats, sample: "WeightedSample", noisiness: Floats) -> str | None:
    """Test that one prior serves every σ: a row's P(Y ≤ y), and its distance from 1/2, are then unrelated to its σ."""
    least = max(STANDARD_ERRORS / np.sqrt(sample.weight.sum()), HARMLESS_CORRELATION)
    for wave, words in ((-_wave(ranks, 1), ("lower", "higher")), (_wave(ranks, 2), ("closer in", "further out"))):
        if abs(correlation := sample.mean(noisiness * wave)) > least:
            return (
                f"rows with larger standard errors lie {words[int(correlation > 0)]} than one shared prior allows "
                f"(correlation {correlation:.2f}). Either precision follows the true value, or it follows the "
                "luck of the draw, as when a bad start ends a trial early; the data cannot tell which. Only in the "
                "first case, add the standard error as a covariate: covariates=np.log(se), or --covariate"
            )
    return None


def _noisiness(sample: "WeightedSample") -> Floats | None:
    """Return a score of mean 0 and variance 1 that rises with σ, or None if the rows are all about as noisy."""
    logs = np.log(sample.sigma)
    logs -= sample.mean(logs)
    if (spread := np.sqrt(sample.mean(logs**2))) < HARMLESS_NOISE_SPREAD:
        return None
    # Bounded like a rank, but smooth, since nodes keep only the moments of their rows.
    scores = np.tanh(logs / (2 * spread))
    scores -= sample.mean(scores)
    return np.asarray(scores / np.sqrt(sample.mean(scores**2)))


def _wave(ranks: Floats, number: int) -> Floats:
    """Under the fit these have mean 0 and variance 1, and are uncorrelated. The first two tell place and spread."""
    return np.asarray(np.sqrt(2) * np.cos(np.pi * number * ranks))
