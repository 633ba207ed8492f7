"""`lanczos-verify verify`."""

import contextlib
import sys
from pathlib import Path

import click

NOT_AS_RECORDED = 1


@click.command(short_help="Derive and check the theory, claim by claim.")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE.html",
    help="Also write one offline page with typeset steps and plots.",
)
@click.option(
    "--claims",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE.py",
    help="Run this Python file, and check the claims that it defines.",
)
@click.option("--list", "only_list", is_flag=True, help="List ids and statements, and check nothing.")
def verify(ids: tuple[str, ...], as_json: bool, report: Path | None, files: tuple[Path, ...], only_list: bool) -> int:
    """Check every claim and print a table of outcomes, or show the claims ID step by step.

    Exit status: 0 if every outcome is the recorded one, which for some claims is "refuted"; 1 if not; 2 for bad input.
    """
    if only_list and (as_json or report):
        raise ValueError("--list checks nothing, so --json and --report have nothing to show; drop one of them")
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report is {report}; the page is HTML, so give a name that ends in .html")
    if report and not report.parent.is_dir():
        raise ValueError(f"--report is {report}, but there is no folder {report.parent}; create it first")

    from rich.console import Console, Group
    from rich.progress import track

    from .._ledger import terminal
    from .._ledger.result import Ledger
    from ..claims._catalogue import result_of, select
    from ..claims._parallel import settle_built_in

    output, messages = Console(), Console(stderr=True)
    # What a user's check prints must not end up in the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        claims = select(ids, files)
        if not only_list:
            results = map(result_of, claims) if ids or files or report else settle_built_in()
            quiet = not messages.is_terminal
            ledger = Ledger(track(results, "Checking", len(claims), console=messages, transient=True, disable=quiet))
    if only_list:
        output.print(terminal.catalogue(claims))
        return 0
    if as_json:
        click.echo(ledger.to_json())
    elif ids:
        output.print(Group(*(part for result in ledger for part in terminal.derivation(result, output.width))))
    else:
        output.print(Group(*terminal.overview(ledger, output.width)))
    if report:
        with contextlib.redirect_stdout(sys.stderr):
            report.write_text(ledger.to_html(), encoding="utf-8")
        click.echo(f"Wrote {report}", err=True)
    return 0 if ledger.ok else NOT_AS_RECORDED
