"""The ring in which every polynomial expression lives, and its three rules.

With s = σ² and score = ∂_y log f:

    identity (4)            ∂_y κ_k = κ_(k+1)/s, with κ_1 = y + s·score
    the heat equation       ∂_s f = ∂_y² f / 2
    integration by parts    E[score·Q] = −E[∂_y Q]
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache

import sympy as sp

from estimators import limits

from .names import X, cumulant_order, kappa, score, sigma, y
from .polynomials import Polynomial, Ring, leaves

RING = Ring([X, y, sigma, 1 / sigma, score, *map(kappa, range(1, limits.EXACT_ORDER + 3))])
_S, _SNR, _SCORE = RING(sigma**2), RING(sigma**-2), RING(score)
_TWEEDIE = RING(y) + _S * _SCORE


def is_polynomial(expression: sp.Expr) -> bool:
    return all(leaf in RING.variables for leaf in leaves(expression))


def split(expression: sp.Expr) -> dict[sp.Expr, Polynomial]:
    """Write an expression as a sum of polynomials, each times a factor from outside the ring."""
    wider, count = Ring.holding(expression, first=RING.variables), len(RING.variables)
    groups: dict[tuple[int, ...], dict[tuple[int, ...], object]] = defaultdict(dict)
    for powers, value in wider.cancel(wider(expression)).terms():
        groups[powers[count:]][powers[:count]] = value
    parts: dict[sp.Expr, Polynomial] = defaultdict(lambda: RING.zero)
    for outside, terms in groups.items():
        parts[wider.monomial((0,) * count + outside)] += RING.context.from_dict(terms)
    return dict(parts)


def d_y(polynomial: Polynomial) -> Polynomial:
    return _by_chain_rule(polynomial, _variable_d_y)


def d_s(polynomial: Polynomial) -> Polynomial:
    return _by_chain_rule(polynomial, _variable_d_s)


@cache
def log_density_d_s() -> Polynomial:
    """∂_s log f = f″/(2f)."""
    return (d_y(_SCORE) + _SCORE**2) / 2


def average_d_s(polynomial: Polynomial) -> Polynomial:
    """Return the normal form of ∂_s E[g] = E[∂_s g + g·∂_s log f]."""
    return by_parts(d_s(polynomial) + polynomial * log_density_d_s())


def by_parts(polynomial: Polynomial) -> Polynomial:
    """Return the one polynomial in y, σ, κ_2, κ_3, … that has the same average under every prior."""
    remainder = RING.cancel(in_score(polynomial))
    while True:
        quotient, remainder = divmod(remainder, _SCORE)
        if quotient.is_zero():
            return remainder
        remainder -= d_y(quotient)


def in_score(polynomial: Polynomial) -> Polynomial:
    """Remove κ_1 by Tweedie's formula."""
    return RING.cancel(RING.substitute(polynomial, {kappa(1): _TWEEDIE}))


def in_cumulants(polynomial: Polynomial) -> Polynomial:
    """Remove the score by Tweedie's formula."""
    return RING.cancel(RING.substitute(polynomial, {score: (RING(kappa(1)) - RING(y)) * _SNR}))


def posterior_mean(polynomial: Polynomial) -> Polynomial:
    """Return E[polynomial | y], which replaces each power of X by its moment."""
    total = RING.zero
    for order in range(RING.degree(polynomial, X) + 1):
        polynomial, coefficient = divmod(polynomial, RING(X))
        total += coefficient * _moment(order)
    return total


@cache
def _moment(order: int) -> Polynomial:
    """E[X^order | y], from the coefficients of M′ = K′M."""
    terms = (math.comb(order - 1, k) * RING(kappa(k + 1)) * _moment(order - 1 - k) for k in range(order))
    return sum(terms, RING.zero) if order else RING.one


def _by_chain_rule(polynomial: Polynomial, rule: Callable[[sp.Expr], Polynomial]) -> Polynomial:
    present = (index for index, degree in enumerate(polynomial.degrees()) if degree > 0)
    return RING.cancel(sum((polynomial.derivative(i) * rule(RING.variables[i]) for i in present), RING.zero))


@cache
def _variable_d_y(variable: sp.Expr) -> Polynomial:
    if order := cumulant_order(variable):
        return RING(kappa(order + 1)) * _SNR
    return {y: RING.one, score: (RING(kappa(2)) * _SNR - 1) * _SNR}.get(variable, RING.zero)


@cache
def _variable_d_s(variable: sp.Expr) -> Polynomial:
    order = cumulant_order(variable)
    if order == 1:
        return d_s(_TWEEDIE)
    if order:
        # κ_k = s·∂_y κ_(k−1), and the two derivatives commute.
        return RING.cancel(RING(variable) * _SNR + _S * d_y(_variable_d_s(kappa(order - 1))))
    if variable == score:
        return d_y(log_density_d_s())
    return {sigma: RING(1 / sigma) / 2, 1 / sigma: -RING(sigma**-3) / 2}.get(variable, RING.zero)
