"""The families of priors: which settings are free, which are tied, and their prior."""

import math
from collections.abc import Iterator, Sequence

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


def bounded(frame: Frame, guide: Floats) -> Iterator[tuple[Candidate, Floats]]:
    """Yield densities between two free ends, with starts that match the range and moments of the Gaussians `guide`."""
    weights, means, variances = guide[:, np.argsort(guide[1])]
    lower, upper = np.interp([0.001, 0.999], np.cumsum(weights) - weights / 2, means)
    mean = weights @ means
    variance = weights @ (variances + (means - mean) ** 2)
    width = upper - lower
    if width**2 < 4 * variance or width < 2:
        return
    middle = min(max((mean - lower) / width, 0.05), 0.95)
    strength = max(middle * (1 - middle) * width**2 / variance - 1, 0.5)
    count = 22
    angles = np.pi * (np.arange(count) + 0.5) / count
    places, steps = (1 - np.cos(angles)) / 2, np.sin(angles) * np.pi / (2 * count)
    powers = np.log([places, 1 - places])
    origin = np.transpose([np.log(steps), 3.5 * frame.spread * (places - 0.5), np.log(0.55 * width * steps), 0 * steps])
    start = origin.copy()
    start[:, LOGIT] += (strength * np.array([middle, 1 - middle]) - 1) @ powers
    start[:, LOCATION] = lower + width * places
    ends = 1.5 * frame.spread * np.array([places, 1 - places])
    orders = np.arange(1, 11)[:, None]
    waves = np.cos(orders * angles)
    for family, logits in (
        ("beta", 1.5 * powers),
        ("truncated normal", waves[:2] * [[2], [1]]),
        ("bounded spline", np.vstack([0.7 * powers, 1.5 * waves / orders**1.5])),
    ):
        logits = logits - logits.mean(1, keepdims=True)
        yield Candidate(family, [NORMAL] * count, origin, {LOGIT: logits, LOCATION: ends}), start


def edged(frame: Frame, guide: Floats) -> Iterator[tuple[Candidate, Floats]]:
    """Yield a smooth density with one free end, on the short side of the Gaussians `guide`, and a start."""
    weights, means, variances = guide[:, np.argsort(guide[1])]
    lower, upper = np.interp([0.003, 0.997], np.cumsum(weights) - weights / 2, means)
    mean = weights @ means
    sign, edge, far = (1, lower, frame.upper) if mean - lower < upper - mean else (-1, upper, frame.lower)
    core = abs(mean - edge)
    if core < 0.3 or sign * (far - edge) < core:
        return
    count = 24
    angles = np.pi * (np.arange(count) + 0.5) / count
    pace = math.asinh(math.sqrt(sign * (far - edge) / core)) / np.pi
    places, steps = np.sinh(pace * angles) ** 2, np.sinh(2 * pace * angles) * pace * np.pi / count
    decay = 8 * np.log1p(places / 8)
    origin = np.transpose([np.log(steps * places**0.5) - 1.5 * decay, sign * (core * places - frame.spread), np.log(0.55 * core * steps), 0 * steps])
    start = origin.copy()
    start[:, LOCATION] = edge + sign * core * places
    orders = np.arange(1, 11)[:, None]
    logits = np.vstack([np.log(places), decay, 0.15 * decay**2, 1.0 * np.cos(orders * angles) / orders**2])
    yield Candidate("edged spline", [NORMAL] * count, origin, {LOGIT: logits, LOCATION: np.full((1, count), frame.spread)}), start
