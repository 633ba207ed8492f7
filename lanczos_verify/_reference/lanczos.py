"""Lanczos' derivative of the true posterior mean m, for any prior.

The window is cut into panels. On each, m is a Taylor polynomial whose coefficients are posterior cumulants, and
it is integrated against the Legendre kernel exactly. Cauchy's estimate bounds the terms left out.
"""

import math
from collections.abc import Callable

import sympy as sp
from flint import arb, arb_poly, ctx, fmpq_poly

from .._balls.enclosure import CertificationError
from .._balls.precision import ball, coefficients, working
from .._balls.refine import MOST_BITS
from ..priors._measures.base import Measure

# A panel's half-width is 2^-LEAST_GAIN of a radius of convergence or less, so each term gains that many bits.
LEAST_GAIN = 2
MOST_PANELS = 4096


def lanczos_values(measure: Measure, y: sp.Expr, sigma: sp.Expr, step: sp.Expr, count: int) -> list[arb]:
    """Enclose σ^2k (c_k / h^k) ∫ m(y + hs) P_k(s) ds over |s| < 1, for k below `count`."""
    kernels = [arb_poly(fmpq_poly.legendre_p(order)) for order in range(count)]
    integrals = [arb(0)] * count
    panels = [(sp.S.Zero, sp.S.One)]
    for _ in range(MOST_PANELS):
        middle, half = panels.pop()
        expansion = _mean_on_panel(measure, y + step * middle, sigma, step * half / sigma**2, count)
        if expansion is None:
            panels += [(middle - half / 2, half / 2), (middle + half / 2, half / 2)]
            continue
        mean, error = expansion
        for order, kernel in enumerate(kernels):
            primitive = (mean * kernel(arb_poly([ball(middle), ball(half)]))).integral()
            # |P_k| ≤ 1 on the window.
            integrals[order] += ball(half) * (primitive(1) - primitive(-1) + arb(0, 2 * error))
        if not panels:
            return [
                integral * math.prod(range(1, 2 * order + 2, 2)) / 2 * ball(sigma**2 / step) ** order
                for order, integral in enumerate(integrals)
            ]
    raise CertificationError(
        f"the posterior mean needs more than {MOST_PANELS:,} panels across a step of {float(step):g}; "
        "ask for a smaller step"
    )


def _mean_on_panel(
    measure: Measure, y: sp.Expr, sigma: sp.Expr, tilt: sp.Expr, least_terms: int
) -> tuple[arb_poly, arb] | None:
    """Return m(y + σ²·tilt·s) as a polynomial in s and its error on |s| ≤ 1, or None if the panel is too wide."""
    gain = LEAST_GAIN
    bound = _coefficient_bound(measure, y, sigma, tilt * 2**gain)
    if bound is None:
        return None
    # The bound starts out growing as the radius squared, so a small one promises a wider disc.
    spare = int(-float(max(bound.upper(), arb(2) ** -128).log_base(4)))
    if spare > 0 and (wider := _coefficient_bound(measure, y, sigma, tilt * 2 ** (gain + spare))) is not None:
        gain, bound = gain + spare, wider
    terms = max(ctx.prec // gain, least_terms) + 2

    def taylor() -> list[arb]:
        series = coefficients(measure.log_transform(ball(y), ball(sigma)))
        return [power * series[power] * ball(tilt) ** (power - 1) for power in range(1, terms)]

    mean = _to_within(ball(sigma) * arb(2) ** -ctx.prec, taylor, ctx.prec + 32, terms)
    # Σ j q^j over j ≥ terms is at most terms · q^terms / (1 − q)², with q ≤ 1/4.
    return arb_poly(mean), (2 * bound * terms * arb(2) ** (-gain * terms) / ball(tilt)).upper()


def _coefficient_bound(measure: Measure, y: sp.Expr, sigma: sp.Expr, radius: sp.Expr) -> arb | None:
    """Return B such that |κ_j| / j! ≤ B / radius^j for every j ≥ 2, or None if none is found.

    With M(t) = E exp(t(X − κ_1)) and |t| ≤ r, |M(t) − 1| ≤ M(r) + M(−r) − 2. Below 1, that bounds |log M|.
    """

    def logs_of_m() -> list[arb]:
        point, sd = ball(y), ball(sigma)
        log_density, mean = coefficients(measure.log_transform(point, sd))
        return [
            measure.log_transform(point + sd * sd * t, sd)[0] - log_density + t * (point - mean + sd * sd * t / 2)
            for t in (ball(radius), -ball(radius))
        ]

    excess: arb = sum(log.exp() for log in _to_within(arb(2) ** -32, logs_of_m, 48, 2)) - 2
    return -(-excess.abs_upper()).log1p() if excess < 0.9 else None


def _to_within(tolerance: arb, compute: Callable[[], list[arb]], bits: int, terms: int) -> list[arb]:
    """Double the precision alone. A long series in a far tail cancels more, so its length must not grow too."""
    while bits <= MOST_BITS:
        with working(bits, terms):
            values = compute()
        if all(value.rad() < tolerance for value in values):
            return values
        bits *= 2
    raise CertificationError("the posterior mean's series cancels too much; ask for a y nearer to the prior")
