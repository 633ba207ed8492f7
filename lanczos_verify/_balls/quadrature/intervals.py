"""The range of a formula over a real interval, which may be wide or unbounded."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb

from ..precision import whole_power
from .arithmetic import Arithmetic
from .formula import X, derivative
from .special import Special

ZERO, INFINITY = arb(0), arb.pos_inf()
# FLINT gives up on the exponential of anything much larger.
LARGEST_EXPONENT = arb(2) ** 100


class Interval:
    """Exact ends, rounded outward. A ball cannot hold [1, 10^50] without also holding 0, and this can."""

    __slots__ = ("high", "low")

    def __init__(self, low: arb, high: arb) -> None:
        low, high = low.lower(), high.upper()
        self.low = -INFINITY if low.is_nan() else low
        self.high = INFINITY if high.is_nan() else high

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(self.low + other.low, self.high + other.high)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __mul__(self, other: "Interval") -> "Interval":
        if self.low >= ZERO and other.low >= ZERO:
            return Interval(_times(self.low, other.low), _times(self.high, other.high))
        corners = [_times(a, b) for a in (self.low, self.high) for b in (other.low, other.high)]
        return Interval(min(map(arb.lower, corners)), max(map(arb.upper, corners)))

    def __abs__(self) -> "Interval":
        return self if self.low >= ZERO else Interval(max(-self.high, ZERO), max(-self.low, self.high))

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def __or__(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))

    @property
    def sign(self) -> int:
        """1 or −1 if every value has that sign, and otherwise 0."""
        return 1 if self.low > ZERO else -1 if self.high < ZERO else 0

    def rising(self, function: Callable[[arb], arb]) -> "Interval":
        return Interval(function(self.low), function(self.high))

    def exp(self) -> "Interval":
        return Interval(max(min(self.low, LARGEST_EXPONENT).exp().lower(), ZERO), self.high.exp())

    def inverse(self) -> "Interval":
        if self.low >= ZERO:
            return Interval(1 / self.high, 1 / self.low) & POSITIVE
        return -(-self).inverse() if self.high <= ZERO else EVERYTHING


EVERYTHING, POSITIVE = Interval(-INFINITY, INFINITY), Interval(ZERO, INFINITY)


def _times(a: arb, b: arb) -> arb:
    # An infinite end stands for large finite values, so 0 times it is 0.
    return ZERO if a.is_zero() or b.is_zero() else a * b


@lru_cache(maxsize=4096)
def repeats_variable(node: sp.Expr) -> bool:
    """Whether X is in several terms of a sum, so that bounding the terms apart overstates the range."""
    return sum(term.has(X) for term in node.args) > 1


class Ranges(Arithmetic):
    """X is an Interval. The result holds the formula's values wherever it is real, and the flags say where that is."""

    def __init__(self, x: Interval, *, centred: bool = True) -> None:
        super().__init__(x)
        self.centred = centred and x.low < x.high and (x.high - x.low).is_finite()
        self.smooth = self.surely_real = self.possibly_real = True

    def lift(self, number: arb) -> Interval:
        if number.is_nan():
            self.smooth = self.surely_real = self.possibly_real = False
        return Interval(number, number)

    def add(self, node: sp.Expr) -> Any:
        total = super().add(node)
        if not (self.centred and self.smooth and repeats_variable(node)) or derivative(node) is sp.nan:
            return total
        # The mean value theorem, which is tight on a narrow interval however much the terms cancel.
        x = self(X)
        middle = ((x.low + x.high) / 2).mid()
        plain = Ranges(x, centred=False)
        slope = plain(derivative(node))
        if not plain.smooth:
            return total
        centre = Ranges(Interval(middle, middle))(node)
        return total & (centre + slope * Interval(x.low - middle, x.high - middle))

    def whole_power(self, node: sp.Expr) -> Interval:
        base, exponent = self(node.base), int(node.exp)
        size = abs(exponent)
        result: Interval = (base if size % 2 else abs(base)).rising(lambda end: whole_power(end, size))
        if exponent > 0:
            return result
        self.smooth &= base.sign != 0
        return result.inverse()

    def power(self, node: sp.Expr) -> Any:
        return (self.log(node) * self(node.args[1])).exp()

    def exp(self, node: sp.Expr) -> Any:
        return self(node.args[0]).exp()

    def log(self, node: sp.Expr) -> Any:
        argument = self(node.args[0])
        self.smooth &= argument.low > ZERO
        self.surely_real &= argument.low >= ZERO
        self.possibly_real &= argument.high >= ZERO
        return argument.rising(arb.log)

    def sin(self, node: sp.Expr) -> Interval:
        return _wave(arb.sin, self(node.args[0]))

    def cos(self, node: sp.Expr) -> Interval:
        return _wave(arb.cos, self(node.args[0]))

    def atan(self, node: sp.Expr) -> Any:
        return self(node.args[0]).rising(arb.atan)

    def special(self, node: Special) -> Interval:
        argument = self(node.args[0])
        if not node.is_defined_from(argument.low):
            self.smooth = self.surely_real = False
            return EVERYTHING
        ends = (argument.low, argument.high) if node.rises else (argument.high, argument.low)
        return Interval(*map(node.at_exact, ends)) & POSITIVE

    def magnitude(self, node: sp.Expr) -> Any:
        return abs(self(node.args[0]))

    def switch(self, node: sp.Expr) -> Any:
        test, above, otherwise = node.args
        if self(test).low > ZERO:
            return self(above)
        return self(otherwise) if self(test).high <= ZERO else self(above) | self(otherwise)

    def quotient(self, node: sp.Expr) -> Any:
        direct, body, mean, u = node.args
        near = Ranges(Interval(ZERO, self(u).high))
        near(body)
        if not near.smooth:
            return self(direct)
        # Rounding may push the direct form out of its domain, which must not count against the formula.
        return near(mean) & Ranges(self(X), centred=False)(direct)


def _wave(function: Callable[[arb], arb], angle: Interval) -> Interval:
    value = function(angle.low.union(angle.high))
    return Interval(value, value) & Interval(arb(-1), arb(1))
