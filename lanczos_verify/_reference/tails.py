"""A proved bound for the part of an average that lies far from the prior's core.

Write N = Y − X, V = 1 + |y|/σ, and w = 1/(2σV²), which is a density. Let W − 1 be the largest of 0, log(w/f) and
log E[exp(N²/4σ²) | y]. By Markov's inequality P(W − 1 > u) < 2.5·e^−u under every prior, so W has every moment.
By Jensen's, E[|N/σ|^k | y] ≤ (4kW)^(k/2). So each basic function is at most a constant times powers of W and V,
and Hölder's inequality leaves only a moment of V over the tail, which the prior bounds.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import sympy as sp
from flint import arb

from .._balls.enclosure import CertificationError
from .._balls.precision import ball
from .._balls.quadrature.formula import Magnitude
from .._balls.quadrature.intervals import EVERYTHING, INFINITY, POSITIVE, ZERO, Interval, Ranges
from ..priors._measures.disc import normal_tail
from .local import Channel
from .quantities import Basic, Cumulant, LogDensity, Observation, Probability, Quantity

# Hölder's exponent for W. The tail's bound falls as its probability to the power 1 − 1/HOLDER.
HOLDER = 32
# A logarithm is bounded by this power: log u ≤ u^ε/ε.
LOG_POWER = sp.Rational(1, 64)
# Where a tail is tested for having any bound, in multiples of the core and σ.
VERY_FAR = arb(2) ** 4096


@dataclass(frozen=True)
class Growth:
    """The bound size·W^in_noise·V^in_y."""

    size: arb
    in_noise: sp.Rational = sp.S.Zero
    in_y: sp.Rational = sp.S.Zero

    def __add__(self, other: "Growth") -> "Growth":
        return Growth(self.size + other.size, max(self.in_noise, other.in_noise), max(self.in_y, other.in_y))

    def __mul__(self, other: "Growth") -> "Growth":
        return Growth(self.size * other.size, self.in_noise + other.in_noise, self.in_y + other.in_y)

    def __pow__(self, exponent: sp.Rational) -> "Growth":
        return Growth(self.size.upper() ** ball(exponent), self.in_noise * exponent, self.in_y * exponent)


class Tail:
    """Bounds ∫ |g| f dy over the points that are further than some distance from the core."""

    def __init__(self, channel: Channel, integrand: Quantity, constants: Mapping[sp.Expr, arb]) -> None:
        growth = _Growths(channel, integrand, constants)(integrand.formula)
        self.channel, self.power = channel, growth.in_y * HOLDER / (HOLDER - 1)
        # ‖W‖_q ≤ 1 + 2.5·(q + 1).
        self.factor = growth.size * (3.5 + 2.5 * HOLDER * ball(growth.in_noise)) ** ball(growth.in_noise)
        if not (self.factor.is_finite() and has_moment(channel, self.power)):
            raise CertificationError(
                f"E({integrand}) diverges, or its tails cannot be bounded: "
                + (
                    f"it needs a moment of X of order above {growth.in_y}, which this prior is not shown to have"
                    if self.factor.is_finite()
                    else "it may grow faster than any power of y, or divide by 0, or not be real"
                )
            )

    def beyond(self, distance: arb) -> arb:
        moment = outer_moment(self.channel, distance, self.power)
        return (self.factor * moment ** (1 - arb(1) / HOLDER)).upper() if moment.is_finite() else INFINITY


def outer_moment(channel: Channel, distance: arb, power: sp.Rational) -> arb:
    """Bound E[V^power; Y is further than `distance` from the core]. Either X or N then goes half that way."""
    measure, sigma, half, exponent = channel.measure, channel.sigma, distance / 2, ball(power)
    lower, upper = (ball(measure.core[0]) - half).lower(), (ball(measure.core[1]) + half).upper()
    # Rounding moved the cuts outward, so the noise may have a little less far to go.
    gap = (ball(measure.core[1]) + distance - upper).min(lower - ball(measure.core[0]) + distance).lower()
    if not gap > 0:
        return INFINITY
    by_noise = normal_tail(sigma + abs(lower).max(abs(upper)), sigma, gap, exponent)
    by_prior = measure.outer_moment(lower, upper, sp.S.Zero) * normal_tail(sigma, sigma, ZERO, exponent)
    if power:
        by_prior = (by_prior + measure.outer_moment(lower, upper, power)) * 2**exponent
    return ((by_noise + by_prior / measure.log_mass().exp()) / sigma**exponent).upper()


def has_moment(channel: Channel, power: sp.Rational) -> bool:
    """True proves that E|X|^power is finite."""
    far = (VERY_FAR * (channel.sigma + sum(abs(ball(end)) for end in channel.measure.core) + 1)).upper()
    return not channel.measure.is_integrated or bool(channel.measure.outer_moment(-far, far, power).is_finite())


def global_range(channel: Channel, basic: Basic) -> Interval:
    """Enclose a basic function at every y."""
    lower, upper = map(ball, channel.measure.support)
    match basic:
        case LogDensity(0):
            return Interval(-INFINITY, -(channel.sigma * (2 * arb.pi()).sqrt()).log())
        case Probability(order=0):
            return Interval(ZERO, arb(1))
        case Cumulant(1):
            return Interval(lower, upper)
        case Cumulant(2):
            return Interval(ZERO, (upper - lower) * (upper - lower) / 4) & POSITIVE
        case Cumulant(order) if (upper - lower).is_finite():
            largest = (order * (upper - lower) / 2) ** order
            return Interval(-largest, largest)
    return EVERYTHING


def ranges_given(constants: Mapping[sp.Expr, arb], basics: Mapping[sp.Expr, Interval]) -> Ranges:
    ranges = Ranges(EVERYTHING)
    ranges.known |= {**{symbol: Interval(value, value) for symbol, value in constants.items()}, **basics}
    return ranges


class _Growths:
    def __init__(self, channel: Channel, integrand: Quantity, constants: Mapping[sp.Expr, arb]) -> None:
        self.sigma, self.basics = channel.sigma, integrand.basics
        self.ranges = ranges_given(
            constants, {name: global_range(channel, basic) for name, basic in self.basics.items()}
        )

    def __call__(self, node: sp.Expr) -> Growth:
        if node.is_Add:
            return reduce(Growth.__add__, map(self, node.args))
        if node.is_Mul:
            return reduce(Growth.__mul__, map(self, node.args))
        if node.is_Pow and node.exp.is_Rational and node.exp > 0:
            is_real = node.exp.is_Integer or self.ranges(node.base).low >= 0
            return self(node.base) ** node.exp if is_real else Growth(INFINITY)
        if (largest := abs(self.ranges(node)).high) < INFINITY and self.ranges.surely_real:
            return Growth(largest)
        if isinstance(node, Magnitude):
            return self(node.args[0])
        if isinstance(node, sp.log) and (least := self.ranges(node.args[0]).low) > 0:
            return Growth(abs(least.log())) + Growth(1 / ball(LOG_POWER)) * self(node.args[0]) ** LOG_POWER
        return self._basic(self.basics[node]) if node in self.basics else Growth(INFINITY)

    def _basic(self, basic: Basic) -> Growth:
        sigma = self.sigma
        if isinstance(basic, Observation):
            return Growth(sigma, in_y=sp.S.One)
        if basic == LogDensity(0):
            # −log f = log(w/f) + log 2σ + 2 log V, and f is at most 1/σ√(2π).
            return Growth(2 + abs(sigma.log()) + 2 / ball(LOG_POWER), sp.S.One, LOG_POWER)
        # A joint cumulant of k variables has at most k^k terms, each at most E[|N|^k | y].
        order = basic.order
        count = order + isinstance(basic, Probability)
        size = arb(count) ** count * arb(4 * order).sqrt() ** order
        growth = Growth(size * sigma ** (order if isinstance(basic, Cumulant) else -order), sp.Rational(order, 2))
        return growth + self._basic(Observation()) if basic == Cumulant(1) else growth
