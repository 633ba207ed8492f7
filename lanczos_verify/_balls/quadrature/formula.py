"""The small language in which densities are integrated, and the translation of SymPy into it.

A formula is a SymPy tree of sums, products, powers, exp, log, sin, cos, atan, the nodes below and those of
`special`. Its symbols carry no assumptions, so SymPy's automatic rewriting stays within the language.
"""

from collections.abc import Callable
from functools import lru_cache, reduce

import sympy as sp

from .special import Erfcx

X = sp.Dummy("x")


class Power(sp.Function):  # type: ignore[misc]
    """base^exponent for a constant exponent. SymPy's own power stalls on 12^0.3 once the float is made exact."""

    @classmethod
    def eval(cls, base: sp.Expr, exponent: sp.Expr) -> sp.Expr | None:
        is_short = base.is_number and base.is_positive and exponent.is_Rational and abs(exponent.p) + exponent.q < 64
        return base**exponent if exponent.is_Integer or base in (0, 1) or is_short else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        base, exponent = self.args
        return exponent * Power(base, exponent - 1)


class Switch(sp.Function):  # type: ignore[misc]
    """Switch(test, above, otherwise) is `above` where test > 0."""

    @classmethod
    def eval(cls, test: sp.Expr, *values: sp.Expr) -> sp.Expr | None:
        if not test.is_number or test.is_positive is None:
            return None
        return cls(test, *values, evaluate=False).branch(test.is_positive)

    def branch(self, positive: bool) -> sp.Expr:
        return self.args[1 if positive else 2]


class Magnitude(Switch):
    """|test|, which unlike other switches is known not to be negative."""

    def branch(self, positive: bool) -> sp.Expr:
        return self.args[0] if positive else -self.args[0]


class Scale(sp.Function):  # type: ignore[misc]
    """An exponential that SymPy must not split into factors, because its exponent is bounded as a whole."""

    @classmethod
    def eval(cls, exponent: sp.Expr) -> sp.Expr | None:
        return sp.exp(exponent) if exponent.is_number else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self


class Quotient(sp.Function):  # type: ignore[misc]
    """Quotient(direct, body, mean, u) is direct = body(u) / u^m, where the body has a zero of order m at 0.

    `body` and `mean` = body^(m) / m! are formulas in X. By Taylor's theorem the quotient is an average of `mean`
    between 0 and u, which bounds it where `direct` is 0/0.
    """


@lru_cache(maxsize=4096)
def derivative(formula: sp.Expr) -> sp.Expr:
    """Return the derivative in X, or nan if the formula may not have one."""
    direct = formula.xreplace({quotient: quotient.args[0] for quotient in formula.atoms(Quotient)})
    return sp.nan if direct.has(Switch) else direct.diff(X)


@lru_cache(maxsize=4096)
def innermost_switches(formula: sp.Expr) -> list[Switch]:
    return sorted((node for node in formula.atoms(Switch) if not node.args[0].has(Switch)), key=sp.default_sort_key)


@lru_cache(maxsize=4096)
def resolved(formula: sp.Expr, test: sp.Expr, positive: bool) -> sp.Expr:
    """Return the formula where `test` is known to be positive, or known not to be."""
    return formula.replace(
        lambda node: isinstance(node, Switch) and node.args[0] == test, lambda node: node.branch(positive)
    )


