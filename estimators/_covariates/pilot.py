"""The first pass: what the covariates hold, and a sample of rows that is small enough to iterate on."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from estimators import limits
from estimators._covariates.batch import Outline, Records
from estimators._covariates.columns import Categories, Columns, Indices
from estimators._covariates.design import Layout
from estimators._numerics.compiled import in_threads
from estimators._summary.degrees import LogVariances
from estimators.arguments import Floats

LEAST_ROWS = 4096
ROWS_PER_COEFFICIENT = 256
"""The sample has this many rows for each numeric covariate and of each category, where the data have them. The error
of its fit then adds under 1/256 to the variance of a residual."""

BLOCK = 1 << 15
"""Rows that are worked on at once, so that their arrays stay in the cache."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _lots(positions: Indices) -> Floats:
    """Return a number in [0, 1) for each row, from its position alone. Any run of rows gets evenly spread ones."""
    return np.asarray((positions.view(np.uint64) * _GOLDEN >> np.uint64(11)).view(np.int64) * 2.0**-53)


@dataclass(frozen=True)
class Moments:
    mean: float
    squares: float
    """The sum of squared deviations, which is exactly 0 for a constant."""

    @staticmethod
    def of(values: Floats) -> "Moments":
        offsets = values - values[0]
        mean = offsets.mean()
        offsets -= mean
        return Moments(float(values[0] + mean), float(offsets @ offsets))


@dataclass(frozen=True)
class Census:
    """What the covariates hold, over the rows used."""

    rows: int
    moments: dict[str, Moments]
    counts: dict[str, Counter[str]]

    @staticmethod
    def of(records: Records) -> "Census":
        moments, counts = {}, {}
        for name, column in records.columns.items():
            if isinstance(column, Categories):
                counts[name] = column.counts()
            elif len(column):
                moments[name] = Moments.of(column)
        return Census(len(records), moments, counts)

    def __post_init__(self) -> None:
        sizes = {name: len(counts) for name, counts in self.counts.items()}
        if (total := len(self.moments) + sum(sizes.values())) > limits.COEFFICIENTS:
            culprit = max(sizes, key=sizes.__getitem__, default=None)
            remedy = f"{culprit!r} has {sizes[culprit]:,} categories or more, so merge some" if culprit else "drop some"
            raise ValueError(
                f"the covariates need {total:,} coefficients, past the limit of {limits.COEFFICIENTS:,}; {remedy}"
            )

    def __add__(self, other: "Census") -> "Census":
        if not self.rows or not other.rows:
            return self if self.rows else other
        rows, moments = self.rows + other.rows, {}
        for name, first in self.moments.items():
            second = other.moments[name]
            gap, share = second.mean - first.mean, other.rows / rows
            squares = first.squares + second.squares + gap**2 * self.rows * share
            moments[name] = Moments(first.mean + gap * share, squares)
        return Census(rows, moments, {name: counts + other.counts[name] for name, counts in self.counts.items()})

    def chances(self, columns: Columns) -> Floats | float:
        """Return each row's chance of being in the sample, uncut at 1. It only falls as more rows are counted."""
        chances: Floats | float = LEAST_ROWS / max(self.rows, 1)
        for name, column in columns.items():
            if isinstance(column, Categories):
                counts = np.array([max(self.counts[name][label], 1) for label in column.labels])
                chances = np.maximum(chances, (ROWS_PER_COEFFICIENT / counts)[column.codes])
            elif self.rows > LEAST_ROWS and (moments := self.moments[name]).squares:
                # Going by leverage keeps the few rows on which a coefficient rests, as those of a rare indicator do.
                far_out = (column - moments.mean) ** 2 * (ROWS_PER_COEFFICIENT / moments.squares)
                chances = np.maximum(chances, far_out + ROWS_PER_COEFFICIENT / self.rows)
        return chances

    def layout(self, names: tuple[str, ...]) -> Layout:
        spreads = {name: float(np.sqrt(moments.squares / self.rows)) for name, moments in self.moments.items()}
        labels = {name: tuple(sorted(counts)) for name, counts in self.counts.items()}
        needed = 1 + len(spreads) + sum(len(found) - 1 for found in labels.values())
        if self.rows <= needed:
            culprits = [f"{name!r} has {len(found):,} categories" for name, found in labels.items()]
            raise ValueError(
                f"{self.rows:,} rows are too few for {needed:,} coefficients"
                f"{' (' + ', '.join(culprits) + ')' if culprits else ''}; use fewer covariates or categories"
            )
        for name in names:
            if spreads.get(name) == 0 or len(labels.get(name, ())) == 1:
                raise ValueError(f"the covariate {name!r} is constant, and so collinear with the intercept; drop it")
        return Layout(names, {name: moments.mean for name, moments in self.moments.items()}, spreads, labels)


@dataclass(frozen=True)
class Pilot:
    """Add those of all batches, in order. The sample does not depend on where the batches end."""

    census: Census
    sample: Records
    positions: Indices
    """Of the sample's rows among all rows."""
    variances: LogVariances
    """For moderating standard errors that are estimates."""
    outline: Outline

    @staticmethod
    def of(records: Records, start: int) -> "Pilot":
        """`start` is the position of the first row among all rows."""
        used, outline = records.used, Outline.of(records)
        positions, records = np.arange(start, start + len(records))[used], records[used]
        variances = LogVariances()
        if records.df is not None and np.ndim(records.sigma):
            variances = LogVariances.of(np.asarray(records.sigma), np.asarray(records.df))
        return Pilot(Census.of(records), records, positions, variances, outline)._thinned()

    def __add__(self, other: "Pilot") -> "Pilot":
        sample, positions = self.sample + other.sample, np.concatenate([self.positions, other.positions])
        sums = self.variances + other.variances, self.outline + other.outline
        return Pilot(self.census + other.census, sample, positions, *sums)._thinned()

    @property
    def is_whole(self) -> bool:
        """Whether the sample holds every row that is used."""
        return len(self.sample) == self.census.rows

    def _thinned(self) -> "Pilot":
        def drawn(part: slice) -> Indices:
            chances = self.census.chances(self.sample[part].columns)
            return np.flatnonzero(_lots(self.positions[part]) < chances) + int(part.start)

        kept = np.concatenate([self.positions[:0], *in_threads(drawn, len(self.sample), block=BLOCK)])
        return replace(self, sample=self.sample[kept], positions=self.positions[kept])
