"""`lanczos-verify decide`."""

import sys
from typing import BinaryIO

import click

NOT_PROVED = 1


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("statement", required=False)
@click.option(
    "--assume",
    multiple=True,
    metavar="CONDITION",
    help="A bound on X, or a condition at every y. Repeat it for several.",
)
@click.option("--prior", metavar="PRIOR", help='One prior, such as "pam(2)".  [default: every prior]')
@click.option("--sigma", metavar="S", help="One noise level, or a range as LOWER,UPPER.  [default: every level]")
@click.option("--y", metavar="Y", help="One observation, or a range as LOWER,UPPER.  [default: every y]")
@click.option("--seconds", type=float, default=30, show_default=True, help="The longest that it searches.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdict with its certificate as JSON.")
@click.option(
    "--check", type=click.File("rb"), metavar="FILE", help="Confirm a verdict that --json wrote, without searching."
)
def decide(
    statement: str | None,
    assume: tuple[str, ...],
    prior: str | None,
    sigma: str | None,
    y: str | None,
    seconds: float,
    as_json: bool,
    check: BinaryIO | None,
) -> None:
    """Prove or refute STATEMENT for every prior. The exit status is 0 if it holds, and 1 if refuted or undecided.

    \b
      lanczos-verify decide "D(information, snr) == mmse/2"
      lanczos-verify decide "kappa_3 <= 0.77" --assume "abs(X) <= 1"
      lanczos-verify decide "kappa_2 <= 1" --prior "pam(2)"
    """
    if check is not None and (statement or assume or prior or sigma or y):
        raise click.UsageError("--check takes the statement and its setting from the file; pass nothing else")
    if check is None and statement is None:
        raise click.UsageError('there is no statement; pass one such as "mmse <= s"')

    from .._decide.decide import decide as settle
    from .._decide.verdict import check_verdict

    if check is not None:
        verdict = check_verdict(check.read())
    else:
        verdict = settle(statement, assume, prior, _setting(sigma), _setting(y), seconds)
    click.echo(verdict.to_json() if as_json else str(verdict))
    if not verdict:
        sys.stdout.flush()
        sys.exit(NOT_PROVED)


def _setting(text: str | None) -> str | list[str] | None:
    return text.split(",") if text and "," in text else text
