"""Proving the sign of a formula in one variable, on an interval that may be unbounded."""

from collections import deque
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import sympy as sp
from flint import arb

from ..precision import working
from ..quadrature.arithmetic import Points
from ..quadrature.cells import BoundedPanel, Cell, Tail, cover
from ..quadrature.ends import Far
from ..quadrature.formula import translate
from ..quadrature.pieces import Piece, smooth_pieces
from .integrals import BITS
from .program import value_of

MOST_CELLS = 1500
DEEPEST_TAIL = 8


class Sign(NamedTuple):
    """Whether the sign is proved, and if not, a point at which it may be wrong."""

    proved: bool
    suspect: sp.Expr | None = None


class _OpenPiece(Piece):
    """Both ends are approached as limits, so that the formula may vanish there."""

    @cached_property
    def ends(self) -> list[tuple[sp.Expr, int, bool]]:
        return [(self.lower, 1, True), (self.upper, -1, True)]


def positive_between(
    formula: sp.Expr,
    variable: sp.Symbol,
    lower: sp.Expr,
    upper: sp.Expr,
    *,
    strict: bool,
    zeros: Iterable[sp.Expr] = (),
) -> Sign:
    """Try to prove that a formula is positive, or not negative, wherever it is defined between the two ends.

    A point at which it touches 0 must be among `zeros`, unless it is a kink.
    """
    try:
        pieces = smooth_pieces(Piece(translate(formula, variable), lower, upper))
        pieces = [_OpenPiece(part.formula, part.lower, part.upper) for each in pieces for part in each.cut(set(zeros))]
        # Pieces on which the formula is 0 have been dropped.
        edges = [lower, *(end for piece in pieces for end in (piece.lower, piece.upper)), upper]
        for left, right in zip(edges[::2], edges[1::2], strict=True):
            if strict and left != right:
                return Sign(
                    False, next((end for end in ((left + right) / 2, left + 1, right - 1) if end.is_finite), None)
                )
        with working(BITS + max((piece.spare_bits for piece in pieces), default=0), 1):
            for edge in set(edges) - {lower, upper}:
                value = formula.xreplace({variable: edge})
                if not (value.has(sp.nan, sp.zoo) or (value == 0 and not strict) or _is_positive(value)):
                    return Sign(False, edge)
            return _on_cells(deque(cell for piece in pieces for cell in cover(piece)), strict)
    except (ValueError, TypeError):
        return Sign(False)


def _is_positive(number: sp.Expr) -> bool:
    value = value_of(number)
    return bool(value.imag.is_zero() and value.real > 0)


def _on_cells(cells: deque[Cell], strict: bool) -> Sign:
    is_complete = True
    for _ in range(MOST_CELLS):
        if not cells:
            return Sign(is_complete)
        cell = cells.popleft()
        if isinstance(cell, Tail):
            far = Far(cell.start)
            values, is_real = far(cell.end.factor), far.surely_real
        else:
            assert isinstance(cell, BoundedPanel)
            values, is_real = cell.heights, cell.surely_real
            if not (middle := Points(cell.middle))(cell.formula) >= 0 and not middle(cell.formula).contains(0):
                return Sign(False, _exact(middle(cell.position)))
        if is_real and (values.low > 0 if strict else values.low >= 0):
            continue
        if cell.sliver or (isinstance(cell, Tail) and cell.depth > DEEPEST_TAIL):
            is_complete = False
        else:
            cells.extend(cell.split())
    return Sign(False)


def _exact(point: arb) -> sp.Expr:
    mantissa, exponent = point.mid().man_exp()
    return sp.Integer(int(mantissa)) * sp.Integer(2) ** int(exponent)
