"""A small family of priors, and its fit by Laplace's approximation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estimators._validate import Floats

from .likelihood import Model, ascend, expand, log_posterior
from .shapes import TABLE, Shape

LOGIT, LOCATION, LOG_SCALE, BEND = range(4)


class Candidate:
    """A mixture of shapes whose settings have a normal prior.

    `origin` is that prior's mean, with a row of four settings for each shape. `freedom` maps a setting to a matrix
    with a row for each parameter, which says how far one prior sd of it moves that setting of each shape.
    """

    def __init__(
        self, family: str, shapes: Sequence[Shape], origin: Floats, freedom: dict[int, Floats], log_odds: float = 0.0
    ) -> None:
        self.family, self.shapes, self.log_odds = family, shapes, log_odds
        loadings = np.zeros((sum(map(len, freedom.values())), len(shapes), 4))
        first = 0
        for setting, matrix in freedom.items():
            loadings[first : first + len(matrix), :, setting] = matrix
            first += len(matrix)
        self.origin, self.loadings = origin.ravel(), loadings.reshape(first, -1)
        self.model: Model = (np.array(shapes, np.int64), self.origin, self.loadings, TABLE)

    def nearest(self, settings: Floats) -> Floats:
        """Return the point whose settings come closest to the given ones."""
        gram = self.loadings @ self.loadings.T
        gram.flat[:: len(gram) + 1] += 1e-4
        return np.linalg.solve(gram, self.loadings @ (settings.ravel() - self.origin))

    def curvature(self, nodes: Floats, point: Floats) -> Floats:
        information = np.eye(len(point))
        log_posterior(self.model, nodes, point, np.empty(len(point)), information)
        return information

    def fit(self, nodes: Floats, start: Floats, *, gain: float = 1e-3, floor: float = -np.inf) -> "Mode":
        point = start.copy()
        for steps in (6, 200):  # The curvature at a rough start is a poor guide, so it is measured again.
            value = ascend(self.model, nodes, point, np.linalg.inv(self.curvature(nodes, point)), steps, gain, floor)
        information = self.curvature(nodes, point)
        return Mode(self, point, information, value, value - np.linalg.slogdet(information)[1] / 2 + self.log_odds)


@dataclass(frozen=True, eq=False)
class Mode:
    """The most probable member of a candidate."""

    candidate: Candidate
    point: Floats
    information: Floats
    log_posterior: float
    log_evidence: float

    @property
    def settings(self) -> Floats:
        return (self.candidate.origin + self.point @ self.candidate.loadings).reshape(-1, 4)

    @property
    def gaussians(self) -> Floats:
        """Weights, means and variances, in three rows."""
        return expand(self.candidate.model, self.point).T[:3]
