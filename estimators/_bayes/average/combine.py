"""From the sample to the averaged prior, and to what the data leave open about it."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy.special import softmax

from estimators._bayes.method import PriorEstimate
from estimators._mixture.gaussian import GaussianMixture
from estimators._summary.summary import WeightedSample
from estimators.arguments import Floats

from . import tuned
from .candidate import Mode
from .frame import Frame, Gaussians
from .groups import groups
from .laws import ATOM
from .likelihood import LOCATION, SETTINGS
from .search import leaders, search
from .sketch import sketch

# The sketch for the search. One sigma needs few nodes. Unequal ones need more, and more again as the rows grow.
ONE_SIGMA_NODES, LEAST_NODES, MOST_NODES, SIGMA_RATIO = 192, 320, 1200, 1.8
FINAL_NODES, FINAL_SIGMA_RATIO = 12_000, 1.25  # A larger sample is sketched even for the final climbs.
BRIEF_SHARE = 1 / 8  # A group with a smaller share of the rows gets a brief search, so at most 8 get a full one.
LEAST_AVERAGED, MOST_AVERAGED, LEAST_WEIGHT = 3, 14, 0.001  # Bound the prior's size, and so the cost of a posterior.
NO_SKEWNESS = 1e-9  # Rounding leaves this much in symmetric data.
OWN_ROW = 0.9  # The row being judged also helped to place its part, so most of one row is left out.
WIDEST = 1e4  # The largest sd of a Gaussian, in reaches. The data cannot tell wider ones apart, and they overflow.
DRAWS = 256  # Puts six draws beyond each end of a 95% band.
NAMED, LEAST_NAMED = 3, 0.01  # Families in the printed summary.
ATOM_DOUBT = 4.0


def estimate(sample: WeightedSample) -> PriorEstimate:
    rows = sample.weight.sum()
    averages = [Average(group, group.weight.sum() / rows) for group in groups(sample)]

    def mixture(parts: Iterable[Gaussians]) -> GaussianMixture:
        return GaussianMixture(*Gaussians.joined(map(Average.restored, averages, parts)))

    def predictive() -> GaussianMixture:
        return mixture(group.blend(ATOM_DOUBT) for group in averages)

    def plausible() -> tuple[list[GaussianMixture], Floats]:
        rng = np.random.default_rng(0)
        draws = zip(*(group.draws(rng) for group in averages), strict=True)
        return [mixture(parts) for parts in draws], np.full(DRAWS, 1 / DRAWS)

    details: dict[str, float | str] = {"leading families": max(averages, key=lambda group: group.share).summary()}
    if len(averages) > 1:
        details["separate groups of rows"] = len(averages)
    return PriorEstimate(mixture(group.blend(1.0) for group in averages), predictive, plausible, details)


class Average:
    """The leading modes for a group that holds `share` of the rows. Gaussians here are in standard units."""

    def __init__(self, sample: WeightedSample, share: float = 1.0) -> None:
        frame, self.share = Frame.of(sample), share
        # The search is not quite even-handed, so it always meets the data with the longer tail on the right.
        scores = (sample.y - frame.centre) / np.hypot(sample.sigma, frame.spread * frame.unit)
        skewness = np.average(np.arcsinh(scores) ** 3, weights=sample.weight)  # Heavy tails cannot swamp this one.
        self.sign, self.symmetric = -1 if skewness < 0 else 1, abs(skewness) < NO_SKEWNESS
        self.frame = frame = frame.mirrored() if skewness < 0 else frame
        order = np.lexsort((sample.sigma, self.sign * sample.y))
        y, sigma = self.sign * (sample.y[order] - frame.centre) / frame.unit, sample.sigma[order] / frame.unit
        nodes = frame.nodes(y, sigma**2, sample.weight[order])
        size = min(LEAST_NODES + frame.count**0.5, MOST_NODES) if np.ptp(sigma) else ONE_SIGMA_NODES
        self.sketch = sketch(frame, nodes, size, SIGMA_RATIO)
        if len(y) > FINAL_NODES:
            nodes = sketch(frame, nodes, FINAL_NODES, FINAL_SIGMA_RATIO)
        self.modes = leaders(search(frame, self.sketch, brief=share < BRIEF_SHARE), nodes, self.sketch)
        self.weights = self._trimmed([mode.log_weight for mode in self.modes])

    def _trimmed(self, log_weights: list[float]) -> Floats:
        """Return probabilities, all lowered alike so that the small ones drop out without a jump in the result."""
        weights, kept = softmax(log_weights), max(LEAST_AVERAGED, round(MOST_AVERAGED * self.share))
        weights = np.maximum(weights - max([LEAST_WEIGHT, *np.sort(weights)[:-kept]]), 0)
        return np.asarray(weights / weights.sum())

    def blend(self, atom_doubt: float) -> Gaussians:
        """Return the weighted average of the candidates' priors."""
        pairs = zip(self.modes, self.weights, strict=True)
        return Gaussians.joined(self._blurred(mode, atom_doubt).times(weight) for mode, weight in pairs if weight)

    def draws(self, rng: np.random.Generator) -> list[Gaussians]:
        """Return priors drawn from the posterior over candidates and their parameters."""
        weights = softmax([tuned.BAND_POWER * mode.log_weight for mode in self.modes])
        counts = np.diff(np.round(DRAWS * np.cumsum(weights)), prepend=0).astype(int)
        draws = []
        for mode, count in zip(self.modes, counts, strict=True):
            draws += mode.draws(self.sketch, rng.standard_normal((count, len(mode.point))))
        return [draws[index] for index in rng.permutation(DRAWS)]

    def summary(self) -> str:
        shares: defaultdict[str, float] = defaultdict(float)
        for mode, weight in zip(self.modes, self.weights, strict=True):
            shares[mode.family] += weight
        leading = sorted(shares, key=shares.__getitem__, reverse=True)[:NAMED]
        return ", ".join(f"{family} {shares[family]:.0%}" for family in leading if shares[family] > LEAST_NAMED)

    def restored(self, gaussians: Gaussians) -> Gaussians:
        """Add the background, and return to the data's units, with weights in rows."""
        frame, sides = self.frame, [gaussians]
        if self.symmetric:
            sides = [gaussians.times(0.5), gaussians.times(0.5)._replace(means=-gaussians.means)]
        whole = Gaussians.joined([*sides, frame.background])
        variances = frame.unit**2 * np.minimum(whole.variances, (WIDEST * frame.reach) ** 2)
        return Gaussians(frame.count * whole.weights, frame.centre + self.sign * frame.unit * whole.means, variances)

    def _blurred(self, mode: Mode, atom_doubt: float) -> Gaussians:
        """Return the mode's Gaussians, each widened by the doubt about where its part lies."""
        gaussians, laws = mode.gaussians, mode.candidate.laws
        sizes = np.array([law.stop - law.start for law in laws])
        starts = np.cumsum(sizes) - sizes
        rows = np.maximum(np.add.reduceat(gaussians.weights, starts) * self.frame.count, 1)
        doubt = ((mode.axes @ mode.candidate.loadings[LOCATION::SETTINGS].T) ** 2).sum(0)
        # Overlapping parts can trade places without changing the prior, so a part's own rows bound the doubt.
        totals = self.sketch.noise + gaussians.variances[starts + sizes // 2, None]
        doubt = np.minimum(doubt, self.frame.count / (rows * (1 / totals @ self.sketch.weight)))
        doubt *= np.maximum(rows / (rows - OWN_ROW), [atom_doubt if law == ATOM else 1 for law in laws])
        return gaussians._replace(variances=gaussians.variances + doubt.repeat(sizes))
