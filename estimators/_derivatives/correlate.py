"""Sliding weighted sums, each as accurate as the samples in its own window allow."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from estimators.arguments import Floats

LONGEST_UNROLLED = 11
"""NumPy's `correlate` has a fast loop for this many weights."""
LONGEST_DIRECT = 301
BLOCK = 24
LEAST_ABREAST = 64
SAMPLES_AT_ONCE = 2**16
DYNAMIC_RANGE = 2.0**10
"""How far a sample outside a window may outweigh those inside it and share their Fourier transform."""


def correlate(lines: Floats, weights: Floats) -> Floats:
    """Return Σ_j weights[j] lines[..., i + j - half] for each i. The first and last `half` of a line are arbitrary."""
    if not lines.size:
        return lines.copy()
    side_by_side = lines.ndim > 1 and lines.strides[-2] == lines.itemsize and lines.shape[-2] >= LEAST_ABREAST
    if side_by_side and weights.size <= LONGEST_DIRECT:
        return _abreast(lines, weights)
    # The lines are filtered as one, since windows that straddle two of them land on the edges.
    if weights.size <= LONGEST_UNROLLED:
        return np.correlate(lines.ravel(), weights, "same").reshape(lines.shape)
    method = _by_products if weights.size <= LONGEST_DIRECT else _by_layers
    return method(lines.ravel(), weights).reshape(lines.shape)


def _band(weights: Floats) -> Floats:
    """Return the matrix that filters BLOCK windows in one product, which runs at the speed of BLAS."""
    band = np.zeros((weights.size + BLOCK - 1, BLOCK))
    for column in range(BLOCK):
        band[column : column + weights.size, column] = weights
    return band


def _abreast(lines: Floats, weights: Floats) -> Floats:
    """Filter lines that lie side by side in memory, without transposing them."""
    band, result, half = _band(weights), np.empty_like(lines), weights.size // 2
    for start in range(0, lines.shape[-1] - 2 * half, BLOCK):
        part = lines[..., start : start + len(band)]
        count = part.shape[-1] - 2 * half
        result.mT[..., start + half : start + half + count, :] = band[: part.shape[-1], :count].T @ part.mT
    return result


def _by_segments(values: Floats, window: int, length: int, filter_rows: Callable[[Floats], Floats]) -> Floats:
    """Cut overlapping rows of `length` samples, a cacheful at a time, and filter the windows that lie in each."""
    stride = length - window + 1
    result, step = np.zeros(values.size + stride), max(SAMPLES_AT_ONCE // length, 1) * stride
    for start in range(0, values.size - window + 1, step):
        part = values[start : start + step + window - 1]
        if short := -(part.size - window + 1) % stride:
            part = np.concatenate([part, np.zeros(short)])
        filtered = filter_rows(sliding_window_view(part, length)[::stride])
        result[start + window // 2 :][: filtered.size] = filtered.ravel()
    return result[: values.size]


def _by_products(values: Floats, weights: Floats) -> Floats:
    band = _band(weights)
    return _by_segments(values, weights.size, len(band), lambda rows: rows.copy() @ band)


def _by_transforms(values: Floats, weights: Floats) -> Floats:
    """Correlate by overlap-save."""
    length = 2 ** min(4 * weights.size, values.size).bit_length()
    spectrum, stride = np.fft.rfft(weights, length).conj(), length - weights.size + 1
    return _by_segments(
        values, weights.size, length, lambda rows: np.fft.irfft(np.fft.rfft(rows) * spectrum)[:, :stride]
    )


def _by_layers(values: Floats, weights: Floats) -> Floats:
    """Use transforms, but redo without the largest samples every window that holds none of them.

    A transform spreads the rounding error of one spike over its whole segment.
    """
    from scipy.ndimage import maximum_filter1d

    result, pending = np.zeros(values.size), np.ones(values.size, bool)
    while pending.any() and (top := max(values.max(), -values.min())):
        np.copyto(result, _by_transforms(values, weights), where=pending)
        large = np.abs(values) >= top / DYNAMIC_RANGE
        pending &= ~maximum_filter1d(large, weights.size)
        values = np.where(large, 0.0, values)
    result[pending] = 0.0
    return result
