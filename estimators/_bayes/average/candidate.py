"""One parametric set of priors, and its fit by Laplace's approximation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack  # On matrices this small, NumPy's wrappers cost several times the arithmetic.

from estimators.arguments import Floats

from .climb import Stopping, climb, evaluate
from .frame import Gaussians, Nodes
from .laws import TABLE, Law
from .likelihood import CENTRE, LOCATION, LOG_SCALE, LOGIT, MASS, SETTINGS, VARIANCE, CompiledCandidate, expand

SEARCH_STEPS = (5, 80)  # Two legs: the information at a rough start is a poor guide, so it is measured again.
SEARCH_GAIN = 5e-3  # Enough to rank the candidates.
FINAL_STEPS, FINAL_GAIN = 300, 1e-7  # Leaves a mode within 1e-3 posterior sds of the true one.
DRAW = Stopping(steps=25, gain=1e-2)  # Leaves a draw within a tenth of a posterior sd.
ROUNDING_PER_ROW = 1e-11  # A smaller gain is lost in the sum over the rows.
TIE = 0.02  # A later start must gain this much, lest rounding choose between two labellings of one mode.
DIFFERENCE_STEP = 1e-4  # For the Hessian, in posterior sds.
LEAST_HESSIAN = 0.5  # Of the information, in each direction.
START_RIDGE = 1e-4  # Leaves at 0 the parameters that a start does not determine.
RELATIVE_RIDGE = 1e-11  # Keeps a matrix definite despite rounding beside its huge entries.


def settings_of(logits: ArrayLike, locations: ArrayLike, log_scales: ArrayLike = 0.0) -> Floats:
    """Return a row of settings for each part, with each law at its central shape."""
    settings = np.zeros((np.broadcast(logits, locations, log_scales).size, SETTINGS))
    settings[:, LOGIT], settings[:, LOCATION], settings[:, LOG_SCALE] = logits, locations, log_scales
    return settings


class Candidate:
    """A mixture of laws whose settings have a normal prior.

    `origin` is that prior's mean, with a row of settings for each law. `freedom` maps a setting to a matrix with a row
    for each parameter, which says how far one prior sd of the parameter moves that setting of each law. The climbs
    begin at the settings in `starts`, or else at the origin.
    """

    def __init__(
        self, laws: Sequence[Law], origin: Floats, freedom: dict[int, Floats], starts: Sequence[Floats] = ()
    ) -> None:
        self.laws, self.origin, self.starts = laws, origin.ravel(), starts or [origin]
        self.loadings, first = np.zeros((origin.size, sum(map(len, freedom.values())))), 0
        for setting, matrix in freedom.items():
            self.loadings[setting::SETTINGS, first : first + len(matrix)] = matrix.T
            first += len(matrix)
        parts = np.array([field for law in laws for field in law], np.int64).reshape(len(laws), -1)
        self.compiled = CompiledCandidate(
            parts, self.origin, self.loadings, np.flatnonzero(self.loadings.any(1)), TABLE
        )

    def fit(self, nodes: Nodes, family: str, log_odds: float, floor: float = -np.inf) -> "Mode":
        """Climb from each start, and return the highest mode. Give up where the log posterior `floor` is too high."""
        gram = _guarded(self.loadings.T @ self.loadings, START_RIDGE)
        points = [lapack.dposv(gram, (start.ravel() - self.origin) @ self.loadings)[1] for start in self.starts]
        best, height = points[0], -np.inf
        for point in points:
            for steps in SEARCH_STEPS:
                axes, stop = self.rough_axes(nodes, point), Stopping(steps, SEARCH_GAIN, max(floor, height))
                value = climb(self.compiled, nodes, point, axes.T @ axes, stop)
            if value > height + TIE:
                best, height = point, value
        axes = self.axes(nodes, best) if height > floor else self.rough_axes(nodes, best)
        return Mode(family, log_odds, self, best, axes, height)

    def rough_axes(self, nodes: Nodes, point: Floats) -> Floats:
        """Return a matrix A whose AᵀA inverts the information: the prior's, plus the outer product of the scores."""
        scores = np.zeros((len(point), len(nodes.y)))
        evaluate(self.compiled, nodes, point, scores)
        root, _ = lapack.dpotrf(_guarded(scores / nodes.weight @ scores.T, 1.0), lower=True)
        return np.ascontiguousarray(lapack.dtrtri(root, lower=True)[0])

    def axes(self, nodes: Nodes, point: Floats) -> Floats:
        """Return a matrix A whose AᵀA is the covariance of the parameters about the mode `point`.

        The information misses the curvature at a part that holds one row, and the Hessian is near singular where two
        parts merge. So the Hessian is taken along the axes of the information, and kept above LEAST_HESSIAN.
        """
        axes = self.rough_axes(nodes, point)
        shifted = [self.gradient(nodes, beside) for beside in point + DIFFERENCE_STEP * axes]
        hessian = (self.gradient(nodes, point) - shifted) @ axes.T / DIFFERENCE_STEP
        values, vectors, _ = lapack.dsyev((hessian + hessian.T) / 2)
        return np.asarray(vectors / np.sqrt(np.maximum(values, LEAST_HESSIAN)) @ vectors.T @ axes)

    def gradient(self, nodes: Nodes, point: Floats) -> Floats:
        _, gradient = evaluate(self.compiled, nodes, point)
        return gradient

    def gaussians(self, point: Floats) -> Gaussians:
        rows, _ = expand(self.compiled, point)
        return Gaussians(rows[:, MASS], rows[:, CENTRE], rows[:, VARIANCE])


