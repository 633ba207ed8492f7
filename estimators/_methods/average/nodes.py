"""The sample in standard units, and a short sketch of it."""

from dataclasses import dataclass

import numpy as np

from estimators._validate import Floats

BACKGROUND_ROWS = 0.02


@dataclass(frozen=True)
class Frame:
    centre: float
    unit: float
    spread: float
    lower: float
    upper: float
    count: float

    @property
    def reach(self) -> float:
        return max(self.spread, (self.upper - self.lower) / 4)

    def background(self) -> Floats:
        steps = np.arange(1, 9)
        return np.array([BACKGROUND_ROWS / self.count * 0.5**steps, 0 * steps, (self.reach * 4.0 ** (steps - 0.5)) ** 2])


def frame_of(y: Floats, sigma: Floats, weight: Floats) -> Frame:
    count = weight.sum()
    unit = np.exp(weight @ np.log(sigma) / count)
    centre, spread, trust = y[np.searchsorted(np.cumsum(weight), count / 2)], unit, weight
    for _ in range(12):
        trust = weight / (1 + (sigma / (2 * spread)) ** 2) ** 2
        distance = np.hypot(y - centre, sigma)
        spread = trust @ distance / trust.sum()
        pull = trust / np.hypot(distance, spread)
        centre += pull @ (y - centre) / pull.sum()
    offset = (y - centre) / unit
    damp = weight / (1 + (sigma / (2 * spread)) ** 8) ** 2
    upper, lower = ((damp @ np.maximum(side * offset, 0) ** 12 + 1) ** (1 / 12) for side in (1, -1))
    return Frame(centre, unit, spread / unit, -lower, upper, count)


def marginal(gaussians: Floats, y: Floats, noise: Floats) -> Floats:
    """Return √(2π) times the density of Y."""
    density = np.zeros(len(y))
    for weight, mean, variance in gaussians.T:
        density += weight * np.exp(-0.5 * (y - mean) ** 2 / (variance + noise)) / np.sqrt(variance + noise)
    return density


def as_nodes(frame: Frame, y: Floats, noise: Floats, weight: Floats) -> Floats:
    return np.array([y, noise, weight, marginal(frame.background(), y, noise) + 1e-100])


def sketch(frame: Frame, nodes: Floats, cells: int, ratio: float) -> Floats:
    """Merge the nodes into about `cells` cells, within classes of sigma that span `ratio`, and keep two for each."""
    classes = np.round(np.log(nodes[1]) / (2 * np.log(ratio)))
    order = np.argsort(classes, kind="stable")
    (y, noise, weight), classes = nodes[:3, order], classes[order]
    gaps = np.maximum(np.diff(y), 0) / np.sqrt(noise[1:])
    mass = np.minimum(weight[1:], weight[:-1])
    need = np.sqrt(gaps * mass)
    steps = np.minimum(gaps / 0.6, cells * (0.75 * need / (need.sum() + 1e-300) + 0.25 * mass / weight.sum()))
    steps[np.diff(classes) != 0] = 1
    position = np.floor(np.concatenate([[0], np.cumsum(steps)]))
    starts = np.flatnonzero(np.diff(position, prepend=-1))
    cell = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(y)))
    total = np.add.reduceat(weight, starts)

    def average(values: Floats) -> Floats:
        return np.add.reduceat(weight * values, starts) / total

    mean, mean_noise = average(y), average(noise)
    offset = y - mean[cell]
    sd = np.sqrt(average(offset**2)) + 1e-9
    skew = average(offset**3) / sd**3 / 2
    scores = skew + np.array([[-1], [1]]) * np.hypot(skew, 1)
    weights = total / (1 + scores**2)
    return as_nodes(frame, (mean + sd * scores).ravel(), np.tile(mean_noise, 2), weights.ravel())
