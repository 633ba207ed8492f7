"""Families of evenly spaced atoms. Their likelihood has a mode for each spacing and offset, so starts matter."""

import math
from collections.abc import Iterator

import numpy as np

from estimators.arguments import Floats

from .candidate import LOCATION, LOG_SCALE, LOGIT, Candidate, Mode, Proposal, settings_of
from .nodes import Frame
from .shapes import ATOM

Grid = tuple[float, float]
"""An offset and a spacing."""

LEAST_SPACING = 1.5
"""In sigmas. Noise hides a finer lattice, and a smooth family serves as well."""

MOST_SHORT, MOST_POINTS = 8, 80


def proposals(frame: Frame, nodes: Floats, normal: Mode, atoms: list[Mode]) -> Iterator[Proposal]:
    """Yield lattices that start from the data's moments, from their strongest wave, or from fitted free atoms."""
    mean, sd = normal.settings[0, LOCATION], math.exp(normal.settings[0, LOG_SCALE])
    if sd < LEAST_SPACING / 2:
        return
    y, noise, weight, _ = nodes
    skew = np.average((y - mean) ** 3, weights=weight / (noise + sd**2) ** 3) / sd**3
    yield from _short(frame, mean, sd, skew)
    grids, found = _strongest_wave(nodes, sd), None
    for mode in sorted(atoms, key=lambda mode: mode.log_weight):
        if (count := len(mode.settings)) > 2:
            found = mode.settings[np.argsort(mode.settings[:, LOCATION])]
            yield _lattice(frame, "free lattice", _centred(count), 0.0, np.eye(count)), [found]
    if found is not None:
        grids += _heaviest_pair(found)
    yield from _counts(frame, mean, sd, skew, grids)
    for offset, spacing in grids[:1]:
        first, last = math.ceil((frame.lower - offset) / spacing), math.floor((frame.upper - offset) / spacing)
        if MOST_SHORT <= last - first < MOST_POINTS:
            steps = np.arange(first, last + 1.0)
            places = offset + spacing * steps
            logits = np.log(np.exp(-0.5 * (y - places[:, None]) ** 2 / noise) @ weight + 0.1)
            candidate = _lattice(frame, "long lattice", steps, 0.0, 2.5 * np.eye(len(steps)))
            yield candidate, [settings_of(logits - logits.mean(), places)]


def _short(frame: Frame, mean: float, sd: float, skew: float) -> Iterator[Proposal]:
    """Yield a few atoms with equal or binomial weights."""

    def matched(steps: Floats, logits: Floats) -> list[Floats]:
        shares = np.exp(logits - np.logaddexp.reduce(logits))
        offsets = steps - shares @ steps
        spacing = sd / np.sqrt(shares @ offsets**2)
        return [settings_of(logits, mean + spacing * offsets)] if spacing > LEAST_SPACING else []

    for count in range(2, MOST_SHORT + 1):
        steps = _centred(count)
        if starts := matched(steps, 0 * steps):
            yield _lattice(frame, "even lattice", steps, 0.0, np.empty((0, count))), starts
        logits = -_log_factorials(count) - _log_factorials(count)[::-1]
        log_odds = np.clip(-2 * math.asinh(skew * math.sqrt(count - 1) / 2), -3, 3)
        if count > 2 and (starts := matched(steps, logits + log_odds * steps)):
            yield _lattice(frame, "binomial", steps, logits, 0.7 * steps[None]), starts


def _counts(frame: Frame, mean: float, sd: float, skew: float, grids: list[Grid]) -> Iterator[Proposal]:
    """Yield laws that run from an edge into the longer tail: Poisson, geometric, and Conway–Maxwell between them."""
    sign, far = (1, frame.upper) if skew > 0 else (-1, frame.lower)
    guesses = []
    for poisson in (True, False):
        for offset, spacing in [(None, min(max(abs(skew) * sd, LEAST_SPACING), 2 * sd)), *grids]:
            rate = (sd / spacing) ** 2 if poisson else math.hypot(0.5, sd / spacing) - 0.5
            edge = mean - sign * spacing * rate
            if offset is not None:
                edge = offset + spacing * round((edge - offset) / spacing)
                rate = max(sign * (mean - edge) / spacing, 0.1)
            if (far - edge) / (sign * spacing) < MOST_POINTS / 1.2:
                guesses.append((poisson, edge, sign * spacing, math.log(rate if poisson else rate / (1 + rate))))
    count = 3 + math.ceil(max([0, *(1.2 * (far - edge) / stride for _, edge, stride, _ in guesses)]))
    steps, factorials = np.arange(float(count)), _log_factorials(count)
    for family, laws, logits, freedom in (
        ("Poisson", [True], 0.7 * steps - factorials, [0.8 * steps]),
        ("geometric", [False], -0.7 * steps, [0.4 * steps]),
        ("counts", [True, False], -factorials / 2, [0.7 * steps, (steps - factorials) / 2]),
    ):
        starts = [
            settings_of(slope * steps - poisson * factorials, edge + stride * steps)
            for poisson, edge, stride, slope in guesses
            if poisson in laws
        ]
        if starts:
            yield _lattice(frame, family, sign * (steps - 1), logits, np.array(freedom)), starts


def _heaviest_pair(atoms: Floats) -> list[Grid]:
    """Return the grid through the two heaviest neighbours among these sorted atoms."""
    first = np.argmax(atoms[1:, LOGIT] + atoms[:-1, LOGIT])
    offset, following = atoms[first : first + 2, LOCATION]
    return [(offset, following - offset)] if following - offset > LEAST_SPACING else []


def _strongest_wave(nodes: Floats, sd: float) -> list[Grid]:
    """Return the crest and period of the highest peak of the data's characteristic function, past its main lobe."""
    y, noise, weight, _ = nodes
    frequencies = np.linspace(min(2.5 / sd, 2.0), 3.0, 150)
    waves = np.exp(1j * frequencies[:, None] * y) @ (weight * np.exp(-noise))
    strength = np.abs(waves)
    peaks = 1 + np.flatnonzero((strength[1:-1] > strength[2:]) & (strength[1:-1] > strength[:-2]))
    if not len(peaks):
        return []
    peak = peaks[strength[peaks].argmax()]
    return [(np.angle(waves[peak]) / frequencies[peak], 2 * np.pi / frequencies[peak])]


def _lattice(frame: Frame, family: str, steps: Floats, logits: Floats | float, freedom: Floats) -> Candidate:
    """Atoms at offset + spacing·steps, whose logits may move along the rows of `freedom`."""
    spacing = 2 + frame.spread / 3
    places = np.array([np.full(len(steps), 2 * frame.spread), spacing / 2.5 * steps])
    return Candidate(
        family, [ATOM] * len(steps), settings_of(logits, spacing * steps), {LOGIT: freedom, LOCATION: places}
    )


def _centred(count: int) -> Floats:
    return np.arange(count, dtype=np.float64) - (count - 1) / 2


def _log_factorials(count: int) -> Floats:
    return np.append(0, np.cumsum(np.log(np.arange(1, count))))
