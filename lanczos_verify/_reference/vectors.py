"""Certified values as decimal text, for tables and for tests in other languages."""

from collections.abc import Iterable, Iterator
from decimal import Context, Decimal, Inexact
from typing import NamedTuple

import sympy as sp

from estimators import limits
from estimators.arguments import whole_number

from .._balls.enclosure import Enclosure
from .._balls.numbers import Number, exact, positive
from ..priors.base import Prior
from .certified import certified_cumulants, certified_density, certified_lanczos, certified_moments

# With these, the last digit printed is the nearest one unless the value is within 10^-10 of a tie.
GUARD_DIGITS = 10


class Vector(NamedTuple):
    """At exactly this y and σ, the quantity is within `error` of `value`."""

    y: str
    sigma: str
    quantity: str
    value: str
    error: str


def vectors(
    prior: Prior,
    points: Iterable[Number],
    sigma: Number,
    *,
    quantity: str,
    order: int,
    digits: int,
    step: Number | None,
) -> Iterator[Vector]:
    """Yield the cumulants, moments, density or Lanczos values at each point."""
    whole_number("digits", digits, least=1, most=limits.DIGITS)
    guarded, sigma = min(digits + GUARD_DIGITS, limits.DIGITS), positive("sigma", sigma)
    for y in [exact("y", point) for point in points]:
        if quantity == "density":
            named = {"density": certified_density(prior, y, sigma, guarded)}
        elif quantity == "lanczos":
            named = _numbered("lanczos", certified_lanczos(prior, y, sigma, order, step=step, digits=guarded))
        elif quantity == "moments":
            named = _numbered("moment", certified_moments(prior, y, sigma, order, guarded))
        else:
            named = _numbered("kappa", certified_cumulants(prior, y, sigma, order, guarded))
        for name, enclosure in named.items():
            yield Vector(_text(y), _text(sigma), name, *enclosure.decimal(digits))


def grid(start: Number, stop: Number, spacing: Number) -> list[sp.Expr]:
    """Return start, start + spacing, … up to and including stop, exactly."""
    first, last, gap = exact("start", start), exact("stop", stop), positive("spacing", spacing)
    if last < first:
        raise ValueError(f"the grid runs from {start} down to {stop}; put the smaller first")
    count = whole_number("the number of grid points", int((last - first) // gap) + 1, least=1, most=limits.GRID)
    return [first + index * gap for index in range(count)]


def _numbered(stem: str, enclosures: list[Enclosure]) -> dict[str, Enclosure]:
    return {f"{stem}_{order}": enclosure for order, enclosure in enumerate(enclosures, 1)}


def _text(number: sp.Rational) -> str:
    """Return a decimal if one is exact, and otherwise a fraction."""
    exactly = Context(prec=number.p.bit_length() + number.q.bit_length(), traps=[Inexact])
    try:
        return format(exactly.divide(Decimal(number.p), Decimal(number.q)), "g")
    except Inexact:
        return str(number)
