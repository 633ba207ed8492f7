"""Sums of squares.

A term is Σ G_ij·M(h·b_i·b_j), for a positive semi-definite matrix G, a basis b, a product h of facts, and M the mean
`E`, the mean `given` or nothing. It may have several such factors, each with its own M, h and basis. The entrywise
product of their matrices is positive semi-definite too, by Schur's theorem.
"""

from collections import Counter
from functools import cache
from itertools import combinations_with_replacement
from typing import Any

from flint import fmpq

from . import channel
from .scope import Scope
from .values import ONE, Rejected, Value, total


def product_of_facts(texts: list[str], scope: Scope) -> tuple[Value, bool]:
    """Return a product that cannot be negative, and whether it is positive."""
    product, positive = ONE, True
    for text, times in Counter(texts).items():
        value = scope.reader.value(text)
        relations = scope.relations(value)
        if times % 2 and not relations:
            raise Rejected(f"{text} >= 0 is not known")
        product, positive = product * value**times, positive and (">" in relations or scope.reader.knows(value, "!="))
    return product, positive


def squares_term(term: dict[str, Any], scope: Scope) -> tuple[Value, bool]:
    """Return the value of a term, and whether it is positive."""
    gram = [[fmpq(entry) for entry in row] for row in term["gram"]]
    _require_semidefinite(gram)
    pairs = [(i, j) for i, j in combinations_with_replacement(range(len(gram)), 2) if gram[i][j]]
    entries = {(i, j): Value.of(gram[i][j] * (1 if i == j else 2)) for i, j in pairs}
    positive = len(gram) == len(pairs) == 1
    for factor in term["factors"]:
        if len(factor["basis"]) != len(gram):
            raise Rejected("a basis and its matrix differ in size")
        with scope.reader.at_every_y(factor["mean"] == "E"):
            weight, strict = product_of_facts(factor["facts"], scope)
            basis = list(map(cache(scope.reader.value), factor["basis"]))
            positive = positive and strict and scope.reader.knows(basis[0], "!=")
        mean = cache(lambda value, kind=factor["mean"]: _mean(kind, value, scope))
        entries = {(i, j): entry * mean(weight * basis[i] * basis[j]) for (i, j), entry in entries.items()}
    return total(entries.values()), positive


def zero_term(term: dict[str, Any], scope: Scope) -> Value:
    """Return the mean of a multiple of something that is known to be 0."""
    with scope.reader.at_every_y(term["mean"] == "E"):
        zero = scope.reader.value(term["zero"])
        if "==" not in scope.relations(zero):
            raise Rejected(f"{term['zero']} == 0 is not known")
        inner = zero * scope.reader.value(term["times"])
    return _mean(term["mean"], inner, scope)


def _mean(kind: str | None, value: Value, scope: Scope) -> Value:
    return value if kind is None else {"E": scope.reader.mean, "given": channel.given}[kind](value)


def _require_semidefinite(gram: list[list[Any]]) -> None:
    if [list(column) for column in zip(*gram, strict=True)] != gram:
        raise Rejected("a matrix is not symmetric")
    while gram:
        (pivot, *top), *rows = gram
        if pivot < 0 or (pivot == 0 and any(top)):
            raise Rejected("a matrix is not positive semi-definite")
        ratios = [entry / pivot if pivot else entry for entry in top]
        gram = [[entry - row[0] * ratio for entry, ratio in zip(row[1:], ratios, strict=True)] for row in rows]
