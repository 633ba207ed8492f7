"""Compiled loops for the distribution function, the quantiles and the draws of a tilted Gaussian mixture.

Each loop takes the `components` as rows of log weights, means and variances, with the means in increasing order.
Only lower tails are computed, and as sums of positive terms. Upper tails are lower tails of the mirrored mixture.
"""

import math

import numpy as np

from estimators._mixture.kernel import (
    CENTRES,
    LOG_SQRT_TWO_PI,
    SCRATCH_ROWS,
    VARIANCES,
    WEIGHTS,
    exponentiate,
    marginal_scales,
    tilt,
)
from estimators._mixture.mills import scaled_tail
from estimators._numerics.compiled import compiled, compiled_in_place
from estimators._numerics.subroutine import inlined, subroutine
from estimators.arguments import Floats

# The rows of a law: each component's weight, centre, sd and log weight; the last sigma and its scales; working space.
_WEIGHT, _CENTRE, _SD, _LOG_WEIGHT, _NOISE, _SCALES, _SCRATCH = 0, 1, 2, 3, 4, 5, 7
_ROWS = _SCRATCH + SCRATCH_ROWS
LOG_CDF, QUANTILE, MARGINAL_LOG_CDF, OBSERVATION = range(4)  # The tasks of `tail_rows`.
_ROOT_STEPS, _SECANT_STEPS = 200, 30


def new_law(count: int) -> Floats:
    """Return working space for a mixture of this many components."""
    return np.full((_ROWS, count), math.nan)


@subroutine()
def _condition(components: Floats, y: float, sigma: float, law: Floats) -> None:
    """Put the posterior of X given Y = y in `law`."""
    log_weights, means, variances = components[0], components[1], components[2]
    count, scales, scratch = len(means), law[_SCALES:_SCRATCH], law[_SCRATCH:]
    if sigma == 0 or sigma * sigma == math.inf:
        for j in range(count):
            law[_WEIGHT, j], law[_LOG_WEIGHT, j] = math.exp(log_weights[j]), log_weights[j]
            law[_CENTRE, j] = y if sigma == 0 else means[j]
            law[_SD, j] = 0.0 if sigma == 0 else math.sqrt(variances[j])
        return
    if law[_NOISE, 0] != sigma:
        law[_NOISE, 0] = sigma
        marginal_scales(log_weights, variances, sigma, scales)
    origin, level = tilt(means, variances, scales, y, sigma, scratch)
    total = 0.0
    for j in range(count):
        total += scratch[WEIGHTS, j]
    log_density = level + math.log(total) + LOG_SQRT_TWO_PI
    for j in range(count):
        law[_WEIGHT, j] = scratch[WEIGHTS, j] / total
        law[_SD, j] = math.sqrt(scratch[VARIANCES, j])
        law[_CENTRE, j] = origin + scratch[CENTRES, j] if variances[j] > 0 else means[j]
        score = (y - means[j]) * scales[0, j]
        law[_LOG_WEIGHT, j] = scales[1, j] - score * score / 2 - log_density
    if log_density < -1000:  # So far from the prior, that difference has lost digits which the weights keep.
        for j in range(count):
            weight = law[_WEIGHT, j]
            law[_LOG_WEIGHT, j] = math.log(weight) if weight > 0 else min(-750.0, law[_LOG_WEIGHT, j])


