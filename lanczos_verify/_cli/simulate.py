"""`lanczos-verify simulate`: a table to try `estimate` on, with the truth beside it."""

import sys

import click

BATCH_ROWS = 1 << 17


@click.command(short_help="Draw X from a prior, add Gaussian noise, and write both as CSV.")
@click.argument("prior")
@click.option("--sigma", default=1.0, metavar="S", show_default=True, help="The noise's standard deviation.")
@click.option("--rows", type=click.IntRange(min=1), default=2000, metavar="N", show_default=True, help="How many.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The same seed, the same rows.")
def simulate(prior: str, sigma: float, rows: int, seed: int) -> None:
    """Write CSV with x, drawn from PRIOR, and y = x + Gaussian noise, to standard output.

    \b
    PRIOR is written as for `reference`:
      lanczos-verify simulate "laplace(0, 1)" --sigma 1 | lanczos-verify estimate - --sigma 1
    """
    import numpy as np

    from estimators.arguments import positive_number
    from lanczos_verify import priors

    law, sigma, rng = priors.parse(prior), positive_number("--sigma", sigma), np.random.default_rng(seed)
    for start in range(0, rows, BATCH_ROWS):
        x = law.sample(min(BATCH_ROWS, rows - start), rng)
        y = rng.normal(x, sigma)
        sys.stdout.write(("" if start else "x,y\n") + "".join(map("{!r},{!r}\n".format, x.tolist(), y.tolist())))
