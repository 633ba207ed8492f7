"""Which candidates are tried, and where their climbs start."""

import math
from collections.abc import Sequence

import numpy as np

from estimators._validate import Floats

from . import families, shapes
from .candidate import LOCATION, LOG_SCALE, LOGIT, Candidate, Mode
from .nodes import Frame, marginal
from .shapes import ATOM, NORMAL, Shape

MARGIN = 12.0
"""A candidate whose log evidence trails the best by this much has no say."""

MOST_PARTS = 24
MOST_LATTICE_POINTS = 80

SYMMETRIC = {
    "Student": shapes.STUDENT,
    "Laplace": shapes.LAPLACE,
    "variance-gamma": shapes.VARIANCE_GAMMA,
    "uniform": shapes.UNIFORM,
    "symmetric beta": shapes.SYMMETRIC_BETA,
    "triangular": shapes.TRIANGULAR,
}
SKEWED = {
    "exponential": shapes.EXPONENTIAL,
    "log-normal": shapes.LOG_NORMAL,
    "half-normal": shapes.HALF_NORMAL,
    "Pareto": shapes.PARETO,
    "beta(1/2, b)": shapes.BETA_HALF,
    "beta(1, b)": shapes.BETA_ONE,
    "beta(2, b)": shapes.BETA_TWO,
    "skew Laplace": shapes.TWO_PIECE,
    "extreme value": shapes.EXTREME,
    "skew heavy": shapes.SKEW_HEAVY,
}
SLABS = {"normal": NORMAL, "Laplace": shapes.LAPLACE, "Student": shapes.STUDENT, "uniform": shapes.UNIFORM}
ONE_SIDED = {"exponential": shapes.EXPONENTIAL_FROM_ZERO, "gamma": shapes.GAMMA_FROM_ZERO, "uniform": shapes.UNIFORM_FROM_ZERO}
APART = {"uniform": shapes.UNIFORM, "gamma": shapes.GAMMA, "exponential": shapes.EXPONENTIAL}


