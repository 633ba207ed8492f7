"""A density without a closed-form marginal, which is integrated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import sympy as sp
from flint import arb, arb_series, ctx

from ..._balls.enclosure import CertificationError, Enclosure
from ..._balls.precision import ball, working
from ..._balls.quadrature import hermite
from ..._balls.quadrature.arithmetic import Points
from ..._balls.quadrature.cells import Likelihood, cover, cover_near
from ..._balls.quadrature.ends import EARLIEST, end_of
from ..._balls.quadrature.formula import Switch, X
from ..._balls.quadrature.integrate import Quadrature
from ..._balls.quadrature.intervals import INFINITY, ZERO, Interval
from ..._balls.quadrature.pieces import Piece
from ..._balls.quadrature.survey import Survey
from ..._balls.refine import ZERO_DIGITS, refine
from . import smooth
from .base import HalfLine, Measure
from .disc import NearNormal

MOST_BITS = 6000
GUARD_BITS = 16
# Points this many σ apart share their nodes, at a cost in accuracy that the guard bits cover.
SHARED_WIDTH = 2


@dataclass(frozen=True)
class Integrated(Measure):
    """The pieces' formulas are the density. `area` is their integral, where that is known."""

    pieces: tuple[Piece, ...]
    area: sp.Expr | None = None
    whole: "Integrated | None" = None
    """The density of which this is a part."""
    centre: sp.Expr | None = None
    """The centre of symmetry, if it is known."""

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.pieces)

    @property
    def zero_digits(self) -> int:
        return ZERO_DIGITS

    @property
    def is_integrated(self) -> bool:
        return True

    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        return self.log_transforms([y], sigma)[0]

    def log_transforms(self, ys: Sequence[arb], sigma: arb) -> list[arb_series]:
        bits, distance = ctx.prec, abs(ys[0]).max(abs(ys[-1])) / sigma + 1
        if not all(y.rad() * distance < sigma * 2.0**-GUARD_BITS for y in ys):
            return [arb_series([arb.nan()] * ctx.cap) for _ in ys]
        # The exponent of the likelihood is a square, and must be right to a small fraction of 1.
        spare = self._spare_bits() + 2 * int(float(distance.log_base(2))) + max(-int(float(sigma.log_base(2))), 0)
        with working(_affordable(bits) + spare):
            piece, mass = self._piece_at(ys[len(ys) // 2]), self._mass_bound.high
            quick = hermite.log_transforms(piece, ys, sigma, mass, bits) if piece else [None] * len(ys)
            groups = _neighbours([y for y, series in zip(ys, quick, strict=True) if series is None], sigma)
            others = (series for group in groups for series in self._together(group, sigma, bits))
            return [next(others) if series is None else series for series in quick]

    def _together(self, ys: list[arb], sigma: arb, bits: int) -> list[arb_series]:
        """Serve points within a few σ of each other by one set of nodes, which is tilted to each."""
        centre, noise = (ys[0] + ys[-1]) / 2 if ys[1:] else ys[0], sigma * sigma
        likelihood = Likelihood(centre, sigma)
        cells = [cell for piece in self.pieces for cell in cover_near(piece, likelihood, self._mass_bound)]
        quadrature = Quadrature(cells, likelihood, bits + (GUARD_BITS if ys[1:] else 0))
        constant = (2 * arb.pi() * noise).log() / 2
        return [quadrature.log_transform(y - centre if ys[1:] else ZERO) - constant for y in ys]

    def near_normal(self, y: arb, sigma: arb, radius: arb) -> NearNormal:
        return self.where_smooth(y, sigma, radius) or super().near_normal(y, sigma, radius)

    def where_smooth(self, y: arb, sigma: arb, radius: arb) -> NearNormal | None:
        """Describe f from the formula itself, on a disc that is wider than the noise."""
        if radius < sigma / 2:
            return None
        with working(ctx.prec + self._spare_bits()):
            piece = self._piece_at(y)
            return smooth.near_normal(piece, y, sigma, radius, self._mass_bound.high) if piece else None

    def _piece_at(self, y: arb) -> Piece | None:
        return next((piece for piece in self.pieces if ball(piece.lower) < y < ball(piece.upper)), None)

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return self.pieces[0].lower, self.pieces[-1].upper

    @property
    def has_exact_support(self) -> bool:
        # A switch that was not cut exactly may hide a stretch on which the density is 0.
        return not any(piece.formula.has(Switch) for piece in self.pieces)

    @cached_property
    def core(self) -> tuple[sp.Expr, sp.Expr]:
        ends = [end for piece in self.pieces for end in (piece.lower, piece.upper) if end.is_finite]
        return (ends[0], ends[-1]) if ends else (self.centre or sp.S.Zero,) * 2

    @property
    def anchor(self) -> sp.Expr | None:
        return self.centre

    def outer_moment(self, lower: arb, upper: arb, power: sp.Rational) -> arb:
        total = arb(0)
        for piece, point, inward, cut in ((self.pieces[0], -sp.oo, 1, -lower), (self.pieces[-1], sp.oo, -1, upper)):
            if point in (piece.lower, piece.upper):
                if not cut.log() > EARLIEST:
                    return INFINITY
                end = end_of(piece.formula, point, inward)
                with working(ctx.prec + self._spare_bits()):
                    total += abs(replace(end, exponent=end.exponent + power * X).beyond(cut.log().lower())[0]).high
        return total

    def restricted(self, event: HalfLine) -> "Integrated | None":
        clipped = [(piece.formula, event.clipped(piece.lower, piece.upper)) for piece in self.pieces]
        pieces = tuple(Piece(formula, *ends) for formula, ends in clipped if ends)
        return Integrated(pieces, whole=self.whole or self) if pieces else None

    def log_mass(self) -> arb:
        whole = self.whole or self
        return (whole.mass() if whole.area is None else ball(whole.area)).log()

    @property
    def _mass_bound(self) -> Interval:
        whole = self.whole or self
        return whole.survey.mass if whole.area is None else Interval(ZERO, ball(whole.area))

    def mass(self) -> arb:
        # Rounding the precision up lets calls at other points and orders share one integral.
        return _mass(self, -(-ctx.prec // 64) * 64)

    def is_symmetric_about(self, point: sp.Expr) -> bool:
        if self.centre is not None:
            return bool(point == self.centre)
        pairs = list(zip(self.pieces, reversed(self.pieces), strict=True))
        if any(piece.lower - point != point - twin.upper for piece, twin in pairs):
            return False
        with working(128):
            centre, step = ball(point), arb(3) / 7
            if any(not Points(centre + step)(a.formula).overlaps(Points(centre - step)(b.formula)) for a, b in pairs):
                return False
        return all(
            sp.signsimp(piece.formula.xreplace({X: point + X})) == sp.signsimp(twin.formula.xreplace({X: point - X}))
            for piece, twin in pairs
        )

    def _spare_bits(self) -> int:
        return GUARD_BITS + max(piece.spare_bits for piece in self.pieces)


def _neighbours(ys: Sequence[arb], sigma: arb) -> list[list[arb]]:
    groups: list[list[arb]] = []
    for y in ys:
        if groups and abs(y - groups[-1][0]) < SHARED_WIDTH * sigma:
            groups[-1].append(y)
        else:
            groups.append([y])
    return groups


def mean_or_variance(pieces: tuple[Piece, ...], order: int, digits: int) -> Enclosure | None:
    """Enclose a density's mean (order 1) or variance (order 2), or return None unless it is proved to exist."""
    # Each side of 0 is taken apart, so that every integrand is positive.
    halves = [(half, 1 if half.lower >= 0 else -1) for piece in pieces for half in piece.cut({sp.S.Zero})]
    integrals = [
        [
            (sign**power, Integrated((Piece(half.formula * (sign * X) ** power, half.lower, half.upper),)))
            for half, sign in halves
        ]
        for power in range(order + 1)
    ]
    try:
        for _, part in integrals[-1]:
            Survey(part.pieces)
    except CertificationError:
        return None
    is_centred = Integrated(pieces).is_symmetric_about(sp.S.Zero)

    def compute() -> list[arb]:
        mass, *moments = (sum(sign * part.mass() for sign, part in parts) for parts in integrals)
        mean = ZERO if is_centred else moments[0] / mass
        return [mean if order == 1 else moments[1] / mass - mean * mean]

    return refine(compute, digits=digits, terms=1, units=lambda: [arb(1)])[0]


@lru_cache(maxsize=256)
def _mass(measure: Integrated, bits: int) -> arb:
    with working(_affordable(bits) + measure._spare_bits(), 1):
        return Quadrature([cell for piece in measure.pieces for cell in cover(piece)], None, bits).mass()


def _affordable(bits: int) -> int:
    if bits > MOST_BITS:
        raise CertificationError(
            f"this prior must be integrated, and that would take {bits:,} bits of working precision, past the limit "
            f"of {MOST_BITS:,}; ask for fewer digits or a lower order"
        )
    return bits
