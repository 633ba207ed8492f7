"""A reduced expression as a formula for ball arithmetic, in a few basic functions of y."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp

from .._balls.enclosure import CertificationError
from .._balls.quadrature.formula import Magnitude
from .._language import names
from .._language.parse import text_of


@dataclass(frozen=True)
class Observation:
    """y itself."""


@dataclass(frozen=True)
class LogDensity:
    """A derivative in y of log f. The first is the score."""

    order: int


@dataclass(frozen=True)
class Cumulant:
    order: int


@dataclass(frozen=True)
class Probability:
    """A derivative in y of the posterior probability that X is beyond a bound, which is a reduced expression."""

    bound: sp.Expr
    relation: str
    order: int


Basic = Observation | LogDensity | Cumulant | Probability
NAMED: dict[sp.Expr, Basic] = {names.y: Observation(), names.score: LogDensity(1), sp.log(names.f): LogDensity(0)}
LOG_DENSITY = sp.Dummy("log_f", real=True)


@dataclass(frozen=True, eq=False)
class Quantity:
    """`formula` is arithmetic on σ, on the keys of `basics`, and on the keys of `averages`."""

    source: sp.Expr
    formula: sp.Expr
    basics: dict[sp.Expr, Basic]
    averages: dict[sp.Expr, "Quantity"]

    @cached_property
    def order(self) -> int:
        """The highest derivative of the log transform that is needed."""
        return max((basic.order for basic in self.basics.values() if not isinstance(basic, Observation)), default=0)

    @cached_property
    def highest_order(self) -> int:
        return max([self.order, *(inner.highest_order for inner in self.averages.values())])

    @cached_property
    def is_entire(self) -> bool:
        """Whether the formula is analytic, and of modest size, wherever the basic functions are."""
        exponents = [node.exp for node in self.formula.atoms(sp.exp, sp.Pow)]
        if any(exponent.free_symbols & (self.basics.keys() - {LOG_DENSITY, names.y}) for exponent in exponents):
            return False
        powers = [power for power in self.formula.atoms(sp.Pow) if not (power.exp.is_Integer and power.exp > 0)]
        return not any(
            node.args[0].free_symbols & self.basics.keys() for node in [*powers, *self.formula.atoms(sp.log, Magnitude)]
        )

    @cached_property
    def inner_sums(self) -> list[sp.Expr]:
        """The polynomials of several terms that stand under `abs`, a root, a logarithm or a division."""
        inner = {node.args[0] for node in self.formula.atoms(sp.Pow, sp.log, Magnitude)}
        return [node for node in inner if node.is_Add and self._is_polynomial(node)]

    def _is_polynomial(self, node: sp.Expr) -> bool:
        if node.is_Pow and node.exp.is_Integer and (node.exp > 0 or not node.free_symbols & self.basics.keys()):
            return self._is_polynomial(node.base)
        if node.is_Add or node.is_Mul:
            return all(map(self._is_polynomial, node.args))
        return bool(node.is_Symbol or not node.free_symbols)

    @cached_property
    def is_shift_invariant(self) -> bool:
        return not any(basic in (Observation(), Cumulant(1)) for basic in self.basics.values())

    @cached_property
    def parity(self) -> int:
        """1 or −1 if mirroring a symmetric prior's y about 0 keeps or negates the value, and otherwise 0."""
        if any(isinstance(basic, Probability) for basic in self.basics.values()):
            return 0
        odd = {symbol for symbol, basic in self.basics.items() if isinstance(basic, Observation) or basic.order % 2}
        return _parity(self.formula, odd)

    def __str__(self) -> str:
        text = text_of(self.source)
        return text if len(text) <= 80 else f"{text[:79]}…"


@lru_cache(maxsize=1024)
def quantity(reduced: sp.Expr) -> Quantity:
    basics: dict[sp.Expr, Basic] = {}
    averages: dict[sp.Expr, Quantity] = {}
    symbols: dict[sp.Expr, sp.Expr] = {sp.log(names.f): LOG_DENSITY}

    def translated(node: sp.Expr) -> sp.Expr:
        if node == names.f:
            return sp.exp(translated(sp.log(node)))
        if (basic := _basic(node)) is None and not isinstance(node, names.E):
            arguments = list(map(translated, node.args))
            if isinstance(node, sp.Abs):
                return Magnitude(*arguments)
            return node if arguments == list(node.args) else node.func(*arguments)
        symbol = node if node.is_Symbol else symbols.setdefault(node, _stand_in(node))
        if basic is None:
            averages[symbol] = quantity(node.args[0])
        else:
            basics[symbol] = basic
        return symbol

    return Quantity(reduced, translated(reduced), basics, averages)


def _stand_in(node: sp.Expr) -> sp.Symbol:
    # Named after the node, so that quantities which share a part share its symbol.
    return sp.Symbol(text_of(node), real=True)


def _basic(node: sp.Expr) -> Basic | None:
    if isinstance(node, names.given | names.D):
        event, order = (node.args[0].args[0], int(node.order)) if isinstance(node, names.D) else (node.args[0], 0)
        return Probability(event.rhs, event.rel_op, order)
    if index := names.cumulant_order(node):
        return Cumulant(index)
    return NAMED.get(node)


def _parity(node: sp.Expr, odd: set[sp.Expr]) -> int:
    if not node.args:
        return -1 if node in odd else 1
    signs = [_parity(argument, odd) for argument in node.args]
    if node.is_Add:
        return signs[0] if len(set(signs)) == 1 else 0
    if node.is_Mul:
        return int(sp.prod(signs))
    if node.is_Pow and node.exp.is_Integer:
        return signs[0] if node.exp % 2 else abs(signs[0])
    return abs(signs[0]) if isinstance(node, Magnitude) else int(set(signs) == {1})


def moving_bound(probability: Probability) -> CertificationError:
    return CertificationError(
        f"the bound in given(X {probability.relation} {text_of(probability.bound)}) is not a plain number, "
        "so it can be certified at one y only; write a number, or a multiple of sigma"
    )
