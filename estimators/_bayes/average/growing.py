"""Families of mixtures, which add one part after another while that pays."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from estimators.arguments import Floats

from .candidate import MARGIN, Candidate, Mode, settings_of
from .family import Family, Findings
from .laws import ATOM, Law
from .likelihood import LOG_SCALE, LOGIT
from .named import mixture

MOST_PARTS = 24  # The cost of a search grows as the cube of this. Splines and lattices serve beyond it.
SITES = 48  # Places tried for a new part, and then its shares, beside that of one row.
SHARES = (0.005, 0.05)
SPLIT = settings_of(-0.7, [-0.7, 0.7], -0.3)  # Two halves that keep a normal's share and, nearly, its variance.
HOPELESS_LOSS = 1.5  # A part that loses this much log weight has found nothing, so the next will not either.
OPTIMISM = 3  # Later gains are taken to be at most this many times a geometric series through the recent ones.
DEEPEST, HIGHEST = -60, 1e30  # Keep exponents and ratios in the range of float32, whose exp and log are faster.


@dataclass(frozen=True)
class Growing(Family):
    """The mode of the family `seed`, and more and more parts of the law `part`, with free shares and locations."""

    seed: str
    part: Law
    one_scale: bool = False
    hints: str | None = None
    """An earlier family that holds this one. Its mode with as many parts is one more start."""
    guides: bool = field(default=True, kw_only=True)
    pays_by_the_part: bool = field(default=True, kw_only=True)

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        mode, gains = found.last(self.seed), []
        best = mode.log_weight
        while mode.parts < MOST_PARTS:
            hints = [hint.settings for hint in found.of(self.hints) if hint.parts == mode.parts + 1]
            starts = [self._added(mode, found), self._split(mode), *hints]
            yield mixture(found.frame, [*mode.candidate.laws, self.part], starts, one_scale=self.one_scale)
            mode = found.last(self.name)
            gains.append(mode.log_weight - best)
            best = max(best, mode.log_weight)
            prospect = _gain_to_come(gains, MOST_PARTS - mode.parts)
            if best + prospect < max(best, found.best - MARGIN) or found.too_costly(mode):
                return

    def _added(self, mode: Mode, found: Findings) -> Floats:
        """Return a start with a new part where it raises the likelihood most."""
        nodes, log_scale = found.nodes, mode.settings[:, LOG_SCALE].mean()
        total = nodes.noise + (0.0 if self.part == ATOM else math.exp(2 * log_scale))
        sites, shares = nodes.y[:: 1 + len(nodes.y) // SITES], np.array([1 / (found.frame.count + 2), *SHARES])
        density = np.sqrt(total) * (mode.gaussians.marginal(nodes.y, nodes.noise) + nodes.background)
        depths = np.maximum((nodes.y - sites[:, None]) ** 2 * (-0.5 / total), DEEPEST).astype(np.float32)
        excess = np.exp(depths) * np.minimum(1 / density, HIGHEST).astype(np.float32) - 1
        gains = np.log(1 + shares.astype(np.float32)[:, None, None] * excess) @ nodes.weight.astype(np.float32)
        share, site = np.unravel_index(gains.argmax(), gains.shape)
        logit = np.logaddexp.reduce(mode.settings[:, LOGIT]) + math.log(shares[share])
        return _with_centred_logits(np.vstack([mode.settings, settings_of(logit, sites[site], log_scale)]))

    def _split(self, mode: Mode) -> Floats:
        """Return a start in which the bulkiest part has become two."""
        widths = np.ones(mode.parts) if self.part == ATOM else np.exp(mode.settings[:, LOG_SCALE])
        bulk = np.exp(mode.settings[:, LOGIT]) * widths * [law == self.part for law in mode.candidate.laws]
        part = int(bulk.argmax())
        start = np.vstack([mode.settings, mode.settings[part]])
        start[[part, -1]] += SPLIT * settings_of(1.0, widths[part], 1.0)
        return _with_centred_logits(start)


def _with_centred_logits(settings: Floats) -> Floats:
    settings[:, LOGIT] -= settings[:, LOGIT].mean()
    return settings


def _gain_to_come(gains: list[float], remaining: int) -> float:
    """Return a generous guess at what further parts may add to the log weight; negative if nothing.

    Gains are taken two at a time, because a symmetric prior gains only at every second part.
    """
    if len(gains) == 1:
        return np.inf
    recent = max(gains[-2:])
    if recent <= 0 or gains[-1] < -HOPELESS_LOSS:
        return -np.inf
    ratio = math.sqrt(recent / max(gains[-4:]))
    return recent * min(remaining / 2, OPTIMISM * ratio / (1 - ratio) if ratio < 1 else np.inf)
