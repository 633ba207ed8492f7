"""Lanczos' derivative of the true posterior mean m, for any prior.

The window is cut into panels. On each, m is a Taylor polynomial whose coefficients are posterior cumulants, and
it is integrated against the Legendre kernel exactly. Cauchy's estimate bounds the terms left out.
"""

import math

from flint import arb, arb_poly, ctx, fmpq_poly

from .balls import coefficients, working
from .enclosure import CertificationError
from .measures.base import Measure

# A panel's half-width is 2^-REACH_BITS of a radius of convergence, so each term gains that many bits.
REACH_BITS = 2
MOST_PANELS = 4096


def lanczos_values(measure: Measure, y: arb, sigma: arb, step: arb, count: int) -> list[arb]:
    """Enclose σ^2k (c_k / h^k) ∫ m(y + hs) P_k(s) ds over |s| < 1, for k below `count`."""
    noise = sigma * sigma
    kernels = [arb_poly(fmpq_poly.legendre_p(order)) for order in range(count)]
    integrals = [arb(0)] * count
    panels = [(arb(0), arb(1))]
    for _ in range(MOST_PANELS):
        middle, half = panels.pop()
        expansion = _mean_on_panel(measure, y + step * middle, sigma, step * half / noise, count)
        if expansion is None:
            panels += [(middle - half / 2, half / 2), (middle + half / 2, half / 2)]
            continue
        mean, error = expansion
        for order, kernel in enumerate(kernels):
            primitive = (mean * kernel(arb_poly([middle, half]))).integral()
            # |P_k| ≤ 1 on the window.
            integrals[order] += half * (primitive(1) - primitive(-1) + arb(0, 2 * error))
        if not panels:
            return [
                integral * math.prod(range(1, 2 * order + 2, 2)) / 2 * (noise / step) ** order
                for order, integral in enumerate(integrals)
            ]
    raise CertificationError(
        f"the posterior mean needs more than {MOST_PANELS:,} panels across a step of {step.str(3, radius=False)}; "
        "ask for a smaller step"
    )


def _mean_on_panel(measure: Measure, y: arb, sigma: arb, tilt: arb, least: int) -> tuple[arb_poly, arb] | None:
    """Return m(y + σ²·tilt·s) as a polynomial in s and its error on |s| ≤ 1, or None if the panel is too wide."""
    gain = REACH_BITS
    bound = _coefficient_bound(measure, y, sigma, tilt * 2**gain)
    if bound is None:
        return None
    # Near the origin the bound grows as the radius squared, so a small one promises a wider disc.
    spare = min(int(-float(bound.upper().log()) / math.log(4)), 64) if bound.upper() > 0 else 0
    if spare > 0 and (wider := _coefficient_bound(measure, y, sigma, tilt * 2 ** (gain + spare))) is not None:
        gain, bound = gain + spare, wider
    terms = max(ctx.prec // gain, least) + 2
    with working(ctx.prec, terms):
        series = coefficients(measure.log_transform(y, sigma))
    mean = arb_poly([power * series[power] * tilt ** (power - 1) for power in range(1, terms)])
    # Σ j q^j over j ≥ terms is at most terms · q^terms / (1 − q)², with q ≤ 1/4.
    return mean, (2 * bound * terms * arb(2) ** (-gain * terms) / tilt).upper()


def _coefficient_bound(measure: Measure, y: arb, sigma: arb, radius: arb) -> arb | None:
    """Return B such that |κ_j| / j! ≤ B / radius^j for every j ≥ 2, or None if none is found.

    With M(t) = E exp(t(X − κ_1)) and |t| ≤ r, |M(t) − 1| ≤ M(r) + M(−r) − 2. Below 1, that bounds |log M|.
    """
    with working(ctx.prec, 2):
        centre = measure.log_transform(y, sigma)
        excess = arb(-2)
        for t in (radius, -radius):
            shifted = measure.log_transform(y + sigma * sigma * t, sigma)[0]
            excess += (shifted - centre[0] + t * (y - centre[1] + sigma * sigma * t / 2)).exp()
    return -(-excess.abs_upper()).log1p() if excess < 0.9 else None
