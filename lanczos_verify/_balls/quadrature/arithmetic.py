"""Evaluating a formula: the walk that all arithmetics share, and the arithmetic of points."""

import operator
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from ..precision import ball, whole_power
from .formula import X
from .special import Special


@lru_cache(maxsize=2**14)
def _rule(node: sp.Expr) -> str:
    if not node.free_symbols:
        return "constant"
    if node.is_Pow:
        return "whole_power" if node.exp.is_Integer else "power"
    return "special" if isinstance(node, Special) else str(type(node).__name__.lower())


class Arithmetic:
    """Evaluates formulas at one value of X, and remembers shared parts. Each kind of node has a method."""

    def __init__(self, x: Any) -> None:
        self.known: dict[sp.Expr, Any] = {X: x}

    def __call__(self, node: sp.Expr) -> Any:
        value = self.known.get(node)
        if value is None:
            value = self.known[node] = getattr(self, _rule(node))(node)
        return value

    def lift(self, number: arb) -> Any:
        return number

    def constant(self, node: sp.Expr) -> Any:
        return self.lift(ball(node))

    def add(self, node: sp.Expr) -> Any:
        return reduce(operator.add, map(self, node.args))

    def mul(self, node: sp.Expr) -> Any:
        return reduce(operator.mul, map(self, node.args))

    def scale(self, node: sp.Expr) -> Any:
        return self.exp(node)

    def exp(self, node: sp.Expr) -> Any:
        raise NotImplementedError


def _elementwise(function: Any) -> Any:
    apply = np.frompyfunc(function, 1, 1)
    return lambda self, node: apply(self(node.args[0]))


class Points(Arithmetic):
    """X is a narrow ball, or a NumPy array of them."""

    exp = _elementwise(arb.exp)
    log = _elementwise(arb.log)
    sin = _elementwise(arb.sin)
    cos = _elementwise(arb.cos)
    atan = _elementwise(arb.atan)
    magnitude = _elementwise(abs)

    def special(self, node: Special) -> Any:
        return np.frompyfunc(node.at, 1, 1)(self(node.args[0]))

    def whole_power(self, node: sp.Expr) -> Any:
        return whole_power(self(node.base), int(node.exp))

    def power(self, node: sp.Expr) -> Any:
        base, exponent = node.args
        if exponent.is_Rational and exponent.q == 2:
            return whole_power(np.frompyfunc(arb.sqrt, 1, 1)(self(base)), exponent.p)
        return self(base) ** self(exponent)

    def switch(self, node: sp.Expr) -> Any:
        def choose(test: arb, above: arb, otherwise: arb) -> arb:
            return above if test > 0 else otherwise if test <= 0 else above.union(otherwise)

        return np.frompyfunc(choose, 3, 1)(*map(self, node.args))

    def quotient(self, node: sp.Expr) -> Any:
        direct, body, mean, u = node.args

        def tighter(value: arb, point: arb) -> arb:
            if value.is_finite() and value.rad() < point * abs(value) * 2.0**-20:
                return value
            near = Points(point.union(0))
            return near(mean) if near(body).is_finite() and not value.rad() < near(mean).rad() else value

        return np.frompyfunc(tighter, 2, 1)(self(direct), self(u))
