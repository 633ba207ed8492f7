"""The problems of `check_posterior`: a prior from a family, a noise level and observations."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from hypothesis import strategies as st

from lanczos_verify._kit.choices import coin, decimal, generator, magnitude, pick
from lanczos_verify._kit.landmarks import landmarks, typical_length
from lanczos_verify._kit.precision import Precision
from lanczos_verify._kit.reach import Range, Reach
from lanczos_verify._kit.search import Unusable
from lanczos_verify.priors import Discrete
from lanczos_verify.priors.base import Prior, PriorLike, checked_prior

Family: TypeAlias = Callable[..., PriorLike]

MOST_ATOMS = 6
MOST_OBSERVATIONS = 3
PLACES = 1024


class _Draws:
    """The hard values of one problem's parameters. A parameter's name says what it means."""

    def __init__(self, draw: st.DrawFn, reach: Reach, sigma: Fraction) -> None:
        self.draw, self.reach, self.sigma = draw, reach, sigma
        self.chosen: dict[str, Any] = {}

    def length(self) -> Fraction:
        reach, draw = self.reach, self.draw
        is_diffuse = coin(draw) & coin(draw) & coin(draw)
        diffuse = reach.widths.confine(draw, magnitude(draw, reach.wide_decades, reach.wide_decades + 2))
        width = reach.width(draw)
        return (diffuse if is_diffuse else width) * self.sigma

    def place(self) -> Fraction:
        return self.reach.offset(self.draw) * self.sigma

    def chance(self) -> Fraction:
        small = self.reach.relative_weight(self.draw) / 2
        return 1 - max(small, Fraction(1, 10**6)) if coin(self.draw) else small

    def one_of(self, *options: float) -> Fraction:
        return decimal(pick(self.draw, options))

    @cached_property
    def atoms_and_weights(self) -> tuple[list[Fraction], list[Fraction]]:
        atoms, weights = self.reach.atoms_and_weights(self.draw, MOST_ATOMS)
        return [atom * self.sigma for atom in atoms], weights

    def variances(self) -> list[Fraction]:
        return [self.length() ** 2 * (not (coin(self.draw) & coin(self.draw))) for _ in self.atoms_and_weights[0]]


@dataclass(frozen=True)
class _Kind:
    hard_value: Callable[[_Draws], Any]
    dimension: int = 0
    """The power of a length that it is."""
    is_place: bool = False


KINDS = {
    **dict.fromkeys(("location", "mean", "lower"), _Kind(_Draws.place, 1, is_place=True)),
    **dict.fromkeys(("scale", "sd", "spacing"), _Kind(_Draws.length, 1)),
    **dict.fromkeys(("atoms", "means"), _Kind(lambda draws: draws.atoms_and_weights[0], 1, is_place=True)),
    "upper": _Kind(lambda draws: draws.chosen.get("lower", 0) + draws.length(), 1),
    "rate": _Kind(lambda draws: 1 / draws.length(), -1),
    "variances": _Kind(_Draws.variances, 2),
    "weights": _Kind(lambda draws: draws.atoms_and_weights[1]),
    "null_weight": _Kind(_Draws.chance),
    "levels": _Kind(lambda draws: draws.one_of(2, 4, 3, 8, 16, 5, 32, 64)),
    "shape": _Kind(lambda draws: draws.one_of(2, 1, 5, 0.5, 3.5, 1.5, 0.1, 40)),
    "df": _Kind(lambda draws: draws.one_of(3, 1, 2, 10, 2.5, 0.5, 100, 1000)),
}
UNNAMED = _Kind(lambda draws: magnitude(draws.draw, -2, 2))


@dataclass(frozen=True)
class PosteriorProblem:
    """Every number is one that the user's code can hold exactly."""

    y: list[float]
    sigma: float
    parameters: dict[str, Any]
    prior: Prior


