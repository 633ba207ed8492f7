"""Tell noise from fine structure.

Seen closely, a function that has lost digits is a staircase, and a window on one tread resolves perfectly with the
wrong slope. What marks noise is jumps at every distance from x: fast oscillation and kinks fade under a zoom, and
a true discontinuity is alone.
"""

import numpy as np

from estimators._derivatives.black_box import BlackBox
from estimators.arguments import Floats

INTERVALS = 6
CELLS = 8
ZOOMS = 7
LEAST_JUMPS = 3


def noise_level(f: BlackBox, x: Floats, near: Floats, far: Floats, lower: float, upper: float) -> Floats:
    """Return the size of the noise at distances from `near` to `far` of each x, or 0 if there is none."""
    edges = np.geomspace(near, far, INTERVALS + 1, axis=1)
    outer, inner = edges[:, 1:], np.maximum(edges[:, :-1], edges[:, 1:] / 16)
    side = np.resize([1.0, -1.0], INTERVALS)
    side = np.where(x[:, None] + outer > upper, -1.0, np.where(x[:, None] - outer < lower, 1.0, side))
    jumps = np.sort(_largest_jumps(f, x[:, None] + side * inner, side * (outer - inner), lower, upper), axis=1)
    # Rounding to steps of J has a standard deviation of J / √12. The largest jump may be a true one.
    return np.where(jumps[:, -LEAST_JUMPS] > 0, jumps[:, -2] / np.sqrt(12), 0.0)


def _largest_jumps(f: BlackBox, start: Floats, length: Floats, lower: float, upper: float) -> Floats:
    """Zoom in on the largest second difference in each interval, and return it if it has not faded."""
    heights: list[Floats] = []
    for _ in range(ZOOMS):
        points = np.clip(start[..., None] + length[..., None] * np.linspace(0, 1, CELLS + 1), lower, upper)
        values = f(points)
        bends = np.nan_to_num(np.abs(np.diff(values, 2)), posinf=0)
        if not heights:
            slope = np.median(np.abs(np.diff(values) / np.diff(points)), axis=-1)
            rounding = 8 * f.epsilon * (np.abs(values).max(axis=-1) + np.abs(start) * np.nan_to_num(slope))
        heights.append(bends.max(axis=-1))
        start, length = start + length * bends.argmax(axis=-1) / CELLS, length * 2 / CELLS
    return np.where((heights[-1] > heights[-4] / 8) & (heights[-1] > rounding), heights[-1], 0.0)
