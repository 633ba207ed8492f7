"""Certified values of expressions, with the error that rounding can excuse in each.

The model is backward error. Careful code solves a problem in which y and each value of X have moved by a few
roundings of the largest location in play, and each log-weight by a few roundings of log f. What that does to a
cumulant is bounded by the posterior's own moments, which are certified. What it does to a probability is measured by
certifying the moved problems. The slack of each such part is then carried through the expression.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp
from flint import arb

from estimators import limits
from lanczos_verify._balls.precision import ball, working
from lanczos_verify._balls.quadrature.arithmetic import Points
from lanczos_verify._kit.hankel import central_moments
from lanczos_verify._kit.landmarks import decay_rate, exponent, landmarks, least_gap
from lanczos_verify._kit.problems import ROUNDINGS, cumulant_majorants
from lanczos_verify._language import names
from lanczos_verify._language.parse import Source
from lanczos_verify._language.reduce import Reduced, reduced
from lanczos_verify._reference.certify import Evaluation
from lanczos_verify._reference.quantities import Basic, Cumulant, LogDensity, Probability, Quantity, quantity
from lanczos_verify.priors.base import Prior

DIGITS = 20
ZERO_DIGITS = 10
"""A part that may be zero is followed this much further, since a rounding of its unit is excused anyway."""
BITS = 256


class Targets:
    """The expressions of one check."""

    def __init__(self, sources: Sequence[Source]) -> None:
        forms = list(map(reduced, sources))
        self.quantities = [quantity(form.expression) for form in forms]
        self.basics = {symbol: basic for one in self.quantities for symbol, basic in one.basics.items()}
        self.averages = {symbol: inner for one in self.quantities for symbol, inner in one.averages.items()}
        self.probabilities = [basic for basic in self.basics.values() if isinstance(basic, Probability)]
        self.moments = max(form.moments for form in forms)
        self.order = max([1, *(basic.order for basic in self.basics.values() if isinstance(basic, Cumulant))])
        if self.order > limits.ORDER:
            raise ValueError(f"the expressions need kappa_{self.order}, past the limit of {limits.ORDER} for floats")

    @property
    def marks(self) -> list[float]:
        """The values of X at which an event begins."""
        return sorted({float(event.bound) for event in self.probabilities if event.bound.is_number})

    def at(self, prior: Prior, y: float, sigma: float, epsilon: float) -> list[tuple[float, float]]:
        """Return each expression's value and tolerance. Either is not finite where the expression is not."""
        with working(BITS):
            point = _Point(self, prior, sp.Rational(y), sp.Rational(sigma), ROUNDINGS * arb(epsilon))
            parts = {names.sigma: _Part(point.sigma, point.rounding * point.sigma)}
            parts |= {symbol: point.part(basic) for symbol, basic in self.basics.items()} | point.averages()
            return [_carried_through(one.formula, parts, point.rounding) for one in self.quantities]


@dataclass(frozen=True)
class _Part:
    value: arb
    slack: arb
    is_complement: bool = False
    """The value is 1 less the part. A probability near 1 is held so, for 1 − P to keep its digits."""


