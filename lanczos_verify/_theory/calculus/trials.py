"""Choosing values for symbols: ordinary ones, the edges of their ranges, and those at which a formula changes."""

import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import TypeAlias

import sympy as sp
from flint import acb
from sympy.core.assumptions import check_assumptions
from sympy.core.relational import Relational

from ..._balls.direct.program import Program, Unsettled
from ..._balls.precision import working

Point: TypeAlias = dict[sp.Expr, sp.Expr]

FRACTIONS = tuple(sp.Rational(top, 11) for top in range(1, 11))
SIZES = (*map(sp.Integer, range(1, 8)), *(sp.Rational(top, 11) for top in (2, 5, 9, 13, 17, 41)))
ORDINARY = (*SIZES, *(-size for size in SIZES))
UNUSUAL = (sp.I, sp.sqrt(2), sp.S.Zero)
SMALL_INTEGERS = tuple(map(sp.Integer, (0, 1, 2, 3, 4, -1, -2)))
EDGE = 20
"""An open range is tried at this size and its reciprocal, or further out if the formula has larger numbers."""
MOST_CHANGES = 8
HIGHEST_DEGREE = 12
SEARCHES_FOR_A_START = 24
_SCAN = sorted(sign * 2.0 ** (step / 4) for sign in (-1, 1) for step in range(-60, 61))

_CHANGE_AT_ZERO = (sp.log, sp.Abs, sp.sign, sp.Heaviside, sp.gamma, sp.arg, sp.atan)


@lru_cache(maxsize=4096)
def allows(symbol: sp.Expr, value: sp.Expr) -> bool:
    return bool(check_assumptions(value, symbol))


def ordinary_point(symbols: Iterable[sp.Expr], generator: random.Random, preferred: Sequence[sp.Expr] = ()) -> Point:
    """Draw a value that meets each symbol's assumptions, from those preferred if it can."""

    def draw(symbol: sp.Expr) -> sp.Expr:
        pools = (generator.sample(pool, len(pool)) for pool in (preferred, ORDINARY, UNUSUAL))
        return next((value for value in chain.from_iterable(pools) if allows(symbol, value)), symbol)

    return {symbol: draw(symbol) for symbol in symbols}


def switches(formula: sp.Basic) -> set[sp.Expr]:
    """Return the expressions at whose zeros a formula may jump, bend, blow up or stop converging."""
    found: set[sp.Expr] = set()
    for node in formula.atoms(sp.Pow, sp.Function, Relational, sp.Max, sp.Min):
        if isinstance(node, Relational):
            found.add(node.lhs - node.rhs)
        elif node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            found |= {node.base} if node.exp.is_number else {node.base, node.base - 1, node.exp + 1}
        elif isinstance(node, sp.Max | sp.Min):
            found |= {left - right for left, right in pairwise(node.args)}
        elif isinstance(node, _CHANGE_AT_ZERO):
            found.add(node.args[0])
        elif isinstance(node, sp.tan | sp.sec):
            found.add(sp.cos(node.args[0]))
    return {switch for switch in found if switch.free_symbols}


def zeros(formula: sp.Expr, symbol: sp.Expr) -> list[sp.Expr]:
    """Return real zeros in one symbol: exact where they are rational, and otherwise near. Some may be missed."""
    if formula.free_symbols != {symbol}:
        return []
    if formula.is_rational_function(symbol):
        polynomial = sp.Poly(formula.as_numer_denom()[0], symbol)
        if polynomial.domain in (sp.ZZ, sp.QQ) and polynomial.degree() <= HIGHEST_DEGREE:
            near = (sp.Rational(low + high, 2) for (low, high), _ in polynomial.intervals(eps=sp.Rational(1, 10**9)))
            exact = list(polynomial.ground_roots())
            return exact + [root for root in near if all(abs(root - known) * 10**8 > 1 for known in exact)]
    try:
        program = Program(formula, [symbol])
    except Unsettled:
        return []
    with working(64):
        values = [(place, program(acb(place)).real) for place in _SCAN]
        crossings = [(a, b) for (a, left), (b, right) in pairwise(values) if left * right < 0 and a * b > 0]
        nearest = sorted(crossings, key=lambda ends: abs(ends[0]))[:MOST_CHANGES]
        return [_bisected(program, *ends) for ends in nearest]


