"""The pass over a sample with one noise level a row: bins for each geometric class of sigma."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.compiled import in_threads
from estimators._summary.bins import Bins, bin_width, merge_all
from estimators._summary.nodes import bin_nodes
from estimators.arguments import EPSILON, Floats, Reals

# A class is the floats that share an exponent and three leading bits: eight classes an octave.
_DROPPED_BITS = 52 - 3
_DROPPED_DF_BITS = 52 - 2
_NORMAL_DF = 256.0  # Student's laws beyond this differ too little to need classes of their own.
_BLOCK = 1 << 18


def informative(sigma: Reals) -> NDArray[np.bool_]:
    """Rows with sigma 0 or inf stay out of the fit."""
    return (sigma > 0) & np.isfinite(sigma)


def bin_classes(y: Reals, sigma: Reals, relative_width: float) -> dict[float, Bins]:
    """Return the bins of each class, by its least sigma. The noise residual is q = sigma/least − 1."""

    def work(part: slice) -> dict[float, Bins]:
        used = informative(sigma[part])
        values, noise = y[part][used].astype(np.float64), sigma[part][used].astype(np.float64)
        labels = (noise.view(np.int64) >> _DROPPED_BITS).astype(np.uint16)
        order = np.argsort(labels, kind="stable")
        classes = {}
        for rows in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else ():
            least = float((np.int64(labels[rows[0]]) << _DROPPED_BITS).view(np.float64))
            rows = rows[np.argsort(values[rows])]
            classes[least] = Bins.of_sorted(values[rows], bin_width(least * relative_width), noise[rows] / least - 1)
        return classes

    return merge_classes(in_threads(work, len(y), block=_BLOCK))


def merge_classes(parts: Iterable[dict[float, Bins]]) -> dict[float, Bins]:
    gathered = defaultdict(list)
    for classes in parts:
        for least, bins in classes.items():
            gathered[least].append(bins)
    return {least: merge_all(gathered[least]) for least in sorted(gathered)}


def df_classes(df: Floats) -> Floats:
    """Return the least df of each row's class. There are four classes an octave, so whole numbers to 8 stay apart."""
    bits = np.ascontiguousarray(np.minimum(df, _NORMAL_DF)).view(np.int64)
    return np.where(np.isinf(df), df, (bits >> _DROPPED_DF_BITS << _DROPPED_DF_BITS).view(np.float64))


@dataclass(frozen=True)
class Nodes:
    bin: NDArray[np.int64]
    residual: Floats
    noise: Floats
    """1 + q."""
    weight: Floats


def moment_nodes(bins: Bins) -> Nodes:
    """Return up to four nodes a bin.

    They keep the bin's moments of y to order 3, the mean and variance of sigma, and the covariance of the two.
    """
    index, residual, weight = bin_nodes(bins)
    r, r2, _, q, qr, q2 = (bins.moments[:, 1:] / bins.moments[:, :1]).T
    rounding = 4 * EPSILON * bins.moments[:, 0]
    has_two_nodes = np.bincount(index) == 2
    slope = np.divide(qr - q * r, r2 - r * r, out=np.zeros(len(bins)), where=has_two_nodes)
    unexplained = q2 - q * q - slope * (qr - q * r)
    spread = np.sqrt(np.where(unexplained > rounding * q2, unexplained, 0.0))[index]
    middle = 1 + q[index] + slope[index] * (residual - r[index])
    split = spread > 0
    both = np.append(np.arange(len(index)), np.flatnonzero(split))
    noise = np.append(middle - spread, (middle + spread)[split])
    return Nodes(index[both], residual[both], noise, np.where(split, weight / 2, weight)[both])


def class_nodes(bins: Bins, least: float, width: float) -> tuple[Floats, Floats, Floats]:
    """Return y, sigma and weight for the nodes of one class."""
    nodes = moment_nodes(bins)
    return bins.centres[nodes.bin] + nodes.residual * width, least * nodes.noise, nodes.weight
