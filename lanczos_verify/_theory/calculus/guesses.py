"""Every way that we have of guessing an integral or a sum, cheapest first."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ..time_limit import OutOfTime, attempt
from .cutting import Piece, cut, cut_at, period, roots, tests_in
from .forms import Conditional, added, closed_form, convergent_branch, general_form


def guesses(pieces: Sequence[Piece], variable: sp.Symbol) -> Iterator[Conditional]:
    """Yield closed forms for the total over the pieces. Any of them may be wrong."""

    @cache
    def parts() -> list[Piece]:
        return [part for piece in pieces for part in cut(piece, variable)]

    @cache
    def general() -> Conditional | None:
        return general_form(parts(), variable)

    ways: list[Callable[[], Conditional | None]] = [lambda: closed_form(parts(), variable)]
    if not variable.is_integer:
        clear = cache(lambda: _clear_of_poles(parts(), variable))
        ways += [
            *(partial(_across_poles, clear, general, beyond) for beyond in (sp.oo, -sp.oo, None)),
            lambda: added([_by_periods(piece, variable) for piece in pieces]),
            general,
            lambda: _by_half_turns(parts(), variable),
        ]
    ways.append(lambda: added([_as_given(piece, variable) for piece in pieces]))
    for way in ways:
        try:
            guess = attempt(way)
        except OutOfTime:
            raise
        except Exception:  # SymPy gives up by raising errors of many kinds.
            continue
        if guess is not None:
            yield guess


def _as_given(piece: Piece, variable: sp.Symbol) -> Conditional:
    operation = sp.summation if variable.is_integer else sp.integrate
    return convergent_branch(operation(piece.formula, (variable, piece.lower, piece.upper)))


def _clear_of_poles(parts: Sequence[Piece], variable: sp.Symbol) -> sp.Basic:
    """Return the condition that no denominator vanishes inside a piece, which SymPy's integrator does not check."""
    return sp.And(
        *(
            (pole < part.lower) | (pole > part.upper)
            for part in parts
            for power in part.formula.atoms(sp.Pow)
            if (power.exp + 1).is_nonpositive and power.base.has(variable) and power.base.is_polynomial(variable)
            for pole in roots(power.base, variable, part)
            if pole.is_real and pole not in (part.lower, part.upper)
        )
    )


def _across_poles(
    clear: Callable[[], sp.Basic], general: Callable[[], Conditional | None], beyond: sp.Expr | None
) -> Conditional | None:
    """Guess that the total is `beyond`, or has no value, where a pole is in the way."""
    if clear() == sp.true:
        return None
    if clear() == sp.false:
        return None if beyond is None else Conditional(beyond)
    if (guess := general()) is None:
        return None
    if beyond is None:
        return Conditional(guess.value, guess.conditions | {clear()})
    return Conditional(sp.Piecewise((guess.value, clear()), (beyond, True)), guess.conditions)


def _by_periods(piece: Piece, variable: sp.Symbol) -> Conditional | None:
    """Where corners repeat without end, integrate over one period and sum over the periods."""
    if (piece.upper - piece.lower).is_comparable and (piece.upper - piece.lower).is_finite:
        return None
    lengths = {period(test.lhs - test.rhs, variable) for test in tests_in(piece.formula, variable)}
    if len(lengths) != 1 or not (length := lengths.pop()):
        return None
    lower, upper, formula = piece
    if lower == -sp.oo:
        turn = sp.S.Zero if upper == sp.oo else upper
        sides = [Piece(-turn, sp.oo, formula.subs(variable, -variable)), Piece(turn, upper, formula)]
        return added([_by_periods(side, variable) for side in sides if side.lower != side.upper])
    count, offset = sp.Dummy(integer=True, nonnegative=True), sp.Dummy(positive=True)
    shifted = sp.expand(formula.subs(variable, lower + count * length + offset), power_exp=True, trig=False)
    parts = cut(Piece(sp.S.Zero, length, shifted), offset)
    one = closed_form(parts, offset) or general_form(parts, offset)
    return None if one is None else closed_form([Piece(sp.S.Zero, (upper - lower) / length - 1, one.value)], count)


def _by_half_turns(parts: Sequence[Piece], variable: sp.Symbol) -> Conditional | None:
    """SymPy integrates through tan(t/2), and may miss its jumps. Between two of them there is none to miss."""
    angles = [wave.args[0] for part in parts for wave in part.formula.atoms(TrigonometricFunction)]
    if not (angles := [angle for angle in angles if angle.has(variable)]):
        return None
    halves = [
        half
        for part in parts
        for half in cut_at(part, {root for angle in angles for root in roots(sp.sin(angle), variable, part)})
    ]
    return added([_between_jumps(half, variable) for half in halves])


def _between_jumps(piece: Piece, variable: sp.Symbol) -> Conditional:
    antiderivative = sp.integrate(piece.formula, variable).replace(sp.floor, lambda _: sp.S.Zero)
    ends = sp.limit(antiderivative, variable, piece.upper, "-"), sp.limit(antiderivative, variable, piece.lower, "+")
    return convergent_branch(ends[0] - ends[1])
