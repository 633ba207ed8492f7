"""Results for a notebook, as Markdown with LaTeX and PNG plots, which a code host shows too."""

import base64
import html
import re
from collections.abc import Iterable, Sequence
from importlib import import_module

import sympy as sp

from .._decide.lines import as_markdown
from .claim import Claim
from .printing import displayed_and_listed, latex
from .result import COLUMNS, Ledger, Result
from .step import MARKS, VERBS, Step
from .typeset import prose


def ledger_table(ledger: Ledger) -> str:
    rows = ([*map(_text, result.row()), _statement(result.claim)] for result in ledger)
    return _grid([*COLUMNS, "statement"], rows)


def display_result(result: Result) -> None:
    # Only IPython calls this, so it is installed.
    display = import_module("IPython.display").display

    def flush(blocks: list[str]) -> None:
        display({"text/markdown": "\n\n".join(blocks)}, raw=True)
        blocks.clear()

    blocks = [
        f"> **{_text(result.claim.id)}.** {_statement(result.claim)}",
        "\n".join(f"- *{label}:* {_text(text)}" for label, text in result.details()),
    ]
    for number, step in enumerate(result.steps, start=1):
        blocks += _step(number, step)
        if image := step.image("png"):
            flush(blocks)
            display({"image/png": base64.b64encode(image).decode(), "text/plain": step.text}, raw=True)
    if result.faults:
        write = _code if result.claim.is_statement else _text
        faults = "; ".join(write(each.description) + " (**missed**)" * (not each.rejected) for each in result.faults)
        blocks.append(f"*Planted faults, {result.faults_rejected} of {len(result.faults)} rejected:* {faults}.")
    flush(blocks)


def _statement(claim: Claim) -> str:
    if not claim.is_statement:
        return _text(claim.in_full)
    return f"{_text(claim.about)} {_code(claim.in_full.removeprefix(claim.about))}".strip()


def _step(number: int, step: Step) -> list[str]:
    blocks = [f"**{number}** {MARKS['stated']} {_text(step.text)}", *map(_display, step.formulas)]
    if step.table:
        blocks.append(_table(step.table))
    if step.verdict is not None:
        blocks.append(f"{MARKS[step.status]} {as_markdown(step.verdict.lines)}")
    elif step.status != "stated":
        displayed, listed = displayed_and_listed(step.tested)
        blocks += [f"{MARKS[step.status]} *{VERBS[step.status]}:* {_code(step.code)}", *map(_display, displayed)]
        if listed:
            blocks.append(f"<details><summary>{len(listed)} as text</summary>{_code(';  '.join(listed))}</details>")
        blocks += [_text(step.detail), *map(_display, step.witness)]
    return blocks


def _display(formula: sp.Basic) -> str:
    return f"$${latex(formula)}$$"


def _code(text: str) -> str:
    return f"<code>{_escape(' '.join(text.split()))}</code>" if text else ""


def _table(rows: Sequence[Iterable[str]]) -> str:
    header, *body = ([_text(cell) for cell in row] for row in rows)
    return _grid(header, body)


def _grid(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *body))


def _text(text: str) -> str:
    return prose(" ".join(text.split()), _escape)


def _escape(text: str) -> str:
    # Entities, because a backslash before a bracket or a dollar sign would start a formula.
    return re.sub(r"[\\`*_\[\]|$~]", lambda match: f"&#{ord(match[0])};", html.escape(text, quote=False))
