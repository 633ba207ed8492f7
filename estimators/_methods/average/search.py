"""The candidates, and where their climbs start."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from estimators._validate import Floats

from . import shapes as S
from .candidate import BEND, LOCATION, LOG_SCALE, LOGIT, Candidate, Mode
from .nodes import Frame, marginal

LOGIT_SD = 1.5
MARGIN = 12.0
ODDS: dict[str, float] = {}
SYMMETRIC = ["NORMAL", "STUDENT", "LAPLACE", "VARIANCE_GAMMA", "UNIFORM", "SYMMETRIC_BETA"]
SKEWED = ["EXPONENTIAL", "GAMMA", "LOG_NORMAL", "HALF_NORMAL", "PARETO", "BETA_HALF", "BETA_ONE", "BETA_TWO"]


class Search:
    def __init__(self, frame: Frame, nodes: Floats) -> None:
        self.frame, self.nodes = frame, nodes
        self.modes: list[Mode] = []
        self.best = -np.inf

    def fit(self, candidate: Candidate, *starts: Floats, prune: bool = True) -> Mode:
        floor = self.best - MARGIN if prune else -np.inf
        mode = max((candidate.fit(self.nodes, candidate.nearest(s), floor=floor) for s in starts), key=lambda m: m.log_posterior)
        self.modes.append(mode)
        self.best = max(self.best, mode.log_evidence)
        return mode

    def single(self, name: str, shape: S.Shape) -> Candidate:
        one = np.ones((1, 1))
        origin = np.array([[0, 0, math.log(self.frame.spread) - 0.4, 0]])
        return Candidate(name, [shape], origin, {LOCATION: self.frame.spread * one, LOG_SCALE: 0.8 * one, BEND: one})

    def mixture(self, name: str, shapes: Sequence[S.Shape], *, tied: bool = False, concentric: bool = False) -> Candidate:
        count, frame = len(shapes), self.frame
        each = np.eye(count)
        wide = np.array([shape != S.ATOM for shape in shapes])
        origin = np.zeros((count, 4))
        origin[:, LOG_SCALE] = math.log(frame.reach) * (0.8 if concentric else 0.5) - 0.3 * (not concentric) - 0.4 * tied
        freedom = {
            LOGIT: LOGIT_SD * each,
            LOCATION: frame.spread * np.ones((1, count)) if concentric else 1.3 * frame.reach * each,
            LOG_SCALE: (0.5 + 0.3 * math.log(frame.reach)) * (np.ones((1, count)) if tied else each[wide]),
            BEND: each[np.array([shape not in (S.ATOM, S.NORMAL) for shape in shapes])],
        }
        return Candidate(name, shapes, origin, freedom)

    def grown(self, mode: Mode, sd: float) -> Iterator[Floats]:
        """Yield starts with one more part: one where the data exceed the fit most, and one from a split."""
        settings = mode.settings
        y, noise, weight, background = self.nodes
        sites = y[:: max(1, len(y) // 100)]
        ratio = np.exp(-0.5 * (y - sites[:, None]) ** 2 / (noise + sd**2)) / np.sqrt(noise + sd**2)
        ratio = ratio / (marginal(mode.gaussians, y, noise) + background) - 1
        shares = np.array([1 / (self.frame.count + 2), 0.004, 0.02, 0.1])
        gains = np.log1p(shares[:, None, None] * ratio) @ weight
        share, site = np.unravel_index(gains.argmax(), gains.shape)
        logit = np.logaddexp.reduce(settings[:, LOGIT]) + math.log(max(shares[share], 0.004))
        yield centred(np.vstack([settings, [logit, sites[site], math.log(max(sd, 0.5)), 0]]))
        widths = np.exp(settings[:, LOG_SCALE]) if sd else np.ones(len(settings))
        part = np.argmax(np.exp(settings[:, LOGIT]) * widths)
        split = np.vstack([settings, settings[part]])
        split[[part, -1]] += np.array([[-0.7, -0.7 * widths[part], -0.3, 0], [-0.7, 0.7 * widths[part], -0.3, 0]])
        yield centred(split)

    def chain(self, name: str, first: Mode, shape: S.Shape, *, tied: bool = False, others: dict[int, Mode] = {}) -> dict[int, Mode]:
        modes = {len(first.settings): first}
        mode, best, misses = first, first.log_evidence, 0
        while misses < (1 if best < self.best - 3 and mode.log_evidence < best - 1 else 2) and len(mode.settings) < 24:
            count = len(mode.settings) + 1
            sd = 0.0 if shape == S.ATOM else math.exp(mode.settings[:, LOG_SCALE].mean())
            starts = list(self.grown(mode, sd))
            if count in others:
                starts.append(others[count].settings)
            mode = modes[count] = self.fit(self.mixture(name, [*mode.candidate.shapes, shape], tied=tied), *starts, prune=False)
            misses = 0 if mode.log_evidence > best else misses + 1
            best = max(best, mode.log_evidence)
        return modes

    def lattices(self, atoms: dict[int, Mode]) -> None:
        frame = self.frame
        for count, mode in atoms.items():
            if count < 2 or mode.log_evidence < self.best - 25:
                continue
            settings = mode.settings[np.argsort(mode.settings[:, LOCATION])]
            steps = np.arange(count) - (count - 1) / 2
            places = np.array([np.full(count, frame.reach), steps * 2.5 * frame.reach / count])
            origin = np.zeros((count, 4))
            self.fit(Candidate("even lattice", [S.ATOM] * count, origin, {LOCATION: places}, math.log(2)), settings)
            if count > 2:
                self.fit(Candidate("free lattice", [S.ATOM] * count, origin, {LOCATION: places, LOGIT: np.eye(count)}, math.log(2)), settings)
        if frame.upper - frame.lower > 80:
            return
        y, _, weight, _ = self.nodes
        mean = weight @ y / frame.count
        variance = max(weight @ (y - mean) ** 2 / frame.count - 1, 0.1)
        best_atoms = max(atoms.values(), key=lambda m: m.log_evidence)
        if len(best_atoms.settings) < 3:
            return
        places = np.sort(best_atoms.settings[:, LOCATION])
        for sign in (1, -1):
            ordered = (sign * places)[::sign]
            edge, gap = ordered[0], ordered[1] - ordered[0]
            if not gap > 0.5 or sign * mean < edge:
                continue
            count = min(int((max(sign * frame.upper, sign * frame.lower) - edge) / gap * 1.3) + 4, 40)
            steps = np.arange(count)
            factorials = np.array([math.lgamma(step + 1) for step in steps])
            rate = (sign * mean - edge) / gap
            origin = np.zeros((count, 4))
            origin[:, LOCATION] = sign * 2.0 * steps
            origin[:, LOGIT] = 0.7 * steps - factorials
            start = np.zeros((count, 4))
            start[:, LOCATION] = sign * (edge + gap * steps)
            start[:, LOGIT] = math.log(rate) * steps - factorials
            where = np.array([np.full(count, 1.5 * frame.reach), 1.0 * steps])
            self.fit(Candidate("poisson", [S.ATOM] * count, origin, {LOCATION: where, LOGIT: 0.8 * steps[None]}), start)
            self.fit(Candidate("counts", [S.ATOM] * count, origin, {LOCATION: where, LOGIT: np.array([0.8 * steps, 0.8 * (steps - factorials)])}), start)

    def spline(self, length: float, height: float, atom: bool) -> Candidate:
        frame, count = self.frame, 40
        bend = 1.5 * frame.spread
        ends = np.arcsinh(np.array([frame.lower, frame.upper]) / bend)
        grid = np.linspace(*ends, count)
        widths = bend * np.cosh(grid) * (grid[1] - grid[0])
        origin = np.zeros((count + atom, 4))
        origin[:count] = np.array([-3 * np.log(np.cosh(grid)), bend * np.sinh(grid), np.log(0.65 * widths), 0 * grid]).T
        distance = np.abs(grid - grid[:, None]) / length * 5**0.5
        covariance = height**2 * (1 + distance + distance**2 / 3) * np.exp(-distance)
        trend = np.array([2 * grid, 3 * np.log(np.cosh(grid)), 3 * np.log(np.cosh(grid)) ** 2])
        values, vectors = np.linalg.eigh(covariance + trend.T @ trend)
        logits = (vectors * np.sqrt(np.abs(values))).T[-20:]
        if not atom:
            return Candidate(f"spline {length} {height}", [S.NORMAL] * count, origin, {LOGIT: logits})
        origin[-1, LOGIT] = np.logaddexp.reduce(origin[:-1, LOGIT])
        last = np.eye(count + 1)[-1:]
        freedom = {LOGIT: np.vstack([np.pad(logits, ((0, 0), (0, 1))), 2 * last]), LOCATION: frame.spread * last}
        return Candidate(f"null spline {length} {height}", [S.NORMAL] * count + [S.ATOM], origin, freedom)

    def run(self) -> list[Mode]:
        frame = self.frame
        point = self.fit(self.mixture("point", [S.ATOM]), np.zeros((1, 4)))
        normal = self.fit(candidate := self.single("NORMAL", S.NORMAL), candidate.origin)
        for name in SYMMETRIC[1:]:
            self.fit(self.single(name, getattr(S, name)), normal.settings)
        for name in SKEWED:
            for shape in (getattr(S, name), getattr(S, name).mirrored()):
                self.fit(self.single(name, shape), normal.settings)
        for length, height in ((1.5, 2), (0.7, 2), (0.35, 2)):
            self.fit(candidate := self.spline(length, height, False), candidate.origin)
        scale = normal.settings[0, LOG_SCALE]
        pair = np.array([[0.5, 0, scale - 0.7, 0], [-0.5, 0, scale + 0.6, 0]])
        for name in ("NORMAL", "LAPLACE", "STUDENT", "UNIFORM"):
            self.fit(self.mixture("spike " + name, [S.ATOM, getattr(S, name)], concentric=True), pair)
        self.fit(self.mixture("scales", [S.NORMAL] * 2, concentric=True), pair)
        atoms = self.chain("atoms", point, S.ATOM)
        tied = self.chain("tied", normal, S.NORMAL, tied=True, others=atoms)
        free = self.chain("free", normal, S.NORMAL, others=tied)
        two = free[2].settings
        null = self.fit(self.mixture("null NORMAL", [S.ATOM, S.NORMAL]), two, two[::-1], pair, prune=False)
        self.chain("null mixture", null, S.NORMAL)
        side = 1 if null.settings[1, LOCATION] > null.settings[0, LOCATION] else -1
        for name in ("UNIFORM", "GAMMA", "STUDENT", "EXPONENTIAL_FROM_ZERO", "GAMMA_FROM_ZERO"):
            shape = getattr(S, name)._replace(sign=side)
            self.fit(self.mixture("null " + name, [S.ATOM, shape], concentric="ZERO" in name), null.settings[:, :] if "ZERO" not in name else np.array([null.settings[0], [null.settings[1, 0], null.settings[0, 1], *null.settings[1, 2:]]]))
        for length, height in ((0.7, 2),):
            candidate = self.spline(length, height, True)
            start = candidate.origin.copy()
            start[-3] = null.settings[0, LOCATION]
            self.fit(candidate, start)
        self.lattices(atoms)
        return self.modes


def centred(settings: Floats) -> Floats:
    settings[:, LOGIT] -= settings[:, LOGIT].mean()
    return settings
