"""Lanczos derivatives of m̂, from adaptive Chebyshev panels of the tilted mean μ.

m̂ = y + (σ/a)²(μ − y) has near-steps in the gaps between observations, which a fixed rule would miss. But μ is
monotone and each panel samples both its ends, so a step always shows in the coefficients, and the panel is split.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from estimators._compiled import compiled, compiled_sums
from estimators._density.chebyshev import chebyshev_rule
from estimators._density.tilted import Smoother, kde_rows, tilted_cumulants
from estimators._validate import Floats

DEGREE = 24
_POINTS, _TO_COEFFICIENTS = chebyshev_rule(DEGREE)
_EPSILON = float(np.finfo(np.float64).eps)
_TOLERANCE = 16 * _EPSILON
# Nearby queries share panels, up to this many windows apart; offsets within a group then keep their digits.
_GROUP_SPAN = 32
# The share of max(σ^k, |κ̂_k|) that rounding may take before the other form of the integral is tried.
_ROUNDING_BUDGET = 1e-9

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
    gain, margin = (sigma / bandwidth) ** 2, bandwidth / 1024
    for step in steps:
        margin = max(margin, step)
    scratch, start = np.empty((4, len(rule.nodes))), 0
    while start < len(base):
        origin, stop, last = base[start], start + 1, offset[start]
        while stop < len(base):
            following = (base[stop] - origin) + offset[stop]
            if following - last > 2 * margin + bandwidth or following > _GROUP_SPAN * max(margin, bandwidth):
                break
            stop, last = stop + 1, max(last, following)
        panels = _resolve(smoother, len(steps), rule, origin, offset[start] - 1.01 * margin, last + 1.01 * margin)
        home = 0
        for i in range(start, stop):
            y = (base[i] - origin) + offset[i]
            while panels[home, HIGH] < y:
                home += 1
            integral, _ = _integrate(panels, home, y, steps[0], 0, bandwidth, rule, scratch)
            level = (panels[home, MEAN_BASE] - base[i]) + (panels[home, MEAN_OFFSET] - offset[i])
            out[i, 0] = gain * (level + bandwidth * integral / 2)
            constant, unit = 0.5, sigma
            for k in range(1, len(steps)):
                constant, unit = constant * (2 * k + 1), unit * sigma
                integral, error = _integrate(panels, home, y, steps[k], k, bandwidth, rule, scratch)
                factor = constant * unit * (sigma / bandwidth) * (sigma / steps[k]) ** k
                value = factor * integral + (unit * (1 - gain) if k == 1 else 0.0)
                if not factor * error < _ROUNDING_BUDGET * max(unit, abs(value)):
                    # A short window cancels. The other form does not, but it can miss a step, so the two must agree.
                    average = _average_derivative(smoother, base[i], offset[i], steps[k], k, constant, rule)
                    value = value if abs(average - value) > 2 * factor * error else average
                out[i, k] = value
        start = stop


@compiled
def _resolve(smoother: Smoother, order: int, rule: Rule, origin: float, low: float, high: float) -> Floats:
    """Return ascending panels that cover origin + [low, high], each bisected until its series has decayed."""
    bandwidth, columns = smoother.bandwidth, AT_NODES + len(rule.nodes)
    panels, count, ends = np.empty((16, columns)), 0, [high]
    rise, mean = np.zeros(DEGREE + 1), np.empty(1)
    while ends:
        if count == len(panels):
            panels = np.concatenate((panels, panels))
        panel, high = panels[count], ends[-1]
        half = (high - low) / 2
        first_base, first_offset, _ = tilted_cumulants(smoother, origin, low, order, mean)
        for j in range(DEGREE, 0, -1):
            mean_base, mean_offset, _ = tilted_cumulants(smoother, origin, low + half * (1 + _POINTS[j]), order, mean)
            rise[j] = ((mean_base - first_base) + (mean_offset - first_offset)) / bandwidth
        for k in range(DEGREE + 1):
            panel[SERIES + k] = 0.0
            for j in range(DEGREE + 1):
                panel[SERIES + k] += _TO_COEFFICIENTS[k, j] * rise[j]
        tail = max(abs(panel[AT_NODES - 1]), abs(panel[AT_NODES - 2]), abs(panel[AT_NODES - 3]))
        # Points are rounded, which blurs a steep μ. A step narrower than that blur ends the bisection.
        blur = _EPSILON * (max(abs(low), abs(high)) + bandwidth) * abs(rise[DEGREE]) / half
        if tail > _TOLERANCE * (1 + abs(rise[DEGREE])) + 2 * blur:
            ends.append(low + half)
            continue
        panel[LOW], panel[HIGH], panel[MEAN_BASE], panel[MEAN_OFFSET] = low, high, first_base, first_offset
        panel[ERROR] = tail + blur + _EPSILON * (1 + abs(rise[DEGREE]))
        _evaluate(panel, 0.0, 1.0, rule.nodes, panel[AT_NODES:])
        count, low = count + 1, ends.pop()
    return panels[:count]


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
    """Return ∫ P_order(t) (μ(y + step·t) − μ at the home panel's left end) dt, in bandwidths, and a bound on its error."""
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
        error += 2 * half * (panel[ERROR] + _EPSILON * abs(lift) / bandwidth)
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
def _average_derivative(
    smoother: Smoother, base: float, offset: float, step: float, order: int, constant: float, rule: Rule
) -> float:
    """Use Rodrigues' formula: D_h^(k) m̂ is the mean of m̂^(k)(y + ht) under the density c_k (1 − t²)^k / (2^k k!)."""
    count = len(rule.nodes)
    bases, offsets, rows = np.empty(count), np.empty(count), np.empty((count, order + 2))
    for g in range(count):
        bases[g], offsets[g] = base, offset + step * rule.nodes[g]
    kde_rows(smoother, bases, offsets, rows)
    total = 0.0
    for g in range(count):
        total += rule.weights[g] * ((1 - rule.nodes[g] ** 2) / 2) ** order * rows[g, order + 1]
    return constant * total / math.gamma(order + 1)
