"""What the search for a proof knows at one step."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import sympy as sp

from ..._language.names import sigma, y
from ..._language.parse import text_of
from ..normal import multiplied_out, normal, replaced

Step: TypeAlias = dict[str, Any]
"""A proof, in the form that the checker reads."""


@dataclass(frozen=True)
class Fact:
    """A value, in normal form, that is ">=", ">" or "==" 0. The checker finds it by its text."""

    text: str
    value: sp.Expr
    relation: str = ">="
    everywhere: bool = False
    """Whether it holds at every y."""
    proof: Step | None = field(default=None, compare=False)
    """For a fact that the checker does not know yet."""
    every_sigma: bool = False


@dataclass(frozen=True)
class Context:
    facts: tuple[Fact, ...]
    fixed: tuple[tuple[sp.Expr, sp.Expr], ...]
    """The values of σ and y, if the proof uses them."""
    effort: int
    deadline: float
    memo: dict[Hashable, Step | None] = field(default_factory=dict)

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def normal(self, expression: sp.Expr) -> sp.Expr:
        value = normal(expression)
        return multiplied_out(replaced(value, dict(self.fixed))) if self.fixed else value

    def fact(
        self, expression: sp.Expr, relation: str = ">=", *, everywhere: bool = False, proof: Step | None = None
    ) -> Fact:
        """Return a fact, times the power of σ that leaves none in a denominator."""
        terms = sp.Add.make_args(normal(expression))
        scaled = expression * sigma ** -min(term.as_powers_dict().get(sigma, 0) for term in terms)
        if proof is not None and scaled != expression:
            lemma = {"claim": text_of(expression), "proof": proof, "everywhere": False}
            factor = {"mean": None, "facts": [text_of(scaled)], "basis": ["1"]}
            terms = [{"gram": [["1"]], "factors": [factor]}]
            proof = {"rule": "squares", "lemmas": [lemma], "multiplier": [], "terms": terms, "zeros": []}
        context = self.at_any_y() if everywhere else self
        return Fact(text_of(scaled), context.normal(scaled), relation, everywhere, proof)

    def knowing(self, *facts: Fact) -> "Context":
        return replace(self, facts=tuple(dict.fromkeys([*self.facts, *facts])))

    def at_any_y(self) -> "Context":
        fixed = tuple(pair for pair in self.fixed if pair[0] != y)
        return replace(self, facts=tuple(fact for fact in self.facts if fact.everywhere), fixed=fixed)

    def once(self, key: Hashable, attempt: Callable[[], Step | None]) -> Step | None:
        """Make an attempt, unless it was made with these facts at a lower effort."""
        key = key, self.facts, self.fixed
        if key not in self.memo and not self.is_late:
            try:
                found = attempt()
            except ValueError:  # A step led past the language's limits, or to a value that is not real.
                found = None
            if found is not None or not self.is_late:
                self.memo[key] = found
        return self.memo.get(key)
