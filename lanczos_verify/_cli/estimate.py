"""`lanczos-verify estimate`: add each row's posterior to a table."""

import math
from collections.abc import Iterable
from typing import Any

import click

METHODS = {"average": "ModelAverage", "npmle": "Npmle", "normal": "NormalPrior", "kde": "Kde", "lanczos": "Lanczos"}
PRIOR_METHODS = ("average", "npmle", "normal")
USED_BY = {
    "bandwidth": ("kde", "lanczos"),
    "step": ("lanczos",),
    **dict.fromkeys(("level", "null", "df", "df_column", "covariate", "category"), PRIOR_METHODS),
}
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
NEW_FILE = click.Path(dir_okay=False, writable=True, readable=False, allow_dash=True)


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
@click.option("--df", type=float, metavar="N", help="The degrees of freedom, if the standard errors are estimates.")
@click.option("--df-column", metavar="NAME", help="The column of degrees of freedom, if they differ by row.")
@click.option("--covariate", metavar="NAME", multiple=True, help="A column that the prior depends on. May be repeated.")
@click.option(
    "--category", metavar="NAME", multiple=True, help="A covariate whose numbers are labels. May be repeated."
)
@click.option("--order", default=4, metavar="K", show_default=True, help="The highest cumulant.")
@click.option("--method", type=click.Choice(list(METHODS)), default="average", show_default=True)
@click.option("--bandwidth", type=float, metavar="A", help="For kde and lanczos, in the data's units.")
@click.option("--step", type=float, metavar="H", help="For lanczos, in the data's units.")
@click.option("--level", default=0.95, metavar="P", show_default=True, help="The probability between lower and upper.")
@click.option("--null", default=0.0, metavar="X", show_default=True, help="The value of X that is no discovery.")
@click.option(
    "--output",
    "-o",
    type=NEW_FILE,
    default="-",
    help="A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file.  [default: CSV on standard output]",
)
@click.option("--plot", type=NEW_FILE, help="Draw the fit in a .png, .svg or .pdf file.")
@click.option("--save", type=NEW_FILE, metavar="FIT", help="Keep the fit in a JSON file, for --load.")
@click.option(
    "--load", type=click.Path(exists=True, dir_okay=False), metavar="FIT", help="Use a saved fit, and do not fit FILE."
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
    the interval from lower to upper, the local false sign and false discovery rates lfsr and lfdr, and svalue and
    qvalue. The rows with svalue below 0.05 make a list in which 5% of the signs are expected to be wrong.

    \b
    With no data at hand, try:
      lanczos-verify simulate "laplace(0, 1)" --sigma 1 | lanczos-verify estimate - --sigma 1
    """
    _check(options)

    import estimators as est
    from estimators._tables.hints import Hints
    from estimators._tables.job import Job
    from estimators._tables.observations import Variables
    from estimators._tables.passes import Results
    from estimators.arguments import positive_number, whole_number

    order = whole_number("--order", options["order"], least=1, most=est.limits.ORDER)
    tuning = {name: options[name] for name in ("bandwidth", "step") if options[name] is not None}
    settings = {name: options[name] for name in ("level", "null") if _is_given(name)}
    Job(
        source=file,
        hints=Hints(**{name: options[name] for name in Hints.__annotations__}),
        variables=Variables(
            y=options["column"],
            sigma=options["se_column"] if options["sigma"] is None else positive_number("--sigma", options["sigma"]),
            df=options["df_column"] if options["df"] is None else options["df"],
            covariates={**dict.fromkeys(options["covariate"]), **dict.fromkeys(options["category"], "text")},
        ),
        method=getattr(est, METHODS[options["method"]])(**tuning) if _is_given("method") else None,
        results=Results(order, options["prefix"], settings),
        **{name: options[name] for name in ("output", "plot", "save", "load", "quiet")},
        plot_order=order if _is_given("order") else 2,
        tell=lambda message: click.echo(message, err=True),
    ).run()


def refuse_unused(method: str, given: Iterable[str]) -> None:
    for name in given:
        if method not in USED_BY[name]:
            option, users = name.replace("_", "-"), " or ".join(USED_BY[name])
            raise click.UsageError(f"--method {method} does not use --{option}; leave it out, or choose {users}")


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not click.core.ParameterSource.DEFAULT


def _check(options: dict[str, Any]) -> None:
    from estimators.limits import LEAST_DF

    if _is_given("sigma") + _is_given("se_column") not in ((0, 1) if options["load"] else (1,)):
        raise click.UsageError("give the noise level in one way: --sigma S for every row, or --se-column NAME")
    if _is_given("df") and _is_given("df_column"):
        raise click.UsageError("give the degrees of freedom in one way: --df N for every row, or --df-column NAME")
    if _is_given("df") and not options["df"] >= LEAST_DF:
        raise click.UsageError(f"--df is {options['df']}; degrees of freedom are at least {LEAST_DF}")
    refuse_unused(options["method"], filter(_is_given, USED_BY))
    if not 0 < options["level"] < 1:
        raise click.UsageError(f"--level is {options['level']}; pass a probability between 0 and 1, such as 0.95")
    if not math.isfinite(options["null"]):
        raise click.UsageError(f"--null is {options['null']}; pass a finite number")
