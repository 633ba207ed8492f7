"""Mixtures of any priors."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, listed, probabilities
from ._measures.blend import blend
from .base import Prior, PriorLike, checked_prior


class Mixture(Prior):
    """X is drawn from `priors[i]` with probability ∝ `weights[i]`. The weights are equal if none are given."""

    def __init__(self, priors: Iterable[PriorLike], weights: Iterable[Number] | None = None) -> None:
        given = listed("priors", priors)
        self.priors = tuple(checked_prior(prior, f"priors[{index}]") for index, prior in enumerate(given))
        self.weights = probabilities(weights, len(self.priors))
        super().__init__(blend([prior.measure for prior in self.priors], self.weights), self.priors, self.weights)

    @cached_property
    def mean(self) -> sp.Expr:
        return self._average(lambda prior: prior.mean)

    @cached_property
    def variance(self) -> sp.Expr:
        return self._average(lambda prior: prior.variance + (prior.mean - self.mean) ** 2)

    def _average(self, value: Callable[[Prior], sp.Expr]) -> sp.Expr:
        pairs = zip(self.priors, self.weights, strict=True)
        return sp.Add(*(weight * value(prior) for prior, weight in pairs if weight != 0))

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(n, np.array(self.weights, dtype=float))
        draws = np.concatenate([prior.sample(count, rng) for prior, count in zip(self.priors, counts, strict=True)])
        rng.shuffle(draws)
        return draws
