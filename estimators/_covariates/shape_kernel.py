"""The compiled loop that weighs rows under a small normal mixture, where residual = scale·U + noise."""

import numpy as np

from estimators._mixture.kernel import exponentiate
from estimators._numerics.compiled import compiled_sums
from estimators.arguments import Floats

ROW_OUTPUTS = 5
DENSITY, LOCATION_SLOPE, LOCATION_WEIGHT, SCALE_SLOPE, SCALE_WEIGHT = range(ROW_OUTPUTS)

COMPONENT_OUTPUTS = 8
ROWS, PRECISION, MEAN_SLOPE, MEAN_WEIGHT, VARIANCE_SLOPE, VARIANCE_WEIGHT, LOCATION_SQUARES, SCALE_SQUARES = range(
    COMPONENT_OUTPUTS
)

_STRIP = 256  # Rows whose work space stays in the first cache.
_FARTHEST_SQUARE = 1000.0  # In variances. Every density stays positive, and the stray law has long taken over.


@compiled_sums
def weigh(
    weights: Floats,
    means: Floats,
    variances: Floats,
    spread: float,
    stray_share: float,
    residuals: Floats,
    scales: Floats,
    noise: Floats,
    noise_shares: Floats,
    rows: Floats,
    sums: Floats,
) -> None:
    """Fill `rows`, shaped (ROW_OUTPUTS, row), and add to `sums`, shaped (COMPONENT_OUTPUTS, component).

    Row i meets noise of variance noise[level, i] with probability noise_shares[level].
    """
    levels = len(noise_shares)
    precisions, densities = np.empty((len(weights) * levels, _STRIP)), np.empty((len(weights) * levels, _STRIP))
    reciprocals = np.empty(_STRIP)
    for start in range(0, len(residuals), _STRIP):
        stop = min(start + _STRIP, len(residuals))
        residual, scale, count = residuals[start:stop], scales[start:stop], stop - start
        total, typical = rows[DENSITY, start:stop], noise[levels // 2, start:stop]
        for i in range(count):
            reach = spread * spread + typical[i]
            total[i] = stray_share * np.sqrt(reach) / (reach + residual[i] * residual[i])
        for pair in range(len(densities)):
            k, level = pair // levels, pair % levels
            precision, density, added = precisions[pair], densities[pair], noise[level, start:stop]
            mean, variance, share = means[k], variances[k], weights[k] * noise_shares[level]
            for i in range(count):
                precision[i] = 1 / (variance * scale[i] * scale[i] + added[i])
                error = residual[i] - mean * scale[i]
                density[i] = -0.5 * min(error * error * precision[i], _FARTHEST_SQUARE)
            exponentiate(density, count)
            for i in range(count):
                density[i] *= share * np.sqrt(precision[i])
                total[i] += density[i]
        for i in range(count):
            reciprocals[i] = 1 / total[i]
        rows[LOCATION_SLOPE:, start:stop] = 0
        for pair in range(len(densities)):
            k = pair // levels
            chances = densities[pair]
            for i in range(count):
                chances[i] *= reciprocals[i]
            _add_scores(means[k], variances[k], residual, scale, precisions[pair], chances, rows, start, sums[:, k])


@compiled_sums
def _add_scores(
    mean: float,
    variance: float,
    residual: Floats,
    scale: Floats,
    precision: Floats,
    chance: Floats,
    rows: Floats,
    start: int,
    sums: Floats,
) -> None:
    """Add one component's slopes and informations. Each loop writes few arrays, so that it vectorises."""
    slopes, weights = rows[LOCATION_SLOPE, start:], rows[LOCATION_WEIGHT, start:]
    members = precisions = mean_slope = mean_weight = squares = 0.0
    for i in range(len(residual)):
        pull = (residual[i] - mean * scale[i]) * precision[i]
        slope, weight = chance[i] * pull, chance[i] * precision[i]
        slopes[i] += slope
        weights[i] += weight
        members += chance[i]
        precisions += weight
        mean_slope += slope * scale[i]
        mean_weight += weight * scale[i] * scale[i]
        squares += slope * pull
    sums[ROWS] += members
    sums[PRECISION] += precisions
    sums[MEAN_SLOPE] += mean_slope
    sums[MEAN_WEIGHT] += mean_weight
    sums[LOCATION_SQUARES] += squares

    slopes, weights = rows[SCALE_SLOPE, start:], rows[SCALE_WEIGHT, start:]
    variance_slope = variance_weight = squares = 0.0
    for i in range(len(residual)):
        shift, gain = mean * scale[i], precision[i] * scale[i] * scale[i]
        pull = (residual[i] - shift) * precision[i]
        excess = min(pull * (residual[i] - shift), _FARTHEST_SQUARE) - 1
        slope = pull * shift + excess * gain * variance
        slopes[i] += chance[i] * slope
        weights[i] += chance[i] * (2 * (gain * variance) * (gain * variance) + shift * shift * precision[i])
        variance_slope += chance[i] * gain * excess
        variance_weight += chance[i] * gain * gain
        squares += chance[i] * slope * slope
    sums[VARIANCE_SLOPE] += variance_slope
    sums[VARIANCE_WEIGHT] += variance_weight
    sums[SCALE_SQUARES] += squares
