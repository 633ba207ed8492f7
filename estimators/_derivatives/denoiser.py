"""Posterior cumulants from a denoiser, by identity (4): κ_(k+1)(y) = σ^(2k) m^(k)(y)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators._derivatives.adaptive import (
    BATCH,
    Derivative,
    Status,
    relative_tolerance,
    require_some_value,
    search_windows,
)
from estimators._derivatives.black_box import BlackBox, Function
from estimators._derivatives.ladder import descend
from estimators._derivatives.signals import Line, Remembering, SignalBox, coordinate, length
from estimators.arguments import Floats, finite_array, positive_number, whole_number


def denoiser_cumulants(
    m: Function,
    y: ArrayLike,
    sigma: float,
    order: int = 4,
    *,
    score: bool = False,
    direction: ArrayLike | None = None,
    batch_size: int = 64,
    rtol: float | None = None,
) -> Derivative:
    """Return κ_1 … κ_order of X given Y = y, with errors and statuses, each shaped (order, *y.shape).

    m is the posterior mean E[X | Y = y] at noise level sigma. With `score=True` it is the gradient of log f instead,
    which equation (3) turns into the mean. The errors are those of differentiation: they take m to be right.
    With `rtol`, the work at a point stops once every cumulant's error is below rtol·|value|.

    With `direction` = v the signal is an array shaped like v, the noise is white, and the cumulants are those of the
    projection Σ v_i X_i. Then y is shaped (..., *v.shape) and the results (order, ...). m is called with at most
    `batch_size` signals stacked along a first axis, and returns an array of that shape.

    >>> denoiser_cumulants(np.tanh, 0.5, sigma=1.0).value.round(9)  # X = ±1
    array([ 0.46211716,  0.78644773, -0.72686198, -0.56520929])
    >>> denoiser_cumulants(lambda batch: batch / 2, [1.0, 3.0], 1.0, order=2, direction=[1.0, 1.0]).value.round(9)
    array([2., 1.])
    """
    order = whole_number("order", order, least=1, most=limits.ORDER)
    sigma, observed, rtol = positive_number("sigma", sigma), finite_array("y", y), relative_tolerance(rtol)
    signal_box = SignalBox(m, batch_size)
    if direction is None:
        shape, size = observed.shape, 1.0
        curves: _Curves = _Scalars(Remembering(m, "m"), observed.ravel(), observed.ravel())
    else:
        vector = finite_array("direction", direction)
        shape, size = _leading_shape(observed, vector), length(vector)
        curves = _Lines.through(signal_box, observed.reshape(-1, *vector.shape), vector / size)

    # Equation (3): the mean is y + σ²·score, so these are added to the score and its derivatives.
    added = np.zeros((order, curves.y.size))
    if score:
        added[0], added[1:2] = curves.y / sigma / sigma, 1 / sigma / sigma
    found = _derivatives(curves, order, sigma, rtol, added)
    value, error, status = found.value, found.error, found.status
    require_some_value(curves.m, status[0])
    if score:
        value, error = (value + added) * sigma * sigma, (error + np.spacing(np.abs(added))) * sigma * sigma
    for row in range(order):  # A power of sigma alone may overflow.
        for table in (value, error):
            table[row:] *= size * (sigma * sigma if row else 1)
    status[status == Status.NO_CORRECT_DIGIT] = Status.OK
    status[error >= np.abs(value)] = Status.NO_CORRECT_DIGIT
    return Derivative(*(table.reshape(order, *shape) for table in (value, error, status)))


def _leading_shape(observed: Floats, vector: Floats) -> tuple[int, ...]:
    if not vector.ndim or observed.shape[-vector.ndim :] != vector.shape:
        raise ValueError(
            f"direction has shape {vector.shape} and y has shape {observed.shape}; direction must be an array shaped "
            "like one signal, which is the last axes of y"
        )
    if not vector.any():
        raise ValueError("direction is zero everywhere, so it points nowhere; pass a nonzero array")
    return observed.shape[: -vector.ndim]


@dataclass(frozen=True)
class _Curves(ABC):
    """For each observation y, the denoiser as a function of one coordinate, which is x at the observation."""

    m: BlackBox
    x: Floats
    y: Floats

    @abstractmethod
    def sample(self, rows: Any, offsets: Floats) -> Floats: ...

    @abstractmethod
    def boxes(self, rows: Any) -> Iterator[tuple[Any, BlackBox]]:
        """Group the rows by the function that serves them."""


class _Scalars(_Curves):
    def sample(self, rows: Any, offsets: Floats) -> Floats:
        return self.m(self.x[rows, None] + offsets)

    def boxes(self, rows: Any) -> Iterator[tuple[Any, BlackBox]]:
        if rows.size:
            yield rows, self.m


@dataclass(frozen=True)
class _Lines(_Curves):
    m: SignalBox
    signals: Floats
    unit: Floats

    @classmethod
    def through(cls, m: SignalBox, signals: Floats, unit: Floats) -> "_Lines":
        x = np.array([coordinate(signal, unit) for signal in signals])
        return cls(m, x, signals.reshape(-1, unit.size) @ unit.ravel(), signals, unit)

    def sample(self, rows: Any, offsets: Floats) -> Floats:
        values = self.m.along(self.signals, np.repeat(rows, offsets.shape[1]), offsets.ravel(), self.unit)
        return values.reshape(offsets.shape)

    def boxes(self, rows: Any) -> Iterator[tuple[Any, BlackBox]]:
        return ((np.array([row]), Line(self.m, self.signals[row], self.unit)) for row in rows)


def _derivatives(curves: _Curves, count: int, sigma: float, rtol: float, added: Floats) -> Derivative:
    """Return each curve's derivatives of orders 0 to count − 1, with rtol relative to their sums with `added`."""
    value, error, status = np.empty(added.shape), np.empty(added.shape), np.full(added.shape, Status.OK, np.int8)
    for start in range(0, curves.x.size, BATCH):
        rows = np.arange(start, min(start + BATCH, curves.x.size))
        if rtol:
            descent = descend(
                curves.m,
                lambda index, offsets, rows=rows: curves.sample(rows[index], offsets),  # type: ignore[misc]
                curves.x[rows],
                np.full(rows.size, sigma),
                range(count),
                rtol,
                added[:, rows],
            )
            value[:, rows], error[:, rows] = descent.value, descent.error
            rows = rows[descent.missed]
        for group, box in curves.boxes(rows):
            for k in range(count):
                # The windows know nothing of a term that may cancel theirs, so beside one they take every digit.
                found = search_windows(box, curves.x[group], k, sigma, 0.0 if added[k].any() else rtol)
                value[k, group], error[k, group], status[k, group] = found.value, found.error, found.status
            # The mean is m itself, even at a jump. The series through its neighbours only measures its noise.
            level = box(curves.x[group])
            error[0, group] = np.fmax(error[0, group] + np.abs(level - value[0, group]), box.epsilon * np.abs(level))
            value[0, group] = curves.sample(group, np.zeros((len(group), 1)))[:, 0]
    status[0, np.isfinite(value[0]) & (status[0] > Status.NOISY)] = Status.OK
    return Derivative(value, error, status)
