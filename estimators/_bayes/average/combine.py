"""From the sample to the averaged prior, and to what the data leave open about it."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

import numpy as np

from estimators._bayes.method import PriorEstimate
from estimators._mixture.gaussian import GaussianMixture
from estimators._summary.summary import WeightedSample
from estimators.arguments import Floats

from .candidate import LOCATION, Mode
from .groups import groups
from .nodes import Frame, sketch
from .search import MARGIN, Search
from .shapes import ATOM

MOST_NODES = 12_000
"""A sample with more nodes is sketched even for the final climbs."""

MOST_POLISHED, MOST_AVERAGED = 20, 14
LEAST_WEIGHT = 0.001

ATOM_DOUBT = 4.0
"""Intervals and sign rates take an atom's location as twice as uncertain as it is. Its one error is shared by all the
rows at the atom, so at face value one sample in ten would give every true null a false sign rate below 5%."""

WIDEST = 1e4
"""The largest sd of a Gaussian, against the data's reach. The data cannot tell wider ones apart, and they overflow."""

DRAWS = 256
BAND_TEMPER = 0.7
"""Bands raise the candidates' weights to this power, because the truth is seldom exactly in the leading family."""


def estimate(sample: WeightedSample) -> PriorEstimate:
    rows = sample.weight.sum()
    averages = [Average(group, group.weight.sum() / rows) for group in groups(sample)]

    def mixture(parts: Iterable[Floats]) -> GaussianMixture:
        return GaussianMixture(*np.hstack([group.restored(part) for group, part in zip(averages, parts, strict=True)]))

    def predictive() -> GaussianMixture:
        return mixture(group.blend(ATOM_DOUBT) for group in averages)

    def plausible() -> tuple[list[GaussianMixture], Floats]:
        rng = np.random.default_rng(0)
        draws = zip(*(group.draws(rng) for group in averages), strict=True)
        return [mixture(parts) for parts in draws], np.full(DRAWS, 1 / DRAWS)

    details: dict[str, float | str] = {"leading families": max(averages, key=attrgetter("frame.count")).leaders()}
    if len(averages) > 1:
        details["separate groups of rows"] = len(averages)
    return PriorEstimate(mixture(group.blend(1.0) for group in averages), predictive, plausible, details)


