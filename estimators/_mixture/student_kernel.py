"""Compiled loops for a Gaussian mixture observed under Student noise.

σ·t_ν is N(0, σ²·e^−u), where e^u is χ²_ν/ν. The trapezoid rule in u makes that a finite mixture of noise levels, so
the posterior is again a Gaussian mixture, with a component for each level and each component of the prior.

At a residual of t·σ the integrand is exp(a·u − e^u·(ν + t²)/2), with a = (ν + 1)/2. A change of t only shifts it, so
one step gives the same relative error at every residual: twice its Fourier transform at 2π/step. Each loop takes
rows of (y, σ, ν, x), and a `depth`: that error, and what the ends of the rule cut off, are both about e^−depth.
"""

import math

import numpy as np

from estimators._mixture.kernel import CENTRES, LOG_SQRT_TWO_PI, VARIANCES, WEIGHTS, exponentiate, mixture_cumulants
from estimators._mixture.tail_kernel import _LOG_WEIGHT, _ROWS, _SD, _log_cdf, _quantile
from estimators._numerics.compiled import compiled, compiled_sums
from estimators.arguments import Floats

_UNDERFLOW = 700.0
_SDS_TO_UNDERFLOW, _SDS_OF_BULK = 40.0, 6.0


@compiled
def _peak(distance: float, df: float) -> float:
    """Return the u that best explains a residual of this many σ."""
    return math.log(df + 1) - 2 * math.log(math.hypot(math.sqrt(df), distance))


@compiled
def _left_reach(drop: float) -> float:
    """Bound the δ > 0 at which e^−δ − 1 + δ = drop."""
    return drop + min(1.0, math.sqrt(2 * drop))


@compiled
def _levels(prior: Floats, row: Floats, depth: float, order: int) -> tuple[float, float, int]:
    """Return the greatest u, the step and the count of a rule that serves `order` moments and the tail beyond x."""
    y, sigma, df, x = row[0], row[1], row[2], row[3]
    log_weights, means, variances = prior[0], prior[1], prior[2]
    nearest, farthest, surprise = math.inf, abs(x - y), math.inf
    for j in range(len(means)):
        distance, sd = abs(y - means[j]), math.sqrt(variances[j])
        nearest = min(nearest, max(distance - _SDS_TO_UNDERFLOW * sd, 0.0))
        farthest = max(farthest, distance + _SDS_OF_BULK * sd)
        surprise = min(surprise, distance * distance / (2 * (variances[j] + sigma * sigma)) - log_weights[j])
    shape, drop = (df + 1) / 2, 2 * depth / (df + 1)
    step = 2 * math.pi / (1.1 * math.hypot(math.sqrt(2 * shape * depth), 2 * depth / math.pi))
    top = _peak(nearest / sigma, df) + math.log(1 + drop + math.sqrt(2 * drop))
    # The rule ends once it has passed the farthest component, or once the noise is too unlikely to matter.
    passed = _peak(farthest / sigma, df) - _left_reach(drop)
    tail = min(shape * (_peak(0.0, df) - _peak((x - y) / sigma, df)), _UNDERFLOW)
    matters = depth + surprise + tail + (order + 1) * math.log1p(farthest / sigma)
    bottom = max(passed, _peak(0.0, df) - _left_reach(matters / shape))
    return top, step, max(1, int((top - bottom) / step) + 2)


