"""Equation (7) in float64: the integral of μ against P_k over each window, by Gauss' rule on each panel."""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import leggauss

from estimators import limits
from estimators._numerics.compiled import compiled
from estimators._numerics.lanes import LANES, filled, load, store, total
from estimators._numerics.subroutine import inlined, subroutine
from estimators._paper.tuned.panels import (
    AT_NODES,
    HIGH,
    LOW,
    NOISE,
    PIVOT_BASE,
    PIVOT_OFFSET,
    TAIL,
    TAIL_SHARE,
    VARIES,
    Accuracy,
    cover,
    series_at,
)
from estimators._paper.tuned.tilted import FIRST_SCRATCH, SCRATCH_ROWS, Smoother, kde_rows
from estimators.arguments import EPSILON, Floats

NODES, WEIGHTS = range(2)
"""The rows of a Gauss rule."""

_BUDGET = 2e-9
"""The share of max(σ^k, |κ̂_k|) that the panels' estimated error may take."""
_LOOSEST = 1e-10
_GROUP_SPAN = 64
"""Nearby queries share panels, up to this many windows apart; offsets within a group then keep their digits."""
_FIRST_PANELS = 256
_KEPT = np.arange(limits.ORDER) / np.arange(1, limits.ORDER + 1)
"""P_(k+1) = (1 + c)·t·P_k − c·P_(k−1), where c is entry k."""


@cache
def gauss_rule(order: int) -> Floats:
    """Return a rule that is exact for P_(order−1) times a panel, but for the last terms, which are negligible."""
    return np.array(leggauss(LANES if order <= 4 else 2 * LANES))


@compiled
def lanczos_rows(smoother: Smoother, steps: Floats, rule: Floats, base: Floats, offset: Floats, out: Floats) -> None:
    """Write κ̂_1 − y, κ̂_2, … by equation (7) at each y = base + offset, which must ascend, to a row of `out`."""
    bandwidth, sigma = smoother.bandwidth, smoother.sigma
    # factors[k] takes an integral of μ, in bandwidths, to κ̂_(k+1)/σ^(k+1).
    factors, constant, margin, accuracy = np.empty(len(steps)), 0.5, bandwidth / 1024, Accuracy(_LOOSEST, _LOOSEST)
    for k in range(len(steps)):
        constant *= 2 * k + 1
        factors[k] = constant * (sigma / bandwidth) * (sigma / steps[k]) ** k
        # A window takes in about h/a panels, and each counts for a/h of it.
        allowed, margin = _BUDGET / (4 * factors[k]), max(margin, 1.01 * steps[k])
        accuracy = Accuracy(
            min(accuracy.value, allowed), min(accuracy.integral, allowed * min(steps[k] / bandwidth, 1))
        )

    scratch, panels = np.empty((SCRATCH_ROWS, FIRST_SCRATCH)), np.empty((_FIRST_PANELS, AT_NODES + rule.shape[1]))
    errors, start = np.empty(out.shape), 0
    while start < len(base):
        stop, last = _group(base, offset, start, margin, bandwidth)
        beyond = margin + 4 * EPSILON * abs(last)
        count = cover(smoother, accuracy, base[start], offset[start] - beyond, last + beyond, scratch, panels)
        if count == 0:
            scratch = np.empty((SCRATCH_ROWS, 4 * scratch.shape[1]))
        elif count < 0:
            panels = np.empty((4 * len(panels), panels.shape[1]))
        else:
            group = slice(start, stop)
            _integrals(panels[:count], steps, rule, bandwidth, base[group], offset[group], out[group], errors[group])
            start = stop

    for i in range(len(base)):
        out[i, 0], unit = out[i, 0] * factors[0] * sigma, sigma
        for k in range(1, len(steps)):
            value = factors[k] * out[i, k] + (1 - (sigma / bandwidth) ** 2) * (k == 1)
            error, unit = factors[k] * errors[i, k], unit * sigma
            if not error < _BUDGET * max(1.0, abs(value)):
                # A short window cancels. The other form does not, but it can miss a step, so the two must agree.
                average = _average_derivative(smoother, base[i], offset[i], steps[k], k, rule) / unit
                value = value if abs(average - value) > 4 * error else average
            out[i, k] = value * unit


