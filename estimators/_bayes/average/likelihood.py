"""The compiled loops: a candidate's Gaussians, its log posterior with derivatives, and the climb to its mode.

`nodes` has four rows: y, the noise variance, the weight and the background density. A candidate has a row of `parts`
for each shape that it mixes, and four settings for each (logit, location, log scale, bend), which are
`origin + point @ loadings`. The point's prior is standard normal.
"""

import math

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.compiled import compiled_sums
from estimators.arguments import Floats

from .shapes import BEND_LIMIT

Parts = NDArray[np.int64]
Model = tuple[Parts, Floats, Floats, Floats]
"""Parts, origin, loadings and the table of shapes."""

BLOCK = 64
"""Nodes in one pass, so that the scratch arrays stay in the cache."""

SQUARINGS = 10


@compiled_sums
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled_sums
def _small_decay(exponent: float) -> float:
    """Return a number whose `SQUARINGS` squarings give exp(−min(exponent, 300)). Unlike exp, this vectorises."""
    small = (exponent if exponent < 300.0 else 300.0) * -(0.5**SQUARINGS)
    return 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24 + small * (1 / 120)))))


@compiled_sums
def expand(model: Model, point: Floats) -> tuple[Floats, Floats]:
    """Return the Gaussians and the parts' shares.

    A Gaussian's row holds its weight, mean, variance, mean − location, and the slopes of mean and variance in bend.
    """
    parts, origin, loadings, table = model
    settings = origin.copy()
    for j in range(len(point)):
        for i in range(len(settings)):
            settings[i] += point[j] * loadings[j, i]
    count, top = 0, -np.inf
    for part in range(len(parts)):
        count += parts[part, 1] - parts[part, 0]
        top = max(top, settings[4 * part])
    gaussians, shares = np.empty((count, 6)), np.empty(len(parts))
    index, total, half = 0, 0.0, (table.shape[2] - 3) / 2
    for part in range(len(parts)):
        share, scale = math.exp(settings[4 * part] - top), math.exp(settings[4 * part + 2])
        shares[part] = share
        total += share
        bend = settings[4 * part + 3] / BEND_LIMIT
        squeeze = 1 / math.sqrt(math.sqrt(1 + bend**4))  # Keeps the bend within the table.
        position, pace = half * (1 + bend * squeeze), half * squeeze**5 / BEND_LIMIT
        knot = max(0, min(int(position), table.shape[2] - 4))
        past = position - knot
        rest = 1 - past
        spline = (rest**3 / 6, 2 / 3 - past**2 * (1 - past / 2), 2 / 3 - rest**2 * (1 - rest / 2), past**3 / 6)
        slope = (-(rest**2) / 2, past * (1.5 * past - 2), rest * (2 - 1.5 * rest), past**2 / 2)
        for row in range(parts[part, 0], parts[part, 1]):
            offset = sd = offset_slope = sd_slope = 0.0
            for j in range(4):
                offset += spline[j] * table[row, 1, knot + j]
                sd += spline[j] * table[row, 2, knot + j]
                offset_slope += slope[j] * table[row, 1, knot + j]
                sd_slope += slope[j] * table[row, 2, knot + j]
            stretch = scale * parts[part, 2]
            gaussians[index, 0] = share * table[row, 0, 0]
            gaussians[index, 1] = settings[4 * part + 1] + stretch * offset
            gaussians[index, 2] = (scale * sd) ** 2
            gaussians[index, 3] = stretch * offset
            gaussians[index, 4] = stretch * offset_slope * pace
            gaussians[index, 5] = 2 * scale**2 * sd * sd_slope * pace
            index += 1
    for index in range(count):
        gaussians[index, 0] /= total
    for part in range(len(parts)):
        shares[part] /= total
    return gaussians, shares


@compiled_sums
def _add_parts(parts: Parts, gaussians: Floats, y: Floats, noise: Floats, sums: Floats) -> None:
    """Fill each part's row of `sums` with four blocks: its density, and its slopes in its other three settings."""
    index, roots, decays = 0, np.empty(BLOCK), np.empty(BLOCK)
    one_noise = True
    for i in range(len(y)):
        one_noise &= noise[i] == noise[0]
    for part in range(len(parts)):
        own = sums[part]
        for i in range(4 * BLOCK):
            own[i] = 0.0
        for _ in range(parts[part, 1] - parts[part, 0]):
            weight, mean, variance = gaussians[index, 0], gaussians[index, 1], gaussians[index, 2]
            offset, mean_by_bend, variance_by_bend = gaussians[index, 3], gaussians[index, 4], gaussians[index, 5]
            index += 1
            # Short loops, because the processor overlaps their passes better than those of one long chain.
            if one_noise:
                root = 1 / math.sqrt(variance + noise[0])
                for i in range(len(y)):
                    roots[i] = root
            else:
                for i in range(len(y)):
                    roots[i] = 1 / math.sqrt(variance + noise[i])
            for i in range(len(y)):
                decays[i] = _small_decay(((y[i] - mean) * roots[i]) ** 2 * 0.5)
            for i in range(len(y)):
                for _ in range(SQUARINGS):
                    decays[i] *= decays[i]
            for i in range(len(y)):
                root = roots[i]
                score = (y[i] - mean) * root
                density = weight * root * decays[i]
                by_mean = density * score * root
                by_variance = 0.5 * density * (score * score - 1) * root * root
                own[i] += density
                own[BLOCK + i] += by_mean
                own[2 * BLOCK + i] += by_mean * offset + 2 * by_variance * variance
                own[3 * BLOCK + i] += by_mean * mean_by_bend + by_variance * variance_by_bend


