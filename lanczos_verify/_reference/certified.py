"""Values with a guarantee.

Every function here keeps one contract. The true value lies in the enclosure. The radius is at most 10^-digits of
the value; where the enclosure holds 0, it is far below 10^-digits·σ^k. Otherwise CertificationError is raised.
"""

import sympy as sp
from flint import arb

from estimators import limits
from estimators.arguments import whole_number

from .._balls.enclosure import Enclosure
from .._balls.numbers import Number, exact, positive
from .._balls.precision import ball, derivatives
from .._balls.refine import powers, refine
from ..priors._measures.base import Measure
from ..priors.base import PriorLike, checked_prior
from .lanczos import lanczos_values


def certified_cumulants(
    prior: PriorLike, y: Number, sigma: Number, order: int = 4, digits: int = 50
) -> list[Enclosure]:
    """Enclose κ_1 … κ_order of X given Y = y.

    >>> from lanczos_verify.priors import Uniform
    >>> print(certified_cumulants(Uniform(-1, 1), y=40, sigma=1, order=2, digits=12)[1])
    0.000654882770293
    """
    measure, y, sigma, order, digits = _checked(prior, y, sigma, order, digits)
    symmetric = measure.is_symmetric_about(y)

    def cumulants() -> list[arb]:
        values = derivatives(measure.log_transform(ball(y), ball(sigma)))
        return _with_symmetry(values, y) if symmetric else values

    return refine(
        cumulants, digits=digits, terms=order + 1, units=powers(sigma, order), zero_digits=measure.zero_digits
    )


def certified_moments(prior: PriorLike, y: Number, sigma: Number, order: int = 4, digits: int = 50) -> list[Enclosure]:
    """Enclose E[X^k | Y = y] for k = 1 … order."""
    measure, y, sigma, order, digits = _checked(prior, y, sigma, order, digits)
    symmetric = y == 0 and measure.is_symmetric_about(y)

    def moments() -> list[arb]:
        series = measure.log_transform(ball(y), ball(sigma))
        series[0] = 0
        values = derivatives(series.exp())
        return _with_symmetry(values, y) if symmetric else values

    return refine(moments, digits=digits, terms=order + 1, units=powers(sigma, order), zero_digits=measure.zero_digits)


def certified_density(prior: PriorLike, y: Number, sigma: Number, digits: int = 50) -> Enclosure:
    """Enclose f(y), the density of Y."""
    measure, y, sigma, _, digits = _checked(prior, y, sigma, 1, digits)

    def density() -> list[arb]:
        return [(measure.log_transform(ball(y), ball(sigma))[0] - measure.log_mass()).exp()]

    # A density is never zero, so it has no unit to fall back on.
    return refine(density, digits=digits, terms=1, units=lambda: [arb(0)])[0]


def certified_lanczos(
    prior: PriorLike, y: Number, sigma: Number, order: int = 4, *, step: Number, digits: int = 50
) -> list[Enclosure]:
    """Enclose σ^2k D_h^(k) m(y) for k = 0 … order − 1, where m is the true posterior mean and h is `step`.

    These are equation (7) for κ_1 … κ_order without sampling error. Less `certified_cumulants`, they are its bias.
    """
    measure, y, sigma, order, digits = _checked(prior, y, sigma, order, digits)
    step = positive("step", step)
    symmetric = measure.is_symmetric_about(y)

    def smoothed() -> list[arb]:
        values = lanczos_values(measure, y, sigma, step, order)
        return _with_symmetry(values, y) if symmetric else values

    return refine(smoothed, digits=digits, terms=order + 1, units=powers(sigma, order))


def _checked(
    prior: PriorLike, y: Number, sigma: Number, order: int, digits: int
) -> tuple[Measure, sp.Expr, sp.Expr, int, int]:
    return (
        checked_prior(prior).measure,
        exact("y", y),
        positive("sigma", sigma),
        whole_number("order", order, least=1, most=limits.PRECISE_ORDER),
        whole_number("digits", digits, least=1, most=limits.DIGITS),
    )


def _with_symmetry(values: list[arb], centre: sp.Expr) -> list[arb]:
    """Put in the odd orders of a symmetric posterior, which no precision could prove to be exact."""
    values[::2] = [ball(centre), *[arb(0)] * (len(values[::2]) - 1)]
    return values
