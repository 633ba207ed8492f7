"""The density of Y where the prior's formula is analytic for many σ around, so that f is close to the formula."""

from flint import arb

from ..._balls.precision import ball
from ..._balls.quadrature.arithmetic import Points
from ..._balls.quadrature.boxes import Boxes
from ..._balls.quadrature.pieces import Piece
from .disc import NearNormal, least_real_square


def near_normal(piece: Piece, y: arb, sigma: arb, radius: arb, mass: arb) -> NearNormal | None:
    """Describe f on a disc, or return None. `mass` bounds the integral of the whole density p.

    For z = y + h, the integral of p(x)·φ(z − x) over |x − y| < reach is moved up to the height of z. There φ is a
    real weight, so the integral is a mean of p. The two upright stretches, and the rest of the line, are far from z.
    """
    height = Points(y)(piece.formula)
    if not height > 0:
        return None
    # Far enough that the whole mass, seen through the likelihood, is small beside p(y).
    reach = (1.5 * radius + 2 * sigma * ((mass / (sigma * height)).log().max(0) + 4).sqrt()).upper()
    if not (ball(piece.lower) < y - reach and y + reach < ball(piece.upper)):
        return None
    values = Boxes(y, reach, radius)(piece.formula)
    typical, slope, noise = values.ball.real.mid(), values.slope, sigma * sigma
    margin = reach - radius - abs(slope) * noise
    if not (values.ball.is_finite() and typical > 0 and margin > 0):
        return None
    log_density = typical.log() + slope * slope * noise / 2
    variation = (values.ball / typical - 1).abs_upper()
    cut_off = (-margin * margin / (2 * noise)).exp()
    elsewhere = mass + 2 * radius * values.ball.abs_upper() * (abs(slope) * reach).exp()
    exponent = abs(slope) * radius - log_density - least_real_square(reach, radius) / (2 * noise)
    excess = variation + cut_off + elsewhere * exponent.exp() / (sigma * (2 * arb.pi()).sqrt())
    return NearNormal(log_density, y + slope * noise, noise, excess.abs_upper()) if excess < 1 else None
