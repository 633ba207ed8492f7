"""From the sample to the averaged prior."""

import numpy as np

from estimators._methods.base import PriorEstimate
from estimators._mixture.gaussian import GaussianMixture
from estimators._summary.summary import WeightedSample

from .likelihood import expand
from .nodes import as_nodes, frame_of, sketch
from .search import Search


def estimate(sample: WeightedSample) -> PriorEstimate:
    frame = frame_of(sample.y, sample.sigma, sample.weight)
    nodes = as_nodes(frame, (sample.y - frame.centre) / frame.unit, (sample.sigma / frame.unit) ** 2, sample.weight)
    modes = Search(frame, sketch(frame, nodes, 100, 1.3)).run()
    modes = sorted(modes, key=lambda mode: -mode.log_evidence)[:10]
    modes = [mode.candidate.fit(nodes, mode.point, gain=1e-7) for mode in modes]
    weights = np.array([mode.log_evidence for mode in modes])
    weights = np.exp(weights - np.logaddexp.reduce(weights))

    def mixture(blocks):
        shares, means, variances = np.hstack([*blocks, frame.background()])
        return GaussianMixture(shares / shares.sum(), frame.centre + frame.unit * means, frame.unit**2 * variances)

    prior = mixture([mode.gaussians * [[weight], [1], [1]] for mode, weight in zip(modes, weights, strict=True)])

    def plausible():
        rng = np.random.default_rng(0)
        draws = [
            mixture([expand(mode.candidate.model, point).T[:3]])
            for mode in modes
            for point in rng.multivariate_normal(mode.point, np.linalg.inv(mode.information), 20)
        ]
        return draws, np.repeat(weights / 20, 20)

    return PriorEstimate(prior, lambda: prior, plausible, {"leading family": modes[0].candidate.family})
