"""A user's function, called in batches whether or not it takes arrays."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from estimators.arguments import EPSILON, Floats

Function: TypeAlias = Callable[[Any], Any]

SINGLE_EPSILON = float(np.finfo(np.float32).eps)
OUTSIDE_DOMAIN = (ValueError, ArithmeticError)
REFUSES_A_NUMBER = (TypeError, AttributeError, IndexError)
"""What array code raises when it is given a float."""
REFUSES_AN_ARRAY = re.compile(r"converted to Python scalars|truth value of an array|'numpy\.ndarray'|from array\(")
"""What NumPy, Python and mpmath say when scalar code is given an array."""


def require_callable(name: str, function: object) -> None:
    if not callable(function):
        raise TypeError(f"{name} is of type {type(function).__name__}, which cannot be called; pass a function")


class BlackBox:
    """Evaluates a function at arrays of points, with NaN wherever it has no real value."""

    def __init__(self, function: Function, name: str = "f") -> None:
        require_callable(name, function)
        self.function, self.name = function, name
        self.refusal: Exception | None = None
        """The last exception that was taken to mean a point outside the domain."""
        self._takes_arrays = self._takes_numbers = False
        self._batch_error: Exception | None = None
        self._type_epsilon, self._fits_single, self._fills_single = EPSILON, True, False

    @property
    def epsilon(self) -> float:
        """The precision of the values so far. Single precision shows in their bits even after a cast."""
        return max(self._type_epsilon, SINGLE_EPSILON if self._fits_single and self._fills_single else 0)

    def __call__(self, points: Floats) -> Floats:
        # Windows probe past the edge of the domain, where warnings about invalid values are expected.
        with np.errstate(all="ignore"):
            values = self._in_one_call(points.ravel())
            if values is None:
                values = np.array([self._at_one_point(point) for point in points.ravel().tolist()])
            self._noting_precision(values)
        return np.require(values.reshape(points.shape), requirements=["C", "W"])

    def _noting_precision(self, values: Floats) -> Floats:
        if self._fits_single:
            single = values.astype(np.float32)
            self._fits_single = np.array_equal(single, values, equal_nan=True)
            self._fills_single |= bool((single.view(np.uint32) & 0xF).any())
        return values

    def _in_one_call(self, points: Floats) -> Floats | None:
        try:
            values = np.asarray(self.function(points.copy()))
        except Exception as error:  # Scalar code fails on arrays in many ways. A true fault recurs at a single point.
            if self._takes_arrays and not isinstance(error, OUTSIDE_DOMAIN):
                raise
            self._batch_error = None if REFUSES_AN_ARRAY.search(str(error)) else error
            return None
        if values.shape not in (points.shape, (*points.shape, 1)):
            return None
        self._takes_arrays |= points.size > 1
        return self._as_floats(values)

    def _at_one_point(self, point: float) -> float:
        try:
            value = np.asarray(self._call_with_number(point))
        except OUTSIDE_DOMAIN as refusal:
            self.refusal = refusal
            return np.nan
        if value.size != 1:
            raise ValueError(f"{self.name}({point}) has shape {value.shape}; it must return one number for each point")
        return self._as_floats(value).item()

    def _call_with_number(self, point: float) -> Any:
        if not self._takes_arrays:
            try:
                value = self.function(point)
            except REFUSES_A_NUMBER:
                if self._takes_numbers or self._batch_error is None:
                    raise
            else:
                self._takes_numbers = True
                return value
            # This is array code, so what it raised for the batch was its own fault or the edge of its domain.
            if not isinstance(self._batch_error, OUTSIDE_DOMAIN):
                raise self._batch_error
        return self.function(np.array([point]))

    def _as_floats(self, values: NDArray[Any]) -> Floats:
        if values.dtype == object and all(
            hasattr(value, "__float__") or hasattr(value, "imag") for value in values.flat
        ):
            values = values.astype(np.complex128)
        if values.dtype.kind not in "biufc":
            raise TypeError(f"{self.name} returned {values.ravel().tolist()[0]!r}; it must return real numbers")
        if values.dtype.kind == "c":
            values = np.where(values.imag == 0, values.real, np.nan)
        if values.dtype.kind == "f":
            self._type_epsilon = max(self._type_epsilon, float(np.finfo(values.dtype).eps))
        return values.astype(np.float64, copy=False)
