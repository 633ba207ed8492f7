"""The design matrix: an intercept, standardised numbers, and an indicator for every category."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from estimators._covariates.columns import (
    UNNAMED,
    Categories,
    Column,
    Columns,
    Indices,
    broadcast,
    has_names,
    named_columns,
    read_column,
)
from estimators._numerics.compiled import compiled, compiled_sums
from estimators.arguments import Floats

INTERCEPT = 0
_FEW_NUMBERS = 12  # Up to here a plain loop is faster than BLAS, which is slow on narrow matrices.


@dataclass(frozen=True)
class Design:
    """A matrix Z with a row for each observation. Indicators are held as codes, so their number costs nothing."""

    numbers: Floats
    """The leading columns of Z, transposed."""
    indicators: list[Indices]
    """For each text covariate, the column of Z in which each row has a 1."""
    width: int

    def __getitem__(self, rows: Indices) -> "Design":
        return Design(self.numbers.take(rows, axis=1), [codes[rows] for codes in self.indicators], self.width)

    def times(self, coefficients: Floats) -> Floats:
        """Return Z·coefficients."""
        return sum((coefficients[codes] for codes in self.indicators), coefficients[: len(self.numbers)] @ self.numbers)

    def sums(self, values: Floats) -> Floats:
        """Return Zᵀ·values."""
        sums = np.zeros((self.width, 1))
        sums[: len(self.numbers), 0] = self.numbers @ values
        for codes in self.indicators:
            _add_by_code(codes, self.numbers[:1], values, sums)
        return sums[:, 0]

    def gram(self, weights: Floats) -> Floats:
        """Return Zᵀ·diag(weights)·Z."""
        gram, dense = np.zeros((self.width, self.width)), len(self.numbers)
        if dense <= _FEW_NUMBERS:
            _weighted_products(self.numbers, weights, gram)
        else:
            gram[:dense, :dense] = self.numbers * weights @ self.numbers.T
        crossed = np.zeros((self.width, dense))
        for codes in self.indicators:
            _add_by_code(codes, self.numbers, weights, crossed)
        gram[:, :dense] += crossed
        gram[:dense] += crossed.T
        gram[np.diag_indices(self.width)] += crossed[:, INTERCEPT]
        for first, second in combinations(self.indicators, 2):
            pairs = np.bincount(first * self.width + second, weights, self.width**2).reshape(gram.shape)
            gram += pairs + pairs.T
        return gram

    def nearest(self, values: Floats, weights: Floats) -> Floats:
        """Return the coefficients of weighted least squares."""
        gram = self.gram(np.ascontiguousarray(weights))
        # Indicators sum to the intercept, and the rows may hold nothing of some column.
        ridge = 1e-9 * np.where(gram.diagonal() > 0, gram.diagonal(), 1)
        return np.asarray(np.linalg.solve(gram + np.diag(ridge), self.sums(weights * values)))

    def variances(self, covariance: Floats) -> Floats:
        """Return the diagonal of Z·covariance·Zᵀ."""
        dense = len(self.numbers)
        left = covariance[:dense, :dense] @ self.numbers
        for codes in self.indicators:
            left += (2 * covariance[:dense]).take(codes, axis=1)
        total = np.einsum("ji,ji->i", left, self.numbers)
        for codes in self.indicators:
            total += covariance.diagonal()[codes]
        for first, second in combinations(self.indicators, 2):
            total += 2 * covariance[first, second]
        return np.asarray(np.maximum(total, 0))


@dataclass(frozen=True)
class Layout:
    """Which column of the design stands for what."""

    names: tuple[str, ...]
    """Of all covariates, in the user's order."""
    centres: dict[str, float]
    spreads: dict[str, float]
    """With `centres`, the mean and sd of each numeric covariate."""
    labels: dict[str, tuple[str, ...]]
    """Of each text covariate. One more column follows theirs, for any label that the fit did not see."""

    @cached_property
    def terms(self) -> dict[str, slice]:
        """The columns of each covariate."""
        sizes = dict.fromkeys(self.centres, 1) | {name: len(labels) + 1 for name, labels in self.labels.items()}
        stops = (1 + np.cumsum(list(sizes.values()))).tolist()
        return {name: slice(stop - size, stop) for (name, size), stop in zip(sizes.items(), stops, strict=True)}

    @property
    def width(self) -> int:
        return max(term.stop for term in self.terms.values())  # type: ignore[no-any-return]

    @property
    def kinds(self) -> dict[str, str]:
        return {name: "text" if name in self.labels else "numbers" for name in self.names}

    def read(self, covariates: Any) -> Columns:
        return broadcast({name: self._column(name, values) for name, values in self.matched(covariates).items()})

    def _column(self, name: str, values: Any) -> Column:
        column = read_column(name, values)
        if name in self.labels and not isinstance(column, Categories):
            # Categories that were numbered may come back as plain numbers.
            distinct, codes = np.unique(column, return_inverse=True)
            labels = tuple(str(value).removesuffix(".0") for value in distinct.tolist())
            return Categories(labels, codes) if set(labels) <= set(self.labels[name]) else column
        return column

    def matched(self, covariates: Any) -> dict[str, Any]:
        """Return this layout's columns from a container: by name if it has names, and otherwise by position."""
        if hasattr(covariates, "iloc") and covariates.ndim == 1 and all(name in covariates for name in self.names):
            covariates = covariates.to_dict()  # One row of a pandas frame.
        given, wanted = named_columns(covariates), ", ".join(map(repr, self.names))
        # A lone column goes by its name, if both it and the fit's have one.
        if not has_names(covariates) and (UNNAMED in given or UNNAMED in self.names):
            if len(given) == 1 and np.ndim(covariates) == 1 and len(covariates) == len(self.names) > 1:
                given = named_columns([list(covariates)])  # One row.
            if len(given) != len(self.names):
                raise ValueError(f"covariates has {len(given)} columns, but the fit had {wanted}; pass them all")
            given = dict(zip(self.names, given.values(), strict=True))
        if missing := [name for name in self.names if name not in given]:
            raise ValueError(f"covariates has no column {missing[0]!r}; the fit needs {wanted}")
        return {name: given[name] for name in self.names}

    @property
    def unseen_columns(self) -> list[int]:
        """For each text covariate, the column of a category that the fit did not see."""
        return [self.terms[name].stop - 1 for name in self.labels]

    def design(self, columns: Columns) -> Design:
        numbers, indicators = np.ones((1 + len(self.centres), len(columns[self.names[0]]))), []
        for name, term in self.terms.items():
            column = columns[name]
            if isinstance(column, Categories) and name in self.labels:
                indicators.append(term.start + column.coded_as(self.labels[name]))
            elif not isinstance(column, Categories) and name in self.centres:
                numbers[term.start] = (column - self.centres[name]) / self.spreads[name]
            elif len(column):
                kind = "categories" if name in self.labels else "numbers"
                raise TypeError(f"the covariate {name!r} held {kind} in the fit; pass {kind} here too")
        return Design(numbers, indicators, self.width)


@compiled_sums
def _weighted_products(numbers: Floats, weights: Floats, gram: Floats) -> None:
    for j in range(len(numbers)):
        for k in range(j + 1):
            first, second, total = numbers[j], numbers[k], 0.0
            for i in range(len(weights)):
                total += weights[i] * first[i] * second[i]
            gram[j, k] = gram[k, j] = total


@compiled
def _add_by_code(codes: Indices, numbers: Floats, weights: Floats, sums: Floats) -> None:
    """Add each row's weighted numbers to the line of `sums` that its code names."""
    for i in range(len(codes)):
        code, weight = np.uint64(codes[i]), weights[i]
        for j in range(len(numbers)):
            sums[code, j] += weight * numbers[j, i]
