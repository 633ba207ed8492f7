"""BFGS on a candidate's log posterior (Nocedal and Wright, Numerical Optimization, algorithm 6.1)."""

import math
from typing import NamedTuple

import numpy as np

from estimators._numerics.compiled import compiled_sums
from estimators.arguments import Floats

from .frame import Nodes
from .likelihood import CompiledCandidate, dot, log_posterior

BACKTRACKS = 12  # Each shortens the step by a factor from 2 to 10.
SUFFICIENT_RISE = 1e-4  # Armijo's constant, as a share of the rise that the slope promises.
LEAST_CURVATURE = 0.02  # Of what the inverse Hessian predicts. Below it, the update would be near singular.
STRETCH = 3  # There, the inverse Hessian grows by this many times itself along the step.
WARM_UP, OPTIMISM = 3, 30  # After this many steps, a climb is taken to gain at most this many times the next promise.
NO_SCORES = np.empty((0, 0))


class Stopping(NamedTuple):
    steps: int
    gain: float
    """A climb ends when its next step promises less log posterior than this."""
    floor: float = -np.inf
    """A climb is given up when this log posterior is out of reach."""


def climb(
    candidate: CompiledCandidate,
    nodes: Nodes,
    point: Floats,
    inverse: Floats,
    stop: Stopping,
    tilt: Floats | None = None,
) -> float:
    """Move `point` up the log posterior plus tilt·point, and return the log posterior there.

    `inverse` is a guess at the inverse Hessian, and is overwritten.
    """
    tilt = np.zeros(len(point)) if tilt is None else tilt
    return _bfgs(candidate, nodes, point, np.empty(len(point)), NO_SCORES, inverse, tilt, *stop)


def evaluate(
    candidate: CompiledCandidate, nodes: Nodes, point: Floats, scores: Floats = NO_SCORES
) -> tuple[float, Floats]:
    """Return `log_posterior` and its gradient, by a climb of no steps, so that Numba compiles its loops only once."""
    gradient = np.empty(len(point))
    return _bfgs(candidate, nodes, point, gradient, scores, NO_SCORES, np.zeros(len(point)), 0, 0.0, 0.0), gradient


@compiled_sums
def _bfgs(
    candidate: CompiledCandidate,
    nodes: Nodes,
    point: Floats,
    gradient: Floats,
    scores: Floats,
    inverse: Floats,
    tilt: Floats,
    steps: int,
    gain: float,
    floor: float,
) -> float:
    size = len(point)
    trial, move, change, image = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for j in range(size):
        move[j] = change[j] = 0.0
    value = reached = length = promise = tilt_slope = 0.0
    for step in range(steps + 1):  # Step 0 has length 0, and only evaluates the start.
        for _ in range(BACKTRACKS):
            for j in range(size):
                trial[j] = point[j] + length * move[j]
            reached = log_posterior(candidate, nodes, trial, gradient, scores)
            rise = reached - value + length * tilt_slope
            if step == 0 or rise > SUFFICIENT_RISE * length * promise:
                break
            length *= max(0.1, 0.5 * length * promise / (length * promise - rise))  # The top of a parabola.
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
        if not promise > gain or (step >= WARM_UP and value + OPTIMISM * promise < floor):
            break
        length = min(1.0, 1 / math.sqrt(dot(move, move)))  # No step is longer than one prior sd.
    return value
