"""Independent observations y[1] … y[n] from one family, seen through their sums."""

import sys
from collections.abc import Sequence
from functools import cache

import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from estimators.arguments import whole_number

from .calculus.confirm import Unconfirmed, first_confirmed
from .calculus.cutting import Piece
from .calculus.forms import closed_form, tidy
from .family import Family

MOST_FACTORS = 8


def sample_size(samples: int | sp.Symbol) -> sp.Expr:
    if isinstance(samples, sp.Symbol):
        return samples
    return sp.Integer(whole_number("samples", samples, least=1, most=sys.maxsize))


class Sample:
    """`sums` maps each statistic T(y) met so far to a symbol that stands for T(y[1]) + … + T(y[n])."""

    def __init__(self, family: Family, count: sp.Expr) -> None:
        self.family, self.count = family, count
        self.sums: dict[sp.Expr, sp.Symbol] = {}
        self.mean_of = cache(family.expectation)

    def summed(self, formula: sp.Expr) -> sp.Expr:
        """Return the sum over the sample of a formula in the family's variable."""
        total = sp.S.Zero
        for term in sp.Add.make_args(sp.expand(formula)):
            coefficient, statistic = sp.factor_terms(term).as_independent(self.family.variable, as_Add=False)
            facts = {"positive": True} if statistic.is_nonnegative else {"real": True}
            total += coefficient * (
                self.count if statistic == 1 else self.sums.setdefault(statistic, sp.Dummy(**facts))
            )
        return total

    def observation(self, index: sp.Expr | int) -> sp.Expr:
        return self.family.observation if self.count == 1 else sp.IndexedBase(self.family.observation.name)[index]

    def written_out(self, formula: sp.Expr) -> sp.Expr:
        index = sp.Symbol("i", integer=True)
        terms = {
            total: statistic.xreplace({self.family.variable: self.observation(index)})
            for statistic, total in self.sums.items()
        }
        if self.count == 1:
            return tidy(formula.xreplace(terms))
        return formula.xreplace({total: sp.Sum(term, (index, 1, self.count)) for total, term in terms.items()})

    def expectation(self, estimator: sp.Expr) -> sp.Expr:
        family = self.family
        for symbol in estimator.free_symbols - {family.observation}:
            if str(symbol) == family.observation.name and not estimator.has(sp.Indexed):
                raise ValueError(f"the estimator's {symbol} is not the support's; symbols match only if assumptions do")
        if self.count == 1 and not estimator.has(sp.Indexed):
            return family.expectation(family.inward(estimator))
        formula = estimator.replace(sp.Sum, self._from_sum)
        if formula.has(sp.Indexed, family.observation):
            raise ValueError(
                f"the estimator {estimator} uses observations outside a sum; write it with "
                f"Sum(..., (i, 1, {self.count})) over IndexedBase('{family.observation}')[i]"
            )
        terms = sp.Add.make_args(sp.expand(family.inward(formula)))
        return tidy(sp.Add(*(self._monomial_mean(term) for term in terms)))

    def _from_sum(self, summand: sp.Expr, *limits: sp.Tuple) -> sp.Expr:
        for index, first, last in limits:
            if sp.expand(last - first + 1 - self.count) != 0:
                raise ValueError(f"a sum runs from {first} to {last}, but samples is {self.count}; make them agree")
            own = {
                item: self.family.variable
                for item in summand.atoms(sp.Indexed)
                if item.indices == (index,) and str(item.base) == self.family.observation.name
            }
            if (summand := summand.xreplace(own)).has(index):
                raise ValueError(
                    f"a sum weights its terms by {index}; only symmetric estimators have their moments here"
                )
            summand = self.summed(summand)
        return summand

    def _monomial_mean(self, term: sp.Expr) -> sp.Expr:
        coefficient, monomial = sp.factor_terms(term).as_independent(*self.sums.values(), as_Add=False)
        statistics = {total: statistic for statistic, total in self.sums.items()}
        powers = {} if monomial == 1 else monomial.as_powers_dict()
        if powers.keys() <= statistics.keys():
            if (
                all(power.is_Integer and power > 0 for power in powers.values())
                and sum(powers.values()) <= MOST_FACTORS
            ):
                factors = [statistics[total] for total, power in powers.items() for _ in range(power)]
                return coefficient * self._product_mean(factors)
            (total, power), *others = powers.items()
            if not others and total.is_positive and power.is_negative and not self.family.variable.is_integer:
                return coefficient * self._reciprocal_mean(statistics[total], -power)
        raise ValueError(
            f"no exact mean is known for {self.family.outward(self.written_out(monomial))}; pass the density of a "
            "sufficient statistic as one observation, or measure it with estimators.classical.assess"
        )

    def _product_mean(self, statistics: Sequence[sp.Expr]) -> sp.Expr:
        """Group a product of sums by which factors share an observation. Different observations are independent."""
        total = sp.S.Zero if statistics else sp.S.One
        for blocks in multiset_partitions(len(statistics)) if statistics else ():
            ways = sp.Mul(*(self.count - taken for taken in range(len(blocks))))
            if ways != 0:
                total += ways * sp.Mul(*(self.mean_of(sp.Mul(*(statistics[k] for k in block))) for block in blocks))
        return total

    def _reciprocal_mean(self, statistic: sp.Expr, power: sp.Expr) -> sp.Expr:
        """Use E[S^−k] = ∫ t^(k−1) E[exp(−tT)]ⁿ dt / Γ(k) over t > 0."""
        t, count = sp.Dummy(positive=True), self.count if self.count.is_positive else sp.Dummy(positive=True)
        transform = self.mean_of(sp.exp(-t * statistic))
        pieces = [Piece(sp.S.Zero, sp.oo, t ** (power - 1) * transform**count / sp.gamma(power))]
        # The integrand is positive, so where the integral does not converge it is infinite.
        answers = [guess.piecewise(sp.oo)] if (guess := closed_form(pieces, t)) else []
        try:
            return first_confirmed(answers, pieces, t, self.family.domain).subs(count, self.count)
        except Unconfirmed as error:
            raise ValueError(
                f"there is no reliable closed form for this estimator's mean: {error}; use estimators.classical.assess"
            ) from None