class Average:
    """The leading candidates for one group of rows, and their weights. Gaussians here are in standard units."""

    def __init__(self, sample: WeightedSample, share: float = 1.0) -> None:
        """A group with a small `share` of all rows gets a brief search and fewer modes, to bound time and size."""
        frame = Frame.of(sample.y, sample.sigma, sample.weight)
        # The search is not quite even-handed, so it always meets the data with the longer tail on the right.
        lean = _lean(frame, sample)
        self.sign, self.symmetric = -1 if lean < 0 else 1, abs(lean) < 1e-9
        self.frame = frame = frame.mirrored() if lean < 0 else frame
        nodes = _standard_nodes(frame, sample, self.sign)
        self.sketch = sketch(frame, nodes, min(320 + frame.count**0.5, 1200) if np.ptp(nodes[1]) else 192, ratio=1.8)
        if nodes.shape[1] > MOST_NODES:
            nodes = sketch(frame, nodes, MOST_NODES, ratio=1.25)
        self.modes = self._finish(Search(frame, self.sketch).run(brief=share < 1 / 8), nodes)
        weights = self._probabilities(1.0)
        # Lowering all weights alike drops the small ones without a jump in the result.
        weights = np.maximum(weights - max([LEAST_WEIGHT, *weights[max(3, round(MOST_AVERAGED * share)) :]]), 0)
        self.weights: Floats = weights / weights.sum()

    def _probabilities(self, power: float) -> Floats:
        logs = power * np.array([mode.log_weight for mode in self.modes])
        return np.asarray(np.exp(logs - np.logaddexp.reduce(logs)))

    def _finish(self, found: list[Mode], nodes: Floats) -> list[Mode]:
        """Rank the modes again on all the nodes, since a coarse sketch flatters large families; polish the leaders."""
        by_weight = attrgetter("log_weight")
        found = sorted((mode.rescored(nodes) for mode in found), key=by_weight, reverse=True)
        least = found[0].log_weight - MARGIN - 1e-5 * self.frame.count
        leaders = [
            mode.polished(nodes, self.sketch, least) for mode in found[:MOST_POLISHED] if mode.log_weight > least
        ]
        return sorted(leaders, key=by_weight, reverse=True)

    def blend(self, atom_doubt: float) -> Floats:
        """Return the weighted average of the candidates' priors."""
        pairs = zip(self.modes, self.weights, strict=True)
        return np.hstack([self._blurred(mode, atom_doubt) * [[weight], [1], [1]] for mode, weight in pairs if weight])

    def draws(self, rng: np.random.Generator) -> list[Floats]:
        """Return priors drawn from the posterior over candidates and their parameters."""
        weights = self._probabilities(BAND_TEMPER)
        counts = np.diff(np.round(DRAWS * np.cumsum(weights)), prepend=0).astype(int)
        draws = []
        for mode, count in zip(self.modes, counts, strict=True):
            draws += mode.draws(self.sketch, rng.standard_normal((count, len(mode.point))))
        return [draws[index] for index in rng.permutation(DRAWS)]

    def leaders(self) -> str:
        shares: defaultdict[str, float] = defaultdict(float)
        for mode, weight in zip(self.modes, self.weights, strict=True):
            shares[mode.candidate.family] += weight
        leading = sorted(shares, key=shares.__getitem__, reverse=True)[:3]
        return ", ".join(f"{family} {shares[family]:.0%}" for family in leading if shares[family] > 0.01)

    def restored(self, gaussians: Floats) -> Floats:
        """Add the background, and return to the data's units, with weights in rows."""
        frame = self.frame
        if self.symmetric:
            gaussians = np.hstack([gaussians * [[0.5], [side], [1]] for side in (1, -1)])
        weights, means, variances = np.hstack([gaussians, frame.background])
        means = frame.centre + self.sign * frame.unit * means
        variances = frame.unit**2 * np.minimum(variances, (WIDEST * frame.reach) ** 2)
        return np.array([frame.count * weights, means, variances])

    def _blurred(self, mode: Mode, atom_doubt: float) -> Floats:
        """Return the mode's Gaussians, each widened by the doubt about where its part lies."""
        gaussians, shapes = mode.gaussians(), mode.candidate.shapes
        sizes = np.array([shape.last - shape.first for shape in shapes])
        starts = np.cumsum(sizes) - sizes
        rows = np.maximum(np.add.reduceat(gaussians[0], starts) * self.frame.count, 1)
        doubt = ((mode.axes @ mode.candidate.loadings[:, LOCATION::4]) ** 2).sum(0)
        # Overlapping parts can trade places without changing the prior, so a part's own rows bound the doubt.
        _, noise, weight, _ = self.sketch
        precision = 1 / (noise + gaussians[2, starts + sizes // 2, None]) @ weight / self.frame.count
        doubt = np.minimum(doubt, 1 / (rows * precision))
        # The row being judged also helped to place its part, so most of one row is left out.
        doubt *= np.maximum(rows / (rows - 0.9), [atom_doubt if shape == ATOM else 1 for shape in shapes])
        gaussians[2] += doubt.repeat(sizes)
        return gaussians


def _lean(frame: Frame, sample: WeightedSample) -> float:
    """Return a measure of skewness that heavy tails cannot swamp."""
    scores = (sample.y - frame.centre) / np.hypot(sample.sigma, frame.spread * frame.unit)
    return float(np.average(np.arcsinh(scores) ** 3, weights=sample.weight))


def _standard_nodes(frame: Frame, sample: WeightedSample, sign: int) -> Floats:
    order = np.lexsort((sample.sigma, sign * sample.y))
    y, sigma = sign * (sample.y[order] - frame.centre) / frame.unit, sample.sigma[order] / frame.unit
    return frame.nodes(y, sigma**2, sample.weight[order])
