"""Formulas on power series, whose coefficients are then derivatives over factorials."""

from typing import Any

import sympy as sp
from flint import arb, arb_poly, arb_series, ctx

from ..precision import whole_power
from .arithmetic import Arithmetic


class Series(Arithmetic):
    """The symbols are series of balls. Every coefficient is nan where the formula may not be analytic."""

    def lift(self, number: arb) -> arb_series:
        return arb_series([number])

    def whole_power(self, node: sp.Expr) -> Any:
        base = self(node.base)
        return whole_power(base, int(node.exp)) if node.exp > 0 or base[0] > 0 or base[0] < 0 else _undefined()

    def power(self, node: sp.Expr) -> Any:
        return (self.log(node) * self(node.args[1])).exp()

    def exp(self, node: sp.Expr) -> Any:
        return self(node.args[0]).exp()

    def log(self, node: sp.Expr) -> Any:
        argument = self(node.args[0])
        return argument.log() if argument[0] > 0 else _undefined()

    def magnitude(self, node: sp.Expr) -> Any:
        argument = self(node.args[0])
        return argument if argument[0] > 0 else -argument if argument[0] < 0 else _undefined()


class Polynomials(Arithmetic):
    """The symbols are polynomials of balls, and nothing is cut off. Only a constant may be divided by."""

    def lift(self, number: arb) -> arb_poly:
        return arb_poly([number])

    def whole_power(self, node: sp.Expr) -> Any:
        base = self(node.base)
        return whole_power(base, int(node.exp)) if node.exp > 0 else self.lift(whole_power(base[0], int(node.exp)))


def _undefined() -> arb_series:
    return arb_series([arb.nan()] * ctx.cap)
