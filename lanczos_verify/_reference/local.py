"""The basic functions of y, and their derivatives: at points, on complex discs, and as Taylor models."""

import math
import time
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, arb, arb_poly, arb_series, ctx

from .._balls.enclosure import CertificationError
from .._balls.precision import ball, coefficients, working
from .._balls.quadrature.series import Polynomials
from .._language import names
from ..priors._measures.base import HalfLine, Measure
from .quantities import Basic, Cumulant, Observation, Probability, Quantity, moving_bound

# Nearer to 1, the bound on log(1 + δ) grows faster than a wider disc gains.
MOST_EXCESS = 0.9


class OutOfTime(CertificationError):
    """The deadline passed."""


class Channel:
    """A prior and a noise level. `deadline` is a reading of `time.monotonic`."""

    def __init__(self, measure: Measure, sigma: sp.Expr, deadline: float = math.inf) -> None:
        self.measure, self.exact_sigma, self.deadline = measure, sigma, deadline
        self.part = lru_cache(maxsize=64)(measure.restricted)

    @property
    def sigma(self) -> arb:
        return ball(self.exact_sigma)

    def event(self, probability: Probability) -> HalfLine:
        bound = probability.bound
        if not bound.is_number:
            if bound.has(names.E) or names.depends_on_y(bound):
                raise moving_bound(probability)
            bound = bound.xreplace({names.sigma: self.exact_sigma})
        return HalfLine(bound, above=">" in probability.relation, closed="=" in probability.relation)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime("the time ran out; allow more seconds, or ask for fewer digits")

    def spare_bits(self, y: arb) -> int:
        """The precision that is lost in the exponent of a likelihood at y."""
        size = (abs(y) + self._core_size) / self.sigma + 2
        return 2 * math.ceil(float(size.upper().log_base(2)))

    @cached_property
    def _core_size(self) -> arb:
        return sum(abs(ball(end)) for end in self.measure.core)


class AtPoints:
    """Exact Taylor coefficients, up to `order`, at one y or at an array of nearby ones."""

    def __init__(self, channel: Channel, y: Any, order: int) -> None:
        channel.check_time()
        self.channel, self.y, self.terms = channel, y, order + 1
        self.sigma = channel.sigma
        self.noise = self.sigma * self.sigma
        self._logs = self._transforms(channel.measure)
        self.log_transform = self._columns(self._logs)
        self._probabilities: dict[HalfLine, list[Any]] = {}

    def derivative(self, basic: Basic, extra: int = 0) -> Any:
        """Return a basic function's derivative of order `extra` in y."""
        if isinstance(basic, Observation):
            return arb(int(extra == 1)) if extra else self.y
        order = basic.order + extra
        if isinstance(basic, Probability):
            return self.probability(self.channel.event(basic))[order] * (math.factorial(order) / self.noise**order)
        value = self.log_transform[order] * math.factorial(order) if order > 1 else self.log_transform[order]
        if isinstance(basic, Cumulant):
            return value / self.noise**extra if extra else value
        if not order:
            return value - self.channel.measure.log_mass()
        return (value - {1: self.y, 2: self.noise}.get(order, 0)) / self.noise**order

    def probability(self, event: HalfLine) -> list[Any]:
        """Return the probability of an event at y + σ²t, as coefficients in t."""
        if event not in self._probabilities:
            part, rest = self.channel.part(event), self.channel.part(event.complement)
            with working(terms=self.terms):
                if part is None or rest is None:
                    series = [arb_series([int(rest is None)])] * len(self._logs)
                else:
                    series = [
                        (own - whole).exp() for own, whole in zip(self._transforms(part), self._logs, strict=True)
                    ]
            self._probabilities[event] = self._columns(series)
        return self._probabilities[event]

    def _transforms(self, measure: Measure) -> list[arb_series]:
        with working(terms=self.terms):
            return measure.log_transforms([self.y] if isinstance(self.y, arb) else self.y, self.sigma)

    def _columns(self, series: Sequence[arb_series]) -> list[Any]:
        rows = list(map(coefficients, series))
        return rows[0] if isinstance(self.y, arb) else list(np.array(rows).T)


