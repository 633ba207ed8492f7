"""Expressions and statements, from text or from SymPy objects."""

import ast
import difflib
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import sympy as sp
from sympy.core.relational import Relational

from estimators import limits

from .._balls.numbers import exact
from .names import NAMED, D, E, X, cumulant_order, depends_on_y, given, kappa, s, sigma, snr, y
from .syntax import Reader

Source: TypeAlias = str | sp.Basic

CONSTANTS = {"pi": sp.pi, "e": sp.E}
FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "given": given,
    "E": E,
    "D": D,
    "abs": sp.Abs,
    "sqrt": sp.sqrt,
    "exp": sp.exp,
    "log": sp.log,
}
SPELLINGS = {"≤": "<=", "≥": ">=", "−": "-", "^": "**", "·": "*", "σ": "sigma", "κ": "kappa", "π": "pi"}
# What text that cannot be read most often meant.
HINTS = {
    r"^[^<>=]*=[^<>=]*$": "== for an equation",
    r"\|": "abs(g) for |g|",
    r"\b\d+(?!e[-+\d])[A-Za-z]": "* between factors",
}
RELATIONS: dict[type[ast.AST], str] = {ast.Eq: "==", ast.LtE: "<=", ast.GtE: ">=", ast.Lt: "<", ast.Gt: ">"}


@dataclass(frozen=True)
class Statement:
    """A comparison of two expressions."""

    left: sp.Expr
    relation: str
    right: sp.Expr
    domain: tuple[Relational, ...] = field(default=(), compare=False)
    """What both sides need to be defined. It is read off the text, before SymPy cancels anything."""

    @property
    def formula(self) -> Relational:
        return sp.Rel(self.left, self.right, self.relation, evaluate=False)

    def __str__(self) -> str:
        return f"{text_of(self.left)} {self.relation} {text_of(self.right)}"


def text_of(value: sp.Basic) -> str:
    """Return text that `expression` reads back as the same value."""
    return str(_Text().doprint(value))


class _Text(sp.StrPrinter):  # type: ignore[misc]
    def _print_Abs(self, call: sp.Expr) -> str:
        return f"abs({self._print(call.args[0])})"

    def _print_And(self, event: sp.Basic) -> str:
        return " and ".join(map(self._print, sp.ordered(event.args)))

    def _print_Equality(self, equation: sp.Basic) -> str:
        return " == ".join(map(self._print, equation.args))

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "exp(1)"


def expression(source: Source) -> sp.Expr:
    """Read and check one expression. Decimals are exact.

    >>> expression("D(mmse, snr) + 0.1")
    D(mmse, snr) + 1/10
    """
    value = _read(source)[0] if isinstance(source, str) else _adopted(source)
    if not isinstance(value, sp.Expr):
        raise ValueError(f"{_short(source)} is a comparison; pass an expression, or give the statement to decide")
    return _checked(value)


def statements(source: Source, *, about_prior: bool = False) -> list[Statement]:
    """Read comparisons, which may be chained or joined by `and`. With `about_prior`, X may stand on its own."""
    value, domain = _read(source) if isinstance(source, str) else (_adopted(source), [])
    if isinstance(value, sp.Expr):
        raise ValueError(f"{_short(source)} compares nothing; write a statement such as 'mmse <= s'")
    found = []
    for part in value if isinstance(value, list) else sp.And.make_args(value):
        if not isinstance(part, Relational) or part.rel_op not in RELATIONS.values():
            raise ValueError(f"{_short(part)} is not a comparison by ==, <=, >=, < or >; pass the statement as text")
        left, right = (_checked(side, inside=about_prior) for side in part.args)
        found.append(Statement(left, part.rel_op, right, tuple(dict.fromkeys([*domain, *_domain_of(part)]))))
    return found


def restriction(text: str, relation: str) -> list[Relational]:
    """Return the comparison of an expression with 0 by !=, >= or >, unless it evidently holds."""
    return _unless_known(Relational.ValidRelationOperator[relation], _read(text)[0])


def formula_with_parameters(text: str) -> sp.Expr:
    """Read an expression in order to show it. Any unknown name is a symbol, and no limit applies."""
    reader = _ExpressionReader(text)
    reader.symbol = lambda name: NAMED.get(name, sp.Symbol(name, real=True))
    return reader.read_all()


def plain(text: str) -> str:
    """Return text on one line, with Python's signs for those that people type or paste."""
    for digits, sign in (("[⁰¹²³⁴-⁹]+", "**"), ("[₀-₉]+", "_")):
        text = re.sub(digits, partial(_with_plain_digits, sign), text)
    return " ".join(text.translate(str.maketrans(SPELLINGS)).split())


def _with_plain_digits(sign: str, digits: re.Match[str]) -> str:
    return sign + unicodedata.normalize("NFKC", digits[0])