class PosteriorProblems:
    """Draws problems within a user's ranges. `marks` are values of X at which the expressions change."""

    def __init__(
        self,
        prior: PriorLike | Family,
        options: Mapping[str, object],
        marks: Sequence[float],
        precision: Precision,
        vectorized: bool,
    ) -> None:
        self.marks, self.precision, self.vectorized = list(marks), precision, vectorized
        if callable(prior):
            self.family, self.kinds = prior, _parameters(prior, options)
        else:
            law = checked_prior(prior)
            self.family, self.kinds = lambda: law, {}
        has_lengths = any(kind.dimension for kind in self.kinds.values())
        has_places = any(kind.is_place for kind in self.kinds.values())
        known = ["y", "sigma", *self.kinds, "tail", *["width"] * has_lengths, *["offset"] * has_places]
        if unknown := [name for name in options if name not in known]:
            raise TypeError(
                f"there is no option or range {unknown[0]}; for this prior the ranges are {', '.join(known)}"
            )
        self.ranges = {name: _range(name, value) for name, value in options.items()}
        narrowed = {f"{name}s": self.ranges[name] for name in ("width", "offset", "tail") if name in self.ranges}
        self.reach = replace(Reach.of(precision), **narrowed)  # type: ignore[arg-type]
        self.stated_length = self._stated_length()
        self.has_lengths = has_lengths

    def __call__(self, draw: st.DrawFn) -> PosteriorProblem:
        draws = _Draws(draw, self.reach, Fraction(1))
        if self.has_lengths:
            draws.sigma = self._sigma(draw, self.stated_length)
        for name, kind in self.kinds.items():
            draws.chosen[name] = self._confined(draw, name, kind.hard_value(draws))
        parameters = {name: self._stored(name, value) for name, value in draws.chosen.items()}
        if len(set(atoms := parameters.get("atoms", []))) < len(atoms):
            raise Unusable("two atoms coincide")
        try:
            prior = checked_prior(self.family(**parameters), "what the family returns")
        except ValueError as error:
            raise Unusable(str(error)) from error
        sigma = draws.sigma if self.has_lengths else self._sigma(draw, typical_length(prior))
        if not self._stored("sigma", sigma) > 0:
            raise Unusable("sigma is not positive")
        count = pick(draw, [1, 2, 2, MOST_OBSERVATIONS]) if self.vectorized else 1
        points = [point for _ in range(count) if (point := self._observation(draw, prior, sigma)) is not None]
        if not points:
            raise Unusable("y is further from the prior than tail allows")
        return PosteriorProblem(self._stored("y", points), self._stored("sigma", sigma), parameters, prior)

    def _stated_length(self) -> float:
        """Return the largest length that the ranges or the expressions mention, or 0."""
        powers = {"y": 1} | {name: kind.dimension for name, kind in self.kinds.items() if kind.dimension}
        ends = [(end, powers[name]) for name in powers.keys() & self.ranges for end in self.ranges[name].finite_ends]
        return max([0.0, *map(abs, self.marks), *(abs(end) ** (1 / power) for end, power in ends if end)])

    def _sigma(self, draw: st.DrawFn, length: float) -> Fraction:
        """Where a length is given, σ takes the place of the prior's width as what varies."""
        if length:
            unit = Fraction(10) ** round(math.log10(length))
            wide = (-self.reach.wide_decades, self.reach.narrow_decades)
            value = unit * magnitude(draw, *(wide if coin(draw) & coin(draw) else (-2, 1)))
        else:
            value = self.reach.unit(draw)
        return self.ranges.get("sigma", Range()).confine(draw, value)

    def _confined(self, draw: st.DrawFn, name: str, value: Any) -> Any:
        is_place = self.kinds[name].is_place
        # A prior far outside the range of y would put y further into a tail than was asked for.
        within = self.ranges.get(name, self.ranges.get("y", Range()) if is_place else Range())
        if not isinstance(value, list):
            return within.confine(draw, value)
        if name not in self.ranges and is_place:
            shift = within.confine(draw, value[0]) - value[0]
            return [entry + shift for entry in value]
        if name == "weights":
            return _weights_within(within, value)
        entries = [within.confine(draw, entry) for entry in value]
        return sorted(entries) if is_place else entries

    def _stored(self, name: str, value: Any) -> Any:
        """Round a value to the user's precision, towards the inside of its range."""
        if isinstance(value, list):
            return [self._stored(name, entry) for entry in value]
        if name == "levels":
            return round(value)
        number, within = self.precision.rounded(value), self.ranges.get(name, Range())
        if number in within or within.low == within.high:
            return number
        kind = self.precision.storage.dtype.type
        return float(np.nextafter(kind(number), kind(math.copysign(math.inf, within.low - number))))

    def _observation(self, draw: st.DrawFn, prior: Prior, sigma: Fraction) -> Fraction | None:
        """Return a y near a draw of X, an atom, an edge or a tie between atoms, or far from them into a tail."""
        where, place = pick(draw, ["landmark", "draw", "draw", "tie"]), pick(draw, range(PLACES))
        sampled = round(Fraction(prior.sample(1, generator(draw))[0]) / sigma) * sigma
        displacement, points = self.reach.displacement(draw), landmarks(prior)
        if where == "tie" and isinstance(prior, Discrete) and len(points) > 1:
            index = place * (len(points) - 1) // PLACES
            left, right = map(decimal, points[index : index + 2])
            odds = _weights(prior)[float(left)] / _weights(prior)[float(right)]
            y = left + sigma * self.reach.near_a_tie((right - left) / sigma, odds, displacement)
        else:
            anchors = [*points, *self.marks]
            y = (
                sampled if where == "draw" else decimal(anchors[place * len(anchors) // PLACES])
            ) + displacement * sigma
        y = self.ranges.get("y", Range()).confine(draw, y)
        nearest = min([sampled, *map(decimal, points)], key=lambda x: abs(y - x)) if "tail" in self.ranges else y
        return y if (y - nearest) / sigma in self.reach.tails else None


def _parameters(family: Family, options: Mapping[str, object]) -> dict[str, _Kind]:
    """Return the parameters that vary. One whose name says nothing varies only if it has a range."""
    kinds = {}
    for name, parameter in inspect.signature(family).parameters.items():
        if name in getattr(family, "keywords", ()):  # Fixed by functools.partial.
            continue
        if name in KINDS or name in options:
            kinds[name] = KINDS.get(name, UNNAMED)
        elif parameter.default is parameter.empty:
            raise TypeError(
                f"the family's parameter {name} has no range; pass {name}=(low, high), or one prior, or a function "
                f"that builds a prior from parameters named {', '.join(KINDS)}"
            )
    return kinds


def _range(name: str, value: object) -> Range:
    within = Range.of(name, value)
    if name in ("tail", "offset"):
        if np.ndim(value) or within.high < 0:  # type: ignore[arg-type]
            raise ValueError(f"{name} is {value!r}; pass the greatest distance, in units of sigma")
        return Range(-within.high, within.high)
    if name in ("sigma", "width") and (within.low < 0 or not within.high):
        raise ValueError(f"{name} is {value!r}; it must be positive")
    return within


def _weights_within(within: Range, weights: list[Fraction]) -> list[Fraction]:
    """Move the weights towards equal ones, which keeps their sum, until they are in range."""
    even = Fraction(1, len(weights))
    edges = [(decimal(min(max(float(weight), within.low), within.high)), weight) for weight in weights]
    shares = [(edge - even) / (weight - even) for edge, weight in edges if weight not in within and weight != even]
    return [even + max(min(shares, default=1), 0) * (weight - even) for weight in weights]


@lru_cache(maxsize=1)
def _weights(prior: Discrete) -> dict[float, float]:
    pairs = zip(prior.atoms, prior.weights, strict=True)
    return {float(atom): max(float(weight), 1e-300) for atom, weight in pairs if weight}
