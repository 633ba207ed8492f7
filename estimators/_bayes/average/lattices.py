"""Families of evenly spaced atoms. Their likelihood has a mode for each spacing and offset, so starts matter."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from estimators.arguments import Floats

from .candidate import MARGIN, Candidate, settings_of
from .family import Family, Findings, by_weight
from .frame import Frame, Nodes
from .laws import ATOM
from .likelihood import LOCATION, LOG_SCALE, LOGIT
from .named import CENTRE_SD

LEAST_SPACING = 1.5  # In sigmas. Noise hides a finer lattice, and a smooth family serves as well.
SPACING_SD = 0.4  # Of the spacing's prior mean, so that a negative spacing is 2.5 sds away.
MOST_SHORT, MOST_POINTS = 8, 80  # Atoms in a lattice whose every size is tried, and in any. They bound the time.
ATOMS_MARGIN = 3 * MARGIN  # Free atoms that trail by this much may still win once their locations are tied.
BINOMIAL_SD, MOST_BINOMIAL = 0.7, 3  # Of the log odds of a success: the prior sd, and the largest start.
LONG_LOGIT_SD, EMPTY_ROWS = 2.5, 0.1  # A long lattice's shares vary widely. An empty site starts with this many rows.
OVERRUN, SPARE_POINTS = 1.2, 3  # A law of counts runs this far past the data, since its spacing may yet shrink.
LEAST_MEAN_COUNT = 0.1  # Keeps a start's logits finite.
MAIN_LOBE = 2.5  # Over the prior's sd: the frequency by which a smooth law's characteristic function has died away.
FREQUENCIES, LAST_START, HIGHEST_FREQUENCY = 150, 2.0, 3.0  # The noise damps the highest to 1%.


class Grid(NamedTuple):
    offset: float
    spacing: float


class _Clues(NamedTuple):
    """The prior's moments; sorted settings of free atoms, the best last; and the grids that the data suggest."""

    mean: float
    sd: float
    skewness: float
    atoms: list[Floats]
    grids: list[Grid]


@dataclass(frozen=True)
class ShortLattice(Family):
    """A few atoms with equal or binomial weights, which start from the data's moments."""

    binomial: bool = False

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        if not (clues := _clues(found)):
            return
        for count in range(2 + self.binomial, MOST_SHORT + 1):
            steps = _centred(count)
            origin, start, freedom = 0 * steps, 0 * steps, np.empty((0, count))
            if self.binomial:
                origin, freedom = (
                    -gammaln((count + 1) / 2 + np.array([steps, -steps])).sum(0),
                    BINOMIAL_SD * steps[None],
                )
                log_odds = -2 * math.asinh(clues.skewness * math.sqrt(count - 1) / 2)
                start = origin + min(max(log_odds, -MOST_BINOMIAL), MOST_BINOMIAL) * steps
            offsets = steps - (shares := softmax(start)) @ steps
            if (spacing := clues.sd / np.sqrt(shares @ offsets**2)) > LEAST_SPACING:
                yield _lattice(
                    found.frame, steps, origin, freedom, [settings_of(start, clues.mean + spacing * offsets)]
                )


class FreeLattice(Family):
    """Atoms with free weights, which start from those that were fitted with free locations too."""

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        for start in clues.atoms if (clues := _clues(found)) else ():
            yield _lattice(found.frame, _centred(len(start)), 0.0, np.eye(len(start)), [start])


class LongLattice(Family):
    """Atoms with free weights at every point of the likeliest grid."""

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        frame, nodes = found.frame, found.nodes
        for offset, spacing in clues.grids[:1] if (clues := _clues(found)) else ():
            first, last = math.ceil((frame.lower - offset) / spacing), math.floor((frame.upper - offset) / spacing)
            if MOST_SHORT <= last - first < MOST_POINTS:
                steps = np.arange(first, last + 1.0)
                places = offset + spacing * steps
                rows = np.exp(-0.5 * (nodes.y - places[:, None]) ** 2 / nodes.noise) @ nodes.weight + EMPTY_ROWS
                start = settings_of(np.log(rows) - np.log(rows).mean(), places)
                yield _lattice(frame, steps, 0.0, LONG_LOGIT_SD * np.eye(len(steps)), [start])


class _CountGuess(NamedTuple):
    """The logit of k steps from the edge is log_rate·k − power·log k!. Poisson's power is 1, and the geometric's 0."""

    power: int
    log_rate: float
    edge: float
    stride: float


