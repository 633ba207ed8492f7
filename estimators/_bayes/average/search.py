"""Which candidates are tried, and where their climbs start."""

import math
from collections.abc import Sequence

import numpy as np

from estimators.arguments import Floats

from . import families, lattices, shapes, splines
from .candidate import LOCATION, LOG_SCALE, LOGIT, Candidate, Mode, settings_of
from .nodes import Frame, marginal
from .shapes import ATOM, NORMAL, Shape

MARGIN = 10.0
"""A candidate whose log weight trails the best by this much has no say."""

MOST_PARTS = 24

ROUGHNESS = (1.2, 3, 7, 15, 30)
"""Of the splines, which are tried in turn while they gain."""

FREQUENCIES = np.linspace(0.05, 4, 80)
"""At which the residuals are examined. Noise damps higher ones beyond recovery."""

Chain = dict[int, Mode]
"""The modes of one family of mixtures, by their number of parts."""


class Search:
    """Fits the candidates in an order in which the simple ones give starts to the others."""

    def __init__(self, frame: Frame, nodes: Floats) -> None:
        self.frame, self.nodes = frame, nodes
        self.modes: list[Mode] = []
        self.best = -np.inf
        self.headroom = np.inf
        """How much log-likelihood any prior is expected to add to the best so far."""

    def run(self, *, brief: bool) -> list[Mode]:
        """Return every mode found. A brief search stops at mixtures of like normals."""
        frame = self.frame
        point = self._fit(families.mixture(frame, "point", [ATOM], one_location=True))
        normal = self._fit(families.single(frame, "normal", NORMAL), guide=True)
        if brief:
            self._chain("like normals", normal, NORMAL, {}, one_scale=True)
            return self.modes
        self._shapes(normal)
        for proposal in splines.with_edges(frame, self._leader().gaussians()):
            self._fit(*proposal)
        spline = self._fit(*splines.unbounded(frame, ROUGHNESS[0]), guide=True)
        normals = self._chain("normals", normal, NORMAL, {})
        self._nulls(normal, normals[2])
        self.headroom = 8 * self._misfit()
        alike = self._chain("like normals", normal, NORMAL, normals, one_scale=True)
        atoms = self._chain("atoms", point, ATOM, alike)
        near = [mode for mode in atoms.values() if mode.log_weight > self.best - 3 * MARGIN]
        for proposal in lattices.proposals(frame, self.nodes, normal, near):
            self._fit(*proposal)
        for roughness in ROUGHNESS[1:]:
            smoother, spline = spline, self._fit(*splines.unbounded(frame, roughness), guide=True)
            gain = spline.log_weight - smoother.log_weight
            if gain < 1 or spline.log_weight + gain < self.best - MARGIN / 2 or self._too_costly(spline):
                break
        return self.modes

    def _fit(self, candidate: Candidate, starts: Sequence[Floats] = (), *, guide: bool = False) -> Mode:
        """Fit one candidate. A losing climb is cut short, unless its mode will guide later ones."""
        floor = -np.inf if guide else self.best - MARGIN / 2 - candidate.log_odds
        mode = candidate.fit(self.nodes, starts or [candidate.origin], floor)
        self.modes.append(mode)
        self.best = max(self.best, mode.log_weight)
        return mode

    def _leader(self) -> Mode:
        return max(self.modes, key=lambda mode: mode.log_weight)

    def _misfit(self) -> float:
        """Return about the log-likelihood that the strongest wave in the leader's residuals is worth."""
        y, noise, weight, _ = self.nodes
        shares, means, variances = self._leader().gaussians()
        waves = FREQUENCIES[:, None]
        expected = (
            np.exp(1j * waves * means - waves**2 * variances / 2) @ shares * (np.exp(-(waves**2) * noise / 2) @ weight)
        )
        return float(np.max(np.abs(np.exp(1j * waves * y) @ weight - expected)) ** 2 / self.frame.count)

    def _too_costly(self, mode: Mode) -> bool:
        """Tell whether this many parameters would lose even with a perfect fit."""
        ceiling = max(other.log_likelihood for other in self.modes) + self.headroom
        return mode.log_weight + ceiling - mode.log_likelihood < self.best - MARGIN

    def _shapes(self, normal: Mode) -> None:
        for name, shape in shapes.SYMMETRIC.items():
            self._fit(families.single(self.frame, name, shape), [normal.settings])
        gammas = {}
        for sign in (1, -1):
            candidate = families.single(self.frame, "gamma", shapes.GAMMA.facing(sign))
            gammas[sign] = self._fit(candidate, [normal.settings], guide=True)
        for sign, gamma in gammas.items():
            if gamma.log_weight > gammas[-sign].log_weight - MARGIN:
                for name, shape in shapes.SKEWED.items():
                    self._fit(families.single(self.frame, name, shape.facing(sign)), [gamma.settings * [1, 1, 1, 0]])

    def _nulls(self, normal: Mode, two_normals: Mode) -> None:
        """Fit a null, at a free location, together with each alternative."""
        frame = self.frame
        spike = settings_of([0.8, 0], 0.0, normal.settings[0, LOG_SCALE] + np.array([-0.7, 0.6]))
        self._fit(families.mixture(frame, "nested normals", [NORMAL, NORMAL], one_location=True), [spike])
        for name, shape in shapes.SLABS.items():
            self._fit(families.mixture(frame, f"null within {name}", [ATOM, shape], one_location=True), [spike])
        self._fit(families.mirrored_pair(frame, "null between normals"))
        starts = [two_normals.settings, two_normals.settings[::-1], spike]
        null = self._fit(families.mixture(frame, "null and normals", [ATOM, NORMAL]), starts, guide=True)
        self._chain("null and normals", null, NORMAL, {})
        place, other = null.settings[:, LOCATION]
        sign = 1 if other > place else -1
        for name, shape in shapes.APART.items():
            self._fit(families.mixture(frame, f"null and {name}", [ATOM, shape.facing(sign)]), [null.settings])
        extent = math.hypot(other - place, math.exp(null.settings[1, LOG_SCALE]))
        start = settings_of(null.settings[:, LOGIT], place, math.log(extent / 1.6))
        for name, shape in shapes.ONE_SIDED.items():
            parts = [ATOM, shape.facing(sign)]
            self._fit(families.mixture(frame, f"null starting {name}", parts, one_location=True), [start])
        self._fit(*splines.unbounded(frame, ROUGHNESS[0], place))

    def _chain(self, family: str, mode: Mode, shape: Shape, hints: Chain, *, one_scale: bool = False) -> Chain:
        """Add one part after another to `mode`, while the family gains and may yet win."""
        modes, best, gains = {len(mode.settings): mode}, mode.log_weight, []
        for count in range(len(mode.settings) + 1, MOST_PARTS + 1):
            starts = [
                self._added(mode, shape),
                _split(mode, shape),
                *([hints[count].settings] if count in hints else []),
            ]
            candidate = families.mixture(self.frame, family, [*mode.candidate.shapes, shape], one_scale=one_scale)
            mode = modes[count] = self._fit(candidate, starts, guide=True)
            gains.append(mode.log_weight - best)
            best = max(best, mode.log_weight)
            if best + _prospect(gains, MOST_PARTS - count) < max(best, self.best - MARGIN) or self._too_costly(mode):
                break
        return modes

    def _added(self, mode: Mode, shape: Shape) -> Floats:
        """Return a start with a new part where it raises the likelihood most."""
        y, noise, weight, background = self.nodes
        log_scale = mode.settings[:, LOG_SCALE].mean()
        total = noise + (0.0 if shape == ATOM else math.exp(2 * log_scale))
        sites, shares = y[:: 1 + len(y) // 48], np.array([1 / (self.frame.count + 2), 0.005, 0.05])
        densities = np.exp(np.maximum((y - sites[:, None]) ** 2 * (-0.5 / total), -60), dtype=np.float32) / np.sqrt(
            total
        )
        excess = densities / (marginal(mode.gaussians(), y, noise) + background) - 1
        gains = np.log(np.minimum(1 + shares[:, None, None] * excess, 1e30), dtype=np.float32) @ weight
        share, site = np.unravel_index(gains.argmax(), gains.shape)
        logit = np.logaddexp.reduce(mode.settings[:, LOGIT]) + math.log(shares[share])
        return _levelled(np.vstack([mode.settings, settings_of(logit, sites[site], log_scale)]))


def _split(mode: Mode, shape: Shape) -> Floats:
    """Return a start in which the bulkiest part of this shape has become two."""
    settings = mode.settings
    widths = np.ones(len(settings)) if shape == ATOM else np.exp(settings[:, LOG_SCALE])
    part = int(np.argmax(np.exp(settings[:, LOGIT]) * widths * [other == shape for other in mode.candidate.shapes]))
    start = np.vstack([settings, settings[part]])
    start[[part, -1]] += settings_of(-0.7, widths[part] * np.array([-0.7, 0.7]), -0.3)
    return _levelled(start)


def _levelled(settings: Floats) -> Floats:
    settings[:, LOGIT] -= settings[:, LOGIT].mean()
    return settings


def _prospect(gains: list[float], remaining: int) -> float:
    """Return a generous guess at what further parts may add to a chain's log weight; negative if nothing."""
    if len(gains) == 1:
        return np.inf
    recent = max(gains[-2:])
    if recent <= 0 or gains[-1] < -1.5:
        return -1.0
    ratio = math.sqrt(recent / max(gains[-4:]))
    return recent * min(remaining / 2, 3 * ratio / max(1 - ratio, 1e-9))
