"""Text as values, with a record of what the text needs in order to be defined."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from . import channel
from .channel import ENTROPY, INFORMATION, PI, SCORE, SIGMA, SNR, Event, F, S, X, Y, cumulant
from .values import ONE, Exponent, Level, Rejected, Value, absolute, exp, is_natural, log

MOST_ORDER = 128
MOST_DECADES = 10_000
NAMES = {"X": Value.of(X), "y": Y, "sigma": Value.of(SIGMA), "s": S, "snr": SNR, "f": Value.of(F), "score": SCORE}
NAMES |= {"entropy": ENTROPY, "information": Value.of(INFORMATION), "pi": Value.of(PI), "e": exp(ONE)}
DEFINITIONS = {"mmse": "E(kappa_2)", "fisher": "E(score**2)", "variance": "E(X**2) - E(X)**2"}
NOISE_RATES = {"s": ONE, "sigma": Value.of(SIGMA) * 2, "snr": S * S * -1}


class Comparison(NamedTuple):
    difference: Value
    relation: str
    """The difference is ">=", ">" or "==" 0."""


class Condition(NamedTuple):
    value: Value
    relation: str
    """The value is "!=" or ">=" 0."""
    everywhere: bool


class Restriction(NamedTuple):
    """A condition that some text needs in order to be defined, as it was written."""

    text: str
    relation: str
    """The text is "!=", ">=" or ">" 0."""
    everywhere: bool


@dataclass
class Needs:
    """What the text read so far asks of the prior, σ and y."""

    moments: int = 0
    other_averages: bool = False
    """Whether it has an average that is not of a polynomial, and so may not exist."""
    information: bool = False
    """Whether it names the information or the entropy, which may be infinite."""
    domain: list[Restriction] = field(default_factory=list)


@dataclass
class Reader:
    """Until it is sealed, it collects conditions. After that, it refuses text that needs a new one."""

    conditions: set[Condition] = field(default_factory=set)
    sealed: bool = False
    parameters: dict[str, Value] = field(default_factory=dict)
    needs: Needs = field(default_factory=Needs)
    everywhere: bool = False

    def value(self, text: str) -> Value:
        return self._read(*_parsed(text))

    def comparisons(self, text: str) -> list[Comparison]:
        return list(self._comparisons(*_parsed(text)))

    def mean(self, value: Value) -> Value:
        for monomial in channel.given(value).terms:
            varying = frozenset(pair for pair in monomial if pair[0].level == Level.Y)
            self.needs.moments = max(self.needs.moments, int(dict(varying).get(cumulant(1), 0)))
            self.needs.other_averages |= not channel.is_polynomial(varying)
        return channel.mean(value)

    @contextmanager
    def at_every_y(self, everywhere: bool = True) -> Iterator[None]:
        before, self.everywhere = self.everywhere, self.everywhere or everywhere
        try:
            yield
        finally:
            self.everywhere = before

    def knows(self, value: Value, relation: str) -> bool:
        """Whether value != 0, or value >= 0, is evident or among the conditions."""
        rest = value.signed
        if rest.number is not None:
            return rest.number != 0 if relation == "!=" else rest.number >= 0
        if len(rest.terms) == 1 and rest != Value.of(min(rest.atoms, key=id)):
            ((monomial, sign),) = rest.terms.items()
            odd = [item for item, power in monomial if relation == "!=" or power % 2 == 1]
            if (relation == "!=" or sign > 0) and all(self.knows(Value.of(item), relation) for item in odd):
                return True
        elif len(rest.terms) == 1 and (item := min(rest.atoms, key=id)).kind in ("whole", "abs"):
            return (item.kind, relation) == ("abs", ">=") or self.knows(item.argument, relation)
        places = [True] if self.everywhere and rest.level >= Level.Y else [True, False]
        signs = (1, -1) if relation == "!=" else (1,)
        return any(Condition(rest * sign, relation, place) in self.conditions for sign in signs for place in places)

    def require(self, value: Value, relation: str) -> None:
        if self.knows(value, relation):
            return
        if self.sealed or value.signed.number is not None:
            raise Rejected("a denominator, root or logarithm may be undefined")
        self.conditions.add(Condition(value.signed, relation, self.everywhere))
        if relation == "!=" and len(value.terms) == 1:
            for item in value.signed.atoms:
                inner = item.argument if item.kind in ("whole", "abs") else Value.of(item)
                self.conditions.add(Condition(inner, relation, self.everywhere))

    def require_defined(self, value: Value) -> Value:
        """Require what each power and logarithm inside a value needs."""
        for item, power in {pair for monomial in value.terms for pair in monomial}:
            self._require_power(Value.of(item), power)
            if item.kind in ("whole", "abs", "exp", "log"):
                self.require_defined(item.argument)
            if item.kind == "log":
                self._require_power(item.argument, Fraction(-1, 2))
        return value

    def _require_power(self, base: Value, exponent: Exponent) -> None:
        if exponent < 0:
            self.require(base, "!=")
        if exponent.denominator != 1:
            self.require(base, ">=")

    @contextmanager
    def _noting(self, operands: Iterable[ast.expr], relation: str) -> Iterator[None]:
        """If new conditions are collected meanwhile, record the restriction on some text that implies them."""
        before = len(self.conditions)
        yield
        if len(self.conditions) > before:
            self.needs.domain += [Restriction(ast.unparse(node), relation, self.everywhere) for node in operands]

    def _comparisons(self, node: ast.expr, source: bytes) -> Iterator[Comparison]:
        match node:
            case ast.BoolOp(ast.And(), parts) | ast.Tuple(parts):
                for part in parts:
                    yield from self._comparisons(part, source)
                return
            case ast.Compare(first, ops, rest):
                for op, sides in zip(ops, pairwise([first, *rest]), strict=True):
                    greater, lesser = sides[::-1] if isinstance(op, ast.Lt | ast.LtE) else sides
                    relation = {ast.Eq: "==", ast.Lt: ">", ast.Gt: ">", ast.LtE: ">=", ast.GtE: ">="}[type(op)]
                    yield Comparison(self._read(greater, source) - self._read(lesser, source), relation)
                return
        raise Rejected(f"{ast.unparse(node)} is not a comparison")

    def _read(self, node: ast.expr, source: bytes) -> Value:
        match node:
            case ast.Constant(int() | float()):
                number = Decimal(source[node.col_offset : node.end_col_offset].decode())
                if abs(number.adjusted()) <= MOST_DECADES:
                    return Value.of(Fraction(number))
            case ast.Name(name):
                return self._name(name)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
                return self._read(operand, source) * (-1 if isinstance(op, ast.USub) else 1)
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
                return self._read(left, source) + self._read(right, source) * (-1 if isinstance(op, ast.Sub) else 1)
            case ast.BinOp(_, ast.Mult() | ast.Div() | ast.Pow(), _):
                return self._power(node, source, 1)
            case ast.Call(ast.Name("D"), [inner, ast.Name("y" | "s" | "sigma" | "snr" as name), *order], []):
                times = self._read(order[0], source).number if order else 1
                if times is not None and is_natural(times) and times <= MOST_ORDER and len(order) < 2:
                    value = self._read(inner, source)
                    with self._noting(self._kinks(inner, source), "!="):
                        return self._derivative(value, name, int(times))
            case ast.Call(ast.Name(name), [argument], []):
                return self._call(name, argument, source)
        raise Rejected(f"{ast.unparse(node)[:60]} cannot be read")

    def _name(self, name: str) -> Value:
        stem, _, order = name.partition("_")
        if stem == "kappa" and order.isdecimal() and 0 < int(order) <= MOST_ORDER:
            return Value.of(cumulant(int(order)))
        if name in DEFINITIONS:
            return self.value(DEFINITIONS[name])
        if name not in NAMES and (name not in self.parameters or self.everywhere):
            raise Rejected(f"{name} is not a known name")
        self.needs.information |= name in ("entropy", "information")
        return (NAMES | self.parameters)[name]

    def _power(self, node: ast.expr, source: bytes, exponent: Exponent) -> Value:
        """Raise each factor on its own, so that each denominator is recorded as it was written."""
        match node:
            case ast.BinOp(left, ast.Mult() | ast.Div() as op, right) if exponent.denominator == 1:
                second = self._power(right, source, -1) ** exponent if isinstance(op, ast.Div) else None
                return self._power(left, source, exponent) * (second or self._power(right, source, exponent))
            case ast.BinOp(left, ast.Pow(), right) if exponent in (1, -1):
                outer = self._read(right, source)
                if outer.number is None:
                    return exp(self._logarithm(left, source) * outer * exponent)
                if outer.number >= 0 or exponent == 1:
                    return self._power(left, source, outer.number * exponent)
            case ast.BinOp(left, ast.Pow(), ast.Constant(int(power))) if power % 2 == 0 and exponent > 0:
                if exponent.denominator != 1 and power * exponent <= MOST_ORDER:
                    return absolute(self._read(left, source)) ** (power * exponent)
        base = self._read(node, source)
        if abs(Fraction(exponent)) > (MOST_ORDER if base.atoms else 4 * MOST_DECADES):
            raise Rejected("an exponent is too large")
        with self._noting([node], "!=" if exponent.denominator == 1 else ">" if exponent < 0 else ">="):
            self._require_power(base, exponent)
        return base**exponent

    def _logarithm(self, node: ast.expr, source: bytes) -> Value:
        value = self._read(node, source)
        with self._noting([node], ">"):
            self._require_power(value, Fraction(-1, 2))
        return log(value)

    def _kinks(self, node: ast.expr, source: bytes) -> Iterator[ast.expr]:
        """Yield what stands under each root and `abs`, since these have no derivative at 0."""
        for part in ast.walk(node):
            match part:
                case ast.Call(ast.Name("abs" | "sqrt"), [operand]):
                    yield operand
                case ast.BinOp(operand, ast.Pow(), right):
                    if (power := self._read(right, source).number) is not None and power.denominator != 1:
                        yield operand

    def _derivative(self, value: Value, name: str, order: int) -> Value:
        for _ in range(order):
            if value.level == Level.X:
                raise Rejected("X has no derivative")
            value = self.require_defined(channel.d_y(value) if name == "y" else channel.d_s(value) * NOISE_RATES[name])
        return value

    def _call(self, name: str, argument: ast.expr, source: bytes) -> Value:
        if name in ("given", "E"):
            with self.at_every_y(name == "E"):
                is_event = isinstance(argument, ast.Compare | ast.BoolOp)
                inner = self._probability(argument, source) if is_event else self._read(argument, source)
            return self.mean(inner) if name == "E" else channel.given(inner)
        if name == "sqrt":
            return self._power(argument, source, Fraction(1, 2))
        if name == "log":
            return self._logarithm(argument, source)
        return {"abs": absolute, "exp": exp}[name](self._read(argument, source))

    def _probability(self, node: ast.expr, source: bytes) -> Value:
        match list(self._comparisons(node, source)):
            case [Comparison(difference, "==")]:
                return _chance(Comparison(difference, ">=")) - _chance(Comparison(difference, ">"))
            case [comparison]:
                return _chance(comparison)
            case [first, second] if "==" not in (first.relation, second.relation):
                # If the sum is positive, one of the two always happens.
                gap = (first.difference + second.difference).signed.number
                if gap is not None and gap > 0:
                    return _chance(first) + _chance(second) - 1
        raise Rejected(f"{ast.unparse(node)} is not an event that can be read")


def event_of(comparison: Comparison) -> tuple[Event, bool]:
    """Return an event X ≥ t or X > t, and whether the comparison is that event or its complement."""
    slope = Value(term for term in comparison.difference.terms.items() if term[0] == frozenset([(X, 1)]))
    rate, rest = (slope * Value.of(X) ** -1).number, comparison.difference - slope
    if not rate or rest.level == Level.X:
        raise Rejected("an event must compare X with a bound")
    return Event(rest * (-1 / rate), (comparison.relation == ">") == (rate > 0)), rate > 0


def _chance(comparison: Comparison) -> Value:
    size = absolute(Value.of(X))
    for sign in (1, -1):
        bound = size - comparison.difference * sign
        if bound.signed == ONE and bound.level < Level.X:
            sides = (Comparison((Value.of(X) * k - bound) * sign, comparison.relation) for k in (1, -1))
            return sum(map(_chance, sides), Value.of(min(sign, 0)))
    event, direct = event_of(comparison)
    chance = Value.of(channel.partial_moment(event, 0))
    return chance if direct else ONE - chance


def _parsed(text: str) -> tuple[ast.expr, bytes]:
    return ast.parse(text, mode="eval").body, text.encode()
