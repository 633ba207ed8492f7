"""Wang's constrained Newton method for a mixing distribution, on blocks of neighbouring atoms.

Each round adds the local maxima of the gradient function D as atoms, moves the masses by a Newton step that keeps them
from going negative, and drops the atoms left without mass. The objective is Σ weight·log f − n·Σ mass, whose maximiser
has total mass 1, so no constraint ties the blocks together. A block that is optimal, and whose rows no other block has
moved, is not visited again. So widely spread data cost in proportion to their rows.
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
MOST_TOGETHER, BLOCK = 96, 48  # Atoms in one Newton system: of a whole small prior, and of a block of a larger one.
RIDGE = 1e-13
"""Keeps the Newton system, scaled to a unit diagonal, definite where two atoms nearly coincide."""


@one_blas_thread()
def maximise_likelihood(sample: "WeightedSample", tolerance: float) -> tuple[GaussianMixture, float]:
    """Return a discrete prior, and the optimality gap at which the search stopped."""
    search = _Search(sample)
    slack = tolerance / search.count / 4
    for number in range(ROUNDS):
        peaks, heights = search.peaks()
        if heights.max(initial=0.0) * search.masses.sum() > 1 + 3 * slack:
            search.improve(peaks, heights, slack, staggered=number % 2 == 1)
        elif (gap := search.gap(slack)) <= tolerance:
            found = search.prior(), gap
            polished = search.polish() and (gap := search.gap(slack)) <= tolerance
            return (search.prior(), gap) if polished else found
        else:
            search.improve(*search.peaks(), slack, staggered=number % 2 == 1)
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
        self.reach = self.y + REACH * self.sigma * np.array([[-1], [1]])
        self._least_later = np.minimum.accumulate(self.reach[0, ::-1])[::-1]
        self._most_earlier = np.maximum.accumulate(self.reach[1])
        self.moved = np.ones(len(self.y), bool)
        """The rows whose density has changed since D was last examined."""

    def prior(self) -> GaussianMixture:
        return GaussianMixture(self.masses, self.centre + self.unit * self.atoms, np.zeros(len(self.atoms)))

    def _gradient(self, at: Floats) -> Floats:
        return gradient(self.y, self.sigma, self.share / self.density, at)

    def _unsettled(self, points: Floats) -> NDArray[np.intp]:
        """Return the indices of the increasing points that a moved row reaches."""
        lowest, highest = self.reach[:, self.moved]
        starts = np.bincount(points.searchsorted(lowest), minlength=len(points) + 1)
        stops = np.bincount(points.searchsorted(highest, "right"), minlength=len(points) + 1)
        return np.flatnonzero(np.cumsum(starts - stops))

    def peaks(self) -> tuple[Floats, Floats]:
        """Return unsettled local maxima of D, by Newton steps in each grid cell where D′ changes sign, and D there."""
        examined = self._unsettled(self.grid)
        grid = self.grid[examined]
        heights, slopes, *_ = self._gradient(grid)
        cells = np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0) & (np.diff(examined) == 1))
        lower, upper = grid[cells], grid[cells + 1]
        at = lower + (upper - lower) * slopes[cells] / (slopes[cells] - slopes[cells + 1])
        for _ in range(3):
            _, slope, second, _ = self._gradient(at)
            at = np.clip(at - slope / np.where(second < 0, second, -np.inf), lower, upper)
        # Where a top is too flat for D′ to show it, the grid's own best points stand in.
        beside = np.pad(heights, 1)
        nearest_peak = self._gradient(at)[0, _nearest(at, grid)] if len(at) else 0.0
        at = np.union1d(at, grid[(heights >= np.maximum(beside[2:], beside[:-2])) & (heights > nearest_peak)])
        return at, self._gradient(at)[0]

    def gap(self, slack: float) -> float:
        """Bound n·log sup D, by halving every grid cell in which D could pass the best value seen by `slack`.

        `peaks` can miss a maximum that shares its cell with a minimum. Points found above 1 join the grid.
        """
        self._adopt(self.atoms, self.masses / self.masses.sum())
        self.moved[:] = True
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

    def improve(self, peaks: Floats, heights: Floats, slack: float, *, staggered: bool) -> None:
        """Add the promising peaks as atoms, and move the masses of each block that is not optimal to within `slack`."""
        examined, own_heights = self._unsettled(self.atoms), np.ones(len(self.atoms))
        own_heights[examined] = self._gradient(self.atoms[examined])[0]
        # A peak no higher than its nearest atom calls for a change of mass, and would only crowd that atom.
        promising = peaks[heights > np.maximum(own_heights[_nearest(self.atoms, peaks)], 1) + slack]
        atoms = np.union1d(self.atoms, promising)
        masses = np.zeros(len(atoms))
        masses[np.searchsorted(atoms, self.atoms)] = self.masses
        faulty = np.isin(atoms, np.append(promising, self.atoms[abs(own_heights - 1) > slack / 2]))
        self.moved[:] = False
        for block in _blocks(len(atoms), staggered):
            if faulty[block].any():
                masses[block] = self._newton_step(atoms[block], masses[block])
        self._adopt(atoms, masses)

    def polish(self) -> bool:
        """Merge the atoms under each peak, then move places and masses together by Newton's method; say if that worked.

        A gap of ε leaves pairs of atoms about √ε from the true ones. This takes a small support on to full precision.
        """
        peaks, _ = self.peaks()
        used, groups = np.unique(_nearest(peaks, self.atoms), return_inverse=True)
        masses = np.bincount(groups, self.masses).astype(np.float64)
        atoms = peaks[used]
        if len(atoms) > MOST_TOGETHER:
            return False
        for _ in range(POLISHING_STEPS):
            density = densities(self.y, self.sigma, atoms, masses)
            if not density.all():
                return False
            ratios = likelihood_ratios(self.y, self.sigma, atoms, density)
            height, slope, second, _ = gradient(self.y, self.sigma, self.share / density, atoms)
            scores = np.hstack([ratios, ratios * masses * (self.y[:, None] - atoms) / self.sigma[:, None] ** 2])
            second_order = np.block([[np.diag(0 * slope), np.diag(slope)], [np.diag(slope), np.diag(masses * second)]])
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
        self.atoms, self.masses = atoms[masses > 0], masses[masses > 0]
        self.density = densities(self.y, self.sigma, self.atoms, self.masses)

    def _newton_step(self, atoms: Floats, masses: Floats) -> Floats:
        """Return better masses for some neighbouring atoms, and bring the density up to date."""
        first, last = self._most_earlier.searchsorted(atoms[0]), self._least_later.searchsorted(atoms[-1], "right")
        lowest, highest = self.reach[:, first:last]
        rows = first + np.flatnonzero((highest >= atoms[0]) & (lowest <= atoms[-1]))
        self.moved[rows] = True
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
    if count <= MOST_TOGETHER:
        return [slice(0, count)]
    starts = range(-BLOCK // 3 if staggered else 0, count - BLOCK // 3, 2 * BLOCK // 3)
    return [slice(max(start, 0), start + BLOCK) for start in starts]
