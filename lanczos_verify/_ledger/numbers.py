"""What a check passes to a test, as SymPy formulas."""

from collections.abc import Iterable
from typing import Any

import sympy as sp

from .._balls.enclosure import Enclosure
from .._balls.numbers import exact

SHOWN_DIGITS = 20


class Enclosed(sp.Dummy):  # type: ignore[misc]
    """A number of which only an enclosure is known. Two of them cancel only if they are the same number."""

    enclosure: Enclosure

    @classmethod
    def of(cls, enclosure: Enclosure) -> "Enclosed":
        value, error = enclosure.decimal(SHOWN_DIGITS)
        signs = {"positive": enclosure.lower > 0 or None, "negative": enclosure.upper < 0 or None}
        # An enclosure's hash is that of its identity.
        number: Enclosed = cls(f"[{value} ± {error}]", dummy_index=hash(enclosure), real=True, **signs)
        number.enclosure = enclosure
        return number

    def _sympystr(self, printer: Any) -> str:
        return str(self.name)

    def _latex(self, printer: Any) -> str:
        value, error = (sp.latex(sp.Float(text, "")) for text in self.enclosure.decimal(SHOWN_DIGITS))
        return rf"\left[{value} \pm {error}\right]"

    def _pretty(self, printer: Any) -> Any:
        return printer.emptyPrinter(self.name)


def formulas(values: Iterable[object]) -> tuple[sp.Basic, ...]:
    return tuple(map(_formula, values))


def _formula(value: object) -> sp.Basic:
    if isinstance(value, Enclosure):
        return Enclosed.of(value) if value.radius else exact("value", value.mid)
    # `strict` converts numbers and matrices but refuses strings, which SymPy would evaluate as code.
    return sp.sympify(value, strict=True)
