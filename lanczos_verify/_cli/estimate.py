"""`lanczos-verify estimate`: add each row's posterior to a table."""

import math
from collections.abc import Iterable
from typing import Any

import click

METHODS = {"average": "ModelAverage", "npmle": "Npmle", "normal": "NormalPrior", "kde": "Kde", "lanczos": "Lanczos"}
PRIOR_METHODS = ("average", "npmle", "normal")
USED_BY = {"bandwidth": ("kde", "lanczos"), "step": ("lanczos",), "level": PRIOR_METHODS, "null": PRIOR_METHODS}
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _delimiter(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    delimiter = DELIMITER_NAMES.get(text, text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise click.BadParameter(f"{text!r} cannot part cells; pass one character such as ';', or tab, or space")
    return delimiter


@click.command(short_help="Add each row's posterior to a table of noisy estimates.")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--column", metavar="NAME", help="The column of observations.  [default: y, or the only column]")
@click.option("--sigma", type=float, metavar="S", help="The noise's standard deviation, the same in every row.")
@click.option("--se-column", metavar="NAME", help="The column of standard errors, if they differ by row.")
@click.option("--order", default=4, metavar="K", show_default=True, help="The highest cumulant.")
@click.option("--method", type=click.Choice(list(METHODS)), default="average", show_default=True)
@click.option("--bandwidth", type=float, metavar="A", help="For kde and lanczos, in the data's units.")
@click.option("--step", type=float, metavar="H", help="For lanczos, in the data's units.")
@click.option("--level", default=0.95, metavar="P", show_default=True, help="The probability between lower and upper.")
@click.option("--null", default=0.0, metavar="X", show_default=True, help="The value about which lfsr takes signs.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, readable=False, allow_dash=True),
    default="-",
    help="A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file.  [default: CSV on standard output]",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, readable=False),
    help="Draw the fit in a .png, .svg or .pdf file.",
)
@click.option("--prefix", default="", help="Put this before the names of the new columns.")
@click.option("--delimiter", metavar="CHAR", callback=_delimiter, help="What parts the cells.  [default: detected]")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.  [default: detected]")
@click.option(
    "--header-line", type=click.IntRange(min=0), metavar="N", help="The header's line, or 0 for none.  [default: found]"
)
@click.option(
    "--row-names/--no-row-names",
    default=None,
    help="Under a header that is one name short, the first column has none, or the last.  [default: detected]",
)
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.  [default: the only one with the column]")
@click.option("--encoding", metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]")
@click.option("--quiet", "-q", is_flag=True, help="Show neither progress nor the fit's summary.")
def estimate(file: str, **options: Any) -> None:
    """Estimate the posterior of X for each row of FILE, where y = X + Gaussian noise.

    FILE is CSV, TSV, Parquet or a workbook; - is standard input. The output has every row and column of the
    input, then kappa_1 (the posterior mean), kappa_2 (its variance) and so on. The methods that fit a prior add sd,
    the interval from lower to upper, and the local false sign rate lfsr.

    \b
    With no data at hand, try:
      lanczos-verify simulate "laplace(0, 1)" --sigma 1 | lanczos-verify estimate - --sigma 1
    """
    _check(options)

    import estimators as est
    from estimators._tables.job import Job
    from estimators._tables.hints import Hints
    from estimators._tables.passes import Results
    from estimators.arguments import positive_number, whole_number

    order = whole_number("--order", options["order"], least=1, most=est.limits.ORDER)
    tuning = {name: options[name] for name in ("bandwidth", "step") if options[name] is not None}
    Job(
        source=file,
        hints=Hints(**{name: options[name] for name in Hints.__annotations__ if name in options}),
        noise=options["se_column"] if options["sigma"] is None else positive_number("--sigma", options["sigma"]),
        method=getattr(est, METHODS[options["method"]])(**tuning),
        results=Results(
            order, options["method"] in PRIOR_METHODS, options["level"], options["null"], options["prefix"]
        ),
        output=options["output"],
        plot=options["plot"],
        quiet=options["quiet"],
        tell=lambda message: click.echo(message, err=True),
    ).run()


def refuse_unused(method: str, given: Iterable[str]) -> None:
    for name in given:
        if method not in USED_BY[name]:
            raise click.UsageError(
                f"--method {method} does not use --{name}; leave it out, or choose {' or '.join(USED_BY[name])}"
            )


def _check(options: dict[str, Any]) -> None:
    if (options["sigma"] is None) == (options["se_column"] is None):
        raise click.UsageError("give the noise level in one way: --sigma S for every row, or --se-column NAME")
    source_of = click.get_current_context().get_parameter_source
    given = [name for name in USED_BY if source_of(name) is not click.core.ParameterSource.DEFAULT]
    refuse_unused(options["method"], given)
    if not 0 < options["level"] < 1:
        raise click.UsageError(f"--level is {options['level']}; pass a probability between 0 and 1, such as 0.95")
    if not math.isfinite(options["null"]):
        raise click.UsageError(f"--null is {options['null']}; pass a finite number")