@subroutine()
def _group(base: Floats, offset: Floats, start: int, margin: float, bandwidth: float) -> tuple[int, float]:
    """Return the end of the queries that share panels with the one at `start`, and the last's offset from its base."""
    stop, last = start + 1, offset[start]
    while stop < len(base):
        following = (base[stop] - base[start]) + offset[stop]
        if following - last > 2 * margin + bandwidth or following > _GROUP_SPAN * max(margin, bandwidth):
            break
        stop, last = stop + 1, max(last, following)
    return stop, last


@subroutine("contract")
def _integrals(
    panels: Floats,
    steps: Floats,
    rule: Floats,
    bandwidth: float,
    base: Floats,
    offset: Floats,
    out: Floats,
    errors: Floats,
) -> None:
    """Write ∫ P_k(t) (μ(y + h·t) − y) dt in bandwidths, and its error, for each y = base + offset of one group."""
    for index in range(len(panels)):
        for g in range(0, rule.shape[1], LANES):
            rise = series_at(panels, index, load(rule, NODES, g)) if panels[index, VARIES] else filled(0.0)
            store(panels, index, AT_NODES + g, rise)
    home = 0
    for i in range(len(base)):
        y = (base[i] - base[0]) + offset[i]
        while panels[home, HIGH] < y:
            home += 1
        for k in range(len(steps)):
            out[i, k], errors[i, k] = _integral(panels, home, y, steps[k], k, bandwidth, rule)
        # P_k annihilates a constant unless k = 0.
        out[i, 0] += 2 * ((panels[home, PIVOT_BASE] - base[i]) + (panels[home, PIVOT_OFFSET] - offset[i])) / bandwidth


@inlined
def _integral(
    panels: Floats, home: int, y: float, step: float, order: int, bandwidth: float, rule: Floats
) -> tuple[float, float]:
    """Measure μ from the home panel's pivot, which keeps its digits."""
    first, sums, error, per_step, per_bandwidth = home, filled(0.0), 0.0, 1 / step, 1 / bandwidth
    while first > 0 and panels[first, LOW] - y > -step:
        first -= 1
    pivot_base, pivot_offset = panels[home, PIVOT_BASE], panels[home, PIVOT_OFFSET]
    for index in range(np.uint64(first), np.uint64(len(panels))):
        left, right = panels[index, LOW] - y, panels[index, HIGH] - y
        if left >= step:
            break
        lift = (panels[index, PIVOT_BASE] - pivot_base) + (panels[index, PIVOT_OFFSET] - pivot_offset)
        low, high, lift = max(left, -step), min(right, step), lift * per_bandwidth
        if high <= low or not (lift or panels[index, VARIES] or panels[index, NOISE]):
            continue
        middle, half, radius = (low + high) / 2, (high - low) / 2, (panels[index, HIGH] - panels[index, LOW]) / 2
        is_cut = panels[index, VARIES] and (left < low or high < right)
        for g in range(0, rule.shape[1], LANES):
            at = middle + half * load(rule, NODES, g)
            rise = (
                series_at(panels, index, (at - left) * (1 / radius) - 1)
                if is_cut
                else load(panels, index, AT_NODES + g)
            )
            t, term, before = at * per_step, (rise + lift) * load(rule, WEIGHTS, g) * half, filled(0.0)
            for k in range(order):
                term, before = (1 + _KEPT[k]) * t * term - _KEPT[k] * before, term
            sums = sums + term
        error += 2 * half * (panels[index, NOISE] + EPSILON * abs(lift))
        error += panels[index, TAIL] * min(2 * half, TAIL_SHARE * radius)
    return total(sums) * per_step, error * per_step


@compiled
def _average_derivative(smoother: Smoother, base: float, offset: float, step: float, order: int, rule: Floats) -> float:
    """Use Rodrigues' formula: D_h^(k) m̂ is the mean of m̂^(k)(y + ht) under a density ∝ (1 − t²)^k."""
    count = rule.shape[1]
    bases, offsets, rows = np.empty(count), np.empty(count), np.empty((count, order + 2))
    for g in range(count):
        bases[g], offsets[g] = base, offset + step * rule[NODES, g]
    kde_rows(smoother, bases, offsets, rows)
    mean = mass = 0.0
    for g in range(count):
        weight = rule[WEIGHTS, g] * (1 - rule[NODES, g] ** 2) ** order
        mean, mass = mean + weight * rows[g, order + 1], mass + weight
    return mean / mass
