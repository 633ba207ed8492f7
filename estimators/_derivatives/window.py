"""What one window of samples says about a derivative.

With f(c + ht) = Σ a_k P_k(t), the derivative is Σ a_k P_k^(n)(t) / h^n. Its first term is equation (5), and at t = 0
each further term raises the order of accuracy by two. The series is cut where its coefficients meet the noise
floor, much as in Aurentz and Trefethen, "Chopping a Chebyshev series".
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from estimators._numerics.compiled import compiled, compiled_fused, compiled_sums
from estimators.arguments import Floats

Records: TypeAlias = NDArray[Any]

COUNT = 64
HALF = COUNT // 2
TAIL = 10
"""Last coefficients, which measure the noise floor."""
TARGET_DEGREE = COUNT - TAIL - 4
GRID = 2.0**-12
"""Nodes are Gauss's, rounded to multiples of this, so that the points are exact even in float32."""
NODES = np.round(legendre.leggauss(COUNT)[0] / GRID) * GRID
PROBES = 8
MOST_STRETCH = 11.0
"""The logarithm of the most that a window grows in one step."""
TINY = float(np.finfo(np.float64).smallest_subnormal)

READING = np.dtype(
    [
        ("resolved", np.bool_),  # The series reaches the noise floor, and predicts the probes.
        ("defined", np.bool_),
        ("noisy", np.bool_),  # The floor is level, and well above rounding.
        ("degree", np.int64),  # Of the last term that stands well clear of the noise.
        ("value", np.float64),
        ("error", np.float64),
        ("nearby", np.float64),  # The size of the derivative around x, even if it crosses zero at x.
        ("size", np.float64),
        ("rescale", np.float64),  # The factor on the radius that promises the least error,
        ("gain", np.float64),  # and the factor by which the error should then fall.
    ],
    align=True,
)


def _transform() -> tuple[Floats, Floats]:
    """Return the matrix from values to coefficients, with rows of unit length so that noise keeps its size."""
    vandermonde = legendre.legvander(NODES.astype(np.longdouble), COUNT - 1)
    inverse = np.linalg.inv(vandermonde.astype(np.float64)).astype(np.longdouble)
    inverse += inverse @ (np.eye(COUNT) - vandermonde @ inverse)
    lengths = np.sqrt((inverse**2).sum(axis=1)).astype(np.float64)
    return (inverse / lengths[:, None]).astype(np.float64), lengths


TRANSFORM, LENGTHS = _transform()
FOLDED = np.array([TRANSFORM[parity::2, HALF:].T for parity in (0, 1)])
INVERSES = 1 / np.arange(1.0, COUNT + 1)