class Search:
    """Fits the candidates in an order in which simple ones give the starts for the others."""

    def __init__(self, frame: Frame, nodes: Floats) -> None:
        self.frame, self.nodes = frame, nodes
        self.modes: list[Mode] = []
        self.best = -np.inf

    def run(self) -> list[Mode]:
        point = self._fit(families.mixture(self.frame, "point", [ATOM], one_location=True))
        normal = self._fit(families.single(self.frame, "normal", NORMAL), keep=True)
        self._shapes(normal)
        self._splines()
        atoms = self._chain("atoms", point, ATOM)
        tied = self._chain("like normals", normal, NORMAL, atoms, one_scale=True)
        free = self._chain("normals", normal, NORMAL, tied)
        self._nulls(normal, free[2])
        self._lattices(normal, max([*atoms.values(), *tied.values()], key=lambda mode: mode.log_evidence), atoms)
        return self.modes

    def _fit(self, candidate: Candidate, *starts: Floats, keep: bool = False) -> Mode:
        """Fit one candidate. With `keep` others will start from it, so its climb ends even if it is losing."""
        mode = candidate.fit(self.nodes, starts or [candidate.origin], -np.inf if keep else self.best - MARGIN / 2)
        self.modes.append(mode)
        self.best = max(self.best, mode.log_evidence)
        return mode

    def _shapes(self, normal: Mode) -> None:
        for name, shape in SYMMETRIC.items():
            self._fit(families.single(self.frame, name, shape), normal.settings)
        gammas = {
            sign: self._fit(families.single(self.frame, "gamma", shapes.GAMMA.facing(sign)), normal.settings, keep=True)
            for sign in (1, -1)
        }
        for sign, gamma in gammas.items():
            if gamma.log_evidence > gammas[-sign].log_evidence - MARGIN:
                for name, shape in SKEWED.items():
                    self._fit(families.single(self.frame, name, shape.facing(sign)), gamma.settings * [1, 1, 1, 0])

    def _splines(self) -> None:
        last = -np.inf
        for length in (2.0, 0.8, 0.35, 0.15):
            mode = self._fit(families.spline(self.frame, f"spline {length}", length), keep=True)
            if mode.log_evidence < last - 2:
                break
            last = mode.log_evidence

    def _chain(
        self, family: str, mode: Mode, shape: Shape, hints: dict[int, Mode] | None = None, *, one_scale: bool = False
    ) -> dict[int, Mode]:
        """Add parts while the evidence grows and may yet win. Return the modes by their number of parts."""
        modes, best, gains = {len(mode.settings): mode}, mode.log_evidence, [np.inf]
        for count in range(len(mode.settings) + 1, MOST_PARTS + 1):
            starts = self._grown(mode, 0.0 if shape == ATOM else math.exp(mode.settings[:, LOG_SCALE].mean()))
            if hints and count in hints:
                starts.append(hints[count].settings)
            candidate = families.mixture(self.frame, family, [*mode.candidate.shapes, shape], one_scale=one_scale)
            mode = modes[count] = self._fit(candidate, *starts, keep=True)
            gains.append(mode.log_evidence - best)
            best = max(best, mode.log_evidence)
            recent = max(gains[-2:])
            if recent < 0 or (gains[-1] < -1.5 and count > 2) or best + recent * (MOST_PARTS - count) / 2 < self.best - MARGIN:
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
        for name, shape in SLABS.items():
            self._fit(families.mixture(frame, f"null within {name}", [ATOM, shape], one_location=True), spike)
        self._fit(families.mirrored_pair(frame, "null between normals"))
        pair = two_normals.settings
        null = self._fit(families.mixture(frame, "null and normals", [ATOM, NORMAL]), pair, pair[::-1], spike, keep=True)
        self._chain("null and normals", null, NORMAL)
        place, other = null.settings[:, LOCATION]
        sign = 1 if other > place else -1
        for name, shape in APART.items():
            self._fit(families.mixture(frame, f"null and {name}", [ATOM, shape.facing(sign)]), null.settings)
        start = null.settings.copy()
        start[1, LOCATION], start[1, LOG_SCALE] = place, math.log(math.hypot(other - place, math.exp(start[1, LOG_SCALE])) / 1.6)
        for name, shape in ONE_SIDED.items():
            candidate = families.mixture(frame, f"null starting {name}", [ATOM, shape.facing(sign)], one_location=True)
            self._fit(candidate, start)
        candidate = families.spline(frame, "null and spline", 0.8, null=True)
        start = candidate.origin.reshape(-1, 4).copy()
        start[-1, LOCATION] = place
        self._fit(candidate, start)

    def _lattices(self, normal: Mode, peaks: Mode, atoms: dict[int, Mode]) -> None:
        frame = self.frame
        y, noise, weight, _ = self.nodes
        mean, sd = normal.settings[0, LOCATION], math.exp(normal.settings[0, LOG_SCALE])
        if sd < 0.7:
            return

        def fit(family: str, steps: Floats, logits: Floats, freedom: Floats, *starts: tuple[Floats, Floats]) -> None:
            settings = [np.transpose([guess, places, 0 * steps, 0 * steps]) for guess, places in starts]
            self._fit(families.lattice(frame, family, steps, logits, freedom), *settings)

        def matched(steps: Floats, logits: Floats) -> tuple[Floats, Floats]:
            shares = np.exp(logits - np.logaddexp.reduce(logits))
            centred = steps - shares @ steps
            return logits, mean + sd * centred / np.sqrt(shares @ centred**2)

        trust = weight / (1 + noise / (1 + sd**2)) ** 3
        skew = trust @ (y - mean) ** 3 / trust.sum() / sd**3
        for count in range(2, 9):
            steps = np.arange(count) - (count - 1) / 2
            if sd * math.sqrt(12 / (count**2 - 1)) > 1.5:
                fit("even lattice", steps, 0 * steps, np.empty((0, count)), matched(steps, 0 * steps))
            if count > 2 and sd * 2.5 / math.sqrt(count - 1) > 1.5:
                logits = -_log_factorials(count) - _log_factorials(count)[::-1]
                tilt = -2 * math.asinh(skew * math.sqrt(count - 1) / 2)
                fit("binomial", steps, logits, 0.7 * steps[None], matched(steps, logits + np.clip(tilt, -3, 3) * steps))
            if count > 2 and count in atoms and atoms[count].log_evidence > self.best - 2 * MARGIN:
                found = atoms[count].settings[np.argsort(atoms[count].settings[:, LOCATION])]
                fit("free lattice", steps, 0 * steps, np.eye(count), (found[:, LOGIT], found[:, LOCATION]))

        # The strongest wave in the data that is short against their spread gives a spacing and an offset.
        frequencies = np.linspace(min(2.5 / sd, 2.0), 3.0, 150)
        waves = np.exp(1j * frequencies[:, None] * y) @ (weight * np.exp(-noise))
        strength = np.abs(waves)
        tops = np.flatnonzero((strength[1:-1] > strength[2:]) & (strength[1:-1] > strength[:-2])) + 1
        sign = 1 if skew > 0 else -1
        spacings = [min(max(abs(skew) * sd, 1.5), 2 * sd)]
        offset = None
        if len(tops):
            top = tops[strength[tops].argmax()]
            spacing = 2 * np.pi / frequencies[top]
            offset = np.angle(waves[top]) / frequencies[top]
            steps = np.arange(math.ceil((frame.lower - offset) / spacing), math.floor((frame.upper - offset) / spacing) + 1.0)
            if 2 < len(steps) <= MOST_LATTICE_POINTS:
                places = offset + spacing * steps
                logits = np.log(np.exp(-0.5 * (y - places[:, None]) ** 2 / noise) @ weight + 0.1)
                fit("long lattice", steps, 0 * steps, 2.5 * np.eye(len(steps)), (logits - logits.mean(), places))
        far = max(sign * frame.upper, sign * frame.lower)
        for family, power in (("Poisson", 1.0), ("geometric", 0.0)):
            starts = []
            for spacing in spacings + ([] if offset is None else [2 * np.pi / frequencies[top]]):
                rate = (sd / spacing) ** 2 if power else math.sqrt(0.25 + (sd / spacing) ** 2) - 0.5
                edge = mean - sign * spacing * rate
                if starts:
                    edge = offset + spacing * round((edge - offset) / spacing)
                    rate = max(sign * (mean - edge) / spacing, 0.1)
                starts.append((edge, spacing, rate))
            count = math.ceil(max(1.2 * (far - sign * edge) / spacing for edge, spacing, _ in starts)) + 3
            if not 2 < count <= MOST_LATTICE_POINTS:
                continue
            steps, factorials = np.arange(float(count)), _log_factorials(count)
            guesses = [
                (math.log(rate if power else rate / (1 + rate)) * steps - power * factorials, edge + sign * spacing * steps)
                for edge, spacing, rate in starts
            ]
            base = 0.7 * steps - factorials if power else -0.7 * steps
            fit(family, sign * (steps - 1), base, (0.8 if power else 0.4) * steps[None], *guesses)
            if power:
                fit("counts", sign * (steps - 1), 0.6 * (0.5 * steps - factorials), np.array([0.7 * steps, 0.5 * (steps - factorials)]), *guesses)


def _log_factorials(count: int) -> Floats:
    return np.append(0, np.cumsum(np.log(np.arange(1, count))))
