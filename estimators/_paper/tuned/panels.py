"""Lanczos derivatives of m̂, from adaptive Chebyshev panels of the tilted mean μ.

m̂ = y + (σ/a)²(μ − y) has near-steps in the gaps between observations, which a fixed rule would miss. But μ is
monotone and each panel samples both its ends, so a step always shows in the coefficients, and the panel is split.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from estimators._numerics.chebyshev import chebyshev_rule
from estimators._numerics.compiled import compiled, compiled_sums
from estimators._paper.tuned.tilted import Smoother, kde_rows, tilted_cumulants
from estimators.arguments import EPSILON, Floats

DEGREE = 24
_POINTS, _TO_COEFFICIENTS = chebyshev_rule(DEGREE)
_LOOSEST = 1e-11
_FAR_MISS = 1e5
# Nearby queries share panels, up to this many windows apart; offsets within a group then keep their digits.
_GROUP_SPAN = 32
# The share of max(σ^k, |κ̂_k|) that the panels' error may take.
_BUDGET = 1e-9

# A panel is a row: its ends; μ at its left end, as a base and an offset; its error and the coefficients of μ's rise,
# both in bandwidths; then that rise at the Gauss nodes.
LOW, HIGH, MEAN_BASE, MEAN_OFFSET, ERROR, SERIES = range(6)
AT_NODES = SERIES + DEGREE + 1


class Rule(NamedTuple):
    nodes: Floats
    weights: Floats


@cache
def gauss_rule(order: int) -> Rule:
    """Return a rule that is exact for a panel times P_(order−1), with a length that suits vector instructions."""
    return Rule(*leggauss(8 * math.ceil((DEGREE + order) / 16)))


@compiled
def lanczos_rows(smoother: Smoother, steps: Floats, rule: Rule, base: Floats, offset: Floats, out: Floats) -> None:
    """Write κ̂_1 − y, κ̂_2, … by equation (7) at each y = base + offset, which must ascend, to a row of `out`."""
    bandwidth, sigma = smoother.bandwidth, smoother.sigma
    gain, margin, tolerance = (sigma / bandwidth) ** 2, bandwidth / 1024, _LOOSEST
    # factors[k] takes an integral of μ, in bandwidths, to κ̂_(k+1)/σ^(k+1).
    factors, constant = np.empty(len(steps)), 0.5
    for k in range(len(steps)):
        constant *= 2 * k + 1
        factors[k] = constant * (sigma / bandwidth) * (sigma / steps[k]) ** k
        margin, tolerance = max(margin, 1.01 * steps[k]), min(tolerance, _BUDGET / (4 * factors[k]))
    scratch, start = np.empty((3, len(rule.nodes))), 0
    while start < len(base):
        origin, stop, last = base[start], start + 1, offset[start]
        while stop < len(base):
            following = (base[stop] - origin) + offset[stop]
            if following - last > 2 * margin + bandwidth or following > _GROUP_SPAN * max(margin, bandwidth):
                break
            stop, last = stop + 1, max(last, following)
        panels, home = _resolve(smoother, rule, tolerance, origin, offset[start] - margin, last + margin), 0
        for i in range(start, stop):
            y, unit = (base[i] - origin) + offset[i], 1.0
            while panels[home, HIGH] < y:
                home += 1
            for k in range(len(steps)):
                integral, error = _integrate(panels, home, y, steps[k], k, bandwidth, rule, scratch)
                value, error, unit = factors[k] * integral + (1 - gain) * (k == 1), factors[k] * error, unit * sigma
                if k > 0 and not error < _BUDGET * max(1.0, abs(value)):
                    # A short window cancels. The other form does not, but it can miss a step, so the two must agree.
                    average = _average_derivative(smoother, base[i], offset[i], steps[k], k, rule) / unit
                    value = value if abs(average - value) > 2 * error else average
                out[i, k] = value * unit
            out[i, 0] += gain * ((panels[home, MEAN_BASE] - base[i]) + (panels[home, MEAN_OFFSET] - offset[i]))
        start = stop


@compiled
def _resolve(smoother: Smoother, rule: Rule, tolerance: float, origin: float, low: float, high: float) -> Floats:
    """Return ascending panels that cover origin + [low, high], each as wide as the decay of its series allows."""
    panels, count = np.empty((16, AT_NODES + len(rule.nodes))), 0
    ends, width = [high], math.inf
    while ends:
        if count == len(panels):
            panels = np.concatenate((panels, panels))
        panel = panels[count]
        panel[LOW], panel[HIGH] = low, ends[-1] if ends[-1] - low < 1.1 * width else low + width
        excess, width = _interpolate(smoother, tolerance, origin, panel), panel[HIGH] - low
        # Once the series converges, its tail goes roughly as the width to the power DEGREE.
        growth = 0.9 * excess ** (-1 / DEGREE)
        if excess > _FAR_MISS:
            ends.append(low + width / 2)
        elif excess > 1:
            width *= 0.9 * growth
        else:
            _evaluate(panel, 0.0, 1.0, rule.nodes, panel[AT_NODES:])
            count, low, width = count + 1, panel[HIGH], width * max(growth, 1.0)
            if low == ends[-1]:
                ends.pop()
    return panels[:count]


@compiled
def _interpolate(smoother: Smoother, tolerance: float, origin: float, panel: Floats) -> float:
    """Fill in a panel whose ends are set. Return the tail of its series over what is allowed."""
    bandwidth, low, half = smoother.bandwidth, panel[LOW], (panel[HIGH] - panel[LOW]) / 2
    mean, series, rise = np.empty(1), panel[SERIES:AT_NODES], 0.0
    for j in range(DEGREE + 1):
        mean_base, mean_offset, _ = tilted_cumulants(smoother, origin, low + half * (1 + _POINTS[j]), mean)
        if j == 0:
            panel[MEAN_BASE], panel[MEAN_OFFSET] = mean_base, mean_offset
        rise = ((mean_base - panel[MEAN_BASE]) + (mean_offset - panel[MEAN_OFFSET])) / bandwidth
        for k in range(DEGREE + 1):
            series[k] = series[k] + _TO_COEFFICIENTS[k, j] * rise if j else 0.0
    tail = max(abs(series[DEGREE]), abs(series[DEGREE - 1]), abs(series[DEGREE - 2]))
    # Points are rounded, which blurs a steep μ. A step narrower than that blur ends the bisection.
    blur = EPSILON * (abs(low) + 2 * half + bandwidth) * abs(rise) / half
    rounding = EPSILON * (1 + abs(rise))
    panel[ERROR] = tail + blur + rounding
    allowed = max(tolerance, 16 * rounding) + 2 * blur
    # A tail that is all rounding says nothing of the decay, so report a wide margin.
    return tail / allowed if tail > rounding + blur / 8 else 2.0**-DEGREE


@compiled_sums
def _evaluate(panel: Floats, centre: float, scale: float, nodes: Floats, out: Floats) -> None:
    """Sum the panel's series at centre + scale·nodes, by Clenshaw's recurrence."""
    for g in range(len(nodes)):
        x, current, previous = centre + scale * nodes[g], 0.0, 0.0
        for k in range(DEGREE):
            current, previous = 2 * x * current + (panel[SERIES + DEGREE - k] - previous), current
        out[g] = x * current + (panel[SERIES] - previous)


@compiled
def _integrate(
    panels: Floats, home: int, y: float, step: float, order: int, bandwidth: float, rule: Rule, scratch: Floats
) -> tuple[float, float]:
    """Return ∫ P_order(t) (μ(y + step·t) − μ at the home panel's left end) dt, in bandwidths, and its error."""
    index, integral, error = home, 0.0, 0.0
    while index > 0 and panels[index, LOW] - y > -step:
        index -= 1
    while index < len(panels) and panels[index, LOW] - y < step:
        panel = panels[index]
        low, high = max(-1.0, (panel[LOW] - y) / step), min(1.0, (panel[HIGH] - y) / step)
        middle, half, rise = (low + high) / 2, (high - low) / 2, panel[AT_NODES:]
        if low == -1 or high == 1:
            radius, rise = (panel[HIGH] - panel[LOW]) / 2, scratch[0]
            _evaluate(panel, ((y - panel[LOW]) + step * middle) / radius - 1, step * half / radius, rule.nodes, rise)
        lift = (panel[MEAN_BASE] - panels[home, MEAN_BASE]) + (panel[MEAN_OFFSET] - panels[home, MEAN_OFFSET])
        integral += half * _legendre_sum(rise, lift / bandwidth, middle, half, order, rule, scratch)
        error += 2 * half * (panel[ERROR] + EPSILON * abs(lift) / bandwidth)
        index += 1
    return integral, error


@compiled_sums
def _legendre_sum(
    rise: Floats, lift: float, middle: float, half: float, order: int, rule: Rule, scratch: Floats
) -> float:
    nodes, weights, total = rule.nodes, rule.weights, 0.0
    for g in range(len(nodes)):
        scratch[1, g], scratch[2, g] = weights[g] * (rise[g] + lift), 0.0
    for k in range(order):
        keep = k / (k + 1)
        for g in range(len(nodes)):
            following = (1 + keep) * (middle + half * nodes[g]) * scratch[1, g] - keep * scratch[2, g]
            scratch[1, g], scratch[2, g] = following, scratch[1, g]
    for g in range(len(nodes)):
        total += scratch[1, g]
    return total


@compiled
def _average_derivative(smoother: Smoother, base: float, offset: float, step: float, order: int, rule: Rule) -> float:
    """Use Rodrigues' formula: D_h^(k) m̂ is the mean of m̂^(k)(y + ht) under a density ∝ (1 − t²)^k."""
    count = len(rule.nodes)
    bases, offsets, rows = np.empty(count), np.empty(count), np.empty((count, order + 2))
    for g in range(count):
        bases[g], offsets[g] = base, offset + step * rule.nodes[g]
    kde_rows(smoother, bases, offsets, rows)
    total = mass = 0.0
    for g in range(count):
        weight = rule.weights[g] * (1 - rule.nodes[g] ** 2) ** order
        total, mass = total + weight * rows[g, order + 1], mass + weight
    return total / mass
