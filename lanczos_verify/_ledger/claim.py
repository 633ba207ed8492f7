"""A claim: a statement, the check that argues it, and wrong variants that the same check must reject."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, overload

from .._decide.question import Setting
from .._language.parse import Source
from .._theory.time_limit import SECONDS
from ..priors.base import PriorLike
from .statement import Decided, Variants, as_text

Outcome: TypeAlias = Literal["holds", "refuted", "undecided"]
Evidence: TypeAlias = Literal["proved", "exact", "argued", "certified", "observed"]
Check: TypeAlias = Callable[..., object]
Faults: TypeAlias = Mapping[str, Mapping[str, object]]

EVIDENCE: dict[Evidence, str] = {
    "proved": "symbolic, for every order and case that the statement covers",
    "exact": "symbolic, up to a stated order",
    "argued": "a written argument whose algebra is machine-checked",
    "certified": "ball arithmetic, at stated points or on stated ranges",
    "observed": "simulation, which proves nothing",
}


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One entry of the ledger. `claim` builds it from a statement of the language, or from a check.

    `check(work, **parts)` argues step by step on a `Work`. The defaults of its keyword arguments are the parts of the
    true argument, and `faults` maps the description of each planted fault to the arguments that it replaces.
    `scope` says how far the evidence reaches, and `expected` is the recorded outcome. `seconds` limits the CPU time of
    each test. A statement has no `evidence` until it has a verdict, and `about` may put it in words.
    """

    id: str
    statement: str
    check: Check
    faults: Faults
    evidence: Evidence | None = None
    assumptions: Sequence[str] = ()
    scope: str = ""
    expected: Outcome = "holds"
    seconds: float = SECONDS
    about: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", self.id):
            raise ValueError(f"id is {self.id!r}; use letters, digits and hyphens, as in 'my-claim'")
        if self.evidence not in EVIDENCE and not self.is_statement:
            raise ValueError(f"evidence is {self.evidence!r}; choose one of {', '.join(EVIDENCE)}")
        if self.expected not in ("holds", "refuted"):
            raise ValueError(f"expected is {self.expected!r}; record 'holds' or 'refuted'")
        if not (isinstance(self.seconds, int | float) and self.seconds > 0):
            raise ValueError(f"seconds is {self.seconds!r}; pass a positive number")
        if isinstance(self.assumptions, str):
            raise TypeError(f"assumptions is the string {self.assumptions!r}; pass a list of strings")
        if not isinstance(self.faults, Mapping) or not (self.faults or self.is_statement):
            raise ValueError(
                f"faults is {self.faults!r}, so nothing shows that the check of {self.id} can fail; "
                "pass at least one, as in {'a wrong constant': {'constant': 3}}"
            )
        self._require_call("the true statement", {})
        for description, changes in self.faults.items():
            self._require_call(f"the fault {description!r}", changes)

    @cached_property
    def is_statement(self) -> bool:
        """Whether `decide` settles the very words of `statement`, so that nothing rests on the author's."""
        return self.evidence is None and isinstance(self.check, Decided) and self.check.text == self.statement

    @property
    def in_full(self) -> str:
        """The statement, after the words about it and before the assumptions that are part of it."""
        given = f", assuming {' and '.join(self.assumptions)}" if self.is_statement and self.assumptions else ""
        return f"{self.about} {self.statement}{given}".strip()

    def _require_call(self, case: str, changes: Mapping[str, object]) -> None:
        try:
            inspect.signature(self.check).bind(None, **changes)
        except TypeError as error:
            raise TypeError(
                f"the check of {self.id} cannot run {case}: {error}; a check takes `work`, then keyword arguments "
                "with defaults, and a fault is a dict that replaces some of them"
            ) from None


@overload
def claim(
    id: str,
    statement: str,
    *,
    evidence: Evidence,
    faults: Faults,
    assumptions: Sequence[str] = (),
    scope: str = "",
    expected: Outcome = "holds",
    seconds: float = SECONDS,
) -> Callable[[Check], Claim]: ...


@overload
def claim(
    id: str,
    statement: Source,
    *,
    faults: Variants = (),
    assume: Source | Iterable[Source] | None = None,
    prior: PriorLike | str | None = None,
    sigma: Setting = None,
    y: Setting = None,
    about: str = "",
    scope: str = "",
    expected: Outcome = "holds",
    seconds: float = SECONDS,
) -> Claim: ...


def claim(
    id: str, statement: Any, *, evidence: Evidence | None = None, faults: Any = (), **details: Any
) -> Claim | Callable[[Check], Claim]:
    """Make a `Claim` of a statement that `decide` reads, or with `evidence`, of the check that this decorates.

    A statement's faults are statements too, or dicts that replace `assume`, `prior`, `sigma` or `y`.

    >>> claim("noise-bound", "mmse <= s", faults=["mmse <= s/2"]).in_full
    'mmse <= s'
    """
    setting = {name: details.pop(name) for name in ("assume", "prior", "sigma", "y") if name in details}
    if evidence is not None:
        if setting:
            raise TypeError(f"{', '.join(setting)} is for a statement, whose verdict is its evidence; drop evidence=")
        return lambda check: Claim(id=id, statement=statement, check=check, faults=faults, evidence=evidence, **details)
    if "assumptions" in details:
        raise TypeError("assumptions are only words, which decide would ignore; pass assume=, or evidence= and a check")
    if isinstance(setting.get("assume"), Iterator):  # The first run would use it up.
        setting["assume"] = tuple(setting["assume"])
    check = Decided(statement, **setting)
    planted = check.faults(faults)
    assumptions = [*(as_text(each, about_prior=True) for each in check.assumed), *check.fixed]
    return Claim(id=id, statement=check.text, check=check, faults=planted, assumptions=assumptions, **details)
