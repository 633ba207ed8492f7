"""Results for a terminal. Every string goes in as `Text`, so none is read as markup."""

from collections.abc import Iterable, Iterator

import sympy as sp
from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from .._decide.lines import as_text
from .claim import EVIDENCE, Claim
from .printing import displayed_and_listed, drawing, one_line
from .result import COLUMNS, Ledger, Result
from .step import LEGEND, MARKS, VERBS, Step

COLOURS = {"holds": "green", "refuted": "magenta", "undecided": "yellow", "checked": "green", "false": "red"}
NARROW = 80
ROOM_FOR_STATEMENTS = 130
INDENT = 6


def plain(parts: Iterable[RenderableType]) -> str:
    console = Console(width=NARROW, color_system=None, force_jupyter=False)
    with console.capture() as capture:
        console.print(Group(*parts))
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def catalogue(claims: Iterable[Claim]) -> Table:
    return _labelled((claim.id, claim.in_full) for claim in claims)


def overview(ledger: Ledger, width: int = NARROW) -> Iterator[RenderableType]:
    """Yield the table of outcomes, each statement that is a user's or does not hold, the legend and the tally."""
    wide = width >= ROOM_FOR_STATEMENTS
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in COLUMNS:
        table.add_column(name.replace(" ", "\n"), overflow="fold", no_wrap=wide)
    if wide:
        table.add_column("statement")
    for title, results in ledger.by_topic():
        table.add_row(Text(title, "bold"))
        for result in results:
            id, outcome, *rest = result.row()
            cells = [Text(f"  {id}"), Text(outcome, COLOURS[outcome] if result.ok else "bold red"), *map(Text, rest)]
            table.add_row(*cells, *([Text(result.claim.in_full)] if wide else []))
    yield table
    for result in ledger:
        if result.outcome != "holds" or not result.ok or result.rests_on_author:
            yield from _heading(result)
    used = {result.evidence for result in ledger}
    yield Padding(_labelled(entry for entry in EVIDENCE.items() if entry[0] in used), (1, 0), expand=False)
    yield Text(ledger.tally(), "" if ledger.ok else "bold red")


def derivation(result: Result, width: int = NARROW) -> Iterator[RenderableType]:
    yield from _heading(result)
    for number, step in enumerate(result.steps, start=1):
        yield from _step(number, step, width)
    if faults := result.faults:
        yield Text("\nPlanted faults", "bold")
        yield _labelled(
            ("rejected" if one.rejected else "MISSED", f"{one.description}: {one.reason}") for one in faults
        )
    yield Text(f"\n{LEGEND}", "dim")


def _heading(result: Result) -> Iterator[RenderableType]:
    yield Text(f"\n{result.claim.id}", "bold")
    yield Text(result.claim.in_full)
    yield Padding(_labelled(result.details()), (0, 2), expand=False)


def _step(number: int, step: Step, width: int) -> Iterator[RenderableType]:
    yield _marked(
        f"{number:2}", Text(MARKS["stated"], "dim"), step.text + (" (--report draws this plot.)" if step.draw else "")
    )
    yield from _drawn(step.formulas, width)
    if step.table:
        header, *rows = (map(Text, row) for row in step.table)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for name in header:
            table.add_column(name, overflow="fold")
        for row in rows:
            table.add_row(*row)
        yield Padding(table, (1, 0, 0, INDENT), expand=False)
    if step.verdict is not None:
        first, *others = as_text(step.verdict.lines).splitlines()
        yield _marked("  ", Text(MARKS[step.status], COLOURS[step.status]), first)
        yield from (
            Padding(Text(line.lstrip()), (0, 0, 0, INDENT - 1 + len(line) - len(line.lstrip())), expand=False)
            for line in others
        )
    elif step.status != "stated":
        displayed, listed = displayed_and_listed(step.tested)
        yield _marked("  ", Text(MARKS[step.status], COLOURS[step.status]), f"{VERBS[step.status]}: {step.code}")
        yield from _drawn(displayed, width)
        for paragraph in filter(None, [";  ".join(listed), step.finding]):
            yield Padding(Text(paragraph), (1, 0, 0, INDENT), expand=False)


def _marked(margin: str, mark: Text, text: str) -> RenderableType:
    line = Table.grid(padding=(0, 1))
    line.add_column(no_wrap=True)
    line.add_column(overflow="fold")
    line.add_row(Text(f"{margin} ").append(mark), Text(text))
    return Padding(line, (1, 0, 0, 0), expand=False)


def _drawn(formulas: Iterable[sp.Basic], width: int) -> Iterator[RenderableType]:
    for formula in formulas:
        yield Padding(Text(_formula(formula, width - INDENT)), (1, 0, 0, INDENT), expand=False)


def _formula(formula: sp.Basic, width: int) -> str:
    """Draw a formula in two dimensions where it fits, since a wrapped drawing cannot be read."""
    drawn = drawing(formula)
    if max(map(len, drawn.splitlines()), default=0) <= width:
        return drawn
    if isinstance(formula, sp.Equality):
        return f"{_formula(formula.lhs, width)}\n  =\n{_formula(formula.rhs, width)}"
    return one_line(formula)


def _labelled(lines: Iterable[tuple[str, str]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in lines:
        grid.add_row(Text(label), Text(text))
    return grid
