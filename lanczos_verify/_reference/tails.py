"""A proved bound for the part of an average that lies far from the prior's core.

Write N = Y − X, V = 1 + |y|/σ, and w = 1/(2σV²), which is a density. Let W − 1 be the largest of 0, log(w/f) and
log E[exp(N²/4σ²) | y]. By Markov's inequality P(W − 1 > u) < 2.5·e^−u under every prior, so W has every moment.
By Jensen's, E[|N/σ|^k | y] ≤ (4kW)^(k/2). So each basic function is at most a constant times powers of W and V,
and Hölder's inequality leaves only a moment of V over the tail, which the prior bounds. So does 1/f ≤ 2σV²·e^(W − 1),
to a power below 1.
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
from .local import AtPoints, Channel
from .quantities import Basic, Cumulant, LogDensity, Observation, Probability, Quantity

# Hölder's exponent for W. The tail's bound falls as its probability to the power 1 − 1/HOLDER.
HOLDER = 32
# A logarithm is bounded by this power: log u ≤ u^ε/ε.
LOG_POWER = sp.Rational(1, 64)
# Where a tail is tested for having any bound, in multiples of the core and σ.
VERY_FAR = arb(2) ** 4096


@dataclass(frozen=True)
class Growth:
    """The bound size·W^in_noise·V^in_y·exp(rate·(W − 1))."""

    size: arb
    in_noise: sp.Rational = sp.S.Zero
    in_y: sp.Rational = sp.S.Zero
    rate: sp.Rational = sp.S.Zero

    @property
    def powers(self) -> tuple[sp.Rational, ...]:
        return self.in_noise, self.in_y, self.rate

    def __add__(self, other: "Growth") -> "Growth":
        return Growth(self.size + other.size, *map(max, self.powers, other.powers))

    def __mul__(self, other: "Growth") -> "Growth":
        return Growth(self.size * other.size, *map(sp.Add, self.powers, other.powers))

    def raised(self, exponent: sp.Expr) -> "Growth":
        above = exponent if exponent.is_Rational else sp.ceiling(exponent)
        return Growth(self.size.upper() ** ball(exponent), *(power * above for power in self.powers))


class Tail:
    """Bounds ∫ |g| f dy over the points that are further than some distance from the core."""

    def __init__(self, channel: Channel, integrand: Quantity, constants: Mapping[sp.Expr, arb]) -> None:
        growths = _Growths(channel, integrand, constants)
        growth, self._depths = growths(integrand.formula), growths.depths
        # Hölder's inequality gives one share to the power of W, one to the exponential, and the rest to V.
        spare = sp.Rational(1, HOLDER)
        exponential = growth.rate + spare if growth.rate else sp.S.Zero
        self.channel, self.share = channel, 1 - spare - exponential
        # ‖W‖_q ≤ 1 + 2.5·(q + 1), and E[exp(q·(W − 1))] ≤ 1 + 2.5·q/(1 − q).
        self.factor = growth.size * (3.5 + 2.5 * HOLDER * ball(growth.in_noise)) ** ball(growth.in_noise)
        self.factor *= (1 + 2.5 * HOLDER * ball(growth.rate)) ** ball(exponential)
        refusal = f"E({integrand}) diverges, or its tails cannot be bounded"
        if not (self.factor.is_finite() and self.share > 0):
            raise CertificationError(f"{refusal}: it may grow faster than any power of y, divide by 0, or not be real")
        self.power = growth.in_y / self.share
        if not has_moment(channel, self.power):
            raise CertificationError(
                f"{refusal}: it needs E|X|^{float(self.power):.3g}, which this prior is not shown to have"
            )

    def floors(self, distance: arb) -> dict[sp.Expr, Interval]:
        """Keep what the integrand takes the logarithm of away from 0, for |y| up to a distance."""
        square = (1 + distance / self.channel.sigma) ** 2
        return {name: Interval((-depth * square).lower().exp(), INFINITY) for name, depth in self._depths.items()}

    def beyond(self, distance: arb) -> arb:
        moment = outer_moment(self.channel, distance, self.power)
        return (self.factor * moment ** ball(self.share)).upper() if moment.is_finite() else INFINITY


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
        self.channel, self.sigma, self.basics = channel, channel.sigma, integrand.basics
        self.depths: dict[sp.Expr, arb] = {}
        self.ranges = ranges_given(
            constants, {name: global_range(channel, basic) for name, basic in self.basics.items()}
        )

    def __call__(self, node: sp.Expr) -> Growth:
        if node.is_Add:
            return reduce(Growth.__add__, map(self, node.args))
        if node.is_Mul:
            return self._product(node)
        if node.is_Pow and node.exp.is_number and node.exp > 0:
            is_real = node.exp.is_Integer or self.ranges(node.base).low >= 0
            return self(node.base).raised(node.exp) if is_real else Growth(INFINITY)
        if (largest := abs(self.ranges(node)).high) < INFINITY and self.ranges.surely_real:
            return Growth(largest)
        if isinstance(node, sp.exp):
            power, exponent = node.args[0].as_coeff_Mul()
            if self.basics.get(exponent) == LogDensity(0) and power < 0:
                return Growth(2 * self.sigma, in_y=sp.Integer(2), rate=sp.S.One).raised(-power)
        if isinstance(node, sp.log) and (falling := self._log_from_below(self.basics.get(node.args[0]))):
            self.depths[node.args[0]] = falling.size
            return falling + Growth(1 / ball(LOG_POWER)) * self(node.args[0]).raised(LOG_POWER)
        if isinstance(node, Magnitude):
            return self(node.args[0])
        if isinstance(node, sp.log) and (least := self.ranges(node.args[0]).low) > 0:
            return Growth(abs(least.log())) + Growth(1 / ball(LOG_POWER)) * self(node.args[0]).raised(LOG_POWER)
        return self._basic(self.basics[node]) if node in self.basics else Growth(INFINITY)

    def _product(self, node: sp.Expr) -> Growth:
        """Bound a product, in which each κ_k with k > 2 makes up for one division by √κ_2."""
        powers = [factor.as_base_exp() for factor in node.args]
        owed = sum(-2 * n for base, n in powers if self.basics.get(base) == Cumulant(2) and n.is_Rational and n < 0)
        growth = Growth(arb(1))
        if not owed:
            return reduce(Growth.__mul__, map(self, node.args))
        for factor, (base, exponent) in zip(node.args, powers, strict=True):
            match self.basics.get(base):
                case Cumulant(2) if exponent.is_Rational and exponent < 0:
                    pass
                case Cumulant(order) if order > 2 and exponent.is_Integer and exponent > 0:
                    # Cauchy–Schwarz takes √κ_2 out of the first central moment in each of κ_k's terms.
                    size = arb(order) ** order * (4 * self.sigma * arb(2 * order - 2).sqrt()) ** (order - 1)
                    growth, owed = growth * Growth(size, sp.Rational(order - 1, 2)).raised(exponent), owed - exponent
                case _:
                    growth *= self(factor)
        return growth * self._basic(Cumulant(2)).raised(-owed / 2) if owed <= 0 else Growth(INFINITY)

    def _log_from_below(self, basic: Basic | None) -> Growth | None:
        """Bound −log g, for g = κ_2 or a probability.

        With n = 2 or 1, g·(f·exp(y²/2σ²))^n is a mixture of exponentials, whose log lies above its tangent at 0.
        """
        if not (basic == Cumulant(2) or (isinstance(basic, Probability) and not basic.order)):
            return None
        count, centre = 1 + isinstance(basic, Cumulant), AtPoints(self.channel, ZERO, 3)
        value, highest = centre.derivative(basic), global_range(self.channel, LogDensity(0)).high
        height = value.log() + count * (centre.derivative(LogDensity(0)) - highest)
        slope = centre.derivative(basic, 1) / value + count * centre.derivative(LogDensity(1))
        return Growth(abs(height) + abs(slope) * self.sigma + count / 2, in_y=sp.Integer(2))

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
