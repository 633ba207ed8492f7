"""Enclosing a definite integral that has no symbols. Its integrand may change sign, jump or have poles."""

import heapq
import itertools
from typing import NamedTuple

import sympy as sp
from flint import acb, arb

from ..precision import working
from ..quadrature.arithmetic import Points
from ..quadrature.cells import BoundedPanel, Cell, Tail, cover
from ..quadrature.ends import Far, over
from ..quadrature.formula import X, translate
from ..quadrature.gauss import choose_rule, weighted_nodes
from ..quadrature.integrate import place
from ..quadrature.intervals import INFINITY, ZERO
from ..quadrature.pieces import Piece, smooth_pieces
from .program import Program, Unsettled, value_of
from .waves import CORNERS, Wave, waves

BITS = 128
AIM = 2.0**-34
ROUGH = 2.0**-6
"""The accuracy for an integral that only bounds an error."""
LOOSEST = 2.0**-20
"""An enclosure that is wider than this share of the integral of |f| is too weak to confirm anything."""
MOST_CELLS = 1500
MOST_NODES = 80
"""A longer rule only means that a steep cell's tolerance was guessed too low, and its nodes take seconds to find."""
MOST_EVALUATIONS = 30_000
DEEPEST_TAIL = 16
TIMES_BY_PARTS = 6
RADIANS_BEFORE_TAIL = 96
"""By then six integrations by parts leave about 5!/96⁶ = 2e-10 of a tail like sin(t)/t."""


class NoValue(Unsettled):
    """One part is proved to be ∞ and another to be −∞."""


class Total(NamedTuple):
    """An enclosure, which is ±∞ if it is proved to diverge that way, and roughly the total of the absolute values."""

    value: acb
    size: arb

    def plus(self, other: "Total") -> "Total":
        value = self.value + other.value
        if value.real.is_nan():
            raise NoValue("it diverges both upward and downward")
        return Total(value, self.size + other.size)

    def times(self, factor: acb | int) -> "Total":
        factor = acb(factor)
        if self.value.is_finite():
            return Total(self.value * factor, self.size * abs(factor))
        if not factor.imag.is_zero() or factor.contains(0):
            raise Unsettled("it diverges")
        return Total(self.value if factor.real > 0 else -self.value, self.size)

    @property
    def is_tight(self) -> bool:
        return bool(self.value.rad() <= self.size * LOOSEST) or is_infinite(self.value)


NOTHING = Total(acb(0), ZERO)


def is_infinite(value: acb) -> bool:
    return bool(abs(value.real) == INFINITY)


def integral(integrand: sp.Expr, variable: sp.Symbol, lower: sp.Expr, upper: sp.Expr) -> Total:
    """Enclose an integral along the real line, or raise Unsettled."""
    if not (lower.is_extended_real and upper.is_extended_real):
        raise Unsettled("its limits are not real")
    if lower == upper or integrand == 0:
        return NOTHING
    if lower > upper:
        return integral(integrand, variable, upper, lower).times(-1)
    with working(BITS):
        if lower.is_finite and upper.is_finite:
            total = _proper(integrand, variable, lower, upper)
        else:
            total = _oscillating(integrand, variable, lower, upper)
        total = total or _improper(integrand, variable, lower, upper, AIM)
        if not total.is_tight:
            raise Unsettled("quadrature does not settle")
        return total


def bound_beyond(formula: sp.Expr, variable: sp.Symbol, start: sp.Expr) -> arb:
    """Bound the integral of a formula's absolute value from `start` to ∞."""
    terms = sp.Add.make_args(formula)
    total = _improper(sp.Add(*(sp.Abs(term, evaluate=False) for term in terms)), variable, start, sp.oo, ROUGH)
    return total.value.real.upper()


def require_decay(amplitude: sp.Expr, variable: sp.Symbol, start: sp.Expr) -> None:
    """An amplitude is monotone in the end, so it tends to 0 if its ratio to the variable is integrable."""
    if not bound_beyond(amplitude / variable, variable, start).is_finite():
        raise Unsettled("it oscillates without settling")


def _proper(integrand: sp.Expr, variable: sp.Symbol, lower: sp.Expr, upper: sp.Expr) -> Total | None:
    """Use FLINT's integrator, which is quick and knows special functions, but needs a bounded integrand."""
    # Its error bound continues |f| as ±f, which is right only for a real f.
    for corner in integrand.atoms(*CORNERS):
        if corner.has(sp.I) or any(power.base.is_negative for power in corner.atoms(sp.Pow)):
            return None
    program, start, end = Program(integrand, [variable]), value_of(lower), value_of(upper)
    heights = [program(start + (end - start) * index / 13) for index in range(14)]
    if not all(height.is_finite() for height in heights):
        return None
    size = sum(height.abs_upper() for height in heights) * (end - start).abs_upper() / len(heights)
    value = acb.integral(
        lambda x, analytic: program(x, analytic=analytic),
        start,
        end,
        rel_tol=AIM,
        abs_tol=size * AIM,
        eval_limit=MOST_EVALUATIONS,
    )
    total = Total(value, max(size.upper(), value.abs_lower()))
    return total if value.is_finite() and total.is_tight else None


