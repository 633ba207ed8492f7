"""`lanczos-verify reference`."""

import csv
import json
import sys
from contextlib import nullcontext
from typing import Any

import click

NOISE_MEASURES = ("sigma", "snr", "db")
GRID: dict[str, Any] = {"nargs": 3, "metavar": "START STOP SPACING"}


@click.command()
@click.argument("prior")
@click.option(
    "--quantity",
    "quantities",
    multiple=True,
    default=["cumulants"],
    metavar="EXPRESSION",
    help="An expression such as mmse or 'given(X > 0)', or one of cumulants (the default), moments, density and "
    "lanczos. Repeat it for several.",
)
@click.option("--y", "points", multiple=True, metavar="Y", help="An observation. Repeat it for several.")
@click.option("--grid", **GRID, help="Evenly spaced observations, ends included.")
@click.option("--sigma", multiple=True, metavar="S", help="Standard deviation of the noise. Repeat it for several.")
@click.option("--snr", multiple=True, metavar="R", help="The noise as snr = 1/σ².")
@click.option("--db", multiple=True, metavar="L", help="The noise as 10·log10(snr).")
@click.option("--sigma-grid", **GRID, help="Evenly spaced σ.")
@click.option("--snr-grid", **GRID, help="Evenly spaced snr.")
@click.option("--db-grid", **GRID, help="Evenly spaced decibels.")
@click.option("--order", type=int, metavar="K", help="Highest order of cumulants, moments or lanczos.  [default: 4]")
@click.option("--digits", type=int, default=20, show_default=True, metavar="D", help="Significant digits.")
@click.option("--step", metavar="H", help="The step of --quantity lanczos.")
@click.option("--json", "as_json", is_flag=True, help="Print test vectors as JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print test vectors as CSV.")
@click.option("--plot", metavar="FILE", help="Also draw the values, as .png, .svg or .pdf.")
def reference(prior: str, quantities: tuple[str, ...], digits: int, step: str | None, **options: Any) -> None:
    """Print certified values under PRIOR. Every digit is correct, and decimals are read exactly.

    \b
    PRIOR is written as a call:
      lanczos-verify reference "laplace(0, 1)" --y 2 --sigma 0.5
      lanczos-verify reference "pam(4)" --quantity information --db-grid -20 20 1 --plot pam.png
      lanczos-verify reference "density(x^2 * exp(-x), x, (0, inf))" --quantity mmse --snr 2
    """
    measure = _checked_measure(quantities, step, options)

    from .._reference.vectors import Request, grid
    from ..priors import parse

    points, levels = (
        [*options[single], *(grid(*options[spaced]) if options[spaced] else ())]
        for single, spaced in (("points", "grid"), (measure, f"{measure}_grid"))
    )
    request = Request(parse(prior), quantities, 4 if options["order"] is None else options["order"], digits, step)
    plot = options["plot"]
    if plot:
        from estimators._tables.destination import open_output, plot_format

        from .._reference.plot import plot_vectors

        suffix = plot_format(plot)
        if len(points) < 2 and len(levels) < 2:
            raise click.UsageError("--plot needs a curve; pass --grid, --sigma-grid, --snr-grid or --db-grid")
    # The plot's file is opened first, so that a bad name is refused before a long run.
    with open_output(plot) if plot else nullcontext() as picture:
        # All values come first, so that a refusal leaves no half-written file.
        rows = list(request.vectors(points, measure, levels))
        if picture:
            plot_vectors(rows, measure, prior).savefig(picture, format=suffix, dpi=150)

    header = ("y", measure, "quantity", "value", "error")
    lines = [line if points else line[1:] for line in (header, *rows)]
    if options["as_json"]:
        settings = {"prior": prior, "digits": digits} | ({"step": step} if step else {})
        values = [dict(zip(lines[0], line, strict=True)) for line in lines[1:]]
        click.echo(json.dumps(settings | {"values": values}, indent=2))
    elif options["as_csv"]:
        csv.writer(sys.stdout, lineterminator="\n").writerows(lines)
    else:
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _checked_measure(quantities: tuple[str, ...], step: str | None, options: dict[str, Any]) -> str:
    """Refuse options that conflict, and return the way in which the noise is given."""
    measures = [name for name in NOISE_MEASURES if options[name] or options[f"{name}_grid"]]
    numbered = {"cumulants", "moments", "lanczos"}.intersection(quantities)
    if not measures:
        raise click.UsageError("there is no noise level; pass --sigma, --snr or --db, or a grid of one of them")
    if len(measures) > 1:
        raise click.UsageError(f"the noise is given as both {measures[0]} and {measures[1]}; choose one")
    if (numbered or "density" in quantities) and not (options["points"] or options["grid"]):
        raise click.UsageError("there is no observation; pass --y or --grid")
    if options["as_json"] and options["as_csv"]:
        raise click.UsageError("--json and --csv are both given; choose one")
    if ("lanczos" in quantities) != (step is not None):
        raise click.UsageError("--step and --quantity lanczos go together; pass both or neither")
    if not numbered and options["order"] is not None:
        raise click.UsageError(f"{quantities[0]} has no order; leave out --order")
    return measures[0]
