"""Exact sums of products of atoms, with a test for zero that is never wrong when it says yes."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from functools import cache, cached_property
from itertools import count
from typing import Any, TypeAlias

from flint import fmpq, fmpz

MOST_PRODUCTS = 5_000_000
MOST_FACTORED_BITS = 128
_SERIALS = count()


class Rejected(ValueError):
    """A certificate does not prove its statement. The message gives the first step that fails."""


class Level(IntEnum):
    """What a quantity depends on. Each level may depend on those before it."""

    CONSTANT = 0
    CHANNEL = 1
    Y = 2
    X = 3


@dataclass(frozen=True, eq=False)
class Atom:
    """A quantity that the arithmetic does not look into. The kind `whole` stands for its argument as one factor."""

    kind: str
    argument: Any
    level: Level
    positive: bool
    serial: int = field(default_factory=lambda: next(_SERIALS))


@cache
def atom(kind: str, argument: Any, level: Level, positive: bool, /) -> Atom:
    return Atom(kind, argument, level, positive)


Exponent: TypeAlias = int | Fraction
Monomial: TypeAlias = frozenset[tuple[Atom, Exponent]]
UNIT: Monomial = frozenset()


class Value:
    def __init__(self, terms: Iterable[tuple[Monomial, Any]] = ()) -> None:
        sums: dict[Monomial, Any] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
        self.terms = {monomial: coefficient for monomial, coefficient in sums.items() if coefficient}

    @staticmethod
    def of(item: "Value | Atom | Monomial | Exponent | fmpq") -> "Value":
        if isinstance(item, Value):
            return item
        if isinstance(item, Atom | frozenset):
            return Value([(frozenset([(item, 1)]) if isinstance(item, Atom) else item, fmpq(1))])
        return Value([(UNIT, fmpq(item.numerator, item.denominator))])

    def __add__(self, other: Any) -> "Value":
        return total([self, Value.of(other)])

    def __sub__(self, other: Any) -> "Value":
        return self + Value.of(other) * -1

    def __mul__(self, other: Any) -> "Value":
        theirs = Value.of(other).terms
        if len(self.terms) * len(theirs) > MOST_PRODUCTS:
            raise Rejected("a product is too large to multiply out")
        return Value((_times(m, n), a * b) for m, a in self.terms.items() for n, b in theirs.items())

    def __pow__(self, exponent: Exponent) -> "Value":
        if is_natural(exponent):
            return math.prod([self] * int(exponent), start=ONE)
        if not self.terms:
            if exponent < 0:
                raise Rejected("it divides by 0")
            return self
        number, positives, rest = self.parts
        raised = _number_power(number, exponent) * _raised(positives, exponent)
        (monomial, sign), *others = rest.terms.items()
        if exponent.denominator == 1 and not others:
            return raised * _raised(monomial, exponent) * Value.of(sign ** int(exponent))
        if not others and sign == 1 and [power for _, power in monomial] in ([], [1]):
            return raised * _raised(monomial, exponent)
        return raised * frozenset([(atom("whole", rest, rest.level, False), exponent)])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))

    @cached_property
    def atoms(self) -> set[Atom]:
        return {item for monomial in self.terms for item, _ in monomial}

    @cached_property
    def level(self) -> Level:
        return max((item.level for item in self.atoms), default=Level.CONSTANT)

    @property
    def number(self) -> Fraction | None:
        value = self.terms.get(UNIT, fmpq(0))
        return None if self.atoms else Fraction(int(value.p), int(value.q))

    @property
    def first_coefficient(self) -> Any:
        return self.terms[
            min(self.terms, key=lambda monomial: sorted((item.serial, power) for item, power in monomial))
        ]

    @cached_property
    def parts(self) -> tuple[Any, Monomial, "Value"]:
        """A positive number, a product of positive atoms and a rest, which positive multiples of a value share."""
        if not self.terms:
            return fmpq(1), UNIT, self
        # Taking out the highest power of σ leaves a rest that stays bounded as the noise grows.
        highest = {item: max(dict(m).get(item, 0) for m in self.terms) for item in self.atoms if item.positive}
        positives = frozenset((item, power) for item, power in highest.items() if power)
        rest = self * _raised(positives, -1)
        number = abs(rest.first_coefficient)
        return number, positives, rest * (1 / number)

    @property
    def signed(self) -> "Value":
        """The value without its positive factors."""
        return self.parts[-1]

    def mapped(self, image: Callable[[Atom], "Value"]) -> "Value":
        """Replace each atom by its image."""
        changed = {item: value for item in self.atoms if (value := image(item)) != Value.of(item)}
        raised = cache(lambda item, power: changed[item] ** power)
        return total(
            math.prod(
                (raised(item, power) for item, power in monomial if item in changed),
                start=Value([(frozenset(pair for pair in monomial if pair[0] not in changed), coefficient)]),
            )
            for monomial, coefficient in self.terms.items()
        )

    def opened(self) -> "Value":
        """Multiply out each whole power of a `whole` atom, and each even power of an absolute value."""
        return total(_opened(monomial) * coefficient for monomial, coefficient in self.terms.items())

    def is_zero(self) -> bool:
        value = self.opened()
        # An atom is younger than those inside it, so clearing the youngest denominator first comes to an end.
        while denominators := [pair for m in value.terms for pair in m if pair[1] < 0 and pair[0].kind in _PERIODS]:
            item, power = max(denominators, key=lambda pair: (pair[0].serial, -pair[1]))
            value = (value * frozenset([(item, -math.floor(power))])).opened()
        return not value.terms


ONE = Value.of(1)
_PERIODS = {"whole": 1, "abs": 2}


def total(values: Iterable[Value]) -> Value:
    return Value(term for value in values for term in value.terms.items())


def is_natural(exponent: Exponent) -> bool:
    return exponent >= 0 and exponent.denominator == 1


def absolute(value: Value) -> Value:
    number, positives, rest = value.parts
    if rest.number is not None:
        return value * rest.number
    return Value.of(atom("abs", _unsigned(rest), rest.level, False)) * positives * Value.of(number)


def exp(value: Value) -> Value:
    def factors() -> Iterator[Value]:
        for monomial, coefficient in value.terms.items():
            term, exponent = Value.of(monomial), Fraction(int(coefficient.p), int(coefficient.q))
            logs = [item for item in term.atoms if item.kind == "log" and term == Value.of(item)]
            yield (logs[0].argument if logs else Value.of(atom("exp", term, term.level, True))) ** exponent

    return math.prod(factors(), start=ONE)


def log(value: Value) -> Value:
    def of_atom(item: Atom) -> Value:
        return item.argument if item.kind == "exp" else whole(item.argument if item.kind == "whole" else Value.of(item))

    def whole(argument: Value) -> Value:
        return Value() if argument == ONE else Value.of(atom("log", argument, argument.level, False))

    number, positives, rest = value.parts
    if rest.number is not None and rest.number <= 0:
        raise Rejected("it takes the logarithm of a number that is not positive")
    terms = [whole(Value.of(prime)) * power for prime, power in _primes(number)]
    return total([*terms, *(of_atom(item) * power for item, power in positives), whole(rest)])


def _unsigned(rest: Value) -> Value:
    """Return the same one of ±rest for both."""
    return rest * Value.of(rest.first_coefficient)


def _opened(monomial: Monomial) -> Value:
    for item, power in monomial:
        if item.kind in _PERIODS and power >= (period := _PERIODS[item.kind]):
            whole_part = power // period * period
            return Value.opened(item.argument**whole_part * _times(monomial, frozenset([(item, -whole_part)])))
    return Value.of(monomial)


def _times(first: Monomial, second: Monomial) -> Monomial:
    if not first or not second:
        return first or second
    powers = dict(first)
    for item, power in second:
        powers[item] = powers.get(item, 0) + power
    return frozenset(pair for pair in powers.items() if pair[1])


def _raised(monomial: Monomial, exponent: Exponent) -> Monomial:
    return frozenset((item, power * exponent) for item, power in monomial)


def _number_power(number: Any, exponent: Exponent) -> Value:
    if exponent.denominator == 1:
        return Value.of(number ** int(exponent))
    roots = ((atom("whole", Value.of(p), Level.CONSTANT, True), power * exponent) for p, power in _primes(number))
    return Value.of(frozenset(roots))


def _primes(number: Any) -> Iterator[tuple[int, int]]:
    for part, sign in ((number.p, 1), (number.q, -1)):
        factors = part.factor() if part.bit_length() <= MOST_FACTORED_BITS else [(fmpz(part), 1)]
        yield from ((int(prime), sign * int(power)) for prime, power in factors)
