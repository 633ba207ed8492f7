"""Find the columns that the user names, and name the new ones."""

from collections.abc import Sequence

DEFAULT_COLUMN = "y"
MOST_LISTED = 40


def matches(names: Sequence[str], wanted: str) -> list[int]:
    """Return the positions of `wanted`. Case, padding and a leading # count only if they tell columns apart."""
    exact = [position for position, name in enumerate(names) if name == wanted]
    return exact or [position for position, name in enumerate(names) if _key(name) == _key(wanted)]


def find_column(names: Sequence[str], wanted: str | None, option: str) -> int:
    """Return the position of the column `wanted`, which by default is the only one there is, or else y."""
    if wanted is None:
        return 0 if len(names) == 1 else find_column(names, DEFAULT_COLUMN, option)
    found = matches(names, wanted)
    if not found:
        listed = ", ".join(repr(name[:60]) for name in names[:MOST_LISTED])
        rest = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
        raise ValueError(f"there is no column {wanted!r}; the columns are {listed}{rest}; name one with {option}")
    if len(found) > 1:
        raise ValueError(f"columns {found[0] + 1} and {found[1] + 1} are both called {wanted!r}; rename one of them")
    return found[0]


def result_names(existing: Sequence[str], results: Sequence[str], prefix: str) -> list[str]:
    """Return names for the results that no existing column has.

    Many inputs have an `sd` or a `lower` of their own, so such a result steps aside to `posterior_sd`. A cumulant
    never does: a second `kappa_1` under another name would let a script read the stale one.
    """
    taken = set(map(_key, existing))
    names = []
    for result in results:
        name = prefix + result
        if _key(name) in taken and not result.startswith("kappa_"):
            name = f"{prefix}posterior_{result}"
        if _key(name) in taken:
            raise ValueError(f"the input already has a column {name!r}; rename the new columns with --prefix new_")
        names.append(name)
    return names


def _key(name: str) -> str:
    return name.strip().strip('"').lstrip("# ").casefold()
