"""`lanczos-verify study`: measure convergence on simulated data."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import click

from lanczos_verify._cli.estimate import METHODS, refuse_unused


def _numbers(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(item) for item in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of numbers; part them with commas, as in 1,2") from None


@click.command(short_help="Measure how a method's error falls with the sample size.")
@click.argument("prior")
@click.option("--sigma", default=1.0, metavar="S", show_default=True, help="The noise's standard deviation.")
@click.option("--method", type=click.Choice(list(METHODS)), default="lanczos", show_default=True)
@click.option("--bandwidth", type=float, metavar="A", help="For kde and lanczos.  [default: Theorem 1's, for each n]")
@click.option("--step", type=float, metavar="H", help="For lanczos.  [default: Theorem 1's, for each n and order]")
@click.option("--orders", default="1,2,3,4", metavar="K,...", callback=_numbers, show_default=True)
@click.option("--sizes", default="1e3,1e4,1e5,1e6", metavar="N,...", callback=_numbers, show_default=True)
@click.option("--replicates", default=16, metavar="R", show_default=True, help="Samples of each size.")
@click.option("--window", metavar="LOWER,UPPER", callback=_numbers, help="The y to score.  [default: Theorem 1's]")
@click.option("--level", default=0.95, metavar="P", show_default=True, help="The confidence of the rate's interval.")
@click.option("--seed", default=0, show_default=True, help="The same seed, the same results.")
@click.option("--workers", type=click.IntRange(min=1), metavar="W", help="Threads.  [default: one a core]")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, readable=False),
    help="Draw the study in a .png, .svg or .pdf file.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def study(prior: str, method: str, workers: int | None, plot: str | None, as_json: bool, **options: Any) -> None:
    """Simulate y = X + Gaussian noise with X from PRIOR, and score a method against the certified cumulants.

    The error is split into kernel bias, Lanczos bias and sampling error. Its rate is fitted with a confidence
    interval, and shown beside the rate of Theorem 1.

    \b
    PRIOR is written as for `reference`:
      lanczos-verify study "laplace(0, 1)" --sizes 1e3,1e5,1e7 --plot study.png
    """
    tuning = {name: value for name in ("bandwidth", "step") if (value := options.pop(name)) is not None}
    refuse_unused(method, tuning)

    import estimators as est
    import lanczos_verify as lv
    from estimators._tables.destination import open_output, plot_format

    with ExitStack() as stack:
        # The plot's file is opened first, so that a bad name is refused before a long run.
        suffix = plot_format(plot) if plot else None
        picture = stack.enter_context(open_output(plot)) if plot else None
        result = lv.study(
            lv.priors.parse(prior),
            method=getattr(est, METHODS[method])(**tuning),
            executor=stack.enter_context(ThreadPoolExecutor(workers)) if workers else None,
            progress=not options.pop("quiet"),
            **options,
        )
        click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)
        if picture:
            result.plot().savefig(picture, format=suffix, dpi=150)
