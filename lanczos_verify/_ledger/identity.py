"""Deciding an identity or a sign. Failing to simplify proves nothing, so "false" needs a witness."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

import sympy as sp
from flint import acb
from sympy.matrices.expressions.matexpr import MatrixElement

from .._balls.direct.integrals import is_infinite
from .._theory.calculus.carry_out import OPERATIONS, Hidden, carry_out, require_convergence, with_plain_integrals
from .._theory.calculus.confirm import PRECISIONS, Unconfirmed
from .._theory.notation import equation, rounded
from .._theory.time_limit import OutOfTime, attempt
from .numbers import Enclosed
from .sign import prove_sign
from .witness import ORDINARY_POINTS, Search, Witness

Simplifier: TypeAlias = Callable[[sp.Expr], sp.Expr]

EXAMPLES = 3
"""How many different functions stand in turn for an arbitrary one."""


class Decision(NamedTuple):
    """True, False or None for undecided. The last two have a reason, which a witness's equations may complete."""

    verdict: bool | None
    reason: str = ""
    witness: tuple[sp.Basic, ...] = ()


def decide_equal(left: sp.Basic, right: sp.Basic, by: Simplifier | None = None) -> Decision:
    sides = with_plain_integrals(left), with_plain_integrals(right)
    closed = [carry_out(side) for side in sides]
    if flaw := _flaw(sp.Tuple(*closed)):
        return Decision(None, flaw)
    if closed[0] == closed[1]:
        return _if_convergent(sp.Tuple(*closed))
    if not (closed[0].is_Matrix or closed[1].is_Matrix):
        return _decide_scalars(*sides, closed[0], closed[1], by)
    for entry in _entries(closed[0] - closed[1]):
        decision = _decide_scalars(entry, sp.S.Zero, entry, sp.S.Zero, by)
        if not decision.verdict:
            return decision
    return _if_convergent(sp.Tuple(*closed))


def decide_order(smaller: sp.Expr, larger: sp.Expr, *, strict: bool) -> Decision:
    """Decide whether smaller < larger, or smaller ≤ larger."""

    def fails(gap: acb) -> bool:
        return bool(not gap.imag.contains(0) or (gap.real <= 0 if strict else gap.real < 0))

    smaller, larger = with_plain_integrals(smaller), with_plain_integrals(larger)
    closed = sp.Tuple(carry_out(larger), carry_out(smaller))
    gap = closed[0] - closed[1]
    if flaw := _flaw(sp.Tuple(*closed, gap)):
        return Decision(None, flaw)
    search = Search(larger, smaller, gap, fails)

    def refuted(witness: Witness) -> Decision:
        if smaller == 0:
            return _refuted("The value is", witness)
        return _refuted("The inequality fails by", witness._replace(difference=-witness.difference))

    if witness := search.among(search.points):
        return refuted(witness)
    if search.symbols or search.has_examples or not gap.is_commutative:
        proved, suspects = prove_sign(gap, strict=strict)
    else:
        balls = (search.difference({}, bits) for bits in PRECISIONS)
        proved, suspects = any(ball is not None and ball.imag.is_zero() and ball.real > 0 for ball in balls), []
    if proved:
        return _if_convergent(closed)
    if witness := _search_harder(search, [search.first_point | suspect for suspect in suspects]):
        return refuted(witness)
    if any(_simplifies_to_zero(simplify, gap) for simplify in _simplifiers(None)) and _if_convergent(closed).verdict:
        return refuted(Witness(search.first_point, acb(0))) if strict else Decision(True)
    return _open(closed, "The sign is not proved, and no point was found at which it is wrong.")


def _decide_scalars(
    left: sp.Expr, right: sp.Expr, closed_left: sp.Expr, closed_right: sp.Expr, by: Simplifier | None
) -> Decision:
    difference, closed = closed_left - closed_right, sp.Tuple(closed_left, closed_right)
    if by is None and sp.expand(difference) == 0:
        return _if_convergent(closed)
    searches = (Search(left, right, difference, lambda gap: not gap.contains(0), seed) for seed in range(EXAMPLES))
    search, refuted = next(searches), partial(_refuted, "The sides differ by")
    # The search comes first: it is far cheaper than a simplification that fails, and it catches one that is wrong.
    if witness := search.among(search.points):
        return refuted(witness)
    if any(_simplifies_to_zero(simplify, difference) for simplify in _simplifiers(by)):
        return _if_convergent(closed)
    for each in (search, *(searches if search.has_examples else ())):
        if witness := _search_harder(each, []):
            return refuted(witness)
    if _is_another_form(left - right, search):
        return Decision(True)
    return _open(closed, "The difference does not simplify to 0, and no point was found at which the sides differ.")


