"""Posteriors under a Gaussian mixture and Student noise. y, sigma and df are flat, with sigma positive and finite."""

from collections.abc import Callable

import numpy as np

from estimators._mixture import student_kernel, tails
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.tail_kernel import _ROWS
from estimators._numerics.compiled import in_threads
from estimators.arguments import Floats

NORMAL_DF = 1e6
"""With more degrees of freedom than this, the noise is taken as normal."""

DEPTH = 21.0
"""The likelihood of every x has a relative error of about e^−DEPTH, which is 1e-9."""
QUANTILE_DEPTH = 14.0
"""A quantile leaves a tail that is right to about 1e-6 of itself."""
FITTING_DEPTH = 8.0
"""A relative error of 3e-4 in the likelihood, which averages out over the residuals, is enough to fit a prior."""

_WORK_PER_BLOCK = 1 << 15


def density_and_cumulants(
    prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, order: int, care: float = 1.0
) -> Floats:
    """Return the log density of Y, and then κ_1 to κ_order, along the first axis. `care` scales the depth."""
    return _Rule(prior, y, sigma, df, y, care * DEPTH, order).run(student_kernel.cumulant_rows, 1 + order).T


def log_cdf(prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, x: Floats, care: float = 1.0) -> Floats:
    return _Rule(prior, y, sigma, df, x, care * DEPTH).run(student_kernel.log_cdf_rows, 1)[:, 0]


def quantile(
    prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, probability: float, care: float = 1.0
) -> Floats:
    rule = _Rule(prior, y, sigma, df, y, care * QUANTILE_DEPTH, rarity=-np.log(probability))
    least = probability * np.exp(-care * QUANTILE_DEPTH) / len(prior)
    return rule.run(student_kernel.quantile_rows, 1, probability, least)[:, 0]


def component_shares(prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats) -> Floats:
    """Return each row's posterior probability of each component."""
    shares = np.empty((len(y), len(prior)))
    rule = _Rule(prior, y, sigma, df, y, FITTING_DEPTH)
    shares[:, np.argsort(prior.means)] = rule.run(student_kernel.share_rows, len(prior))
    return shares


def noise_levels(
    prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, depth: float = FITTING_DEPTH
) -> tuple[Floats, Floats]:
    """Return the sds of the normal noise that each row may have met, and their posterior probabilities."""
    rule = _Rule(prior, y, sigma, df, y, depth)
    top, step, counts = rule.levels.T
    count = int(counts.max(initial=1))
    levels = np.minimum(np.arange(count), counts[:, None] - 1)
    sds = sigma[:, None] * np.exp((levels * step[:, None] - top[:, None]) / 2)
    return sds, rule.run(student_kernel.share_rows, len(prior) + count)[:, len(prior) :]


def draws(prior: GaussianMixture, y: Floats, sigma: Floats, df: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Draw each row's level of noise, and then X under normal noise of that level."""
    out, rows_at_once = np.empty((size, len(y))), max(1, _WORK_PER_BLOCK // size)
    for start in range(0, len(y), rows_at_once):
        part = slice(start, start + rows_at_once)
        sds, shares = noise_levels(prior, y[part], sigma[part], df[part], QUANTILE_DEPTH)
        for batch in np.array_split(out[:, part], -(-size // _WORK_PER_BLOCK)):
            counts = rng.multinomial(len(batch), shares / shares.sum(1)[:, None])
            noise = np.repeat(sds, counts.ravel()).reshape(-1, len(batch))
            drawn = tails.draws(prior, np.broadcast_to(y[part, None], noise.shape), noise, 1, rng)[0]
            batch[:] = rng.permuted(drawn, axis=1).T
    return out


class _Rule:
    """The trapezoid rule of each row. `rarity` is −log of a tail that must be kept at the far end."""

    def __init__(
        self,
        prior: GaussianMixture,
        y: Floats,
        sigma: Floats,
        df: Floats,
        x: Floats,
        depth: float,
        order: int = 0,
        rarity: float = 0.0,
    ) -> None:
        ascending = np.argsort(prior.means)
        self._prior = np.array([np.log(prior.weights[ascending]), prior.means[ascending], prior.variances[ascending]])
        self._rows = np.column_stack(np.broadcast_arrays(y, sigma, np.minimum(df, NORMAL_DF), x))
        self.levels = np.empty((len(y), 3))
        student_kernel.rules(self._prior, self._rows, depth + rarity, order, self.levels)

    def run(self, loop: Callable[..., None], outputs: int, *arguments: float) -> Floats:
        size, out = self._prior.shape[1], np.zeros((len(self._rows), outputs))

        def work(part: slice) -> None:
            _, _, counts = self.levels[part].T
            space = np.empty(_ROWS * size * int(counts.max()))
            loop(self._prior, self._rows[part], self.levels[part], space, out[part], *arguments)

        in_threads(work, len(out), block=max(1, _WORK_PER_BLOCK // size))
        return out
