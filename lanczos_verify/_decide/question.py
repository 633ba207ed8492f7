"""What `decide` is asked, read and checked."""

import ast
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import sympy as sp

from .._balls.numbers import Number, exact, interval, is_several, listed, positive
from .._language import names
from .._language.parse import RELATIONS, Source, Statement, expression, plain, statements, text_of
from ..priors import Prior, parse
from ..priors.base import PriorLike, checked_prior
from ..priors.text import written
from .checker.check import Theorem, is_about_the_setting
from .conditions import Condition, allowed_values, conditions_in
from .normal import difference, normal
from .prior_facts import facts_about

Setting: TypeAlias = Number | tuple[Number, Number] | None
"""One value, a range with its ends, or None for every value."""


@dataclass(frozen=True)
class Question:
    """Each assumption is one comparison. A range of σ or y is among them."""

    statement: str
    assumptions: tuple[str, ...] = ()
    prior: Prior | None = None
    sigma: sp.Expr | None = None
    y: sp.Expr | None = None
    prior_text: str | None = None
    """The prior as it was written, which `parse` reads back."""

    @cached_property
    def comparisons(self) -> list[Statement]:
        return statements(self.statement)

    @cached_property
    def conditions(self) -> list[Condition]:
        """The assumptions in normal form, with the values of σ and y."""
        found = [one._replace(value=normal(one.value)) for one in conditions_in(self.assumptions)]
        fixed = ((names.sigma, self.sigma), (names.y, self.y))
        return found + [Condition(name - value, "==", False) for name, value in fixed if value is not None]

    @cached_property
    def theorem(self) -> Theorem:
        """The question for the checker, which knows a prior only by what is true of it."""
        facts = facts_about(self.prior, [normal(difference(one)) for one in self.comparisons]) if self.prior else ()
        sigma, y = (None if value is None else text_of(value) for value in (self.sigma, self.y))
        return Theorem(self.statement, self.assumptions, sigma, y, facts)

    def to_dict(self) -> dict[str, Any]:
        sigma, y = (None if value is None else written(value) for value in (self.sigma, self.y))
        setting = {"prior": self.prior_text, "sigma": sigma, "y": y}
        return {"statement": self.statement, "assume": list(self.assumptions), **setting}

    @staticmethod
    def from_dict(stored: dict[str, Any]) -> "Question":
        return asked(*(stored[key] for key in ("statement", "assume", "prior", "sigma", "y")))


def asked(
    statement: Source,
    assume: Source | Iterable[Source] | None,
    prior: PriorLike | str | None,
    sigma: Setting,
    y: Setting,
) -> Question:
    sources: list[Any] = [] if assume is None else list(assume) if is_several(assume) else [assume]
    texts = (_text(one, about_prior=True) for one in sources if not (isinstance(one, str) and not one.strip()))
    assumptions = [part for text in texts for part in _one_by_one(ast.parse(text, mode="eval").body, text)]
    for text in assumptions:
        _require_clear_reach(text)
    points: dict[str, sp.Expr] = {}
    for name, setting in (("sigma", sigma), ("y", y)):
        if is_several(setting):
            assumptions += _range(name, listed(name, setting))
        elif setting is not None:
            points[name] = positive(name, number(name, setting)) if name == "sigma" else number(name, setting)
    law = None if prior is None else parse(prior) if isinstance(prior, str) else checked_prior(prior)
    if law is not None and (law.mean.free_symbols or law.variance.free_symbols):
        raise ValueError(f"{law!r} has symbolic parameters; substitute numbers, or leave the prior out")
    prior_text = " ".join(prior.split()) if isinstance(prior, str) else None if law is None else written(law)
    question = Question(
        _text(statement, about_prior=False), tuple(assumptions), law, points.get("sigma"), points.get("y"), prior_text
    )
    # Whatever is wrong with an expression shows now, as an error, and not later as a search that fails.
    for value in (*map(difference, question.comparisons), *(one.value for one in question.conditions)):
        normal(value)
    for name in (names.X, names.y, names.sigma):
        linear = (one for one in question.conditions if (form := one.value.as_poly(name)) and form.degree() == 1)
        if allowed_values(name, linear).is_empty:
            raise ValueError(f"the assumptions leave no value of {name}, so anything would hold; check their signs")
    return question


def number(name: str, value: object, *, infinite: bool = False) -> sp.Expr:
    """Read a number, which may be written as a constant of the language, such as sqrt(2).

    A float means the decimal that it prints as, so that sigma=0.3 agrees with a 0.3 in the statement.
    """
    value = str(value) if isinstance(value, float) and math.isfinite(value) else value
    is_formula = isinstance(value, str) and ("(" in value or "pi" in value)
    result = expression(value) if is_formula else exact(name, value, infinite=infinite)
    if result.free_symbols:
        raise ValueError(f"{name} is {value}; it must be a number")
    return result


def _text(source: Source, about_prior: bool) -> str:
    comparisons = statements(source, about_prior=about_prior)
    return plain(source) if isinstance(source, str) else " and ".join(map(str, comparisons))


def _one_by_one(node: ast.expr, text: str) -> Iterator[str]:
    """Split an assumption into single comparisons, since some may be about y itself and others about every y."""
    if not isinstance(node, ast.Compare):
        parts = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        yield from (single for part in parts for single in _one_by_one(part, text))
        return
    sides = [ast.get_source_segment(text, side) for side in (node.left, *node.comparators)]
    yield from (f"{a} {RELATIONS[type(op)]} {b}" for (a, b), op in zip(pairwise(sides), node.ops, strict=True))


def _require_clear_reach(assumption: str) -> None:
    """Refuse a bound on y that would be taken to hold at every y, and so would make anything true."""
    (comparison,) = statements(assumption, about_prior=True)
    sides = sp.Tuple(comparison.left, comparison.right)
    only_y = names.depends_on_y(sides) and not names.depends_on_y(sides.xreplace({names.y: sp.Dummy()}))
    if only_y and not is_about_the_setting(assumption):
        raise ValueError(
            f"the assumption {assumption} would have to hold at every y; "
            "to say where the statement is made, compare y with numbers and the noise alone"
        )


def _range(name: str, ends: list[Any]) -> list[str]:
    if len(ends) != 2:
        raise ValueError(f"{name} has {len(ends)} entries; pass one number, or a range as (lower, upper)")
    lower, upper = interval(*(number(name, end, infinite=True) for end in ends), infinite=True)
    if name == "sigma" and lower < 0:
        raise ValueError(f"sigma's range starts at {lower}; it must be positive")
    bounds = ((">=", lower), ("<=", upper))
    return [f"{name} {relation} {text_of(end)}" for relation, end in bounds if end.is_finite and (end or name == "y")]