@compiled
def read_windows(
    values: Floats,
    windows: Records,
    active: Any,
    probes: Floats,
    probed: Floats,
    order: int,
    epsilon: float,
    readings: Records,
) -> None:
    """Fill in a READING for each row of values. `epsilon` is the precision in which f works."""
    series, weights, work = np.empty(COUNT), np.empty(COUNT), np.empty((3, COUNT))
    leniency, probe_leniency = epsilon ** (2 / 3), epsilon**0.8
    for row in range(len(values)):
        window, reading = windows[active[row]], readings[row]
        size, inner, spread = _sizes(values[row])
        reading.defined, position = math.isfinite(size), (window.x - window.centre) / window.radius
        if not reading.defined:
            reading.rescale = _clear_of_gaps(values[row], position)
            continue
        # Everything below is in units of a power of two near the size of f, so that no square overflows.
        unit = math.ldexp(0.5, max(math.frexp(size)[1], -1000))
        level, reading.size = values[row, HALF], size
        size, inner, spread = size / unit, inner / unit, spread / unit
        _expand(values[row], level, unit, series, work)
        least = max(epsilon * (size + inner) / 16, 4 * TINY / unit)
        degree, noise = _cut(series, least)
        rounding = 4 * max(epsilon * size, least) + min(2 * epsilon * abs(window.x) / window.radius, 0.01) * spread
        # A floor somewhat above one rounding passes too, if it is negligible beside the variation of f.
        allowed = max(rounding, min(1000 * rounding, leniency * spread), 4 * window.noise / unit)
        if noise > allowed:
            reading.rescale = _shrinkage(spread, noise, allowed)
            continue
        misfit = _misfit(series, degree, window, probes[window.index], probed[window.index], level, unit, work)
        if not misfit <= max(2 * rounding + 10 * noise, probe_leniency * spread, 16 * window.noise / unit):
            reading.rescale = 1 / 16
            continue
        # Faint terms long after the last clear one are most often noise. They count in the error, not in the value.
        clear = _last_clear_term(series, degree, noise)
        likely = min(degree, clear + 2 + clear // 6)
        rate = _decay_rate(series, likely, noise)
        value, slope = _differentiate(series, likely, position, order, weights)
        faint = 0.0
        for k in range(likely + 1, degree + 1):
            faint += series[k] * weights[k]
        value += 0.0 if order else level / unit
        doubt = max(noise, (misfit - 2 * rounding) / 4)
        # Derivatives at the end of a window lean far more on the last terms, so assume a slower decay there.
        error = abs(faint) + doubt * _amplification(weights, max(degree, order), rate * (1 - 0.6 * position**2))
        # A rounding of x or of a constant inside f is the same at every node, so no coefficient reveals it.
        error += epsilon * ((order + 2) / 2 * abs(value) + abs(slope * window.x / window.radius) / 2)
        # Dividing by a power of the radius directly could overflow.
        mantissa, exponent = math.frexp(window.radius)
        shift, factor = math.frexp(unit)[1] - 1 - order * exponent, mantissa**-order
        reading.value = math.ldexp(value * factor, shift)
        reading.error = max(math.ldexp(error * factor, shift), TINY)
        reading.nearby = math.ldexp(max(abs(value), abs(slope) / COUNT) * factor, shift)
        reading.resolved, reading.degree = True, clear
        reading.noisy = window.noise > 0 or (noise > 8 * rounding and degree < TARGET_DEGREE)
        growth = math.log2(size / inner) if inner > 0 and window.noise < rounding * unit else 0.0
        centre = abs(level) / unit + least * epsilon
        reading.rescale, reading.gain = _best_rescale(order, likely, rate, growth, max(size / centre, 1.0))


@compiled_sums
def _sizes(values: Floats) -> tuple[float, float, float]:
    """Return the mean of |f| over the window and over its inner half, and the mean departure from the middle."""
    outer = inner = spread = 0.0
    for j in range(COUNT):
        outer += abs(values[j]) / COUNT
        spread += abs(values[j] / COUNT - values[HALF] / COUNT)
    for j in range(COUNT // 3, COUNT - COUNT // 3):
        inner += abs(values[j]) * (1 / (COUNT - 2 * (COUNT // 3)))
    return outer, inner, spread


@compiled
def _clear_of_gaps(values: Floats, position: float) -> float:
    """Return a factor on the radius that leaves out every node where f has no value."""
    nearest = 1.0
    for j in range(COUNT):
        if not math.isfinite(values[j]):
            nearest = min(nearest, abs(NODES[j] - position))
    return max(0.7 * nearest, 1 / 64)


@compiled_fused
def _expand(values: Floats, level: float, unit: float, series: Floats, work: Floats) -> None:
    """Fill `series` with the coefficients of (f - level) / unit, by parity, which halves the work."""
    scale = 1 / unit
    for j in range(HALF):
        right, left = values[HALF + j] * scale - level * scale, values[HALF - 1 - j] * scale - level * scale
        work[0, j], work[1, j] = right + left, right - left
    for parity in range(2):
        for k in range(HALF):
            work[2, k] = 0.0
        for j in range(0, HALF, 4):  # Four nodes at a time keep the sums in registers.
            first, second, third, fourth = (
                work[parity, j],
                work[parity, j + 1],
                work[parity, j + 2],
                work[parity, j + 3],
            )
            for k in range(HALF):
                pair = FOLDED[parity, j, k] * first + FOLDED[parity, j + 1, k] * second
                work[2, k] += pair + FOLDED[parity, j + 2, k] * third + FOLDED[parity, j + 3, k] * fourth
        for k in range(HALF):
            series[2 * k + parity] = work[2, k]


@compiled
def _cut(series: Floats, least: float) -> tuple[int, float]:
    """Return the last degree that pays a price of six noise variances a term, and the noise beyond it."""
    dropped = 0.0
    for k in range(COUNT - TAIL, COUNT):
        dropped += series[k] ** 2
    penalty = 6 * max(dropped / TAIL, least**2)
    degree, residual, excess = COUNT - TAIL - 1, dropped, 0.0
    for k in range(COUNT - TAIL - 1, 0, -1):
        dropped += series[k] ** 2
        excess += series[k] ** 2 - penalty
        if excess <= 0:
            degree, residual, excess = k - 1, dropped, 0.0
    return degree, max(math.sqrt(residual / (COUNT - 1 - degree)), least)


@compiled
def _last_clear_term(series: Floats, degree: int, noise: float) -> int:
    while degree > 0 and abs(series[degree]) < 30 * noise:
        degree -= 1
    return degree


@compiled
def _shrinkage(spread: float, tail: float, floor: float) -> float:
    """Return the factor on the radius that would resolve f if a pole above x set the rate of decay."""
    rate = math.log(max(spread / tail, 2.0)) / (COUNT - TAIL)
    wanted = math.log(max(spread / floor, 2.0)) / (TARGET_DEGREE - TAIL)
    return min(max(math.sinh(rate) / math.sinh(wanted), 1 / 16), 0.7)


@compiled_fused
def _misfit(
    series: Floats, degree: int, window: Any, probes: Floats, probed: Floats, level: float, unit: float, work: Floats
) -> float:
    """Return the largest gap between the series and f at the probes inside the window, by Clenshaw's recurrence."""
    for j in range(PROBES):
        work[0, j], work[1, j], work[2, j] = (probes[j] - window.centre) / window.radius, 0.0, 0.0
    for k in range(degree, -1, -1):
        term, rise, fall = series[k] * LENGTHS[k], 2 - INVERSES[k], 1 - INVERSES[k + 1]
        for j in range(PROBES):
            work[1, j], work[2, j] = term - fall * work[2, j] + rise * work[0, j] * work[1, j], work[1, j]
    worst = 0.0
    for j in range(PROBES):
        if abs(work[0, j]) <= 1 + GRID and window.lower <= probes[j] <= window.upper:
            if not math.isfinite(probed[j]):
                return math.inf
            # The series itself is least certain at the ends of the window.
            worst = max(worst, abs((probed[j] - level) / unit - work[1, j]) / (1 + work[0, j] ** 8 * degree / 16))
    return worst


@compiled
def _decay_rate(series: Floats, degree: int, noise: float) -> float:
    """Return the fall in the logarithm of the coefficients for each degree, just before they meet the noise."""
    start = max(degree - 7, 1)
    height = max(abs(series[start]), abs(series[start + 1]), 2 * noise)
    return math.log(height / noise) / max(degree + 1 - start, 1)


@compiled_fused
def _differentiate(series: Floats, degree: int, position: float, order: int, weights: Floats) -> tuple[float, float]:
    """Return derivatives `order` and `order` + 1 of the series, and fill `weights` with each term's share."""
    previous, current, steeper_previous, steeper = 0.0, 1.0, 0.0, 0.0
    for k in range(order):
        weights[k] = 0.0
        current *= 2 * k + 1
    value = slope = 0.0
    for k in range(order, COUNT):
        weights[k] = current * LENGTHS[k]
        if k <= degree:
            value += series[k] * weights[k]
            slope += series[k] * LENGTHS[k] * steeper
        steeper_previous, steeper = steeper, steeper_previous + (2 * k + 1) * current
        inverse = INVERSES[k - order]
        previous, current = current, (2 * k + 1) * position * inverse * current - (k + order) * inverse * previous
    return value, slope


@compiled
def _amplification(weights: Floats, degree: int, rate: float) -> float:
    """Return the error for unit noise: five standard deviations, plus the terms that the noise floor hides."""
    variance = hidden = 0.0
    for k in range(degree + 1):
        variance += weights[k] ** 2
    height, ratio = 4.0, math.exp(-rate)
    for k in range(degree + 1, COUNT):
        hidden += height * abs(weights[k])
        if k > degree + 1:
            height *= ratio
            if height < 1e-9:
                break
    return 5 * math.sqrt(variance) + hidden


@compiled
def _best_rescale(order: int, degree: int, rate: float, growth: float, contrast: float) -> tuple[float, float]:
    """Return the best factor s on the radius, and the fall in the error that it promises.

    The error goes as noise × (degree / radius)^order. The noise goes as s^growth, down to 1 / contrast of what it is,
    and the degree as 1 / (1 - log(s) / rate).
    """
    power = order + 0.5
    if growth > power:
        stretch = max(-math.log(contrast) / growth, math.log(1 / 4))
    else:
        stretch = max(rate - power / max(power - 0.7 * growth, 0.1), math.log(1 / 2))
    if degree < 2:  # A straight line says nothing about the scale of f.
        stretch, rate = MOST_STRETCH, math.inf
    stretch = min(stretch, rate * (1 - degree / TARGET_DEGREE), MOST_STRETCH)
    noise_change = max(growth * stretch, -math.log(contrast)) if stretch < 0 else 0.7 * growth * stretch
    return math.exp(stretch), math.exp(order * stretch - noise_change + order * math.log1p(-stretch / rate))
