"""Searching for a point at which ball arithmetic proves that a relation fails."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeAlias

import sympy as sp
from flint import acb, arb
from sympy.core.assumptions import check_assumptions
from sympy.core.function import AppliedUndef

from .._balls.direct.integrals import is_infinite
from .._balls.direct.program import Program, Unsettled, value_of
from .._balls.precision import working
from .._theory.calculus.carry_out import OPERATIONS, Open, carry_out, enclosed, operations
from .._theory.calculus.confirm import PRECISIONS, Unconfirmed, value_at
from .._theory.calculus.trials import FRACTIONS, SIZES, Point, allows, changes, ordinary_point, switches, trial_points
from .numbers import Enclosed

ORDINARY_POINTS = 8
DECADES = (1, -1, 2, -2, 3, -3, 4, -4, 6, -6, 9, -9, 12, -12, 20, -20, 50, -50, 100, -100)
EXTREMES = (sp.S.Zero, *(sign * sp.Integer(10) ** power for power in DECADES for sign in (1, -1)))
ANGLES = (sp.pi / 2, sp.pi, 3 * sp.pi / 2, 2 * sp.pi)
MOST_OPERATIONS = 20_000
"""Operations of ball arithmetic that one search spends beyond the ordinary points."""
MOST_QUADRATURES = 24
MOST_SYMBOLS_FOR_ROOTS = 4
SMALL = 10**4
"""Exact arithmetic is safe with numerators and denominators up to this."""

Fails: TypeAlias = Callable[[acb], bool]
"""Whether a relation is surely false, given a ball around the difference of its sides."""


class Witness(NamedTuple):
    """Values for the arbitrary functions and the symbols, and the difference of the sides there."""

    choices: Point
    difference: acb


class Search:
    """Evaluates left − right at points that meet the symbols' assumptions.

    The closed form only finds candidates. A witness rests on the integrals and sums as they were written.
    """

    def __init__(self, left: sp.Expr, right: sp.Expr, closed: sp.Expr, fails: Fails, seed: int = 0) -> None:
        self._fails, self._generator = fails, random.Random(seed)
        self._examples = _examples(sp.Tuple(left, right), self._generator)
        self._sides = left, right
        self._is_direct = sp.Tuple(left, right).has(*OPERATIONS)
        self._closed = self._concrete(closed).doit() if self._examples and not closed.has(*OPERATIONS) else closed
        self.is_closed = not self._closed.has(Open, *OPERATIONS)
        written = sp.Tuple(*map(self._concrete, self._sides)) if self._is_direct else self._closed
        entries = {entry for entry in written.atoms(sp.Indexed) if not sp.Tuple(*entry.indices).free_symbols}
        plain = written.xreplace(dict.fromkeys(entries, sp.Dummy(commutative=False))).free_symbols
        symbols = {symbol for symbol in plain if symbol.is_Symbol and symbol.is_commutative and not symbol.is_Indexed}
        self._enclosed = [symbol for symbol in symbols if isinstance(symbol, Enclosed)]
        self.symbols = sorted(symbols - set(self._enclosed) | entries, key=sp.default_sort_key)
        # The first point lies in (0, 1) where it can, which is inside most domains that assumptions cannot express.
        self.first_point = ordinary_point(self.symbols, self._generator, FRACTIONS)

    @property
    def has_examples(self) -> bool:
        return bool(self._examples)

    def among(self, points: Iterable[Point], bits: int = PRECISIONS[0]) -> Witness | None:
        for point in points:
            if (difference := self.difference(point, bits)) is not None and self._fails(difference):
                names = {name(*example.variables): example.expr for name, example in self._examples.items()}
                return Witness(names | point, difference)
        return None

    def difference(self, point: Point, bits: int) -> acb | None:
        """Enclose the difference at a point, if that can be done. It may be ±∞."""
        if not all(value.is_number for value in point.values()):
            return None
        with suppress(Unsettled, Unconfirmed, TypeError, ZeroDivisionError), working(bits):
            if self.is_closed:
                difference = self._closed_difference(point)
                # Quadrature cannot show that a value is exactly 0.
                if not self._is_direct or difference is None or difference.is_zero() or not self._fails(difference):
                    return difference
            left, right = (self._directly(self._concrete(side), point) for side in self._sides)
            return None if (left - right).real.is_nan() else left - right
        return None

    @cached_property
    def points(self) -> list[Point]:
        """Ordinary points, then 0 and many decades for each symbol, then both sides of where the formula changes."""
        if not self.symbols:
            return [{}]
        points = [
            self.first_point,
            *(ordinary_point(self.symbols, self._generator) for _ in range(ORDINARY_POINTS - 1)),
        ]
        if self._program is None or not self.is_closed:
            # Each of these points costs a quadrature, or exact arithmetic.
            written = sp.Tuple(*self._sides)
            edges = trial_points(written, self.symbols, switches(written), lambda point: True)
            return [*points[: ORDINARY_POINTS // 2], *islice(edges, MOST_QUADRATURES)]
        moves = [(symbol, size) for size in EXTREMES for symbol in self.symbols]
        return points + list(self._moved(moves[: MOST_OPERATIONS // len(self._program)]))

    def special_points(self) -> list[Point]:
        """Points at and between the zeros of the difference and of its parts, and far out in all symbols at once."""
        if not self.is_closed or self._program is None or len(self.symbols) > MOST_SYMBOLS_FOR_ROOTS:
            return []
        watched = {self._closed, *switches(self._closed)}
        moves = [(symbol, value) for symbol in self.symbols for value in changes(symbol, self.first_point, watched)]
        moves += [(symbol, angle) for symbol in self.symbols for angle in ANGLES if self._closed.has(sp.sin, sp.cos)]
        far = [ordinary_point(self.symbols, self._generator, (*EXTREMES, *SIZES)) for _ in range(8 * ORDINARY_POINTS)]
        return [*self._moved(moves), *sorted(far, key=lambda point: len(str(point)))]

    def _moved(self, moves: Iterable[tuple[sp.Expr, sp.Expr]]) -> Iterator[Point]:
        return (self.first_point | {symbol: value} for symbol, value in moves if allows(symbol, value))

    @cached_property
    def _program(self) -> Program | None:
        with suppress(Unsettled):
            return Program(self._closed, [*self.symbols, *self._enclosed])
        return None

    def _balls(self, point: Point) -> list[acb]:
        return [
            *(value_of(point[each]) for each in self.symbols),
            *(acb(each.enclosure.ball()) for each in self._enclosed),
        ]

    def _closed_difference(self, point: Point) -> acb | None:
        difference = None if self._program is None else self._program(*self._balls(point))
        is_small = all(max(abs(value.p), value.q) < SMALL for value in point.values() if value.is_Rational)
        # Only exact arithmetic shows that a value is 0 or infinite, or takes a derivative of symbolic order.
        needs_zero = difference is not None and difference.contains(0) and self._fails(acb(0))
        if is_small and not self._enclosed and (difference is None or needs_zero or self._closed.has(sp.oo, -sp.oo)):
            number = self._closed.subs(point).doit()
            if difference is None or not difference.is_finite() or number == 0:
                return value_at(number, {})
        return difference if difference is not None and difference.is_finite() else None

    def _directly(self, side: sp.Expr, point: Point) -> acb:
        # A derivative need not pass under an integral, so it is taken of the closed form.
        side = side.replace(lambda node: isinstance(node, sp.Derivative | sp.Subs), carry_out)
        values = {node: enclosed(node.subs(point)) for node in set(operations(side))}
        infinite = {node: sp.oo if value.real > 0 else -sp.oo for node, value in values.items() if is_infinite(value)}
        if infinite or side in (sp.oo, -sp.oo):
            # An arbitrary function is taken to be one for which the integrals exist, which an example may not be.
            if self._examples or (value := side.xreplace(infinite).subs(point)) not in (sp.oo, -sp.oo):
                raise Unsettled("a part of it diverges")
            return acb(arb(float(value)))
        value = Program(side, [*self.symbols, *self._enclosed, *values])(*self._balls(point), *values.values())
        if not value.is_finite():
            raise Unsettled("it is undefined")
        return value

    def _concrete(self, formula: sp.Expr) -> sp.Expr:
        for function, example in self._examples.items():
            formula = formula.replace(function, example)
        return formula


def _examples(formula: sp.Basic, generator: random.Random) -> dict[type, sp.Lambda]:
    """Return a smooth positive function to stand for each arbitrary one that may be such."""

    def example(arity: int) -> sp.Lambda:
        variables = sp.symbols(f"s1:{arity + 1}") if arity > 1 else (sp.Symbol("s"),)
        exponents = (sum(generator.choice(SIZES) * variable / 8 for variable in variables) for _ in range(2))
        return sp.Lambda(variables, 1 + sum(map(sp.exp, exponents)))

    return {
        call.func: example(len(call.args))
        for call in sorted(formula.atoms(AppliedUndef), key=sp.default_sort_key)
        if check_assumptions(sp.S.Half, **call.func._kwargs) and not call.is_rational
    }
