"""Carrying out the derivatives, integrals, sums, products and limits in a user's formula."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from flint import acb
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from ..._balls.direct.program import Unsettled
from ..._balls.direct.sums import product
from ..notation import named
from ..time_limit import OutOfTime, attempt
from . import confirm
from .cutting import Piece
from .trials import switches, trial_points

OPERATIONS = (sp.Integral, sp.Sum, sp.Product, sp.Limit)
ARBITRARY = (AppliedUndef, sp.Indexed, MatrixElement)
MOST_TERMS_WRITTEN_OUT = 1000


class Open(sp.Function):  # type: ignore[misc]
    """Open(operation, symbols…) stands for an operation with no confirmed closed form, and hides it from SymPy."""

    is_commutative = True


class Hidden(sp.AtomicExpr):  # type: ignore[misc]
    """An operation that SymPy cannot see into, with the reason why it has no closed form."""

    is_commutative = True
    operation: sp.Expr
    obstacle: str

    def __new__(cls, operation: sp.Expr, obstacle: str) -> "Hidden":
        hidden: Hidden = super().__new__(cls)
        hidden.operation, hidden.obstacle = operation, obstacle
        return hidden

    def _hashable_content(self) -> tuple[sp.Basic]:
        return (self.operation.as_dummy(),)

    def _sympystr(self, printer: object) -> str:
        return str(self.operation.as_dummy())


class _Layer(NamedTuple):
    """The outermost range of an integral, sum or product, with all else carried out."""

    piece: Piece
    variable: sp.Symbol


def carry_out(formula: sp.Basic, given: sp.Basic = sp.true) -> sp.Basic:
    """Replace each operation by its confirmed closed form, or else by an `Open` that says why it has none.

    Only an operation on an arbitrary function or sequence is left to SymPy, which has just formal rules for those.
    """
    return formula.xreplace({node: _closed(node, given) for node in operations(formula)}).doit()


def with_plain_integrals(formula: sp.Basic) -> sp.Basic:
    """Write out the integrals that transforms and SymPy's random variables would compute unseen."""
    return formula.replace(
        lambda node: (
            str(type(node).__module__).startswith(("sympy.stats.symbolic", "sympy.integrals."))
            and not isinstance(node, sp.Integral)
        ),
        lambda node: node.rewrite(sp.Integral),
    )


def operations(formula: sp.Basic) -> Iterator[sp.Expr]:
    """Yield the integrals, sums, products and limits that are inside no other."""
    walk = sp.preorder_traversal(formula) if formula.has(*OPERATIONS) else ()
    for node in walk:
        if isinstance(node, OPERATIONS):
            walk.skip()  # type: ignore[union-attr]
            yield node


@lru_cache(maxsize=256)
def enclosed(operation: sp.Expr) -> acb:
    """Enclose an operation that has no symbols, or raise Unsettled. Only a limit or an inner operation needs SymPy."""
    if isinstance(operation, sp.Limit):
        closed = _closed(operation, sp.true)
        if closed.has(Open) or (value := confirm.value_at(closed, {})) is None:
            raise Unsettled("its limit is not confirmed")
        return value
    if len(operation.limits[-1]) < 3:
        raise Unsettled("an antiderivative has no one value")
    piece, variable = _outer_layer(operation)
    if isinstance(operation, sp.Product):
        return product(piece.formula, variable, piece.lower, piece.upper)
    return confirm.direct_total([piece], variable, {}).value


def require_convergence(operation: sp.Expr) -> None:
    """Raise Unconfirmed unless an operation has a finite value at every trial point."""
    if any(len(limits) < 3 for limits in getattr(operation, "limits", ())):
        return
    watched = switches(operation) if isinstance(operation, sp.Limit) else confirm.watched_in(*_outer_layer(operation))
    for point in trial_points(operation, operation.free_symbols, watched, lambda point: True):
        with suppress(Unsettled):
            if enclosed(operation.subs(point)).is_finite():
                continue
        raise confirm.Unconfirmed("it may not exist")


