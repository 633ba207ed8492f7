"""The generic laws on which the classical identities are checked."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import sympy as sp

from .._theory.notation import Label

X, Y = sp.symbols("X Y", real=True)
CONDITIONAL_MEAN = Label("E(X | Y)", r"\mathrm{E}(X \mid Y)")
E = sp.Function("E")

ON_A_TABLE = "argued for every law; the identity is checked for every law on a 3 × 2 table, with symbolic entries"
ON_BLOCKS = "every dimension, in non-commuting blocks, and again with symbolic 2 × 2 matrices"


class JointLaw(NamedTuple):
    """A law on finitely many points: P(X = values[i], Y = j) is proportional to weights[i, j]."""

    weights: sp.Matrix
    values: tuple[sp.Expr, ...] = sp.symbols("x1:4", real=True)

    @property
    def columns(self) -> range:
        return range(self.weights.cols)

    def mean(self, function: Callable[[sp.Expr, int], sp.Expr]) -> sp.Expr:
        """Return E f(X, Y), straight from the joint law."""
        terms = [self.weights[i, j] * function(x, j) for i, x in enumerate(self.values) for j in self.columns]
        return sp.Add(*terms) / sum(self.weights)

    def conditional_mean(self, j: int) -> sp.Expr:
        return self.weights[:, j].dot(self.values) / sum(self.weights[:, j])


Rule: TypeAlias = Callable[[JointLaw, int], sp.Expr]
"""An estimate of X for each value of Y."""

TABLE = JointLaw(sp.Matrix(3, 2, sp.symbols("p1:4(1:3)", positive=True)))


def ignoring_y(table: JointLaw, j: int) -> sp.Expr:
    return table.mean(lambda x, _: x)


def ignoring_the_prior(table: JointLaw, j: int) -> sp.Expr:
    likelihoods = sp.Matrix([table.weights[i, j] / sum(table.weights[i, :]) for i in range(table.weights.rows)])
    return likelihoods.dot(table.values) / sum(likelihoods)


class Blocks(NamedTuple):
    """The blocks of cov(X, Y), and an arbitrary gain with its transpose."""

    xx: sp.Expr
    xy: sp.Expr
    yx: sp.Expr
    yy: sp.Expr
    gain: sp.Expr
    gain_transposed: sp.Expr

    def error_cov(self, gain: sp.Expr, transposed: sp.Expr) -> sp.Expr:
        """Return cov(X − gain Y), by bilinearity."""
        return self.xx - gain * self.yx - self.xy * transposed + gain * self.yy * transposed


Formula: TypeAlias = Callable[[Blocks], sp.Expr]


def generic(name: str, rows: int, columns: int = 1) -> sp.Matrix:
    return sp.Matrix(rows, columns, lambda i, j: sp.Symbol(f"{name}{i + 1}{j + 1 if columns > 1 else ''}", real=True))


def symmetric(name: str, size: int) -> sp.Matrix:
    entries = generic(name, size, size)
    return sp.Matrix(size, size, lambda i, j: entries[min(i, j), max(i, j)])


def rational(difference: sp.Expr) -> sp.Expr:
    """Return 0 if a rational function's numerator expands to 0. That needs no gcd, which is slow in many symbols."""
    ring = sp.QQ[tuple(sp.ordered(difference.free_symbols | {X}))]
    return difference if ring.from_sympy(difference.as_numer_denom()[0]) else sp.S.Zero


_CROSS, _GAIN = generic("c", 2, 2), generic("a", 2, 2)
MATRICES = Blocks(symmetric("u", 2), _CROSS, _CROSS.T, symmetric("v", 2), _GAIN, _GAIN.T)
SYMBOLS = Blocks(*sp.symbols("Σ_XX Σ_XY Σ_YX Σ_YY A Aᵀ", commutative=False))
