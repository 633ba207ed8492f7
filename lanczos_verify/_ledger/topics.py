"""Finding claims. Every public module of `lanczos_verify.claims` is a topic, titled by its docstring's first line."""

import difflib
import math
import pkgutil
import runpy
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from .claim import Claim

PACKAGE = "lanczos_verify.claims"


class Topic(NamedTuple):
    title: str
    claims: tuple[Claim, ...]


@cache
def topics() -> tuple[Topic, ...]:
    """Return the built-in topics: those that set `POSITION` in that order, then the rest by name."""
    names = [module.name for module in pkgutil.iter_modules(import_module(PACKAGE).__path__)]
    modules = [import_module(f"{PACKAGE}.{name}") for name in names if not name.startswith("_")]
    modules.sort(key=lambda module: getattr(module, "POSITION", math.inf))
    return tuple(Topic(_title(module), _claims_in(vars(module))) for module in modules)


def built_in_claims() -> dict[str, Claim]:
    return _by_id(claim for topic in topics() for claim in topic.claims)


def claims_in_file(path: Path) -> dict[str, Claim]:
    """Run a user's Python file, as `python` would, and return the claims that it defines."""
    sys.path.insert(0, str(path.parent))
    try:
        namespace = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f" at line {lines[-1]}" if lines else ""
        raise ValueError(f"{path} failed{place} with {type(error).__name__}: {error}") from error
    claims = _by_id(_claims_in(namespace))
    if not claims:
        raise ValueError(f"{path} defines no claim; decorate a check with lanczos_verify.claims.claim at its top level")
    return claims


def select(wanted: Sequence[str | Claim], files: Sequence[Path] = ()) -> list[Claim]:
    """Replace ids by claims. Wanting none means every claim in the files, or without files every built-in one."""
    own = _by_id(claim for path in files for claim in claims_in_file(path).values())
    if not wanted:
        return list((own or built_in_claims()).values())
    return [item if isinstance(item, Claim) else _look_up(item, built_in_claims() | own) for item in wanted]


def title_of(claim: Claim) -> str:
    return next((topic.title for topic in topics() if claim in topic.claims), "Your claims")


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


def _claims_in(namespace: Mapping[str, object]) -> tuple[Claim, ...]:
    return tuple(value for value in namespace.values() if isinstance(value, Claim))


def _title(module: ModuleType) -> str:
    return (module.__doc__ or module.__name__).strip().splitlines()[0].removesuffix(".")


def _by_id(claims: Iterable[Claim]) -> dict[str, Claim]:
    found: dict[str, Claim] = {}
    for claim in claims:
        if found.setdefault(claim.id, claim) is not claim:
            raise ValueError(f"two claims have the id {claim.id!r}; rename one")
    return found
