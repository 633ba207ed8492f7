"""A user's parametric density, cut into smooth pieces, and expectations under it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import sympy as sp

from .._balls.direct.integrals import is_infinite
from .._balls.direct.program import Unsettled
from .._balls.numbers import exact, interval
from .calculus import confirm
from .calculus.cutting import Piece, cut, tests_in
from .calculus.forms import Conditional, closed_form, tidy
from .calculus.guesses import guesses
from .calculus.trials import Point
from .notation import named
from .time_limit import OutOfTime

Support: TypeAlias = tuple[sp.Symbol, Any, Any]
Parameters: TypeAlias = sp.Symbol | Sequence[sp.Symbol]

PROBES = 16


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
        self.whole = Piece(lower, upper, self.density)
        pieces = cut(self.whole, self.variable)
        confirm.require_no_other_roots(tests_in(self.density, self.variable), pieces, self.variable)
        self.pieces = [piece for piece in pieces if piece.formula != 0]
        if not self.pieces:
            raise ValueError(f"the density {density} is 0 on all of its support; check the limits")
        mass = closed_form(self.pieces, self.variable)
        self.domain = sp.And(*(mass.conditions if mass else ()), lower <= upper)
        self._require_unit_mass(mass)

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
        edges += [test for piece in self.pieces for test in tests_in(piece.formula, self.variable)]
        return [edge for edge in edges if edge.has(*self.parameters)]

    def observations(self, point: Point) -> list[sp.Expr]:
        """Return values of the variable that are spread over its support, at one value of the symbols."""
        lower, upper = sp.Tuple(self.whole.lower, self.whole.upper).xreplace(point)
        if lower.is_finite and upper.is_finite:
            places = [lower + (upper - lower) * step / PROBES for step in range(PROBES + 1)]
        else:
            distances = [sp.Rational(step**2, PROBES) for step in range(1, PROBES + 1)]
            starts = (0 if end.is_infinite else end for end in (lower, upper))
            above, below = (
                [start + side * far for far in distances] for start, side in zip(starts, (1, -1), strict=True)
            )
            places = (above if upper.is_infinite else []) + (below if lower.is_infinite else [])
        return sorted({sp.floor(place) if self.variable.is_integer else place for place in places})

    def is_no_density(self, point: Point) -> bool:
        """Whether these values of the symbols lie outside the family, though their assumptions allow them."""
        density = self.density.xreplace(point)
        if density.has(sp.nan, sp.zoo) or self.domain.xreplace(point) == sp.false:
            return True
        try:
            heights = (confirm.value_at(density, {self.variable: place}) for place in self.observations(point))
            if any(height is not None and (height.real < 0 or not height.imag.contains(0)) for height in heights):
                return True
            mass = confirm.direct_total(self.pieces, self.variable, point).value
        except Unsettled:
            return False
        return bool(mass.is_zero()) or is_infinite(mass)

    def _require_unit_mass(self, guess: Conditional | None) -> None:
        try:
            confirm.first_confirmed([sp.S.One], self.pieces, self.variable, self.domain, self.is_no_density)
        except confirm.Unconfirmed as error:
            is_wrong = guess is not None and isinstance(error, confirm.Wrong) and tidy(guess.value) != 1
            found = f"{named(tidy(guess.value))}, not 1" if guess and is_wrong else f"not found to be 1: {error}"
            raise ValueError(
                f"the density's mass is {found}; normalise it, declare positive parameters with positive=True, "
                "and declare the observation with integer=True if it is a count"
            ) from None

    def expectation(self, function: sp.Expr | Sequence[sp.Expr]) -> sp.Expr:
        """Return the mean of a function of the variable, or of one function for each piece.

        Where it is established only for some values of the symbols, the result is a Piecewise that is nan elsewhere.
        """
        functions = list(function) if isinstance(function, Sequence) else [function] * len(self.pieces)
        if len(set(functions)) == 1 and not functions[0].has(self.variable):
            return functions[0]
        parts = [
            piece._replace(formula=piece.formula * factor) for piece, factor in zip(self.pieces, functions, strict=True)
        ]
        known = set(sp.And.make_args(self.domain))
        answers = (
            sp.Piecewise((tidy(guess.value), sp.And(*guess.conditions - known)))
            for guess in guesses(parts, self.variable)
        )
        try:
            return confirm.first_confirmed(answers, parts, self.variable, self.domain, self.is_no_density)
        except (confirm.Unconfirmed, OutOfTime) as error:
            raise ValueError(
                f"there is no reliable closed form for the mean of {named(functions[0])}, which may not exist: "
                f"{error}; declare the signs of the symbols, or measure it with estimators.classical.assess"
            ) from None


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
