"""Exact positive semi-definite matrices whose entries combine given polynomials into a target.

Clarabel finds the matrices that are furthest inside the cone. If there is room around them, rounding makes them exact.
A tight inequality leaves no room. The dual solution then shows directions in which every solution is singular, and
the search starts again without them (facial reduction).
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import scipy.linalg
from flint import fmpq, fmpq_mat
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from estimators.arguments import Floats

from .interior import Interior, congruence, furthest_inside, triangle

Terms: TypeAlias = Mapping[Any, Any]
"""A polynomial, as the rational coefficient of each monomial."""
Matrix: TypeAlias = Any
"""FLINT's fmpq_mat."""

# Clarabel stops at residuals of about 1e-10, so it cannot tell a smaller margin from none.
LEAST_MARGIN = 1e-9
# Past this, no rescaling can be hiding a solution.
CLEARLY_OUTSIDE = -1e-7
MOST_RESCALINGS = 3
MOST_DENSE_ENTRIES = 20_000_000
# Choosing the pivots of m equations in n unknowns takes 4·m²·n operations at 2e9 a second, and cannot be cut short.
SECONDS_PER_PIVOTING = 4 / 2e9
# Short numbers make a proof readable, so the coarsest grid that works is used.
DENOMINATORS = (1, 2, 6, 12, 60, 200, 1000, 10**4, 10**5, 10**6, 10**8, 10**12, 10**16)


@dataclass(frozen=True)
class Block:
    """One unknown matrix G, which adds Σ G_ij·entry(i, j)."""

    size: int
    entry: Callable[[int, int], Terms]
    positive: bool = False
    """Whether what it adds is positive, and not only at least 0."""


def gram_matrices(target: Terms, blocks: Sequence[Block], strict: bool, deadline: float) -> list[Matrix] | None:
    """Return one matrix for each block, or None if none were found. If `strict`, a positive block must take part."""
    grams = [fmpq_mat(block.size, block.size) for block in blocks]
    blocks = [replace(block, entry=cache(block.entry)) for block in blocks]
    for terms, members in [(target, list(range(len(blocks))))] if strict else _independent_parts(target, blocks):
        found = _solved(terms, [blocks[k] for k in members], strict, deadline)
        if found is None:
            return None
        for k, gram in zip(members, found, strict=True):
            grams[k] = gram
    return grams


def _independent_parts(target: Terms, blocks: Sequence[Block]) -> list[tuple[Terms, list[int]]]:
    """Split the target and the blocks into parts that share no monomial, the smallest first."""
    rows = {key: row for row, key in enumerate(target, start=len(blocks))}
    links = [
        (k, rows.setdefault(key, len(blocks) + len(rows)))
        for k, block in enumerate(blocks)
        for key in dict.fromkeys(
            key for i, j in zip(*triangle(block.size), strict=True) for key in block.entry(int(i), int(j))
        )
    ]
    size = len(blocks) + len(rows)
    graph = sparse.coo_array((np.ones(len(links)), np.array(links, int).reshape(-1, 2).T), (size, size))
    labels = connected_components(graph, directed=False)[1]
    targets: dict[int, dict[Hashable, Any]] = defaultdict(dict)
    for key, value in target.items():
        if value:
            targets[labels[rows[key]]][key] = value
    parts = [(terms, np.flatnonzero(labels[: len(blocks)] == label).tolist()) for label, terms in targets.items()]
    return sorted(parts, key=lambda part: len(part[1]))


def _solved(target: Terms, blocks: Sequence[Block], strict: bool, deadline: float) -> list[Matrix] | None:
    # The target is one more block, so that the equations are homogeneous and every unknown is bounded.
    system = _System([Block(1, lambda *_: {key: -value for key, value in target.items()}), *blocks], strict, deadline)
    faces = system.live_faces()
    found = system.search(faces, None, MOST_RESCALINGS)
    return None if found is None else [gram / found[0][0, 0] for gram in found[1:]]


