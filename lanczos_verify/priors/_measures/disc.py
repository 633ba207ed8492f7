"""How the density of Y behaves at complex points, which is what bounds the error of a rule or a Taylor series."""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import arb


@dataclass(frozen=True)
class NearNormal:
    """On a disc around y, f is nearly what it would be if the posterior at y were N(mean, variance).

    With s = σ², f(y + h) = exp(log_density + (mean − y)·h/s + (variance − s)·h²/2s²)·(1 + δ), where |δ| ≤ `excess`.
    Any excess bounds |f|. One below 1 also shows that f has no zero there, so that the cumulants are analytic.
    """

    log_density: arb
    mean: arb
    variance: arb
    excess: arb

    def scaled(self, log_weight: arb) -> "NearNormal":
        return NearNormal(self.log_density + log_weight, self.mean, self.variance, self.excess)

    def log_drift(self, y: arb, sigma: arb, radius: arb) -> arb:
        """Bound how far the exponent moves from `log_density` on a disc."""
        tilt = radius / (sigma * sigma)
        return tilt * (abs(self.mean - y) + abs(self.variance - sigma * sigma) * tilt / 2)

    def largest_share(self, whole: "NearNormal", tilt: arb) -> arb:
        """Bound |this density / the whole density| on a disc of radius σ²·tilt."""
        drift = tilt * (abs(self.mean - whole.mean) + abs(self.variance - whole.variance) * tilt / 2)
        return (self.log_density - whole.log_density + drift).upper().exp() * (1 + self.excess) / (1 - whole.excess)


def summed(parts: Sequence[NearNormal], tilt: arb) -> NearNormal:
    """Describe the sum of densities on a disc of radius σ²·tilt."""
    others = list(parts)
    top = others.pop(max(range(len(others)), key=lambda index: others[index].log_density.mid()))
    if not others:
        return top
    # Measured from the largest part, the others' effect keeps its digits however small it is.
    logs = [part.log_density - top.log_density for part in others]
    gaps = [part.mean - top.mean for part in others]
    shares = [log.exp() for log in logs]
    total = sum(shares, arb(1))
    shift = sum(share * gap for share, gap in zip(shares, gaps, strict=True)) / total
    # The terms that are linear in h cancel around the mean of the means.
    linear, half_square = abs(shift) * tilt, tilt * tilt / 2
    excess = linear.expm1() * (1 + top.excess) + top.excess - linear
    for part, share, gap in zip(others, shares, gaps, strict=True):
        linear = (abs(gap - shift) * tilt).upper()
        growth = (linear + abs(part.variance - top.variance) * half_square).upper().expm1()
        excess += share * (growth * (1 + part.excess) + part.excess - linear)
    return NearNormal(top.log_density + total.log(), top.mean + shift, top.variance, (excess / total).abs_upper())


def normal_tail(offset: arb, sd: arb, gap: arb, power: arb) -> arb:
    """Bound E[(offset + |N|)^power; |N| > gap] for N ~ N(0, sd²), whose L^q norm is at most sd·√q."""
    return (offset + gap + sd * (power + 1).sqrt()) ** power * (-((gap / sd) ** 2) / 2).exp()


def least_real_square(centre: arb, radius: arb) -> arb:
    """Bound Re z² from below on a disc around a positive centre."""
    return (centre - radius) ** 2 if 2 * radius < centre else centre * centre / 2 - radius * radius
