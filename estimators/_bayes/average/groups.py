"""Far-apart clusters of rows, which are fitted one by one so that none coarsens another's fit."""

import numpy as np
from numpy.typing import NDArray

from estimators._summary.summary import WeightedSample

CLEARANCE = 6.0  # No row may come within this many sigmas of a cut, so none could have come from its other side.
LEAST_ROWS = 20  # Chance isolates a run of this many rows about once in a billion.
LEAST_SHARE = 0.7  # Of a smaller sample, a clear majority may be set apart from its outliers.
ROUNDING = 1e-6  # In a sum of the nodes' weights.


def groups(sample: WeightedSample) -> list[WeightedSample]:
    """Return each smallest run of rows that is narrower than the gaps at its ends, and then the other rows' groups."""
    runs = _isolated_runs(sample)
    if runs[0] == slice(0, len(sample.y)):
        return [sample]
    rest = np.ones(len(sample.y), bool)
    for run in runs:
        rest[run] = False
    return [_rows(sample, run) for run in runs] + (groups(_rows(sample, rest)) if rest.any() else [])


def _rows(sample: WeightedSample, rows: slice | NDArray[np.bool_]) -> WeightedSample:
    return WeightedSample(sample.y[rows], sample.sigma[rows], sample.weight[rows])


def _isolated_runs(sample: WeightedSample) -> list[slice]:
    y, margin = sample.y, CLEARANCE * sample.sigma
    clear = np.maximum.accumulate(y + margin)[:-1] < np.minimum.accumulate((y - margin)[::-1])[::-1][1:]
    gaps = np.concatenate([[np.inf], np.diff(y) * clear, [np.inf]])
    before = np.append(0, np.cumsum(sample.weight))
    least = min(LEAST_ROWS, LEAST_SHARE * before[-1]) - ROUNDING
    cuts = np.flatnonzero(gaps > 0)
    shortest = np.searchsorted(before, before[cuts] + least)
    runs: list[slice] = []
    possible = (shortest <= len(y)) & (gaps[cuts] > y.take(shortest - 1, mode="clip") - y.take(cuts, mode="clip"))
    for start, first_stop in zip(cuts[possible][::-1], shortest[possible][::-1], strict=True):
        stops = cuts[
            np.searchsorted(cuts, first_stop) : np.searchsorted(cuts, runs[-1].start if runs else len(y), "right")
        ]
        fits = y[stops - 1] - y[start] < np.minimum(gaps[start], gaps[stops])
        if fits.any():
            runs.append(slice(int(start), int(stops[fits.argmax()])))
    return runs
