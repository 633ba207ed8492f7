"""The special functions of formulas. Each is monotone, and has a bound for its derivative off the real line."""

import math
from functools import lru_cache
from typing import ClassVar

import sympy as sp
from flint import acb, arb, arb_poly, ctx

from ..precision import FAR_TAIL, ball, erfcx, working

# FLINT may lose bits to cancellation, so a value is tried at these multiples of the working precision.
PRECISIONS = (1, 2, 4, 16)


class Special(sp.Function):  # type: ignore[misc]
    """A positive function of its first argument. The others are rational numbers.

    Unless a subclass says otherwise, it is the Laplace transform of a positive function. So it is entire and
    falling, and its derivative is largest in size where the real part is least.
    """

    rises: ClassVar[bool] = False

    def is_defined_from(self, low: arb) -> bool:
        return True

    def at_exact(self, z: arb) -> arb:
        """Enclose the value at a point, which may be infinite."""
        bits = ctx.prec
        for multiple in PRECISIONS:
            with working(multiple * bits + 16):
                value = self.evaluate(z, *self.args[1:])
            if not z.is_finite() or value.rel_accuracy_bits() >= bits - 8:
                break
        return value

    def at(self, z: arb) -> arb:
        value = self.at_exact(z.mid())
        return value if z.is_exact() else value + arb(0, z.rad() * self.rough_slope(z, value))

    def rough_slope(self, z: arb, value: arb) -> arb:
        """Bound the derivative on a real ball, cheaply if the ball is narrow. `value` is that at its middle."""
        return self.steepest(acb(z))

    def on_box(self, z: acb) -> acb:
        """Enclose the values on a box. They are not finite unless the function is analytic there."""
        centre = z.real.mid()
        error = arb(0, self.steepest(z) * (z - centre).abs_upper())
        return acb(self.at_exact(centre) + error, error)

    def steepest(self, z: acb) -> arb:
        factor, following = self.fdiff().as_coeff_Mul()
        return abs(ball(factor) * following.at_exact(z.real.lower()))

    @staticmethod
    def evaluate(z: arb, *parameters: sp.Rational) -> arb:
        raise NotImplementedError


class Erfcx(Special):
    """Erfcx(z, n) is exp(z²) times the n-th repeated integral of erfc. It falls as z^−(n + 1)."""

    @classmethod
    def eval(cls, z: sp.Expr, n: sp.Integer) -> sp.Expr | None:
        if n == -1:
            return 2 / sp.sqrt(sp.pi)
        if not z.is_number:
            return None
        return (cls(z, n - 2) - 2 * z * cls(z, n - 1)) / (2 * n) if n else sp.exp(z**2) * sp.erfc(z)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        z, n = self.args
        return -2 * (n + 1) * Erfcx(z, n + 1)

    def times_argument(self) -> sp.Expr:
        """Return z times this, as a sum in which nothing cancels for a large z."""
        z, n = self.args
        return Erfcx(z, n - 1) / 2 - (n + 1) * Erfcx(z, n + 1)

    def far_form(self) -> sp.Expr:
        """Return the same for z > 0, as a power of z times a factor that tends to 1."""
        z, n = self.args
        return 2**-n / sp.sqrt(sp.pi) * z ** -(n + 1) * Asymptotic(z, (n + 1) / 2, (n + 2) / 2)

    def rough_slope(self, z: arb, value: arb) -> arb:
        # The logarithm is convex, and for z ≥ 0 falls more slowly than (n + 2)/max(z, 1/2).
        rate = (int(self.args[1]) + 2) / z.lower().max(0.5)
        return rate * value * (rate * z.rad()).exp() if z >= 0 else super().rough_slope(z, value)

    @staticmethod
    def evaluate(z: arb, *parameters: sp.Rational) -> arb:
        n = int(parameters[0])
        if z > FAR_TAIL:
            return (
                Asymptotic.evaluate(z, sp.S(n + 1) / 2, sp.S(n + 2) / 2)
                * 2
                / arb.const_sqrt_pi()
                * _inverse(2 * z, n + 1)
            )
        previous, value = 2 / arb.const_sqrt_pi(), erfcx(z)
        for order in range(1, n + 1):
            previous, value = value, (previous - 2 * z * value) / (2 * order)
        return value


class LogMoment(Special):
    """LogMoment(w, n) = −∫ t^n log(t) exp(−wt) dt over (0, 1). E_1(w) = w·LogMoment(w, 0) − γ − log w."""

    @classmethod
    def eval(cls, w: sp.Expr, n: sp.Integer) -> sp.Expr | None:
        return 1 / (n + 1) ** 2 if w == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -LogMoment(self.args[0], self.args[1] + 1)

    def rough_slope(self, z: arb, value: arb) -> arb:
        return (z.rad() - z.mid().min(0)).exp()

    @staticmethod
    def evaluate(z: arb, *parameters: sp.Rational) -> arb:
        n = int(parameters[0]) + 1
        return (-z).hypgeom([n, n], [n + 1, n + 1]) / (n * n)


