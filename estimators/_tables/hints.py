"""What the user has said about the input."""

from dataclasses import dataclass

from estimators._tables.names import DEFAULT_COLUMN


@dataclass(frozen=True)
class Hints:
    """Each field is the option of that name, or None."""

    column: str | None = None
    se_column: str | None = None
    df_column: str | None = None
    covariate: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    row_names: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def y_name(self) -> str:
        return self.column or DEFAULT_COLUMN

    @property
    def number_names(self) -> list[str]:
        """The columns that must hold numbers."""
        return [name for name in (self.y_name, self.se_column, self.df_column) if name is not None]

    def refuse(self, kind: str, *options: str) -> None:
        """Refuse those of `options` that were given, since they do not apply to this kind of input."""
        for option in options:
            if getattr(self, option) is not None:
                raise ValueError(f"--{option.replace('_', '-')} does not apply to {kind}; leave it out")
