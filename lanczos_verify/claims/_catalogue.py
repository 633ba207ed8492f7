"""The built-in claims. Every public module of this package is a topic, titled by its docstring's first line."""

import difflib
import math
import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from .._ledger.claim import Claim
from .._ledger.files import by_id, claims_in, claims_in_file
from .._ledger.result import Ledger, Result
from .._ledger.run import settle


class Topic(NamedTuple):
    title: str
    claims: tuple[Claim, ...]


def verify(*claims: str | Claim) -> Ledger:
    """Check claims, each a built-in id or a `Claim` of your own. With no arguments, check every built-in claim.

    >>> verify("lanczos-constant")
    [lanczos-constant: holds (proved; 3 of 3 faults rejected)]
    """
    return Ledger(map(result_of, select(claims)))


def result_of(claim: Claim) -> Result:
    return settle(claim, topic_of(claim))


@cache
def topics() -> tuple[Topic, ...]:
    """Return the built-in topics: those that set `POSITION` in that order, then the rest by name."""
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [import_module(f".{name}", __package__) for name in names if not name.startswith("_")]
    modules.sort(key=lambda module: getattr(module, "POSITION", math.inf))
    return tuple(Topic(_title(module), claims_in(vars(module))) for module in modules)


def built_in_claims() -> dict[str, Claim]:
    return by_id(claim for topic in topics() for claim in topic.claims)


def select(wanted: Sequence[str | Claim], files: Sequence[Path] = ()) -> list[Claim]:
    """Replace ids by claims. Wanting none means every claim in the files, or without files every built-in one."""
    own = by_id(claim for path in files for claim in claims_in_file(path).values())
    if not wanted:
        return list((own or built_in_claims()).values())
    return [item if isinstance(item, Claim) else _look_up(item, built_in_claims() | own) for item in wanted]


def topic_of(claim: Claim) -> str | None:
    return next((topic.title for topic in topics() if claim in topic.claims), None)


def _look_up(id: object, known: Mapping[str, Claim]) -> Claim:
    if not isinstance(id, str):
        raise TypeError(f"a claim is given as {id!r}; pass ids or Claim objects, each as an argument of its own")
    if id.endswith(".py"):
        raise ValueError(f"{id!r} is a file name, not an id; pass it with --claims")
    if id not in known:
        near = [name for name in known if id in name][:5] or difflib.get_close_matches(id, known)
        remedy = f"did you mean {' or '.join(near)}?" if near else "`lanczos-verify verify --list` shows the ids"
        raise ValueError(f"there is no claim {id!r}; {remedy}")
    return known[id]


def _title(module: ModuleType) -> str:
    return (module.__doc__ or module.__name__).strip().splitlines()[0].removesuffix(".")
