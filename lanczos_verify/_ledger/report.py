"""One self-contained HTML page: MathML formulas, embedded plots, no scripts and no requests."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from importlib import metadata, resources

from .claim import EVIDENCE
from .result import COLUMNS, Ledger, Result
from .typeset import mathml, prose
from .work import LEGEND, MARKS, Step

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def page(ledger: Ledger) -> str:
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("lanczos-verify", "sympy"))
    topics = ledger.by_topic()
    sections = (f"<h2>{prose(title)}</h2>{''.join(map(_claim, results))}" for title, results in topics)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>Ledger of claims</title>
<style>{resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<h1 id="_top">Ledger of claims</h1>
<p class="{"tally" if ledger.ok else "tally surprise"}">{escape(ledger.tally())}</p>
<p>Each claim is argued by a check, and the same check must reject wrong variants that are planted in it. {LEGEND}</p>
{_definitions(EVIDENCE.items())}
{_overview(topics)}
{"".join(sections)}
<footer>Checked with {versions}.</footer>
</body>
</html>
"""


def _overview(topics: list[tuple[str, list[Result]]]) -> str:
    rows = []
    for title, results in topics:
        rows.append(f'<tr><th colspan="{len(COLUMNS)}" class="topic">{prose(title)}</th></tr>')
        for result in results:
            id, _, evidence, faults = result.row()
            link = f'<a href="#{id}">{id}</a><div class="note">{prose(result.claim.statement)}</div>'
            rows.append(_row("td", [link, _badge(result), evidence, faults]))
    return f'<table class="overview">{_row("th", COLUMNS)}{"".join(rows)}</table>'


def _claim(result: Result) -> str:
    faults = (
        f'<li class="{"checked" if fault.rejected else "false"}">{"Rejected" if fault.rejected else "Missed"}: '
        f'{prose(fault.description)}<div class="note">{prose(fault.reason)}</div></li>'
        for fault in result.faults
    )
    return f"""
<section id="{result.claim.id}">
<h3>{result.claim.id} {_badge(result)} <a class="back" href="#_top">top</a></h3>
<p class="statement">{prose(result.claim.statement)}</p>
{_definitions(result.details())}
<ol>{"".join(map(_step, result.steps))}</ol>
<h4>Planted faults</h4>
<ul>{"".join(faults)}</ul>
</section>"""


def _step(step: Step) -> str:
    parts = [
        f'<span class="mark {step.status}" title="{step.status}">{MARKS[step.status]}</span>',
        prose(step.full_text),
    ]
    parts += [f'<div class="wide">{mathml(formula)}</div>' for formula in step.formulas]
    if step.table:
        rows = (_row("td" if index else "th", map(prose, row)) for index, row in enumerate(step.table))
        parts.append(f'<div class="wide"><table>{"".join(rows)}</table></div>')
    if image := step.image("svg"):
        parts.append(
            f'<img alt="{escape(step.text)}" src="data:image/svg+xml;base64,{base64.b64encode(image).decode()}">'
        )
    return f"\n<li>{''.join(parts)}</li>"


def _badge(result: Result) -> str:
    return f'<span class="badge {result.outcome if result.ok else "surprise"}">{result.outcome}</span>'


def _definitions(lines: Iterable[Sequence[str]]) -> str:
    return f"<dl>{''.join(f'<dt>{label}</dt><dd>{prose(text)}</dd>' for label, text in lines)}</dl>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"
