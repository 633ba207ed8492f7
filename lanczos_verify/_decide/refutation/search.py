"""The seeded search for a likely counterexample: random cases of growing size, and descent from a few of them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, cycle
from typing import Any

import numpy as np
from scipy.optimize import minimize

from .floats import REACH
from .objective import Objective
from .priors import Cases

DRAWS = 200
# The grid's spacing is at most about σ/7 for cases of ordinary width.
POINTS = 256
DESCENT_STEPS = 60
LATTICE_STEPS = 150
LATTICE_SIZES = (20, 40)
LATTICE_SPACINGS = (0.8, 1.3)
STARTS = 12
POINTS_PER_SIGMA = 9
DIFFERENCE = 1e-6


@dataclass(frozen=True)
class Found:
    case: Cases
    points: int
    score: float


class _Stop(Exception):
    """The descent has gone below 0, or is out of time."""


class Search:
    def __init__(self, objective: Objective) -> None:
        self.objective, self.rng, self.deadline = objective, np.random.default_rng(0), 0.0
        self.closest: Found | None = None
        self.tried = 0
        self._rounds = self._all_rounds()

    def round(self, deadline: float) -> Found | None:
        """Search a little more. Return a case if it scores below 0."""
        self.deadline = deadline
        found = next(self._rounds)
        if self.closest is None or self.closest.score < 0 or found.score < self.closest.score:
            self.closest = found
        return found if found.score < 0 else None

    def _all_rounds(self) -> Iterator[Found]:
        for size in (2, 1, 3):
            yield self._drawn(size)[0]
        for turn, size in zip(count(), cycle((2, 3, 2, 4, 3, 1, 5, 3, 7))):
            best, other = self._drawn(size)
            yield best if best.score < 0 else self._descended(other if turn % 2 else best)
            # Only averages can tell a prior with many atoms from one with few.
            for _ in range(min(turn // 4, 4) if self.objective.needs_grid and not self.objective.needs_y else 0):
                yield self._lattice()

    def _drawn(self, size: int) -> tuple[Found, Found]:
        """Return the plainest of many random cases to score below 0, or else the best, and then an ordinary one."""
        draws = DRAWS if self.objective.needs_grid else 10 * DRAWS
        cases = self._random(draws, size)
        scores = self.objective(cases, POINTS)
        self.tried += draws
        order = np.argsort(np.where(scores < 0, -1 / (1 + _oddness(cases)), scores), kind="stable")
        best, other = (int(order[n]) for n in (0, self.rng.integers(draws // 2)))
        return Found(cases.row(best), POINTS, scores[best]), Found(cases.row(other), POINTS, scores[other])

    def _random(self, draws: int, size: int) -> Cases:
        def normal(*spreads: float, columns: int = 1) -> Any:
            return self.rng.choice(spreads, (draws, 1)) * self.rng.normal(size=(draws, columns))

        def sometimes(chance: float) -> Any:
            return self.rng.random((draws, 1)) < chance

        sigma = np.exp(normal(0, 0.5, 1, 3, 8))
        spread = sigma * np.exp(normal(0.7, 0.7, 1.5, 4))
        atoms, logits = np.sort(normal(1, columns=size)), normal(0, 1, 3, 10, columns=size)
        is_symmetric = sometimes(0.3)
        atoms = np.where(is_symmetric, atoms - atoms[:, ::-1], atoms) * spread
        weights = np.exp(np.where(is_symmetric, (logits + logits[:, ::-1]) / 2, logits))
        centre = normal(0, 0, 1, 10) * spread
        blur = spread * np.exp(normal(1)) * sometimes(0.3 if size > 1 else 0.9)
        support = self.objective.constraints.support
        ends = [
            float(end) for end in (support.lower, support.upper, *support.atoms) if end is not None and end.is_number
        ]
        if len(ends) > 1:
            width = max(ends) - min(ends) or 1.0
            centre, atoms, sigma = centre * 0 + np.mean(ends), atoms / spread * width / 2, sigma / spread * width / 2
        elif ends:
            centre = centre + ends[0]
        point = centre + normal(0, 1, 3, 30) * np.where(sometimes(0.5), sigma, spread)
        return Cases(centre + atoms, weights, blur, sigma, point)

    def _descended(self, start: Found) -> Found:
        case, size = start.case, start.case.atoms.shape[1]
        unit = float(np.ptp(case.atoms) + case.blur.item() or case.sigma.item())

        def moved(steps: Any) -> Cases:
            atoms, weights, (stretch, blur, noise, point) = steps[:, :size], steps[:, size:-4], steps.T[-4:, :, None]
            return Cases(
                (case.atoms + unit * atoms) * np.exp(stretch),
                case.weights * np.exp(weights),
                case.blur * np.exp(blur + stretch),
                case.sigma * np.exp(noise),
                case.y + point * case.sigma,
            )

        return self._minimised(moved, 2 * size + 4, POINTS, DESCENT_STEPS)

    def _lattice(self) -> Found:
        """Descend in the weights alone, on many evenly spaced atoms, from the best of some smooth symmetric starts."""
        size, spacing = int(self.rng.integers(*LATTICE_SIZES)), self.rng.uniform(*LATTICE_SPACINGS)
        atoms = (np.arange(size) - (size - 1) / 2) * spacing
        places, mirror = np.unique(abs(atoms), return_inverse=True)
        heights, centres, widths = (
            self.rng.uniform(low, high, (2, STARTS, 1)) for low, high in ((-3, 0), (0, places[-1] / 2), (1, 5))
        )
        starts = np.logaddexp(*(heights - ((places - centres) / widths) ** 2 / 2))
        one, points = np.ones((1, 1)), int(POINTS_PER_SIGMA * 2 * (places[-1] + REACH))

        def weighted(logits: Any) -> Cases:
            return Cases(atoms[None], np.exp(logits)[:, mirror], 0 * one, one, 0 * one)

        start = starts[self.objective(weighted(starts), points).argmin()]
        return self._minimised(lambda steps: weighted(start + steps), len(places), points, LATTICE_STEPS)

    def _minimised(self, moved: Callable[[Any], Cases], size: int, points: int, steps: int) -> Found:
        best = Found(moved(np.zeros((1, size))), points, np.inf)
        offsets = DIFFERENCE * np.r_[np.zeros((1, size)), np.eye(size), -np.eye(size)]

        def score_and_slope(position: Any) -> tuple[float, Any]:
            nonlocal best
            cases = moved(position + offsets)
            scores = self.objective(cases, points)
            self.tried += 1
            is_better = scores[0] < best.score - 0.05 * abs(min(best.score, 0))
            was_negative, best = (
                best.score < 0,
                Found(cases.row(0), points, scores[0]) if scores[0] < best.score else best,
            )
            # Going on a little past 0 leaves room for rounding to short decimals.
            if (
                (was_negative and scores[0] < 0 and not is_better)
                or best.score < -0.1
                or time.monotonic() > self.deadline
            ):
                raise _Stop
            return scores[0], (scores[1 : size + 1] - scores[size + 1 :]) / (2 * DIFFERENCE)

        try:
            with np.errstate(all="ignore"):
                minimize(
                    score_and_slope, np.zeros(size), jac=True, method="BFGS", options={"maxiter": steps, "gtol": 1e-9}
                )
        except _Stop:
            pass
        return best


def _oddness(cases: Cases) -> Any:
    """Count the powers of e by which a case's numbers differ from 1."""
    sizes = np.c_[cases.weights, cases.sigma, 1 + abs(cases.atoms), 1 + abs(cases.y), 1 + cases.blur]
    return abs(np.log(sizes)).sum(axis=1)
