"""The mergeable summary that stands between the data and every method."""

import math
from dataclasses import dataclass, replace

import numpy as np

from estimators._summary.bins import Bins, bin_width
from estimators._summary.nodes import bin_nodes
from estimators._summary.noise_classes import bin_classes, class_nodes, informative, merge_classes
from estimators._summary.one_pass import bin_sample
from estimators.arguments import Floats, Reals, require_finite

# Up to this many rows cost no more than their bins would, so they are kept as well, and used where that is more exact.
KEPT_ROWS = 1 << 14


@dataclass(frozen=True)
class WeightedSample:
    """A small stand-in for the data, sorted by y. The weights are positive and sum to the number of rows used."""

    y: Floats
    sigma: Floats
    weight: Floats

    @staticmethod
    def of_rows(y: Floats, sigma: Floats, weight: Floats | None = None) -> "WeightedSample":
        order = np.lexsort((sigma, y))
        return WeightedSample(y[order], sigma[order], np.ones(len(y)) if weight is None else weight[order])


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A few moments for each occupied narrow bin of a sample. Make one with `summarize`, and merge with `+`."""

    count: int
    """The rows seen, those with sigma 0 or inf included."""
    sigma: float | None
    """The one noise level, or None if each row has its own."""
    widest_bin: float
    """That the method allows; as a fraction of sigma if each row has its own."""
    classes: dict[float, Bins]
    """The bins for each class of noise levels, by its least sigma."""
    rows: tuple[Floats, Floats] | None
    """The y and sigma of the rows used, if there are few."""

    @staticmethod
    def of(y: Reals, sigma: float | Reals, widest_bin: float) -> "Summary":
        width = bin_width(widest_bin)
        if isinstance(sigma, float):
            summary = Summary(len(y), sigma, widest_bin, {sigma: bin_sample(y, width)} if len(y) else {}, None)
        else:
            require_finite("y", y)
            summary = Summary(len(y), None, widest_bin, bin_classes(y, sigma, width), None)
        if len(y) > KEPT_ROWS:
            return summary
        noise = np.broadcast_to(sigma, y.shape).astype(np.float64)
        used = informative(noise)
        return replace(summary, rows=(y[used].astype(np.float64), noise[used]))

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        if self.sigma != other.sigma:
            first, second = ("one a row" if part.sigma is None else part.sigma for part in (self, other))
            raise ValueError(
                f"the summaries have different sigma ({first} and {second}); "
                "give every batch the same sigma, or every batch one sigma a row and a method that fits a prior"
            )
        if self.width != other.width:
            raise ValueError(
                f"the summaries have bins of width {self.width:g} and {other.width:g}; "
                "make them with the same method and the same total"
            )
        count, rows = self.count + other.count, None
        if self.rows and other.rows and count <= KEPT_ROWS:
            rows = np.append(self.rows[0], other.rows[0]), np.append(self.rows[1], other.rows[1])
        widest_bin = min(self.widest_bin, other.widest_bin)
        return Summary(count, self.sigma, widest_bin, merge_classes([self.classes, other.classes]), rows)

    def __radd__(self, other: int) -> "Summary":
        """Let `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        noise = "one sigma a row" if self.sigma is None else f"sigma {self.sigma:g}"
        return f"Summary({self.count:,} rows in {sum(map(len, self.classes.values())):,} bins, {noise})"

    @property
    def width(self) -> float:
        return bin_width(self.widest_bin)

    @property
    def extremes(self) -> list[float]:
        """The outermost bins of each class, which is an empty list if no row was used."""
        return [float(bins.centres[end]) for bins in self.classes.values() for end in (0, -1)]

    def sample(self) -> WeightedSample:
        """Return Gauss nodes that stand in for the rows."""
        if self.sigma is not None:
            bins = self.classes[self.sigma]
            y, weight = self._anchored_nodes(self.rows[0]) if self.rows else _nodes(bins, self.width)
            return WeightedSample.of_rows(y, np.full(len(y), self.sigma), weight)
        if self.rows:
            return WeightedSample.of_rows(*self.rows)
        parts = [class_nodes(bins, least, bin_width(least * self.width)) for least, bins in self.classes.items()]
        return WeightedSample.of_rows(*map(np.concatenate, zip(*parts, strict=True)))

    def _anchored_nodes(self, y: Floats) -> tuple[Floats, Floats]:
        """Bin on a grid that moves and stretches with the data, so that the fit does so exactly."""
        # An irrational width keeps rounded data off the edges of the bins.
        width = self.widest_bin * math.sqrt(16 / 17)
        phase = math.remainder(np.median(y), width)
        nodes, weight = _nodes(Bins.of_sorted(np.sort(y - phase) / width, 1.0), 1.0)
        return np.clip(phase + nodes * width, y.min(), y.max()), weight


def _nodes(bins: Bins, width: float) -> tuple[Floats, Floats]:
    index, residual, weight = bin_nodes(bins)
    return bins.centres[index] + residual * width, weight
