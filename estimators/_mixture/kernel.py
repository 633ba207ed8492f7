"""The cumulants of a tilted Gaussian mixture.

Observing Y = y reweights a mixture and moves its components, which leaves another mixture. Every estimate in the
package, the kernel density estimate included, ends in `mixture_cumulants`.
"""

import math

import numpy as np

from estimators._numerics.compiled import compiled, compiled_fused, compiled_sums
from estimators._numerics.subroutine import inlined, subroutine
from estimators.arguments import Floats

LOG_SQRT_TWO_PI = math.log(2 * math.pi) / 2
SCRATCH_ROWS = 5
WEIGHTS, CENTRES, VARIANCES, CURRENT, PREVIOUS = range(SCRATCH_ROWS)

_TINY = float(np.finfo(np.float64).tiny)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
# log 2 in two parts; the first has so few bits that its multiples are exact.
_LOG_2_HEAD, _LOG_2_TAIL = 6.93147180369123816490e-01, 1.90821492927058770002e-10


@compiled_fused
def exponentiate(values: Floats, count: int) -> None:
    """Replace values[:count], each below 709, by their exponentials. Unlike libm's exp, this loop vectorises."""
    for i in range(count):
        x = values[i]
        power = np.rint(x * (1 / _LOG_2_HEAD))
        rest = (x - power * _LOG_2_HEAD) - power * _LOG_2_TAIL
        series = 0.0
        for coefficient in _EXP_SERIES:
            series = series * rest + coefficient
        # Adding 2^52 leaves the biased exponent in the low bits, and the shift makes it 2^power.
        scale = np.int64(np.float64(power + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)
        values[i] = series * scale if x > -708.0 else 0.0


@compiled_sums
def mixture_cumulants(scratch: Floats, count: int, out: Floats) -> float:
    """Write the first len(out) cumulants of a Gaussian mixture to `out`, and return the sum of its weights.

    The rows WEIGHTS, CENTRES and VARIANCES of `scratch` hold `count` components, and the other rows are overwritten.
    Centres should be measured from a heavy component, so that no digits are lost to an offset.
    """
    weights, centres, variances = scratch[WEIGHTS], scratch[CENTRES], scratch[VARIANCES]
    current, previous = scratch[CURRENT], scratch[PREVIOUS]
    total = mean = shared = 0.0
    for j in range(count):
        total += weights[j]
        mean += weights[j] * centres[j]
        shared += weights[j] * variances[j]
    mean, shared = mean / total, shared / total
    out[0] = mean
    if len(out) == 1:
        return total

    # A variance that all components share moves only κ_2. Taking it out keeps higher cumulants from cancelling.
    for j in range(count):
        previous[j] = weights[j]
        current[j] = weights[j] * (centres[j] - mean)
    for k in range(1, len(out)):
        moment = 0.0
        for j in range(count):
            following = (centres[j] - mean) * current[j] + k * (variances[j] - shared) * previous[j]
            previous[j], current[j] = current[j], following
            moment += following
        out[k] = moment / total

    _central_moments_to_cumulants(out)
    out[1] += shared
    return total


@inlined
def _central_moments_to_cumulants(series: Floats) -> None:
    """Apply κ_n = μ_n − Σ_i C(n − 1, i − 1) κ_i μ_(n−i), in place. Entry 0, the mean, takes no part."""
    if len(series) <= 4:
        if len(series) == 4:
            series[3] -= 3 * series[1] * series[1]
        return
    moments = np.empty(len(series))
    for n in range(len(series)):
        moments[n] = series[n]
    for n in range(4, len(series) + 1):
        binomial = 1.0
        for i in range(2, n - 1):
            binomial *= (n - i + 1) / (i - 1)
            series[n - 1] -= binomial * series[i - 1] * moments[n - i - 1]


@subroutine()
def marginal_scales(log_weights: Floats, variances: Floats, sigma: float, scales: Floats) -> None:
    """Fill scales[0] with each component's 1/sd in Y, and scales[1] with its log weight over that sd."""
    for j in range(len(variances)):
        scales[0, j] = 1 / math.sqrt(max(variances[j] + sigma * sigma, _TINY))
        scales[1, j] = log_weights[j] + math.log(scales[0, j])


@subroutine()
def tilt(
    means: Floats, variances: Floats, scales: Floats, y: float, sigma: float, scratch: Floats
) -> tuple[float, float]:
    """Put the posterior mixture given Y = y in `scratch`, for finite sigma and the `marginal_scales` at that sigma.

    Return the point that its centres are measured from, and the log density of Y that a weight of 1 stands for.
    """
    inverse, log_scale = scales[0], scales[1]
    weights, centres, count = scratch[WEIGHTS], scratch[CENTRES], len(means)
    # Far from the prior, squared distances agree in their leading digits, so compare with the heaviest component.
    best = 0
    for _ in range(count):
        pivot = best
        mean, rate, level = means[pivot], inverse[pivot], log_scale[pivot]
        for j in range(count):
            nearer = y - means[j] if inverse[j] > rate else y - mean
            difference = (mean - means[j]) * min(inverse[j], rate) + nearer * (inverse[j] - rate)
            weights[j] = log_scale[j] - level - difference * ((y - means[j]) * inverse[j] + (y - mean) * rate) / 2
        lead = 1.0
        for j in range(count):
            if weights[j] > lead:
                best, lead = j, weights[j]
        if best == pivot:
            break
    exponentiate(weights, count)

    noise, residual = sigma * sigma, y - mean
    gain, pull = variances[pivot] * rate * rate, noise * rate * rate
    for j in range(count):
        precision = inverse[j] * inverse[j]
        scratch[VARIANCES, j] = variances[j] * precision * noise
        if gain > 0.5:
            centres[j] = pull * residual - noise * precision * (y - means[j])
        else:
            centres[j] = (means[j] - mean) + (variances[j] * precision * (y - means[j]) - gain * residual)
    origin = y - pull * residual if gain > 0.5 else mean + gain * residual
    return origin, level - residual * rate * (residual * rate) / 2 - LOG_SQRT_TWO_PI


@compiled
def posterior_rows(
    log_weights: Floats, means: Floats, variances: Floats, at: Floats, sigma: Floats, out: Floats
) -> None:
    """For each point, write the log density of Y and then the posterior cumulants to a row of `out`."""
    count = len(means)
    scratch, scales, cumulants = np.empty((SCRATCH_ROWS, count)), np.empty((2, count)), np.empty(out.shape[1] - 1)
    for i in range(len(at)):
        if sigma[i] * sigma[i] == math.inf:
            pivot = 0
            for j in range(count):
                pivot = j if log_weights[j] > log_weights[pivot] else pivot
            origin, level = means[pivot], -math.inf
            for j in range(count):
                scratch[WEIGHTS, j] = math.exp(log_weights[j])
                scratch[CENTRES, j] = means[j] - origin
                scratch[VARIANCES, j] = variances[j]
        else:
            if i == 0 or sigma[i] != sigma[i - 1]:
                marginal_scales(log_weights, variances, sigma[i], scales)
            origin, level = tilt(means, variances, scales, at[i], sigma[i], scratch)
        out[i, 0] = level + math.log(mixture_cumulants(scratch, count, cumulants))
        for k in range(len(cumulants)):
            out[i, k + 1] = cumulants[k] if sigma[i] > 0 else 0.0
        out[i, 1] += origin if sigma[i] > 0 else at[i]
