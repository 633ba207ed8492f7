"""Short decimal numbers for the strategies, drawn from coin flips alone.

Hypothesis mixes into its integers and floats the constants that it finds in the user's loaded modules, and caches
those under .hypothesis/. Booleans do neither, so a seed gives the same examples in any program and writes no file.
Every list of options starts with its simplest, which is where shrinking leads.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import TypeVar

import numpy as np
from hypothesis import strategies as st

T = TypeVar("T")

LEADING_DIGITS = [Fraction(text) for text in ("1", "2", "5", "3", "4", "7", "1.3", "8.6")]
SMALL_NUMBERS = [Fraction(0)] + [
    sign * Fraction(text)
    for text in ("1", "2", "0.5", "3", "0.1", "1.5", "0.3", "0.7", "2.4", "0.01", "1.17", "0.83", "1.91", "4.2", "1e-6")
    for sign in (1, -1)
]


def pick(draw: st.DrawFn, options: Sequence[T]) -> T:
    return options[draw(_indices(len(options)))]


def coin(draw: st.DrawFn) -> bool:
    return draw(st.booleans())


def sign(draw: st.DrawFn) -> int:
    return -1 if coin(draw) else 1


def small_number(draw: st.DrawFn) -> Fraction:
    """Return a number between −5 and 5."""
    return pick(draw, SMALL_NUMBERS)


def magnitude(draw: st.DrawFn, lowest: int, highest: int) -> Fraction:
    """Return a number from 10^lowest to 10^highest, in any decade with about the same chance."""
    exponent = pick(draw, sorted(range(lowest, highest), key=abs) or [lowest])
    return min(pick(draw, LEADING_DIGITS) * Fraction(10) ** exponent, Fraction(10) ** highest)


def offset(draw: st.DrawFn, decades: int) -> Fraction:
    """Return 0 half of the time, and otherwise a number from 1 to 10^decades of either sign."""
    return coin(draw) * magnitude(draw, 0, decades) * sign(draw)


def generator(draw: st.DrawFn) -> np.random.Generator:
    return np.random.default_rng(pick(draw, range(2**12)))


def decimal(number: float) -> Fraction:
    """Return a float's shortest decimal, whose multiples are short too."""
    return Fraction(repr(number))


@cache
def _indices(count: int) -> st.SearchStrategy[int]:
    width = (count - 1).bit_length()

    def index(bits: tuple[bool, ...]) -> int:
        return sum(bit << place for place, bit in enumerate(reversed(bits))) * count >> width

    return st.tuples(*[st.booleans()] * width).map(index)