def _read(text: str) -> tuple[Any, list[Relational]]:
    if len(text) > limits.EXPRESSION:
        raise ValueError(f"the text has {len(text):,} characters, past the limit of {limits.EXPRESSION:,}; shorten it")
    reader = _ExpressionReader(plain(text))
    try:
        return reader.read_all(), reader.domain
    except SyntaxError as error:
        hint = next((f"; write {advice}" for pattern, advice in HINTS.items() if re.search(pattern, text)), "")
        raise ValueError(f"{_short(text)} cannot be read: {error.msg}{hint}") from None


class _ExpressionReader(Reader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.domain: list[Relational] = []
        self.symbol: Callable[[str], sp.Symbol] = _symbol

    def apply(self, op: ast.AST, *operands: ast.expr) -> Any:
        values = list(map(self.formula, operands))
        if isinstance(op, ast.Div | ast.Pow):
            self.domain += _defined_power(values[1], sp.S.NegativeOne) if isinstance(op, ast.Div) else []
            self.domain += _defined_power(*values) if isinstance(op, ast.Pow) else []
        return self.operators[type(op)](*values)

    def formula(self, node: ast.expr) -> sp.Expr:
        value = self.read(node)
        if not isinstance(value, sp.Expr):
            raise ValueError(f"{_short(ast.unparse(node))} is a comparison where a number belongs")
        return value

    def call(self, name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> sp.Expr:
        if name not in FUNCTIONS:
            raise _unknown(name, "function", list(FUNCTIONS))
        if keywords or len(arguments) not in ((2, 3) if name == "D" else (1,)):
            raise ValueError("write D(g, v) or D(g, v, n)" if name == "D" else f"{name} takes one argument")
        if name in ("given", "E") and isinstance(arguments[0], ast.Compare | ast.BoolOp):
            return FUNCTIONS[name](sp.And(*self.read(arguments[0]), evaluate=False))
        values = list(map(self.formula, arguments))
        self.domain += _defined_power(values[0], sp.S.Half) if name == "sqrt" else []
        self.domain += _unless_known(sp.Gt, values[0]) if name == "log" else []
        self.domain += _away_from_kinks(*values[:2]) if name == "D" else []
        return FUNCTIONS[name](*values)

    def other(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return CONSTANTS[name] if name in CONSTANTS else self.symbol(name)
            case ast.Compare(first, ops, rest) if all(type(op) in RELATIONS for op in ops):
                sides = list(map(self.formula, [first, *rest]))
                pairs = zip(sides, sides[1:], ops, strict=False)
                return [sp.Rel(left, right, RELATIONS[type(op)], evaluate=False) for left, right, op in pairs]
            case ast.BoolOp(ast.And(), parts) | ast.Tuple(parts) if parts:
                comparisons = list(map(self.read, parts))
                if all(isinstance(part, list) for part in comparisons):
                    return [comparison for part in comparisons for comparison in part]
        raise ValueError(f"{_short(ast.unparse(node))} has no meaning in the language")


def _symbol(name: str) -> sp.Symbol:
    if (order := cumulant_order(sp.Symbol(name))) is not None:
        return kappa(order)
    if name not in NAMED:
        raise _unknown(name, "name", [*NAMED, *CONSTANTS, "kappa_1", "kappa_2"])
    return NAMED[name]


def _unknown(name: str, kind: str, known: list[str]) -> ValueError:
    by_lower_case = {word.lower(): word for word in known}
    near = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    remedy = f"did you mean {by_lower_case[near[0]]}?" if near else f"the {kind}s are {', '.join(known)}"
    return ValueError(f"{_short(name)} is not a known {kind}; {remedy}")


def _adopted(source: object) -> sp.Basic:
    """Take a user's own symbols by their names, and floats at their binary values."""
    if isinstance(source, bool):
        raise TypeError(f"the statement is {source}, as Python's == compares forms; pass text, or use sympy.Eq")
    if not isinstance(source, sp.Basic):
        raise TypeError(f"{_short(source)} is neither text nor a SymPy expression")
    if isinstance(source, Relational):
        return source.func(*map(_adopted, source.args), evaluate=False)
    if source in (sp.true, sp.false):
        return sp.Le(0 if source else 1, 0, evaluate=False)
    if isinstance(source, sp.And):
        return sp.And(*map(_adopted, source.args), evaluate=False)
    replacements = {symbol: _symbol(symbol.name) for symbol in source.atoms(sp.Symbol)}
    return source.xreplace(replacements | {number: exact("a number", number) for number in source.atoms(sp.Float)})


def _checked(value: sp.Expr, *, inside: bool = False) -> sp.Expr:
    _check_names(value, inside)
    _check_size(value)
    return value


def _check_names(node: sp.Basic, inside: bool) -> None:
    if node == X and not inside:
        raise ValueError("X stands outside given(...) and E(...); X is never seen, so take a mean of it")
    if node in (sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I) or (node.is_Pow and node.is_number and node.is_real is False):
        raise ValueError("the expression is not a finite real number; look for a division by 0 or a negative root")
    if isinstance(node, D):
        if node.args[1] not in (y, sigma, s, snr):
            raise ValueError(f"D takes derivatives in y, sigma, s or snr, not in {_short(node.args[1])}")
        if not (node.order.is_Integer and node.order >= 0):
            raise ValueError(f"a derivative's order is {_short(node.order)}; it must be a whole number")
    elif not (
        isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.Abs | sp.exp | sp.log | given | E | sp.Symbol | sp.Rational)
        or node in CONSTANTS.values()
        or (inside and isinstance(node, Relational | sp.And))
    ):
        raise ValueError(f"{_short(node)} has no meaning in the language")
    for argument in node.args:
        _check_names(argument, inside or isinstance(node, given | E))


@dataclass(frozen=True)
class _Size:
    order: int
    """The degree, with κ_k counted as k, a derivative in y as 1 and one in the noise as 2."""
    terms: int
    """A bound on the terms that multiplying out gives."""


def _check_size(node: sp.Basic) -> _Size:
    parts = list(map(_check_size, node.args))
    order, terms = max((part.order for part in parts), default=0), 1
    if node.is_Symbol:
        order = cumulant_order(node) or {"mmse": 2, "fisher": 2, "variance": 2}.get(
            node.name, int(node.is_positive is None)
        )
    elif node.is_Add:
        terms = sum(part.terms for part in parts)
    elif node.is_Mul:
        order, terms = sum(part.order for part in parts), math.prod(part.terms for part in parts)
    elif node.is_Pow and node.exp.is_Rational:
        times = min(int(sp.ceiling(abs(node.exp))), limits.TERMS)
        order, terms = parts[0].order * times, math.comb(parts[0].terms + times - 1, times)
        if abs(node.exp) > 2 * limits.PRECISE_ORDER and not node.base.is_number:
            raise ValueError(f"an exponent is {_short(node.exp)}, past the limit of {2 * limits.PRECISE_ORDER}")
    elif isinstance(node, D):
        named = node.args[0].has(NAMED["entropy"], NAMED["information"]) and parts[0].order == 1
        order = parts[0].order - named + int(node.order) * (1 if node.args[1] == y else 2)
    most = limits.EXACT_ORDER if isinstance(node, given | E | D) else limits.PRECISE_ORDER
    if order > most:
        raise ValueError(
            f"{_short(node)} has order {_short(order)}, past the limit of {most}; "
            "κ_k counts as k, a derivative in y as 1, and one in the noise as 2"
        )
    if terms > limits.TERMS:
        raise ValueError(f"{_short(node)} multiplies out to more than the limit of {limits.TERMS:,} terms")
    return _Size(order, terms)


def _domain_of(node: sp.Basic) -> list[Relational]:
    needs = [need for power in sorted(node.atoms(sp.Pow), key=str) for need in _defined_power(*power.args)]
    return needs + [need for call in sorted(node.atoms(sp.log), key=str) for need in _unless_known(sp.Gt, *call.args)]


def _away_from_kinks(value: sp.Expr, variable: sp.Expr) -> list[Relational]:
    """A root or `abs` has no derivative at 0."""
    parts = [part for part in value.atoms(sp.Abs, sp.Pow) if isinstance(part, sp.Abs) or not part.exp.is_Integer]
    moving = [part.args[0] for part in parts if (depends_on_y(part) if variable == y else part.free_symbols - {y})]
    outside = value.xreplace({mean: sp.Dummy() for mean in value.atoms(E, given)})
    return [need for inner in sorted(moving, key=str) if outside.has(inner) for need in _unless_known(sp.Ne, inner)]


def _defined_power(base: sp.Expr, exponent: sp.Expr) -> list[Relational]:
    if exponent.is_Integer:
        return _unless_known(sp.Ne, base) if exponent < 0 else []
    return _unless_known(sp.Ge if exponent.is_positive else sp.Gt, base)


def _unless_known(relation: type[Relational], value: sp.Expr) -> list[Relational]:
    known = {sp.Ne: value.is_nonzero, sp.Ge: value.is_nonnegative, sp.Gt: value.is_positive}[relation]
    return [] if known or value.has(sp.nan, sp.zoo, sp.I) else [relation(value, 0, evaluate=False)]


def _short(value: object, width: int = 60) -> str:
    text = text_of(value) if isinstance(value, sp.Basic) else repr(value)
    return text if len(text) <= width else f"{text[: width - 1]}…"
