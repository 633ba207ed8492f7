"""What every prior offers."""

import sys
from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from estimators import GaussianMixture
from estimators.arguments import Floats, whole_number

from .._balls.numbers import literal
from ._measures.base import Measure


class Prior(ABC):
    """A law for X, with exact parameters.

    `mean` and `variance` are SymPy values: oo where they diverge, and nan where they are undefined. Priors compare
    and hash by their parameters, and pickle.
    """

    mean: sp.Expr
    variance: sp.Expr

    def __init__(self, measure: Measure, *arguments: object) -> None:
        """Take the law, and the checked arguments that build this prior again."""
        self.measure = measure
        self._arguments = arguments

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        """The least and the greatest value of X, which may be infinite. A `Density` may be 0 near either."""
        return self.measure.support

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> Floats:
        """Draw n values of X with a NumPy generator, or from a seed."""
        n = whole_number("n", n, least=0, most=sys.maxsize)
        generator = np.random.default_rng(rng)
        try:
            return self._draw(n, generator)
        except TypeError as error:
            raise ValueError(f"{self!r} has symbolic parameters; substitute numbers before sampling") from error

    @abstractmethod
    def _draw(self, n: int, rng: np.random.Generator) -> Floats: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(literal, self._arguments))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self._arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


PriorLike: TypeAlias = Prior | GaussianMixture


def checked_prior(prior: object, name: str = "prior") -> Prior:
    """Return a prior of this package as it is, and a fit's `prior` as the same law with exact parameters."""
    if isinstance(prior, GaussianMixture):
        from .normal_mixture import NormalMixture

        return NormalMixture(prior.weights, prior.means, prior.variances)
    if not isinstance(prior, Prior):
        raise TypeError(
            f"{name} is {prior!r}; pass one from lanczos_verify.priors or `fit.prior`, or read text with priors.parse"
        )
    return prior
