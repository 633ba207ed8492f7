"""Expressions in floats for many cases at once, each with an estimate of its error.

Without that estimate, an optimiser learns to exploit rounding and the quadrature's grid.
"""

import math
from functools import cache, cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy.special import ndtr

from ..._language import names
from ..._language.names import D, E, X, cumulant_order, given
from .priors import Cases

EXCESS = sp.Symbol("kappa_2 - s")
"""Derivatives in s have far fewer terms in this than in κ_2, and so cancel less."""
ROUNDING = 1e-14
# The grid reaches this many standard deviations past the outer atoms, where the density has fallen by 1e-16.
REACH = 8.5


class Estimate(NamedTuple):
    value: Any
    error: Any

    def __add__(self, other: Any) -> "Estimate":
        return Estimate(self.value + other.value, self.error + other.error)

    def __mul__(self, other: Any) -> "Estimate":
        return Estimate(self.value * other.value, self.error * abs(other.value) + other.error * abs(self.value))


def _rounded(value: Any) -> Estimate:
    return Estimate(value, ROUNDING * abs(value))


class Evaluator:
    """Values at some y for each case: its own y, or a grid of `points` for averages."""

    def __init__(self, cases: Cases, points: int, on_grid: bool = False) -> None:
        self.cases, self.points, self.known = cases, points, dict[sp.Expr, Estimate]()
        self.noise = cases.sigma**2 + cases.blur**2
        self.y = cases.y
        if on_grid:
            ends = (extreme(cases.atoms, axis=1, keepdims=True) for extreme in (np.min, np.max))
            low, high = (end + side * REACH * np.sqrt(self.noise) for end, side in zip(ends, (-1, 1), strict=True))
            self.y, self.spacing = low + (high - low) * np.linspace(0, 1, points), (high - low) / (points - 1)
        self._grid: Evaluator | None = self if on_grid else None
        self._moments: list[Any] = []
        self._cumulants: list[Estimate] = []

    @property
    def grid(self) -> "Evaluator":
        self._grid = self._grid or Evaluator(self.cases, self.points, on_grid=True)
        return self._grid

    def __call__(self, node: sp.Expr) -> Estimate:
        if node not in self.known:
            self.known[node] = self._evaluate(node)
        return self.known[node]

    def _evaluate(self, node: sp.Expr) -> Estimate:
        if node.is_Add or node.is_Mul:
            return reduce(Estimate.__add__ if node.is_Add else Estimate.__mul__, map(self, node.args))
        if node.is_Symbol:
            return self._symbol(node)
        if node.is_number:
            return _rounded(float(node))
        if isinstance(node, E):
            return self.grid.average(node.args[0])
        if isinstance(node, given | D):
            return self._probability(*((node.args[0], int(node.order)) if isinstance(node, D) else (node, 0)))
        inner, error = self(node.args[0])
        if node.is_Pow:
            exponent = self(node.exp).value
            lower = np.power(inner, exponent - 1)
            return Estimate(lower * inner, abs(exponent * lower) * error)
        if isinstance(node, sp.log):
            value = self._log_density if node.args[0] == names.f else np.log(inner)
            return Estimate(value, ROUNDING + (0 if node.args[0] == names.f else error / abs(inner)))
        return (
            Estimate(abs(inner), error) if isinstance(node, sp.Abs) else Estimate(np.exp(inner), np.exp(inner) * error)
        )

    def average(self, inner: sp.Expr) -> Estimate:
        """The trapezoid rule, whose error is the integrand's content at twice the highest frequency on the grid.

        That content falls off faster and faster, so the cube of its share at the highest frequency stands for it.
        """
        weights = self(names.f).value * self.spacing
        value, error = self._plain(inner), self(inner).error if not _is_monomial(inner) else 0
        terms = np.where(weights > 0, value * weights, 0)
        size = abs(terms).sum(axis=1, keepdims=True) + 1e-300
        aliased = size * (abs(terms @ _fast_waves(self.points)).max(axis=1, keepdims=True) / size) ** 3
        rounding = size * 100 * ROUNDING + np.where(weights > 0, error * weights, 0).sum(axis=1, keepdims=True)
        return Estimate(terms.sum(axis=1, keepdims=True), aliased + rounding)

    def _plain(self, node: sp.Expr) -> Any:
        """Return a value without its error, which for a product of powers is three times faster."""
        if not _is_monomial(node):
            return self(node).value
        powers = (factor.as_base_exp() for factor in sp.Mul.make_args(node))
        return math.prod(self(base).value for base, power in powers for _ in range(power))

    def _symbol(self, symbol: sp.Symbol) -> Estimate:
        if order := cumulant_order(symbol):
            # Given the atom, X is normal about a point that is this share of the way from y to the atom.
            share = self.cases.sigma**2 / self.noise
            rest = {1: share * self._kernel[0] + (1 - share) * self.y, 2: share * self.cases.blur**2}.get(order, 0)
            return self._atom_cumulant(order) * Estimate(share**order, 0) + _rounded(rest)
        if symbol == EXCESS:
            return self(names.kappa(2) - names.sigma**2)
        if symbol == names.information:
            return self(-E(sp.log(names.f)) - sp.log(2 * sp.pi * sp.E * names.sigma**2) / 2)
        if symbol == names.f:
            return _rounded(np.exp(self._log_density))
        return _rounded({X: self.cases.atoms, names.y: self.y, names.sigma: self.cases.sigma}[symbol])

    @cached_property
    def _kernel(self) -> tuple[Any, Any, Any, Any]:
        """A centre near each posterior mean, the atoms' offsets from it, their likelihoods, and those's log scale.

        Cases that differ only in their weights share all four.
        """
        atoms = self.cases.atoms[:, None, :]
        logs = -((self.y[:, :, None] - atoms) ** 2) / (2 * self.noise[:, :, None])
        log_weights = np.log(self.cases.weights[: len(logs), None, :])
        scale = (logs + log_weights).max(axis=2, keepdims=True)
        likelihoods = np.exp(logs - scale)
        first = self.cases.weights[: len(logs), :, None]
        centre = (likelihoods * atoms) @ first / (likelihoods @ first)
        return centre[:, :, 0], atoms - centre, likelihoods, scale[:, :, 0]

    def _weighted(self, values: Any) -> Any:
        weights = self.cases.weights
        return weights @ values[0].T if len(values) == 1 else (values @ weights[:, :, None])[:, :, 0]

    @cached_property
    def _mass(self) -> Any:
        return self._weighted(self._kernel[2])

    @cached_property
    def _log_density(self) -> Any:
        total = self.cases.weights.sum(axis=1, keepdims=True)
        return np.log(self._mass / total) + self._kernel[3] - np.log(2 * np.pi * self.noise) / 2

    def _moment(self, order: int) -> Any:
        _, offsets, likelihoods, _ = self._kernel
        while len(self._moments) <= order:
            self._powers: Any = self._powers * offsets if self._moments else likelihoods
            self._moments.append(self._weighted(self._powers) / self._mass)
        return self._moments[order]

    def _atom_cumulant(self, order: int) -> Estimate:
        """Return a cumulant of the atom's offset from the centre."""
        while (n := len(self._cumulants)) < order:
            terms = [math.comb(n, k) * self._cumulants[k].value * self._moment(n - k) for k in range(n)]
            size = abs(self._moment(n + 1)) if n % 2 else np.sqrt(self._moment(n) * self._moment(n + 2))
            self._cumulants.append(Estimate(self._moment(n + 1) - sum(terms), ROUNDING * 2**n * size))
        return self._cumulants[order - 1]

    def _probability(self, probability: sp.Expr, order: int) -> Estimate:
        """Return a derivative in y of given(X > t). The cases have no blur if the order is above 0."""
        event, (_, offsets, likelihoods, _) = probability.args[0], self._kernel
        blur, share = self.cases.blur[:, :, None], (self.cases.sigma**2 / self.noise)[:, :, None]
        gaps = (
            share * self.cases.atoms[:, None, :] + ((1 - share[:, :, 0]) * self.y - self(event.rhs).value)[:, :, None]
        )
        chances = np.where(
            blur > 0, ndtr(gaps / (blur * np.sqrt(share))), gaps > 0 if event.rel_op == ">" else gaps >= 0
        )
        slopes: list[Any] = []
        for n in range(order + 1):
            whole = self._weighted(likelihoods * chances * offsets**n) / self._mass
            slopes.append(whole - sum(math.comb(n, k) * slopes[k] * self._moment(n - k) for k in range(n)))
        return _rounded(slopes[order] / self.noise**order)


@cache
def _is_monomial(node: sp.Expr) -> bool:
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(node))
    return all(base.is_Symbol and power.is_Integer and power > 0 for base, power in powers)


@cache
def _fast_waves(points: int) -> Any:
    phases = np.outer(np.arange(points), np.pi * np.array([0.94, 0.97, 1.0]))
    return np.hstack([np.cos(phases), np.sin(phases)])
