"""Prose and formulas, as text for a terminal and as Markdown for a notebook."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE

from .._language.names import D

RELATIONS = {"==": "=", "<=": "≤", ">=": "≥", "!=": "≠", "<": "<", ">": ">"}
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


@dataclass(frozen=True)
class Line:
    """Some words, and then a formula or a command if there is one. `depth` is how far it is indented."""

    text: str
    formula: sp.Basic | None = None
    depth: int = 0
    command: str | None = None


def as_text(lines: list[Line]) -> str:
    def parts(line: Line) -> list[str | None]:
        return [line.text, None if line.formula is None else inline(line.formula), line.command]

    return "\n".join("  " * line.depth + " ".join(filter(None, parts(line))) for line in lines)


def as_markdown(lines: list[Line]) -> str:
    def paragraph(line: Line) -> str:
        text = re.sub(r"[\\`*_\[\]<>$|&]", lambda match: f"&#{ord(match[0])};", line.text)
        formula = "" if line.formula is None else rf" $\displaystyle {sp.latex(line.formula)}$"
        return "&emsp;" * line.depth + text + formula + (f" `{line.command}`" if line.command else "")

    return "\n\n".join(map(paragraph, lines))


def inline(formula: sp.Basic) -> str:
    """Write a formula on one line, as a paper would.

    >>> from lanczos_verify.language import parse
    >>> inline(parse("E(2*kappa_2**3 - kappa_3**2)/sigma"))
    'E[2·κ₂³ − κ₃²]/σ'
    """
    text = re.sub(
        r"\*\*(\d+|\(-\d+\))", lambda power: power[1].strip("()").translate(_RAISED), _Inline().doprint(formula)
    )
    return str(text).replace("**", "^").replace("*", "·").replace("-", "−").replace("sqrt", "√")


class _Inline(sp.StrPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        stem, _, index = str(symbol.name).partition("_")
        return {"kappa": "κ", "sigma": "σ"}.get(stem, stem) + index.translate(_LOWERED)

    def _print_Relational(self, relation: Any) -> str:
        return f"{self._print(relation.lhs)} {RELATIONS[relation.rel_op]} {self._print(relation.rhs)}"

    def _print_And(self, event: sp.Basic) -> str:
        return ", ".join(map(self._print, event.args))

    def _print_Function(self, call: Any) -> str:
        name, inner = type(call).__name__, self._print(call.args[0])
        letter = "E" if isinstance(call.args[0], sp.Expr) else "P"
        if isinstance(call, D):
            order = "" if call.order == 1 else str(call.order).translate(_RAISED)
            return f"∂{order}({inner})/∂{self._print(call.args[1])}{order}"
        return {"E": f"{letter}[{inner}]", "given": f"{letter}[{inner} | y]", "Abs": f"|{inner}|"}.get(
            name, f"{name}({inner})"
        )

    def _print_Rational(self, number: sp.Rational) -> str:
        is_decimal = number.q % 10 == 0 and 10**15 % number.q == 0
        return f"{Decimal(number.p) / number.q:f}" if is_decimal else str(super()._print_Rational(number))

    def _print_MatrixBase(self, matrix: Any) -> str:
        return f"[{'; '.join(', '.join(map(str, row)) for row in matrix.tolist())}]"

    def _print_Pow(self, power: sp.Pow, rational: bool = False) -> str:
        if isinstance(power.base, D) and power.exp.is_positive:
            return f"({self._print(power.base)})**{self.parenthesize(power.exp, PRECEDENCE['Pow'])}"
        return str(super()._print_Pow(power, rational))

    def _print_Pi(self, _: sp.Expr) -> str:
        return "π"

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "e"
