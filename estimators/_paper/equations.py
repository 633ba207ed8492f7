"""Equations (7) and (8) of Liu, Dytso, Poor and Shamai, as printed. The fast paths are tested against these.

Each function works in mpmath, at the precision of its argument y.

>>> from functools import partial
>>> density = partial(kernel_density, sample=[-1.5, -0.25, 0.5, 2.0], bandwidth=1.25)
>>> mean = partial(posterior_mean, density=density, sigma=1)
>>> print(cumulant(0, mean, order=2, sigma=1, step=0.5, digits=20))
0.743404218050990479865...
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from estimators._derivatives.lanczos_precise import lanczos_operator
from estimators._numerics.precision import Exact, Real


class Density(NamedTuple):
    """f̂(y) and f̂′(y)."""

    value: Real
    slope: Real


def cumulant(y: Exact, mean: Callable[[Real], Real], order: int, sigma: Exact, step: Exact, digits: int) -> Real:
    """Equation (7): κ̂_(k+1)(y) = σ^2k D_h^(k) m̂(y), for k + 1 = `order`, h = `step` and m̂ = `mean`.

    D_h^(k) is Lanczos' derivative, equation (5). It calls `mean` at whatever precision gives `digits` digits.
    """
    k = order - 1
    derivative = lanczos_operator(mean, y, k, step, digits)
    return derivative.context.convert(sigma) ** (2 * k) * derivative


def posterior_mean(y: Real, density: Callable[[Real], Density], sigma: Exact) -> Real:
    """Equation (8): m̂(y) = y + σ² f̂′(y)/f̂(y), which is Tweedie's formula on an estimate f̂ of the density of Y."""
    estimate = density(y)
    return y + y.context.convert(sigma) ** 2 * estimate.slope / estimate.value


def kernel_density(y: Real, sample: Sequence[Exact], bandwidth: Exact) -> Density:
    """The f̂ of equation (8): f̂(y) = Σ φ((y − Y_i)/a)/(n a), with φ the standard normal density and a = `bandwidth`."""
    mp = y.context
    distances = [(y - observation) / bandwidth for observation in sample]
    kernels = [mp.exp(-(distance**2) / 2) for distance in distances]
    scale = mp.sqrt(2 * mp.pi) * len(sample) * bandwidth
    return Density(mp.fsum(kernels) / scale, -mp.fdot(kernels, distances) / (scale * bandwidth))
