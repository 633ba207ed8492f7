"""How far the generated problems go into each hard region."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

from hypothesis import strategies as st

from estimators.arguments import real_array
from lanczos_verify._kit.choices import coin, decimal, magnitude, offset, pick, sign, small_number
from lanczos_verify._kit.precision import Precision

RANGE_STEPS = 100


@dataclass(frozen=True)
class Range:
    """A closed interval that a user's code claims to serve. An end may be infinite."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def of(cls, name: str, value: object) -> "Range":
        ends = real_array(name, value)
        if ends.shape not in ((), (2,)) or not ends.flat[0] <= ends.flat[-1] or math.inf in (ends.min(), -ends.max()):
            raise ValueError(f"{name} is {value!r}; pass one finite number, or (low, high) with low ≤ high")
        return cls(float(ends.flat[0]), float(ends.flat[-1]))

    def __contains__(self, value: Fraction | float) -> bool:
        return self.low <= float(value) <= self.high

    @property
    def finite_ends(self) -> list[float]:
        return [end for end in (self.low, self.high) if math.isfinite(end)]

    def confine(self, draw: st.DrawFn, value: Fraction) -> Fraction:
        """Return a number in the range, which is most often `value` if that is one."""
        ends = list(map(decimal, self.finite_ends))
        if not ends:
            return value
        anywhere, is_at_an_end, by_ratio = coin(draw) & coin(draw), coin(draw) & coin(draw) & coin(draw), coin(draw)
        if len(ends) == 1:
            return ends[0] if is_at_an_end and anywhere else value if value in self else 2 * ends[0] - value
        share = Fraction(pick(draw, range(RANGE_STEPS)), RANGE_STEPS)
        if value in self and not anywhere:
            return value
        if is_at_an_end:
            return ends[round(share)]
        if self.low > 0 and (by_ratio or self.high > 100 * self.low):
            between = Fraction(f"{self.low ** float(1 - share) * self.high ** float(share):.2g}")
            return min(max(between, ends[0]), ends[1])
        return ends[0] + share * (ends[1] - ends[0])


@dataclass(frozen=True)
class Reach:
    """The decades that each quantity spans, and the ranges to which a user narrows them. Lengths are in units of σ."""

    unit_decades: int
    offset_decades: int
    tail_decades: int
    narrow_decades: int
    wide_decades: int
    weight_decades: int
    length_decades: int
    """Of the length over which a smooth function varies, and of its offset in such lengths."""
    widths: Range = Range()
    offsets: Range = Range()
    tails: Range = Range()

    @classmethod
    def of(cls, precision: Precision) -> "Reach":
        return FOR_FLOAT32 if precision.single else FOR_FLOAT64

    def unit(self, draw: st.DrawFn) -> Fraction:
        return magnitude(draw, -self.unit_decades, self.unit_decades)

    def offset(self, draw: st.DrawFn) -> Fraction:
        return self.offsets.confine(draw, offset(draw, self.offset_decades))

    def width(self, draw: st.DrawFn) -> Fraction:
        """Return a gap between atoms, or the scale of a law."""
        decades = (-self.narrow_decades, self.wide_decades) if coin(draw) and coin(draw) else (-1, 1)
        return self.widths.confine(draw, magnitude(draw, *decades))

    def displacement(self, draw: st.DrawFn) -> Fraction:
        """Return how far y lies from a value of X."""
        is_far = coin(draw) and coin(draw)
        distance = magnitude(draw, 1, self.tail_decades) * sign(draw) if is_far else small_number(draw)
        return self.tails.confine(draw, distance)

    def relative_weight(self, draw: st.DrawFn) -> Fraction:
        if coin(draw) and coin(draw):
            return magnitude(draw, -self.weight_decades if coin(draw) else -20, 0)
        return 1 / Fraction(pick(draw, [1, 2, 5, 10]))

    def atoms_and_weights(self, draw: st.DrawFn, max_atoms: int) -> tuple[list[Fraction], list[Fraction]]:
        """Return increasing atoms, and short decimal weights that sum to 1."""
        start, heavy_last = self.offset(draw), coin(draw)
        most = pick(draw, [0] + [max_atoms - 1] * 15)  # A lone atom is the simplest prior, but shows the least.
        further = draw(st.lists(_further_atoms(self), min_size=min(most, 1), max_size=most))
        share = Fraction(100 // (len(further) + 1), 100)
        weights = [share * weight for _, weight in further]
        weights.insert(len(weights) if heavy_last else 0, 1 - sum(weights, Fraction(0)))
        return list(accumulate((gap for gap, _ in further), initial=start)), weights

    def near_a_tie(self, gap: Fraction, odds: float, displacement: Fraction) -> Fraction:
        """Return about how far beyond an atom y must be for it to tie with the next, whose prior is 1/odds of its."""
        shift, most = round(Fraction(math.log(odds)) / gap, math.ceil(math.log10(gap))), 10**self.tail_decades
        return gap / 2 + max(-most, min(shift, most)) + displacement / max(1, round(gap))


@st.composite
def _further_atoms(draw: st.DrawFn, reach: Reach) -> tuple[Fraction, Fraction]:
    return reach.width(draw), reach.relative_weight(draw)


FOR_FLOAT64 = Reach(
    unit_decades=12,
    offset_decades=9,
    tail_decades=5,
    narrow_decades=5,
    wide_decades=3,
    weight_decades=200,
    length_decades=6,
)
FOR_FLOAT32 = Reach(
    unit_decades=4,
    offset_decades=4,
    tail_decades=3,
    narrow_decades=3,
    wide_decades=2,
    weight_decades=30,
    length_decades=2,
)
