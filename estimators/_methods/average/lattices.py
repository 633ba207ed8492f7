"""Families of evenly spaced atoms. Their likelihood has a mode for each spacing and offset, so starts matter."""

import math
from collections.abc import Iterator

import numpy as np

from estimators._validate import Floats

from .candidate import LOCATION, LOG_SCALE, LOGIT, Candidate, Mode
from .nodes import Frame
from .shapes import ATOM

Proposal = tuple[Candidate, list[Floats]]
"""A candidate and its starts."""

LEAST_SPACING = 1.5
"""In sigmas. Noise hides a finer lattice, and a smooth family serves as well."""

MOST_POINTS = 80


def proposals(frame: Frame, nodes: Floats, normal: Mode, atoms: list[Mode]) -> Iterator[Proposal]:
    """Yield lattices that start from the data's moments, from their strongest wave, or from fitted free atoms."""
    mean, sd = normal.settings[0, LOCATION], math.exp(normal.settings[0, LOG_SCALE])
    if sd < LEAST_SPACING / 2:
        return
    y, noise, weight, _ = nodes
    skew = np.average((y - mean) ** 3, weights=weight / (noise + sd**2) ** 3) / sd**3
    yield from _short(frame, mean, sd, skew)
    for mode in atoms:
        if (count := len(mode.settings)) > 2:
            found = mode.settings[np.argsort(mode.settings[:, LOCATION])]
            yield _lattice(frame, "free lattice", _centred(count), 0.0, np.eye(count)), [found]
    wave = _strongest_wave(nodes, sd)
    yield from _counts(frame, mean, sd, skew, wave)
    if wave:
        offset, spacing = wave
        first, last = math.ceil((frame.lower - offset) / spacing), math.floor((frame.upper - offset) / spacing)
        if 2 <= last - first < MOST_POINTS:
            steps = np.arange(first, last + 1.0)
            places = offset + spacing * steps
            logits = np.log(np.exp(-0.5 * (y - places[:, None]) ** 2 / noise) @ weight + 0.1)
            candidate = _lattice(frame, "long lattice", steps, 0.0, 2.5 * np.eye(len(steps)))
            yield candidate, [_start(logits - logits.mean(), places)]


def _short(frame: Frame, mean: float, sd: float, skew: float) -> Iterator[Proposal]:
    """Yield a few atoms with equal or binomial weights."""

    def matched(steps: Floats, logits: Floats) -> list[Floats]:
        shares = np.exp(logits - np.logaddexp.reduce(logits))
        offsets = steps - shares @ steps
        spacing = sd / np.sqrt(shares @ offsets**2)
        return [_start(logits, mean + spacing * offsets)] if spacing > LEAST_SPACING else []

    for count in range(2, 9):
        steps = _centred(count)
        if starts := matched(steps, 0 * steps):
            yield _lattice(frame, "even lattice", steps, 0.0, np.empty((0, count))), starts
        logits = -_log_factorials(count) - _log_factorials(count)[::-1]
        log_odds = np.clip(-2 * math.asinh(skew * math.sqrt(count - 1) / 2), -3, 3)
        if count > 2 and (starts := matched(steps, logits + log_odds * steps)):
            yield _lattice(frame, "binomial", steps, logits, 0.7 * steps[None]), starts


def _counts(frame: Frame, mean: float, sd: float, skew: float, wave: tuple[float, float] | None) -> Iterator[Proposal]:
    """Yield Poisson and geometric laws, which run from an edge into the longer tail."""
    sign, far = (1, frame.upper) if skew > 0 else (-1, frame.lower)
    for family in ("Poisson", "geometric"):
        poisson, guesses = family == "Poisson", []
        for offset, spacing in [(None, min(max(abs(skew) * sd, LEAST_SPACING), 2 * sd)), *filter(None, [wave])]:
            rate = (sd / spacing) ** 2 if poisson else math.hypot(0.5, sd / spacing) - 0.5
            edge = mean - sign * spacing * rate
            if offset is not None:
                edge = offset + spacing * round((edge - offset) / spacing)
                rate = max(sign * (mean - edge) / spacing, 0.1)
            guesses.append((edge, sign * spacing, math.log(rate if poisson else rate / (1 + rate))))
        count = 3 + math.ceil(max(1.2 * (far - edge) / stride for edge, stride, _ in guesses))
        if 2 < count <= MOST_POINTS:
            steps, base = np.arange(float(count)), -_log_factorials(count) * poisson
            trend, trend_sd = (0.7, 0.8) if poisson else (-0.7, 0.4)
            candidate = _lattice(frame, family, sign * (steps - 1), base + trend * steps, trend_sd * steps[None])
            yield candidate, [_start(base + slope * steps, edge + stride * steps) for edge, stride, slope in guesses]


def _strongest_wave(nodes: Floats, sd: float) -> tuple[float, float] | None:
    """Return the crest and period of the highest peak of the data's characteristic function, past its main lobe."""
    y, noise, weight, _ = nodes
    frequencies = np.linspace(min(2.5 / sd, 2.0), 3.0, 150)
    waves = np.exp(1j * frequencies[:, None] * y) @ (weight * np.exp(-noise))
    strength = np.abs(waves)
    peaks = 1 + np.flatnonzero((strength[1:-1] > strength[2:]) & (strength[1:-1] > strength[:-2]))
    if not len(peaks):
        return None
    peak = peaks[strength[peaks].argmax()]
    return np.angle(waves[peak]) / frequencies[peak], 2 * np.pi / frequencies[peak]


def _lattice(frame: Frame, family: str, steps: Floats, logits: Floats | float, freedom: Floats) -> Candidate:
    """Atoms at offset + spacing·steps, whose logits may move along the rows of `freedom`."""
    spacing = 2 + frame.spread / 3
    places = np.array([np.full(len(steps), 2 * frame.spread), spacing / 2.5 * steps])
    return Candidate(family, [ATOM] * len(steps), _start(logits, spacing * steps), {LOGIT: freedom, LOCATION: places})


def _start(logits: Floats | float, places: Floats) -> Floats:
    settings = np.zeros((len(places), 4))
    settings[:, LOGIT], settings[:, LOCATION] = logits, places
    return settings


def _centred(count: int) -> Floats:
    return np.arange(count) - (count - 1) / 2


def _log_factorials(count: int) -> Floats:
    return np.append(0, np.cumsum(np.log(np.arange(1, count))))