@dataclass(frozen=True)
class _Point:
    targets: Targets
    prior: Prior
    exact_y: sp.Rational
    exact_sigma: sp.Rational
    rounding: arb

    @property
    def sigma(self) -> arb:
        return ball(self.exact_sigma)

    def part(self, basic: Basic) -> _Part:
        if isinstance(basic, Probability):
            return self._probabilities[basic]
        if isinstance(basic, Cumulant):
            return _Part(self._cumulants[basic.order - 1], self._cumulant_slacks[basic.order - 1])
        y, noise = ball(self.exact_y), self.sigma**2
        if basic == LogDensity(0):
            distance = abs(self._cumulants[0] - y) + self._absolute_moments[1]
            return _Part(self._local[0], self._log_weight_error + self._shift * distance / noise)
        if basic == LogDensity(1):
            return _Part(self._local[1], self._cumulant_slacks[0] / noise)
        return _Part(y, self.rounding * abs(y))

    def averages(self) -> dict[sp.Expr, _Part]:
        inners = self.targets.averages
        if not inners:
            return {}
        sources = tuple(Reduced(names.E(inner.source), self.targets.moments) for inner in inners.values())
        growth = self.rounding * (1 + self._prior_size / self.sigma)
        return {
            symbol: _Part(value, growth * (abs(value) + self._unit(inner)))
            for (symbol, inner), value in zip(
                inners.items(), _averages(sources, self.prior, self.exact_sigma), strict=True
            )
        }

    def _unit(self, inner: Quantity) -> arb:
        """Return the size of an average's terms if the posterior is as wide as the noise."""
        sizes = Points(None)
        sizes.known |= {symbol: self._unit(nested) for symbol, nested in inner.averages.items()}
        sizes.known |= {symbol: self._basic_unit(basic) for symbol, basic in inner.basics.items()}
        sizes.known[names.sigma] = self.sigma
        terms = [abs(sizes(term)) for term in sp.Add.make_args(inner.formula)]
        return sum(filter(arb.is_finite, terms), arb(0))

    def _basic_unit(self, basic: Basic) -> arb:
        if basic == LogDensity(0):
            return -1 - self.sigma.log() if self.sigma > 1 else 1 - self.sigma.log()
        if isinstance(basic, LogDensity | Probability):
            return self.sigma**-basic.order
        return self.sigma ** (basic.order if isinstance(basic, Cumulant) else 1)

    def _certified(self, expressions: Sequence[sp.Expr], y: sp.Expr) -> list[arb]:
        evaluation = Evaluation([Reduced(one, 0) for one in expressions], self.prior, self.exact_sigma)
        return [value.ball() for value in evaluation.at(y, DIGITS, ZERO_DIGITS)]

    @cached_property
    def _local(self) -> list[arb]:
        """log f, the score, and the cumulants up to the first even order above those of the expressions."""
        cumulants = map(names.kappa, range(1, self.targets.order // 2 * 2 + 3))
        return self._certified([sp.log(names.f), names.score, *cumulants], self.exact_y)

    @property
    def _cumulants(self) -> list[arb]:
        return self._local[2:]

    @cached_property
    def _absolute_moments(self) -> list[arb]:
        """Bounds on E|X − κ_1|^k from k = 0 on. The odd ones are Cauchy–Schwarz's."""
        moments = [moment.abs_upper() for moment in central_moments(self._cumulants)]
        return [(moments[k - 1] * moments[k + 1]).sqrt() if k % 2 else moments[k] for k in range(len(moments))]

    @cached_property
    def _prior_size(self) -> arb:
        return arb(max(-landmarks(self.prior)[0], landmarks(self.prior)[-1]))

    @cached_property
    def _shift(self) -> arb:
        """How far y, and each value of X, may have moved."""
        largest = abs(ball(self.exact_y)).max(abs(self._cumulants[0])).max(self._prior_size)
        return self.rounding * (
            largest + self._absolute_moments[1] + self.sigma + self.sigma**2 * decay_rate(self.prior)
        )

    @cached_property
    def _log_weight_error(self) -> arb:
        log_sigma, power = self.sigma.log(), 1 + exponent(self.prior)
        return self.rounding * (power * (1 + math.log(power) + abs(log_sigma)) + abs(self._local[0] + log_sigma))

    @cached_property
    def _cumulant_slacks(self) -> list[arb]:
        """Run the cumulant recursion with every sign positive, on the moments and on the most that they can become."""
        moments, error, orders = self._absolute_moments, self._log_weight_error, range(1, self.targets.order + 1)
        tilt = self._shift / self.sigma**2
        reweighted = [moments[k] * (1 + error) + tilt * moments[k + 1] for k in range(len(orders) + 1)]
        # Chances that are normalized through their logarithms sum to 1 only within the error of those, which
        # multiplies the mean's distance from the code's origin: 0, or a landmark of the prior.
        drift = self._shift + error * (abs(self._cumulants[0]) + self._prior_size) + reweighted[1] - moments[1]
        highest = [sum(math.comb(k, j) * drift**j * reweighted[k - j] for j in range(k + 1)) for k in orders]
        # The terms of κ_2 = σ² + σ⁴ (log f)″, or of 1 − tanh² for atoms at ±1, are this large.
        unit = self.sigma.max(least_gap(self.prior))
        pairs = zip(cumulant_majorants(moments[1:]), cumulant_majorants(highest), orders, strict=False)
        return [drift, *[high - low + self.rounding * unit**k for low, high, k in pairs][1:]]

    @cached_property
    def _probabilities(self) -> dict[Probability, _Part]:
        """Certify the less likely side of each event: here, with y moved, and with its bound moved."""
        basics, y, shift = self.targets.probabilities, self.exact_y, sp.Rational(float(self._shift))
        stated = [sp.Rel(names.X, basic.bound, basic.relation, evaluate=False) for basic in basics]
        sides = list(dict.fromkeys(side for event in stated for side in (event, event.negated)))
        chances = dict(zip(sides, self._certified(list(map(names.given, sides)), y), strict=True))
        events = [event.negated if chances[event.negated] < chances[event] else event for event in stated]
        # A bound moves to the side on which an atom that lies on it stays where it was.
        bounds = [event.rhs + (shift if event.rel_op in (">", "<=") else -shift) for event in events]
        moved = [event.func(names.X, bound, evaluate=False) for event, bound in zip(events, bounds, strict=True)]

        def certified(comparisons: list[sp.Basic], at: sp.Expr) -> list[arb]:
            pairs = zip(map(names.given, comparisons), basics, strict=True)
            return self._certified(
                [names.D(one, names.y, basic.order) if basic.order else one for one, basic in pairs], at
            )

        values = certified(events, y) if any(basic.order for basic in basics) else map(chances.get, events)
        rows = zip(basics, stated, events, values, certified(events, y + shift), certified(moved, y), strict=True)
        return {
            basic: self._probability(basic.order, value, nearby, chances[event], is_complement=event != original)
            for basic, original, event, value, *nearby in rows
        }

    def _probability(self, order: int, value: arb, nearby: list[arb], chance: arb, is_complement: bool) -> _Part:
        """Return a probability's derivative of some order, given its values in the moved problems."""
        error = self._log_weight_error + (self.rounding * abs(chance.log()) if chance > 0 else 0)
        if order:
            slack = sum(abs(one - value) for one in nearby) + error * (abs(value) + chance / self.sigma**order)
            return _Part(-value if is_complement else value, slack)
        # A small probability changes by a factor, and may rise by as much as it was seen to fall.
        error += sum(abs((one / chance).log()) for one in nearby if one > 0 and chance > 0)
        jumps = sum(abs(one - chance) for one in nearby if not (one > 0 and chance > 0))
        return _Part(chance, (chance * error.expm1() + jumps).min(1), is_complement)


@lru_cache(maxsize=256)
def _averages(sources: tuple[Reduced, ...], prior: Prior, sigma: sp.Rational) -> list[arb]:
    return [value.ball() for value in Evaluation(sources, prior, sigma).at(None, DIGITS - 3, 0)]


@lru_cache(maxsize=256)
def _in_complements(formula: sp.Expr, symbols: tuple[sp.Expr, ...]) -> sp.Expr:
    return formula.xreplace({symbol: 1 - symbol for symbol in symbols})


def _carried_through(formula: sp.Expr, parts: dict[sp.Expr, _Part], rounding: arb) -> tuple[float, float]:
    """Return a formula's value, and the sum of what each part's slack can do to it."""
    formula = _in_complements(formula, tuple(symbol for symbol, part in parts.items() if part.is_complement))

    def evaluated(node: sp.Expr, changes: dict[sp.Expr, arb]) -> arb:
        values = Points(None)
        values.known |= {symbol: part.value for symbol, part in parts.items()} | changes
        return values(node)

    value = evaluated(formula, {})
    moving = {symbol: part for symbol, part in parts.items() if symbol in formula.free_symbols}
    # A rounding of its argument moves a logarithm by as much, however small the logarithm is.
    moving |= {node: _Part(evaluated(node, {}), rounding) for node in formula.atoms(sp.log)}
    tolerance = value.rad() + rounding * abs(value)
    for node, part in moving.items():
        ends = (evaluated(formula, {node: part.value + side * part.slack.abs_upper()}) for side in (1, -1))
        tolerance += max((abs(end - value).upper() for end in ends if end.is_finite()), default=arb.pos_inf())
    return float(value) if value.is_finite() and not value.contains(0) else float(value * 0), float(tolerance.upper())
