"""Wang's constrained Newton method for a mixing distribution, on blocks of neighbouring atoms.

Each round adds the local maxima of the gradient function D as atoms, moves the masses by a Newton step that keeps them
from going negative, and drops the atoms left without mass. The objective is Σ weight·log f − n·Σ mass, whose maximiser
has total mass 1, so no constraint ties the blocks together.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import nnls

from estimators import limits
from estimators._bayes.npmle_kernel import REACH, densities, gradient, likelihood_ratios
from estimators._mixture.gaussian import GaussianMixture
from estimators._numerics.blas import one_blas_thread
from estimators.arguments import Floats

if TYPE_CHECKING:
    from estimators._summary.summary import WeightedSample

ROUNDS = 300
POLISHING_STEPS = 4
BLOCK = 96
RIDGE = 1e-13
"""Keeps the Newton system, scaled to a unit diagonal, definite where two atoms nearly coincide."""


@one_blas_thread()
def maximise_likelihood(sample: "WeightedSample", tolerance: float) -> tuple[GaussianMixture, float]:
    """Return a discrete prior, and the optimality gap at which the search stopped."""
    search = _Search(sample)
    slack = tolerance / search.count / 4
    for number in range(ROUNDS):
        peaks, heights = search.peaks()
        if heights.max() <= 1 + 3 * slack and (gap := search.gap(slack)) <= tolerance:
            found = search.prior(), gap
            polished = search.polish(peaks) and (gap := search.gap(slack)) <= tolerance
            return (search.prior(), gap) if polished else found
        # A peak no higher than its nearest atom calls for a change of mass, and would only crowd that atom.
        promising = heights > np.maximum(search.nearest_heights(peaks), 1) + slack
        search.improve(peaks[promising], staggered=number % 2 == 1)
    return search.prior(), search.gap(slack)


class _Search:
    """Atoms and masses under improvement, about the median of y and in units of the least σ."""

    def __init__(self, sample: "WeightedSample") -> None:
        self.centre, self.unit = (
            (sample.y[(len(sample.y) - 1) // 2] + sample.y[len(sample.y) // 2]) / 2,
            sample.sigma.min(),
        )
        self.y, self.sigma = (sample.y - self.centre) / self.unit, sample.sigma / self.unit
        self.count = float(sample.weight.sum())
        self.share = sample.weight / self.count
        # Lattices whose steps are powers of two nest, so rows of different σ share their points.
        steps = 2.0 ** np.floor(np.log2(self.sigma))
        self.atoms, nearest = np.unique(np.rint(self.y / steps) * steps, return_inverse=True)
        self.masses = np.bincount(nearest, self.share).astype(np.float64)
        # D is concave at a maximum, which takes a row within its own σ.
        cells = np.unique(self.atoms[nearest] + 1j * steps)
        self.grid = np.unique(cells.real[:, None] + cells.imag[:, None] * np.arange(-10, 11) / 4)
        if len(self.atoms) > limits.GRID:
            raise ValueError(
                f"the data are so spread out that the NPMLE needs a grid of {len(self.atoms):,} atoms, past the limit "
                f"of {limits.GRID:,}; use ModelAverage(), or check that sigma is in the units of y"
            )
        self.density = densities(self.y, self.sigma, self.atoms, self.masses)

    def prior(self) -> GaussianMixture:
        return GaussianMixture(self.masses, self.centre + self.unit * self.atoms, np.zeros(len(self.atoms)))

    def _gradient(self, at: Floats) -> Floats:
        return gradient(self.y, self.sigma, self.share / self.density, at)

    def peaks(self) -> tuple[Floats, Floats]:
        """Return local maxima of D, by Newton steps in each grid cell where D′ changes sign, and D there."""
        heights, slopes, *_ = self._gradient(self.grid)
        cells = np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0))
        lower, upper = self.grid[cells], self.grid[cells + 1]
        at = lower + (upper - lower) * slopes[cells] / (slopes[cells] - slopes[cells + 1])
        for _ in range(3):
            _, slope, bend, _ = self._gradient(at)
            at = np.clip(at - slope / np.where(bend < 0, bend, -np.inf), lower, upper)
        # Where the top is too flat for D′ to show it, the grid's own best points stand in.
        at = np.union1d(at, self.grid[heights > self._gradient(at)[0].max(initial=0.0)])
        return at, self._gradient(at)[0]

    def gap(self, slack: float) -> float:
        """Bound n·log sup D, by halving every grid cell in which D could pass the best value seen by `slack`.

        `peaks` can miss a maximum that shares its cell with a minimum. Points found above 1 join the grid.
        """
        knots = np.vstack([self._gradient(self.grid), self.grid])
        left, right, best = knots[:, :-1], knots[:, 1:], knots[0].max()
        while True:
            width, middle = right[4] - left[4], (left[4] + right[4]) / 2
            # The cubic through the ends' values and slopes lies under its control points, and D lies near the cubic.
            controls = [left[0], left[0] + width * left[1] / 3, right[0] - width * right[1] / 3, right[0]]
            ceiling = np.max(controls, axis=0) + (left[3] + right[3]) * np.minimum(width, 1e50) ** 4 / 384
            doubtful = (ceiling > best + slack) & (left[4] < middle) & (middle < right[4])
            if not doubtful.any():
                return max(self.count * float(np.log(best + slack)), 0.0)
            knots = np.vstack([self._gradient(middle[doubtful]), middle[doubtful]])
            if knots[0].max() > max(best, 1 + 3 * slack):
                self.grid = np.union1d(self.grid, knots[4, knots[0] > 1 + 3 * slack])
            best = max(best, knots[0].max())
            left, right = (
                np.stack(halves, axis=2).reshape(5, -1)
                for halves in ((left[:, doubtful], knots), (knots, right[:, doubtful]))
            )

    def nearest_heights(self, points: Floats) -> Floats:
        """Return D at the atom nearest to each point."""
        return np.asarray(self._gradient(self.atoms)[0, _nearest(self.atoms, points)])

    def improve(self, candidates: Floats, *, staggered: bool) -> None:
        atoms = np.union1d(self.atoms, candidates)
        masses = np.zeros(len(atoms))
        masses[np.searchsorted(atoms, self.atoms)] = self.masses
        for block in _blocks(len(atoms), staggered):
            masses[block] = self._newton_step(atoms[block], masses[block])
        self._adopt(atoms, masses)

    def polish(self, peaks: Floats) -> bool:
        """Merge the atoms under each peak, then move places and masses together by Newton's method; say if that worked.

        A gap of ε leaves pairs of atoms about √ε from the true ones. This takes a small support on to full precision.
        """
        used, groups = np.unique(_nearest(peaks, self.atoms), return_inverse=True)
        masses = np.bincount(groups, self.masses).astype(np.float64)
        atoms = peaks[used]
        if len(atoms) > BLOCK:
            return False
        for _ in range(POLISHING_STEPS):
            density = densities(self.y, self.sigma, atoms, masses)
            if not density.all():
                return False
            ratios = likelihood_ratios(self.y, self.sigma, atoms, density)
            height, slope, bend, _ = gradient(self.y, self.sigma, self.share / density, atoms)
            scores = np.hstack([ratios, ratios * masses * (self.y[:, None] - atoms) / self.sigma[:, None] ** 2])
            second_order = np.block([[np.diag(0 * slope), np.diag(slope)], [np.diag(slope), np.diag(masses * bend)]])
            curvature = (scores.T * self.share) @ scores - second_order
            try:
                move = cho_solve(cho_factor(curvature), np.append(height - 1, masses * slope))
            except np.linalg.LinAlgError:
                return False
            masses, atoms = masses + move[: len(atoms)], atoms + move[len(atoms) :]
            if (masses <= 0).any() or (np.diff(atoms) <= 0).any():
                return False
        self._adopt(atoms, masses)
        return bool(self.density.all())

    def _adopt(self, atoms: Floats, masses: Floats) -> None:
        self.atoms, self.masses = atoms[masses > 0], masses[masses > 0] / masses.sum()
        self.density = densities(self.y, self.sigma, self.atoms, self.masses)

    def _newton_step(self, atoms: Floats, masses: Floats) -> Floats:
        """Return better masses for some neighbouring atoms, and bring the density up to date."""
        reach = REACH * self.sigma
        rows = np.flatnonzero((self.y + reach >= atoms[0]) & (self.y - reach <= atoms[-1]))
        share = self.share[rows]
        ratios = likelihood_ratios(self.y[rows], self.sigma[rows], atoms, self.density[rows])
        ascent = share @ ratios - 1
        weighted = ratios * np.sqrt(share)[:, None]
        curvature = weighted.T @ weighted
        scale = np.sqrt(np.diag(curvature))
        root = np.linalg.cholesky(curvature / np.outer(scale, scale) + RIDGE * np.eye(len(atoms))).T
        target = root @ (masses * scale) + solve_triangular(root, ascent / scale, trans="T")
        move = nnls(root, target, maxiter=50 * len(atoms))[0] / scale - masses

        change, promise = ratios @ move, ascent @ move
        # The quadratic model hardly minds emptying a row's density, but refilling it takes a round for each doubling.
        step = 0.9 / max(-change.min(), 0.9)
        while step > 1e-6 and share @ (np.log1p(step * change) - step * change) < -0.9 * step * abs(promise):
            step /= 2
        self.density[rows] *= 1 + step * change
        return np.asarray(masses + step * move)


def _nearest(places: Floats, points: Floats) -> NDArray[np.intp]:
    return np.searchsorted((places[1:] + places[:-1]) / 2, points)


def _blocks(count: int, staggered: bool) -> list[slice]:
    """Cover range(count) with overlapping blocks."""
    if count <= BLOCK:
        return [slice(0, count)]
    starts = range(-BLOCK // 3 if staggered else 0, count - BLOCK // 3, 2 * BLOCK // 3)
    return [slice(max(start, 0), start + BLOCK) for start in starts]
