"""A user's parametric density, cut into smooth pieces, and expectations under it."""

from collections.abc import Sequence
from functools import cmp_to_key
from itertools import pairwise
from typing import Any, TypeAlias

import sympy as sp

from .._balls.numbers import exact, interval
from .integrals import Piece, closed_form, general_form, spot_check, tidy

Support: TypeAlias = tuple[sp.Symbol, Any, Any]
Parameters: TypeAlias = sp.Symbol | Sequence[sp.Symbol]

CORNERS = (sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min)


class Family:
    """The law of one observation. Inside, every symbol is real and the variable knows its sign."""

    def __init__(self, density: sp.Expr, support: Support, parameter: Parameters) -> None:
        density, self.given = expression("density", density), parameter_list(parameter, density, support)
        if not (
            isinstance(support, tuple | list | sp.Tuple) and len(support) == 3 and isinstance(support[0], sp.Symbol)
        ):
            raise TypeError(f"the support is {support!r}; pass (y, lower, upper), where y is a SymPy symbol")
        self.observation = support[0]
        if self.observation in self.given:
            raise ValueError(f"{self.observation} is both the observation and a parameter; use two symbols")
        ends = sp.Tuple(*interval(*support[1:], infinite=True))
        self.reals = real_symbols(density.free_symbols | ends.free_symbols)
        lower, upper = ends.xreplace(self.reals)
        sign = "nonnegative" if self.observation.is_integer else "positive"
        facts = {sign: lower.is_nonnegative or None, "integer": self.observation.is_integer or None}
        self.variable = self.reals[self.observation] = sp.Dummy(self.observation.name, real=True, **facts)
        self.parameters = [self.inward(symbol) for symbol in self.given]
        self.density = self.inward(density)
        self.pieces = [piece for piece in self._cut(Piece(lower, upper, self.density)) if piece.formula != 0]
        if not self.pieces:
            raise ValueError(f"the density {density} is 0 on all of its support; check the limits")
        self.domain = self._domain()

    def inward(self, formula: sp.Basic) -> sp.Expr:
        return formula.xreplace(self.reals)

    def outward(self, formula: sp.Basic) -> sp.Expr:
        return formula.xreplace({real: symbol for symbol, real in self.reals.items()})

    def moving_edges(self) -> list[sp.Expr]:
        """Return the places that depend on a parameter and at which the density starts, stops or jumps."""
        edges = [self.pieces[0].lower, self.pieces[-1].upper]
        for left, right in pairwise(self.pieces):
            heights = [piece.formula.subs(self.variable, left.upper) for piece in (left, right)]
            if left.upper != right.lower or sp.simplify(heights[0] - heights[1]) != 0:
                edges += [left.upper, right.lower]
        edges += [test for piece in self.pieces for test in _tests(piece.formula, self.variable)]
        return [edge for edge in edges if edge.has(*self.parameters)]

    def _domain(self) -> set[sp.Basic]:
        """Check that the mass is 1, and return the conditions on the symbols that this takes."""
        mass, conditions = closed_form(self.pieces, self.variable) or (None, set())
        # A closed form that cannot be found, or reduced to 1, is judged at a point.
        if mass is not None and (mass := tidy(mass)) == 1:
            return conditions
        if not spot_check(self.pieces, self.variable, (sp.S.One, conditions), self.pieces):
            found = "not found to be 1" if mass is None else f"{self.outward(mass)}, not 1"
            raise ValueError(
                f"the density's mass is {found}; normalise it, declare positive parameters with positive=True, "
                "and declare the observation with integer=True if it is a count"
            )
        return conditions

    def expectation(self, function: sp.Expr | Sequence[sp.Expr]) -> sp.Expr:
        """Return the mean of a function of the variable, or of one function for each piece.

        Where it is established only for some values of the symbols, the result is a Piecewise that is nan elsewhere.
        """
        functions = list(function) if isinstance(function, Sequence) else [function] * len(self.pieces)
        if len(set(functions)) == 1 and not functions[0].has(self.variable):
            return functions[0]
        parts = [
            part
            for piece, factor in zip(self.pieces, functions, strict=True)
            for part in self._cut(piece._replace(formula=piece.formula * factor))
        ]
        result = closed_form(parts, self.variable)
        trusted = result is not None
        # The general integrator's answer would need confirming, so do not wait for it if quadrature cannot.
        if not trusted and spot_check(parts, self.variable, (sp.S.Zero, self.domain), self.pieces) is not None:
            result = None if self.variable.is_integer else general_form(parts, self.variable)
        confirmed = result is not None and spot_check(parts, self.variable, result, self.pieces)
        if result is None or not (trusted if confirmed is None else confirmed):
            raise ValueError(
                f"SymPy finds no reliable closed form for the mean of {self.outward(functions[0])}, which may not "
                "exist; declare the signs of the symbols, or measure it with estimators.classical.assess"
            )
        return sp.Piecewise((tidy(result[0]), sp.And(*result[1] - self.domain)))

    def _cut(self, piece: Piece) -> list[Piece]:
        """Cut a piece wherever a condition or an absolute value switches."""
        formula = piece.formula.replace(
            lambda node: isinstance(node, CORNERS) and node.has(self.variable), lambda node: node.rewrite(sp.Piecewise)
        )
        tests = _tests(formula, self.variable)
        if not tests or self.variable.is_integer:
            return [piece]
        unsigned = sp.Dummy(real=True)
        roots = {
            root for test in tests for root in sp.solve((test.lhs - test.rhs).subs(self.variable, unsigned), unsigned)
        }
        inside = [root for root in roots if self._compare(piece.lower, root) < 0 < self._compare(piece.upper, root)]
        cuts = [piece.lower, *sorted(inside, key=cmp_to_key(self._compare)), piece.upper]
        pieces = []
        for lower, upper in pairwise(cuts):
            within = upper - 1 if lower == -sp.oo else lower + 1 if upper == sp.oo else (lower + upper) / 2
            verdicts = {
                test: test.func(sp.factor((test.lhs - test.rhs).subs(self.variable, within)), 0) for test in tests
            }
            pieces.append(Piece(lower, upper, formula.xreplace(verdicts)))
        return pieces

    def _compare(self, first: sp.Expr, second: sp.Expr) -> int:
        sign = sp.sign(first - second)
        if not sign.is_Integer:
            raise ValueError(
                f"the formula changes at {self.outward(second)}, which may be on either side of {self.outward(first)}; "
                "declare the signs of the symbols, or write the parameter so that the order is fixed"
            )
        return int(sign)


