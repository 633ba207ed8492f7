"""A user's denoiser of vectors or images, and its restriction to a line."""

import functools
import math
from typing import Any

import numpy as np

from estimators._derivatives.black_box import BlackBox, Function
from estimators.arguments import Floats, whole_number

REMEMBERED_BATCHES = 48


class SignalBox(BlackBox):
    """Evaluates a function of whole signals, which it passes in batches along a first axis."""

    def __init__(self, m: Function, batch_size: int) -> None:
        super().__init__(m, "m")
        self.batch_size = whole_number("batch_size", batch_size, least=1, most=2**31)

    def __call__(self, points: Floats) -> Floats:
        starts = range(0, len(points), self.batch_size)
        return np.concatenate([self._denoise(points[start : start + self.batch_size]) for start in starts])

    def along(self, signals: Floats, rows: Any, steps: Floats, unit: Floats) -> Floats:
        """Return unit·m(signals[row] + step·unit) for each row and step, holding one batch at a time."""
        values = np.empty(len(steps))
        for start in range(0, len(steps), self.batch_size):
            part = slice(start, start + self.batch_size)
            batch = signals[rows[part]] + np.multiply.outer(steps[part], unit)
            values[part] = self(batch).reshape(len(batch), -1) @ unit.ravel()
        return values

    def _denoise(self, batch: Floats) -> Floats:
        with np.errstate(all="ignore"):
            denoised = np.asarray(self.function(batch.copy()))
            if denoised.shape != batch.shape:
                raise ValueError(
                    f"m returned shape {denoised.shape} for a batch of shape {batch.shape}; it must denoise each "
                    "signal along the first axis and keep the shape"
                )
            return self._noting_precision(self._as_floats(denoised))


class Remembering(BlackBox):
    """Keeps the latest batches, since the searches for different orders visit many of the same windows."""

    def __init__(self, function: Function, name: str) -> None:
        super().__init__(function, name)
        self._recall = functools.lru_cache(REMEMBERED_BATCHES)(lambda key: self._evaluate(np.frombuffer(key)))

    def __call__(self, points: Floats) -> Floats:
        return self._recall(points.tobytes()).reshape(points.shape)

    def _evaluate(self, points: Floats) -> Floats:
        return super().__call__(points)


class Line(Remembering):
    """The component of a denoiser along a unit vector, on the line through a signal, up to a constant.

    Where the terms of that component cancel, the constant gives it their size. Their rounding is then seen for what it
    is, and not taken for roughness.
    """

    def __init__(self, m: SignalBox, signal: Floats, unit: Floats) -> None:
        super().__init__(m, m.name)
        self.m, self.signal, self.unit = m, signal, unit
        self.origin = coordinate(signal, unit)
        terms = np.nan_to_num(unit * m(signal[None])[0])
        self.constant = math.copysign(max(length(terms) - abs(terms.sum()), 0), terms.sum())

    @property
    def epsilon(self) -> float:
        return self.m.epsilon

    def _evaluate(self, points: Floats) -> Floats:
        rows = np.zeros(points.size, int)
        return self.m.along(self.signal[None], rows, points - self.origin, self.unit) + self.constant


def coordinate(signal: Floats, unit: Floats) -> float:
    """Return the place on a line at which rounding the coordinate is as coarse as rounding the signal."""
    return length(unit * signal)


def length(vector: Floats) -> float:
    """Return the Euclidean norm, without squaring anything that could overflow."""
    return math.hypot(*vector.ravel().tolist())
