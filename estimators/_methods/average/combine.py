"""From the sample to the averaged prior, and to what the data leave open about it."""

import numpy as np

from estimators._methods.base import PriorEstimate
from estimators._mixture.gaussian import GaussianMixture
from estimators._summary.summary import WeightedSample
from estimators._validate import Floats

from .candidate import LOCATION, Mode
from .groups import groups
from .nodes import Frame, sketch
from .search import MARGIN, Search
from .shapes import ATOM
from .weights import bold_weights, cautious_weights, log_weight

SEARCH_CELLS = (100, 240)
"""In the search's sketch, with one sigma and with many."""
MOST_NODES = 12_000
MOST_LEADERS = 24
DRAWS = 256


def estimate(sample: WeightedSample) -> PriorEstimate:
    clusters = groups(sample)
    rows = sample.weight.sum()
    # Small groups among larger ones get a brief search, which bounds the time and the size of the prior.
    averages = [Average(group, brief=group.weight.sum() < rows / 8) for group in clusters]
    largest = max(averages, key=lambda average: average.frame.count)

    def mixture(parts: list[Floats]) -> GaussianMixture:
        return GaussianMixture(*np.hstack([average.restored(part) for average, part in zip(averages, parts, strict=True)]))

    def predictive() -> GaussianMixture:
        return mixture([average.predictive() for average in averages])

    def plausible() -> tuple[list[GaussianMixture], Floats]:
        rng = np.random.default_rng(0)
        draws = zip(*(average.draws(rng) for average in averages), strict=True)
        return [mixture(list(parts)) for parts in draws], np.full(DRAWS, 1 / DRAWS)

    details: dict[str, float | str] = {"leading families": largest.describe()}
    return PriorEstimate(mixture([average.prior() for average in averages]), predictive, plausible, details)


class Average:
    """The leading candidates for one group of rows."""

    def __init__(self, sample: WeightedSample, *, brief: bool = False) -> None:
        self.frame = frame = Frame.of(sample.y, sample.sigma, sample.weight)
        y, noise = (sample.y - frame.centre) / frame.unit, (sample.sigma / frame.unit) ** 2
        # The search is not quite even-handed, so it always meets the data with the longer tail on the right.
        lean = np.average(np.arcsinh(y / np.sqrt(noise + frame.spread**2)) ** 3, weights=sample.weight)
        self.symmetric, self.sign = abs(lean) < 1e-9, -1 if lean < 0 else 1
        if lean < 0:
            self.frame = frame = frame.mirrored()
        nodes = np.ascontiguousarray(frame.nodes(self.sign * y, noise, sample.weight)[:, :: self.sign])
        self.sketch = sketch(frame, nodes, min(320 + frame.count**0.5, 1200) if np.ptp(noise) else 192, 1.8)
        if nodes.shape[1] > MOST_NODES:
            nodes = sketch(frame, nodes, MOST_NODES, 1.25)
        found = Search(frame, self.sketch).run(brief=brief)
        least = max(map(log_weight, found)) - MARGIN - 1e-3 * frame.count
        found = sorted((mode.rescored(nodes) for mode in found if log_weight(mode) > least), key=log_weight, reverse=True)
        self.modes: list[Mode] = []
        floor = -np.inf
        for mode in found[:MOST_LEADERS]:
            if log_weight(mode) > log_weight(found[0]) - MARGIN - frame.count * 1e-5:
                self.modes.append(mode.polished(nodes, self.sketch, floor))
                floor = max(floor, self.modes[-1].log_evidence - MARGIN / 2)

    def prior(self) -> Floats:
        return self._blend(bold_weights(self.modes), 1.0)

    def predictive(self) -> Floats:
        return self._blend(cautious_weights(self.modes), 4.0)

    def draws(self, rng: np.random.Generator) -> list[Floats]:
        counts = np.diff(np.round(DRAWS * np.cumsum(cautious_weights(self.modes))), prepend=0).astype(int)
        draws = []
        for mode, count in zip(self.modes, counts, strict=True):
            if count:
                draws += mode.draws(self.sketch, rng.standard_normal((count, len(mode.point))))
        return [draws[index] for index in rng.permutation(DRAWS)]

    def describe(self) -> str:
        return self.modes[bold_weights(self.modes).argmax()].candidate.family

    def restored(self, gaussians: Floats) -> Floats:
        """Add the background, and return to the data's units, with weights in rows."""
        frame = self.frame
        if self.symmetric:
            gaussians = np.hstack([gaussians * [[0.5], [side], [1]] for side in (1, -1)])
        weights, means, variances = np.hstack([gaussians, frame.background])
        return np.array([frame.count * weights, frame.centre + self.sign * frame.unit * means, frame.unit**2 * variances])

    def _blend(self, weights: Floats, atom_doubt: float) -> Floats:
        return np.hstack(
            [self._blurred(mode, atom_doubt) * [[weight], [1], [1]] for mode, weight in zip(self.modes, weights, strict=True) if weight]
        )

    def _blurred(self, mode: Mode, atom_doubt: float) -> Floats:
        """Return the mode's Gaussians, each widened by the doubt about where its part lies."""
        gaussians, shapes = mode.gaussians(), mode.candidate.shapes
        sizes = [shape.last - shape.first for shape in shapes]
        starts = np.cumsum(sizes) - sizes
        shares, _, variances = gaussians
        share = np.add.reduceat(shares, starts)
        rows = np.maximum(share * self.frame.count, 1)
        joint = ((mode.axes @ mode.candidate.loadings[:, LOCATION::4]) ** 2).sum(0)
        # Overlapping parts can trade places without changing the prior, so a part's own rows bound the doubt.
        _, noise, weight, _ = self.sketch
        precision = 1 / (noise + variances[starts + np.array(sizes) // 2, None]) @ weight / self.frame.count
        doubt = np.minimum(joint, 1 / (rows * precision))
        # The row being judged also helped to place its part, so leave out about one row.
        doubt *= np.maximum(rows / (rows - 0.9), [atom_doubt if shape == ATOM else 1 for shape in shapes])
        gaussians[2] += doubt.repeat(sizes)
        return gaussians
