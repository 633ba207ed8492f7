"""Between SymPy expressions and FLINT's exact polynomials, which multiply out a hundred times faster."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx

Polynomial: TypeAlias = Any
"""FLINT's fmpq_mpoly."""


class Ring:
    """Polynomials with rational coefficients, in variables that may be any expressions.

    A variable x and the variable 1/x are distinct until `cancel` multiplies them.
    """

    def __init__(self, variables: Iterable[sp.Expr]) -> None:
        self.variables = tuple(dict.fromkeys(variables))
        self.context = fmpq_mpoly_ctx.get(("v", max(1, len(self.variables))), "lex")
        self._generators = dict(zip(self.variables, self.context.gens(), strict=False))
        self.zero, self.one = self.context.constant(0), self.context.constant(1)

    @classmethod
    def holding(cls, *expressions: sp.Expr, first: Iterable[sp.Expr] = ()) -> "Ring":
        """Return the ring in `first` and in whatever else the expressions are polynomials of."""
        found = {leaf for expression in expressions for leaf in leaves(expression)}
        first = tuple(first)
        return cls([*first, *sorted(found.difference(first), key=str)])

    def __call__(self, expression: sp.Expr) -> Polynomial:
        if expression in self._generators:
            return self._generators[expression]
        if expression.is_Rational:
            return self.context.constant(fmpq(expression.p, expression.q))
        if expression.is_Add:
            return sum(map(self, expression.args), self.zero)
        if expression.is_Mul:
            return math.prod(map(self, expression.args))
        if expression.is_Pow and expression.exp.is_Integer and expression.exp != -1:
            base = expression.base if expression.exp > 0 else 1 / expression.base
            return self(base) ** abs(int(expression.exp))
        raise KeyError(expression)

    def cancel(self, polynomial: Polynomial) -> Polynomial:
        for variable, generator in self._generators.items():
            if variable.is_Pow and variable.exp == -1 and variable.base in self._generators:
                polynomial %= generator * self._generators[variable.base] - 1
        return polynomial

    def monomial(self, powers: Iterable[int]) -> sp.Expr:
        return sp.Mul(
            *(variable ** int(power) for variable, power in zip(self.variables, powers, strict=False) if power)
        )

    def expression(self, polynomial: Polynomial) -> sp.Expr:
        terms = polynomial.terms()
        return sp.Add(*(sp.Rational(int(value.p), int(value.q)) * self.monomial(powers) for powers, value in terms))

    def degree(self, polynomial: Polynomial, variable: sp.Expr) -> int:
        return max(0, int(polynomial.degrees()[self.variables.index(variable)]))

    def substitute(self, polynomial: Polynomial, values: dict[sp.Expr, Polynomial]) -> Polynomial:
        return polynomial.compose(*(values.get(name, generator) for name, generator in self._generators.items()))


def leaves(expression: sp.Expr) -> Iterator[sp.Expr]:
    """Yield the parts in which an expression is a polynomial."""
    if expression.is_Add or expression.is_Mul:
        for argument in expression.args:
            yield from leaves(argument)
    elif expression.is_Pow and expression.exp.is_Integer and expression.exp != -1:
        yield from leaves(expression.base if expression.exp > 0 else 1 / expression.base)
    elif not expression.is_Rational:
        yield expression