def _oscillating(integrand: sp.Expr, variable: sp.Symbol, lower: sp.Expr, upper: sp.Expr) -> Total | None:
    """Integrate waves that die out too slowly for quadrature to follow them."""
    dies_quickly = any(call.has(variable) and not call.has(sp.I) for call in integrand.atoms(sp.exp))
    parts = None if dies_quickly else waves(integrand, variable)
    if not parts or not any(wave.frequency for wave in parts):
        return None
    if lower.is_infinite:
        turn = upper if upper.is_finite else sp.S.Zero
        mirrored = integral(integrand.xreplace({variable: -variable}), variable, -turn, sp.oo)
        return mirrored.plus(integral(integrand, variable, turn, upper))
    slowest = min(abs(wave.frequency) for wave in parts if wave.frequency)
    start = sp.ceiling(max(lower, 0) + RADIANS_BEFORE_TAIL / slowest)
    total = integral(integrand, variable, lower, start)
    for wave in parts:
        total = total.plus(_wave_beyond(wave, variable, start).times(value_of(wave.coefficient)))
    return total


def _wave_beyond(wave: Wave, variable: sp.Symbol, start: sp.Expr) -> Total:
    amplitude = wave.amplitude
    if not wave.frequency:
        return integral(amplitude, variable, start, sp.oo)
    require_decay(amplitude, variable, start)
    rate, value = value_of(-sp.I * wave.frequency), acb(0)
    for times in range(1, TIMES_BY_PARTS + 1):
        value += Program(amplitude, [variable])(value_of(start)) / rate**times
        amplitude = amplitude.diff(variable)
    error = arb(0, bound_beyond(amplitude, variable, start) / abs(rate) ** TIMES_BY_PARTS)
    return Total(value * (-rate * value_of(start)).exp() + acb(error, error), ZERO)


def _improper(integrand: sp.Expr, variable: sp.Symbol, lower: sp.Expr, upper: sp.Expr, aim: float) -> Total:
    if integrand.has(sp.I):
        real = sp.Dummy(real=True, positive=lower.is_nonnegative or None)
        parts = integrand.xreplace({variable: real}).as_real_imag()
        if not sp.Tuple(*parts).has(sp.I, sp.re, sp.im):
            first, second = (_improper(part, real, lower, upper, aim) for part in parts)
            return first.plus(second.times(acb(0, 1)))
    try:
        pieces = smooth_pieces(Piece(translate(integrand, variable), lower, upper))
        with working(BITS + max((piece.spare_bits for piece in pieces), default=0), 1):
            return _over_cells([cell for piece in pieces for cell in cover(piece)], aim)
    except Unsettled:
        raise
    except (ValueError, TypeError) as error:
        raise Unsettled("its integrand is beyond ball arithmetic at a singular or infinite end") from error


def _over_cells(cells: list[Cell], aim: float) -> Total:
    """Take the cell with the largest bound first, so that no peak can hide."""
    total, count = NOTHING, itertools.count()
    queue: list[tuple[arb, int, Cell]] = []
    while cells or queue:
        for cell in cells:
            if (index := next(count)) > MOST_CELLS or (isinstance(cell, Tail) and cell.depth > DEEPEST_TAIL):
                raise Unsettled(f"quadrature does not settle near {place(cell)}")
            heapq.heappush(queue, (-abs(cell.mass).high, -index, cell))
        cell = heapq.heappop(queue)[-1]
        share = _share(cell, total.size * aim, aim)
        total, cells = (total.plus(share), []) if share else (total, cell.split())
    return total


def _share(cell: Cell, tolerance: arb, aim: float) -> Total | None:
    """Return a cell's part of the integral, or None if it must be split."""
    bound = abs(cell.mass).high
    if cell.sliver and not bound.is_finite():
        raise Unsettled(f"its integrand is unbounded near {place(cell)}")
    if cell.sliver or (bound <= tolerance and cell.surely_real):
        return Total(acb(arb(0, bound)), ZERO)
    if isinstance(cell, Tail) and not bound.is_finite() and (sign := _divergence(cell)):
        return Total(acb(sign * INFINITY), ZERO)
    if not isinstance(cell, BoundedPanel):
        return None
    if not cell.ranges.possibly_real:
        raise Unsettled(f"its integrand is not real near {place(cell)}")
    # The guess only sets a tolerance, and no bound rests on it. It is off centre, where an odd integrand is not 0.
    guess = Points(cell.middle + cell.half / 7)(cell.formula) * cell.half
    tolerance = max(tolerance.upper(), guess.abs_upper() * aim if guess.is_finite() else ZERO)
    rule = choose_rule(cell, None, tolerance, 0) if bound.is_finite() and tolerance > 0 else None
    if rule is None or rule.nodes > MOST_NODES:
        return None
    _, weights = weighted_nodes(cell, None, rule.nodes)
    return Total(acb(weights.sum() + arb(0, rule.error)), abs(weights).sum().mid())


def _divergence(tail: Tail) -> int:
    """Return the integrand's sign if, in the tail's variable t, it stays above a multiple of 1/t, and otherwise 0."""
    far, end = Far(tail.start), tail.end
    sign = far(end.factor).sign
    is_large = far.whole(end.exponent).low > -INFINITY or far.whole(over(end.exponent, sp.log(X))).low >= -1
    return int(sign) if is_large and far.surely_real else 0
