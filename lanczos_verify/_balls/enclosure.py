"""What a certified function returns, and what it raises when it cannot."""

import math
from dataclasses import dataclass
from typing import Self

import mpmath
from flint import arb
from mpmath.libmp import MPZ

from .numbers import Number, exact
from .precision import ball, working


class CertificationError(ValueError):
    """The digits asked for could not be proved. The message says why."""


@dataclass(frozen=True, repr=False)
class Enclosure:
    """An interval that contains the true value: |value − mid| ≤ radius.

    `mid` and `radius` are exact binary numbers, whatever mpmath's precision is. Arithmetic on them is rounded to
    that precision, but `lower`, `upper` and `value in enclosure` do not depend on it.
    """

    mid: mpmath.mpf
    radius: mpmath.mpf
    digits: int

    @classmethod
    def around(cls, value: arb, digits: int) -> Self:
        return cls(_to_mpf(value.mid()), _to_mpf(value.rad()), digits)

    @property
    def lower(self) -> mpmath.mpf:
        return mpmath.fsub(self.mid, self.radius, prec=self._bits, rounding="f")

    @property
    def upper(self) -> mpmath.mpf:
        return mpmath.fadd(self.mid, self.radius, prec=self._bits, rounding="c")

    def decimal(self, digits: int | None = None) -> tuple[str, str]:
        """Return the value rounded to the digits certified, or to fewer, and a bound on that decimal's error."""
        digits = min(digits or self.digits, self.digits)
        with working(self._bits + 64):
            value = arb(self.mid, self.radius)
            text = "0" if value.contains(0) else arb(self.mid).str(digits, radius=False)
            # A sixteenth more covers rounding the bound itself to two digits.
            error = arb(0, abs(value - arb(text)) * 17 / 16).rad()
        return text, mpmath.nstr(_to_mpf(error), 2, min_fixed=0, max_fixed=0) if error > 0 else "0"

    def __contains__(self, value: Number) -> bool:
        if isinstance(value, mpmath.mpf):
            return bool(self.lower <= value <= self.upper)
        with working(2 * self._bits):
            point = ball(exact("value", value))
            return bool(arb(self.lower) <= point <= arb(self.upper))

    def __float__(self) -> float:
        return 0.0 if self.lower <= 0 <= self.upper else mpmath.libmp.to_float(self.mid._mpf_, rnd="n")

    def __str__(self) -> str:
        return self.decimal()[0]

    def __repr__(self) -> str:
        return "[{} ± {}]".format(*self.decimal())

    @property
    def _bits(self) -> int:
        return int(max(self.mid.bc, bits_for(self.digits))) + 64


def bits_for(digits: int) -> int:
    return math.ceil(digits * math.log2(10))


def _to_mpf(point: arb) -> mpmath.mpf:
    # The constructor would round to mpmath's current precision. FLINT's mantissa is odd or 0, as mpmath's must be.
    mantissa, exponent = point.man_exp()
    size = abs(int(mantissa))
    return mpmath.mp.make_mpf((int(mantissa < 0), MPZ(size), int(exponent), size.bit_length()))