class _System:
    def __init__(self, blocks: list[Block], strict: bool, deadline: float) -> None:
        self.blocks, self.strict, self.deadline = blocks, strict, deadline
        self.pairs = [(k, i, j) for k, block in enumerate(blocks) for i, j in zip(*triangle(block.size), strict=True)]
        rows: dict[Hashable, int] = {}
        self.entries = [
            (rows.setdefault(key, len(rows)), column, value * (1 if i == j else 2))
            for column, (k, i, j) in enumerate(self.pairs)
            for key, value in blocks[k].entry(int(i), int(j)).items()
            if value
        ]
        row, column, values = zip(*self.entries, strict=True) if self.entries else ((), (), ())
        self.matrix = sparse.csr_array(([float(v) for v in values], (row, column)), (len(rows), len(self.pairs)))

    def live_faces(self) -> list[Matrix]:
        """Drop each basis element whose square is in an equation that only like-signed squares are in."""
        starts = np.cumsum([0, *(block.size for block in self.blocks)])
        first, second = (np.array([starts[pair[0]] + pair[side] for pair in self.pairs]) for side in (1, 2))
        alive, is_square = np.ones(starts[-1], bool), first == second
        above, below = (self.matrix > 0).astype(int), (self.matrix < 0).astype(int)
        while True:
            live = alive[first] & alive[second]
            mixed = (above + below) @ (live & ~is_square) > 0
            one_sided = ~mixed & ((above @ live == 0) | (below @ live == 0))
            doomed = first[live & ((above + below).T @ one_sided > 0)]
            if not len(doomed):
                return [_selection(kept) for kept in np.split(alive, starts[1:-1])]
            alive[doomed] = False

    def search(self, faces: list[Matrix], scales: list[Floats] | None, rescalings: int) -> list[Matrix] | None:
        """Look for matrices face·G·faceᵀ. The scales are a change of basis that only the floats see."""
        is_positive = any(block.positive and face.ncols() for block, face in zip(self.blocks, faces, strict=True))
        if not faces[0].ncols() or (self.strict and not is_positive) or time.monotonic() > self.deadline:
            return None
        equations = self.matrix @ congruence([_floats(face) for face in faces])
        equations = equations[abs(equations).sum(axis=1) > 1e-12 * abs(self.matrix).sum(axis=1)]
        if equations.shape[0] * equations.shape[1] > MOST_DENSE_ENTRIES:
            return None
        found = furthest_inside(equations, [face.ncols() for face in faces], scales, self.deadline)
        if found is None or found.margin < CLEARLY_OUTSIDE:
            return None
        if found.margin > LEAST_MARGIN and found.grams[0].item() > 0 and (exact := self._rounded(faces, found)):
            return exact
        smaller = [_without(face, exposed) for face, exposed in zip(faces, found.exposed(), strict=True)]
        if [face.ncols() for face in smaller] != found.sizes and (exact := self.search(smaller, None, rescalings)):
            return exact
        if not rescalings or found.margin < LEAST_MARGIN / 100:
            return None
        return self.search(faces, found.recentred(), rescalings - 1)

    def _rounded(self, faces: list[Matrix], found: Interior) -> list[Matrix] | None:
        """Round most entries, and solve exactly for as many as there are independent equations."""
        unknowns = [(k, i, j) for k, size in enumerate(found.sizes) for i, j in zip(*triangle(size), strict=True)]
        grams = [gram / found.grams[0][0, 0] for gram in found.grams]
        values = np.array([grams[k][i, j] for k, i, j in unknowns])
        spreads = np.array([np.sqrt(abs(grams[k][i, i] * grams[k][j, j])) for k, i, j in unknowns])
        equations = self.matrix @ congruence([_floats(face) for face in faces])
        if SECONDS_PER_PIVOTING * min(equations.shape) ** 2 * max(equations.shape) > self.deadline - time.monotonic():
            return None
        # The target's own entry stays 1.
        rows, columns = _independent((equations * np.r_[0, spreads[1:]]).toarray())
        exact = fmpq_mat(*self.matrix.shape)
        for row, column, value in self.entries:
            exact[row, column] = value

        def residuals(vectors: list[dict[int, Any]]) -> Matrix:
            lifted = fmpq_mat(len(self.pairs), len(vectors))
            starts = np.cumsum([0, *(block.size * (block.size + 1) // 2 for block in self.blocks)])
            for number, vector in enumerate(vectors):
                for k, gram in _lifted(faces, unknowns, vector):
                    for offset, (i, j) in enumerate(zip(*triangle(gram.nrows()), strict=True)):
                        lifted[int(starts[k]) + offset, number] = gram[int(i), int(j)]
            return exact * lifted

        pivots = residuals([{column: fmpq(1)} for column in columns])
        for denominator in DENOMINATORS:
            guess = np.round(values * denominator) / denominator
            if not self._is_promising(equations, guess, rows, columns, unknowns, found.sizes):
                continue
            vector = {n: fmpq(int(np.round(value * denominator)), denominator) for n, value in enumerate(values)}
            corrections = _rows(pivots, rows).solve(_rows(residuals([vector]), rows)).entries() if rows else []
            for column, correction in zip(columns, corrections, strict=True):
                vector[column] -= correction
            if not any(residuals([vector]).entries()):
                result = dict(_lifted(faces, unknowns, vector))
                return [result.get(k, fmpq_mat(block.size, block.size)) for k, block in enumerate(self.blocks)]
        return None

    @staticmethod
    def _is_promising(
        equations: Any, guess: Floats, rows: list[int], columns: list[int], unknowns: list[Any], sizes: list[int]
    ) -> bool:
        """Whether the matrices stay positive definite in floats, once the equations are solved for the pivots."""
        if rows:
            guess[columns] -= np.linalg.solve(equations[rows][:, columns].toarray(), equations[rows] @ guess)
        grams = [np.zeros((size, size)) for size in sizes]
        for (k, i, j), value in zip(unknowns, guess, strict=True):
            grams[k][i, j] = grams[k][j, i] = value
        try:
            return all((np.diag(np.linalg.cholesky(gram)) ** 2 > 1e-13 * np.diag(gram)).all() for gram in grams)
        except np.linalg.LinAlgError:
            return False


def _lifted(faces: list[Matrix], unknowns: list[Any], vector: dict[int, Any]) -> Iterator[tuple[int, Matrix]]:
    grams: dict[int, Matrix] = {}
    for number, value in vector.items():
        k, i, j = map(int, unknowns[number])
        if k not in grams:
            grams[k] = fmpq_mat(faces[k].ncols(), faces[k].ncols())
        grams[k][i, j] = grams[k][j, i] = value
    return ((k, faces[k] * gram * faces[k].transpose()) for k, gram in grams.items())


def _independent(matrix: Floats) -> tuple[list[int], list[int]]:
    """Return the rows and columns of a well-conditioned square part that has the whole matrix's rank."""
    sizes = abs(matrix).max(axis=1, keepdims=True, initial=0)
    matrix = matrix / np.where(sizes > 1e-13 * sizes.max(initial=0), sizes, np.inf)
    upper, columns = scipy.linalg.qr(matrix, mode="r", pivoting=True)
    rank = int((abs(np.diag(upper)) > 1e-11).sum())
    rows = scipy.linalg.qr(matrix[:, columns[:rank]].T, mode="r", pivoting=True)[1] if rank else []
    return list(map(int, rows[:rank])), list(map(int, columns[:rank]))


def _without(face: Matrix, directions: Floats) -> Matrix:
    """Return the part of a face at right angles to some directions if short fractions describe them, or else all."""
    size, count = directions.shape
    if count in (0, size):
        return face if count == 0 else fmpq_mat(face.nrows(), 0)
    order = list(map(int, scipy.linalg.qr(directions.T, mode="r", pivoting=True)[1]))
    ratios = np.linalg.solve(directions.T[:, order[:count]], directions.T[:, order[count:]])
    # A fraction with denominator q lies within 1/q² of anything, so it is believed only if it is much closer.
    for tolerance, denominator in ((1e-7, 600), (1e-5, 60), (1e-3, 12), (2e-2, 4)):
        fractions = [[Fraction(ratio).limit_denominator(denominator) for ratio in row] for row in ratios]
        if abs(np.array(fractions, float) - ratios).max() < tolerance:
            kept = fmpq_mat(size, size - count)
            for column, free in enumerate(order[count:]):
                kept[free, column] = 1
                for row, pivot in zip(fractions, order, strict=False):
                    kept[pivot, column] = -fmpq(row[column].numerator, row[column].denominator)
            return face * kept
    return face


def _selection(kept: Any) -> Matrix:
    return fmpq_mat(len(kept), int(kept.sum()), np.eye(len(kept), dtype=int)[:, kept].ravel().tolist())


def _rows(matrix: Matrix, rows: list[int]) -> Matrix:
    table = matrix.tolist()
    return fmpq_mat([table[row] for row in rows])


def _floats(matrix: Matrix) -> Floats:
    return np.array(list(map(float, matrix.entries()))).reshape(matrix.nrows(), matrix.ncols())