@compiled_sums
def log_posterior(model: Model, nodes: Floats, point: Floats, gradient: Floats, information: Floats) -> float:
    """Return the log posterior, up to a constant, and fill in its gradient.

    Unless `information` is empty, add to it the sum of the rows' outer products of scores.
    """
    parts, loadings = model[0], model[2]
    gaussians, shares = expand(model, point)
    sums, slopes = np.empty((len(parts), 4 * BLOCK)), np.zeros(4 * len(parts))
    scores = np.empty((len(information), BLOCK))
    y, noise, density, factor = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    free = np.zeros(len(slopes))  # Nonzero for the settings that some parameter moves.
    for j in range(len(point)):
        for setting in range(len(free)):
            free[setting] += abs(loadings[j, setting])
    value = -0.5 * _dot(point, point)
    for start in range(0, nodes.shape[1], BLOCK):
        count = min(BLOCK, nodes.shape[1] - start)
        padded = (count + 15) // 16 * 16  # Spares the vector loops their scalar remainders.
        for i in range(padded):
            node = start + min(i, count - 1)
            y[i], noise[i], density[i], factor[i] = nodes[0, node], nodes[1, node], 0.0, 0.0
        _add_parts(parts, gaussians, y[:padded], noise, sums)
        for part in range(len(parts)):
            for i in range(padded):
                density[i] += sums[part, i]
        for i in range(count):
            weight, total = nodes[2, start + i], density[i] + nodes[3, start + i]
            value += weight * math.log(total)
            factor[i] = weight / total
        for part in range(len(parts)):
            share = shares[part]
            for i in range(padded):
                sums[part, i] -= share * density[i]
            for setting in range(4):
                if not free[4 * part + setting]:
                    continue
                slope = 0.0
                for i in range(padded):
                    slope += sums[part, setting * BLOCK + i] * factor[i]
                slopes[4 * part + setting] += slope
        if len(information):
            for i in range(count):
                factor[i] /= math.sqrt(nodes[2, start + i])
            _add_information(loadings, sums, factor[:padded], scores, information)
    for j in range(len(point)):
        gradient[j] = _dot(loadings[j], slopes) - point[j]
    return value


@compiled_sums
def _add_information(loadings: Floats, sums: Floats, factor: Floats, scores: Floats, information: Floats) -> None:
    for j in range(len(loadings)):
        for i in range(len(factor)):
            scores[j, i] = 0.0
        for setting in range(loadings.shape[1]):
            loading = loadings[j, setting]
            if loading != 0:
                for i in range(len(factor)):
                    scores[j, i] += loading * factor[i] * sums[setting // 4, setting % 4 * BLOCK + i]
        for k in range(j + 1):
            product = 0.0
            for i in range(len(factor)):
                product += scores[j, i] * scores[k, i]
            information[j, k] += product
            information[k, j] = information[j, k]


@compiled_sums
def gradients(model: Model, nodes: Floats, points: Floats) -> Floats:
    """Return the gradient of the log posterior at each row of `points`."""
    slopes, nothing = np.empty(points.shape), np.empty((0, 0))
    for row in range(len(points)):
        log_posterior(model, nodes, points[row], slopes[row], nothing)
    return slopes


@compiled_sums
def ascend(
    model: Model, nodes: Floats, point: Floats, inverse: Floats, tilt: Floats, steps: int, gain: float, floor: float
) -> float:
    """Move `point` up the log posterior plus tilt·point, by BFGS from the inverse Hessian `inverse`.

    Return the log posterior there. Stop after `steps` steps, when a step promises less than `gain`, or when `floor` is
    out of reach.
    """
    size = len(point)
    nothing = np.empty((0, 0))
    gradient, trial_gradient, trial = np.empty(size), np.empty(size), np.empty(size)
    direction, change, image = np.empty(size), np.empty(size), np.empty(size)
    value = log_posterior(model, nodes, point, gradient, nothing)
    for step in range(steps):
        for j in range(size):
            direction[j] = _dot(inverse[j], gradient) + _dot(inverse[j], tilt)
        lean = _dot(direction, tilt)
        promise = _dot(direction, gradient) + lean
        if not promise > gain or (step > 2 and value + 30 * promise < floor):
            break
        length = min(1.0, 1 / math.sqrt(_dot(direction, direction)))
        for _ in range(12):
            for j in range(size):
                trial[j] = point[j] + length * direction[j]
            rise = log_posterior(model, nodes, trial, trial_gradient, nothing) - value + length * lean
            if rise > 1e-4 * length * promise:
                break
            length *= max(0.1, 0.5 * length * promise / (length * promise - rise))
        else:
            break
        value += rise - length * lean
        for j in range(size):
            point[j] = trial[j]
            change[j] = gradient[j] - trial_gradient[j]
            gradient[j] = trial_gradient[j]
            direction[j] *= length
        curvature = _dot(direction, change)
        if curvature > 0.02 * length * promise * length:
            for j in range(size):
                image[j] = _dot(inverse[j], change) / curvature
            stretch = (1 + _dot(image, change)) / curvature
            for j in range(size):
                for k in range(size):
                    inverse[j, k] += direction[j] * (stretch * direction[k] - image[k]) - image[j] * direction[k]
        else:  # The hill is flatter this way than thought, so lengthen the next step.
            for j in range(size):
                for k in range(size):
                    inverse[j, k] += 3 * direction[j] * direction[k] / (length * length * promise)
    return value