def _guarded(gram: Floats, ridge: float) -> Floats:
    diagonal = gram.reshape(-1)[:: len(gram) + 1]
    diagonal += ridge + RELATIVE_RIDGE * diagonal
    return gram


@dataclass(eq=False)
class Mode:
    """The most probable member of a candidate, and the uncertainty about it."""

    family: str
    log_odds: float
    candidate: Candidate
    point: Floats
    axes: Floats
    log_posterior: float

    def __post_init__(self) -> None:
        self.parts = len(self.candidate.laws)
        self.log_likelihood: float = self.log_posterior + float(self.point @ self.point) / 2
        self.log_evidence: float = self.log_posterior + np.linalg.slogdet(self.axes).logabsdet
        self.log_weight: float = self.log_evidence + self.log_odds

    @cached_property
    def settings(self) -> Floats:
        return np.reshape(self.candidate.origin + self.candidate.loadings @ self.point, (-1, SETTINGS))

    @cached_property
    def gaussians(self) -> Gaussians:
        return self.candidate.gaussians(self.point)

    def rescored(self, nodes: Nodes) -> "Mode":
        value, _ = evaluate(self.candidate.compiled, nodes, self.point)
        return replace(self, log_posterior=value)

    def polished(self, nodes: Nodes, sketch: Nodes, floor: float) -> "Mode":
        """Finish on all the nodes a climb that began on their sketch."""
        point, stop = self.point.copy(), Stopping(FINAL_STEPS, max(FINAL_GAIN, ROUNDING_PER_ROW * nodes.weight.sum()))
        value = climb(self.candidate.compiled, nodes, point, self.axes.T @ self.axes, stop._replace(floor=floor))
        return replace(self, point=point, axes=self.candidate.axes(sketch, point), log_posterior=value)

    def draws(self, sketch: Nodes, scores: Floats) -> list[Gaussians]:
        """Turn rows of standard normal scores into draws of the Gaussians from their posterior.

        Each is the mode under a random tilt. For a normal posterior that is exact; unlike a normal draw, it also
        follows the curved ridges that deconvolution produces.
        """
        level = -self.candidate.gradient(sketch, self.point)  # Puts the sketch's mode at the sample's.
        inverse, draws = self.axes.T @ self.axes, []
        for tilt in np.linalg.solve(self.axes, scores.T).T:
            point = self.point.copy()
            climb(self.candidate.compiled, sketch, point, inverse.copy(), DRAW, level + tilt)
            draws.append(self.candidate.gaussians(point))
        return draws