class OnDisc:
    """Bounds for the basic functions and their derivatives inside a complex disc, by Cauchy's estimate."""

    def __init__(self, channel: Channel, centre: arb, radius: arb) -> None:
        channel.check_time()
        self.channel, self.centre, self.radius, self.sigma = channel, centre, radius, channel.sigma
        self.noise = self.sigma * self.sigma
        self.near = channel.measure.near_normal(centre, self.sigma, radius)
        self.is_analytic = bool(self.near.excess < MOST_EXCESS and self.near.log_density.is_finite())
        self._shares: dict[HalfLine, arb] = {}

    def largest_density(self, reach: arb) -> arb:
        """Bound |f| within `reach` of the centre."""
        log = self.near.log_density - self.channel.measure.log_mass()
        return (log + self.near.log_drift(self.centre, self.sigma, reach)).upper().exp() * (1 + self.near.excess)

    def derivative(self, basic: Basic, reach: arb, extra: int = 0) -> acb:
        """Enclose a basic function's derivative of order `extra` within `reach` of the centre."""
        if isinstance(basic, Observation):
            return acb(int(extra == 1)) if extra else _disc(self.centre, reach)
        near, noise, order = self.near, self.noise, basic.order + extra
        cauchy = math.factorial(order) / (self.radius - reach) ** order
        if isinstance(basic, Probability):
            event = self.channel.event(basic)
            inside, outside = self._share(event), self._share(event.complement)
            return _disc(arb(0), inside * cauchy) if inside < outside else _disc(arb(int(not order)), outside * cauchy)
        wiggle = -(-near.excess).log1p() * cauchy
        if isinstance(basic, Cumulant):
            middle = {1: near.mean, 2: near.variance}.get(order, arb(0))
            drift = near.variance * reach / noise if order == 1 else 0
            return _disc(middle, drift + wiggle * noise**order) / noise**extra
        if order == 0:
            log = near.log_density - self.channel.measure.log_mass()
            return _disc(log, near.log_drift(self.centre, self.sigma, reach) + wiggle)
        curvature = (near.variance - noise) / (noise * noise)
        if order == 1:
            return _disc((near.mean - self.centre) / noise, abs(curvature) * reach + wiggle)
        return _disc(curvature if order == 2 else arb(0), wiggle)

    def _share(self, event: HalfLine) -> arb:
        if event not in self._shares:
            part = self.channel.part(event)
            near = part and part.near_normal(self.centre, self.sigma, self.radius)
            self._shares[event] = near.largest_share(self.near, self.radius / self.noise) if near else arb(0)
        return self._shares[event]


class TaylorModel:
    """Polynomials for the basic functions near a point, whose last coefficient is a ball that holds the remainder.

    A disc's own bounds do not tighten as it shrinks. These do, because the remainder comes from a disc that stays.
    """

    def __init__(self, disc: OnDisc, centre: arb, half: arb, order: int, terms: int) -> None:
        self.disc, self.terms, self.offset = disc, terms, abs(centre - disc.centre)
        # Far from the prior, each coefficient of a closed form cancels by about this factor more than the last.
        pull = abs(disc.near.mean - disc.centre) + disc.sigma
        loss = float((1 + pull * half.max(disc.sigma) / disc.noise).upper().log_base(2))
        extra = 0 if disc.channel.measure.is_integrated else 32 * int((order + terms) * loss / 32)
        with working(ctx.prec + extra):
            self.point = AtPoints(disc.channel, centre, order + terms - 1)

    def exact(self, basic: Basic) -> list[arb]:
        return [self.point.derivative(basic, extra) / math.factorial(extra) for extra in range(self.terms)]

    def remainder(self, basic: Basic, reach: arb) -> acb:
        """Enclose the next coefficient at every point within `reach`."""
        return self.disc.derivative(basic, self.offset + reach, self.terms) / math.factorial(self.terms)

    def around(self, basic: Basic, reach: arb) -> acb:
        """Enclose a basic function within `reach` of the point, off the real line too."""
        return _within(self._polynomial(basic, reach), reach)

    def parts_around(self, quantity: Quantity, constants: Mapping[sp.Expr, arb], reach: arb) -> dict[sp.Expr, acb]:
        """The same for a quantity's basic functions, and for its `inner_sums`, whose terms may cancel."""
        polynomials = Polynomials(None)
        polynomials.known |= {name: arb_poly([value]) for name, value in constants.items()}
        polynomials.known |= {name: self._polynomial(basic, reach) for name, basic in quantity.basics.items()}
        return {part: _within(polynomials(part), reach) for part in (*quantity.basics, *quantity.inner_sums)}

    def _polynomial(self, basic: Basic, reach: arb) -> arb_poly:
        # Ball arithmetic bounds sums and products of complex remainders just as it does real ones.
        return arb_poly([*self.exact(basic), arb(0, self.remainder(basic, reach).abs_upper())])


def disc_for_model(channel: Channel, centre: arb, half: arb, inherited: OnDisc | None, terms: int) -> OnDisc | None:
    """Return the disc that leaves a stretch the smaller remainder: its own, or one from a stretch that held it."""
    if inherited and inherited.radius > 256 * half:
        return inherited
    own = OnDisc(channel, centre, 4 * half)

    def remainder(disc: OnDisc) -> arb:
        return (disc.near.excess / (disc.radius - abs(centre - disc.centre) - half) ** terms).upper()

    return min((disc for disc in (own, inherited) if disc and disc.is_analytic), key=remainder, default=None)


def _within(polynomial: arb_poly, reach: arb) -> acb:
    spread = arb(0)
    for coefficient in reversed(polynomial.coeffs()[1:]):
        spread = (spread + abs(coefficient)) * reach
    return _disc(polynomial[0], spread)


def _disc(centre: arb, radius: arb) -> acb:
    error = arb(0, radius)
    return acb(centre + error, error)
