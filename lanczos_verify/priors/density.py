"""A prior from any formula."""

from functools import cached_property

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, interval, listed
from .._balls.quadrature.formula import translate
from .._balls.quadrature.pieces import Piece, smooth_pieces
from .._balls.quadrature.survey import Envelope, Survey
from ._measures.integrated import Integrated, mean_or_variance
from ._measures.recognise import closed_form
from .base import Prior

MOMENT_DIGITS = 30


class Density(Prior):
    """The density ∝ `expr`, a SymPy expression in the symbol `x`, on `support` or else on the whole line.

    A formula that is negative, not real or not integrable is refused. `mean` and `variance` are SymPy floats of 30
    digits, or nan unless they are proved to exist.
    """

    def __init__(self, expr: sp.Expr, x: sp.Symbol, support: tuple[Number, Number] | None = None) -> None:
        self.expr, self.x = _checked_expression(expr, x), x
        support = _checked_support(support, x)
        self._pieces = tuple(smooth_pieces(Piece(translate(self.expr, x), *support)))
        if not self._pieces:
            raise ValueError(f"the density {expr} is 0 on all of its support; it must be positive somewhere")
        measure = closed_form(self._pieces)
        if measure is None:
            measure = Integrated(self._pieces)
            measure.survey.require_density()
        super().__init__(measure, self.expr, x, support)

    @cached_property
    def mean(self) -> sp.Expr:
        return self._moment(1)

    @cached_property
    def variance(self) -> sp.Expr:
        return self._moment(2)

    def _moment(self, order: int) -> sp.Expr:
        value = mean_or_variance(self._pieces, order, MOMENT_DIGITS)
        return sp.nan if value is None else sp.Float(str(value), MOMENT_DIGITS)

    @cached_property
    def _envelope(self) -> Envelope:
        return Survey(self._pieces).envelope()

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self._envelope.draw(n, rng)


def _checked_expression(expr: object, x: object) -> sp.Expr:
    if not isinstance(x, sp.Symbol):
        raise TypeError(f"x is {x!r}; pass the SymPy symbol that the density is written in")
    if isinstance(expr, int | float):
        expr = sp.Number(expr)
    if not isinstance(expr, sp.Expr):
        raise TypeError(f"the density is {expr!r}; pass a SymPy expression, or read text with priors.parse")
    if others := sorted(map(str, expr.free_symbols - {x})):
        raise ValueError(f"the density has symbols other than its variable: {', '.join(others)}; substitute numbers")
    return expr


def _checked_support(support: tuple[Number, Number] | None, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    # SymPy has already simplified the expression by the symbol's assumptions, so it means nothing outside them.
    allowed = (sp.S.Zero if x.is_nonnegative else -sp.oo, sp.S.Zero if x.is_nonpositive else sp.oo)
    if support is None:
        return allowed
    ends = listed("support", support)
    if len(ends) != 2:
        raise ValueError(f"support is {support!r}; pass (lower, upper)")
    lower, upper = interval(*ends, infinite=True)
    if lower.free_symbols or upper.free_symbols:
        raise ValueError(f"support is {support!r}; its ends must be numbers")
    if lower < allowed[0] or upper > allowed[1]:
        raise ValueError(f"support is {support!r}, but the symbol {x} is declared to have one sign; use a real symbol")
    return lower, upper
