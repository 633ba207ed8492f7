"""A grid that resolves every peak of a scalar posterior, wherever it is and however narrow.

A narrow peak of a density has wide skirts in the logarithm, so a grid over all magnitudes sees it from afar. The
prior and the likelihood are watched separately too, since the slope of one can hide a peak of the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from estimators.arguments import EPSILON

from .._derivatives.black_box import BlackBox, Function
from ..arguments import Floats
from ._results import ConvergenceError

MOST_POINTS = 400_000
BATCH = 1024

# Squares of the largest still fit in a float. Everyday magnitudes get 32 points a decade.
MAGNITUDES = 10.0 ** np.concatenate([np.arange(-300, -12), np.arange(-12, 12, 1 / 32), np.arange(12, 150, 1 / 2)])
NEIGHBOURHOOD = np.ones(12)
QUARTERS = np.array([[0.25], [0.5], [0.75]])


class LogFactor:
    """A user's log-prior or log-likelihood, as a function of arrays. Where it has no value, the density is 0."""

    def __init__(self, function: Function, name: str) -> None:
        self.batched = BlackBox(function, name)
        self.single = BlackBox(lambda x: function(np.asarray(x).item()), name)
        self.checked = False

    def __call__(self, points: Floats) -> Floats:
        batches = np.array_split(points, -(-len(points) // BATCH) or 1)
        values = np.concatenate([self.batched(batch) for batch in batches])
        if not self.checked:
            # A sum over the observations can swallow the array of points too, and still return the right shape.
            self.checked = True
            chosen = np.argsort(np.nan_to_num(-values, nan=np.inf))[:3]
            alone = np.concatenate([self.single(points[[index]]) for index in chosen])
            if not np.allclose(alone, values[chosen], rtol=1e-6, equal_nan=True) and not np.isnan(alone).all():
                self.batched = self.single
                return self(points)
        return np.where(np.isnan(values), -np.inf, values)


@dataclass(frozen=True, eq=False)
class Survey:
    """Sorted points, and the logarithm of each factor of the density at them, one factor a row."""

    factors: Sequence[LogFactor]
    points: Floats
    logs: Floats

    @classmethod
    def at(cls, factors: Sequence[LogFactor], points: Floats) -> Self:
        """Evaluate the factors in turn, each only where the earlier ones leave some density."""
        logs = np.full((len(factors), len(points)), -np.inf)
        alive = np.ones(len(points), dtype=bool)
        for row, factor in zip(logs, factors, strict=True):
            if alive.any():
                row[alive] = factor(points[alive])
            alive &= row > -np.inf
        return cls(factors, points, logs)

    @property
    def total(self) -> Floats:
        """The log-density, which is +inf at a pole."""
        return np.where((self.logs > -np.inf).all(axis=0), self.logs.sum(axis=0), -np.inf)

    @property
    def finite_total(self) -> Floats:
        total = self.total
        return np.where(total < np.inf, total, -np.inf)

    @property
    def log_cell_bounds(self) -> Floats:
        """The most mass that each cell can hold if the density is monotone in it."""
        total = self.finite_total
        return np.asarray(np.maximum(total[:-1], total[1:]) + np.log(np.diff(self.points)))

    def resolved(self) -> Self:
        """Divide the cells around each peak until it is flat at the top, and any cell that holds much of the mass."""
        survey = self
        while (finer := survey._divided(survey._peaks_to_resolve(), survey._heavy_cells())) is not survey:
            survey = finer
        return survey

    def swept(self, count: int) -> Self:
        """Look far more closely, in and around the bulk, for peaks that rise only briefly above a wider component."""
        masses = np.cumsum(np.exp(self.log_cell_bounds - self.log_cell_bounds.max()))
        low, middle, high = np.searchsorted(masses, np.array([0.1, 0.5, 0.9]) * masses[-1])
        points = self.points[middle] + (self.points[high + 1] - self.points[low]) * np.sinh(np.linspace(-9, 9, count))
        seen = self.at(self.factors, np.unique(np.clip(points, self.points[0], self.points[-1])))
        return self.joined(seen.around_peaks())

    def around_peaks(self) -> Self:
        """Keep only the unresolved peaks and their neighbours."""
        return self.only(np.convolve(self._peaks_to_resolve(), np.ones(3))[1:-1] > 0)

    def only(self, kept: np.ndarray) -> Self:
        return type(self)(self.factors, self.points[kept], self.logs[:, kept])

    def joined(self, *others: Self) -> Self:
        points, order = np.unique(np.concatenate([part.points for part in (self, *others)]), return_index=True)
        return type(self)(self.factors, points, np.hstack([part.logs for part in (self, *others)])[:, order])

    def underflowing_factor(self) -> str | None:
        """Name a factor that cuts the posterior off where the exponential of its logarithm underflows."""
        total = self.finite_total
        for index, (factor, row) in enumerate(zip(self.factors, self.logs, strict=True)):
            inside = (total > total.max() - 30) & (row < np.max(row, where=row < np.inf, initial=-np.inf) - 700)
            cut = (self.logs > -np.inf).sum(axis=0) == index
            if (inside[:-1] & cut[1:]).any() or (inside[1:] & cut[:-1]).any():
                return factor.batched.name
        return None

    def summit(self) -> float:
        """Return the highest point, located as closely as rounding allows."""
        survey = self
        while True:
            total = survey.total
            top = np.arange(len(total)) == np.argmax(total)
            finer = survey._divided(top & (_drops(total)[1] > 4 * EPSILON * np.maximum(np.abs(total), 1)))
            if finer is survey:
                break
            survey = finer
        # Rounding flattens the top. If the plateau reaches an end of the support, the end is the mode.
        level = total >= total.max() - 4 * EPSILON * max(abs(survey.finite_total.max()), 1)
        first = last = int(np.argmax(total))
        while first > 0 and level[first - 1]:
            first -= 1
        while last < len(total) - 1 and level[last + 1]:
            last += 1
        if (first == 0) != (last == len(total) - 1):
            return float(survey.points[last if first else first])
        return float(survey.points[first] / 2 + survey.points[last] / 2)

    def _peaks_to_resolve(self) -> np.ndarray:
        total = self.finite_total
        peaks = np.zeros(len(total), dtype=bool)
        for curve, others in [(total, 0 * self.points), *((row, total - row) for row in self.logs)]:
            least, most = _drops(curve)
            rounding = 1e-6 + 1e-12 * np.abs(curve)
            # Tails of any order can rise far above what the grid shows, but not without limit.
            hope = curve + 30 * most + 200 + np.fmax(np.fmax(np.roll(others, 1), np.roll(others, -1)), others)
            peaks |= np.isfinite(curve) & (least >= 0) & (most > rounding) & ~(hope < total.max())
        return peaks

    def _heavy_cells(self) -> np.ndarray:
        masses = self.log_cell_bounds
        return np.asarray(masses > np.logaddexp.reduce(masses) - np.log(256))

    def _divided(self, peaks: np.ndarray, cells: np.ndarray | bool = False) -> Self:
        # Dividing several cells on each side keeps the grid fine enough to show a twin peak at any distance.
        near = np.convolve(peaks, NEIGHBOURHOOD)[len(NEIGHBOURHOOD) // 2 :][: len(peaks) - 1] > 0
        left, width = self.points[:-1][near | cells], np.diff(self.points)[near | cells]
        fresh = np.setdiff1d((left + QUARTERS * width)[:, width > 1e-300], self.points)
        if not fresh.size:
            return self
        if len(self.points) + len(fresh) > MOST_POINTS:
            raise ConvergenceError(
                f"the posterior has more peaks than {MOST_POINTS:,} points can resolve, or is noisy; narrow the support"
            )
        return self.joined(self.at(self.factors, fresh))


def first_grid(lower: float, upper: float, hints: Floats) -> Floats:
    """Return points at all distances from 0 and from each finite end of the support, with the hints."""
    ends = [end for end in (lower, upper) if np.isfinite(end)]
    rings = [centre + sign * MAGNITUDES for centre in {0.0, *ends} for sign in (1, -1)]
    even = np.linspace(lower, upper, 1025) if len(ends) == 2 else ends
    around_hints = np.outer(hints, 1 + np.array([-1e-3, -1e-6, -1e-9, 0, 1e-9, 1e-6, 1e-3])).ravel()
    points = np.unique(np.concatenate([*rings, even, [0.0], around_hints]))
    return points[(lower <= points) & (points <= upper)]


def _drops(curve: Floats) -> tuple[Floats, Floats]:
    """Return how far the curve falls from each point to its higher neighbour, and to its lower one."""
    padded = np.concatenate([curve[:1], curve, curve[-1:]])
    left, right = curve - padded[:-2], curve - padded[2:]
    return np.minimum(left, right), np.maximum(left, right)
