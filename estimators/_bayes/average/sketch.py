"""A few hundred nodes that keep the likelihood ratios of many, so that the search is quick."""

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.two_point import two_point_rule
from estimators.arguments import Floats

from .frame import Frame, Nodes

FINEST_CELL = 0.6  # In sigmas. A two-point rule is near exact for the noise's density over such a cell.
SMOOTH_SD = 1 / 3  # In sigmas. The two nodes of a cell with a larger sd could pass for two atoms.
TAIL_SHARE = 0.8  # Of the cells, go by the square root of the density, which gives heavy tails geometric cells.
MOST_SKEWNESS = 40  # Rounding can make that of a cell of tied values anything.
TIED = 1e-12  # The variance, against the noise's, of a cell of tied values.
ROUNDS, MOST_GROWTH = 6, 10  # What the finest cells leave over goes to the others, by rescaling their number.


def sketch(frame: Frame, nodes: Nodes, size: float, sigma_ratio: float) -> Nodes:
    """Return about `size` nodes that stand in for these, from cells within classes of sigma that span `sigma_ratio`.

    A cell becomes a two-point Gauss rule in y, times another in the part of log sigma that y does not explain.
    """
    unequal = np.ptp(nodes.noise) > 0
    classes = np.round(np.log(nodes.noise) / (2 * np.log(sigma_ratio))).astype(np.int16)
    order, nodes_per_cell = (np.argsort(classes, kind="stable"), 4) if unequal else (slice(None), 2)
    y, noise, weight = nodes.y[order], nodes.noise[order], nodes.weight[order]
    starts = _cell_starts(y, noise, weight, classes[order], size / nodes_per_cell)
    if nodes_per_cell * len(starts) >= len(y):
        return nodes
    sizes, total = np.diff(starts, append=len(y)), np.add.reduceat(weight, starts)

    def average(values: Floats) -> Floats:
        return np.add.reduceat(weight * values, starts) / total

    def rule(offset: Floats, variance: Floats) -> tuple[Floats, Floats]:
        limit = MOST_SKEWNESS * variance**1.5
        midpoint = np.clip(average(offset * offset * offset), -limit, limit) / (2 * variance)
        lower, upper, *shares = two_point_rule(variance, midpoint)
        return np.array([lower, upper]), np.array(shares)

    mean, log_noise = average(y), average(np.log(noise))
    offset, rest = y - mean.repeat(sizes), np.log(noise) - log_noise.repeat(sizes)
    variance = average(offset**2) + TIED * np.exp(log_noise)
    blur = np.maximum(variance - SMOOTH_SD**2 * np.exp(log_noise), 0) / 2  # Added to y and to its noise alike.
    steps, shares = rule(offset, variance + blur)
    if unequal:
        slope = average(offset * rest) / (variance + blur)
        rest -= slope.repeat(sizes) * offset
        noise_steps, noise_shares = rule(rest, average(rest**2) + TIED)
        log_noise, shares = log_noise + slope * steps + noise_steps[:, None], shares * noise_shares[:, None]
    columns = np.broadcast_arrays(mean + steps, np.exp(log_noise) + blur, total * shares)
    return frame.nodes(*(column.flatten() for column in columns))


def _cell_starts(
    y: Floats, noise: Floats, weight: Floats, classes: NDArray[np.int16], cells: float
) -> NDArray[np.intp]:
    gaps = np.maximum(np.diff(y), 0) / np.sqrt(noise[1:])
    mass = np.minimum(weight[1:], weight[:-1])
    need = np.sqrt(gaps * mass)
    need = TAIL_SHARE * need / (need.sum() or 1) + (1 - TAIL_SHARE) * mass / weight.sum()
    finest, scale = gaps / FINEST_CELL, cells
    for _ in range(ROUNDS):
        steps = np.minimum(finest, scale * need)
        scale *= cells / max(steps.sum(), cells / MOST_GROWTH)
    steps[np.diff(classes) != 0] = 1
    return np.flatnonzero(np.diff(np.floor(np.cumsum(np.append(0, steps))), prepend=-1))
