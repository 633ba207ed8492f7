"""The compiled loops for one candidate: its Gaussians, and its log posterior with derivatives.

A candidate mixes some laws, its parts. Each part has four settings, and all of them are linear in the candidate's
parameters: settings = origin + loadings @ point. The point's prior is standard normal. Densities lack the factor
1/√(2π), which all candidates share.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from estimators._mixture.kernel import logarithm
from estimators._numerics.subroutine import inlined, subroutine
from estimators.arguments import Floats

from .frame import Nodes
from .laws import MEAN, SD, SHAPE_LIMIT, WEIGHT

SETTINGS = 4
LOGIT, LOCATION, LOG_SCALE, SHAPE = range(SETTINGS)  # A part's share is proportional to exp(logit).
START, STOP, SIGN = range(3)  # The fields of a `Law`, as columns.
COLUMNS = 6
MASS, CENTRE, VARIANCE, OFFSET, CENTRE_BY_SHAPE, VARIANCE_BY_SHAPE = range(COLUMNS)
"""Of each Gaussian. The offset is its centre less its part's location, and the last two are derivatives."""
BLOCK_ROWS = 6
Y, NOISE, INVERSE_SD, KERNEL, DENSITY, FACTOR = range(BLOCK_ROWS)  # Scratch space for one block of nodes.

BLOCK = 64  # Nodes in one pass, so that the scratch arrays stay in the cache.
LANES = 16  # Passes are padded to a multiple of this, which spares the vector loops their scalar remainders.
SQUARINGS = 10  # exp(−x) is a Taylor polynomial at −x/2¹⁰, squared ten times. Unlike libm's exp, that vectorises.
DEEPEST = 300.0  # The cap on x, which keeps the polynomial in range and the squares from being subnormal.


class CompiledCandidate(NamedTuple):
    parts: NDArray[np.int64]
    origin: Floats
    loadings: Floats
    free: NDArray[np.intp]
    """The settings that some parameter moves."""
    table: Floats


class Space(NamedTuple):
    """What the loops overwrite. Since they allocate nothing, they need no reference counts."""

    gaussians: Floats
    """A row of COLUMNS for each Gaussian."""
    settings: Floats
    """A row for each part, in which the logit becomes the part's share."""
    sums: Floats
    block: Floats

    @staticmethod
    def of(parts: int, gaussians: int) -> "Space":
        shapes = (gaussians, COLUMNS), (parts, SETTINGS), (parts, SETTINGS * BLOCK), (BLOCK_ROWS, BLOCK)
        return Space(*map(np.empty, shapes))


@subroutine("contract", "reassoc")
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@subroutine("contract", "reassoc")
def _cubic(coefficients: Floats, t: float) -> tuple[float, float]:
    """Return the value and the slope."""
    value = slope = 0.0
    for coefficient in coefficients[::-1]:
        value, slope = value * t + coefficient, slope * t + value
    return value, slope


@subroutine("contract", "reassoc")
def _expand(candidate: CompiledCandidate, point: Floats, settings: Floats, gaussians: Floats) -> None:
    """Fill in the settings and the Gaussians of a `Space`."""
    parts, table, shares = candidate.parts, candidate.table, settings[:, LOGIT]
    top, total = -np.inf, 0.0
    for part in range(len(parts)):
        for setting in range(SETTINGS):
            index = SETTINGS * part + setting
            settings[part, setting] = candidate.origin[index] + dot(point, candidate.loadings[index])
        top = top if top > settings[part, LOGIT] else settings[part, LOGIT]
    for part in range(len(parts)):
        shares[part] = math.exp(settings[part, LOGIT] - top)
        total += shares[part]
    index, middle = 0, table.shape[2] / 2
    for part in range(len(parts)):
        shares[part] = share = shares[part] / total
        scale, shape = math.exp(settings[part, LOG_SCALE]), settings[part, SHAPE] / SHAPE_LIMIT
        stretch, softening = scale * parts[part, SIGN], 1 + shape * shape * shape * shape
        squeeze = 1 / math.sqrt(math.sqrt(softening))  # Keeps shape·squeeze within ±1, and so within the table.
        position, position_by_shape = middle * (1 + shape * squeeze), middle * squeeze / softening / SHAPE_LIMIT
        interval = np.int64(position) if 0 <= position < 2 * middle else table.shape[2] - 1 if shape > 0 else 0
        for row in range(parts[part, START], parts[part, STOP]):
            mean, mean_slope = _cubic(table[row, MEAN, interval], position - interval)
            sd, sd_slope = _cubic(table[row, SD, interval], position - interval)
            gaussian = gaussians[index]
            gaussian[MASS], gaussian[VARIANCE] = share * table[row, WEIGHT, 0, 0], scale * sd * scale * sd
            gaussian[CENTRE], gaussian[OFFSET] = settings[part, LOCATION] + stretch * mean, stretch * mean
            gaussian[CENTRE_BY_SHAPE] = stretch * mean_slope * position_by_shape
            gaussian[VARIANCE_BY_SHAPE] = 2 * scale * sd * scale * sd_slope * position_by_shape
            index += 1


