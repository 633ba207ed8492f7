"""The part of a summary that comes with degrees of freedom: bins for each class of df, and the sums for moderation."""

import math
from dataclasses import dataclass, field

import numpy as np

from estimators._summary.bins import Bins
from estimators._summary.degrees import LogVariances
from estimators._summary.noise_classes import bin_classes, df_classes, informative, merge_classes
from estimators.arguments import Floats, Reals


@dataclass(frozen=True)
class DfGroup:
    """The rows in one class of degrees of freedom."""

    count: int
    reciprocals: float
    """The sum of 1/df, in which Student's law is nearly linear."""
    classes: dict[float, Bins]

    @property
    def df(self) -> float:
        return self.count / self.reciprocals if self.reciprocals else math.inf

    def __add__(self, other: "DfGroup") -> "DfGroup":
        classes = merge_classes([self.classes, other.classes])
        return DfGroup(self.count + other.count, self.reciprocals + other.reciprocals, classes)


@dataclass(frozen=True)
class EstimatedNoise:
    df: float
    """NaN if each row has its own."""
    variances: LogVariances = field(default_factory=LogVariances)
    groups: dict[float, DfGroup] = field(default_factory=dict)
    """By their least df. With one sigma and one df for all rows, the summary's own bins serve."""
    rows: Floats | None = None
    """The df of the rows that the summary keeps."""

    @staticmethod
    def of(y: Reals, sigma: Reals, df: Floats, width: float, *, moderate: bool) -> "EstimatedNoise":
        used = informative(sigma)
        y, noise, df = y[used], sigma[used].astype(np.float64), df[used] if df.ndim else df
        labels, groups = df_classes(df), {}
        for least in np.unique(labels) if len(y) else ():
            rows = np.flatnonzero(labels == least) if df.ndim else np.arange(len(y))
            reciprocal = float(np.mean(1 / (df[rows] if df.ndim else df)))
            groups[float(least)] = DfGroup(len(rows), len(rows) * reciprocal, bin_classes(y[rows], noise[rows], width))
        variances = LogVariances.of(noise, df) if moderate else LogVariances()
        return EstimatedNoise(math.nan if df.ndim else float(df), variances, groups)

    def classes(self) -> dict[float, Bins]:
        """Return the bins of each class of sigma, whatever the df."""
        return merge_classes(group.classes for group in self.groups.values())

    def merged(self, other: "EstimatedNoise", *, keep_rows: bool) -> "EstimatedNoise":
        groups = dict(self.groups)
        for least, group in other.groups.items():
            groups[least] = groups[least] + group if least in groups else group
        rows = None
        if keep_rows and self.rows is not None and other.rows is not None:
            rows = np.append(self.rows, other.rows)
        df = self.df if self.df == other.df else math.nan
        return EstimatedNoise(df, self.variances + other.variances, dict(sorted(groups.items())), rows)
