"""The float half of the search for Gram matrices: the solution that is furthest inside the cone, by Clarabel."""

import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import clarabel
import numpy as np
import scipy.linalg
from scipy import sparse

from estimators.arguments import Floats

# Orthonormal equations are better conditioned, but dense.
MOST_ORTHONORMAL_ENTRIES = 400_000
MOST_DENSE_SIZE = 24
# Each of some 20 steps factors a dense matrix with a row for each unknown, at about 2e10 operations a second.
# A step cannot be cut short, so a problem that would overrun is not begun.
SECONDS_PER_CUBE = 20 / 3 / 2e10
# Dual eigenvalues under this share of the largest may be the solver's error, which is about √(1e-10).
EXPOSED_SHARE = 3e-3


@dataclass(frozen=True)
class Interior:
    """`margin` is the least eigenvalue of the scaled matrices, whose eigenvalues average 1."""

    margin: float
    scaled: list[Floats]
    duals: list[Floats]
    scales: list[Floats]

    @property
    def sizes(self) -> list[int]:
        return [len(scale) for scale in self.scales]

    @property
    def grams(self) -> list[Floats]:
        return [scale @ gram @ scale.T for scale, gram in zip(self.scales, self.scaled, strict=True)]

    def exposed(self) -> list[Floats]:
        """Return, as columns, directions that every solution's matrices annihilate if the margin is 0."""
        spectra = [np.linalg.eigh(dual) for dual in self.duals]
        least = EXPOSED_SHARE * max(values.max(initial=0) for values, _ in spectra)
        pairs = zip(self.scales, spectra, strict=True)
        return [np.linalg.solve(scale.T, vectors[:, values > least]) for scale, (values, vectors) in pairs]

    def recentred(self) -> list[Floats]:
        """Return scales under which this solution is near the identity, so that a thin margin grows."""
        spectra = map(np.linalg.eigh, self.scaled)
        pairs = zip(self.scales, spectra, strict=True)
        return [scale @ vectors * np.sqrt(np.maximum(values, 1e-4)) for scale, (values, vectors) in pairs]


@cache
def triangle(size: int) -> tuple[Any, Any]:
    """Return the rows and columns of an upper triangle, in Clarabel's order."""
    columns, rows = np.tril_indices(size)
    return rows, columns


def congruence(changes: list[Floats]) -> Any:
    """Return the linear map from the upper triangles of matrices G to those of change·G·changeᵀ."""
    parts = []
    for change in changes:
        (i, j), (p, q) = map(triangle, change.shape)
        # Most changes only select or scale. Their dense map would grow as the fourth power of their size.
        matrix = sparse.csr_array(change) if len(change) > MOST_DENSE_SIZE else change
        first, second = matrix[i], matrix[j]
        parts.append(
            sparse.coo_array((first[:, p] * second[:, q] + first[:, q] * second[:, p]) * np.where(p == q, 0.5, 1))
        )
    return sparse.block_diag(parts, format="csr")


def furthest_inside(equations: Any, sizes: list[int], scales: list[Floats] | None, deadline: float) -> Interior | None:
    """Maximise the least eigenvalue of matrices whose upper triangles solve homogeneous equations.

    Clarabel is given the dual, which is smaller: minimise t, with S = t·I + Σ y_m·A_m semi-definite and of trace 1.
    """
    if SECONDS_PER_CUBE * sum((size * (size + 1) // 2) ** 3 for size in sizes) > deadline - time.monotonic():
        return None
    on_diagonal = np.concatenate([np.equal(*triangle(size)) for size in sizes])
    scales = scales or _balanced(equations, sizes, on_diagonal)
    weights = np.where(on_diagonal, 1, np.sqrt(0.5))
    equations = _conditioned(equations @ congruence(scales) * weights)
    slack = sparse.hstack([sparse.csc_array(part) for part in (on_diagonal[:, None] * 1.0, equations.T)], "csc")
    count = slack.shape[1]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.chordal_decomposition_enable = False, 1, False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    settings.time_limit = max(deadline - time.monotonic(), 0.0)
    cones = [clarabel.PSDTriangleConeT(size) if size > 1 else clarabel.NonnegativeConeT(1) for size in sizes if size]
    solution = clarabel.DefaultSolver(
        sparse.csc_matrix((count, count)),
        sum(sizes) * np.eye(count)[0],
        sparse.csc_matrix(sparse.vstack([sparse.csc_array((on_diagonal @ slack)[None]), -slack])),
        np.r_[1.0, np.zeros(len(weights))],
        [clarabel.ZeroConeT(1), *cones],
        settings,
    ).solve()
    (shift, *excess), dual = solution.z, np.array(solution.s[1:])
    point = np.array(excess) - shift * on_diagonal
    if "Infeasible" in str(solution.status) or not np.isfinite(point).all():
        return None
    if not sparse.issparse(equations):
        point -= equations.T @ (equations @ point)
    return Interior(-shift, _matrices(point * weights, sizes), _matrices(dual * weights, sizes), scales)


def _balanced(equations: Any, sizes: list[int], on_diagonal: Any) -> list[Floats]:
    """Scale each basis element so that its square has about the same weight in the equations."""
    squares = abs(equations[:, on_diagonal])
    weights = np.ones(squares.shape[1])
    for _ in range(4):
        columns = (1 / np.maximum(squares @ weights, 1e-300) * (squares @ weights > 0)) @ squares
        weights = 1 / np.where(columns > 0, columns, 1)
    return [np.diag(part) for part in np.split(np.sqrt(weights), np.cumsum(sizes)[:-1])]


def _conditioned(equations: Any) -> Any:
    equations = sparse.csr_array(equations / np.sqrt((equations**2).sum(axis=1))[:, None])
    if not 0 < equations.shape[0] * equations.shape[1] <= MOST_ORTHONORMAL_ENTRIES:
        return equations
    return scipy.linalg.orth(equations.toarray().T, rcond=1e-12).T


def _matrices(vector: Floats, sizes: list[int]) -> list[Floats]:
    matrices = [np.zeros((size, size)) for size in sizes]
    ends = np.cumsum([size * (size + 1) // 2 for size in sizes])
    for matrix, values in zip(matrices, np.split(vector, ends[:-1]), strict=True):
        rows, columns = triangle(len(matrix))
        matrix[rows, columns] = matrix[columns, rows] = values
    return matrices
