"""What is true of a prior at every y and σ, as assumptions that a proof may use."""

from collections.abc import Iterator, Sequence

import sympy as sp

from .._language.names import E, X, cumulant_order, information, kappa, s, variance, y
from .._language.parse import expression, text_of
from ..priors import Discrete, Exponential, Gamma, Laplace, Normal, Prior, Uniform

# The polynomial that vanishes on more atoms than this is too large to be of use.
MOST_ATOMS = 4


def facts_about(prior: Prior, goals: Sequence[sp.Expr]) -> tuple[str, ...]:
    """Return the facts that bear on some expressions in normal form."""
    facts = _facts(prior, sp.Tuple(*goals))
    return tuple(
        f"{text_of(left)} {relation} {text_of(right)}" for left, relation, right in facts if _is_readable(left - right)
    )


def _facts(prior: Prior, goals: sp.Tuple) -> Iterator[tuple[sp.Expr, str, sp.Expr]]:
    if normal := prior.measure.normal_posterior(y, sp.sqrt(s)):
        highest = max(2, *(cumulant_order(symbol) or 0 for symbol in (y, *goals.free_symbols)))
        for order, value in enumerate([*normal, *[sp.S.Zero] * (highest - 2)], start=1):
            top, bottom = sp.fraction(sp.together(value))
            yield kappa(order) * bottom, "==", top
    elif isinstance(prior, Discrete) and len(prior.atoms) <= MOST_ATOMS:
        yield sp.Mul(*(X - atom for atom in set(prior.atoms))), "==", sp.S.Zero
    lower, upper = prior.support
    if lower != upper and not normal:
        yield kappa(2), ">", sp.S.Zero
    # The posterior mean grows with y, and is at the centre when y is.
    centre = prior.measure.anchor
    is_symmetric = centre is not None and prior.measure.is_symmetric_about(centre) and not normal
    if is_symmetric:
        yield (kappa(1) - centre) * (y - centre), ">=", sp.S.Zero
    yield from ((X, relation, end) for relation, end in ((">=", lower), ("<=", upper)) if end.is_finite)
    # A log-concave prior has a posterior that is narrower than the noise (Brascamp and Lieb).
    if isinstance(prior, Normal | Uniform | Laplace | Exponential) or (isinstance(prior, Gamma) and prior.shape >= 1):
        yield kappa(2), "<=", s
        # So y − κ_1 grows with y too, and the posterior mean lies between the centre and y.
        if is_symmetric:
            yield (y - kappa(1)) * (kappa(1) - centre), ">=", sp.S.Zero
    if goals.has(information) and isinstance(prior, Discrete):
        yield information, "<=", sp.log(len(prior.atoms))
    if goals.has(E, information) and prior.variance.is_finite:
        yield variance, "==", prior.variance
        yield E(X), "==", prior.mean


def _is_readable(value: sp.Expr) -> bool:
    """Whether a value is exact, and in the language. A mean that came from quadrature is neither."""
    try:
        return not value.has(sp.Float) and bool(expression(E(value)) is not None)
    except ValueError:
        return False
