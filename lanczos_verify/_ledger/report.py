"""One self-contained HTML page: MathML formulas, embedded plots, no scripts and no requests."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from importlib import metadata, resources

import sympy as sp

from .._decide.lines import Line
from .._decide.verdict import Verdict
from .._language.parse import plain
from .claim import EVIDENCE, Claim
from .printing import displayed_and_listed
from .result import COLUMNS, FaultResult, Ledger, Result
from .statement import Decided
from .step import LEGEND, MARKS, VERBS, Status, Step
from .typeset import mathml, prose

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
PAPER = "Consistent Estimation of Conditional Cumulants in the Empirical Bayes Framework (Extended Abstract)"
AUTHORS = "Tang Liu, Alex Dytso, H. Vincent Poor and Shlomo Shamai (Shitz)"
MODEL = (
    "Y = X + N, where N is normal with mean 0 and variance σ², and independent of X. Only Y is seen, in n independent "
    "copies. f is the density of Y, m(y) the posterior mean, and κ_k(y) the k-th cumulant of X given Y = y."
)
NOTATION = (
    "A verdict is about Y = X + N with N ~ N(0, σ²), for every law of X, σ and y that its assumptions allow. There, "
    "s = σ², snr = 1/s, κ_k is the k-th posterior cumulant at y, and f is the density of Y, whose score is f′/f. "
    "mmse = E[κ_2], fisher = E[score²], variance is that of X, entropy is h(Y) and information is I(X; Y)."
)
EQUATIONS = {
    "(1), (2)": "K(t|y) = log E[exp(tX) | Y = y], and κ_k(y) is its k-th derivative at t = 0.",
    "(3)": "m(y) = y + σ² f′(y)/f(y).",
    "(4)": "κ_(k+1)(y) = σ^(2k) m^(k)(y).",
    "(5)": "D_h^(n) f(x) = (c_n/h^n) ∫ f(x + ht) P_n(t) dt over [−1, 1], where P_n is Legendre's polynomial.",
    "(6)": "D_h^(n) f(x) = f^(n)(x) + O(h²).",
    "(7)": "κ̂_(k+1)(y) = σ^(2k) D_h^(k) m̂(y).",
    "(8)": "m̂(y) = y + σ² f̂′(y)/f̂(y), where f̂ is the Gaussian kernel estimate of f with bandwidth a.",
    "Theorem 1": "Let E[X²] < ∞, 0 < w < u < 1/8, a = n^−u, t_n = σ²√(w log n)/3 and h_n = (C n^(w−u))^(1/(k+1)). With "
    "probability tending to 1, the error of κ̂_k on |y| ≤ t_n/2 is below C̃ t_n n^(−2(u−w)/(k+1)).",
}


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
{_paper() if any(result.topic for result in ledger) else ""}
<p class="{"tally" if ledger.ok else "tally surprise"}">{escape(ledger.tally())}</p>
<p>Each claim is argued by a check, and the same check must reject wrong variants that are planted in it. {LEGEND}</p>
{_definitions(EVIDENCE.items())}
{_notation() if any(step.verdict is not None for result in ledger for step in result.steps) else ""}
{_overview(topics)}
{"".join(sections)}
<footer>Checked with {versions}.</footer>
</body>
</html>
"""


def _paper() -> str:
    return (
        f"<p>On <cite>{PAPER}</cite>, by {AUTHORS}, and on the theory around it. The arguments here are not the "
        f"authors', and have not been peer reviewed.</p><p>{prose(MODEL)} The paper states:</p>"
        f"{_definitions(EQUATIONS.items())}"
    )


def _notation() -> str:
    return f"<p>{prose(NOTATION)}</p>"


def _overview(topics: list[tuple[str, list[Result]]]) -> str:
    rows = []
    for title, results in topics:
        rows.append(f'<tr><th colspan="{len(COLUMNS)}" class="topic">{prose(title)}</th></tr>')
        for result in results:
            id, _, evidence, faults = result.row()
            link = f'<a href="#{id}">{id}</a><div class="note">{_statement(result.claim)}</div>'
            rows.append(_row("td", [link, _badge(result), evidence, faults]))
    return f'<table class="overview">{_row("th", COLUMNS)}{"".join(rows)}</table>'


