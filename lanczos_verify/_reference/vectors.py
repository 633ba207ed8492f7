"""Certified values as decimal text, for tables and for tests in other languages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, Inexact
from typing import NamedTuple

import sympy as sp

from estimators import limits
from estimators.arguments import whole_number

from .._balls.enclosure import Enclosure
from .._balls.numbers import Number, exact, positive
from ..priors.base import Prior
from .certified import certified_cumulants, certified_density, certified_lanczos, certified_moments
from .certify import Evaluation

# With these, the last digit printed is the nearest one unless the value is within 10^-10 of a tie.
GUARD_DIGITS = 10
# An average's digits cost much more.
AVERAGE_GUARD_DIGITS = 2
MOST_DECIBELS = 10_000


def _from_decibels(level: sp.Expr) -> sp.Expr:
    if abs(level) > MOST_DECIBELS:
        raise ValueError(f"db is {_text(level)}, past the limit of ±{MOST_DECIBELS:,}; change the units")
    return sp.Pow(10, -level / 20, evaluate=False)


SIGMA_FROM: dict[str, Callable[[sp.Expr], sp.Expr]] = {
    "sigma": lambda sigma: positive("sigma", sigma),
    "snr": lambda snr: 1 / sp.sqrt(positive("snr", snr)),
    "db": _from_decibels,
}


class Vector(NamedTuple):
    """At exactly this y and noise level, the quantity is within `error` of `value`. An average has no y."""

    y: str
    noise: str
    quantity: str
    value: str
    error: str


@dataclass(frozen=True)
class Request:
    """Each quantity is `cumulants`, `moments`, `density`, `lanczos`, or an expression of the language."""

    prior: Prior
    quantities: Sequence[str]
    order: int
    digits: int
    step: Number | None

    def vectors(self, points: Sequence[Number], measure: str, levels: Sequence[Number]) -> Iterator[Vector]:
        """Yield every value at each noise level, which is a key of `SIGMA_FROM`, and at each point if there are any."""
        whole_number("digits", self.digits, least=1, most=limits.DIGITS)
        whole_number("the number of grid points", max(len(points), 1) * len(levels), least=1, most=limits.GRID)
        ys = [exact("y", point) for point in points]
        noises = [(level, SIGMA_FROM[measure](level)) for level in (exact(measure, level) for level in levels)]
        for level, sigma in noises:
            sources = [self._source(quantity, sigma) for quantity in self.quantities]
            if not ys and any(needs_y for needs_y, _ in sources):
                raise ValueError("there is no observation; pass --y or --grid, or take a mean with E(...)")
            for y in ys or [None]:
                for _, values in sources:
                    for name, enclosure in values(y).items():
                        yield Vector("" if y is None else _text(y), _text(level), name, *enclosure.decimal(self.digits))

    def _source(self, quantity: str, sigma: sp.Expr) -> tuple[bool, Callable[[sp.Expr], dict[str, Enclosure]]]:
        """Return whether a quantity needs an observation, and its named values as a function of y."""
        prior, order, step, digits = self.prior, self.order, self.step, min(self.digits + GUARD_DIGITS, limits.DIGITS)
        match quantity:
            case "density":
                return True, lambda y: {"density": certified_density(prior, y, sigma, digits)}
            case "cumulants":
                return True, lambda y: _numbered("kappa", certified_cumulants(prior, y, sigma, order, digits))
            case "moments":
                return True, lambda y: _numbered("moment", certified_moments(prior, y, sigma, order, digits))
            case "lanczos":
                return True, lambda y: _numbered(
                    "lanczos", certified_lanczos(prior, y, sigma, order, step=step, digits=digits)
                )
        evaluation = Evaluation([quantity], prior, sigma)
        if evaluation.has_averages:
            digits = max(self.digits, min(self.digits + AVERAGE_GUARD_DIGITS, evaluation.most_digits))
        return evaluation.needs_y, lambda y: {" ".join(quantity.split()): evaluation.at(y, digits)[0]}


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