def _tests(formula: sp.Expr, variable: sp.Symbol) -> list[sp.Basic]:
    return [test for test in formula.atoms(sp.core.relational.Relational) if test.has(variable)]


def expression(name: str, value: object) -> sp.Expr:
    """Return a SymPy expression with its floats made exact. Text is refused, because SymPy would run it as code."""
    if isinstance(value, bool) or not isinstance(value, sp.Expr | int | float) or getattr(value, "is_Matrix", False):
        raise TypeError(f"the {name} is {value!r}; pass one SymPy expression")
    formula = value if isinstance(value, sp.Expr) else exact(name, str(value))
    return formula.xreplace({number: sp.Rational(str(number)) for number in formula.atoms(sp.Float)})


def parameter_list(parameter: Parameters, *formulas: object) -> list[sp.Symbol]:
    """Return the parameters, each of which must occur in one of the formulas."""
    symbols = list(parameter) if isinstance(parameter, list | tuple | sp.Tuple | sp.MatrixBase) else [parameter]
    if not symbols or not all(isinstance(symbol, sp.Symbol) for symbol in symbols) or len(set(symbols)) < len(symbols):
        raise TypeError(f"the parameter is {parameter!r}; pass a SymPy symbol, or a list of different ones")
    present = set().union(*(part.free_symbols for part in sp.flatten(formulas) if isinstance(part, sp.Basic)))
    for symbol in set(symbols) - present:
        raise ValueError(
            f"the parameter {symbol} does not occur in the density; symbols match only if their assumptions do"
        )
    return symbols


def real_symbols(symbols: set[sp.Symbol]) -> dict[sp.Symbol, sp.Symbol]:
    return {symbol: sp.Dummy(symbol.name, real=True) for symbol in symbols if symbol.is_real is None}
