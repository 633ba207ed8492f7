"""The sample in standard units, and a short sketch of it for the search."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from estimators.arguments import Floats

BACKGROUND_ROWS = 0.02
"""The weight, in rows, of a wide normal law that every candidate shares. It answers for y far from the data."""

FINE_CELL = 0.6
"""A sketch needs no cell narrower than this many sigmas."""


@dataclass(frozen=True)
class Frame:
    """Where the data lie. All are smooth functions of the data, so that the binning does not show in the fit."""

    centre: float
    unit: float
    """A typical sigma. The lengths below are in this unit, and measured from the centre."""
    spread: float
    """The mean distance of y from the centre, with the noise as a floor."""
    lower: float
    upper: float
    """Just outside the least and greatest y."""
    count: float

    @staticmethod
    def of(y: Floats, sigma: Floats, weight: Floats) -> "Frame":
        scale = np.exp(np.average(np.log(sigma), weights=weight))
        origin = y[np.argmin(sigma)]
        offset, noise = (y - origin) / scale, (sigma / scale) ** 2
        third = np.partition(noise, min(2, len(y) - 1))[:3].max()  # One or two precise rows must not set the scale.
        centre, spread = np.average(offset, weights=weight / (1 + noise)), 1.0
        for _ in range(8):
            tolerated = max(4 * spread**2, third)  # Rows far noisier than the spread say nothing of it.
            trust = weight / (1 + noise / tolerated) ** 2
            squares = (offset - centre) ** 2 + noise
            spread = trust @ np.sqrt(squares) / trust.sum()
            pull = trust / np.sqrt(squares + spread**2)
            centre = pull @ offset / pull.sum()
        unit = np.exp(trust @ np.log(noise) / trust.sum() / 2)
        # A noisy row stretches the range only as far as its noise cannot explain.
        offset -= centre
        credit = np.maximum(np.sqrt((tolerated + unit**2) / (tolerated + noise)), 1 - 16 * noise / (offset**2 + noise))
        offset *= credit / unit
        lower, upper = (_soft_maximum(side * offset, weight) for side in (-1, 1))
        return Frame(origin + scale * centre, scale * unit, spread / unit, -lower, upper, weight.sum())

    def mirrored(self) -> "Frame":
        return replace(self, lower=-self.upper, upper=-self.lower)

    @property
    def reach(self) -> float:
        """A scale that, unlike the spread, takes in rare far rows."""
        return float(np.hypot(self.spread / 2, (self.upper - self.lower) / 4.5))

    @property
    def background(self) -> Floats:
        return np.array([[BACKGROUND_ROWS / self.count], [0], [(2 * self.reach + 2) ** 2]])

    def nodes(self, y: Floats, noise: Floats, weight: Floats) -> Floats:
        """Return the four rows that the likelihood reads, from values in standard units."""
        return np.array([y, noise, weight, marginal(self.background, y, noise) + 1e-100])


def _soft_maximum(values: Floats, weight: Floats) -> float:
    top = max(values.max(), 1.0)
    return float(top * (weight @ np.maximum(values / top, 0) ** 12 + top**-12) ** (1 / 12))


def marginal(gaussians: Floats, y: Floats, noise: Floats) -> Floats:
    """Return √(2π) times the density of Y."""
    weights, means, variances = gaussians
    total = variances + noise[:, None]
    return np.asarray(np.exp(-0.5 * np.minimum((y[:, None] - means) ** 2 / total, 500)) / np.sqrt(total) @ weights)


def sketch(frame: Frame, nodes: Floats, size: float, ratio: float) -> Floats:
    """Return about `size` nodes that stand in for these, from cells within classes of sigma that span `ratio`.

    A cell becomes a two-point Gauss rule in y, times another in the part of log sigma that y does not explain.
    """
    unequal = np.ptp(nodes[1]) > 0
    classes = np.round(np.log(nodes[1]) / (2 * np.log(ratio))).astype(np.int16)
    order = np.argsort(classes, kind="stable") if unequal else slice(None)
    y, noise, weight = nodes[:3, order]
    starts = _cell_starts(y, noise, weight, classes[order], size / (4 if unequal else 2))
    if (4 if unequal else 2) * len(starts) >= len(y):
        return nodes
    sizes, total = np.diff(starts, append=len(y)), np.add.reduceat(weight, starts)

    def average(values: Floats) -> Floats:
        return np.add.reduceat(weight * values, starts) / total

    def gauss(offset: Floats, variance: Floats) -> tuple[Floats, Floats]:
        skew = np.clip(average(offset * offset * offset) / variance**1.5 / 2, -20, 20)
        scores = skew + np.array([[-1], [1]]) * np.hypot(skew, 1)
        return np.sqrt(variance) * scores, 1 / (1 + scores**2)

    mean, level = average(y), average(np.log(noise))
    offset, rest = y - mean.repeat(sizes), np.log(noise) - level.repeat(sizes)
    variance = average(offset**2) + 1e-12 * np.exp(level)
    # A cell much wider than the noise would pass for two atoms, so it gets extra noise in both y and sigma.
    blur = 0.5 * np.maximum(variance - np.exp(level) / 9, 0)
    steps, shares = gauss(offset, variance + blur)
    if unequal:
        slope = average(offset * rest) / (variance + blur)
        rest -= slope.repeat(sizes) * offset
        lifts, splits = gauss(rest, average(rest**2) + 1e-12)
        level, shares = level + slope * steps + lifts[:, None], shares * splits[:, None]
    return frame.nodes(*map(np.ravel, np.broadcast_arrays(mean + steps, np.exp(level) + blur, total * shares)))


def _cell_starts(
    y: Floats, noise: Floats, weight: Floats, classes: NDArray[np.int16], cells: float
) -> NDArray[np.intp]:
    """Share out the cells mostly by the square root of the density, which gives heavy tails geometric cells."""
    gaps = np.maximum(np.diff(y), 0) / np.sqrt(noise[1:])
    mass = np.minimum(weight[1:], weight[:-1])
    need = np.sqrt(gaps * mass)
    need = 0.8 * need / (need.sum() or 1) + 0.2 * mass / weight.sum()
    # What the finest cells leave over goes to the others.
    finest, scale = gaps / FINE_CELL, cells
    for _ in range(6):
        steps = np.minimum(finest, scale * need)
        scale *= cells / max(steps.sum(), cells / 10)
    steps[np.diff(classes) != 0] = 1
    return np.flatnonzero(np.diff(np.floor(np.cumsum(np.append(0, steps))), prepend=-1))
