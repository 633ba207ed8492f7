"""`lanczos-verify reference`."""

import csv
import json
import sys

import click


@click.command()
@click.argument("prior")
@click.option("--y", "points", multiple=True, metavar="Y", help="An observation. Repeat it for several.")
@click.option("--grid", nargs=3, metavar="START STOP SPACING", help="Evenly spaced observations, ends included.")
@click.option("--sigma", required=True, metavar="S", help="Standard deviation of the noise.")
@click.option("--order", type=int, metavar="K", help="Highest order.  [default: 4]")
@click.option("--digits", type=int, default=20, show_default=True, metavar="D", help="Significant digits.")
@click.option(
    "--quantity",
    type=click.Choice(["cumulants", "moments", "density", "lanczos"]),
    default="cumulants",
    show_default=True,
    help="Posterior cumulants or moments, the density of Y, or Lanczos' formula on the true posterior mean.",
)
@click.option("--step", metavar="H", help="The step of --quantity lanczos.")
@click.option("--json", "as_json", is_flag=True, help="Print test vectors as JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print test vectors as CSV.")
def reference(
    prior: str,
    points: tuple[str, ...],
    grid: tuple[str, str, str] | None,
    sigma: str,
    order: int | None,
    digits: int,
    quantity: str,
    step: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print certified posterior cumulants under PRIOR. Every digit is correct, and decimals are read exactly.

    \b
    PRIOR is written as a call, such as
      "laplace(0, 1)"
      "mixture([discrete([0]), student_t(3)], [0.9, 0.1])"
      "density(x^2 * exp(-x), x, (0, inf))"
    """
    if not points and not grid:
        raise click.UsageError("there is no observation; pass --y or --grid")
    if as_json and as_csv:
        raise click.UsageError("--json and --csv are both given; choose one")
    if (quantity == "lanczos") != (step is not None):
        raise click.UsageError("--step and --quantity lanczos go together; pass both or neither")
    if quantity == "density" and order is not None:
        raise click.UsageError("the density has no order; leave out --order")

    from .._reference import vectors
    from ..priors import parse

    everywhere = [*points, *(vectors.grid(*grid) if grid else ())]
    order = 4 if order is None else order
    # All values come first, so that a refusal leaves no half-written file.
    rows = list(
        vectors.vectors(parse(prior), everywhere, sigma, quantity=quantity, order=order, digits=digits, step=step)
    )
    lines = [vectors.Vector._fields, *rows]
    if as_json:
        settings = {"prior": prior, "digits": digits} | ({"step": step} if step else {})
        click.echo(json.dumps(settings | {"values": [row._asdict() for row in rows]}, indent=2))
    elif as_csv:
        csv.writer(sys.stdout, lineterminator="\n").writerows(lines)
    else:
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