def _is_another_form(difference: sp.Expr, search: Search) -> bool:
    """Whether SymPy's own answer makes the difference 0, as the confirmed closed form does at every point tried."""
    if not (search.is_closed and difference.has(*OPERATIONS)) or search.has_examples:
        return False
    if any(search.difference(point, PRECISIONS[0]) is None for point in search.points[:ORDINARY_POINTS]):
        return False
    return _simplifies_to_zero(lambda formula: sp.simplify(formula.doit()), difference)


def _search_harder(search: Search, suspects: list[dict[sp.Expr, sp.Expr]]) -> Witness | None:
    points = [*suspects, *search.special_points()]
    sharper = search.points if search.is_closed else []
    return (
        search.among(points)
        or search.among(points + sharper, PRECISIONS[1])
        or search.among(suspects + sharper[:1], PRECISIONS[2])
    )


def _simplifiers(by: Simplifier | None) -> Iterator[Simplifier]:
    yield from [by] if by else []
    yield from (sp.cancel, _cancel_gammas, sp.simplify, _with_exponentials, _with_plain_roots)


def _simplifies_to_zero(simplify: Simplifier, difference: sp.Expr) -> bool:
    with suppress(OutOfTime, sp.PolynomialError):
        simple = attempt(partial(simplify, difference))
        # Python has False == 0, so a verdict must not pass for a value.
        if isinstance(simple, bool | sp.logic.boolalg.BooleanAtom) or simple is None:
            raise TypeError(f"`by` returned {simple}; it must return the simplified difference, as sympy.cancel does")
        return bool(simple == 0)
    return False


def _cancel_gammas(expression: sp.Expr) -> sp.Expr:
    """Given integer symbols, gammasimp turns to factorials, which lack the duplication formula; so hide that."""
    plain = {symbol: sp.Dummy(positive=symbol.is_positive) for symbol in expression.free_symbols if symbol.is_integer}
    return sp.gammasimp(sp.expand_func(expression.xreplace(plain)))


def _with_plain_roots(expression: sp.Expr) -> sp.Expr:
    return sp.simplify(sp.sqrtdenest(expression))


def _with_exponentials(expression: sp.Expr) -> sp.Expr:
    return sp.cancel(sp.expand(expression.rewrite(sp.exp)))


def _entries(matrix: sp.Basic) -> sp.Basic:
    """Write out a matrix expression, with a plain symbol for each entry of a `MatrixSymbol`."""
    explicit = matrix.as_explicit().doit()
    # An entry of an inverse, or one under a sum, depends on the others, so a matrix that has any gets no witness.
    elements = explicit.atoms(MatrixElement)
    if all(element.parent.is_symbol and element.i.is_Integer and element.j.is_Integer for element in elements):
        return explicit.xreplace({element: sp.Symbol(str(element)) for element in elements})
    return explicit


def _flaw(formula: sp.Basic) -> str:
    if formula.has(sp.Float):
        return "A formula holds a float, which is not exact; use sympy.Rational."
    return "A formula is undefined, as 1/0 and ∞ − ∞ are." if formula.has(sp.nan, sp.zoo) else ""


def _if_convergent(closed: sp.Basic) -> Decision:
    """Accept a proof in which integrals or sums with no closed form cancelled, if they exist."""
    for hidden in closed.atoms(Hidden):
        try:
            require_convergence(hidden.operation)
        except Unconfirmed:
            return Decision(None, hidden.obstacle)
    return Decision(True)


def _refuted(words: str, witness: Witness) -> Decision:
    choices = tuple(equation(name, value) for name, value in witness.choices.items())
    if is_infinite(witness.difference):
        return Decision(False, f"One side is infinite{' at' if choices else '.'}", choices)
    return Decision(False, f"{words} {rounded(witness.difference, 4)}{' at' if choices else '.'}", choices)


def _open(closed: sp.Basic, reason: str) -> Decision:
    obstacles = sorted(hidden.obstacle for hidden in closed.atoms(Hidden))
    if closed.has(Enclosed):
        reason += " An enclosure can show that two numbers differ, never that they are equal; bound their distance."
    return Decision(None, obstacles[0] if obstacles else reason)
