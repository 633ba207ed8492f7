"""The arithmetic that a user's code works in."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from estimators.arguments import positive_number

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

    @property
    def underflow(self) -> float:
        """The size below which the last digits of a value, or of a factor in it, are no longer normal numbers."""
        return float(self.storage.tiny / self.storage.eps)

    def holds(self, size: float, power: int = 1) -> bool:
        """Whether a size to a power is far enough inside the range of the numbers to be summed and rounded."""
        least, most = self.underflow / float(self.storage.eps), float(self.storage.max * self.storage.eps)
        return bool(least ** (1 / power) <= size <= most ** (1 / power))

    def holds_powers(self, sigma: float, span: float, order: int) -> bool:
        """Whether moments up to an order can be taken in float32, in the problem's units or in those of σ."""
        return not self.single or all(
            self.holds(size, max(order, 2)) for size in (sigma, sigma + span, 1 + span / sigma)
        )

    def rounded(self, number: Any) -> float:
        """Return the nearest number that the user's code can hold exactly."""
        with np.errstate(over="ignore"):
            return float(self.storage.dtype.type(float(number)))

    def passed(self, values: object) -> Any:
        """Return a number or an array as the user's function gets it. One float64 is a plain float."""
        array = np.array(values, self.dtype)
        return array.item() if not array.ndim and self.dtype is np.float64 else array[()]
