"""Priors from text. The text is walked as a syntax tree, and is never run."""

import ast
import inspect
import operator
from collections.abc import Callable
from typing import Any

import sympy as sp

from estimators import limits

from .._balls.numbers import exact
from .base import Prior

NAMES = {"x": sp.Symbol("x", real=True), "pi": sp.pi, "e": sp.E, "inf": sp.oo, "oo": sp.oo}
FUNCTIONS = {
    name.lower(): getattr(sp, name)
    for name in (
        *("sqrt", "exp", "log", "sin", "cos", "tan", "sec", "csc", "cot", "sinc", "asin", "acos", "atan"),
        *("sinh", "cosh", "tanh", "sech", "csch", "coth", "asinh", "acosh", "atanh", "erf", "erfc"),
        *("Abs", "sign", "Heaviside", "Min", "Max", "Piecewise"),
    )
}


def parse(text: str) -> Prior:
    """Read a prior written as a call. Names ignore case and underscores, and decimals are exact.

    >>> parse("mixture([laplace(0, 0.1), normal(sd=2)], [3, 1])")
    Mixture([Laplace(0, '1/10'), Normal(0, 2)], [0.75, 0.25])
    """
    if not isinstance(text, str):
        raise TypeError(f"the prior is {text!r}; pass text such as 'laplace(0, 1)'")
    source = text.strip().replace("^", "**")
    try:
        prior = _Reader(source).read(ast.parse(source, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        prior = None
    if not isinstance(prior, Prior):
        raise ValueError(f"{text!r} is not a prior; write one like laplace(0, 1), from {', '.join(_families())}")
    return prior


def _families(base: type[Prior] = Prior) -> dict[str, type[Prior]]:
    found: dict[str, type[Prior]] = {}
    for family in base.__subclasses__():
        found |= {family.__name__.lower(): family, **_families(family)}
    return dict(sorted(found.items()))


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    # SymPy works out a power of a number at once, however long the result.
    numbers = base.as_independent(NAMES["x"], as_Add=False)[0].atoms(sp.Rational)
    size = max((max(abs(number.p), number.q) for number in numbers), default=1).bit_length() - 1
    if exponent.is_Rational and size * abs(exponent) > 4 * limits.DIGITS:
        raise ValueError(f"a power has more than {limits.DIGITS:,} digits, which is past the limit; change the units")
    return base**exponent


OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.And: sp.And,
    ast.BitAnd: sp.And,
    ast.Or: sp.Or,
    ast.BitOr: sp.Or,
}


class _Reader:
    def __init__(self, source: str) -> None:
        self.lines = source.encode().splitlines()

    def read(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(bool(truth)):
                return sp.true if truth else sp.false
            case ast.Constant(int() | float()):
                # The text, because Python has already rounded the value.
                return exact("a number", self.lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode())
            case ast.Constant(str(text)):
                return exact("a quoted number", text)
            case ast.Name(name) if name.lower() in NAMES:
                return NAMES[name.lower()]
            case ast.List(items) | ast.Tuple(items):
                return tuple(map(self.read, items))
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return self._apply(op, operand)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return self._apply(op, left, right)
            case ast.BoolOp(op, operands):
                return self._apply(op, *operands)
            case ast.Compare(first, ops, rest) if all(type(op) in OPERATORS for op in ops):
                return sp.And(*map(self._apply, ops, [first, *rest], rest))
            case ast.Call(ast.Name(name), arguments, keywords):
                return self._call(name, arguments, keywords)
        raise ValueError(f"{ast.unparse(node)!r} has no meaning in a prior; write one like laplace(0, 1)")

    def _apply(self, op: ast.AST, *operands: ast.expr) -> Any:
        return OPERATORS[type(op)](*map(self._formula, operands))

    def _formula(self, node: ast.expr) -> sp.Basic:
        value = self.read(node)
        if not isinstance(value, sp.Basic):
            raise ValueError(f"{ast.unparse(node)!r} stands where a number or a formula in x belongs")
        return value

    def _call(self, name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Any:
        key, families = name.lower().replace("_", ""), _families()
        if key in FUNCTIONS and not keywords:
            return FUNCTIONS[key](*map(self.read if key == "piecewise" else self._formula, arguments))
        if key not in families:
            raise ValueError(f"{name!r} is not a known prior or function; the priors are {', '.join(families)}")
        values, options = list(map(self.read, arguments)), {str(k.arg): self.read(k.value) for k in keywords}
        signature = inspect.signature(families[key])
        try:
            signature.bind(*values, **options)
        except TypeError as error:
            raise ValueError(f"{name} takes ({', '.join(signature.parameters)}): {error}") from None
        return families[key](*values, **options)