@dataclass(frozen=True)
class Counts(Family):
    """A Conway–Maxwell law, which runs from an edge into the longer tail. The functions take k and log k!."""

    powers: tuple[int, ...]
    """Of the guesses from which it starts."""
    origin: Callable[[Floats, Floats], Floats]
    freedom: Callable[[Floats, Floats], list[Floats]]

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        if not (clues := _clues(found)):
            return
        sign, far = (1, found.frame.upper) if clues.skewness > 0 else (-1, found.frame.lower)
        lengths = {guess: OVERRUN * (far - guess.edge) / guess.stride for guess in _count_guesses(clues, sign)}
        guesses = [guess for guess, length in lengths.items() if length < MOST_POINTS]
        k = np.arange(SPARE_POINTS + math.ceil(max([0, *map(lengths.__getitem__, guesses)])), dtype=np.float64)
        log_factorials = gammaln(k + 1)
        starts = [
            settings_of(guess.log_rate * k - guess.power * log_factorials, guess.edge + guess.stride * k)
            for guess in guesses
            if guess.power in self.powers
        ]
        if starts:
            origin, freedom = self.origin(k, log_factorials), np.array(self.freedom(k, log_factorials))
            yield _lattice(found.frame, sign * (k - 1), origin, freedom, starts)


def _count_guesses(clues: _Clues, sign: int) -> Iterator[_CountGuess]:
    """Match the moments, on the spacing that the skewness of a Poisson law implies and on each grid."""
    implied = min(max(abs(clues.skewness) * clues.sd, LEAST_SPACING), 2 * clues.sd)
    for power in (1, 0):
        for offset, spacing in [(None, implied), *clues.grids]:
            mean = (clues.sd / spacing) ** 2 if power else math.hypot(0.5, clues.sd / spacing) - 0.5
            edge = clues.mean - sign * spacing * mean
            if offset is not None:
                edge = offset + spacing * round((edge - offset) / spacing)
                mean = max(sign * (clues.mean - edge) / spacing, LEAST_MEAN_COUNT)
            yield _CountGuess(power, math.log(mean if power else mean / (1 + mean)), edge, sign * spacing)


@lru_cache(1)
def _clues(found: Findings) -> _Clues | None:
    """Return None if the prior is too narrow to hold a visible lattice."""
    nodes, (normal,) = found.nodes, found.last("normal").settings
    mean, sd = normal[LOCATION], math.exp(normal[LOG_SCALE])
    if sd < LEAST_SPACING / 2:
        return None
    skewness = np.average((nodes.y - mean) ** 3, weights=nodes.weight / (nodes.noise + sd**2) ** 3) / sd**3
    near = [mode for mode in found.of("atoms") if mode.parts > 2 and mode.log_weight > found.best - ATOMS_MARGIN]
    atoms = [mode.settings[np.argsort(mode.settings[:, LOCATION])] for mode in sorted(near, key=by_weight)]
    return _Clues(mean, sd, skewness, atoms, _strongest_wave(nodes, sd) + (_heaviest_pair(atoms[-1]) if atoms else []))


def _heaviest_pair(atoms: Floats) -> list[Grid]:
    """Return the grid through the two heaviest neighbours among these sorted atoms."""
    first = np.argmax(atoms[1:, LOGIT] + atoms[:-1, LOGIT])
    offset, following = atoms[first : first + 2, LOCATION]
    return [Grid(offset, following - offset)] if following - offset > LEAST_SPACING else []


def _strongest_wave(nodes: Nodes, sd: float) -> list[Grid]:
    """Return the crest and period of the highest peak of the data's characteristic function, past its main lobe."""
    frequencies = np.linspace(min(MAIN_LOBE / sd, LAST_START), HIGHEST_FREQUENCY, FREQUENCIES)
    waves = nodes.waves(frequencies) @ (nodes.weight * np.exp(-nodes.noise))
    strength = np.abs(waves)
    peaks = 1 + np.flatnonzero((strength[1:-1] > strength[2:]) & (strength[1:-1] > strength[:-2]))
    if not len(peaks):
        return []
    peak = peaks[strength[peaks].argmax()]
    return [Grid(np.angle(waves[peak]) / frequencies[peak], 2 * np.pi / frequencies[peak])]


def _lattice(frame: Frame, steps: Floats, logits: Floats | float, freedom: Floats, starts: list[Floats]) -> Candidate:
    """Atoms at offset + spacing·steps, whose logits may move along the rows of `freedom`."""
    spacing = 2 + frame.spread / 3  # Its prior mean: just visible through the noise, and more for wider data.
    places = np.array([np.full(len(steps), CENTRE_SD * frame.spread), SPACING_SD * spacing * steps])
    origin = settings_of(logits, spacing * steps)
    return Candidate([ATOM] * len(steps), origin, {LOGIT: freedom, LOCATION: places}, starts)


def _centred(count: int) -> Floats:
    return np.arange(count, dtype=np.float64) - (count - 1) / 2
