"""Text as exact SymPy values. The text is walked as a syntax tree, and is never run."""

import ast
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import sympy as sp
from flint import arb

from estimators import limits

from .._balls.numbers import exact
from .._balls.precision import ball, working


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    # SymPy works out a power of a number at once, however long the result.
    numbers = base.as_independent(*base.free_symbols, as_Add=False)[0].atoms(sp.Rational)
    size = max((max(abs(number.p), number.q) for number in numbers), default=1).bit_length() - 1
    if exponent.is_Rational and size * abs(exponent) > 4 * limits.DIGITS:
        raise ValueError(f"a power has more than {limits.DIGITS:,} digits, which is past the limit; change the units")
    return base**exponent


ARITHMETIC: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class Reader(ABC):
    """Reads numbers and arithmetic. A subclass says what names, calls and anything else mean."""

    operators: ClassVar[dict[type[ast.AST], Callable[..., Any]]] = ARITHMETIC

    def __init__(self, text: str) -> None:
        self.source = text.strip().replace("^", "**")
        self._lines = self.source.encode().splitlines()

    def read_all(self) -> Any:
        """Raises SyntaxError for text that is not one expression."""
        try:
            return self.read(ast.parse(self.source, mode="eval").body)
        except (RecursionError, MemoryError):
            raise SyntaxError("it is nested too deeply") from None

    def read(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                # The text, because Python has already rounded the value.
                return exact("a number", self._lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode())
            case ast.UnaryOp(op, operand) if type(op) in self.operators:
                return self.apply(op, operand)
            case ast.BinOp(left, op, right) if type(op) in self.operators:
                return _in_range(node, self.apply(op, left, right))
            case ast.Call(ast.Name(name), arguments, keywords):
                return _in_range(node, self.call(name, arguments, keywords))
        return self.other(node)

    def apply(self, op: ast.AST, *operands: ast.expr) -> Any:
        return self.operators[type(op)](*map(self.formula, operands))

    @abstractmethod
    def formula(self, node: ast.expr) -> sp.Basic:
        """Read something that arithmetic applies to."""

    @abstractmethod
    def call(self, name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Any: ...

    @abstractmethod
    def other(self, node: ast.expr) -> Any: ...


def _in_range(node: ast.expr, value: Any) -> Any:
    """Refuse a constant such as exp(exp(100)), which SymPy would overflow on when it asks for its sign."""
    if not (isinstance(value, sp.Expr) and not value.free_symbols and value.has(sp.Function, sp.Pow)):
        return value
    with working(64):
        try:
            size, largest = abs(ball(value)), arb(10) ** limits.DIGITS
        except ValueError:  # Not a function of ball arithmetic, so whoever uses the value will refuse it.
            return value
        overflowed = not size.is_finite() and size.mid() == 0
        if overflowed or size > largest or (size * largest < 1 and size.rad() > 0):
            raise ValueError(
                f"{ast.unparse(node)} has an exponent past the limit of {limits.DIGITS:,}; change the units"
            )
    return value
