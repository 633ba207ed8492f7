"""Posterior cumulants: closed forms."""

from functools import cache, partial

import sympy as sp

import lanczos_verify as lv

from .._theory.notation import cumulant_label, equation
from .._theory.posterior import mean_derivatives, normal_density, sigma, y
from . import Work, claim

POSITION = 21

ORDER = 4
mu, tau = sp.Symbol("mu", real=True), sp.Symbol("tau", positive=True)

# Each prior is a list of (weight, mean, sd). The mixture's σ makes every √(σ² + sd²) rational.
NORMAL = ((1, mu, tau),)
ATOMS = ((1, -1, 0), (2, 0, 0), (4, 3, 0))
MIXTURE = ((3, -1, 0), (2, 1, 4))
MIXTURE_NOISE = sp.Integer(3)


@claim(
    "exact-cumulants",
    "The closed forms of exact_cumulants are those that equations (3) and (4) give from the density of Y.",
    evidence="exact",
    scope=f"orders up to {ORDER} and every y, for every normal prior and σ, for three atoms at every σ, and for a "
    "mixture of an atom and a normal at σ = 3",
    faults={"σ^k for σ^2k": {"power": 1}, "the order off by one": {"shift": 1}},
)
def closed_forms(work: Work, power: int = 2, shift: int = 0) -> None:
    work.step("The function integrates moments against the posterior. This check differentiates f instead.")
    cases = [("a normal prior", NORMAL, sigma), ("three atoms", ATOMS, sigma), ("a mixture", MIXTURE, MIXTURE_NOISE)]
    for name, parts, noise in cases:
        terms = [weight * normal_density(y - mean, noise**2 + sd**2) for weight, mean, sd in parts]
        density = sum(terms)
        # A constant factor leaves f^(j)/f as it is, and this one clears the square roots.
        scaled = sp.Add(*(term * noise * sp.sqrt(2 * sp.pi) for term in terms))
        ratios = {sp.Symbol(f"r_{order}"): scaled.diff(y, order) / scaled for order in range(1, ORDER + 2)}
        slopes = [slope.as_expr().xreplace(ratios | {sigma: noise}) for slope in mean_derivatives()[: ORDER + 1]]
        cumulants = _closed_forms(parts, noise)
        shown = [equation(cumulant_label(order + 1), cumulants[order]) for order in range(3 if parts is NORMAL else 0)]
        work.equal(
            f"The two agree for {name}.",
            cumulants,
            [noise ** (power * order) * slopes[order + shift] for order in range(ORDER)],
            by=partial(_cancel_exponentials, exponents=[term.atoms(sp.exp).pop().exp for term in terms]),
            show=[equation(sp.Function("f")(y), density / sum(part[0] for part in parts)), *shown],
        )


@cache
def _closed_forms(parts: tuple[tuple[sp.Expr, ...], ...], noise: sp.Expr) -> list[sp.Expr]:
    priors, (weights, means, sds) = lv.priors, zip(*parts, strict=True)
    if not any(sds):
        return lv.exact_cumulants(priors.Discrete(means, weights), y, noise, ORDER)
    components = [priors.Normal(mean, sd) if sd else priors.Discrete([mean]) for _, mean, sd in parts]
    return lv.exact_cumulants(
        components[0] if len(parts) == 1 else priors.Mixture(components, weights), y, noise, ORDER
    )


def _cancel_exponentials(difference: sp.Expr, exponents: list[sp.Expr]) -> sp.Expr:
    """Treat each component's exponential as a variable, which leaves a rational function."""
    variables = {exponent: sp.Dummy() for exponent in exponents}
    powers = {
        call: variable**multiple
        for call in difference.atoms(sp.exp)
        for exponent, variable in variables.items()
        if (multiple := sp.cancel(call.exp / exponent)).is_Integer
    }
    rational = difference.xreplace(powers)
    return sp.QQ.frac_field(*rational.free_symbols, sp.Dummy()).from_sympy(rational).as_expr()
