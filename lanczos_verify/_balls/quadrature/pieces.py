"""Cutting a formula at the kinks, jumps and singular points that can be found exactly.

No bound depends on finding them all. A kink that is left is located numerically, and a singularity that is left
keeps the bounds around it infinite, so the density is refused.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import sympy as sp
from flint import arb

from ..precision import ball, working
from .arithmetic import Points
from .boxes import is_analytic_at
from .formula import Power, Switch, X, innermost_switches, resolved
from .intervals import Interval, Ranges
from .special import without_cancelling

MOST_RADIANS = 100


@dataclass(frozen=True)
class Piece:
    formula: sp.Expr
    lower: sp.Expr
    upper: sp.Expr

    @cached_property
    def ends(self) -> list[tuple[sp.Expr, int, bool]]:
        """Each end, the direction from it into the piece, and whether it is infinite or may be singular."""
        with working(self.spare_bits + 128):
            return [
                (end, inward, end.is_infinite or not is_analytic_at(self.formula, ball(end)))
                for end, inward in ((self.lower, 1), (self.upper, -1))
            ]

    @cached_property
    def spare_bits(self) -> int:
        """The precision that the spread of the constants may cost: a peak at 10^9 of width 10^−9 takes 60 bits."""
        numbers = sp.Tuple(self.formula, self.lower, self.upper).atoms(sp.Rational) | {sp.S.One}
        sizes = [number.p.bit_length() - number.q.bit_length() for number in numbers]
        return int(max(sizes) - min(sizes))

    def cut(self, points: set[sp.Expr]) -> list["Piece"]:
        inside = sorted(point for point in points if self.lower < point < self.upper)
        return [Piece(self.formula, *ends) for ends in pairwise([self.lower, *inside, self.upper])]


def smooth_pieces(whole: Piece) -> list[Piece]:
    """Return the pieces on which the formula is not plainly zero, in order."""
    pieces = [
        Piece(without_cancelling(piece.formula, X), piece.lower, piece.upper)
        for piece in _without_switches(whole)
        if piece.formula != 0
    ]
    return [part for piece in pieces for part in piece.cut(_singular_points(piece))]


def _without_switches(whole: Piece) -> list[Piece]:
    pieces, pending = [], [whole]
    while pending:
        piece = pending.pop()
        for test in (switch.args[0] for switch in innermost_switches(piece.formula)):
            if (roots := _all_roots(test)) is not None:
                for part in reversed(piece.cut(roots)):
                    positive = bool(test.xreplace({X: _inner_point(part)}) > 0)
                    pending.append(Piece(resolved(part.formula, test, positive), part.lower, part.upper))
                break
        else:
            pieces.append(piece)
    return pieces


def _inner_point(piece: Piece) -> sp.Expr:
    if piece.lower.is_infinite:
        return sp.S.Zero if piece.upper.is_infinite else piece.upper - 1
    return piece.lower + 1 if piece.upper.is_infinite else (piece.lower + piece.upper) / 2


def _all_roots(formula: sp.Expr) -> set[sp.Expr] | None:
    """Return every real root of a polynomial whose factors are at most quadratic, and None for any other formula."""
    factors = _factors(formula)
    if factors is None or any(factor.degree() > 2 for factor in factors):
        return None
    return {root for factor in factors for root in _low_roots(factor)}


def _factors(formula: sp.Expr) -> list[sp.Poly] | None:
    if (
        not formula.is_polynomial(X)
        or formula.has(Switch)
        or any(p.has(X) and p.exp > 64 for p in formula.atoms(sp.Pow))
    ):
        return None
    polynomial = sp.Poly(formula, X)
    return [polynomial] if polynomial.degree() <= 2 else [factor for factor, _ in polynomial.factor_list()[1]]


def _low_roots(polynomial: sp.Poly) -> list[sp.Expr]:
    a, b, c = (polynomial.nth(power) for power in (2, 1, 0))
    if a == 0:
        return [] if b == 0 else [-c / b]
    centre = -b / (2 * a)
    square = sp.expand(centre**2 - c / a)
    return [centre - sp.sqrt(square), centre + sp.sqrt(square)] if square >= 0 else []


def _singular_points(piece: Piece) -> set[sp.Expr]:
    """Return the zeros that are found of whatever is divided by, or put under a root or a logarithm."""
    nodes = piece.formula.atoms(sp.Pow, Power, sp.log)
    bases = {node.args[0] for node in nodes if not (node.is_Pow and node.exp.is_Integer and node.exp > 0)}
    with working(piece.spare_bits + 128):
        ranges = Ranges(Interval(ball(piece.lower), ball(piece.upper)))
        return {
            point
            for base in bases
            if base.has(X) and not ranges(base).sign
            for point in _likely_zeros(base, ranges)
            if not Points(ball(point))(base).abs_lower() > 0
        }


def _likely_zeros(formula: sp.Expr, ranges: Ranges) -> set[sp.Expr]:
    """Return the roots of polynomials in a formula, and the points where a function in it has a plain value.

    SymPy's general solver would find more, but can run for hours on something as plain as cosh(1000x − 10^9).
    """
    if not formula.has(X):
        return set()
    if (factors := _factors(formula)) is not None:
        roots = (root for factor in factors for root in sp.roots(factor, cubics=False, quartics=False))
        return {root for root in roots if root.is_comparable}
    parts = list(formula.args)
    if isinstance(formula, sp.log):
        parts.append(parts[0] - 1)
    if isinstance(formula, sp.sin | sp.cos):
        angles = ranges(parts[0])
        if angles.high - angles.low < MOST_RADIANS:
            first, last = (int(float(end * 2 / arb.pi())) for end in (angles.low, angles.high))
            parts += [parts[0] - quarter * sp.pi / 2 for quarter in range(first, last + 1)]
    return set().union(*(_likely_zeros(part, ranges) for part in parts))