@compiled_sums
def _condition(prior: Floats, row: Floats, top: float, step: float, law: Floats) -> float:
    """Fill the WEIGHTS, CENTRES and VARIANCES of `law`, a level at a time, and return the log density of Y."""
    y, log_sigma, half = row[0], math.log(row[1]), row[2] / 2
    log_weights, means, variances = prior[0], prior[1], prior[2]
    size, count = len(means), law.shape[1]
    weights, centres, spreads, factors = law[WEIGHTS], law[CENTRES], law[VARIANCES], law[_LOG_WEIGHT]
    for level in range(count // size):
        u, first = top - level * step, level * size
        noise, log_share = math.exp(min(2 * log_sigma - u, _UNDERFLOW)), half * (u - math.expm1(u))
        for j in range(size):
            at, precision, distance = np.uint64(first + j), 1 / (variances[j] + noise), y - means[j]
            gain = variances[j] * precision
            weights[at] = log_weights[j] + log_share - distance * distance * precision / 2
            centres[at] = y - noise * precision * distance if gain > 0.5 else means[j] + gain * distance
            spreads[at], factors[at] = gain * noise, math.sqrt(precision)
    peak, total = -math.inf, 0.0
    for j in range(count):
        peak = weights[j] if weights[j] > peak else peak
    for j in range(count):
        weights[j] -= peak
    exponentiate(weights, count)
    for j in range(count):
        weights[j] *= factors[j]
        total += weights[j]
    for j in range(count):
        weights[j] /= total
    constant: float = half * math.log(half) - half - math.lgamma(half) - LOG_SQRT_TWO_PI
    return peak + math.log(total * step) + constant


@compiled
def rules(prior: Floats, rows: Floats, depth: float, order: int, out: Floats) -> None:
    """Write each row's greatest u, step and number of levels."""
    for i in range(len(rows)):
        out[i, 0], out[i, 1], out[i, 2] = _levels(prior, rows[i], depth, order)


@compiled
def _law(space: Floats, count: int) -> Floats:
    return space[: _ROWS * count].reshape((_ROWS, count))


@compiled
def cumulant_rows(prior: Floats, rows: Floats, rule: Floats, space: Floats, out: Floats) -> None:
    """Write the log density of Y, and then the cumulants."""
    for i in range(len(rows)):
        law = _law(space, int(rule[i, 2]) * prior.shape[1])
        out[i, 0] = _condition(prior, rows[i], rule[i, 0], rule[i, 1], law)
        if out.shape[1] > 1:
            mixture_cumulants(law, law.shape[1], out[i, 1:])


@compiled
def share_rows(prior: Floats, rows: Floats, rule: Floats, space: Floats, out: Floats) -> None:
    """Write the posterior probability of each of the prior's components, and then of each level."""
    size = prior.shape[1]
    for i in range(len(rows)):
        law = _law(space, int(rule[i, 2]) * size)
        _condition(prior, rows[i], rule[i, 0], rule[i, 1], law)
        for level in range(int(rule[i, 2])):
            for j in range(size):
                out[i, j] += law[WEIGHTS, level * size + j]
                if out.shape[1] > size:
                    out[i, size + level] += law[WEIGHTS, level * size + j]


@compiled
def log_cdf_rows(prior: Floats, rows: Floats, rule: Floats, space: Floats, out: Floats) -> None:
    """Write log P(X ≤ x | y)."""
    for i in range(len(rows)):
        law = _law(space, int(rule[i, 2]) * prior.shape[1])
        _condition(prior, rows[i], rule[i, 0], rule[i, 1], law)
        for j in range(law.shape[1]):
            law[_LOG_WEIGHT, j], law[_SD, j] = math.log(law[WEIGHTS, j]), math.sqrt(law[VARIANCES, j])
        out[i, 0] = _log_cdf(law, rows[i, 3])


@compiled
def quantile_rows(
    prior: Floats, rows: Floats, rule: Floats, space: Floats, out: Floats, probability: float, least: float
) -> None:
    """Write that quantile, leaving out components that weigh less than `least`. The means must ascend."""
    size = prior.shape[1]
    for i in range(len(rows)):
        law = _law(space, int(rule[i, 2]) * size)
        _condition(prior, rows[i], rule[i, 0], rule[i, 1], law)
        for j in range(size):
            if prior[2, j] == 0:  # An atom is at one place at every level, and `_quantile` needs atoms in order.
                for other in range(j + size, law.shape[1], size):
                    law[WEIGHTS, j], law[WEIGHTS, other] = law[WEIGHTS, j] + law[WEIGHTS, other], 0.0
        for j in range(law.shape[1]):
            law[WEIGHTS, j] = law[WEIGHTS, j] if law[WEIGHTS, j] > least else 0.0
            law[_SD, j] = math.sqrt(law[VARIANCES, j])
        out[i, 0] = _quantile(law, probability)
