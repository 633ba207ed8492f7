"""Mixtures of normal laws and atoms, which is what a fitted prior is."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, exact, listed, probabilities
from ._measures.normals import Component, Normals
from .base import Prior


class NormalMixture(Prior):
    """Σ weights[j]·N(means[j], variances[j]), where variance 0 is an atom: `estimators.GaussianMixture`, exactly."""

    def __init__(self, weights: Iterable[Number], means: Iterable[Number], variances: Iterable[Number]) -> None:
        self.means, self.variances = (
            tuple(exact(f"{name}[{index}]", value) for index, value in enumerate(listed(name, values)))
            for name, values in (("means", means), ("variances", variances))
        )
        if len(self.means) != len(self.variances):
            raise ValueError(
                f"there are {len(self.variances)} variances for {len(self.means)} means; pass one for each"
            )
        for index, variance in enumerate(self.variances):
            if variance.is_negative:
                raise ValueError(f"variances[{index}] is {variance}; a variance must be zero or more")
        self.weights = probabilities(weights, len(self.means))
        measure = Normals.of(map(Component, self.means, self.variances), self.weights)
        super().__init__(measure, self.weights, self.means, self.variances)

    @cached_property
    def mean(self) -> sp.Expr:
        return sp.Add(*(weight * mean for weight, mean in zip(self.weights, self.means, strict=True)))

    @cached_property
    def variance(self) -> sp.Expr:
        rows = zip(self.weights, self.means, self.variances, strict=True)
        return sp.Add(*(weight * (variance + mean**2) for weight, mean, variance in rows)) - self.mean**2

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.weights), n, p=np.array(self.weights, dtype=float))
        means, sds = np.array(self.means, dtype=float), np.sqrt(np.array(self.variances, dtype=float))
        return rng.normal(means[chosen], sds[chosen])
