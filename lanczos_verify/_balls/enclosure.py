"""What a certified function returns, and what it raises when it cannot."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NoReturn, Self
from uuid import UUID, uuid4

import mpmath
import sympy as sp
from flint import arb
from mpmath.libmp import MPZ

from .numbers import Number, exact
from .precision import ball, power, working

# These keep a value that is rounded to its digits within one unit of the last.
SPARE_BITS = 4
_PRECISION_AND_STYLE = re.compile(r"\.(\d+)([a-zA-Z%]?)$")


class CertificationError(ValueError):
    """The digits asked for could not be proved. The message says why."""


def _arithmetic(operation: Callable[[arb, arb], arb], *, reflected: bool = False) -> Callable[..., "Enclosure"]:
    def method(self: "Enclosure", other: object) -> Any:
        if not _is_number(other):
            return NotImplemented
        return _applied(operation, *((other, self) if reflected else (self, other)))

    return method


def _comparison(relation: Callable[[int, int], bool]) -> Callable[..., bool]:
    def method(self: "Enclosure", other: object) -> Any:
        if not _is_number(other):
            return NotImplemented
        outcomes = {relation(sign, 0) for sign in self._signs_of_difference(other)}
        if len(outcomes) > 1:
            raise CertificationError(
                f"{self!r} and {other!r} overlap, so their comparison is not certain; "
                "ask for more digits, or test `value in enclosure`"
            )
        return outcomes.pop()

    return method


@dataclass(frozen=True, repr=False, eq=False)
class Enclosure:
    """A number known to lie in an interval: |value − mid| ≤ radius.

    Arithmetic gives another enclosure, whose `digits` are those that survive. A comparison is true or false only
    when it is certain, and otherwise raises CertificationError. `mid` and `radius` are exact binary numbers, and
    nothing here depends on mpmath's precision.

    >>> third = Enclosure.around(arb("0.333333333333 +/- 1e-12"), digits=10)
    >>> f"{1 - third:.4f}", third < 0.5, "1/3" in third
    ('0.6667', True, True)
    """

    mid: mpmath.mpf
    radius: mpmath.mpf
    digits: int
    # Equal intervals may hold different numbers, but a copy or a pickle holds the same one.
    _identity: UUID = field(default_factory=uuid4, init=False)

    @classmethod
    def around(cls, value: arb, digits: int) -> Self:
        return cls(_to_mpf(value.mid()), _to_mpf(value.rad()), digits)

    def ball(self) -> arb:
        """Return the interval as python-flint's ball."""
        with working(self._bits):
            return arb(self.mid, self.radius)

    @property
    def lower(self) -> mpmath.mpf:
        return mpmath.fsub(self.mid, self.radius, prec=self._bits, rounding="f")

    @property
    def upper(self) -> mpmath.mpf:
        return mpmath.fadd(self.mid, self.radius, prec=self._bits, rounding="c")

    def decimal(self, digits: int | None = None) -> tuple[str, str]:
        """Return the value rounded to the digits certified, or to fewer, and a bound on that decimal's error."""
        digits = max(min(digits or self.digits, self.digits), 1)
        with working(self._bits + 64):
            value = self.ball()
            text = "0" if value.contains(0) else arb(self.mid).str(digits, radius=False)
            # A sixteenth more covers rounding the bound itself to two digits.
            error = arb(0, abs(value - arb(text)) * 17 / 16).rad()
        return text, mpmath.nstr(_to_mpf(error), 2, min_fixed=0, max_fixed=0) if error > 0 else "0"

    def overlaps(self, other: "Enclosure | Number") -> bool:
        """Whether the two may be the same number."""
        return 0 in self._signs_of_difference(other)

    def __contains__(self, other: "Enclosure | Number") -> bool:
        low, high = self._ends(other)
        return bool(self.lower <= low and high <= self.upper)

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, reflected=True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, reflected=True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, reflected=True)
    __pow__, __rpow__ = _arithmetic(power), _arithmetic(power, reflected=True)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)

    def __neg__(self) -> "Enclosure":
        return Enclosure(mpmath.fneg(self.mid, exact=True), self.radius, self.digits)

    def __pos__(self) -> "Enclosure":
        return self

    def __abs__(self) -> "Enclosure":
        if self.lower < 0 < self.upper:
            half = mpmath.ldexp(max(self.upper, (-self).upper), -1)
            return Enclosure(half, half, self.digits)
        return -self if self.mid < 0 else self

    def exp(self) -> "Enclosure":
        return _applied(arb.exp, self)

    def log(self) -> "Enclosure":
        return _applied(arb.log, self)

    def sqrt(self) -> "Enclosure":
        return _applied(arb.sqrt, self)

    def __bool__(self) -> bool:
        return self != 0

    def __hash__(self) -> int:
        return hash(self._identity if self.radius else self.mid)

    def __float__(self) -> float:
        return 0.0 if self.lower <= 0 <= self.upper else mpmath.libmp.to_float(self.mid._mpf_, rnd="n")

    def _sympy_(self) -> NoReturn:
        # Left alone, SymPy would go through `float`. Refusing also hands its operators over to those above.
        raise sp.SympifyError(self, TypeError("SymPy would lose the error bound; pass sympy.Float(str(e), e.digits)"))

    def __format__(self, spec: str) -> str:
        """Format as a Decimal would, and refuse to print a digit that is not known."""
        asked = _PRECISION_AND_STYLE.search(spec)
        if asked is None:
            return format(Decimal(self.decimal()[0]) if spec.endswith(tuple("eEfFgG%")) else str(self), spec)
        places, style = int(asked[1]), asked[2].lower()
        with working(self._bits + 64):
            is_zero = self.lower <= 0 <= self.upper
            value = Decimal(0 if is_zero else arb(self.mid).str(self._bits, radius=False))
            last = {"f": 0, "%": -2, "e": value.adjusted()}.get(style, value.adjusted() + 1) - places
            if not arb(self.radius) * (4 if is_zero else 2) <= arb(10) ** last:
                raise CertificationError(f"the format {spec!r} shows more digits than {self!r} has; ask for more")
        # Decimal would print 0 with an exponent that depends on the places.
        return format(0.0 if is_zero else value, spec)

    def __str__(self) -> str:
        return self.decimal()[0] if self.digits else repr(self)

    def __repr__(self) -> str:
        return "[{} ± {}]".format(*self.decimal())

    @property
    def _bits(self) -> int:
        return int(max(self.mid.bc, bits_for(self.digits))) + 64

    def _ends(self, other: object) -> tuple[mpmath.mpf, mpmath.mpf]:
        """Return bounds for another number, much closer together than this enclosure's."""
        if isinstance(other, Enclosure):
            return other.lower, other.upper
        if isinstance(other, mpmath.mpf):
            return other, other
        number = exact("value", other, infinite=True)
        if number.is_infinite:
            return self._ends(mpmath.mpf(float(number)))
        with working(2 * self._bits + (number.p.bit_length() + number.q.bit_length() if number.is_Rational else 0)):
            point = ball(number)
            if not point.is_finite():
                raise ValueError(f"value is {other}; it must be a real number")
            return _to_mpf(point.lower()), _to_mpf(point.upper())

    def _signs_of_difference(self, other: object) -> range:
        """Return the signs that self − other may have."""
        if isinstance(other, Enclosure) and other._identity == self._identity:
            return range(1)
        low, high = self._ends(other)
        least, greatest = ((a > b) - (a < b) for a, b in ((self.lower, high), (self.upper, low)))
        return range(least, greatest + 1)


