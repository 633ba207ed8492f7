"""Derivatives of evenly spaced samples, by the discrete form of Lanczos' operator."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from estimators import limits
from estimators._derivatives.correlate import correlate
from estimators.arguments import Floats, finite_array, real_array, whole_number

DEGREES_AT_ONCE = 12
"""Polynomials held in memory together."""


def differentiate_samples(
    values: ArrayLike, spacing: float = 1.0, order: int = 1, *, window: int, degree: int, axis: int = -1
) -> Floats:
    """Return the derivative of evenly spaced samples along an axis, in an array of the same shape.

    Each result is the derivative of the least-squares polynomial of the given degree through `window` samples centred
    on it, or through the first or last `window` samples near an edge. This is the Savitzky–Golay filter. With
    degree = order it is equation (5) with sums for integrals, and every two more degrees gain a factor of h².

    >>> x = np.arange(7.0)
    >>> differentiate_samples(x**3 + x, spacing=1.0, order=1, window=5, degree=3).round(9)
    array([  1.,   4.,  13.,  28.,  49.,  76., 109.])
    """
    order = whole_number("order", order, least=0, most=limits.ORDER)
    window = whole_number("window", window, least=1, most=limits.WINDOW)
    degree = whole_number("degree", degree, least=0, most=limits.DEGREE)
    step, samples = real_array("spacing", spacing), finite_array("values", values)
    if step.ndim:
        raise ValueError(f"spacing has shape {step.shape}; samples must be evenly spaced, so pass one number")
    if not 0 < abs(step) < math.inf:
        raise ValueError(f"spacing is {step}; pass the distance between samples, as one finite number other than 0")
    if not samples.ndim:
        raise ValueError(f"values is the single number {samples}; pass an array of samples")
    axis = normalize_axis_index(axis, samples.ndim)
    _check_window(window, degree, order, samples.shape[axis])

    return np.moveaxis(_filter(np.moveaxis(samples, axis, -1), float(step), order, window, degree), -1, axis)


def _check_window(window: int, degree: int, order: int, length: int) -> None:
    if window % 2 == 0:
        raise ValueError(f"window is {window}, and an even window has no central sample; pass an odd number")
    if window > length:
        raise ValueError(f"window is {window:,}, but the axis has only {length:,} samples; pass a shorter window")
    if degree >= window:
        raise ValueError(f"degree is {degree}, which {window} samples cannot determine; pass a longer window")
    if degree < order:
        raise ValueError(f"degree is {degree}, so the derivative of order {order} is 0; pass at least {order}")


def _filter(lines: Floats, spacing: float, order: int, window: int, degree: int) -> Floats:
    half = window // 2
    # The last window, read backwards, is a first window.
    ends = np.stack([lines[..., :window], lines[..., : -window - 1 : -1]]).reshape(-1, window)
    weights, edges = np.zeros(window), np.zeros((len(ends), half))
    terms = zip(_gram_polynomials(window, degree), _gram_derivatives(window, degree, order), strict=True)
    while group := list(itertools.islice(terms, DEGREES_AT_ONCE)):
        polynomials, derivatives = (np.array(part) for part in zip(*group, strict=True))
        if not order:
            derivatives = polynomials[:, : half + 1]
        for _ in range(order):  # A power of the spacing alone may overflow.
            derivatives /= spacing
        weights += derivatives[:, half] @ polynomials
        edges += ends @ polynomials.T @ derivatives[:, :half]
    if order:
        weights -= weights.mean()  # Their rounding would otherwise let a constant through.
    first, last = edges.reshape(2, *lines.shape[:-1], half)
    result = correlate(lines, weights)
    result[..., :half], result[..., : -half - 1 : -1] = first, (-1) ** order * last
    return result


def _coupling(window: int, degree: int) -> float:
    """Return b_k in t q_k = b_(k+1) q_(k+1) + b_k q_(k-1), where t counts samples from the centre."""
    return math.sqrt(degree**2 * (window**2 - degree**2) / (16 * degree**2 - 4))


def _gram_polynomials(window: int, degree: int) -> Iterator[Floats]:
    """Yield the orthonormal polynomials q_0 … q_degree at the samples of a window."""
    t = np.arange(window) - window // 2
    previous, current = np.zeros(window), np.full(window, window**-0.5)
    # Past a degree of about 2√window the recurrence is unstable at the ends, unless it is kept orthogonal.
    earlier = np.zeros((degree if degree**2 > 4 * window else 0, window))
    for k in range(degree):
        yield current
        previous, current = current, (t * current - _coupling(window, k) * previous) / _coupling(window, k + 1)
        if earlier.size:
            earlier[k] = previous
            current -= earlier @ current @ earlier
    yield current


def _gram_derivatives(window: int, degree: int, order: int) -> Iterator[Floats]:
    """Yield the derivatives of q_0 … q_degree from the first sample to the centre, by Leibniz' rule."""
    t = np.arange(-(window // 2), 1)
    previous, current = np.zeros((2, order + 1, t.size))
    current[0] = window**-0.5
    for k in range(degree):
        yield current[order]
        following = t * current - _coupling(window, k) * previous
        following[1:] += np.arange(1, order + 1)[:, None] * current[:-1]
        previous, current = current, following / _coupling(window, k + 1)
    yield current[order]
