"""Priors from text. The text is walked as a syntax tree, and is never run."""

import ast
import inspect
import operator
import re
from typing import Any, ClassVar

import sympy as sp

from .._balls.numbers import exact
from .._language.syntax import ARITHMETIC, Reader
from .base import Prior
from .density import Density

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
    try:
        prior = _PriorReader(text).read_all()
    except SyntaxError:
        prior = None
    if not isinstance(prior, Prior):
        raise ValueError(f"{text!r} is not a prior; write one like laplace(0, 1), from {', '.join(_families())}")
    return prior


def written(value: object) -> str:
    """Return text that `parse` reads back as the same prior. A number or a tuple is written as its argument would be.

    >>> written(parse("Laplace(1/3, 0.10)"))
    'laplace(1/3, 0.1)'
    """
    if isinstance(value, Prior):
        family, arguments = value.__reduce__()
        if isinstance(value, Density):  # Text knows the variable only as x.
            arguments = (value.expr.xreplace({value.x: NAMES["x"]}), NAMES["x"], arguments[-1])
        return f"{re.sub('(?<=.)(?=[A-Z])', '_', family.__name__).lower()}({', '.join(map(written, arguments))})"
    if isinstance(value, tuple):
        return f"[{', '.join(map(written, value))}]"
    if (
        isinstance(value, sp.Rational)
        and value.q > 1
        and abs(value) < 1e15
        and sp.Rational(short := f"{float(value):.15g}") == value
    ):
        return short
    return str(value)


def _families(base: type[Prior] = Prior) -> dict[str, type[Prior]]:
    found: dict[str, type[Prior]] = {}
    for family in base.__subclasses__():
        found |= {family.__name__.lower(): family, **_families(family)}
    return dict(sorted(found.items()))


class _PriorReader(Reader):
    operators: ClassVar = ARITHMETIC | {
        ast.Lt: operator.lt,
        ast.LtE: operator.le,
        ast.Gt: operator.gt,
        ast.GtE: operator.ge,
        ast.And: sp.And,
        ast.BitAnd: sp.And,
        ast.Or: sp.Or,
        ast.BitOr: sp.Or,
    }

    def other(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(bool(truth)):
                return sp.true if truth else sp.false
            case ast.Constant(str(text)):
                return exact("a quoted number", text)
            case ast.Name(name) if name.lower() in NAMES:
                return NAMES[name.lower()]
            case ast.List(items) | ast.Tuple(items):
                return tuple(map(self.read, items))
            case ast.BoolOp(op, operands):
                return self.apply(op, *operands)
            case ast.Compare(first, ops, rest) if all(type(op) in self.operators for op in ops):
                return sp.And(*map(self.apply, ops, [first, *rest], rest))
        raise ValueError(f"{ast.unparse(node)!r} has no meaning in a prior; write one like laplace(0, 1)")

    def formula(self, node: ast.expr) -> sp.Basic:
        value = self.read(node)
        if not isinstance(value, sp.Basic):
            raise ValueError(f"{ast.unparse(node)!r} stands where a number or a formula in x belongs")
        return value

    def call(self, name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Any:
        key, families = name.lower().replace("_", ""), _families()
        if key in FUNCTIONS and not keywords:
            return FUNCTIONS[key](*map(self.read if key == "piecewise" else self.formula, arguments))
        if key not in families:
            raise ValueError(f"{name!r} is not a known prior or function; the priors are {', '.join(families)}")
        values, options = list(map(self.read, arguments)), {str(k.arg): self.read(k.value) for k in keywords}
        signature = inspect.signature(families[key])
        try:
            signature.bind(*values, **options)
        except TypeError as error:
            raise ValueError(f"{name} takes ({', '.join(signature.parameters)}): {error}") from None
        return families[key](*values, **options)
