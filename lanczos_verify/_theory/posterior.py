"""Posterior moments for an arbitrary prior, as polynomials in the derivatives of the marginal density f.

The noise density φ satisfies x φ(y − x) = (y + Σ∇) φ(y − x). Integrating against any prior shows that multiplying by
X under the posterior is the operator y + Σ∇ on f, so every moment is a polynomial in y, Σ and the ratios ∂f / f.
Arithmetic in that ring is exact and needs no simplification.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement

import sympy as sp
from sympy.polys.rings import PolyElement

EXPLICIT_ORDERS = 8

y, x = sp.symbols("y x", real=True)
sigma = sp.Symbol("sigma", positive=True)


def normal_density(value: sp.Expr, variance: sp.Expr) -> sp.Expr:
    return sp.exp(-(value**2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


class SymbolicPosterior:
    """The law of X given Y = `point` under noise of the given covariance, with derivatives of f up to `depth`.

    In one dimension the symbol r_k stands for f^(k) / f. In more, r_12 stands for ∂₁∂₂f / f.

    >>> posterior = SymbolicPosterior([y], sp.Matrix([[sigma**2]]), depth=2)
    >>> posterior.moment([0]).as_expr()
    r_1*sigma**2 + y
    """

    def __init__(self, point: Sequence[sp.Symbol], covariance: sp.Matrix, depth: int) -> None:
        axes = range(len(point))
        indices = [index for order in range(1, depth + 1) for index in combinations_with_replacement(axes, order)]
        parameters = sorted(covariance.free_symbols, key=str)
        names = [_ratio_name(index, len(point)) for index in indices]
        self.ring, *generators = sp.ring([*names, *point, *parameters], sp.QQ)
        self._ratios = dict(zip(indices, generators, strict=False))
        self._point = [self.ring(coordinate) for coordinate in point]
        self._covariance = covariance

    def derivative(self, polynomial: PolyElement, axis: int = 0) -> PolyElement:
        """Differentiate in one coordinate of y, by the chain and quotient rules."""
        total = polynomial.diff(self._point[axis])
        for index, ratio in self._ratios.items():
            if partial := polynomial.diff(ratio):
                total += partial * (self._ratios[tuple(sorted((*index, axis)))] - ratio * self._ratios[(axis,)])
        return total

    def along(self, polynomial: PolyElement, direction: Sequence[sp.Expr]) -> PolyElement:
        """Differentiate along a vector."""
        return sum(self.ring(weight) * self.derivative(polynomial, axis) for axis, weight in enumerate(direction))

    def moment(self, axes: Sequence[int]) -> PolyElement:
        """Return the posterior mean of the product of the listed coordinates of X."""
        moment = self.ring.one
        for axis in axes:
            row = self._covariance.row(axis)
            score = sum(self.ring(weight) * self._ratios[(other,)] for other, weight in enumerate(row))
            moment = (self._point[axis] + score) * moment + self.along(moment, row)
        return moment


@cache
def raw_moments() -> list[PolyElement]:
    """Return E[X | y], E[X² | y] and so on, in one dimension."""
    return [_scalar_posterior().moment([0] * order) for order in range(1, EXPLICIT_ORDERS + 1)]


@cache
def mean_derivatives() -> list[PolyElement]:
    """Return m, m′, m″ and so on, in one dimension."""
    derivatives = [_scalar_posterior().moment([0])]
    while len(derivatives) < EXPLICIT_ORDERS:
        derivatives.append(_scalar_posterior().derivative(derivatives[-1]))
    return derivatives


def cumulants_from_moments(moments: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Return κ_1, κ_2, … from μ_1, μ_2, …, by matching the coefficients of M′ = K′M."""
    cumulants: list[sp.Expr] = []
    for order, moment in enumerate(moments):
        lower = (math.comb(order, index) * cumulants[index] * moments[order - 1 - index] for index in range(order))
        cumulants.append(moment - sum(lower))
    return cumulants


@cache
def _scalar_posterior() -> SymbolicPosterior:
    return SymbolicPosterior([y], sp.Matrix([[sigma**2]]), depth=EXPLICIT_ORDERS)


def _ratio_name(index: tuple[int, ...], dimension: int) -> sp.Symbol:
    if dimension > 1:
        axes = "".join(str(axis + 1) for axis in index)
        return sp.Symbol(f"r_{axes}")
    return sp.Symbol(f"r_{len(index)}")