@subroutine("contract", "reassoc")
def _add_parts(parts: NDArray[np.int64], gaussians: Floats, block: Floats, count: int, sums: Floats) -> None:
    """Fill each part's row of `sums` with a block for each setting: the derivative of its density at `count` nodes."""
    y, noise, inverse_sds, kernels = block[Y], block[NOISE], block[INVERSE_SD], block[KERNEL]
    index, one_noise = 0, True
    for i in range(count):
        one_noise &= noise[i] == noise[0]
    for part in range(len(parts)):
        own = sums[part]
        for i in range(SETTINGS * BLOCK):
            own[i] = 0.0
        for _ in range(parts[part, STOP] - parts[part, START]):
            mass, centre, variance = gaussians[index, MASS], gaussians[index, CENTRE], gaussians[index, VARIANCE]
            offset, centre_by_shape = gaussians[index, OFFSET], gaussians[index, CENTRE_BY_SHAPE]
            variance_by_shape = gaussians[index, VARIANCE_BY_SHAPE]
            index += 1
            # Short loops, because the processor overlaps their passes better than those of one long chain.
            if one_noise:
                inverse_sd = 1 / math.sqrt(variance + noise[0])
                for i in range(count):
                    inverse_sds[i] = inverse_sd
            else:
                for i in range(count):
                    inverse_sds[i] = 1 / math.sqrt(variance + noise[i])
            for i in range(count):
                score = (y[i] - centre) * inverse_sds[i]
                depth = 0.5 * score * score
                x = (depth if depth < DEEPEST else DEEPEST) * (-1 / (1 << SQUARINGS))
                kernels[i] = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
            for i in range(count):
                for _ in range(SQUARINGS):
                    kernels[i] *= kernels[i]
            for i in range(count):
                inverse_sd = inverse_sds[i]
                score, density = (y[i] - centre) * inverse_sd, mass * inverse_sd * kernels[i]
                by_centre = density * score * inverse_sd
                by_variance = 0.5 * density * (score * score - 1) * inverse_sd * inverse_sd
                own[LOGIT * BLOCK + i] += density
                own[LOCATION * BLOCK + i] += by_centre
                own[LOG_SCALE * BLOCK + i] += by_centre * offset + 2 * by_variance * variance
                own[SHAPE * BLOCK + i] += by_centre * centre_by_shape + by_variance * variance_by_shape


@inlined
def log_posterior(
    candidate: CompiledCandidate, nodes: Nodes, space: Space, point: Floats, gradient: Floats, terms: Floats
) -> float:
    """Return the log posterior, up to a constant, and fill in its gradient.

    Unless `terms` has no rows, fill it by free setting and node, so that terms·termsᵀ sums each row's squared score.
    """
    parts, loadings = candidate.parts, candidate.loadings
    gaussians, settings, sums, block = space
    _expand(candidate, point, settings, gaussians)
    y, noise, density, factor = block[Y], block[NOISE], block[DENSITY], block[FACTOR]
    for j in range(len(point)):
        gradient[j] = -point[j]
    value = -0.5 * dot(point, point)
    for start in range(0, len(nodes.y), BLOCK):
        count = BLOCK if start + BLOCK < len(nodes.y) else len(nodes.y) - start
        padded, first = (count + LANES - 1) // LANES * LANES, np.uint64(start)  # Unsigned indices vectorise.
        for i in range(padded):
            node = first + np.uint64(i if i < count else 0)
            y[i], noise[i], density[i], factor[i] = nodes.y[node], nodes.noise[node], 0.0, 0.0
        _add_parts(parts, gaussians, block, padded, sums)
        for part in range(len(parts)):
            for i in range(padded):
                density[i] += sums[part, LOGIT * BLOCK + i]
        for i in range(count):
            weight, total = nodes.weight[first + np.uint64(i)], density[i] + nodes.background[first + np.uint64(i)]
            value += weight * logarithm(total)
            factor[i] = weight / total
        for index in range(len(candidate.free)):
            setting = candidate.free[index]
            part, slope = setting // SETTINGS, 0.0
            derivatives = sums[part][setting % SETTINGS * BLOCK :]
            # What a logit gives its part, all parts lose.
            taken = settings[part, LOGIT] if setting % SETTINGS == LOGIT else 0.0
            for i in range(padded):
                derivatives[i] = term = (derivatives[i] - taken * density[i]) * factor[i]
                slope += term
            for j in range(len(point)):
                gradient[j] += loadings[setting, j] * slope
            for i in range(count if len(terms) else 0):
                terms[index, first + np.uint64(i)] = derivatives[i] / math.sqrt(nodes.weight[first + np.uint64(i)])
    return value
