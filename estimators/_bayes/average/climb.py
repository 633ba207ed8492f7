"""BFGS on a candidate's log posterior (Nocedal and Wright, Numerical Optimization, algorithm 6.1)."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from estimators._numerics.compiled import compiled_in_place
from estimators.arguments import Floats

from .frame import Gaussians, Nodes
from .likelihood import CENTRE, MASS, VARIANCE, CompiledCandidate, Space, dot, log_posterior

BACKTRACKS = 12  # Each shortens the step by a factor from 2 to 10.
SUFFICIENT_RISE = 1e-4  # Armijo's constant, as a share of the rise that the slope promises.
LEAST_CURVATURE = 0.02  # Of what the inverse Hessian predicts. Below it, the update would be near singular.
STRETCH = 3  # There, the inverse Hessian grows by this many times itself along the step.
WARM_UP = 3  # Until this many steps have taught it the curvature, a climb's promise means little.
VECTORS = 5
GRADIENT, TRIAL, MOVE, CHANGE, IMAGE = range(VECTORS)  # The change is the gradient's, and the image is its step.
NO_ROWS = np.empty((0, 0))


class Stopping(NamedTuple):
    steps: int
    gain: float
    """A climb ends when its next step promises less log posterior than this."""
    floor: float = -np.inf
    """A climb is given up when this log posterior is out of reach."""
    optimism: float = 30.0
    """A climb is taken to reach at most this many times what its next step promises."""


class Objective:
    """A candidate's log posterior on some nodes. It holds working space, so threads must not share one."""

    def __init__(self, candidate: CompiledCandidate, nodes: Nodes, gaussians: int) -> None:
        self.candidate, self.nodes, self._space = candidate, nodes, Space.of(len(candidate.parts), gaussians)
        self._vectors = np.zeros((VECTORS, candidate.loadings.shape[1]))
        self._level = np.zeros(candidate.loadings.shape[1])
        # Numba matches plain tuples to compiled code several times faster than named ones.
        self._loop = partial(_bfgs, tuple(candidate), tuple(nodes), tuple(self._space), self._vectors)

    def climb(self, point: Floats, inverse: Floats, stop: Stopping, tilt: Floats | None = None) -> tuple[float, float]:
        """Move `point` up the log posterior plus tilt·point. Return the log posterior, and the last step's promise.

        `inverse` is a guess at the inverse Hessian, and is overwritten.
        """
        return self._loop(point, NO_ROWS, inverse, self._level if tilt is None else tilt, *stop)

    def value(self, point: Floats, terms: Floats = NO_ROWS) -> float:
        """Evaluate by a climb of no steps, so that Numba compiles the loops only once."""
        value, _ = self._loop(point, terms, NO_ROWS, self._level, 0, 0.0, 0.0, 0.0)
        return value

    def gradient(self, point: Floats) -> Floats:
        self.value(point)
        return np.array(self._vectors[GRADIENT])

    def scores(self, point: Floats) -> Floats:
        """Return the gradient of a row's log-likelihood times the root of the node's weight, by parameter and node."""
        self.value(point, terms := np.empty((len(self.candidate.free), len(self.nodes.y))))
        return np.asarray(self.candidate.loadings.take(self.candidate.free, 0).T.dot(terms))

    def gaussians(self, point: Floats) -> Gaussians:
        self.value(point)
        columns = self._space.gaussians.T.copy()
        return Gaussians(columns[MASS], columns[CENTRE], columns[VARIANCE])


@compiled_in_place("contract", "reassoc")
def _bfgs(
    candidate_fields: tuple[Any, ...],
    node_fields: tuple[Floats, ...],
    space_fields: tuple[Floats, ...],
    vectors: Floats,
    point: Floats,
    terms: Floats,
    inverse: Floats,
    tilt: Floats,
    steps: int,
    gain: float,
    floor: float,
    optimism: float,
) -> tuple[float, float]:
    candidate, nodes, space = CompiledCandidate(*candidate_fields), Nodes(*node_fields), Space(*space_fields)
    gradient, trial, move = vectors[GRADIENT], vectors[TRIAL], vectors[MOVE]
    change, image, size = vectors[CHANGE], vectors[IMAGE], len(point)
    value = reached = length = promise = tilt_slope = 0.0
    for step in range(steps + 1):  # Step 0 only evaluates the start.
        for _ in range(BACKTRACKS):
            for j in range(size):
                trial[j] = point[j] + length * move[j] if step else point[j]
            reached = log_posterior(candidate, nodes, space, trial, gradient, terms)
            rise = reached - value + length * tilt_slope
            if step == 0 or rise > SUFFICIENT_RISE * length * promise:
                break
            top = 0.5 * length * promise / (length * promise - rise)  # Of a parabola, as a share of the length.
            length *= top if top > 0.1 else 0.1
        else:
            break
        value = reached
        for j in range(size):
            point[j], move[j], change[j] = trial[j], length * move[j], change[j] - gradient[j]
        if step == steps:
            break
        if step:
            curvature, predicted = dot(move, change), length * length * promise
            curved = curvature > LEAST_CURVATURE * predicted
            for j in range(size):
                image[j] = dot(inverse[j], change) / curvature if curved else 0.0
            factor = (1 + dot(image, change)) / curvature if curved else STRETCH / predicted
            for j in range(size):
                for k in range(size):
                    inverse[j, k] += move[j] * (factor * move[k] - image[k]) - image[j] * move[k]
        for j in range(size):
            change[j], image[j] = gradient[j], gradient[j] + tilt[j]
        for j in range(size):
            move[j] = dot(inverse[j], image)
        promise, tilt_slope = dot(move, image), dot(move, tilt)
        if not promise > gain or (step >= WARM_UP and value + optimism * promise < floor):
            break
        norm = math.sqrt(dot(move, move))
        length = 1 / norm if norm > 1 else 1.0  # No step is longer than one prior sd.
    return value, promise