def translate(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Return a SymPy expression in x as a formula in X."""
    if expr == x:
        return X
    if not expr.has(x):
        return sp.Rational(expr) if expr.is_Float else _rebuilt(expr, x)
    if isinstance(expr, sp.Piecewise):
        formula = sp.S.Zero
        for value, condition in reversed(expr.args):
            formula = _choice(condition, translate(sp.S.Zero if value is sp.nan else value, x), formula, x)
        return formula
    arguments = [translate(argument, x) for argument in expr.args]
    if expr.is_Pow:
        base, exponent = arguments
        return sp.exp(exponent * _log(base)) if exponent.has(X) else Power(base, exponent)
    if expr.func not in _FUNCTIONS:
        raise ValueError(
            f"the density uses {expr.func.__name__}, which cannot be certified; "
            "write it with elementary functions, erf, Abs, Min, Max and Piecewise"
        )
    return _FUNCTIONS[expr.func](*arguments)


def _rebuilt(constant: sp.Expr, x: sp.Symbol) -> sp.Expr:
    return constant.func(*(translate(part, x) for part in constant.args)) if constant.has(sp.Float) else constant


def _choice(condition: sp.Basic, then: sp.Expr, otherwise: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if condition in (sp.true, sp.false):
        return then if condition else otherwise
    if isinstance(condition, sp.And):
        return reduce(lambda inner, part: _choice(part, inner, otherwise, x), condition.args, then)
    if isinstance(condition, sp.Or):
        return reduce(lambda inner, part: _choice(part, then, inner, x), condition.args, otherwise)
    if isinstance(condition, sp.Not):
        return _choice(condition.args[0], otherwise, then, x)
    if isinstance(condition, sp.ITE):
        test, first, second = condition.args
        return _choice(test, _choice(first, then, otherwise, x), _choice(second, then, otherwise, x), x)
    if not condition.is_Relational:
        raise ValueError(f"the density has the condition {condition}; write conditions with <, <=, >, >=, & and |")
    gap = translate(condition.lhs, x) - translate(condition.rhs, x)
    more, same, less = (then if sign in condition.rel_op.replace("!=", "<>") else otherwise for sign in ">=<")
    if gap.is_infinite or gap.has(sp.oo, -sp.oo):
        return more if gap.has(sp.oo) else less
    if same == less:
        return Switch(gap, more, less)
    return Switch(-gap, less, more if same == more else Switch(gap, more, same))


def _odd(right: Callable[[sp.Expr], sp.Expr]) -> Callable[[sp.Expr], sp.Expr]:
    """Extend a form that suits z > 0. Once a side is chosen, the 1 in 1 + erf(z) or 1 − tanh(z) cancels exactly."""
    return lambda z: Switch(z, right(z), -right(-z))


def _log(base: sp.Expr) -> sp.Expr:
    # SymPy would turn exp(0.3·log 12) back into the power on which it stalls.
    return 2 * sp.atanh((base - 1) / (base + 1)) if base.is_Rational and 0 < base < 10**9 else sp.log(base)


def _root(z: sp.Expr) -> sp.Expr:
    return Power(z, sp.S.Half)


def _asin(z: sp.Expr) -> sp.Expr:
    return 2 * sp.atan(z / (1 + _root(1 - z**2)))


_erf = _odd(lambda z: 1 - sp.exp(-(z**2)) * Erfcx(z, 0))
_tanh = _odd(lambda z: 1 - 2 / (sp.exp(2 * z) + 1))
_atan = _odd(lambda z: Switch(z - 1, sp.pi / 2 - sp.atan(1 / z), sp.atan(z)))

_FUNCTIONS: dict[type, Callable[..., sp.Expr]] = {
    **{kept: kept for kept in (sp.Add, sp.Mul, sp.exp, sp.log, sp.sin, sp.cos)},
    sp.tan: lambda z: sp.sin(z) / sp.cos(z),
    sp.cot: lambda z: sp.cos(z) / sp.sin(z),
    sp.sec: lambda z: 1 / sp.cos(z),
    sp.csc: lambda z: 1 / sp.sin(z),
    sp.sinc: lambda z: sp.sin(z) / z,
    sp.asin: _asin,
    sp.acos: lambda z: sp.pi / 2 - _asin(z),
    sp.atan: _atan,
    sp.acot: lambda z: _atan(1 / z),
    sp.sinh: lambda z: (sp.exp(z) - sp.exp(-z)) / 2,
    sp.cosh: lambda z: (sp.exp(z) + sp.exp(-z)) / 2,
    sp.tanh: _tanh,
    sp.coth: lambda z: 1 / _tanh(z),
    sp.sech: lambda z: 2 / (sp.exp(z) + sp.exp(-z)),
    sp.csch: lambda z: 2 / (sp.exp(z) - sp.exp(-z)),
    sp.asinh: _odd(lambda z: sp.log(z + _root(z**2 + 1))),
    sp.acosh: lambda z: sp.log(z + _root(z**2 - 1)),
    sp.atanh: lambda z: (sp.log(1 + z) - sp.log(1 - z)) / 2,
    sp.erf: _erf,
    sp.erfc: lambda z: 1 - _erf(z),
    sp.Abs: Magnitude,
    # SymPy writes |exp(x)| as exp(re(x)) when x is not declared real.
    sp.re: lambda z: z,
    sp.sign: lambda z: Switch(z, 1, Switch(-z, -1, 0)),
    sp.Heaviside: lambda z, at_zero: Switch(z, 1, Switch(-z, 0, at_zero)),
    sp.Max: lambda *terms: reduce(lambda a, b: Switch(a - b, a, b), terms),
    sp.Min: lambda *terms: reduce(lambda a, b: Switch(a - b, b, a), terms),
}
