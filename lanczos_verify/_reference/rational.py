"""Exact values under atoms and normal components, such as a difference that is 0 and that no precision would show so.

With rational parameters, each component's likelihood is a rational number times a square root and a whole power of
one transcendental q. A cumulant is then a ratio of polynomials in q and the roots, in which equality can be tested.
"""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import sympy as sp

from estimators import limits

from .._language import names
from .._language.polynomials import Polynomial, Ring
from ..priors._measures.normals import Normals
from .local import Channel
from .quantities import Basic, Cumulant, LogDensity, Observation, Probability, Quantity

Q = sp.Dummy("q")


class _Ratio(NamedTuple):
    """top / mass^degree, where the mass is the sum of the components' weighted likelihoods."""

    top: Polynomial
    degree: int


def exact_value(channel: Channel, quantity: Quantity, y: sp.Expr | None) -> sp.Expr | None:
    """Return the value as a SymPy number, or None if it is not found to be free of the likelihoods.

    The caller must know that the quantity is defined at y, as a finite enclosure shows.
    """
    measure, sigma = channel.measure, channel.exact_sigma
    formula = quantity.formula.xreplace({names.sigma: sigma})
    if not quantity.basics and not quantity.averages:
        return _finite(sp.expand_log(formula).expand())
    if y is None or quantity.averages or not isinstance(measure, Normals):
        return None
    if not _is_affordable(len(measure.weights), quantity.order):
        return None
    numbers = [y, sigma**2, *measure.weights.values(), *(number for part in measure.weights for number in part)]
    return (
        _ExactPosterior(channel, measure, y).value(formula, quantity) if all(n.is_Rational for n in numbers) else None
    )


class _ExactPosterior:
    def __init__(self, channel: Channel, measure: Normals, y: sp.Rational) -> None:
        self.channel, self.y, self.parts, self.noise = channel, y, measure.weights, channel.exact_sigma**2
        totals = [variance + self.noise for _, variance in self.parts]
        exponents = [-((y - part.mean) ** 2) / (2 * total) for part, total in zip(self.parts, totals, strict=True)]
        unit, least = math.lcm(*(exponent.q for exponent in exponents)), min(exponents)
        roots = {total: sp.Dummy() for total in totals}
        self.ring = Ring([Q, *roots.values()])
        self.likelihoods = [
            self.ring(weight * roots[total]) * self.ring(Q) ** int((exponent - least) * unit)
            for weight, total, exponent in zip(self.parts.values(), totals, exponents, strict=True)
        ]

    @cached_property
    def mass(self) -> Polynomial:
        return sum(self.likelihoods)

    def value(self, formula: sp.Expr, quantity: Quantity) -> sp.Expr | None:
        cumulants = self._cumulants(quantity.order)
        ratios = {name: ratio for name, basic in quantity.basics.items() if (ratio := self._basic(basic, cumulants))}
        constants = {name: _constant(ratio.top, self.mass**ratio.degree) for name, ratio in ratios.items()}
        formula = formula.xreplace({name: value for name, value in constants.items() if value is not None})
        if not formula.free_symbols:
            return _finite(formula)
        ring, sides = _as_fraction(formula)
        if not set(ring.variables) <= ratios.keys():
            return None
        factors = [ratios[name] for name in ring.variables]
        degree = max(_degree(factors, powers) for side in sides for powers in side.monoms())
        if not _is_affordable(len(self.parts), degree):
            return None
        top, bottom = (
            sum(
                coefficient
                * math.prod(factor.top**power for factor, power in zip(factors, powers, strict=False))
                * self.mass ** (degree - _degree(factors, powers))
                for powers, coefficient in side.terms()
            )
            + self.ring.zero
            for side in sides
        )
        return _constant(top, bottom)

    def _basic(self, basic: Basic, cumulants: list[Polynomial]) -> _Ratio | None:
        match basic:
            case Observation():
                return _Ratio(self.ring(self.y), 0)
            case Cumulant(order):
                return _Ratio(cumulants[order - 1], order)
            case LogDensity(1):
                return _Ratio((cumulants[0] - self.ring(self.y) * self.mass) * self.ring(1 / self.noise), 1)
            case Probability(bound, _, 0) if bound.is_number and not any(part.variance for part in self.parts):
                event, pairs = self.channel.event(basic), zip(self.parts, self.likelihoods, strict=True)
                return _Ratio(sum((own for part, own in pairs if event.holds(part.mean)), self.ring.zero), 1)
        return None

    def _cumulants(self, order: int) -> list[Polynomial]:
        """Return κ_k·mass^k for k = 1 … order."""
        moments = [self.ring.zero] * (order + 1)
        for (mean, variance), likelihood in zip(self.parts, self.likelihoods, strict=True):
            gain = variance / (variance + self.noise)
            for power, moment in enumerate(normal_moments(mean + gain * (self.y - mean), gain * self.noise, order)):
                moments[power] += likelihood * self.ring(moment)
        scaled = [moment * self.mass**power for power, moment in enumerate(moments[1:])]
        cumulants: list[Polynomial] = []
        for n, moment in enumerate(scaled):
            cumulants.append(moment - sum(math.comb(n, j) * cumulants[j] * scaled[n - 1 - j] for j in range(n)))
        return cumulants


def normal_moments(mean: sp.Expr, variance: sp.Expr, order: int) -> list[sp.Expr]:
    """Return the moments of orders 0 … order."""
    moments = [sp.S.Zero, sp.S.One]
    for power in range(order):
        moments.append(sp.expand(mean * moments[-1] + power * variance * moments[-2]))
    return moments[1:]


@lru_cache(maxsize=256)
def _as_fraction(formula: sp.Expr) -> tuple[Ring, list[Polynomial]]:
    sides = formula.as_numer_denom()
    ring = Ring.holding(*sides)
    return ring, list(map(ring, sides))


def _degree(factors: list[_Ratio], powers: tuple[int, ...]) -> int:
    return sum(factor.degree * int(power) for factor, power in zip(factors, powers, strict=False))


def _is_affordable(components: int, degree: int) -> bool:
    return math.comb(components + degree, components) <= limits.TERMS // 4


def _constant(top: Polynomial, bottom: Polynomial) -> sp.Rational | None:
    if bottom.is_zero():
        return None
    ratio = top.leading_coefficient() / bottom.leading_coefficient()
    return sp.Rational(int(ratio.p), int(ratio.q)) if top == bottom * ratio else None


def _finite(number: sp.Expr) -> sp.Expr | None:
    return number if number.is_real else None
