"""One parametric set of priors, and its fit by Laplace's approximation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack  # On matrices this small, NumPy's wrappers cost several times the arithmetic.

from estimators.arguments import Floats

from .climb import Objective, Stopping
from .frame import Gaussians, Nodes
from .laws import TABLE, Law
from .likelihood import LOCATION, LOG_SCALE, LOGIT, SETTINGS, CompiledCandidate

MARGIN = 10.0  # A candidate whose log weight trails the best by this much has no say: its weight is below 1e-4.
OPTIMISM, GUIDE_OPTIMISM = 30.0, 300.0  # See `Stopping`. A guide climbs on until it is within 1% of its deficit.
NO_NODES = Nodes(*np.empty((4, 0)))
SEARCH_STEPS = (5, 80)  # Two legs: the information at a rough start is a poor guide, so it is measured again.
FIRST_LEG_DOUBT = 10  # So the second leg is skipped only with this many times the usual optimism.
SEARCH_GAIN = 5e-3  # Enough to rank the candidates.
FINAL_STEPS, FINAL_GAIN = 300, 1e-7  # Leaves a mode within 1e-3 posterior sds of the true one.
DRAW = Stopping(steps=25, gain=1e-2)  # Leaves a draw within a tenth of a posterior sd.
ROUNDING_PER_ROW = 1e-11  # A smaller gain is lost in the sum over the rows.
TIE = 0.02  # A later start must gain this much, lest rounding choose between two labellings of one mode.
DIFFERENCE_STEP = 1e-3  # For the Hessian, in posterior sds. A shorter one magnifies rounding, and bands inherit it.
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
        self.size = sum(law.stop - law.start for law in laws)
        parts = np.array([field for law in laws for field in law], np.int64).reshape(len(laws), -1)
        self.compiled = CompiledCandidate(
            parts, self.origin, self.loadings, np.flatnonzero(self.loadings.any(1)), TABLE
        )

    def objective(self, nodes: Nodes) -> Objective:
        return Objective(self.compiled, nodes, self.size)

    def fit(
        self, nodes: Nodes, family: str, log_odds: float, rival: float = -np.inf, *, guides: bool = False
    ) -> "Mode":
        """Climb from each start, and return the highest mode.

        A mode whose log weight will trail the `rival` by MARGIN is left rough, though less so if it `guides` others.
        """
        objective, gram = self.objective(nodes), _guarded(self.loadings.T @ self.loadings, START_RIDGE)
        # The other half of the margin is what the evidence takes from the log posterior, at the least.
        floor, height = rival - MARGIN / 2 - log_odds, -np.inf
        for start in self.starts:
            _, point, _ = lapack.dposv(gram, (start.ravel() - self.origin) @ self.loadings)
            for steps in SEARCH_STEPS:
                stop = Stopping(steps, SEARCH_GAIN, max(floor, height), GUIDE_OPTIMISM if guides else OPTIMISM)
                axes = rough_axes(objective, point)
                value, promise = objective.climb(point, axes.T.dot(axes), stop)
                if value + FIRST_LEG_DOUBT * stop.optimism * promise < stop.floor:
                    break
            if value > height + TIE or height == -np.inf:
                best, height, best_axes = point, value, axes
        if height > floor:
            best_axes = rough_axes(objective, best)
        mode = Mode(family, log_odds, self, best, best_axes, height)
        if mode.log_weight > rival - MARGIN:
            return replace(mode, axes=refined_axes(objective, best, best_axes))
        return mode

    def gaussians(self, point: Floats) -> Gaussians:
        return self.objective(NO_NODES).gaussians(point)


def rough_axes(objective: Objective, point: Floats) -> Floats:
    """Return a matrix A whose AᵀA inverts the information: the prior's, plus the outer product of the scores."""
    scores = objective.scores(point)
    root, _ = lapack.dpotrf(_guarded(scores.dot(scores.T), 1.0), lower=True)
    return np.ascontiguousarray(lapack.dtrtri(root, lower=True)[0])


def refined_axes(objective: Objective, point: Floats, axes: Floats) -> Floats:
    """Turn the rough axes into a matrix A whose AᵀA is the covariance of the parameters about the mode `point`.

    The information misses the curvature at a part that holds one row, and the Hessian is near singular where two
    parts merge. So the Hessian is taken along the axes of the information, and kept above LEAST_HESSIAN.
    """
    shifted = [objective.gradient(beside) for beside in point + DIFFERENCE_STEP * axes]
    hessian = (objective.gradient(point) - shifted) @ axes.T / DIFFERENCE_STEP
    values, vectors, _ = lapack.dsyev((hessian + hessian.T) / 2)
    return np.asarray(vectors / np.sqrt(np.maximum(values, LEAST_HESSIAN)) @ vectors.T @ axes)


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
        self.log_evidence: float = self.log_posterior + np.log(abs(lapack.dgetrf(self.axes)[0].diagonal())).sum()
        self.log_weight: float = self.log_evidence + self.log_odds

    @cached_property
    def settings(self) -> Floats:
        return np.reshape(self.candidate.origin + self.candidate.loadings @ self.point, (-1, SETTINGS))

    @cached_property
    def gaussians(self) -> Gaussians:
        return self.candidate.gaussians(self.point)

    def rescored(self, nodes: Nodes) -> "Mode":
        return replace(self, log_posterior=self.candidate.objective(nodes).value(self.point))

    def polished(self, nodes: Nodes, sketch: Nodes, floor: float) -> "Mode":
        """Finish on all the nodes a climb that began on their sketch."""
        point, stop = self.point.copy(), Stopping(FINAL_STEPS, max(FINAL_GAIN, ROUNDING_PER_ROW * nodes.weight.sum()))
        value, _ = self.candidate.objective(nodes).climb(point, self.axes.T @ self.axes, stop._replace(floor=floor))
        objective = self.candidate.objective(sketch)
        axes = refined_axes(objective, point, rough_axes(objective, point))
        return replace(self, point=point, axes=axes, log_posterior=value)

    def draws(self, sketch: Nodes, scores: Floats) -> list[Gaussians]:
        """Turn rows of standard normal scores into draws of the Gaussians from their posterior.

        Each is the mode under a random tilt. For a normal posterior that is exact; unlike a normal draw, it also
        follows the curved ridges that deconvolution produces.
        """
        objective = self.candidate.objective(sketch)
        level = -objective.gradient(self.point)  # Puts the sketch's mode at the sample's.
        inverse, draws = self.axes.T @ self.axes, []
        for tilt in np.linalg.solve(self.axes, scores.T).T:
            point = self.point.copy()
            objective.climb(point, inverse.copy(), DRAW, level + tilt)
            draws.append(self.candidate.gaussians(point))
        return draws
