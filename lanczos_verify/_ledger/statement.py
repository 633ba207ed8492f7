"""The check of a claim that is just a statement of the language."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import sympy as sp

from .._balls.numbers import is_several
from .._decide.question import Setting
from .._language.parse import Source, statements
from ..priors.base import PriorLike, checked_prior
from ..priors.text import written
from .work import Work

Variant: TypeAlias = Source | Mapping[str, object]
Variants: TypeAlias = Iterable[Source] | Mapping[str, Variant]


@dataclass(frozen=True)
class Decided:
    """Holds the arguments of `decide`, of which a planted fault replaces some."""

    statement: Source
    assume: Source | Iterable[Source] | None = None
    prior: PriorLike | str | None = None
    sigma: Setting = None
    y: Setting = None

    def __call__(self, work: Work, **changes: Any) -> None:
        work.decide("Decide the statement.", **vars(replace(self, **changes)))

    @property
    def text(self) -> str:
        return as_text(self.statement)

    @property
    def formulas(self) -> tuple[sp.Basic, ...]:
        return tuple(comparison.formula for comparison in statements(self.statement))

    @property
    def assumed(self) -> list[Any]:
        sources: Any = self.assume if is_several(self.assume) else [self.assume]
        return [source for source in sources if source is not None and source != ""]

    @property
    def assumed_formulas(self) -> list[sp.Basic]:
        return [each.formula for source in self.assumed for each in statements(source, about_prior=True)]

    @property
    def fixed(self) -> list[str]:
        """The prior, σ and y, where they are given."""
        prior = self.prior if self.prior is None or isinstance(self.prior, str) else written(checked_prior(self.prior))
        settings: dict[str, Any] = {"prior": prior, "σ": self.sigma, "y": self.y}
        return [
            f"{name} in [{', '.join(map(str, value))}]" if is_several(value) else f"{name} = {value}"
            for name, value in settings.items()
            if value is not None
        ]

    def faults(self, variants: Variants) -> dict[str, Mapping[str, object]]:
        """Return each fault as the arguments that it replaces. A bare statement is its own description."""
        if isinstance(variants, str):
            raise TypeError(f"faults is the string {variants!r}; pass a list of statements")
        described = variants if isinstance(variants, Mapping) else {as_text(each): each for each in variants}
        faults = {name: each if isinstance(each, Mapping) else {"statement": each} for name, each in described.items()}
        for name, changes in faults.items():
            if unknown := changes.keys() - vars(self).keys():
                raise TypeError(
                    f"the fault {name!r} replaces {', '.join(sorted(unknown))}, but a claim without evidence= is a "
                    f"statement, whose parts are {', '.join(vars(self))}; to decorate a check, pass evidence="
                )
            statements(changes.get("statement", self.statement))
        return faults


def as_text(source: Source, *, about_prior: bool = False) -> str:
    """Return a statement as it was typed, or else as it could be, or raise if it cannot be read."""
    comparisons = statements(source, about_prior=about_prior)
    return source if isinstance(source, str) else " and ".join(map(str, comparisons))
