"""A formula near a singular point or infinity, with a proved bound for the last stretch.

The end is sent to t = ∞ by x = a ± e^−t or x = ±e^t. There the integrand is analytic, whatever power or logarithm
it had. It is rewritten as exp(L)·R with R bounded, by taking the largest term out of each sum. Every rewriting is an
identity, so a wrong guess at the largest term can cost a bound but cannot make one false. X stands for t here.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from estimators.arguments import Floats

from ..precision import ball, working
from .boxes import is_analytic_at
from .formula import Magnitude, Power, Quotient, Scale, Switch, X, derivative
from .intervals import EVERYTHING, INFINITY, Interval, Ranges
from .special import Erfcx

U = sp.Dummy("u")  # e^−t, kept as a symbol so that a formula that is analytic in it can be seen to be
# From here on t, log t and log log t are positive, as taking them out of a sum needs.
EARLIEST = arb(3)
EVENTUALLY = arb(2) ** 64
HIGHEST_ROOT = 5
DEEPEST_ZERO = 12
DEEPEST_TOWER = 12


@dataclass(frozen=True)
class Root:
    """The chart x = a ± s^degree, in which an end such as √x is a regular point. X stands for s."""

    degree: int
    position: sp.Expr
    formula: sp.Expr


@dataclass(frozen=True)
class End:
    """With the change of variable's factor, the integrand at x = `position` is exp(`exponent`)·`factor`."""

    point: sp.Expr
    inward: int
    position: sp.Expr
    exponent: sp.Expr
    factor: sp.Expr
    formula: sp.Expr

    def beyond(self, start: arb) -> tuple[Interval, bool]:
        """Bound the integral over any part of t > start, and say whether the integrand is surely real there."""
        far = Far(start)
        factor = far(self.factor)
        integral = INFINITY
        if (rate := -far.whole(over(self.exponent, X)).high) > 0:
            rate = min(rate, EVENTUALLY)
            integral = (-rate * start).exp() / rate
        elif (power := -far.whole(over(self.exponent, sp.log(X))).high) > 1:
            integral = start ** (1 - power) / (power - 1)
        return factor * Interval(arb(0), integral), far.surely_real

    @cached_property
    def as_root(self) -> Root | None:
        """The same finite end in a chart that takes far fewer nodes, if a low root makes it analytic."""
        rates = {scale: -scale.args[0] / X for scale in self.formula.atoms(Scale)}
        if not all(rate.is_Rational for rate in rates.values()):
            return None
        degree, s = math.lcm(*(rate.q for rate in rates.values())), sp.Dummy()
        formula = self.formula.xreplace({scale: s ** (degree * rate) for scale, rate in rates.items()}) * degree / s
        if degree > HIGHEST_ROOT or formula.has(X) or not is_analytic_at(formula := formula.xreplace({s: X}), arb(0)):
            return None
        return Root(degree, self.point + self.inward * X**degree, formula)

    def float_positions(self, t: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return -self.inward * np.exp(t) if self.point.is_infinite else float(self.point) + self.inward * np.exp(-t)


@lru_cache(maxsize=1024)
def end_of(formula: sp.Expr, point: sp.Expr, inward: int) -> End:
    """Return the end at `point` of a piece that lies to its right (inward = 1) or left (−1)."""
    position, jacobian = (-inward / U, X) if point.is_infinite else (point + inward * U, -X)
    with working(256):
        exponent, factor = _split(formula.xreplace({X: position}))
    exponent += jacobian
    return End(point, inward, _in_t(position), exponent, factor, _in_t(Scale(exponent) * factor))


class Far(Ranges):
    """Ranges over all t past a start, where each exponent is bounded as a whole, to avoid ∞ − ∞."""

    def __init__(self, start: arb) -> None:
        super().__init__(Interval(start, INFINITY))
        self.known[U] = (-self(X)).exp()
        self.depth = 0

    def scale(self, node: sp.Expr) -> Any:
        return self.whole(node.args[0]).exp()

    def quotient(self, node: sp.Expr) -> Any:
        return super().quotient(_in_t(node))

    def whole(self, formula: sp.Expr) -> Any:
        if _is_tower(formula.as_independent(X, U, as_Add=False)[1]) or not formula.has(X, U):
            return self(formula)
        if self.depth > DEEPEST_TOWER or any(self(log).sign <= 0 for log in formula.atoms(sp.log) if _is_tower(log)):
            return EVERYTHING
        if formula.is_Add and len(formula.args) == 2:
            plus, minus = sorted(formula.args, key=lambda term: term.is_Mul)
            if _is_tower(plus) and _is_tower(-minus):
                # The comparison to which all others come down: w exceeds log w, log log w, … by more than w/2.
                rising = (-minus).has(plus)
                gap = Interval(self(plus if rising else -minus).low / 2, INFINITY)
                return gap if rising else -gap
        self.depth += 1
        exponent, factor = _split(formula)
        result = self.whole(exponent).exp() * self(factor)
        self.depth -= 1
        return result


@lru_cache(maxsize=4096)
def _split(node: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return L and R with node = exp(L)·R, where R is bounded and, if that can be arranged, does not tend to 0."""
    if not node.has(X, U) or isinstance(node, Quotient):
        return sp.S.Zero, node
    if node == U:
        return -X, sp.S.One
    if _is_tower(node):
        return sp.log(node), sp.S.One
    if isinstance(node, Scale):
        return node.args[0], sp.S.One
    if node.is_Mul:
        exponents, factors = zip(*map(_split, node.args), strict=True)
        return sp.Add(*exponents), sp.Mul(*factors)
    if node.is_Pow or isinstance(node, Power):
        (exponent, factor), power = _split(node.args[0]), node.args[1]
        return sp.Add(*(power * term for term in sp.Add.make_args(exponent))), Power(factor, power)
    if _as_analytic(node):
        return _without_zero(node)
    return _split_singular(node)


def _split_singular(node: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    if node.is_Add:
        largest, terms = _common_scale(node.args)
        exponent, factor = _without_zero(sp.Add(*terms))
        return largest + exponent, factor
    if isinstance(node, sp.exp):
        terms = sp.Add.make_args(node.args[0])
        growing = [term for term in terms if _eventual_sign(_split(term)[0]) > 0]
        bounded = [term for term in terms if term not in growing]
        return sp.Add(*map(_rejoined, growing)), sp.exp(sp.Add(*map(_rejoined, bounded)))
    exponent, factor = _split(node.args[0])
    if isinstance(node, sp.log):
        return _without_zero(sp.log(factor)) if exponent == 0 else _split(exponent + sp.log(factor))
    if isinstance(node, Magnitude):
        return exponent, Magnitude(factor)
    if isinstance(node, Switch):
        sign = _eventual_sign(factor)
        largest, terms = _common_scale(node.args[1:], _split(node.branch(sign > 0))[0] if sign else None)
        return largest, Switch(factor, *terms)
    if isinstance(node, Erfcx) and _eventual_sign(exponent) > 0 and _eventual_sign(factor) > 0:
        return _split(node.far_form())
    return _without_zero(node.func(_rejoined(node.args[0]), *node.args[1:]))


def _common_scale(terms: tuple[sp.Expr, ...], largest: sp.Expr | None = None) -> tuple[sp.Expr, list[sp.Expr]]:
    pairs = [_split(term) for term in terms]
    if largest is None:
        largest, *others = [exponent for exponent, factor in pairs if factor != 0] or [sp.S.Zero]
        for exponent in others:
            if _eventual_sign(exponent - largest) > 0:
                largest = exponent
    return largest, [_exponential(exponent - largest) * factor for exponent, factor in pairs]


def _without_zero(node: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Divide an analytic function of one small quantity by the power of it with which the function vanishes."""
    small, body = _as_analytic(node) or (U, sp.S.One)
    mean, order = body, 0
    while order < DEEPEST_ZERO and _vanishes(mean):
        order += 1
        mean = derivative(mean) / order
    if order == 0:
        return sp.S.Zero, node
    exponent = order * _split(small)[0]
    if body.is_polynomial(X):
        terms = sp.Poly(body, X).terms()
        return exponent, sp.Add(*(factor * small ** (power - order) for (power,), factor in terms if power >= order))
    return exponent, Quotient(node / small**order, body, mean, small)


def _as_analytic(node: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """Return u, or a lone exponential, and the node as a formula in that, if the formula is analytic at 0."""
    stand_in = sp.Dummy()
    for small in (U, *node.atoms(Scale)):
        body = node.xreplace({small: stand_in})
        if body.free_symbols == {stand_in} and not body.has(Switch, Scale):
            body = body.xreplace({stand_in: X})
            if (small == U or _eventual_sign(small.args[0]) < 0) and is_analytic_at(body, arb(0)):
                return small, body
    return None


def _vanishes(formula: sp.Expr) -> bool:
    value = formula.xreplace({X: sp.S.Zero})
    return bool(value == 0 or (ball(value).contains(0) and sp.simplify(value) == 0))


def _is_tower(node: sp.Expr) -> bool:
    """Whether a node is t, log t, log log t, …"""
    return node == X or (isinstance(node, sp.log) and _is_tower(node.args[0]))


def _eventual_sign(formula: sp.Expr) -> int:
    return int(Far(EVENTUALLY).whole(formula).sign)


def _exponential(exponent: sp.Expr) -> sp.Expr:
    multiple, rest = exponent.as_coeff_Mul()
    if exponent == 0 or (rest == X and multiple.is_Integer):
        return U**-multiple
    return rest.args[0] ** multiple if _is_tower(rest) and rest != X and multiple.is_Integer else Scale(exponent)


def _rejoined(node: sp.Expr) -> sp.Expr:
    exponent, factor = _split(node)
    return _exponential(exponent) * factor


@lru_cache(maxsize=1024)
def over(formula: sp.Expr, divisor: sp.Expr) -> sp.Expr:
    return sp.Add(*(term / divisor for term in sp.Add.make_args(formula)))


@lru_cache(maxsize=1024)
def _in_t(formula: sp.Expr) -> sp.Expr:
    return formula.xreplace({U: Scale(-X)})