@subroutine("contract", "reassoc")
def _log_cdf(law: Floats, x: float) -> float:
    """Return log P(X ≤ x), which stays finite and accurate where the probability underflows."""
    centres, sds, log_weights, count = law[_CENTRE], law[_SD], law[_LOG_WEIGHT], law.shape[1]
    depths, bounds, gaussians = law[_SCRATCH], law[_SCRATCH + 1], law[_SCRATCH + 2]
    for j in range(count):
        depths[j] = (centres[j] - x) / sds[j] if sds[j] > 0 else math.inf if centres[j] > x else -math.inf
    for j in range(count):
        gaussians[j] = -depths[j] * depths[j] / 2
        bounds[j] = log_weights[j] + (gaussians[j] if depths[j] > 0 else 0.0)
    peak = -math.inf
    for j in range(count):
        peak = bounds[j] if bounds[j] > peak else peak
    if peak == -math.inf:
        return peak
    for j in range(count):
        bounds[j] -= peak
    exponentiate(bounds, count)
    exponentiate(gaussians, count)
    total = 0.0
    for j in range(count):
        tail = scaled_tail(depths[j])
        beyond = 1 - gaussians[j] * tail
        total += bounds[j] * (tail if depths[j] > 0 else beyond)
    return min(peak + math.log(total), 0.0)


@subroutine("contract", "reassoc")
def _smooth_part(law: Floats, count: int, x: float) -> tuple[float, float]:
    """Return the mass up to x, and the density at x, of the first `count` components, none of them an atom."""
    weights, centres, sds = law[_WEIGHT], law[_CENTRE], law[_SD]
    depths, gaussians = law[_LOG_WEIGHT], law[_SCRATCH + 2]
    for j in range(count):
        depths[j] = (centres[j] - x) / sds[j]
        gaussians[j] = -depths[j] * depths[j] / 2
    exponentiate(gaussians, count)
    mass = density = 0.0
    for j in range(count):
        tail = gaussians[j] * scaled_tail(depths[j])
        mass += weights[j] * (tail if depths[j] > 0 else 1 - tail)
        density += weights[j] * gaussians[j] / sds[j]
    return mass, density * math.exp(-LOG_SQRT_TWO_PI)


@subroutine()
def _quantile(law: Floats, probability: float) -> float:
    """Return the least x with P(X ≤ x) ≥ probability, for a probability from 1e-17 to 1/2. This overwrites `law`."""
    atoms, masses = law[_SCRATCH], law[_SCRATCH + 1]
    count = atom_count = int(np.int64(0))  # For a literal 0, Numba would compile every callee twice.
    atom_mass = smooth_mass = 0.0
    for j in range(law.shape[1]):
        if law[_WEIGHT, j] < 1e-17 * probability:
            continue
        if law[_SD, j] > 0:
            for row in range(_SD + 1):
                law[row, count] = law[row, j]
            smooth_mass += law[_WEIGHT, j]
            count += 1
        else:
            atom_mass += law[_WEIGHT, j]
            atoms[atom_count], masses[atom_count] = law[_CENTRE, j], atom_mass
            atom_count += 1

    # Find the first atom at which the probability is reached: the answer is that atom, or lies in the gap before it.
    first, last, smooth_before = 0, atom_count, smooth_mass
    while first < last:
        middle = (first + last) // 2
        mass = _smooth_part(law, count, atoms[middle])[0]
        if mass + masses[middle] >= probability:
            last, smooth_before = middle, mass
        else:
            first = middle + 1
    wanted = probability - (masses[first - 1] if first else 0.0)
    if first < atom_count and smooth_before <= wanted:
        return float(atoms[first])

    lower, upper, x = math.inf, -math.inf, 0.0
    score = min(max(math.log(wanted / max(smooth_mass - wanted, 1e-300)) / 1.87, -6.0), 6.0)  # Near Φ⁻¹.
    for j in range(count):
        lower = min(lower, law[_CENTRE, j] - 13 * law[_SD, j])
        upper = max(upper, law[_CENTRE, j] + 9 * law[_SD, j])
        x += law[_WEIGHT, j] / smooth_mass * (law[_CENTRE, j] + score * law[_SD, j])
    lower = max(lower, atoms[first - 1]) if first else lower
    upper = min(upper, atoms[first]) if first < atom_count else upper
    miss = math.inf
    for _ in range(_ROOT_STEPS):
        if not lower < x < upper:
            x = (lower + upper) / 2
            if not lower < x < upper:
                break
        mass, density = _smooth_part(law, count, x)
        before, miss = abs(miss), math.log(mass / wanted)
        if abs(miss) < 1e-12:
            return x
        lower, upper = (x, upper) if miss < 0 else (lower, x)
        # Newton's step on the logarithm, unless the last step gained too little: then bisect.
        x = x - miss * mass / density if abs(miss) < 0.75 * before else lower
    return upper


