"""The cumulants of a tilted Gaussian mixture.

Observing Y = y reweights a mixture and moves its components, which leaves another mixture. Every estimate in the
package, the kernel density estimate included, ends in `mixture_cumulants`.
"""

import math

import numpy as np

from estimators._numerics.compiled import compiled_in_place
from estimators._numerics.subroutine import inlined, subroutine
from estimators.arguments import Floats

LOG_SQRT_TWO_PI = math.log(2 * math.pi) / 2
SCRATCH_ROWS = 5
WEIGHTS, CENTRES, VARIANCES, CURRENT, PREVIOUS = range(SCRATCH_ROWS)
SPACE_ROWS = SCRATCH_ROWS + 2  # With those of `marginal_scales`.

_TINY = float(np.finfo(np.float64).tiny)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
# log 2 in two parts; the first has so few bits that its multiples are exact.
_LOG_2_HEAD, _LOG_2_TAIL = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@subroutine("contract")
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


@subroutine("contract")
def logarithm(x: float) -> float:
    """Return log x, for a positive float that is not subnormal. Unlike libm's log, loops that call this vectorise."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)  # From √½ to √2.
    ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    log: float = np.int32(power) * math.log(2) + ratio * series
    return log


@subroutine("contract", "reassoc")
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
    """Convert in place, where series[n − 1] is of order n. The mean takes no part.

    Past the cumulants found so far, the series is that of a moment generating function whose first term after 1 is of
    order k, and so is κ_k. Multiplying it by exp(−κ_k·t^k/k!) removes that term, and changes those from order 2k on.
    """
    for k in range(2, len(series) // 2 + 1):
        for n in range(len(series), 2 * k - 1, -1):
            factor, rest, power = 1.0, n, 0
            while rest >= k:
                power += 1
                factor *= -series[k - 1] / power
                for i in range(k):
                    factor = factor * (rest - i) / (i + 1)
                rest -= k
                series[n - 1] += factor * (series[rest - 1] if rest >= k else 0.0 if rest else 1.0)


@subroutine()
def marginal_scales(log_weights: Floats, variances: Floats, sigma: float, scales: Floats) -> None:
    """Fill scales[0] with each component's 1/sd in Y, and scales[1] with its log weight over that sd."""
    inverse_sds, log_scales = scales[0], scales[1]
    for j in range(len(variances)):
        variance = variances[j] + sigma * sigma
        inverse_sds[j] = 1 / math.sqrt(variance if variance > _TINY else _TINY)
    for j in range(len(variances)):
        log_scales[j] = log_weights[j] + logarithm(inverse_sds[j])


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
            other_mean, other_rate = means[j], inverse[j]
            nearer, slower = (y - other_mean, rate) if other_rate > rate else (y - mean, other_rate)
            difference = (mean - other_mean) * slower + nearer * (other_rate - rate)
            weights[j] = log_scale[j] - level - difference * ((y - other_mean) * other_rate + (y - mean) * rate) / 2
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


@compiled_in_place()
def posterior_rows(components: Floats, at: Floats, sigma: Floats, space: Floats, out: Floats) -> None:
    """For each point, write the log density of Y and then the posterior cumulants to a row of `out`.

    The rows of `components` are log weights, means and variances. `space` has SPACE_ROWS rows of the same length.
    """
    log_weights, means, variances, count = components[0], components[1], components[2], components.shape[1]
    scratch, scales = space[:SCRATCH_ROWS], space[SCRATCH_ROWS:]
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
        cumulants = out[i][1:]
        out[i, 0] = level + math.log(mixture_cumulants(scratch, count, cumulants))
        for k in range(0 if sigma[i] > 0 else len(cumulants)):
            cumulants[k] = 0.0
        cumulants[0] += origin if sigma[i] > 0 else at[i]
