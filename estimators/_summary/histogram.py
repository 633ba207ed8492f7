"""Coarser stand-ins for a sample: fewer nodes with the same moments, and a histogram that holds no row."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from estimators._summary.bins import Bins
from estimators._summary.noise_classes import df_classes, moment_nodes
from estimators._summary.sample import WeightedSample
from estimators.arguments import Floats, Reals

FEW_ROWS = 8
"""The moments of fewer rows could give the rows away, so a histogram keeps only their count."""

HISTOGRAM_WIDTH, HISTOGRAM_CLASSES = 1 / 8, 8
"""A histogram's cells span this many sigmas in y, and there are this many to an octave of sigma."""

IRRATIONAL = math.sqrt(16 / 17)
"""A width with this factor keeps rounded data off the edges of the cells."""

_NOMINAL_ROWS = 1e4  # `moment_nodes` takes no node to be lighter than a row, so each cell is scaled to this many.


@dataclass(frozen=True)
class Histogram:
    """What a saved or pickled fit keeps of its `Summary`."""

    count: int
    sigma: float | None
    df: float | None
    width: float
    nodes: WeightedSample

    rows = None

    def sample(self, *, binned: bool = True) -> WeightedSample:
        return self.nodes


def histogram(sample: WeightedSample) -> WeightedSample:
    """Return nodes for the moments of each cell that holds many rows, and one at the centre of each other cell."""
    grid = _Grid.of(sample, HISTOGRAM_WIDTH, HISTOGRAM_CLASSES)
    cell = _cells(sample, grid.level, grid.y)
    _, level = np.unique(grid.level, return_inverse=True)
    # Rows often share a few standard errors, which the centre of their class would bias.
    rows = np.bincount(level, sample.weight)[level]
    shared = np.sqrt(np.bincount(level, sample.weight * sample.sigma**2)[level] / rows)
    sigma = np.where(_is_few(rows), grid.level, shared)
    few = _is_few(np.bincount(cell, sample.weight))[cell]
    hidden = WeightedSample(
        np.where(few, grid.y, sample.y), np.where(few, sigma, sample.sigma), sample.weight, sample.df
    )
    return _merged(hidden, cell)


def compressed(sample: WeightedSample, width: float, classes: int, *, about: float | None = None) -> WeightedSample:
    """Return up to four nodes for each cell, `width` sigmas wide, in each of `classes` classes an octave of sigma.

    Beyond some eight sigmas from `about`, if that is given, the cells widen in proportion to their distance.
    """
    grid = _Grid.of(sample, width, classes)
    if about is None:
        return _merged(sample, _cells(sample, grid.level, grid.y))
    place = np.rint(np.arcsinh((sample.y - about) / (8 * grid.level)) * 8 / (width * IRRATIONAL))
    return _merged(sample, _cells(sample, grid.level, place))


@dataclass(frozen=True)
class _Grid:
    """The centre of each node's cell. The cells move, stretch and reflect with the data."""

    y: Floats
    level: Floats

    @staticmethod
    def of(sample: WeightedSample, width: float, classes: int) -> "_Grid":
        octaves = np.log2(sample.sigma)
        middle = sample.mean(octaves)
        level = np.exp2(middle + np.rint((octaves - middle) * classes) / classes)
        step = width * IRRATIONAL * level
        # The quartiles are taken a little inward, where rounding in the weights cannot choose between two nodes.
        quartile = IRRATIONAL * 0.26
        phase = np.fmod((sample.quantile(sample.y, quartile) - sample.quantile(-sample.y, quartile)) / 2, step)
        return _Grid(phase + step * np.rint((sample.y - phase) / step), level)


def _is_few(rows: Reals) -> NDArray[np.bool_]:
    return rows < FEW_ROWS * IRRATIONAL


def _cells(sample: WeightedSample, level: Floats, place: Floats) -> NDArray[np.intp]:
    """Number the occupied cells, and return each node's."""
    keys = np.array([place, level] if sample.df is None else [place, level, df_classes(sample.df)])
    order = np.lexsort(keys)
    ordered, cell = keys[:, order], np.empty(len(order), np.intp)
    cell[order] = np.cumsum(np.append(False, (ordered[:, 1:] != ordered[:, :-1]).any(0)))
    return cell


def _merged(sample: WeightedSample, cell: NDArray[np.intp]) -> WeightedSample:
    rows = np.bincount(cell, sample.weight)
    share = sample.weight / rows[cell]
    # Measuring from one of its own nodes leaves a cell of equal nodes exactly where it was.
    member = np.empty(len(rows), np.intp)
    member[cell] = np.arange(len(cell))
    y, sigma = sample.y[member], sample.sigma[member]
    unit = np.maximum(sigma, np.bincount(cell, share * abs(sample.y - y[cell])))
    r, q = (sample.y - y[cell]) / unit[cell], sample.sigma / sigma[cell] - 1
    sums = [np.bincount(cell, share * term) for term in (1, r, r * r, r * r * r, q, q * r, q * q)]
    nodes = moment_nodes(Bins(y, np.asarray(_NOMINAL_ROWS * np.column_stack(sums))))
    at, df = nodes.bin, None
    if sample.df is not None:
        with np.errstate(divide="ignore"):
            df = 1 / np.bincount(cell, share / sample.df)[at]
    weight = nodes.weight * rows[at] / _NOMINAL_ROWS
    return WeightedSample.of_rows(y[at] + unit[at] * nodes.residual, sigma[at] * nodes.noise, weight, df)
