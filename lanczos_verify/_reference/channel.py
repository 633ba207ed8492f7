"""The MMSE of the Gaussian channel Y = X + N, beside that of the best linear estimator."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev

from .._balls.enclosure import Enclosure
from .._balls.numbers import Number, positive
from ..priors import Discrete, Mixture
from ..priors.base import Prior, checked_prior
from .certified import certified_cumulants, certified_density

NODES = (1 + chebyshev.chebpts2(17)) / 2
TO_SERIES = np.linalg.inv(chebyshev.chebvander(2 * NODES - 1, len(NODES) - 1))
SERIES_INTEGRALS = np.array([0 if degree % 2 else 1 / (1 - degree**2) for degree in range(len(NODES))])
TOLERANCE = 1e-9
MOST_PANELS = 2000


class ChannelMmse(NamedTuple):
    """Mean square errors in estimating X. `error` estimates the quadrature error of `mmse`, and is not a bound."""

    mmse: float
    linear_mmse: float
    error: float


class _Panel(NamedTuple):
    """Integrals over a range of y, in units of the noise."""

    lower: Fraction
    upper: Fraction
    mass: mpmath.mpf
    mass_error: mpmath.mpf
    risk: mpmath.mpf
    risk_error: mpmath.mpf


def channel_mmse(prior: Prior, sigma: Number) -> ChannelMmse:
    """Return mmse = ∫ κ_2(y) f(y) dy, and the linear MMSE vσ²/(v + σ²) for a prior of variance v.

    With no finite variance, the best linear estimator is y itself, whose error is σ².

    >>> from lanczos_verify.priors import Discrete
    >>> result = channel_mmse(Discrete([-1, 1]), sigma=1)
    >>> print(f"{result.mmse:.9f} {result.linear_mmse}")
    0.449599509 0.5
    """
    prior, noise = checked_prior(prior), positive("sigma", sigma)
    if noise.free_symbols or prior.mean.free_symbols or prior.variance.free_symbols:
        raise ValueError(f"the channel has symbols, in {prior} or sigma = {sigma}; substitute numbers")
    linear = noise**2 / (1 + noise**2 / prior.variance) if prior.variance.is_finite else noise**2
    if prior.variance.is_zero:
        return ChannelMmse(0.0, 0.0, 0.0)
    risk, error = _Integrator(prior, noise).integrate()
    return ChannelMmse(float(risk * noise**2), float(linear), float(error * noise**2))


class _Integrator:
    """Adaptive Chebyshev panels over certified values of the integrand."""

    def __init__(self, prior: Prior, noise: sp.Expr) -> None:
        self.prior, self.noise, self.sigma = prior, noise, float(noise)
        self.at = cache(self._at)

    def integrate(self) -> tuple[mpmath.mpf, mpmath.mpf]:
        marks = [Fraction(mark) for mark in sorted({round(mark / self.sigma / 4) * 4 for mark in _marks(self.prior)})]
        reach = max(marks[-1] - marks[0], Fraction(8))
        panels = [self._panel(*ends) for ends in pairwise([marks[0] - reach, *marks, marks[-1] + reach])]
        while len(panels) < MOST_PANELS + len(marks):
            # A risk that underflows in float64 need not be resolved.
            allowed = TOLERANCE * max(mpmath.fsum(panel.risk for panel in panels), mpmath.mpf("1e-330") / self.sigma**2)
            finer = [part for panel in panels for part in self._refined(panel, allowed)]
            for side, end in ((-1, finer[0].lower), (1, finer[-1].upper)):
                distance = abs(end - marks[len(marks) // 2])
                density, _, variance = self.at(end)
                if density * float(distance) * max(variance.mid / self.sigma**2 / allowed, 1 / TOLERANCE) > 0.01:
                    finer.append(self._panel(*sorted([end, end + 3 * side * distance])))
                    finer.sort()
            if len(finer) == len(panels):
                _, _, mass, _, risk, error = (sum(column) for column in zip(*panels, strict=True))
                if abs(mass - 1) < 100 * TOLERANCE:
                    return risk, error + abs(mass - 1) * risk
                break
            panels = finer
        raise ValueError(
            f"the integral over y did not converge for {self.prior} at sigma = {self.sigma}; "
            "write narrow or distant parts of the prior as components of a Mixture"
        )

    def _refined(self, panel: _Panel, allowed: mpmath.mpf) -> list[_Panel]:
        if panel.mass_error < TOLERANCE and panel.risk_error < allowed:
            return [panel]
        middle = (panel.lower + panel.upper) / 2
        return [self._panel(panel.lower, middle), self._panel(middle, panel.upper)]

    def _at(self, place: Fraction) -> tuple[mpmath.mpf, Enclosure, Enclosure]:
        y = self.noise * place
        mean, variance = certified_cumulants(self.prior, y, self.noise, order=2, digits=15)
        return certified_density(self.prior, y, self.noise, digits=15).mid * self.sigma, mean, variance

    def _panel(self, lower: Fraction, upper: Fraction) -> _Panel:
        values = [self.at(lower + (upper - lower) * Fraction(node)) for node in NODES]
        densities = [density for density, _, _ in values]
        variances = [variance.mid / self.sigma**2 for _, _, variance in values]
        width = float(upper - lower)
        risk, risk_error = _integral([f * v for f, v in zip(densities, variances, strict=True)], width)
        # κ_2 = σ² m′, so a spike of κ_2 between the nodes shows up as a rise of m that they do not account for.
        first, last = values[0][1], values[-1][1]
        rise, rise_error = _integral(variances, width)
        unseen = (last.mid - first.mid - last.radius - first.radius) / self.sigma - rise * (1 + 1e-12) - rise_error
        return _Panel(lower, upper, *_integral(densities, width), risk, risk_error + max(unseen, 0) * max(densities))


def _integral(values: list[mpmath.mpf], width: float) -> tuple[mpmath.mpf, mpmath.mpf]:
    size = max(values) or mpmath.mpf(1)
    series = TO_SERIES @ [float(value / size) for value in values]
    return size * width * float(series @ SERIES_INTEGRALS), size * width * float(np.abs(series[-2:]).sum())


def _marks(prior: Prior) -> Iterator[float]:
    """Yield places to start panels at, so that no atom or narrow component falls between the nodes."""
    if isinstance(prior, Mixture):
        for component in prior.priors:
            yield from _marks(component)
    elif isinstance(prior, Discrete):
        yield from map(float, prior.atoms)
    else:
        yield from np.quantile(prior.sample(1000, 0), [0.02, 0.5, 0.98], method="nearest").tolist()
