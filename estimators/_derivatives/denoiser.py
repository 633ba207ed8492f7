"""Posterior cumulants from a denoiser, by identity (4): κ_(k+1)(y) = σ^(2k) m^(k)(y)."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators._derivatives.adaptive import BATCH, Derivative, Status, differentiate
from estimators._derivatives.black_box import BlackBox, Function, require_callable
from estimators.arguments import Floats, finite_array, positive_number, whole_number

REMEMBERED_BATCHES = 48


def denoiser_cumulants(
    m: Function,
    y: ArrayLike,
    sigma: float,
    order: int = 4,
    *,
    score: bool = False,
    direction: ArrayLike | None = None,
    batch_size: int = 64,
) -> Derivative:
    """Return κ_1 … κ_order of X given Y = y, with errors and statuses, each shaped (order, *y.shape).

    m is the posterior mean E[X | Y = y] at noise level sigma. With `score=True` it is the gradient of log f instead,
    which equation (3) turns into the mean. The errors are those of differentiation: they take m to be right.

    With `direction` = v the signal is an array shaped like v, the noise is white, and the cumulants are those of the
    projection Σ v_i X_i. Then y is shaped (..., *v.shape) and the results (order, ...). m is called with at most
    `batch_size` signals stacked along a first axis, and returns an array of that shape.

    >>> denoiser_cumulants(np.tanh, 0.5, sigma=1.0).value.round(9)  # X = ±1
    array([ 0.46211716,  0.78644773, -0.72686198, -0.56520929])
    >>> denoiser_cumulants(lambda batch: batch / 2, [1.0, 3.0], 1.0, order=2, direction=[1.0, 1.0]).value.round(9)
    array([2., 1.])
    """
    require_callable("m", m)
    order = whole_number("order", order, least=1, most=limits.ORDER)
    batch_size = whole_number("batch_size", batch_size, least=1, most=2**31)
    sigma, observed = positive_number("sigma", sigma), finite_array("y", y)
    if direction is None:
        shape, flat, box = observed.shape, observed.ravel(), _Remembering(m, "m")
        parts = [
            _along_line(box, flat[start : start + BATCH], flat[start : start + BATCH], sigma, 1.0, order, score)
            for start in range(0, flat.size, BATCH)
        ]
    else:
        vector = finite_array("direction", direction)
        shape, length = _leading_shape(observed, vector), math.hypot(*vector.flat)
        lines = (_Line(m, signal, vector / length, batch_size) for signal in observed.reshape(-1, *vector.shape))
        parts = [_along_line(line, line.origin, line.projection, sigma, length, order, score) for line in lines]
    value, error, status = np.concatenate([np.empty((3, order, 0)), *parts], axis=2).reshape(3, order, *shape)
    return Derivative(value, error, status.astype(np.int8))


def _leading_shape(observed: Floats, vector: Floats) -> tuple[int, ...]:
    if not vector.ndim or observed.shape[-vector.ndim :] != vector.shape:
        raise ValueError(
            f"direction has shape {vector.shape} and y has shape {observed.shape}; direction must be an array shaped "
            "like one signal, which is the last axes of y"
        )
    if not vector.any():
        raise ValueError("direction is zero everywhere, so it points nowhere; pass a nonzero array")
    return observed.shape[: -vector.ndim]


def _along_line(box: BlackBox, x: Floats, y: Floats, sigma: float, length: float, order: int, score: bool) -> Floats:
    """Return the values, errors and statuses of the cumulants of `length` × X. At x, the box gives m(y)."""
    results = [differentiate(box, x, k, None, sigma) for k in range(order)]
    value, error, status = table = np.array([[r.value, r.error, r.status] for r in results]).swapaxes(0, 1)
    # The mean is m itself, even at a jump. The series through its neighbours only measures its noise.
    mean = box(x)
    error[0] = np.fmax(error[0] + np.abs(mean - value[0]), box.epsilon * np.abs(mean))
    value[0] = mean
    status[0, np.isfinite(mean) & (status[0] > Status.NOISY)] = Status.OK
    if score:
        table[:2] *= sigma * sigma
        for row, term in zip(range(order), (y, np.ones_like(y)), strict=False):
            value[row] += term
            error[row] += np.spacing(np.abs(term))
    for row in range(order):  # A power of sigma alone may overflow.
        table[:2, row:] *= length * (sigma * sigma if row else 1)
    status[status == Status.NO_CORRECT_DIGIT] = Status.OK
    status[error >= np.abs(value)] = Status.NO_CORRECT_DIGIT
    return table


class _Remembering(BlackBox):
    """Keeps the latest batches, since the searches for different orders visit many of the same windows."""

    def __init__(self, function: Function, name: str) -> None:
        super().__init__(function, name)
        self._recall = functools.lru_cache(REMEMBERED_BATCHES)(lambda key: self._evaluate(np.frombuffer(key)))

    def __call__(self, points: Floats) -> Floats:
        return self._recall(points.tobytes()).reshape(points.shape)

    def _evaluate(self, points: Floats) -> Floats:
        return super().__call__(points)


class _Line(_Remembering):
    """The component of a vector denoiser along a unit vector, on the line through a signal in that direction."""

    def __init__(self, m: Function, signal: Floats, unit: Floats, batch_size: int) -> None:
        super().__init__(m, "m")
        self.signal, self.unit, self.batch_size = signal, unit, batch_size
        self.projection = np.array([np.vdot(unit, signal)])
        # With the signal at this coordinate, rounding the coordinate is as coarse as rounding the signal.
        self.origin = np.array([math.hypot(*(unit * signal).flat)])

    def _in_one_call(self, points: Floats) -> Floats:
        steps = np.split(points - self.origin, range(self.batch_size, points.size, self.batch_size))
        return np.concatenate([self._project(self.signal + np.multiply.outer(part, self.unit)) for part in steps])

    def _project(self, batch: Floats) -> Any:
        denoised = np.asarray(self.function(batch))
        if denoised.shape != batch.shape:
            raise ValueError(
                f"m returned shape {denoised.shape} for a batch of shape {batch.shape}; it must denoise each signal "
                "along the first axis and keep the shape"
            )
        return self._as_floats(denoised).reshape(len(batch), -1) @ self.unit.ravel()
