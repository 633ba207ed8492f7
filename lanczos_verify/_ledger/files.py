"""Finding the claims in a user's file or a module."""

import ast
import runpy
import sys
import traceback
from collections.abc import Iterable, Mapping, ValuesView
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
    _refuse_unnamed(path)
    claims = by_id(claims_in(namespace))
    if not claims:
        raise ValueError(f"{path} defines no claim; call lanczos_verify.claim at its top level, and name the result")
    return claims


def claims_in(namespace: Mapping[str, object]) -> tuple[Claim, ...]:
    """Return the claims that have a name, or are in a list, tuple or dict that has one."""
    values = (value.values() if isinstance(value, dict) else value for value in namespace.values())
    groups = (value if isinstance(value, list | tuple | ValuesView) else [value] for value in values)
    return tuple({id(each): each for group in groups for each in group if isinstance(each, Claim)}.values())


def _refuse_unnamed(path: Path) -> None:
    """A claim whose value is thrown away would go unchecked, and the run would still succeed."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        call = node.value if isinstance(node, ast.Expr) else None
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == "claim":
            raise ValueError(f"the claim at line {call.lineno} of {path} has no name; assign it, or add it to a list")


def by_id(claims: Iterable[Claim]) -> dict[str, Claim]:
    found: dict[str, Claim] = {}
    for claim in claims:
        if found.setdefault(claim.id, claim) is not claim:
            raise ValueError(f"two claims have the id {claim.id!r}; rename one")
    return found
