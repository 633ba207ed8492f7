"""Looking between a user's points for a jump or a kink in a denoiser.

A posterior mean that rises by d nearby is analytic within about σ²/(d + σ) of the real line: that is the width over
which the odds of two atoms d apart change. So on a window half as wide it is a polynomial of low degree, to rounding.
Windows that are no such polynomial are halved until they are that narrow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from estimators.arguments import Floats

NODES = (1 + chebyshev.chebpts2(17)) / 2
LAST_TERMS = np.linalg.inv(chebyshev.chebvander(2 * NODES - 1, NODES.size - 1))[-4:].T
"""From values to the last Chebyshev coefficients. On a narrow window those fall below 1e-14 of the rise."""
REACH = 10
"""A rise further than this many widths from a window leaves no trace in it."""
MARGIN = 32
"""How far a break must stand above both the rounding and the noise."""
SEAM = 1e-8
"""Careful code may join two approximations with a gap of this many σ, which is no break."""
PIECES = 8
MOST_HALVINGS = 120


@dataclass(frozen=True)
class Curve:
    """A denoiser as a function of one coordinate."""

    mean: Callable[[Floats], Floats]
    sigma: float
    epsilon: float
    size: float = 0.0
    """Of the numbers that are rounded on the way, if the coordinate and the mean do not show it."""


@dataclass(frozen=True)
class Scan:
    broken: tuple[float, float] | None
    """An interval that holds a jump, a kink or a value that is not finite."""
    falling: float | None
    """The place where the curve was seen to fall most steeply, if it fell by more than rounding."""


def scan(curve: Curve, points: Floats, most_windows: int) -> Scan:
    """Look between increasing points, and follow the `most_windows` least smooth windows at each width."""
    # Windows overlap, so that a kink at the end of one lies inside another.
    starts, ends = (points[:-2], points[2:]) if points.size > 2 else (points[:-1], points[1:])
    steepest, falling = 0.0, None
    for _ in range(MOST_HALVINGS):
        if not starts.size:
            break
        windows = _Windows.between(curve, starts, ends)
        if not (finite := np.isfinite(windows.values).all(axis=1)).all():
            return Scan((starts[~finite][0], ends[~finite][0]), falling)
        if (slopes := windows.clear_slopes()).min() < steepest:
            row, gap = np.unravel_index(slopes.argmin(), slopes.shape)
            steepest, falling = slopes.min(), float(windows.nodes[row, gap : gap + 2].mean())
        rough = np.flatnonzero(windows.misfit > windows.negligible)
        rough = rough[np.argsort(-windows.misfit[rough], kind="stable")[:most_windows]]
        if not rough.size:
            break
        narrow = _are_narrow(curve, starts[rough], ends[rough])
        for row in rough[narrow]:
            if broken := _break_in(curve, starts[row], ends[row], windows.misfit[row]):
                return Scan(broken, falling)
        starts, ends = _halved(starts[rough[~narrow]], ends[rough[~narrow]])
    return Scan(None, falling)


@dataclass(frozen=True)
class _Windows:
    nodes: Floats
    values: Floats
    misfit: Floats
    negligible: Floats

    @classmethod
    @np.errstate(all="ignore")
    def between(cls, curve: Curve, starts: Floats, ends: Floats) -> "_Windows":
        nodes = starts[:, None] + np.outer(ends - starts, NODES)
        values = curve.mean(nodes)
        place, slope = np.abs(nodes).max(axis=1) + curve.size, np.ptp(values, axis=1) / (ends - starts)
        rounding = curve.epsilon * (np.abs(values).max(axis=1) + place * (1 + slope) + curve.sigma)
        misfit = np.abs((values - values[:, :1]) @ LAST_TERMS).sum(axis=1)
        return cls(nodes, values, misfit, np.maximum(MARGIN * rounding, SEAM * curve.sigma))

    @np.errstate(all="ignore")
    def clear_slopes(self) -> Floats:
        """Return the slope between neighbouring nodes, or 0 where the change is negligible."""
        rises = np.diff(self.values)
        return np.where(np.abs(rises) > self.negligible[:, None], rises / np.diff(self.nodes), 0.0)


def _are_narrow(curve: Curve, starts: Floats, ends: Floats) -> Any:
    widths = ends - starts
    around = curve.mean(np.column_stack([starts - REACH * widths, starts, ends, ends + REACH * widths]))
    rises = np.nanmax(around, axis=1) - np.nanmin(around, axis=1)
    return 2 * (widths / curve.sigma) * (rises / curve.sigma + 1) <= 1


def _break_in(curve: Curve, start: float, end: float, misfit: float) -> tuple[float, float] | None:
    """Tell a break, which is in one piece of the window, from noise, which is in most."""
    edges = np.linspace(start, end, PIECES + 1)
    noise = np.median(_Windows.between(curve, edges[:-1], edges[1:]).misfit)
    return None if misfit <= MARGIN * noise else (start, end)


def _halved(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """Return the left, middle and right halves of each window, without repeats."""
    middles = (starts + ends) / 2
    halves = [(starts, middles), ((starts + middles) / 2, (middles + ends) / 2), (middles, ends)]
    new_starts, new_ends = np.unique(np.hstack(halves), axis=1)
    return new_starts, new_ends
