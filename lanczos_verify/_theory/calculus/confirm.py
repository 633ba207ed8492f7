"""The one place where a guess at an integral, a sum, a product or a limit becomes an answer.

A guess is compared with ball arithmetic on the original problem, at trial values of the symbols. Where the two
disagree, or the comparison cannot be made, there is no answer.
"""

import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, partial, reduce

import sympy as sp
from flint import acb, arb
from sympy.core.relational import Relational

from ..._balls.direct.integrals import NOTHING, NoValue, Total, integral, is_infinite
from ..._balls.direct.limits import approaches
from ..._balls.direct.program import Program, Unsettled, value_of
from ..._balls.direct.signs import positive_between
from ..._balls.direct.sums import product, summation
from ..._balls.precision import working
from ..notation import named, rounded
from ..time_limit import attempt
from .cutting import Piece
from .forms import UNEVALUATED, Conditional
from .guesses import guesses
from .trials import Point, switches, trial_points

PRECISIONS = (128, 1024, 8192)
"""A closed form may cancel, so its precision rises until it is known to this many bits:"""
ENOUGH_BITS = 48


class Unconfirmed(ValueError):
    """No closed form was confirmed. The message says why."""


class Wrong(Unconfirmed):
    """This guess is wrong, though another may be right."""


def total(pieces: Sequence[Piece], variable: sp.Symbol, given: sp.Basic = sp.true) -> sp.Expr:
    """Return an integral, or a sum if the variable is an integer, for all values of the symbols that meet `given`."""

    def forms(guess: Conditional) -> list[sp.Expr]:
        return [guess.value, guess.piecewise(sp.oo)] if guess.conditions else [guess.value]

    answers = (form for guess in guesses(pieces, variable) for form in forms(guess))
    return first_confirmed(answers, pieces, variable, given)


def first_confirmed(
    answers: Iterable[sp.Expr],
    pieces: Sequence[Piece],
    variable: sp.Symbol,
    given: sp.Basic = sp.true,
    is_excused: Callable[[Point], bool] = lambda point: False,
) -> sp.Expr:
    """Return the first answer that agrees with the total over the pieces, or raise Unconfirmed.

    An answer claims nothing where it is nan, and a failure does not count at a point that is excused.
    """
    directly = cache(lambda values: direct_total(pieces, variable, dict(values)))

    def compare(point: Point, claimed: acb) -> None:
        try:
            _compare(directly(tuple(point.items())).value, claimed, point)
        except (Unsettled, Wrong):
            if not is_excused(point):
                raise
            raise _Excused from None

    problem = sp.Tuple(*(sp.Tuple(*piece) for piece in pieces))
    watched = switches(given).union(*(watched_in(piece, variable) for piece in pieces))
    ends = sp.Tuple(*(end for piece in pieces for end in (piece.lower, piece.upper)))
    counts = _counts(ends) if variable.is_integer else set()
    failure = None
    for answer in answers:
        # What one guess shows about where the answer changes holds for the later ones too.
        watched |= switches(answer)
        if answer is sp.nan and _has_no_value(pieces, variable, given):
            return answer
        try:
            _confirm(answer, problem, variable, compare, watched, given, counts)
            return answer
        except Wrong as error:
            failure = failure or error
    raise failure or Unconfirmed("SymPy finds no closed form")


def _has_no_value(pieces: Sequence[Piece], variable: sp.Symbol, given: sp.Basic) -> bool:
    """Whether the total is ∞ − ∞ at a first trial point. That is enough for nan, which claims nothing."""
    problem = sp.Tuple(given, *(sp.Tuple(*piece) for piece in pieces))
    points = trial_points(problem, problem.free_symbols - {variable}, (), lambda at: given.xreplace(at) == sp.true)
    try:
        for point in itertools.islice(points, 1):
            direct_total(pieces, variable, point)
    except Unsettled as error:
        return isinstance(error, NoValue)
    return False


