"""The families of priors: which settings are free, which are tied, and their prior."""

import math
from collections.abc import Sequence

import numpy as np

from estimators._validate import Floats

from .candidate import BEND, LOCATION, LOG_SCALE, LOGIT, Candidate
from .nodes import Frame
from .shapes import ATOM, NORMAL, Shape


def single(frame: Frame, family: str, shape: Shape) -> Candidate:
    """One shape, shifted and scaled."""
    one = np.ones((1, 1))
    origin = np.array([[0, 0, math.log(frame.spread) - 0.4, 0]])
    return Candidate(family, [shape], origin, {LOCATION: 2 * frame.spread * one, LOG_SCALE: 0.8 * one, BEND: one})


def mixture(
    frame: Frame, family: str, shapes: Sequence[Shape], *, one_scale: bool = False, one_location: bool = False
) -> Candidate:
    """Several shapes with free weights. An atom that comes before a continuous shape is a null, and likely heavy."""
    each, shared = np.eye(len(shapes)), np.ones((1, len(shapes)))
    size = math.log(max(frame.reach, 1.0))
    origin = np.zeros((len(shapes), 4))
    origin[:, LOG_SCALE] = 0.8 * size if one_location else 0.5 * size - (0.7 if one_scale else 0.3)
    if shapes[0] == ATOM and shapes[-1] != ATOM:
        origin[0, LOGIT] = 1.2
    freedom = {
        LOGIT: 1.3 * each,
        LOCATION: 2 * frame.spread * shared if one_location else 1.3 * frame.reach * each,
        LOG_SCALE: (0.5 + 0.3 * size) * (shared if one_scale else each[[shape != ATOM for shape in shapes]]),
        BEND: each[[shape not in (ATOM, NORMAL) for shape in shapes]],
    }
    return Candidate(family, shapes, origin, freedom)


def mirrored_pair(frame: Frame, family: str) -> Candidate:
    """A null, and two like normals at one distance on either side."""
    origin = np.zeros((3, 4))
    origin[0, LOGIT], origin[:, LOCATION] = 1.9, frame.reach * np.array([0, -1, 1])
    freedom = {
        LOGIT: np.diag([1.5, 0.4, 0.4]),
        LOCATION: np.array([[2 * frame.spread] * 3, 0.5 * origin[:, LOCATION]]),
        LOG_SCALE: np.array([[0, 0.8, 0.8]]),
    }
    return Candidate(family, [ATOM, NORMAL, NORMAL], origin, freedom)


def lattice(frame: Frame, family: str, steps: Floats, logits: Floats, freedom: Floats) -> Candidate:
    """Atoms at offset + spacing·steps, whose logits may move along the rows of `freedom`."""
    spacing = 2 + frame.spread / 3
    origin = np.zeros((len(steps), 4))
    origin[:, LOGIT], origin[:, LOCATION] = logits, spacing * steps
    places = np.array([np.full(len(steps), 2 * frame.spread), spacing / 2.5 * steps])
    return Candidate(family, [ATOM] * len(steps), origin, {LOGIT: freedom, LOCATION: places})


def spline(frame: Frame, family: str, length: float, *, null: bool = False) -> Candidate:
    """A log density that is a smooth random curve, on a grid that widens in the tails; perhaps with a null.

    The curve is a Matérn process of this correlation length, written as a cosine series, about a power-law trend.
    """
    core = 1.5 * frame.spread
    lower, upper = math.asinh(frame.lower / core), math.asinh(frame.upper / core)
    terms = round(6 + 4 / length + max(0, math.log10(frame.count) - 3) * 2)
    count = 14 + 3 * terms // 2
    grid = np.linspace(lower, upper, count)
    trend = np.log(np.cosh(grid))
    origin = np.zeros((count + null, 4))
    widths = 0.65 * core * np.cosh(grid) * (grid[1] - grid[0])
    origin[:count, :BEND] = np.transpose([-3 * trend, core * np.sinh(grid), np.log(widths)])
    span = 1.3 * (upper - lower)
    frequencies = np.pi / span * np.arange(1, terms + 1)[:, None]
    amplitudes = 2 * np.sqrt(4.8 * length / span) * (1 + (frequencies * length) ** 2 / 5) ** -1.5
    waves = amplitudes * np.cos(frequencies * (grid - (lower + upper - span) / 2))
    logits = np.vstack([2 * grid, 3 * trend, 3 * trend**2 / (1 + trend / 4), waves])
    if not null:
        return Candidate(family, [NORMAL] * count, origin, {LOGIT: logits})
    origin[-1, LOGIT] = np.logaddexp.reduce(origin[:-1, LOGIT]) + 1
    atom = np.eye(1, count + 1, count)
    freedom = {LOGIT: np.vstack([np.pad(logits, ((0, 0), (0, 1))), 2 * atom]), LOCATION: 2 * frame.spread * atom}
    return Candidate(family, [NORMAL] * count + [ATOM], origin, freedom)
