"""Bounds for a formula on a box in the complex plane, which also prove it analytic there.

Far in a tail the prior falls as steeply as the likelihood rises. Bounded apart, they overstate their product by an
exponential factor. So each value is kept as exp(slope·h) times a ball, where h is the step from the box's centre,
and the slopes cancel before anything is bounded.
"""

from functools import lru_cache
from typing import Any

import sympy as sp
from flint import acb, arb

from ..precision import whole_power
from .arithmetic import Arithmetic, Points
from .formula import X, derivative
from .intervals import repeats_variable
from .special import Special

FLAT, UNDEFINED = arb(0), acb(arb.nan(), arb.nan())
# A higher power is as steep as an exponential, and is bounded as one.
STEEP_POWER = 8


class Sloped:
    """The values exp(slope·h)·ball."""

    __slots__ = ("ball", "slope")

    def __init__(self, ball: acb, slope: arb = FLAT) -> None:
        self.ball, self.slope = ball, slope

    def __mul__(self, other: "Sloped") -> "Sloped":
        slope = self.slope if other.slope is FLAT else other.slope if self.slope is FLAT else self.slope + other.slope
        return Sloped(self.ball * other.ball, slope)

    def raised(self, ball: acb, exponent: arb | int) -> "Sloped":
        return Sloped(ball, FLAT if self.slope is FLAT else self.slope * exponent)


class Balls(Arithmetic):
    """X is a complex ball. The result is not finite unless the formula is analytic on all of it."""

    def __init__(self, x: acb) -> None:
        super().__init__(Sloped(x))

    def flat(self, node: sp.Expr) -> Any:
        return self(node).ball

    def lift(self, number: arb) -> Sloped:
        return Sloped(acb(number))

    def add(self, node: sp.Expr) -> Sloped:
        return Sloped(sum(map(self.flat, node.args)))

    def whole_power(self, node: sp.Expr) -> Any:
        base, exponent = self(node.base), int(node.exp)
        return base.raised(whole_power(base.ball, exponent), exponent)

    def power(self, node: sp.Expr) -> Any:
        base, exponent = self(node.args[0]), self(node.args[1]).ball
        return base.raised(_applied(lambda z: (z.log(analytic=True) * exponent).exp(), base.ball), exponent.real)

    def exp(self, node: sp.Expr) -> Sloped:
        return Sloped(_applied(_exp, self.flat(node.args[0])))

    def log(self, node: sp.Expr) -> Sloped:
        return Sloped(_applied(lambda z: z.log(analytic=True), self(node.args[0]).ball))

    def sin(self, node: sp.Expr) -> Sloped:
        return Sloped(_applied(acb.sin, self.flat(node.args[0])))

    def cos(self, node: sp.Expr) -> Sloped:
        return Sloped(_applied(acb.cos, self.flat(node.args[0])))

    def atan(self, node: sp.Expr) -> Sloped:
        z = self.flat(node.args[0])
        meets_cut = z.real.contains(0) and not z.imag.abs_upper() < 1
        return Sloped(UNDEFINED if meets_cut else _applied(acb.atan, z))

    def special(self, node: Special) -> Sloped:
        return Sloped(_applied(node.on_box, self.flat(node.args[0])))

    def switch(self, node: sp.Expr) -> Any:
        test = self.flat(node.args[0])
        decided = test.is_finite() and not test.real.contains(0)
        return self(node.branch(test.real > 0)) if decided else Sloped(UNDEFINED)

    magnitude = switch

    def quotient(self, node: sp.Expr) -> Any:
        direct, body, mean, u = node.args
        near = Balls(self.flat(u).union(acb(0)))
        if near.flat(body).is_finite() and _is_tighter(near.flat(mean), self.flat(direct)):
            return near(mean)
        return self(direct)


class Boxes(Balls):
    """X lies within `reach` of a real centre, and up to `height` above the axis. Symmetry covers the half below."""

    def __init__(self, centre: arb, reach: arb, height: arb) -> None:
        self.step = acb(arb(0, reach), height.union(0))
        self.half_square = acb((-height * height).union(reach * reach) / 2, arb(0, reach * height))
        super().__init__(centre + self.step)
        self.plain, self.centre = Balls(centre + self.step), Points(centre)

    def flat(self, node: sp.Expr) -> acb:
        return self._relative(self(node), FLAT)

    def add(self, node: sp.Expr) -> Sloped:
        terms = list(map(self, node.args))
        slope = FLAT
        if any(term.slope is not FLAT for term in terms):
            slope = max(terms, key=lambda term: term.ball.abs_upper()).slope
        total: acb = sum(self._relative(term, slope) for term in terms)
        if repeats_variable(node) and total.is_finite() and (slope is FLAT or 8 * total.rad() > total.abs_lower()):
            value, linear, rest = self.taylor(node)
            if _is_tighter(centred := value + linear * self.step + rest, self._relative(Sloped(total, slope), FLAT)):
                return Sloped(centred)
        return Sloped(total, slope)

    def exp(self, node: sp.Expr) -> Sloped:
        return self._exponential(node.args[0])

    def log(self, node: sp.Expr) -> Sloped:
        return Sloped(super().log(node).ball + self(node.args[0]).slope * self.step)

    def whole_power(self, node: sp.Expr) -> Any:
        return self._steep(node) or super().whole_power(node)

    def power(self, node: sp.Expr) -> Any:
        return self._steep(node) or super().power(node)

    def _steep(self, node: sp.Expr) -> Sloped | None:
        exponent = _as_exponent(node)
        if exponent is None or self(node.args[0]).slope is not FLAT:
            return None
        value = self._exponential(exponent)
        return value if value.ball.is_finite() else None

    def _exponential(self, exponent: sp.Expr) -> Sloped:
        direct = self.flat(exponent)
        if not direct.is_finite():
            return Sloped(UNDEFINED)
        if direct.rad() < 0.25:
            return Sloped(direct.exp())
        value, linear, rest = self.taylor(exponent)
        return Sloped(_exp(value + rest), linear) if _is_tighter(rest, direct) else Sloped(_exp(direct))

    def taylor(self, node: sp.Expr) -> tuple[arb, arb, acb]:
        """Return the value and slope at the centre, and the remainder, of a node that is analytic on the box."""
        first = derivative(node)
        return self.centre(node), self.centre(first), self.plain.flat(derivative(first)) * self.half_square

    def _relative(self, value: Sloped, slope: arb) -> acb:
        return value.ball if value.slope is slope else value.ball * _exp((value.slope - slope) * self.step)


@lru_cache(maxsize=4096)
def _as_exponent(power: sp.Expr) -> sp.Expr | None:
    base, exponent = power.args
    return exponent * sp.log(base) if base.has(X) and abs(exponent) > STEEP_POWER else None


def _exp(z: acb) -> acb:
    if not z.real.rad() > 16:
        return z.exp()
    # FLINT's own bound on so wide a ball can be too large by a factor that is itself exponential.
    around_zero = arb(0, z.real.upper().exp())
    return acb(around_zero, around_zero)


def _applied(function: Any, z: acb) -> acb:
    # A bounded function of an unbounded ball may come out finite, and would hide a pole.
    return function(z) if z.is_finite() else UNDEFINED


def _is_tighter(candidate: acb, other: acb) -> bool:
    return bool(candidate.is_finite() and not (other.is_finite() and other.rad() <= candidate.rad()))


def is_analytic_at(formula: sp.Expr, point: arb) -> bool:
    """True is a proof. False may also mean that a singularity is within rounding of the point."""
    return bool(Balls(acb(point)).flat(formula).is_finite())