def direct_total(pieces: Sequence[Piece], variable: sp.Symbol, point: Point) -> Total:
    """Enclose the total over the pieces at one value of the symbols."""
    concrete = [Piece(*sp.Tuple(*piece).xreplace(point)) for piece in pieces]
    enclose = summation if variable.is_integer else integral
    totals = [enclose(piece.formula, variable, piece.lower, piece.upper) for piece in concrete]
    with working(PRECISIONS[0]):
        return reduce(Total.plus, totals, NOTHING)


def require_no_other_roots(tests: Sequence[Relational], pieces: Sequence[Piece], variable: sp.Symbol) -> None:
    """Raise Unconfirmed unless each test is true or false throughout each piece, as SymPy's roots suggest."""
    for test, piece in itertools.product([] if variable.is_integer else tests, pieces):
        problem = sp.Tuple(piece.lower, piece.upper, test.lhs - test.rhs, piece.inner_point)
        watched = watched_in(piece._replace(formula=test), variable)
        for point in trial_points(problem, problem.free_symbols - {variable}, watched, lambda point: True):
            lower, upper, gap, inside = problem.xreplace(point)
            if gap.has(sp.nan, sp.zoo) or not (upper - lower).is_extended_positive:
                continue
            oriented = -gap if gap.xreplace({variable: inside}).is_negative else gap
            if not positive_between(oriented, variable, lower, upper, strict=False).proved:
                raise Unconfirmed(f"SymPy may have missed a place where {named(test)} changes{at_point(point)}")


def confirmed_product(piece: Piece, index: sp.Symbol, given: sp.Basic = sp.true) -> sp.Expr:
    def compare(point: Point, claimed: acb) -> None:
        first, last, factor = sp.Tuple(*piece).xreplace(point)
        _compare(product(factor, index, first, last), claimed, point)

    answer = _guess(lambda: sp.product(piece.formula, (index, piece.lower, piece.upper)))
    watched = switches(sp.Tuple(given, answer)) | watched_in(piece, index)
    _confirm(answer, sp.Tuple(*piece), index, compare, watched, given, _counts(sp.Tuple(piece.lower, piece.upper)))
    return answer


def limit(formula: sp.Expr, variable: sp.Symbol, target: sp.Expr, side: str, given: sp.Basic = sp.true) -> sp.Expr:
    """Return SymPy's limit from the side "+", "-" or "+-", if values ever nearer to the target approach it."""

    def compare(point: Point, claimed: acb) -> None:
        for sign in side:
            if not approaches(formula.xreplace(point), variable, target.xreplace(point), sign == "+", claimed):
                raise Wrong(f"its values do not approach SymPy's limit {rounded(claimed)}{at_point(point)}")

    answer = _guess(lambda: sp.limit(formula, variable, target, side))
    problem = sp.Tuple(formula, target)
    watched = {switch.subs(variable, target) for switch in switches(sp.Tuple(formula, answer, given))}
    _confirm(answer, problem, variable, compare, watched, given, set())
    return answer


def value_at(formula: sp.Expr, point: Point) -> acb | None:
    """Enclose a closed form's value, which may be ±∞. None means that it is undefined there."""
    formula = formula.xreplace({test: test.xreplace(point) for test in formula.atoms(Relational)})
    if not formula.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
        program = Program(formula, list(point))
        value = _sharpened(lambda: program(*map(value_of, point.values())))
        if value.is_finite():
            return value
    # Exact arithmetic settles what balls cannot: an infinite value, a pole, or a point on a function's edge.
    number = formula.xreplace(point)
    if number in (sp.oo, -sp.oo):
        return acb(arb(float(number)))
    if number.has(sp.nan, sp.zoo):
        return None
    if not (value := _sharpened(partial(value_of, number))).is_finite():
        raise Unsettled("ball arithmetic cannot evaluate its closed form")
    return value


