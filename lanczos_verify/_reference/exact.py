"""Posterior cumulants in closed form."""

import sympy as sp

from estimators import limits
from estimators.arguments import whole_number

from .._balls.numbers import Number, exact, positive
from .._theory.posterior import cumulants_from_moments
from ..priors.base import PriorLike, checked_prior


def exact_cumulants(prior: PriorLike, y: Number, sigma: Number, order: int = 4) -> list[sp.Expr]:
    """Return κ_1 … κ_order of X given Y = y as SymPy expressions. y, σ and the prior's parameters may be symbols.

    Normal, discrete, uniform, Laplace and exponential priors have closed forms, and so do their mixtures.

    >>> from lanczos_verify.priors import Normal
    >>> y, sigma = sp.Symbol("y", real=True), sp.Symbol("sigma", positive=True)
    >>> exact_cumulants(Normal(0, 1), y, sigma, order=3)
    [y/(sigma**2 + 1), sigma**2/(sigma**2 + 1), 0]
    """
    measure = checked_prior(prior).measure
    y, sigma = exact("y", y), positive("sigma", sigma)
    order = whole_number("order", order, least=1, most=limits.PRECISE_ORDER)
    if normal := measure.normal_posterior(y, sigma):
        return [*normal, *[sp.S.Zero] * order][:order]
    whole_number("order", order, least=1, most=limits.EXACT_ORDER)
    try:
        mass, *integrals = measure.exact_moments(y, sigma, order)
    except NotImplementedError:
        raise ValueError(f"{prior!r} has no closed form here; use certified_cumulants for its values") from None
    # Flat polynomials in the moments, because SymPy takes exponential time to evaluate the nested recursion.
    _, *moments = sp.ring(sp.symbols(f"m:{order}"), sp.ZZ)
    values = [integral / mass for integral in integrals]
    return [cumulant.as_expr(*values) for cumulant in cumulants_from_moments(moments)]