def _claim(result: Result) -> str:
    faults = "".join(map(_fault, result.faults))
    return f"""
<section id="{result.claim.id}">
<h3>{result.claim.id} {_badge(result)} <a class="back" href="#_top">top</a></h3>
<p class="statement">{_statement(result.claim)}</p>
{_definitions(result.details())}
<ol>{"".join(map(_step, result.steps))}</ol>
{f"<h4>Planted faults</h4><ul>{faults}</ul>" if faults else ""}
</section>"""


def _statement(claim: Claim) -> str:
    check = claim.check
    if not (claim.is_statement and isinstance(check, Decided)):
        return prose(claim.in_full)
    given = [*map(_inline, check.assumed_formulas), *map(escape, check.fixed)]
    formulas = " and ".join(map(_inline, check.formulas)) + (f", assuming {' and '.join(given)}" if given else "")
    return f"{prose(claim.about)}<br>{formulas}" if claim.about else formulas


def _fault(fault: FaultResult) -> str:
    status, verb = ("checked", "Rejected") if fault.rejected else ("false", "Missed")
    if fault.verdict is None:
        description, reason = prose(fault.description), f"{prose(fault.words)} {_witness(fault.witness)}"
    else:
        is_bare = plain(fault.description) == fault.verdict.question.statement
        description, reason = "" if is_bare else prose(fault.description), _verdict(fault.verdict)
    return f'<li class="{status}">{verb}: {description}<div class="note">{reason}</div></li>'


def _verdict(verdict: Verdict, mark: str = "") -> str:
    def typeset(line: Line) -> str:
        formula = "" if line.formula is None else _inline(line.formula)
        return f"{escape(line.text)} {formula} <code>{escape(line.command or '')}</code>"

    return "".join(
        f'<div class="line" style="margin-left: {1.5 * line.depth}em">{"" if index else mark}{typeset(line)}</div>'
        for index, line in enumerate(verdict.lines)
    )


def _step(step: Step) -> str:
    parts = [_mark("stated"), prose(step.text), *map(_display, step.formulas)]
    if step.table:
        rows = (_row("td" if index else "th", map(prose, row)) for index, row in enumerate(step.table))
        parts.append(f'<div class="wide"><table>{"".join(rows)}</table></div>')
    if image := step.image("svg"):
        parts.append(
            f'<img alt="{escape(step.text)}" src="data:image/svg+xml;base64,{base64.b64encode(image).decode()}">'
        )
    if step.verdict is not None:
        parts.append(f'<div class="test">{_verdict(step.verdict, _mark(step.status))}</div>')
    elif step.status != "stated":
        parts.append(_test(step))
    return f"\n<li>{''.join(parts)}</li>"


def _test(step: Step) -> str:
    displayed, listed = displayed_and_listed(step.tested)
    parts = [_mark(step.status), f"{VERBS[step.status]}: <code>{escape(step.code)}</code>", *map(_display, displayed)]
    if listed:
        lines = "".join(f"<p><code>{escape(line)}</code></p>" for line in listed)
        parts.append(f"<details><summary>{len(listed)} as text</summary>{lines}</details>")
    return f'<div class="test">{"".join(parts)}{prose(step.detail)} {_witness(step.witness)}</div>'


def _mark(status: Status) -> str:
    return f'<span class="mark {status}" title="{status}">{MARKS[status]}</span>'


def _display(formula: sp.Basic) -> str:
    return f'<div class="wide">{mathml(formula)}</div>'


def _witness(equations: tuple[sp.Basic, ...]) -> str:
    return ", ".join(map(_inline, equations))


def _inline(formula: sp.Basic) -> str:
    return mathml(formula, display="inline")


def _badge(result: Result) -> str:
    return f'<span class="badge {result.outcome if result.ok else "surprise"}">{result.outcome}</span>'


def _definitions(lines: Iterable[Sequence[str]]) -> str:
    return f"<dl>{''.join(f'<dt>{label}</dt><dd>{prose(text)}</dd>' for label, text in lines)}</dl>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"