class Asymptotic(Special):
    """Asymptotic(z, a, b) = ₂F₀(a, b; −1/z²), the mean of (1 + G/z²)^−b for G ~ Gamma(a). For z > 0 it rises to 1."""

    rises = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        z, a, b = self.args
        return 2 * a * b * z**-3 * Asymptotic(z, a + 1, b + 1)

    def is_defined_from(self, low: arb) -> bool:
        return bool(low > 0)

    def steepest(self, z: acb) -> arb:
        # |1 + G/z²| ≥ (1 + G/|z|²)·cos(arg z), so |z·F′(z)| ≤ 2b·min(1, a/|z|²)·F(|z|)/cos(arg z)^(b + 1).
        if not z.real > 0:
            return arb.pos_inf()
        (a, b), least = map(ball, self.args[1:]), z.real.lower()
        secant = (1 + (z.imag.abs_upper() / least) ** 2).sqrt()
        height = 1 if z.imag.is_zero() or least > 1 else self.at_exact(z.abs_upper())
        return 2 * b * (a / (least * least)).min(1) / least * height * secant ** (b + 1)

    @staticmethod
    def evaluate(z: arb, *parameters: sp.Rational) -> arb:
        if not (z > 0 and z.is_finite()):
            return arb(1) if z > 0 else arb.nan()
        (a, b), square = map(ball, parameters), z * z
        return (
            square * _scaled_e1(square) if a == b == 1 and z < FAR_TAIL else square**a * square.hypgeom_u(a, 1 + a - b)
        )


def _scaled_e1(w: arb) -> arb:
    """Return exp(w)·E_1(w). Where FLINT's two series both cancel or stall, nearby values share a Taylor series."""
    if not 4 < w < ctx.prec:
        return w.exp() * w.expint(1)
    anchor = (4 * w.lower()).floor().lower() / 4
    polynomial, error = _scaled_e1_series(float(anchor), -(-ctx.prec // 64) * 64)
    return polynomial(w - anchor) + error if 0 <= w - anchor < 0.5 else w.exp() * w.expint(1)


@lru_cache(maxsize=4096)
def _scaled_e1_series(anchor: float, bits: int) -> tuple[arb_poly, arb]:
    """Return the series of g, from g′ = g − 1/w, and its error up to 1/2 onward, which the next term bounds."""
    with working(bits + 4 * int(anchor) + 32):
        w = arb(anchor)
        terms, inverse = [w.exp() * w.expint(1)], 1 / w
        for power in range(1, int(bits / math.log2(2 * anchor)) + 2):
            terms.append((terms[-1] - inverse) / power)
            inverse /= -w
        error = arb(0, abs(terms.pop()) * arb(2) ** -len(terms))
    with working(bits):
        return arb_poly([+term for term in terms]), error


def _inverse(z: arb, exponent: int) -> arb:
    return z**-exponent if z.is_finite() else arb(0)


def without_cancelling(formula: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Rewrite sums such as 1 − √π·z·erfcx(z), whose leading terms cancel, by the repeated integrals of erfc."""
    return formula.replace(lambda node: node.is_Add and len(node.atoms(Erfcx)) == 1, lambda node: _reduced(node, x))


def _reduced(total: sp.Expr, x: sp.Symbol) -> sp.Expr:
    # Factored alike, the exponential that erfc brings cancels the one that undoes it.
    total = total.replace(sp.exp, lambda power: sp.exp(sp.factor(power) if _is_quadratic(power, x) else power))
    if not total.has(Erfcx):
        return total
    (erfcx_node,) = total.atoms(Erfcx)
    argument, z, value = erfcx_node.args[0], sp.Dummy(), sp.Dummy()
    # Other functions stand as symbols, so that they can be taken out as common factors and are not rewritten.
    hidden = {call: sp.Dummy() for call in total.atoms(sp.Function) if call.has(x)} | {erfcx_node: value}
    if not argument.is_polynomial(x) or (slope := argument.diff(x)).has(x):
        return total
    top, bottom = sp.fraction(sp.together(total.xreplace(hidden)))
    common, top = sp.factor_terms(top).as_independent(value, as_Add=False)
    top = top.xreplace({x: (z - argument.xreplace({x: sp.S.Zero})) / slope})
    if top.free_symbols != {z, value} or not top.is_polynomial(z, value) or top.diff(value).has(value):
        return total
    result = sp.S.Zero
    for coefficient in sp.Poly(top.diff(value), z).all_coeffs():
        terms = (term.as_independent(Erfcx, as_Add=False) for term in sp.Add.make_args(result))
        result = sp.expand(
            sum(factor * (call.times_argument() if call != 1 else z) for factor, call in terms if factor != 0)
            + coefficient * erfcx_node.func(z, erfcx_node.args[1])
        )
    result = sp.expand(result + top.xreplace({value: sp.S.Zero})).xreplace({z: argument})
    return (common * result / bottom).xreplace({symbol: call for call, symbol in hidden.items()})


def _is_quadratic(formula: sp.Expr, x: sp.Symbol) -> bool:
    return bool(formula.is_polynomial(x)) and all(power.exp <= 2 for power in formula.atoms(sp.Pow))