def _bisected(program: Program, low: float, high: float) -> sp.Expr:
    sign = program(acb(low)).real
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if program(acb(middle)).real * sign > 0 else (low, middle)
    return sp.Rational(low)


def changes(symbol: sp.Expr, point: Point, formulas: Iterable[sp.Expr]) -> list[sp.Expr]:
    """Return the zeros of formulas in one symbol, with the others at `point`, and a value on each side of each."""
    others = {other: value for other, value in point.items() if other != symbol}
    roots = {root for formula in formulas if formula.has(symbol) for root in zeros(formula.xreplace(others), symbol)}
    cuts = sorted({sp.S.Zero, *sorted(roots, key=abs)[: 2 * MOST_CHANGES]})
    if len(cuts) == 1:
        return []
    sides = [cuts[0] - 1 + cuts[0] / 7, *(_simple_between(*ends) for ends in pairwise(cuts)), cuts[-1] * 8 / 7 + 1]
    if symbol.is_integer:
        return [sp.floor(cut) + step for cut in cuts for step in (-1, 0, 1)]
    # A zero that is only known nearly would put the point right beside a singularity.
    return [cut for cut in cuts if cut.q < 2**20] + sides


def _simple_between(low: sp.Rational, high: sp.Rational) -> sp.Expr:
    return ((4 * low + 3 * high) / 7).limit_denominator(int(16 / (high - low)) + 16)


def trial_points(
    formula: sp.Basic,
    symbols: Collection[sp.Symbol],
    watched: Collection[sp.Expr],
    is_wanted: Callable[[Point], bool],
) -> Iterator[Point]:
    """Yield a wanted point, then move each symbol alone to its edges and past each zero of a `watched` expression,
    and then move all together.
    """
    ordered = sorted(symbols, key=sp.default_sort_key)
    start = _start(ordered, watched, is_wanted)
    if start is None:
        return
    numbers = [abs(number) for number in formula.atoms(sp.Rational) if number]
    edge = max([sp.Integer(EDGE), *(2 * sp.ceiling(max(number, 1 / number)) + 1 for number in numbers)])
    choices = {symbol: _choices(symbol, edge, numbers, changes(symbol, start, watched)) for symbol in ordered}
    points = [start, *(start | {symbol: value} for symbol in ordered for value in choices[symbol])]
    if len(ordered) > 1:
        points += [{symbol: end(choices[symbol], default=start[symbol]) for symbol in ordered} for end in (min, max)]
        points.append({symbol: sp.Integer(2) if allows(symbol, sp.Integer(2)) else start[symbol] for symbol in ordered})
    yield from (point for index, point in enumerate(points) if point not in points[:index] and is_wanted(point))


def _start(symbols: list[sp.Symbol], watched: Collection[sp.Expr], is_wanted: Callable[[Point], bool]) -> Point | None:
    generator = random.Random(0)
    for search in range(SEARCHES_FOR_A_START):
        point = ordinary_point(symbols, generator, SIZES if search % 2 else FRACTIONS + SIZES[:3])
        if any(value.free_symbols for value in point.values()):
            return None
        moved = (
            point | {symbol: value}
            for symbol in symbols
            for value in changes(symbol, point, watched)
            if allows(symbol, value)
        )
        if (found := next(filter(is_wanted, chain([point], moved)), None)) is not None:
            return found
    return None


def _choices(symbol: sp.Symbol, edge: sp.Expr, numbers: list[sp.Expr], special: list[sp.Expr]) -> list[sp.Expr]:
    if symbol.is_integer:
        # An integer may matter only where it meets another, as a frequency does in the integral of cos(nt) cos(50t).
        usual = [*SMALL_INTEGERS, *(number for number in numbers if number.is_Integer), edge - 1, edge, -edge]
    else:
        usual = [sp.S.Zero, -edge, -1 / edge, 1 / edge, sp.S.One, edge]
    return [value for value in dict.fromkeys(usual + special) if allows(symbol, value)]