@inlined
def _observation(
    components: Floats, x: float, sigma: float, probability: float, guess: float, slope: float, law: Floats
) -> tuple[float, float]:
    """Return the y at which P(X ≤ x | y) is the probability, or NaN, and the last slope of the secant method.

    It runs on √(−2 log P), which rises with y and is nearly straight. The guess and the slope may be NaN.
    """
    y, target = x if math.isnan(guess) else guess, math.sqrt(-2 * math.log(probability))
    lower, upper, last_y, last_miss, reach = -math.inf, math.inf, math.nan, math.nan, 2 * sigma
    for _ in range(_SECANT_STEPS):
        _condition(components, y, sigma, law)
        miss = math.sqrt(-2 * _log_cdf(law, x)) - target
        lower, upper = (y, upper) if miss < 0 else (lower, y)
        if not math.isnan(last_y):
            slope = (miss - last_miss) / (y - last_y)
        step = -miss / slope
        if (abs(miss) < 1e-9 and not abs(step) >= 1e-9 * sigma) or upper - lower <= 1e-9 * sigma + 1e-15 * abs(y):
            return y, slope
        last_y, last_miss = y, miss
        if lower < y + step < upper and abs(step) <= reach:
            y += step
        elif upper - lower < math.inf:
            y = (lower + upper) / 2
        else:
            y, reach = y - math.copysign(reach, miss), 2 * reach
    return math.nan, slope


@compiled_in_place()
def tail_rows(task: int, components: Floats, at: Floats, sigma: Floats, law: Floats, values: Floats) -> None:
    """Replace each row's value by the answer to the task. One loop serves them all, so that Numba compiles it once.

    LOG_CDF takes x to log P(X ≤ x | y), QUANTILE takes a probability to that quantile of X given y, and
    MARGINAL_LOG_CDF gives log P(Y ≤ y); for these, `at` is y. OBSERVATION takes a probability to the y at which
    P(X ≤ at | y) is that probability, or to NaN.
    """
    y = slope = math.nan
    for i in range(len(at)):
        if task == OBSERVATION:  # Each row starts from the last.
            y, slope = _observation(components, at[i], sigma[i], values[i], y, slope, law)
            values[i] = y
        elif task == MARGINAL_LOG_CDF:
            for j in range(law.shape[1]):
                law[_LOG_WEIGHT, j], law[_CENTRE, j] = components[0, j], components[1, j]
                law[_SD, j] = math.sqrt(components[2, j] + sigma[i] * sigma[i])
            values[i] = _log_cdf(law, at[i])
        else:
            _condition(components, at[i], sigma[i], law)
            values[i] = _log_cdf(law, values[i]) if task == LOG_CDF else _quantile(law, values[i])


@compiled
def draw_rows(components: Floats, y: Floats, sigma: Floats, law: Floats, uniforms: Floats, scores: Floats) -> None:
    """Turn each row of standard normal `scores` into draws of X given y. The uniform draws choose the components."""
    cumulative = law[_WEIGHT]
    for i in range(len(y)):
        if i == 0 or y[i] != y[i - 1] or sigma[i] != sigma[i - 1]:
            _condition(components, y[i], sigma[i], law)
            for j in range(1, len(cumulative)):
                cumulative[j] += cumulative[j - 1]
        for draw in range(scores.shape[1]):
            chosen = np.searchsorted(cumulative, (1 - uniforms[i, draw]) * cumulative[-1])
            scores[i, draw] = law[_CENTRE, chosen] + law[_SD, chosen] * scores[i, draw]
