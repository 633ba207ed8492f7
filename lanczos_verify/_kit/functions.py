"""Smooth functions whose derivatives are certified by power series in ball arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import mpmath
import numpy as np
import sympy as sp
from flint import arb_series

from estimators import limits
from estimators.arguments import whole_number
from lanczos_verify._balls.precision import derivatives, working

Shape: TypeAlias = Callable[[Any, Any], Any]

# Each is analytic within about 1 of the real line. `library` is NumPy, mpmath, SymPy or flint.arb_series.
SHAPES: list[Shape] = [
    lambda t, library: library.exp(t),
    lambda t, library: library.sin(t),
    lambda t, library: t * t * t - t,
    lambda t, library: 1 / (1 + t * t),
    lambda t, library: library.exp(-t * t / 2),
    lambda t, library: library.atan(t),
    lambda t, library: 1 / (1 + library.exp(-t)),
    lambda t, library: library.sqrt(1 + t * t),
    lambda t, library: library.log(2 + t * t),
    lambda t, library: t * library.cos(t),
]
WORKING_BITS = 512


@dataclass(frozen=True, repr=False)
class SmoothFunction:
    """f(x) = baseline + amplitude·shape(t), where t = (x − center)/length. It is smooth on the whole real line.

    It takes floats, complex numbers, NumPy arrays and mpmath numbers, and answers in kind.
    """

    shape: Shape
    center: float = 0.0
    length: float = 1.0
    amplitude: float = 1.0
    baseline: float = 0.0

    def __call__(self, x: Any) -> Any:
        if isinstance(x, mpmath.mpf | mpmath.mpc):
            return self._evaluate(x, mpmath)
        with np.errstate(all="ignore"):  # A routine may probe far enough for exp to overflow.
            return self._evaluate(np.asarray(x), np)

    def derivative(self, x: float, order: int = 1) -> float:
        """Return f^(order)(x), from a ball far narrower than float64 resolves."""
        return self.derivatives(x, order)[order]

    def derivatives(self, x: float, order: int) -> list[float]:
        """Return f(x) and its first `order` derivatives."""
        terms = whole_number("order", order, least=0, most=limits.PRECISE_ORDER) + 1
        with working(WORKING_BITS, terms):
            series = self._evaluate(arb_series([float(x), 1]), arb_series)
            balls = [series[0], *derivatives(series)]
        return [0.0 if ball.contains(0) else float(ball) for ball in balls]

    def _evaluate(self, x: Any, library: Any) -> Any:
        return self.shape((x - self.center) / self.length, library) * self.amplitude + self.baseline

    def __repr__(self) -> str:
        argument = f"(x{_term(-self.center)})" if self.center else "x"
        argument += f"/{self.length!r}" if self.length != 1 else ""
        text = str(self.shape(sp.Symbol("x" if argument == "x" else "t"), sp))
        text = f"{self.amplitude!r}*({text})" if self.amplitude != 1 else text
        return text + _term(self.baseline) + ("" if argument == "x" else f" with t = {argument}")


def _term(value: float) -> str:
    return f" {'-' if value < 0 else '+'} {abs(value)!r}" if value else ""
