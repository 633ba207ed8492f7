"""The mergeable summary that stands between the data and every method."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from estimators._summary.bins import Bins, bin_width
from estimators._summary.degrees import Moderation, df_array
from estimators._summary.estimated import EstimatedNoise
from estimators._summary.histogram import IRRATIONAL
from estimators._summary.nodes import bin_nodes
from estimators._summary.noise_classes import bin_classes, class_nodes, informative, merge_classes
from estimators._summary.one_pass import bin_sample
from estimators._summary.sample import WeightedSample as WeightedSample
from estimators.arguments import Floats, Reals, require_finite

# Up to this many rows cost no more than their bins would, so they are kept as well, and used where that is more exact.
KEPT_ROWS = 1 << 14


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
    estimated: EstimatedNoise | None = None
    """What the degrees of freedom add, if the standard errors have any."""

    @staticmethod
    def of(
        y: Reals, sigma: float | Reals, widest_bin: float, df: ArrayLike | None = None, *, moderate: bool = True
    ) -> "Summary":
        """With `moderate` off, sigma and df are already the scale and the degrees of freedom of Student noise."""
        width, estimated = bin_width(widest_bin), None
        degrees = None if df is None else df_array(df, sigma)
        if degrees is not None and degrees.ndim:
            if degrees.shape != y.shape:
                raise ValueError(
                    f"y has {len(y)} values but df has shape {degrees.shape}; pass one df, or one for each row"
                )
            if isinstance(sigma, float):
                return Summary.of(y, np.full(len(y), sigma), widest_bin / sigma, df, moderate=moderate)
        if isinstance(sigma, float):
            classes = {sigma: bin_sample(y, width)} if len(y) else {}
            estimated = None if degrees is None else EstimatedNoise(float(degrees))
        else:
            require_finite("y", y)
            if degrees is not None:
                estimated = EstimatedNoise.of(y, sigma, degrees, width, moderate=moderate)
            classes = estimated.classes() if estimated and estimated.groups else bin_classes(y, sigma, width)
        summary = Summary(len(y), sigma if isinstance(sigma, float) else None, widest_bin, classes, None, estimated)
        if len(y) > KEPT_ROWS:
            return summary
        noise = np.broadcast_to(sigma, y.shape).astype(np.float64)
        used = informative(noise)
        if estimated and degrees is not None:
            estimated = replace(estimated, rows=np.broadcast_to(degrees, y.shape)[used])
        return replace(summary, rows=(y[used].astype(np.float64), noise[used]), estimated=estimated)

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
        if (self.df is None) != (other.df is None):
            raise ValueError("one summary has degrees of freedom and the other has none; give every batch its df")
        if self.sigma is not None and self.df != other.df:
            raise ValueError(f"the summaries have different df ({self.df} and {other.df}); pass one df for each row")
        count, rows = self.count + other.count, None
        if self.rows and other.rows and count <= KEPT_ROWS:
            rows = np.append(self.rows[0], other.rows[0]), np.append(self.rows[1], other.rows[1])
        widest_bin = min(self.widest_bin, other.widest_bin)
        estimated = None
        if self.estimated and other.estimated:
            estimated = self.estimated.merged(other.estimated, keep_rows=rows is not None)
        return Summary(count, self.sigma, widest_bin, merge_classes([self.classes, other.classes]), rows, estimated)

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
    def df(self) -> float | None:
        """The one number of degrees of freedom, NaN if each row has its own, or None if none were given."""
        return self.estimated.df if self.estimated else None

    @cached_property
    def moderation(self) -> Moderation:
        return self.estimated.variances.moderation() if self.estimated else Moderation()

    @property
    def extremes(self) -> list[float]:
        """The outermost bins of each class, which is an empty list if no row was used."""
        return [float(bins.centres[end]) for bins in self.classes.values() for end in (0, -1)]

    def sample(self, *, binned: bool = True) -> WeightedSample:
        """Return Gauss nodes that stand in for the rows, or the rows themselves if they are kept and not `binned`.

        With degrees of freedom, the nodes' sigma and df are the moderated ones.
        """
        df: Floats | None = None
        if self.rows and (self.sigma is None or not binned):
            (y, sigma), weight = self.rows, np.ones(len(self.rows[0]))
            df = self.estimated.rows if self.estimated else None
        elif self.sigma is not None:
            bins = self.classes[self.sigma]
            y, weight = self._anchored_nodes(self.rows[0]) if self.rows else _nodes(bins, self.width)
            sigma, df = np.full(len(y), self.sigma), None if self.df is None else np.full(len(y), self.df)
        elif self.estimated:
            parts = [(self._class_nodes(group.classes), group.df) for group in self.estimated.groups.values()]
            y, sigma, weight = np.hstack([nodes for nodes, _ in parts])
            df = np.concatenate([np.full(nodes.shape[1], degrees) for nodes, degrees in parts])
        else:
            y, sigma, weight = self._class_nodes(self.classes)
        if df is not None:
            sigma, df = self.moderation.apply(sigma, df)
        return WeightedSample.of_rows(y, sigma, weight, df)

    def _class_nodes(self, classes: dict[float, Bins]) -> Floats:
        return np.hstack([class_nodes(bins, least, bin_width(least * self.width)) for least, bins in classes.items()])

    def _anchored_nodes(self, y: Floats) -> tuple[Floats, Floats]:
        """Bin on a grid that moves and stretches with the data, so that the fit does so exactly."""
        width = self.widest_bin * IRRATIONAL
        phase = math.remainder(np.median(y), width)
        nodes, weight = _nodes(Bins.of_sorted(np.sort(y - phase) / width, 1.0), 1.0)
        return np.clip(phase + nodes * width, y.min(), y.max()), weight


def _nodes(bins: Bins, width: float) -> tuple[Floats, Floats]:
    index, residual, weight = bin_nodes(bins)
    return bins.centres[index] + residual * width, weight
