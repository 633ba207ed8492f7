"""The prior under which signs are judged: an atom fixed at the null, as heavy as the data allow, and bumps elsewhere.

The data cannot tell "every X is 0.03" from "3% are 1 and the rest are 0". A sign rate must hold under both, so it
takes the second. `python benchmarks/discoveries.py --tune` scores other values of the tuned constants.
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

FAVOUR = 1.0
MOST_FAVOUR = 40.0
"""The fit counts FAVOUR·√n more rows as exactly null, and at most this many. Tuned."""

SPACING = 0.6
"""Between bumps near the null, in units of a precise row's sigma. Tuned."""
OVERLAP = 0.5
"""A bump's sd, over the spacing. Tuned."""
GROWTH = 0.2
"""Far from the null only the side matters, so there the spacing is this share of the distance."""
PRECISE_SHARE = 0.1
"""The quantile of sigma that counts as precise."""

MOST_NEAR, MOST_FAR = 64, 32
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
    def of(sample: WeightedSample, null: float, *, favour: float = 1.0) -> "NullModel":
        """`favour` multiplies the rows that are added to the atom."""
        nodes = compressed(replace(sample, y=sample.y - null), width=0.5, classes=2, about=0.0)
        count, (means, sds) = sample.weight.sum(), _bumps(nodes)
        means, variances = np.append(0.0, means), np.append(0.0, sds**2)
        densities, added = likelihoods(nodes, means, variances), favour * min(FAVOUR * np.sqrt(count), MOST_FAVOUR)
        weights = best_weights(np.vstack([densities, variances == 0]), np.append(nodes.weight, added))
        # The added rows have done their work by drawing doubtful rows to the atom. They are not data, so they go.
        rows = weights * (count + added)
        rows[0] = max(rows[0] - added, BACKGROUND_ROWS)
        rows[rows < NEGLIGIBLE_ROWS] = 0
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


def _bumps(nodes: WeightedSample) -> tuple[Floats, Floats]:
    """Return the means and sds of the bumps that lie near some node. Bump k is at scale·sinh(GROWTH·k)."""
    scale = SPACING * nodes.quantile(nodes.sigma, PRECISE_SHARE * 0.999) / GROWTH
    reach = nodes.y[:, None] + nodes.sigma[:, None] * np.array([-1, 0, 1])
    steps = np.unique(np.unique(np.rint(np.arcsinh(reach / scale) / GROWTH))[:, None] + np.arange(-2, 3))
    steps = steps[steps != 0]
    means, sds = scale * np.sinh(GROWTH * steps), OVERLAP * GROWTH * scale * np.cosh(GROWTH * steps)
    if len(steps) <= MOST_NEAR + MOST_FAR:
        return means, sds
    near = abs(steps) < np.sort(abs(steps))[MOST_NEAR]
    far = np.quantile(abs(means[~near]), np.linspace(0, 1, MOST_FAR), method="nearest")
    return np.append(means[near], 0 * far), np.append(sds[near], far)
