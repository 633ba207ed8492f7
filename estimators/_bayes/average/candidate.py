"""One small family of priors, and its fit by Laplace's approximation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from estimators.arguments import Floats

from .likelihood import Model, ascend, expand, gradients, log_posterior
from .odds import log_odds
from .shapes import TABLE, Shape

LOGIT, LOCATION, LOG_SCALE, BEND = range(4)

SEARCH_GAIN, FINAL_GAIN, DRAW_GAIN = 5e-3, 1e-7, 1e-2
"""A climb stops when its next step promises less log posterior than this."""

ROUNDING_PER_ROW = 1e-11
"""A gain below this is lost in the sum over the rows."""


def settings_of(logits: ArrayLike, locations: ArrayLike, log_scales: ArrayLike = 0.0) -> Floats:
    """Return a row of settings for each part, with no bend."""
    return np.column_stack(np.broadcast_arrays(logits, locations, log_scales, 0.0))


class Candidate:
    """A mixture of shapes whose settings have a normal prior.

    `origin` is that prior's mean, with a row of four settings for each shape. `freedom` maps a setting to a matrix
    with a row for each parameter, which says how far one prior sd of it moves that setting of each shape.
    """

    def __init__(self, family: str, shapes: Sequence[Shape], origin: Floats, freedom: dict[int, Floats]) -> None:
        self.family, self.shapes, self.log_odds = family, shapes, log_odds(family, len(shapes))
        loadings = np.zeros((sum(map(len, freedom.values())), len(shapes), 4))
        first = 0
        for setting, matrix in freedom.items():
            loadings[first : first + len(matrix), :, setting] = matrix
            first += len(matrix)
        self.origin, self.loadings = origin.ravel(), loadings.reshape(first, -1)
        self.model: Model = (np.array(shapes, np.int64), self.origin, self.loadings, TABLE)

    def nearest(self, settings: Floats) -> Floats:
        """Return the point whose settings come closest to the given ones."""
        gram = _guarded(self.loadings @ self.loadings.T, 1e-4)
        return np.asarray(np.linalg.solve(gram, self.loadings @ (settings.ravel() - self.origin)))

    def fit(self, nodes: Floats, starts: Sequence[Floats], floor: float = -np.inf) -> "Mode":
        """Climb from each of these settings, and return the highest mode. Give up where `floor` is out of reach."""
        best, height = self.nearest(starts[0]), -np.inf
        for point in [best, *map(self.nearest, starts[1:])]:
            for steps in (5, 80):  # The information at a rough start is a poor guide, so it is measured twice.
                inverse = np.asarray(np.linalg.inv(self._information(nodes, point)), np.float64)
                value = ascend(self.model, nodes, point, inverse, 0 * point, steps, SEARCH_GAIN, max(floor, height))
            if value > height + 0.02:  # Rounding must not choose between two labellings of one mode.
                best, height = point, value
        return Mode(self, best, self.axes(nodes, best, exact=height > floor), height)

    def axes(self, nodes: Floats, point: Floats, *, exact: bool = True) -> Floats:
        """Return a matrix A whose AᵀA is the covariance of the parameters about the mode `point`.

        The scores' outer product misses the curvature at a part that holds one row, and the Hessian is near singular
        where two parts merge. So the Hessian is taken along the axes of the first, and kept above half of it.
        """
        axes = np.linalg.inv(np.linalg.cholesky(self._information(nodes, point)))
        if not exact:
            return axes
        step = 1e-4
        slopes = gradients(self.model, nodes, np.vstack([point, point + step * axes]))
        hessian = (slopes[0] - slopes[1:]) @ axes.T / step
        values, vectors = np.linalg.eigh(hessian + hessian.T)
        return np.asarray(vectors / np.sqrt(np.maximum(values / 2, 0.5)) @ vectors.T @ axes)

    def _information(self, nodes: Floats, point: Floats) -> Floats:
        information = np.zeros((len(point), len(point)))
        log_posterior(self.model, nodes, point, np.empty(len(point)), information)
        return _guarded(information, 1.0)


Proposal = tuple[Candidate, list[Floats]]
"""A candidate, and the settings from which to climb."""


def _guarded(gram: Floats, ridge: float) -> Floats:
    """Add a ridge, and enough more to outlast rounding beside huge entries."""
    diagonal = gram.reshape(-1)[:: len(gram) + 1]
    diagonal += ridge + 1e-11 * diagonal
    return gram


@dataclass(eq=False)
class Mode:
    """The most probable member of a candidate, and the uncertainty about it."""

    candidate: Candidate
    point: Floats
    axes: Floats
    log_posterior: float

    def __post_init__(self) -> None:
        self.log_weight: float = self.log_posterior + np.linalg.slogdet(self.axes)[1] + self.candidate.log_odds
        """The candidate's log posterior probability, up to a constant."""
        self.log_likelihood: float = self.log_posterior + float(self.point @ self.point) / 2
        self.settings: Floats = (self.candidate.origin + self.point @ self.candidate.loadings).reshape(-1, 4)

    def gaussians(self, point: Floats | None = None) -> Floats:
        """Return weights, means and variances, in three rows, at the mode or at another point."""
        return expand(self.candidate.model, self.point if point is None else point)[0].T[:3]

    def rescored(self, nodes: Floats) -> "Mode":
        value = log_posterior(self.candidate.model, nodes, self.point, np.empty(len(self.point)), np.empty((0, 0)))
        return replace(self, log_posterior=value)

    def polished(self, nodes: Floats, sketch: Floats, floor: float) -> "Mode":
        """Finish on all the nodes a climb that began on their sketch."""
        candidate, point = self.candidate, self.point.copy()
        inverse, gain = self.axes.T @ self.axes, max(FINAL_GAIN, ROUNDING_PER_ROW * nodes[2].sum())
        value = ascend(candidate.model, nodes, point, inverse, 0 * point, 300, gain, floor)
        return Mode(candidate, point, candidate.axes(sketch, point), value)

    def draws(self, sketch: Floats, scores: Floats) -> list[Floats]:
        """Turn rows of standard normal scores into draws of the Gaussians from their posterior.

        Each is the mode under a random tilt. For a normal posterior that is exact; unlike a normal draw, it also
        follows the curved ridges that deconvolution produces.
        """
        model, inverse = self.candidate.model, self.axes.T @ self.axes
        level = -gradients(model, sketch, self.point[None])[0]  # Puts the sketch's mode at the sample's.
        draws = []
        for tilt in np.linalg.solve(self.axes, scores.T).T:
            point = self.point.copy()
            ascend(model, sketch, point, inverse.copy(), level + tilt, 25, DRAW_GAIN, -np.inf)
            draws.append(self.gaussians(point))
        return draws
