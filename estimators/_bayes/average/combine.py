"""From the sample to the averaged prior, and to what the data leave open about it."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy.special import softmax

from estimators._bayes.method import PriorEstimate
from estimators._mixture.gaussian import GaussianMixture
from estimators._numerics.blas import one_blas_thread
from estimators._summary.summary import WeightedSample
from estimators.arguments import Floats

from . import tuned
from .candidate import Mode
from .frame import Frame, Gaussians, resolvable
from .groups import groups
from .search import leaders, search
from .sketch import sketch
from .widening import hidden_variance, location_doubt

# The sketch for the search. Unequal sigmas need nodes for each class of them, and more as the rows grow. With half
# as many, a search can miss a lattice that only the precise rows reveal.
LEAST_NODES, NODES_PER_CLASS, MOST_NODES, SIGMA_RATIO = 192, 40, 1200, 2.5
FINAL_NODES, FINAL_SIGMA_RATIO = 12_000, 1.25  # A larger sample is sketched even for the final climbs.
BRIEF_SHARE = 1 / 8  # A group with a smaller share of the rows gets a brief search, so at most 8 get a full one.
LEAST_AVERAGED, MOST_AVERAGED, LEAST_WEIGHT = 3, 14, 0.001  # Bound the prior's size, and so the cost of a posterior.
NO_SKEWNESS = 1e-9  # Rounding leaves this much in symmetric data.
WIDEST = 1e4  # The largest sd of a Gaussian, in reaches. The data cannot tell wider ones apart, and they overflow.
DRAWS = 256  # Puts six draws beyond each end of a 95% band.
NAMED, LEAST_NAMED = 3, 0.01  # Families in the printed summary.


@one_blas_thread()
def estimate(sample: WeightedSample) -> PriorEstimate:
    rows = sample.weight.sum()
    averages = [Average(group, group.weight.sum() / rows) for group in groups(sample)]

    def mixture(parts: Iterable[Gaussians]) -> GaussianMixture:
        return GaussianMixture(*Gaussians.joined(map(Average.restored, averages, parts)))

    @one_blas_thread()
    def predictive() -> GaussianMixture:
        return mixture(group.predictive() for group in averages)

    @one_blas_thread()
    def plausible() -> tuple[list[GaussianMixture], Floats]:
        rng = np.random.default_rng(0)
        draws = zip(*(group.draws(rng) for group in averages), strict=True)
        return [mixture(parts) for parts in draws], np.full(DRAWS, 1 / DRAWS)

    details: dict[str, float | str] = {"leading families": max(averages, key=lambda group: group.share).summary()}
    if len(averages) > 1:
        details["separate groups of rows"] = len(averages)
    return PriorEstimate(mixture(group.prior() for group in averages), predictive, plausible, details)


class Average:
    """The leading modes for a group that holds `share` of the rows. Gaussians here are in standard units."""

    def __init__(self, sample: WeightedSample, share: float = 1.0) -> None:
        sample, self.blur = resolvable(sample)
        frame, self.share = Frame.of(sample), share
        # The search is not quite even-handed, so it always meets the data with the longer tail on the right.
        scores = np.arcsinh((sample.y - frame.centre) / np.hypot(sample.sigma, frame.spread * frame.unit))
        skewness = np.average(scores**2 * scores, weights=sample.weight)  # Heavy tails cannot swamp this one.
        self.sign, self.symmetric = -1 if skewness < 0 else 1, abs(skewness) < NO_SKEWNESS
        self.frame = frame = frame.mirrored() if skewness < 0 else frame
        order = np.argsort(self.sign * sample.y + 1j * sample.sigma, kind="stable")  # By y and then sigma, in one pass.
        y, sigma = self.sign * (sample.y[order] - frame.centre) / frame.unit, sample.sigma[order] / frame.unit
        nodes = frame.nodes(y, sigma**2, sample.weight[order])
        classes = np.ptp(np.log(sigma)) / np.log(SIGMA_RATIO)
        size = max(LEAST_NODES, NODES_PER_CLASS * classes + frame.count**0.5) if classes else LEAST_NODES
        self.sketch = sketch(frame, nodes, min(size, MOST_NODES), SIGMA_RATIO)
        if len(y) > FINAL_NODES:
            nodes = sketch(frame, nodes, FINAL_NODES, FINAL_SIGMA_RATIO)
        self.nodes = nodes
        self.modes = leaders(search(frame, self.sketch, brief=share < BRIEF_SHARE), nodes, self.sketch)
        self.weights = self._trimmed([mode.log_weight for mode in self.modes])

    def _trimmed(self, log_weights: list[float]) -> Floats:
        """Return probabilities, all lowered alike so that the small ones drop out without a jump in the result."""
        weights, kept = softmax(log_weights), max(LEAST_AVERAGED, round(MOST_AVERAGED * self.share))
        weights = np.maximum(weights - max([LEAST_WEIGHT, *np.sort(weights)[:-kept]]), 0)
        return np.asarray(weights / weights.sum())

    def prior(self) -> Gaussians:
        """Return the modes' average under the fitted odds, which gives the least squared error."""
        pairs = zip(self.modes, self.weights, strict=True)
        return Gaussians.joined(self.placed(mode).times(weight) for mode, weight in pairs if weight)

    def predictive(self, errors: float = tuned.HIDDEN_ERRORS) -> Gaussians:
        """Return the average for intervals: at even odds, and with each atom as wide as the data allow."""
        nodes = sketch(self.frame, self.nodes, MOST_NODES, SIGMA_RATIO)  # The search's sketch may blur a rare atom.
        pairs = zip(self.modes, self._trimmed([mode.log_evidence for mode in self.modes]), strict=True)
        return Gaussians.joined(
            self.placed(mode).widened(hidden_variance(mode, self.frame, nodes, errors)).times(weight)
            for mode, weight in pairs
            if weight
        )

    def placed(self, mode: Mode) -> Gaussians:
        return mode.gaussians.widened(location_doubt(mode, self.frame, self.sketch))

    def draws(self, rng: np.random.Generator, power: float = tuned.BAND_POWER) -> list[Gaussians]:
        """Return priors drawn from the posterior over candidates and their parameters."""
        weights = softmax([power * mode.log_weight for mode in self.modes])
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
        """Add the background, and return to the data's units, with weights that sum to the group's share."""
        frame, sides = self.frame, [gaussians]
        if self.symmetric:
            sides = [gaussians.times(0.5), gaussians.times(0.5)._replace(means=-gaussians.means)]
        whole = Gaussians.joined([*sides, frame.background])
        variances = frame.unit**2 * np.minimum(whole.variances, (WIDEST * frame.reach) ** 2) + self.blur**2
        return Gaussians(self.share * whole.weights, frame.centre + self.sign * frame.unit * whole.means, variances)
