"""The prior under which signs are judged: an atom fixed at the null, as heavy as the data allow, and a grid elsewhere.

The data cannot tell "every X is 0.03" from "3% are 1 and the rest are 0". A sign rate must hold under both, so it
takes the second. `python benchmarks/discoveries.py --tune` scores other values of the main constants.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from estimators._bayes.weights import best_weights, likelihoods
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.noisy import NoisyPosteriors, Rows
from estimators._summary.histogram import compressed
from estimators._summary.sample import WeightedSample
from estimators.arguments import Floats

FAVOUR = 8.0
"""The fit counts this many more rows as exactly null. Where the data alone would allow no null, that moves the
estimate by √FAVOUR standard errors."""
SMALL_FAVOUR = 2.0
"""A small sample gets no more than this times √n, or its few rows could never outweigh them."""
RESOLVED_ROWS = 15_000
"""The favour grows in proportion to the rows past this many. Two atoms that stand for one between them add up to
SPACING²/4 to its variance, which this many rows begin to detect. More would explain it away by having fewer nulls."""

SPACING = 0.25
"""Between the atoms near the null, in units of a precise row's sigma."""
FIRST_STEP = 3
"""No atom is fewer spacings than this from the null. A smaller shift of the bulk is more often bias than effect."""
GROWTH = 0.1
"""Far from the null only the side matters, so there the spacing is this share of the distance."""
WIDEST_GAP = 0.5
"""In the same units. Atoms that are farther apart become bumps, which fill the gaps."""
FEW_OUTLIERS = 4
"""Under Student noise, this many rows together may still be chance."""
PRECISE_SHARE = 0.1
"""The quantile of sigma that counts as precise, and of df that counts as few."""

MOST_NEAR, MOST_FAR = 96, 32
"""Past the first many bumps, some normal laws about the null cover the remaining decades."""

BACKGROUND_ROWS = 0.02
"""The weight of a wide normal law, so that a new y far from all the data is not taken for a null."""
NEGLIGIBLE_ROWS = 1e-4


@dataclass(frozen=True)
class Rates:
    """The posterior probabilities of X below, at and above the null."""

    below: Floats
    null: Floats
    above: Floats

    @property
    def false_sign(self) -> Floats:
        return np.asarray(np.minimum(self.null + np.minimum(self.below, self.above), 1.0))


@dataclass(frozen=True)
class NullModel:
    null: float
    prior: GaussianMixture
    """The law of X − null. Its first component is the atom."""

    @staticmethod
    def of(sample: WeightedSample, null: float) -> "NullModel":
        nodes = compressed(replace(sample, y=sample.y - null), width=0.5, classes=2, about=0.0)
        count, (means, sds) = sample.weight.sum(), _bumps(nodes)
        means, variances = np.append(0.0, means), np.append(0.0, sds**2)
        densities, added = likelihoods(nodes, means, variances), _added_rows(count)
        weights = best_weights(np.vstack([densities, np.arange(len(means)) == 0]), np.append(nodes.weight, added))
        # The added rows have done their work by drawing doubtful rows to the atom. They are not data, so they go.
        rows = weights * (count + added)
        rows[0] = max(rows[0] - added, BACKGROUND_ROWS)
        rows[rows < NEGLIGIBLE_ROWS] = 0
        if nodes.df is not None:
            variances = np.maximum(variances, _outlier_sds(means, rows, nodes.quantile(nodes.df, PRECISE_SHARE)) ** 2)
        reach = np.max(abs(nodes.y) + nodes.sigma)
        return NullModel(null, GaussianMixture([*rows, BACKGROUND_ROWS], [*means, 0.0], [*variances, (2 * reach) ** 2]))

    @property
    def share(self) -> float:
        return float(self.prior.weights[0])

    def rates(self, rows: Rows) -> Rates:
        rows = replace(rows, y=np.asarray(rows.y - self.null))
        direct, mirrored, atom = self._posteriors
        short_of_null = np.asarray(np.nextafter(0.0, -1.0))
        with np.errstate(all="ignore"):  # Both densities vanish for an infinite sigma, or an absurd y.
            if rows.df is None:
                of_noise = -((rows.y / rows.sigma) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * rows.sigma)
            else:
                of_noise = atom.log_density(rows)
            at_null = np.nan_to_num(self.share * np.exp(of_noise - direct.log_density(rows)))
        at_null = np.select([rows.sigma == 0, np.isinf(rows.sigma)], [rows.y == 0, self.share], np.minimum(at_null, 1))
        return Rates(direct.cdf(rows, short_of_null), at_null, mirrored.cdf(rows.mirrored(), short_of_null))

    @cached_property
    def _posteriors(self) -> tuple[NoisyPosteriors, NoisyPosteriors, NoisyPosteriors]:
        mirrored = GaussianMixture(self.prior.weights, -self.prior.means, self.prior.variances)
        return NoisyPosteriors(self.prior), NoisyPosteriors(mirrored), NoisyPosteriors(GaussianMixture([1], [0], [0]))


def _added_rows(count: float) -> float:
    return float(min(SMALL_FAVOUR * np.sqrt(count), FAVOUR * max(1, count / RESOLVED_ROWS)))


def _bumps(nodes: WeightedSample) -> tuple[Floats, Floats]:
    """Return the means and sds of the bumps that lie near some node. Bump k is at scale·sinh(GROWTH·k)."""
    unit = nodes.quantile(nodes.sigma, PRECISE_SHARE * 0.999)
    scale = SPACING * unit / GROWTH
    reach = nodes.y[:, None] + nodes.sigma[:, None] * np.linspace(-1, 1, 5)
    steps = np.unique(np.unique(np.rint(np.arcsinh(reach / scale) / GROWTH))[:, None] + np.arange(-2, 3))
    steps = steps[abs(steps) >= FIRST_STEP]
    means, gaps = scale * np.sinh(GROWTH * steps), GROWTH * scale * np.cosh(GROWTH * steps)
    sds = np.maximum(gaps - WIDEST_GAP * unit, 0) / 2
    if len(steps) <= MOST_NEAR + MOST_FAR:
        return means, sds
    near = abs(steps) < np.sort(abs(steps))[MOST_NEAR]
    far = np.quantile(abs(means[~near]), np.linspace(0, 1, MOST_FAR), method="nearest")
    return np.append(means[near], 0 * far), np.append(sds[near], far)


def _outlier_sds(means: Floats, rows: Floats, df: float) -> Floats:
    """Student noise makes outliers, and an atom would fit any one of them. So a component with few rows is widened.

    If all rows are null, an sd of 1/df of the distance gives some row a null probability below α with a chance of
    0.8·α. Where many rows lie together, no one of them decides, and such a width would only blur the effects.
    """
    together = (abs(means - means[:, None]) <= abs(means[:, None]) / 2) * rows
    return np.asarray(abs(means) / df / np.sqrt(np.maximum(together.sum(1) / FEW_OUTLIERS, 1)))
