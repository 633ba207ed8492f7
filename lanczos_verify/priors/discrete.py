"""Priors on finitely many points."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import sympy as sp

from estimators.arguments import Floats

from .._balls.numbers import Number, exact, listed, probabilities
from ._measures.normals import Component, Normals
from .base import Prior


class Discrete(Prior):
    """X is `atoms[i]` with probability ∝ `weights[i]`. The weights are equal if none are given."""

    def __init__(self, atoms: Iterable[Number], weights: Iterable[Number] | None = None) -> None:
        self.atoms = tuple(exact(f"atoms[{index}]", atom) for index, atom in enumerate(listed("atoms", atoms)))
        self.weights = probabilities(weights, len(self.atoms))
        measure = Normals.of((Component(atom, sp.S.Zero) for atom in self.atoms), self.weights)
        super().__init__(measure, self.atoms, self.weights)

    @cached_property
    def mean(self) -> sp.Expr:
        return self._moment(1)

    @cached_property
    def variance(self) -> sp.Expr:
        return self._moment(2) - self.mean**2

    def _moment(self, power: int) -> sp.Expr:
        return sp.Add(*(weight * atom**power for atom, weight in zip(self.atoms, self.weights, strict=True)))

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.choice(np.array(self.atoms, dtype=float), n, p=np.array(self.weights, dtype=float))
