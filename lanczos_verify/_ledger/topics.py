"""Finding claims. Every public module of `lanczos_verify.claims` is a topic, titled by its docstring's first line."""

import math
import pkgutil
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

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
    return tuple(_topic(vars(module), module.__name__) for module in modules)


def built_in_claims() -> dict[str, Claim]:
    return _by_id(claim for topic in topics() for claim in topic.claims)


def _topic(namespace: Mapping[str, Any], untitled: str) -> Topic:
    title = (namespace.get("__doc__") or untitled).strip().splitlines()[0].removesuffix(".")
    return Topic(title, tuple(value for value in namespace.values() if isinstance(value, Claim)))


def _by_id(claims: Iterable[Claim]) -> dict[str, Claim]:
    found: dict[str, Claim] = {}
    for claim in claims:
        if found.setdefault(claim.id, claim) is not claim:
            raise ValueError(f"two claims have the id {claim.id!r}; rename one")
    return found
