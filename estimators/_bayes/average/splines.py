"""Families whose log density is a smooth curve. Each is a row of overlapping normals with moving weights."""

import math
from collections.abc import Iterator

import numpy as np

from estimators.arguments import Floats

from .candidate import LOCATION, LOGIT, Candidate, Proposal, settings_of
from .nodes import Frame
from .shapes import ATOM, NORMAL

OVERLAP = 0.6
"""Each normal's sd, as a fraction of the grid's spacing. Less would leave ripples, and more would blur edges."""

_ANGLES = np.pi * (np.arange(24) + 0.5) / 24
_ORDERS = np.arange(1, 11)[:, None]
_WAVES = np.cos(_ORDERS * _ANGLES)


def unbounded(frame: Frame, roughness: float, null: float | None = None) -> Proposal:
    """Return a Matérn process about a power-law trend, on a grid that widens in the tails.

    `roughness` is the inverse correlation length. If `null` is given, an atom is added that starts there.
    """
    core = 1.5 * frame.spread
    lower, upper = math.asinh(frame.lower / core), math.asinh(frame.upper / core)
    terms = round(6 + 4 * roughness + 2 * max(0, math.log10(frame.count) - 3))
    count = 14 + 3 * terms // 2
    grid, step = np.linspace(lower, upper, count, retstep=True)
    trend = np.log(np.cosh(grid))
    origin = settings_of(-3 * trend, core * np.sinh(grid), np.log(OVERLAP * core * step) + trend)
    # A cosine series on a longer stretch, so that the curve need not be flat at the grid's ends.
    span = 1.3 * (upper - lower)
    frequencies = np.pi / span * np.arange(1, terms + 1)[:, None]
    amplitudes = np.sqrt(19 / (span * roughness)) * (1 + (frequencies / roughness) ** 2 / 5) ** -1.5
    waves = amplitudes * np.cos(frequencies * (grid - (lower + upper - span) / 2))
    logits = np.vstack([2 * grid, 3 * trend, 3 * trend**2 / (1 + trend / 4), waves])
    if null is None:
        return Candidate("spline", [NORMAL] * count, origin, {LOGIT: logits}), [origin]
    share, atom = np.logaddexp.reduce(origin[:, LOGIT]) + 1, np.eye(1, count + 1, count)
    origin, start = (np.vstack([origin, settings_of(share, place)]) for place in (0.0, null))
    freedom = {LOGIT: np.vstack([np.pad(logits, ((0, 0), (0, 1))), 2 * atom]), LOCATION: 2 * frame.spread * atom}
    return Candidate("null and spline", [NORMAL] * count + [ATOM], origin, freedom), [start]


def with_edges(frame: Frame, guide: Floats) -> Iterator[Proposal]:
    """Yield densities with two free ends or one. The Gaussians `guide`, from an earlier fit, give the starts."""
    weights, means, variances = guide[:, np.argsort(guide[1])]
    lower, upper = np.interp([0.002, 0.998], np.cumsum(weights) - weights / 2, means)
    mean = weights @ means
    variance = weights @ (variances + (means - mean) ** 2)
    if upper - lower > 2 * max(math.sqrt(variance), 1):
        yield from _two_edges(frame, lower, upper, mean, variance)
    edge, far = (lower, frame.upper) if mean - lower < upper - mean else (upper, frame.lower)
    if abs(mean - edge) > 0.3 and (far - edge) / (mean - edge) > 1:
        yield _one_edge(frame, edge, mean, far)


def _two_edges(frame: Frame, lower: float, upper: float, mean: float, variance: float) -> Iterator[Proposal]:
    width = upper - lower
    places, steps = (1 - np.cos(_ANGLES)) / 2, np.sin(_ANGLES) * _ANGLES[0]
    powers, log_scales = np.log([places, 1 - places]), np.log(OVERLAP * width * steps)
    origin = settings_of(np.log(steps), 3.5 * frame.spread * (places - 0.5), log_scales)
    # Start from the beta law with the guide's mean and variance.
    middle = min(max((mean - lower) / width, 0.05), 0.95)
    exponents = max(middle * (1 - middle) * width**2 / variance - 1, 0.5) * np.array([middle, 1 - middle]) - 1
    start = settings_of(np.log(steps) + exponents @ powers, lower + width * places, log_scales)
    ends = 1.5 * frame.spread * np.array([places, 1 - places])
    for family, logits in (
        ("beta", 1.5 * powers),
        ("truncated normal", _WAVES[:2] * [[2], [1]]),
        ("bounded spline", np.vstack([0.7 * powers, 1.5 * _WAVES / _ORDERS**1.5])),
    ):
        freedom = {LOGIT: logits - logits.mean(1, keepdims=True), LOCATION: ends}
        yield Candidate(family, [NORMAL] * len(places), origin, freedom), [start]


def _one_edge(frame: Frame, edge: float, mean: float, far: float) -> Proposal:
    """Return smooth departures from a law that is like a gamma near its edge, and has a power tail."""
    core = mean - edge
    pace = math.asinh(math.sqrt((far - edge) / core)) / np.pi
    places, steps = np.sinh(pace * _ANGLES) ** 2, np.sinh(2 * pace * _ANGLES) * 2 * pace * _ANGLES[0]
    decay = 8 * np.log1p(places / 8)
    logits, log_scales = np.log(steps * np.sqrt(places)) - 1.5 * decay, np.log(OVERLAP * abs(core) * steps)
    origin, start = (
        settings_of(logits, end + core * places, log_scales) for end in (-math.copysign(frame.spread, core), edge)
    )
    freedom = {
        LOGIT: np.vstack([np.log(places), decay, 0.15 * decay**2, _WAVES / _ORDERS**2]),
        LOCATION: np.full((1, len(places)), frame.spread),
    }
    return Candidate("edged spline", [NORMAL] * len(places), origin, freedom), [start]
