"""Means of monomials, as polynomials in σ and in the averages of the normal form."""

from collections import defaultdict
from functools import cache, lru_cache
from typing import Any

import sympy as sp
from flint import fmpq

from ..._language import algebra, names
from ..._language.algebra import RING
from ..._language.names import E, X, cumulant_order, kappa, score, sigma, y
from ..._language.polynomials import Polynomial, Ring, leaves
from .context import Context

Monomials = dict[tuple[int, ...], Any]
"""Each monomial is the sorted numbers of its factors."""


def times(first: Monomials, second: Monomials) -> Monomials:
    result: Monomials = defaultdict(fmpq)
    for left, a in first.items():
        for right, b in second.items():
            result[tuple(sorted(left + right))] += a * b
    return result


@lru_cache(maxsize=4096)
def weights_of(value: sp.Expr) -> frozenset[int] | None:
    """Return the powers of the unit of X in a polynomial's terms, or None if it is not a polynomial with such units."""
    if value.is_Rational or value.is_Symbol:
        known = {X: 1, y: 1, sigma: 1, score: -1}
        weight = 0 if value.is_Rational else known.get(value, cumulant_order(value))
        return None if weight is None else frozenset([weight])
    sets = [weights for weights in map(weights_of, value.args) if weights is not None]
    if not sets or len(sets) < len(value.args) or (isinstance(value, sp.Abs) and value.has(X)):
        return None
    if value.is_Add or isinstance(value, E):
        return frozenset().union(*sets)
    if value.is_Mul:
        return frozenset(sum(map(end, sets)) for end in (min, max))
    if isinstance(value, sp.Abs) or (value.is_Pow and value.exp.is_Rational and value.exp > 0):
        scaled = [weight * (value.exp if value.is_Pow else sp.S.One) for weight in sets[0]]
        is_plain = value.is_Pow and value.exp.is_Integer
        return (
            frozenset(map(int, scaled)) if all(w.is_Integer for w in scaled) and (is_plain or max(scaled) > 0) else None
        )
    return None


def is_shift_invariant(value: sp.Expr) -> bool:
    """Whether a polynomial in normal form is evidently the same when X and Y move together."""
    slopes = {}
    for leaf in set(leaves(value)):
        if isinstance(leaf, E) and algebra.is_polynomial(leaf.args[0]):
            scale, rest = leaf.args[0].diff(y).as_coeff_Mul()
            slopes[leaf] = scale * (E(rest) if rest != 1 else 1)
        elif leaf.is_Symbol:
            slopes[leaf] = sp.Integer(leaf in (X, y, kappa(1)))
        elif leaf.has(y, kappa(1)) and leaf.xreplace({y: y + 1, kappa(1): kappa(1) + 1}) != leaf:
            return False
    ring = Ring.holding(value, *slopes.values())
    change = sum(
        (ring(value).derivative(ring.variables.index(leaf)) * ring(slope) for leaf, slope in slopes.items()), ring.zero
    )
    return bool(change.is_zero())


class Means:
    """If `centred`, the mean of Y is taken as 0."""

    SIGMA = 0

    def __init__(self, mean: str, context: Context, centred: bool) -> None:
        self.mean, self.context = mean, context
        self.numbers: dict[sp.Expr, int] = {sigma: self.SIGMA}
        self.known = dict(context.fixed) | ({E(y): sp.S.Zero} if centred else {})
        self.plain, self.of, self.product = cache(self._plain), cache(self._of), cache(sp.Mul)
        self._ring_monomial = cache(self._ring_monomial_of)

    def _plain(self, value: sp.Expr) -> Monomials:
        result: Monomials = defaultdict(fmpq)
        for term in sp.Add.make_args(self.context.normal(value)):
            for key, number in self._monomial(term).items():
                result[key] += number
        return result

    def _of(self, facts: sp.Expr, monomial: sp.Expr) -> Monomials:
        """Return the mean of a product."""
        if not (algebra.is_polynomial(facts) and algebra.is_polynomial(monomial)):
            return self.plain(getattr(names, self.mean)(facts * monomial))
        polynomial: Polynomial = algebra.posterior_mean(RING(facts) * RING(monomial))
        result: Monomials = defaultdict(fmpq)
        for powers, value in (algebra.by_parts if self.mean == "E" else algebra.in_cumulants)(polynomial).terms():
            for key, number in self._ring_monomial(powers).items():
                result[key] += number * value
        return result

    def _ring_monomial_of(self, powers: tuple[int, ...]) -> Monomials:
        noise, rest = RING.monomial(powers).as_independent(*RING.variables[4:], y, as_Add=False)
        return self._monomial(noise * (E(rest) if self.mean == "E" and rest != 1 else rest))

    def _monomial(self, term: sp.Expr) -> Monomials:
        number, key = sp.S.One, []
        for factor in sp.Mul.make_args(term):
            base, power = factor.as_base_exp()
            if factor.is_Rational or (base in self.known and (self.known[base] ** power).is_Rational):
                number *= self.known.get(base, base) ** power
            else:
                leaf, count = (base, int(power)) if power.is_Integer and power > 0 else (factor, 1)
                key += [self.numbers.setdefault(leaf, len(self.numbers))] * count
        return {tuple(sorted(key)): fmpq(number.p, number.q)} if number else {}