def bits_for(digits: int) -> int:
    return math.ceil(digits * math.log2(10))


def _is_number(value: object) -> bool:
    try:
        return isinstance(value, Enclosure | mpmath.mpf) or not exact("value", value, infinite=True).free_symbols
    except (TypeError, ValueError):
        return False


def _applied(function: Callable[..., arb], *operands: object) -> Enclosure:
    enclosures = [operand for operand in operands if isinstance(operand, Enclosure)]
    with working(max(enclosure._bits for enclosure in enclosures)):
        value = function(*map(_as_ball, operands))
    if not value.is_finite():
        raise CertificationError(f"{function.__name__} of {', '.join(map(repr, operands))} may not be a real number")
    surviving = max(int((value.rel_accuracy_bits() - SPARE_BITS) * math.log10(2)), 0)
    return Enclosure.around(value, min(surviving, max(enclosure.digits for enclosure in enclosures)))


def _as_ball(number: object) -> arb:
    if isinstance(number, Enclosure):
        return number.ball()
    return arb(number) if isinstance(number, mpmath.mpf) else ball(exact("value", number))


def _to_mpf(point: arb) -> mpmath.mpf:
    # The constructor would round to mpmath's current precision. FLINT's mantissa is odd or 0, as mpmath's must be.
    mantissa, exponent = point.man_exp()
    size = abs(int(mantissa))
    return mpmath.mp.make_mpf((int(mantissa < 0), MPZ(size), int(exponent), size.bit_length()))