@lru_cache(maxsize=256)
def _confirmed(operation: sp.Expr, given: sp.Basic) -> sp.Expr:
    bound = operation.args[1] if isinstance(operation, sp.Limit) else operation.limits[-1][0]
    # Something arbitrary that does not depend on the variable is just another symbol.
    stand_ins = {
        node: sp.Dummy(str(node), **node.assumptions0, **getattr(node.func, "_kwargs", {}))
        for node in operation.atoms(*ARBITRARY)
        if not node.has(bound, *getattr(operation, "variables", ()))
    }
    if stand_ins and not operation.has(sp.Derivative):
        closed = _confirmed(operation.xreplace(stand_ins), given)
        return closed.xreplace({symbol: node for node, symbol in stand_ins.items()})
    if isinstance(operation, sp.Limit):
        body, variable, target, side = operation.args
        body = _free_of_open(carry_out(body, given))
        return operation if body.has(*ARBITRARY) else confirm.limit(body, variable, target, str(side), given)
    if len(operation.limits[-1]) < 3:
        return _antiderivative(operation, given)
    piece, variable = _outer_layer(operation, given)
    if isinstance(operation, sp.Product):
        return operation if piece.formula.has(*ARBITRARY) else confirm.confirmed_product(piece, variable, given)
    if not piece.formula.has(*ARBITRARY):
        return confirm.total([piece], variable, given)
    concrete, arbitrary = sp.expand(piece.formula).as_independent(*piece.formula.atoms(*ARBITRARY), as_Add=True)
    formal = operation.func(arbitrary.xreplace({variable: bound}), operation.limits[-1])
    return formal + (confirm.total([piece._replace(formula=concrete)], variable, given) if concrete != 0 else 0)


def _closed(operation: sp.Expr, given: sp.Basic) -> sp.Expr:
    if isinstance(operation, sp.Sum | sp.Product):
        index, first, last = operation.limits[-1]
        if (count := last - first + 1).is_Integer and 0 <= count <= MOST_TERMS_WRITTEN_OUT:
            terms = (carry_out(_body(operation).subs(index, first + offset), given) for offset in range(count))
            return (sp.Add if isinstance(operation, sp.Sum) else sp.Mul)(*terms)
    try:
        return _confirmed(operation, given)
    except (confirm.Unconfirmed, OutOfTime) as error:
        return _left_open(operation, f"{named(operation)} has no confirmed value: {error}.")


def _left_open(operation: sp.Expr, obstacle: str) -> sp.Expr:
    """Hide an operation term by term, without constant factors, so that linearity can still be used."""

    def hide(part: sp.Expr) -> sp.Expr:
        return Open(Hidden(part, obstacle), *sorted(part.free_symbols, key=sp.default_sort_key))

    if not isinstance(operation, sp.Integral | sp.Sum):
        return hide(operation)
    terms = (term.as_independent(*operation.variables, as_Add=False) for term in sp.Add.make_args(operation.function))
    return sp.Add(*(constant * hide(operation.func(rest, *operation.limits)) for constant, rest in terms))


def _body(operation: sp.Expr) -> sp.Expr:
    *inner, _ = operation.limits
    return operation.func(operation.function, *inner) if inner else operation.function


def _outer_layer(operation: sp.Expr, given: sp.Basic = sp.true) -> _Layer:
    bound, lower, upper = operation.limits[-1]
    lower, upper = (_free_of_open(carry_out(end, given)) for end in (lower, upper))
    is_nonnegative = (lower.is_extended_nonnegative and upper.is_extended_nonnegative) or None
    if isinstance(operation, sp.Integral):
        variable = sp.Dummy(bound.name, real=True, positive=is_nonnegative)
    else:
        # Run backward, a sum over a range that starts at 0 or later still has no negative index.
        variable = sp.Dummy(bound.name, integer=True, nonnegative=is_nonnegative)
    body = _body(operation).subs(bound, variable)
    if body.has(*OPERATIONS):
        given &= ~(variable < sp.Min(lower, upper)) & ~(variable > sp.Max(lower, upper))
    return _Layer(Piece(lower, upper, _free_of_open(carry_out(body, given))), variable)


def _antiderivative(operation: sp.Expr, given: sp.Basic) -> sp.Expr:
    (variable, *at), integrand = operation.limits[-1], _free_of_open(carry_out(_body(operation), given))
    guess = attempt(lambda: sp.integrate(integrand, variable))
    if guess.has(sp.Integral) and integrand.has(*ARBITRARY):
        return operation
    if guess.has(sp.Integral) or attempt(lambda: sp.simplify(guess.diff(variable) - integrand)) != 0:
        raise confirm.Unconfirmed("SymPy finds nothing that differentiates back to its integrand")
    return guess.subs(variable, at[0]) if at else guess


def _free_of_open(formula: sp.Expr) -> sp.Expr:
    for hidden in formula.atoms(Hidden):
        raise confirm.Unconfirmed(f"its part {hidden.obstacle.removesuffix('.')}")
    return formula
