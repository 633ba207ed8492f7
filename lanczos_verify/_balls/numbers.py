"""Users' numbers as exact SymPy values."""

import numbers
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath
import sympy as sp

from estimators import limits

Number: TypeAlias = int | float | Fraction | Decimal | str | sp.Expr | mpmath.mpf


def exact(name: str, value: object, *, infinite: bool = False) -> sp.Expr:
    """Return a real number without rounding it. A float means its binary value, and a string its decimal one."""
    number = _convert(name, value)
    if number.is_Rational or (infinite and number in (sp.oo, -sp.oo)):
        return number
    if number.has(sp.nan, sp.zoo) or number.is_real is False:
        raise ValueError(f"{name} is {value}; it must be a finite real number")
    return number


def positive(name: str, value: object) -> sp.Expr:
    number = exact(name, value)
    if number.is_positive is False:
        raise ValueError(f"{name} is {value}; it must be positive")
    return number


def interval(lower: object, upper: object, *, infinite: bool = False) -> tuple[sp.Expr, sp.Expr]:
    start, end = exact("lower", lower, infinite=infinite), exact("upper", upper, infinite=infinite)
    if start == end or (end - start).is_extended_positive is False:
        raise ValueError(f"lower is {lower} and upper is {upper}; lower must be the smaller")
    return start, end


def listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | dict | set) or not isinstance(values, Iterable):
        raise TypeError(f"{name} is {values!r}; pass a list")
    items = list(values)
    if not items:
        raise ValueError(f"{name} is empty; pass at least one")
    if len(items) > limits.GRID:
        raise ValueError(f"{name} has {len(items):,} entries, past the limit of {limits.GRID:,}; pass fewer")
    return items


def is_several(values: object) -> bool:
    return isinstance(values, Iterable) and not isinstance(values, str)


def one_or_more(name: str, values: object) -> list[Any]:
    return listed(name, values) if is_several(values) else [values]


def probabilities(weights: Iterable[Number] | None, count: int) -> tuple[sp.Expr, ...]:
    """Return `count` weights scaled to sum to 1, which are equal if none are given."""
    if weights is None:
        return (sp.Rational(1, count),) * count
    values = [exact(f"weights[{index}]", weight) for index, weight in enumerate(listed("weights", weights))]
    if len(values) != count:
        raise ValueError(f"there are {len(values)} weights for {count} components; pass one for each")
    for index, value in enumerate(values):
        if value.is_negative:
            raise ValueError(f"weights[{index}] is {literal(value)}; a weight must be zero or more")
    total = sp.Add(*values)
    if total.is_zero:
        raise ValueError("the weights are all 0; at least one must be positive")
    return tuple(value / total for value in values)


def literal(value: object) -> str:
    """Return short Python source that `exact` reads back as the same value."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, sp.Rational):
        forms = [str(value) if value.is_Integer else repr(str(value))]
        if abs(value) < 1e308 and sp.Rational(float(value)) == value:
            forms.append(repr(float(value)))
        return min(reversed(forms), key=len)
    return repr(value)


def _convert(name: str, value: Any) -> sp.Expr:
    if isinstance(value, sp.Expr):
        floats = value.atoms(sp.Float) if not value.is_Rational else ()
        return value.xreplace({number: sp.Rational(number) for number in floats}) if floats else value
    if isinstance(value, str | Decimal):
        return _from_text(name, str(value))
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} is {value!r}; pass one real number: an int, float, Fraction, decimal string or SymPy")
    if isinstance(value, numbers.Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if hasattr(value, "_mpf_"):
        if abs(value._mpf_[2] + value._mpf_[3]) > 4 * limits.DIGITS:
            raise _exponent_too_large(name, value)
        return _convert(name, sp.Float(value, precision=max(value._mpf_[3], 1)))
    try:
        return sp.Rational.from_coprime_ints(*value.as_integer_ratio())  # type: ignore[attr-defined]
    except (OverflowError, ValueError):
        return sp.Float(float(value))


def _from_text(name: str, text: str) -> sp.Expr:
    try:
        top, slash, bottom = text.partition("/")
        parts = Decimal(top), Decimal(bottom if slash else 1)
        if not parts[0].is_finite() and not slash:
            return sp.Float(float(top))
        if all(abs(part.adjusted()) <= limits.DIGITS for part in parts):
            return sp.Rational(Fraction(parts[0]) / Fraction(parts[1]))
    except (InvalidOperation, ValueError, ArithmeticError):
        raise ValueError(f"{name} is {text!r}, which is not a number; write it like 2, -0.25, 1e-8 or 1/3") from None
    raise _exponent_too_large(name, text)


def _exponent_too_large(name: str, value: object) -> ValueError:
    return ValueError(f"{name} is {value}, whose exponent is past the limit of {limits.DIGITS:,}; change the units")
