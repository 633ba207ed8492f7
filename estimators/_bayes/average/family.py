"""What a family must supply, and what it may read of the search so far."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from . import tuned
from .candidate import MARGIN, Candidate, Mode
from .frame import Frame, Nodes

by_weight = attrgetter("log_weight")


@dataclass(eq=False)
class Findings:
    """The data, and the modes found so far. Simple families come first, and give starts to the others."""

    frame: Frame
    nodes: Nodes
    modes: list[Mode] = field(default_factory=list)
    best: float = -np.inf
    """The highest log weight."""
    likelihood_left: float = np.inf
    """A generous guess at the log-likelihood that any prior could add to the highest so far."""

    def of(self, family: str | None) -> list[Mode]:
        return [mode for mode in self.modes if mode.family == family]

    def last(self, family: str) -> Mode:
        return next(mode for mode in reversed(self.modes) if mode.family == family)

    def too_costly(self, mode: Mode) -> bool:
        """Tell whether this many parameters would lose even with a perfect fit."""
        ceiling = max(other.log_likelihood for other in self.modes) + self.likelihood_left
        return mode.log_weight + ceiling - mode.log_likelihood < self.best - MARGIN


@dataclass(frozen=True)
class Family(ABC):
    """An entry of `families.py`. Its class says which parameters it has, and its fields say which laws."""

    name: str
    guides: bool = field(default=False, kw_only=True)
    """Whether later climbs start from its modes. If not, a losing climb is cut shorter."""

    pays_by_the_part: bool = field(default=False, kw_only=True)
    """Whether its odds fall with the number of parts. That is for families which try many sizes."""

    @abstractmethod
    def candidates(self, found: Findings) -> Iterator[Candidate]:
        """Yield the candidates worth fitting. Each one's mode is in `found` before the next is asked for."""

    def log_odds(self, parts: int) -> float:
        cost = tuned.COST_OF_A_PART[self.name] if self.pays_by_the_part else 0.0
        return tuned.LOG_ODDS[self.name] - cost * max(parts - 2, 0)
