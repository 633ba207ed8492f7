"""Raising the working precision until every value is as tight as promised."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import mul

import sympy as sp
from flint import arb

from .enclosure import SPARE_BITS, CertificationError, Enclosure, bits_for
from .precision import ball, working

MOST_BITS = 2**18
# How far to look for the digits of a value that may be zero: past float64's range even where digits are costly.
ZERO_DIGITS = 330
CHEAP_ZERO_DIGITS = 3000


def refine(
    compute: Callable[[], list[arb]],
    *,
    digits: int,
    terms: int,
    units: Callable[[], Sequence[arb]],
    zero_digits: int = ZERO_DIGITS,
    undefined: str | None = None,
) -> list[Enclosure]:
    """Enclose `compute()` with radii within 10^-digits of each value.

    A value that is still not told from zero at 10^-(digits + zero_digits) of its unit is returned as it is.
    If a value may not exist, `undefined` is the message for one that is still not finite at that precision.
    """
    bits, settled = bits_for(digits) + 32 + 3 * terms, None
    try:
        while bits <= MOST_BITS:
            with working(bits, terms):
                values = compute()
                pairs = list(zip(values, units(), strict=True))
                missing = max(_missing_bits(*pair, digits, bits, zero_digits) for pair in pairs)
                if missing <= 0 or all(_missing_bits(*pair, digits, bits, 0) <= 0 for pair in pairs):
                    settled = [Enclosure.around(value, digits) for value in values]
                    if missing <= 0:
                        return settled
            if undefined and bits > bits_for(digits + zero_digits) * 4 and not all(map(arb.is_finite, values)):
                raise CertificationError(undefined)
            bits += missing + 24
        raise CertificationError(
            f"{digits} digits are not certain at {MOST_BITS:,} bits of working precision, because too much cancels; "
            "ask for a lower order, or a y nearer to the prior"
        )
    except CertificationError:
        # Only the search for the digits of a possible zero ran out, and the promise is kept without them.
        if settled is None:
            raise
        return settled


def powers(base: sp.Expr, count: int) -> Callable[[], list[arb]]:
    """Return the units σ, σ², … of the first `count` cumulants or moments."""
    return lambda: list(accumulate([ball(base)] * count, mul))


def _missing_bits(value: arb, unit: arb, digits: int, bits: int, zero_digits: int) -> int:
    """Estimate how much more precision a value needs. The answer is positive unless the value is tight."""
    if not value.is_finite():
        return bits
    if (accuracy := value.rel_accuracy_bits()) > 0:
        return min(bits, bits_for(digits) + SPARE_BITS - int(accuracy))
    if not (value.contains(0) and unit > 0):
        return bits
    # The accuracy that the unit would have with this radius.
    accuracy = arb(unit.lower(), value.rad()).rel_accuracy_bits()
    missing = bits_for(digits + zero_digits) + SPARE_BITS - int(accuracy)
    # An exponential whose exponent is not yet resolved is tiny and holds 0, but more precision tells it from 0.
    return min(bits, max(missing, bits_for(min(zero_digits, ZERO_DIGITS)) - bits))
