"""The arithmetic that a user's code works in."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from estimators.arguments import EPSILON, positive_number

COARSEST_EPSILON = 1e-6
SINGLE_ROUNDING = 2.0**-24


@dataclass(frozen=True)
class Precision:
    """The type in which the user's function gets its numbers, and the relative error of each step that it takes."""

    dtype: type[np.float32] | type[np.float64]
    epsilon: float

    @classmethod
    def of(cls, dtype: DTypeLike, epsilon: float | None = None) -> "Precision":
        try:
            kind = np.dtype(dtype).type
        except TypeError:
            kind = None
        if kind not in (np.float32, np.float64):
            raise ValueError(f'dtype is {dtype!r}; pass "float64" or "float32"')
        finest = float(np.finfo(kind).eps)
        epsilon = finest if epsilon is None else positive_number("epsilon", epsilon)
        if not finest <= epsilon <= COARSEST_EPSILON:
            raise ValueError(
                f"epsilon is {epsilon}; pass a relative precision from 2**{math.log2(finest):.0f}, below which "
                f"{kind.__name__} cannot compare, to {COARSEST_EPSILON}, above which the tolerance excuses wrong "
                "formulas"
            )
        return cls(kind, epsilon)

    @property
    def single(self) -> bool:
        """Whether problems must fit float32. Code that aims at no more than its precision may well use it inside."""
        return self.epsilon >= SINGLE_ROUNDING

    @property
    def storage(self) -> "np.finfo[Any]":
        return np.finfo(np.float32 if self.single else np.float64)

    def rounded(self, number: Any) -> float:
        """Return the nearest number that the user's code can hold exactly."""
        with np.errstate(over="ignore"):
            return float(self.storage.dtype.type(float(number)))

    def passed(self, values: ArrayLike) -> Any:
        """Return a number or an array as the user's function gets it. One float64 is a plain float."""
        array = np.array(values, self.dtype)
        return array.item() if not array.ndim and self.dtype is np.float64 else array[()]


DOUBLE = Precision(np.float64, EPSILON)
