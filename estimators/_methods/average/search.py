"""Which candidates are tried, and where their climbs start."""

import math
from collections.abc import Sequence

import numpy as np

from estimators._validate import Floats

from . import families, lattices, shapes
from .candidate import LOCATION, LOG_SCALE, LOGIT, Candidate, Mode
from .nodes import Frame, marginal
from .shapes import ATOM, NORMAL, Shape

MARGIN = 12.0
"""A candidate whose log evidence trails the best by this much has no say."""

MOST_PARTS = 24
ROUGHNESS = (1.2, 3, 7, 15, 30)
"""The inverse correlation lengths of the splines, tried in turn while they gain."""


class Search:
    """Fits the candidates in an order in which simple ones give the starts for the others."""

    def __init__(self, frame: Frame, nodes: Floats) -> None:
        self.frame, self.nodes = frame, nodes
        self.modes: list[Mode] = []
        self.best = -np.inf

    def run(self, *, brief: bool) -> list[Mode]:
        """Return every mode found. A brief search stops at mixtures of like normals."""
        point = self._fit(families.mixture(self.frame, "point", [ATOM], one_location=True))
        normal = self._fit(families.single(self.frame, "normal", NORMAL), keep=True)
        if brief:
            self._chain("like normals", normal, NORMAL, one_scale=True)
            return self.modes
        self._shapes(normal)
        guide = max(self.modes, key=lambda mode: mode.log_evidence).gaussians()
        for candidate, start in (*families.bounded(self.frame, guide), *families.edged(self.frame, guide)):
            self._fit(candidate, start)
        spline = self._spline(ROUGHNESS[0])
        atoms = self._chain("atoms", point, ATOM)
        tied = self._chain("like normals", normal, NORMAL, atoms, one_scale=True)
        free = self._chain("normals", normal, NORMAL, tied)
        self._nulls(normal, free[2])
        near = [mode for mode in atoms.values() if mode.log_evidence > self.best - 2 * MARGIN]
        for candidate, starts in lattices.proposals(self.frame, self.nodes, normal, near):
            self._fit(candidate, *starts)
        for roughness in ROUGHNESS[1:]:
            smoother, spline = spline, self._spline(roughness)
            gain = spline.log_evidence - smoother.log_evidence
            if gain < 1 or spline.log_evidence + gain < self.best - MARGIN / 2:
                break
        return self.modes

    def _fit(self, candidate: Candidate, *starts: Floats, keep: bool = False) -> Mode:
        """Fit one candidate. With `keep` others will start from it, so its climb ends even if it is losing."""
        mode = candidate.fit(self.nodes, starts or [candidate.origin], -np.inf if keep else self.best - MARGIN / 2)
        self.modes.append(mode)
        self.best = max(self.best, mode.log_evidence)
        return mode

    def _shapes(self, normal: Mode) -> None:
        for name, shape in shapes.SYMMETRIC.items():
            self._fit(families.single(self.frame, name, shape), normal.settings)
        gammas = {
            sign: self._fit(families.single(self.frame, "gamma", shapes.GAMMA.facing(sign)), normal.settings, keep=True)
            for sign in (1, -1)
        }
        for sign, gamma in gammas.items():
            if gamma.log_evidence > gammas[-sign].log_evidence - MARGIN:
                for name, shape in shapes.SKEWED.items():
                    self._fit(families.single(self.frame, name, shape.facing(sign)), gamma.settings * [1, 1, 1, 0])

    def _spline(self, roughness: float) -> Mode:
        return self._fit(families.spline(self.frame, "spline", 1 / roughness), keep=True)

    def _chain(
        self, family: str, mode: Mode, shape: Shape, hints: dict[int, Mode] | None = None, *, one_scale: bool = False
    ) -> dict[int, Mode]:
        """Add parts while the evidence grows and may yet win. Return the modes by their number of parts."""
        modes, best, gains = {len(mode.settings): mode}, mode.log_evidence, []
        for count in range(len(mode.settings) + 1, MOST_PARTS + 1):
            starts = self._grown(mode, 0.0 if shape == ATOM else math.exp(mode.settings[:, LOG_SCALE].mean()))
            if hints and count in hints:
                starts.append(hints[count].settings)
            candidate = families.mixture(self.frame, family, [*mode.candidate.shapes, shape], one_scale=one_scale)
            mode = modes[count] = self._fit(candidate, *starts, keep=True)
            gains.append(mode.log_evidence - best)
            best = max(best, mode.log_evidence)
            if best + _prospect(gains, MOST_PARTS - count) < max(best, self.best - MARGIN):
                break
        return modes

    def _grown(self, mode: Mode, sd: float) -> list[Floats]:
        """Return two starts with one more part: a new one where the data most exceed the fit, and a split."""
        settings = mode.settings
        y, noise, weight, background = self.nodes
        sites = y[:: 1 + len(y) // 64]
        ratio = np.exp(-0.5 * (y - sites[:, None]) ** 2 / (noise + sd**2)) / np.sqrt(noise + sd**2)
        ratio = ratio / (marginal(mode.gaussians(), y, noise) + background) - 1
        shares = np.array([1 / (self.frame.count + 2), 0.005, 0.05])
        gains = np.log1p(shares[:, None, None] * ratio) @ weight
        share, site = np.unravel_index(gains.argmax(), gains.shape)
        logit = np.logaddexp.reduce(settings[:, LOGIT]) + math.log(shares[share])
        added = np.vstack([settings, [logit, sites[site], math.log(sd or 1.0), 0]])
        widths = np.exp(settings[:, LOG_SCALE]) if sd else np.ones(len(settings))
        part = np.argmax(np.exp(settings[:, LOGIT]) * widths * [(shape != ATOM) == bool(sd) for shape in mode.candidate.shapes])
        split = np.vstack([settings, settings[part]])
        split[[part, -1]] += [[-0.7, side * 0.7 * widths[part], -0.3, 0] for side in (-1, 1)]
        for start in (added, split):
            start[:, LOGIT] -= start[:, LOGIT].mean()
        return [added, split]

    def _nulls(self, normal: Mode, two_normals: Mode) -> None:
        frame = self.frame
        spike = normal.settings + np.array([[0.8, 0, -0.7, 0], [0, 0, 0.6, 0]])
        spike[:, LOCATION] = 0
        self._fit(families.mixture(frame, "nested normals", [NORMAL] * 2, one_location=True), spike)
        for name, shape in shapes.SLABS.items():
            self._fit(families.mixture(frame, f"null within {name}", [ATOM, shape], one_location=True), spike)
        self._fit(families.mirrored_pair(frame, "null between normals"))
        pair = two_normals.settings
        null = self._fit(families.mixture(frame, "null and normals", [ATOM, NORMAL]), pair, pair[::-1], spike, keep=True)
        self._chain("null and normals", null, NORMAL)
        place, other = null.settings[:, LOCATION]
        sign = 1 if other > place else -1
        for name, shape in shapes.APART.items():
            self._fit(families.mixture(frame, f"null and {name}", [ATOM, shape.facing(sign)]), null.settings)
        start = null.settings.copy()
        start[1, LOCATION], start[1, LOG_SCALE] = place, math.log(math.hypot(other - place, math.exp(start[1, LOG_SCALE])) / 1.6)
        for name, shape in shapes.ONE_SIDED.items():
            candidate = families.mixture(frame, f"null starting {name}", [ATOM, shape.facing(sign)], one_location=True)
            self._fit(candidate, start)
        candidate = families.spline(frame, "null and spline", 0.8, null=True)
        start = candidate.origin.reshape(-1, 4).copy()
        start[-1, LOCATION] = place
        self._fit(candidate, start)


def _prospect(gains: list[float], remaining: int) -> float:
    """Return a generous guess at what further parts may add to the log evidence; negative if nothing."""
    recent = max(gains[-2:])
    if len(gains) == 1:
        return np.inf
    if recent < 0 or gains[-1] < -1.5:
        return -1.0
    ratio = math.sqrt(recent / max(*gains[-4:], 1e-9))
    return recent * min(remaining / 2, 3 * ratio / max(1 - ratio, 1e-9))
