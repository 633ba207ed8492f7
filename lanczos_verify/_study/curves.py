"""What an estimator would give with no sampling error, from the certified references.

A certified value costs too much to ask for at every quadrature node, so the curves are interpolated from a few.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.polynomial import chebyshev, legendre

import estimators as est
from estimators.arguments import Floats
from lanczos_verify._reference.certified import certified_cumulants
from lanczos_verify.priors import Prior

NODES = chebyshev.chebpts2(25)
TOLERANCE = 1e-9
ROUNDING = 32 * np.finfo(float).eps
MOST_PANELS = 1000


class CumulantCurves:
    """κ_1 to κ_order on an interval, as Chebyshev panels whose last coefficients are below TOLERANCE.

    The nodes include both ends of a panel and κ_1 is monotone, so no step can hide between them.
    """

    def __init__(self, prior: Prior, sigma: float, order: int, interval: tuple[float, float]) -> None:
        self.panels: list[tuple[float, float, Floats]] = []
        lower, upper = interval
        pending = [((lower + upper) / 2, (upper - lower) / 2)]
        while pending:
            center, radius = pending.pop()
            # Added exactly, since at a large offset a rounded node would look like roughness.
            nodes = [Fraction(center) + Fraction(shift) for shift in radius * NODES]
            rows = [certified_cumulants(prior, y, sigma, order, digits=17) for y in nodes]
            values = np.array([[float(ball.mid) for ball in row] for row in rows])
            coefficients = chebyshev.chebfit(NODES, values, len(NODES) - 1)
            scale = np.maximum(np.ptp(values, axis=0), sigma ** np.arange(1.0, order + 1))
            if (np.abs(coefficients[-3:]) <= TOLERANCE * scale + ROUNDING * np.abs(values).max(axis=0)).all():
                self.panels.append((center, radius, coefficients))
            elif len(self.panels) + len(pending) < MOST_PANELS:
                pending += [(center - radius / 2, radius / 2), (center + radius / 2, radius / 2)]
            else:
                raise ValueError(
                    f"the cumulants of {prior} are too steep to resolve from y = {lower:g} to {upper:g}; "
                    "pass a narrower window or a larger sigma"
                )

    def at(self, points: Floats, order: int) -> Floats:
        values = np.full(points.shape, np.nan)
        for center, radius, coefficients in self.panels:
            inside = np.abs(points - center) <= radius + 4 * np.spacing(abs(center) + radius)
            values[inside] = chebyshev.chebval((points[inside] - center) / radius, coefficients[:, order - 1])
        return values

    def smoothed(self, points: Floats, order: int, step: float) -> Floats:
        """Return σ^2n D_h^(n) m for n = order − 1: the mean of κ_order(y + ht) under a density ∝ (1 − t²)ⁿ."""
        if not step:
            return self.at(points, order)
        nodes, weights = legendre.leggauss(len(NODES) // 2 + order)  # Exact on each panel.
        total, mass = np.zeros((2, len(points)))
        for center, radius, coefficients in self.panels:
            near = np.abs(points - center) < radius + step
            shifts = points[near, None] - center
            start, stop = (np.clip((side * radius - shifts) / step, -1, 1) for side in (-1, 1))
            t = (start + stop) / 2 + (stop - start) / 2 * nodes
            density = (stop - start) * weights * (1 - t**2) ** (order - 1)
            values = chebyshev.chebval((shifts + step * t) / radius, coefficients[:, order - 1])
            total[near] += (density * values).sum(axis=1)
            mass[near] += density.sum(axis=1)
        return np.asarray(total / mass, np.float64)


@dataclass(frozen=True)
class Targets:
    """Curves shaped (orders, points). The last two are NaN for a method that fits a prior."""

    truth: Floats
    smoothed: Floats
    """The method applied to the true density."""
    limit: Floats
    """The method applied to the expected kernel density estimate."""


class Reference:
    """The targets of one method on one prior, for any sample size and any points within `span`."""

    def __init__(
        self,
        prior: Prior,
        sigma: float,
        method: object,
        orders: tuple[int, ...],
        span: tuple[float, float],
        least_size: int,
    ) -> None:
        self.prior, self.sigma, self.method, self.orders = prior, sigma, method, orders
        margin = max(self._step(least_size, order) for order in orders)
        self.interval = span[0] - margin, span[1] + margin
        self.curves: dict[float, CumulantCurves] = {}

    def targets(self, size: int, points: Floats) -> Targets:
        true_curves = self._curves(self.sigma)
        truth = np.array([true_curves.at(points, order) for order in self.orders])
        if not isinstance(self.method, est.Kde):
            return Targets(truth, np.full_like(truth, np.nan), np.full_like(truth, np.nan))
        smoothed = [true_curves.smoothed(points, order, self._step(size, order)) for order in self.orders]
        bandwidth = self.method.bandwidth_for(self.sigma, size)
        limit = [self._limit(points, order, bandwidth, self._step(size, order)) for order in self.orders]
        return Targets(truth, np.array(smoothed), np.array(limit))

    def _limit(self, points: Floats, order: int, bandwidth: float, step: float) -> Floats:
        """Return σ^2n D_h^(n) of (1 − r)·y + r·m_s(y), where s² = σ² + a² and r = σ²/s².

        The expected kernel estimate is the density of Y at noise level s, and that is what equation (8) makes of it.
        """
        blurred = math.hypot(self.sigma, bandwidth)
        ratio = (self.sigma / blurred) ** 2
        from_line = points if order == 1 else self.sigma**2 if order == 2 else 0.0
        return (1 - ratio) * from_line + ratio**order * self._curves(blurred).smoothed(points, order, step)

    def _step(self, size: int, order: int) -> float:
        return self.method.step_for(self.sigma, size, order) if isinstance(self.method, est.Lanczos) else 0.0

    def _curves(self, noise: float) -> CumulantCurves:
        if noise not in self.curves:
            self.curves[noise] = CumulantCurves(self.prior, noise, max(self.orders), self.interval)
        return self.curves[noise]
