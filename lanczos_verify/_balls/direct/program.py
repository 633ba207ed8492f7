"""A SymPy formula as a list of operations on complex balls, to be run at many points."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy as sp
from flint import acb, ctx, fmpq

from .functions import ANALYTIC_RULES, POINT_RULES, Rule


class Unsettled(ValueError):
    """Ball arithmetic cannot give this value. The message says why."""


class _Operation(NamedTuple):
    target: int
    sources: list[int]
    at_point: Rule
    analytic: Rule


class Program:
    """Evaluates `formula` at the working precision, given a ball for each of `inputs`, which may be any parts of it.

    >>> x = sp.Symbol("x")
    >>> Program(sp.sqrt(x) + 1, [x])(acb(-4))
    1.00000000000000 + 2.00000000000000j
    """

    def __init__(self, formula: sp.Basic, inputs: Sequence[sp.Basic] = ()) -> None:
        self._slots = {node: index for index, node in enumerate(inputs)}
        self._varying = set(self._slots.values())
        self._constant_operations: list[_Operation] = []
        self._operations: list[_Operation] = []
        self._constants: dict[int, list[Any]] = {}
        self._result = self._slot(formula)

    def __len__(self) -> int:
        return len(self._slots)

    def __call__(self, *inputs: acb, analytic: bool = False) -> acb:
        if ctx.prec not in self._constants:
            self._constants[ctx.prec] = _run(self._constant_operations, [None] * len(self), analytic=False)
        values = [*inputs, *self._constants[ctx.prec][len(inputs) :]]
        return _run(self._operations, values, analytic=analytic)[self._result]

    def _slot(self, node: sp.Basic) -> int:
        if node not in self._slots:
            parts, at_point, analytic = _parts_and_rules(node)
            sources = [self._slot(part) for part in parts]
            target = self._slots[node] = len(self._slots)
            varies = not self._varying.isdisjoint(sources)
            if varies:
                self._varying.add(target)
            operations = self._operations if varies else self._constant_operations
            operations.append(_Operation(target, sources, at_point, analytic))
        return self._slots[node]


def value_of(number: sp.Expr) -> acb:
    """Enclose a constant at the working precision."""
    return Program(number)()


def _parts_and_rules(node: sp.Basic) -> tuple[Sequence[sp.Basic], Rule, Rule]:
    if node.is_Rational:
        rule: Rule = lambda: acb(fmpq(node.p, node.q))  # noqa: E731
        return (), rule, rule
    if node.is_Pow and isinstance(node.base, sp.gamma | sp.factorial) and node.exp.is_Integer and node.exp < 0:
        # The reciprocal is 0 at a pole, as SymPy has it.
        shift, power = int(isinstance(node.base, sp.factorial)), -int(node.exp)
        rule = lambda z: (z + shift).rgamma() ** power  # noqa: E731
        return node.base.args, rule, rule
    name = type(node).__name__
    # A user's own function may have the name of one of SymPy's.
    if name not in POINT_RULES or not str(type(node).__module__).startswith("sympy."):
        raise Unsettled(f"ball arithmetic has no rule for {node if node.is_Atom else name}")
    return node.args, POINT_RULES[name], ANALYTIC_RULES[name]


def _run(operations: list[_Operation], values: list[Any], *, analytic: bool) -> list[Any]:
    for target, sources, at_point, continued in operations:
        values[target] = (continued if analytic else at_point)(*[values[source] for source in sources])
    return values
