"""Finding the claims in a user's file or a module."""

import runpy
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path

from .claim import Claim


def claims_in_file(path: Path) -> dict[str, Claim]:
    """Run a user's Python file, as `python` would, and return the claims that it defines."""
    sys.path.insert(0, str(path.parent))
    try:
        namespace = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f" at line {lines[-1]}" if lines else ""
        raise ValueError(f"{path} failed{place} with {type(error).__name__}: {error}") from error
    claims = by_id(claims_in(namespace))
    if not claims:
        raise ValueError(f"{path} defines no claim; decorate a check with lanczos_verify.claims.claim at its top level")
    return claims


def claims_in(namespace: Mapping[str, object]) -> tuple[Claim, ...]:
    return tuple(value for value in namespace.values() if isinstance(value, Claim))


def by_id(claims: Iterable[Claim]) -> dict[str, Claim]:
    found: dict[str, Claim] = {}
    for claim in claims:
        if found.setdefault(claim.id, claim) is not claim:
            raise ValueError(f"two claims have the id {claim.id!r}; rename one")
    return found
