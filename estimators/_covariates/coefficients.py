"""The tables of coefficients, and how they print."""

from dataclasses import dataclass

MOST_PRINTED = 30


@dataclass(frozen=True)
class Coefficient:
    """What one unit of a numeric covariate adds, or a category adds to the first of its column."""

    estimate: float
    standard_error: float

    def __str__(self) -> str:
        return f"{self.estimate:.4g} (se {self.standard_error:.2g})"


@dataclass(frozen=True)
class CoefficientTables:
    location: dict[str, Coefficient]
    log_scale: dict[str, Coefficient]
    scaled_by: list[str]
    """The entries of `log_scale` whose covariate the fit uses."""
    firsts: list[str]
    """The categories with which the others are compared."""

    def lines(self) -> list[str]:
        scales = {name: self.log_scale[name] for name in self.scaled_by}
        against = f", against {' and '.join(map(_printable, self.firsts))}" if self.firsts else ""
        return [
            *_lines(f"coefficients of the location{against}:", self.location),
            *(_lines("coefficients of the log scale:", scales) if scales else ["  scale: the same for all rows"]),
        ]


def _lines(heading: str, table: dict[str, Coefficient]) -> list[str]:
    names = list(map(_printable, table))[:MOST_PRINTED]
    width, more = max(map(len, names)), len(table) - MOST_PRINTED
    lines = [f"    {name:{width}}  {coefficient}" for name, coefficient in zip(names, table.values(), strict=False)]
    return [f"  {heading}", *lines, *([f"    and {more:,} more"] if more > 0 else [])]


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)
