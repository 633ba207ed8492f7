"""Watching a formula approach a limit. This can expose a wrong limit, and cannot prove a right one."""

import sympy as sp
from flint import acb, arb

from ..precision import working
from .integrals import is_infinite
from .program import Program, Unsettled, value_of

NEARNESS = (2048, 256, 32, 4)
"""The distances tried are 2 to minus these powers. The nearest two at which the formula has values decide."""
SHRINKING, GROWING = 3, 1.2
"""Between two distances, the error of 1/log x falls to an eighth, and log log x grows by two fifths."""


def approaches(formula: sp.Expr, variable: sp.Symbol, target: sp.Expr, from_above: bool, claimed: acb) -> bool:
    """Say whether the values close in on the limit that is claimed, which may be ±∞."""
    program, rounds = Program(formula, [variable]), []
    for power in NEARNESS:
        # Enough precision for several orders to cancel.
        with working(8 * power + 128):
            # Whole numbers of both parities, which are in step with no period.
            sizes = [acb(2**power * 3 // 7 + offset) for offset in (3, 4, 8)]
            if target.is_infinite:
                places = [size if target.is_extended_positive else -size for size in sizes]
            else:
                places = [value_of(target) + (1 if from_above else -1) / size for size in sizes]
            values = [program(place) for place in places]
            if all(value.is_finite() and value.rad() < (1 + abs(value.mid())) * 2.0**-64 for value in values):
                rounds.append(values)
            if len(rounds) == 2:
                return _closes_in(rounds[0], rounds[1], claimed)
    raise Unsettled("ball arithmetic cannot follow it toward the limit")


def _closes_in(near: list[acb], far: list[acb], claimed: acb) -> bool:
    if is_infinite(claimed):
        sign = arb(1 if claimed.real > 0 else -1)
        return all(sign * value.real > GROWING * abs(earlier) for value, earlier in zip(near, far, strict=True))
    earlier_error = max((value - claimed).abs_upper() for value in far)
    return all(SHRINKING * (value - claimed).abs_lower() <= earlier_error for value in near)
