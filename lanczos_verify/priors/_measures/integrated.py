"""A density without a closed-form marginal, which is integrated."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp
from flint import arb, arb_series, ctx

from ..._balls.enclosure import CertificationError, Enclosure
from ..._balls.precision import ball, working
from ..._balls.quadrature.arithmetic import Points
from ..._balls.quadrature.cells import Likelihood, cover, cover_near
from ..._balls.quadrature.formula import X
from ..._balls.quadrature.integrate import Quadrature
from ..._balls.quadrature.intervals import ZERO, Interval
from ..._balls.quadrature.pieces import Piece
from ..._balls.quadrature.survey import Survey
from ..._balls.refine import ZERO_DIGITS, refine
from .base import Measure

MOST_BITS = 6000
GUARD_BITS = 16


@dataclass(frozen=True)
class Integrated(Measure):
    """The pieces' formulas are the density. `area` is their integral, where that is known."""

    pieces: tuple[Piece, ...]
    area: sp.Expr | None = None

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.pieces)

    @property
    def zero_digits(self) -> int:
        return ZERO_DIGITS

    def log_transform(self, y: arb, sigma: arb) -> arb_series:
        bits, distance = ctx.prec, abs(y) / sigma + 1
        if not y.rad() * distance < sigma * 2.0**-GUARD_BITS:
            return arb_series([arb.nan()] * ctx.cap)
        # The exponent of the likelihood is a square, and must be right to a small fraction of 1.
        spare = self._spare_bits() + 2 * int(float(distance.log_base(2))) + max(-int(float(sigma.log_base(2))), 0)
        with working(_affordable(bits) + spare):
            likelihood = Likelihood(y, sigma)
            mass = self.survey.mass if self.area is None else Interval(ZERO, ball(self.area))
            cells = [cell for piece in self.pieces for cell in cover_near(piece, likelihood, mass)]
            return Quadrature(cells, likelihood, bits).log_transform() - (2 * arb.pi() * sigma * sigma).log() / 2

    def log_mass(self) -> arb:
        return (self.mass() if self.area is None else ball(self.area)).log()

    def mass(self) -> arb:
        # Rounding the precision up lets calls at other points and orders share one integral.
        return _mass(self, -(-ctx.prec // 64) * 64)

    def is_symmetric_about(self, point: sp.Expr) -> bool:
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