class _Excused(Exception):
    """This point says nothing either way."""


def _confirm(
    answer: sp.Expr,
    problem: sp.Basic,
    variable: sp.Symbol,
    compare: Callable[[Point, acb], None],
    watched: Collection[sp.Expr],
    given: sp.Basic,
    counts: set[sp.Symbol],
) -> None:
    symbols = sp.Tuple(problem, given).free_symbols - {variable}
    if answer.has(*UNEVALUATED, sp.Product) or not answer.free_symbols <= symbols:
        raise Wrong("SymPy finds no closed form")
    # A symbol that counts terms takes whole values, however it was declared.
    whole = {symbol: sp.Dummy(symbol.name, **symbol.assumptions0, integer=True) for symbol in counts}

    def original(trial: Point) -> Point:
        return {symbol: trial[whole.get(symbol, symbol)] for symbol in sorted(symbols, key=sp.default_sort_key)}

    def claim_at(point: Point) -> acb | None:
        try:
            if given.xreplace(point) != sp.true or problem.xreplace(point).has(sp.nan, sp.zoo):
                return None
            return value_at(answer, point)
        except (TypeError, ZeroDivisionError):  # SymPy refuses to compare what is undefined or not real.
            return None
        except Unsettled as error:
            raise Wrong(f"{error}{at_point(point)}") from error

    agreements = 0
    for trial in trial_points(
        problem,
        [whole.get(symbol, symbol) for symbol in symbols],
        [switch.xreplace(whole) for switch in watched],
        lambda trial: claim_at(original(trial)) is not None,
    ):
        point = original(trial)
        try:
            compare(point, claim_at(point))
            agreements += 1
        except _Excused:
            continue
        except Unsettled as error:
            raise Unconfirmed(f"{error}{at_point(point)}") from error
    if not agreements:
        raise Wrong("no value of the symbols was found at which to check SymPy's answer")


def _counts(ends: sp.Basic) -> set[sp.Symbol]:
    return {symbol for symbol in ends.free_symbols if symbol.is_integer is None}


def _compare(found: acb, claimed: acb, point: Point) -> None:
    diverges = is_infinite(found) or is_infinite(claimed)
    if not (found.real == claimed.real if diverges else found.overlaps(claimed)):
        truth = "it diverges" if is_infinite(found) else f"ball arithmetic gives {rounded(found)}"
        raise Wrong(f"{truth}{at_point(point)}, against a guess of {rounded(claimed)}")


def watched_in(piece: Piece, variable: sp.Symbol) -> set[sp.Expr]:
    """Return expressions in the symbols that vanish when a pole or a corner meets an end or the middle of a piece."""
    places = [end for end in (piece.lower, piece.upper, piece.inner_point) if not end.is_infinite]
    found = {switch.xreplace({variable: place}) for switch in switches(piece.formula) for place in places}
    if piece.lower.is_infinite or piece.upper.is_infinite:
        # The rate of an exponential decides whether a tail converges.
        rates = (call.exp.diff(variable) for call in piece.formula.atoms(sp.exp))
        found |= {rate for rate in rates if not rate.has(variable)}
    else:
        found.add(piece.upper - piece.lower)
    return {switch for switch in found if switch.free_symbols}


def _guess(compute: Callable[[], sp.Expr]) -> sp.Expr:
    try:
        return attempt(compute)
    except Exception as error:  # SymPy gives up by raising errors of many kinds.
        raise Unconfirmed(f"SymPy finds no closed form: {error}") from error


def _sharpened(compute: Callable[[], acb]) -> acb:
    for bits in PRECISIONS:
        with working(bits):
            value = compute()
        if value.is_finite() and value.rel_accuracy_bits() >= ENOUGH_BITS:
            break
    return value


def at_point(point: Point) -> str:
    return f" at {', '.join(f'{named(symbol)} = {value}' for symbol, value in point.items())}" if point else ""
