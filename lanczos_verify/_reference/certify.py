"""A certified value for any expression of the language."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import sympy as sp
from flint import arb, ctx

from estimators import limits
from estimators.arguments import positive_number, whole_number

from .._balls.enclosure import CertificationError, Enclosure
from .._balls.numbers import Number, exact, is_several, one_or_more, positive
from .._balls.precision import ball, rational, working
from .._balls.quadrature.arithmetic import Points
from .._balls.refine import refine
from .._language import names
from .._language.parse import Source, expression, text_of
from .._language.reduce import Reduced, reduce_checked
from ..priors.base import Prior, PriorLike, checked_prior
from .averages import averages
from .local import AtPoints, Channel
from .quantities import Basic, Cumulant, LogDensity, Probability, Quantity, quantity
from .rational import exact_value
from .shortcuts import simplified
from .tails import has_moment

# How far past the digits asked for to look for those of an average that may be zero.
AVERAGE_ZERO_DIGITS, INTEGRATED_ZERO_DIGITS = 100, 10
# An enclosure that holds a number of so few bits may be exactly that number.
SHORT_BITS = 24


def certify(
    expression: Source,
    prior: PriorLike,
    sigma: Number | Iterable[Number] = 1,
    y: Number | Iterable[Number] | None = None,
    digits: int = 50,
    *,
    seconds: float | None = None,
) -> Any:
    """Enclose an expression of the language, under the guarantee of `certified_cumulants`.

    Several y or several σ give a list of enclosures, and several of both a list over y for each σ. If `seconds`
    pass first, CertificationError is raised.

    >>> from lanczos_verify.priors import Pam
    >>> print(certify("information", Pam(2), sigma=1, digits=20))
    0.33683082034683161200
    >>> [str(value) for value in certify("given(X > 0)", Pam(2), y=[0, -30], digits=5)]
    ['0.50000', '8.7565e-27']
    """
    prior, deadline = checked_prior(prior), deadline_after(seconds)
    noises = [positive("sigma", value) for value in one_or_more("sigma", sigma)]
    points = [None] if y is None else [exact("y", value) for value in one_or_more("y", y)]
    whole_number("the number of values", len(noises) * len(points), least=1, most=limits.GRID)
    rows = []
    for noise in noises:
        evaluation = Evaluation([expression], prior, noise, deadline)
        row = [evaluation.at(point, digits)[0] for point in points]
        rows.append(row if is_several(y) else row[0])
    return rows if is_several(sigma) else rows[0]


def deadline_after(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + positive_number("seconds", seconds)


class Evaluation:
    """Expressions under one prior and σ. They share their work, and each average is found once for every y.

    `deadline` is a reading of `time.monotonic`, after which `OutOfTime` is raised.
    """

    def __init__(
        self, sources: Sequence[Source | Reduced], prior: Prior, sigma: sp.Expr, deadline: float = math.inf
    ) -> None:
        self.channel = Channel(prior.measure, sigma, deadline)
        reduced = [source if isinstance(source, Reduced) else _reduced(source) for source in sources]
        self.needs_y = any(names.depends_on_y(one.expression) for one in reduced)
        self.quantities = [quantity(simplified(one.expression, prior)) for one in reduced]
        self.has_averages = any(one.averages for one in self.quantities)
        self._averages: dict[int, dict[sp.Expr, arb]] = {}
        with working(64):
            for source, one in zip(sources, reduced, strict=True):
                if one.moments and not has_moment(self.channel, sp.Integer(one.moments)):
                    raise CertificationError(
                        f"{source if isinstance(source, str) else text_of(one.expression)} diverges, or cannot be "
                        f"bounded: it needs E|X|^{one.moments}, which {prior!r} is not shown to have"
                    )

    def at(self, y: sp.Expr | None, digits: int, zero_digits: int | None = None) -> list[Enclosure]:
        """Enclose each expression. One that may be zero is followed `zero_digits` further."""
        if y is None and self.needs_y:
            raise ValueError("the expression depends on the observation; pass y, or take its mean with E(...)")
        if zero_digits is None:
            zero_digits = self.average_zero_digits if self.has_averages else self.channel.measure.zero_digits
        exactly = cache(lambda one: exact_value(self.channel, one, y))

        def values() -> list[arb]:
            pairs = zip(self.quantities, self._values(y, self.quantities), strict=True)
            return [
                ball(known) if _may_be_short(value) and (known := exactly(one)) is not None else value
                for one, value in pairs
            ]

        return refine(
            values,
            digits=whole_number(
                "digits", digits, least=1, most=self.most_digits if self.has_averages else limits.DIGITS
            ),
            terms=max(one.highest_order for one in self.quantities) + 1,
            units=self.units,
            zero_digits=zero_digits,
            undefined=f"{' or '.join(map(str, self.quantities))} divides by 0 here, or is not real or too large",
        )

    def exactly(self, y: sp.Expr | None) -> list[sp.Expr | None]:
        """Return each expression as a SymPy number where `exact_value` finds one, and otherwise None."""
        # This raises if an expression is not defined.
        self.at(y, 1, 0)
        return [exact_value(self.channel, one, y) for one in self.quantities]

    @property
    def average_zero_digits(self) -> int:
        return INTEGRATED_ZERO_DIGITS if self.channel.measure.is_integrated else AVERAGE_ZERO_DIGITS

    @property
    def most_digits(self) -> int:
        """The limit for work that covers a range of y."""
        return limits.INTEGRATED_AVERAGE_DIGITS if self.channel.measure.is_integrated else limits.AVERAGE_DIGITS

    def units(self) -> list[arb]:
        """Return the sizes beside which each expression may be called zero."""
        return [self.channel.sigma.min(1) ** one.highest_order for one in self.quantities]

    def constants(self, quantities: Iterable[Quantity]) -> dict[sp.Expr, arb]:
        """Return σ and the averages that some quantities hold, at the working precision."""
        known = self._averages.setdefault(ctx.prec, {names.sigma: self.channel.sigma})
        wanted = {symbol: inner for one in quantities for symbol, inner in one.averages.items() if symbol not in known}
        if wanted:
            self.constants(wanted.values())
            known.update(zip(wanted, averages(self.channel, list(wanted.values()), known), strict=True))
        return known

    def _values(self, y: sp.Expr | None, quantities: Sequence[Quantity]) -> list[arb]:
        values = Points(None)
        values.known |= self.constants(quantities)
        if basics := {symbol: basic for one in quantities for symbol, basic in one.basics.items()}:
            point = AtPoints(self.channel, ball(y), max(one.order for one in quantities))
            is_centre = self.channel.measure.is_symmetric_about(y)
            for symbol, basic in basics.items():
                if is_centre and isinstance(basic, Cumulant | LogDensity) and basic.order % 2:
                    values.known[symbol] = point.y if basic == Cumulant(1) else arb(0)
                else:
                    values.known[symbol] = self._basic(basic, point, y)
        return [values(one.formula) for one in quantities]

    def _basic(self, basic: Basic, point: AtPoints, y: sp.Expr) -> arb:
        if not isinstance(basic, Probability) or basic.bound.is_number:
            return point.derivative(basic)
        inner = quantity(basic.bound)
        if not inner.averages and inner.basics.keys() <= {names.y}:
            bounds = [basic.bound.xreplace({names.y: y})]
        elif (bound := self._values(y, [inner])[0]).is_finite():
            # A probability is monotone in its bound.
            bounds = [rational(end) for end in (bound.lower(), bound.upper())]
        else:
            return bound
        ends = [point.derivative(replace(basic, bound=bound)) for bound in bounds]
        return ends[0].union(ends[-1])


@lru_cache(maxsize=256)
def _reduced(source: Source) -> Reduced:
    return reduce_checked(expression(source))


def _may_be_short(value: arb) -> bool:
    if value.is_exact() or not value.is_finite():
        return False
    with working(SHORT_BITS):
        short = (+value.mid()).mid()
    return bool(value.contains(0) or value.contains(short))
