"""Notice a row that sums up the others, as spreadsheets and meta-analyses add. It is no observation."""

import math
import re
from collections import deque
from dataclasses import astuple, dataclass
from operator import add, sub
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from estimators._tables.arrays import is_text, text_bytes, to_flags, value_type
from estimators._tables.table import InputTable
from estimators.arguments import Floats

LABEL = re.compile(
    r"\b((sub)?tota(ls?|ux|le)|sum|summe|somme|suma|gesamt\w*|mean|average|avg|overall|pooled)\b|^all\b", re.IGNORECASE
)
SUBTOTAL = r"(?i)^\s*sub-?total\s*(\(.*\)|:)?\s*$"
"""A whole cell. Unlike Total or Mean it is nobody's name, so it needs no sum to confirm it."""
CLOSING_ROWS = 5
"""A total may be followed by a mean, a count and the like."""
ORDINARY_ROWS = 100
"""The first rows, which show what labels and what spread of y are usual."""
ROUNDING = 0.01
"""A total is often shown with fewer digits than its terms, or was taken before they were rounded."""
NEAR_MEAN = 0.05
"""In standard deviations. Where y varies little, every row is within `ROUNDING` of the mean."""


@dataclass(frozen=True)
class Sums:
    count: int = 0
    y: float = 0.0
    weight: float = 0.0
    weighted_y: float = 0.0

    @classmethod
    def of(cls, y: Floats, sigma: Floats) -> "Sums":
        with np.errstate(all="ignore"):
            weights = 1 / (sigma * sigma)
            return cls(len(y), float(y.sum()), float(weights.sum()), float((weights * y).sum()))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*map(add, astuple(self), astuple(other)))

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(*map(sub, astuple(self), astuple(other)))


class Candidate(NamedTuple):
    row: int
    cells: pa.RecordBatch
    sums: Sums


class Totals:
    """Running sums over one pass, and the rows at either end of the table."""

    def __init__(self, table: InputTable) -> None:
        self._table, self._sums = table, Sums()
        self._last: deque[Candidate] = deque(maxlen=CLOSING_ROWS)

    def add(self, batch: pa.RecordBatch, start: int, complete: NDArray[np.bool_], y: Floats, sigma: ArrayLike) -> None:
        """Take in the batch that begins at row `start`. `y` and `sigma` belong to its complete rows."""
        if not len(y):
            return
        self._refuse_subtotal(batch, start, complete)
        rows, noise = np.flatnonzero(complete), np.broadcast_to(sigma, y.shape)

        def candidate(n: int) -> Candidate:
            return Candidate(start + int(rows[n]), batch.slice(rows[n], 1), Sums.of(y[n : n + 1], noise[n : n + 1]))

        if not self._last:
            self._first, self._ordinary = candidate(0), batch.slice(0, ORDINARY_ROWS)
            with np.errstate(all="ignore"):
                self._spread = float(y[:ORDINARY_ROWS].std())
        self._last.extend(map(candidate, range(len(y))[-CLOSING_ROWS:]))
        self._sums += Sums.of(y, noise)

    def refuse(self) -> None:
        """Refuse a row with the label of a total. The label alone could be a name, so its value must fit as well."""
        above = self._sums
        for candidate in reversed(self._last):
            above -= candidate.sums
            self._refuse_if_total(candidate, above, "above")
        self._refuse_if_total(self._first, self._sums - self._first.sums, "below")

    def notes(self) -> list[str]:
        """Point out a last row that has the label of a total, though not its value."""
        last = self._last[-1]
        if label := self._label(last):
            return [
                f"{self._table.place(last.row)}, {label[:60]!r}, is taken as an observation; delete it if it is none"
            ]
        return []

    def _refuse_subtotal(self, batch: pa.RecordBatch, start: int, complete: NDArray[np.bool_]) -> None:
        for cells in batch.columns:
            if cells.type != pa.string() or b"total" not in text_bytes(cells).to_pybytes().lower():
                continue
            labelled = to_flags(pc.and_kleene(cells.is_valid(), pc.match_substring_regex(cells, SUBTOTAL)))
            if (found := np.flatnonzero(labelled & complete)).size and _is_column_of_names(cells):
                raise self._refusal(start + int(found[0]), cells[found[0]].as_py(), "above")

    def _refuse_if_total(self, candidate: Candidate, others: Sums, side: str) -> None:
        if others.count < 2:
            return
        y = candidate.sums.y
        means = others.y / others.count, others.weighted_y / (others.weight or math.nan)
        margin = min(ROUNDING * np.fmax(*np.abs(means)), NEAR_MEAN * self._spread)
        # A random-effects mean has weights between the two.
        is_mean = np.fmin(*means) - margin <= y <= np.fmax(*means) + margin
        if (is_mean or math.isclose(y, others.y, rel_tol=ROUNDING)) and (label := self._label(candidate)):
            raise self._refusal(candidate.row, label, side)

    def _refusal(self, row: int, label: str, side: str) -> ValueError:
        return ValueError(
            f"{self._table.place(row)}, {label[:60]!r}, sums up the rows {side} it; "
            "delete it, or rename it if it is an observation"
        )

    def _label(self, candidate: Candidate) -> str | None:
        """Return the row's label as a total. A column in which such words are usual does not count."""
        for cell, ordinary in zip(candidate.cells.columns, self._ordinary.columns, strict=True):
            if (own := _labels(cell)) and len(_labels(ordinary)) <= min(CLOSING_ROWS, len(ordinary) / 2):
                return own[0]
        return None


def _is_column_of_names(cells: pa.Array) -> bool:
    """In a column of a few kinds, such as of surgery, the word is one of them."""
    return len(cells.unique()) > len(cells) / 2


def _labels(cells: pa.Array) -> list[str]:
    texts = cells.to_pylist() if is_text(value_type(cells.type)) else []
    return [text for text in texts if text and LABEL.search(text)]
