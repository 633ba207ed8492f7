"""A convergence study: simulate, compare with the references, and split the error."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np

import estimators as est
from estimators import limits
from estimators._numerics.cores import usable_cores
from estimators.arguments import Floats, finite_array, positive_number, whole_number
from lanczos_verify._study.curves import Reference, Targets
from lanczos_verify._study.rate import standard_error
from lanczos_verify._study.result import Row, Study
from lanczos_verify._study.simulate import Experiment, simulate
from lanczos_verify._study.theorem import theorem_bound, theorem_window
from lanczos_verify.priors.base import Prior, checked_prior

WIDEST_DECADES = 140
"""Of σ^k, whose square a standard error needs."""
FEWEST_POINTS = 33
POINTS_PER_SIGMA = 64


def study(
    prior: Prior,
    sigma: float = 1.0,
    method: Any = None,
    *,
    orders: Iterable[int] = (1, 2, 3, 4),
    sizes: Iterable[float] = (10**3, 10**4, 10**5, 10**6),
    replicates: int = 16,
    window: tuple[float, float] | None = None,
    level: float = 0.95,
    seed: int = 0,
    executor: Executor | None = None,
    progress: bool = False,
) -> Study:
    """Measure how a method's error falls with the sample size, on data simulated from `prior` with noise `sigma`.

    The method defaults to the paper's `Lanczos()`. The error is the largest over `window`, which defaults to
    Theorem 1's |y| ≤ t_n/2. Draws stream into summaries, so no sample is ever held. The work runs on `executor`, or
    else on a thread for each core, and the result does not depend on which. `progress` reports to standard error.

    >>> from lanczos_verify import priors
    >>> result = study(priors.Normal(0, 1), orders=[2], sizes=[1e3, 1e4], replicates=4)
    >>> [round(row.kernel_bias, 4) for row in result.rows]  # 1/2 − 1/(2 + a²)
    [0.0435, 0.026]
    """
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise TypeError(f"executor is {executor!r}; pass a concurrent.futures executor, such as ThreadPoolExecutor(4)")
    if positive_number("level", level) >= 1:
        raise ValueError(f"level is {level}; it must be between 0 and 1, such as 0.95")
    experiment = Experiment(
        checked_prior(prior),
        positive_number("sigma", sigma),
        est.Lanczos() if method is None else method,
        _whole_numbers("orders", orders, least=1, most=limits.ORDER),
        whole_number("seed", seed, least=0, most=2**128 - 1),
    )
    if abs(math.log10(experiment.sigma)) * experiment.orders[-1] > WIDEST_DECADES:
        raise ValueError(
            f"sigma is {sigma}, so κ_{experiment.orders[-1]} is too near the limits of float64; change the units"
        )
    counts = _whole_numbers("sizes", sizes, least=2, most=limits.STREAM)
    replicates = whole_number("replicates", replicates, least=1, most=limits.REPLICATES)
    grids = {size: _grid(window, experiment.sigma, size) for size in counts}
    experiment.summarize_shard(2, 0, 0)  # Refuses a method that cannot take a stream, before any work.

    span = grids[counts[-1]][0], grids[counts[-1]][-1]  # The windows are nested.
    reference = Reference(experiment.prior, experiment.sigma, experiment.method, experiment.orders, span, counts[0])
    rows: list[Row] = []
    errors = []
    with ExitStack() as stack:
        # A study measures the errors that these warn of. Threads share this filter; processes set their own.
        stack.enter_context(warnings.catch_warnings(action="ignore", category=est.ModelWarning))
        advance = stack.enter_context(_progress(counts, replicates)) if progress else lambda draws: None
        targets = {size: reference.targets(size, grid) for size, grid in grids.items()}
        if executor is None:
            executor = stack.enter_context(ThreadPoolExecutor(usable_cores()))

        def score(size: int, curves: Floats) -> Floats:
            return _largest(curves - np.array([targets[size].truth, targets[size].limit]))

        results = stack.enter_context(closing(simulate(experiment, grids, replicates, executor, advance, score)))
        for size in counts:
            example, scores = next(results)
            whole, sampling = scores.transpose(1, 2, 0)
            errors.append(whole)
            rows += _rows(experiment, size, grids[size], targets[size], whole, sampling)
    rows.sort(key=lambda row: row.order)
    return Study(experiment, counts, float(level), rows, np.stack(errors, axis=1), example)


def _rows(
    experiment: Experiment, size: int, grid: Floats, targets: Targets, errors: Floats, sampling_errors: Floats
) -> Iterator[Row]:
    for index, order in enumerate(experiment.orders):
        yield Row(
            order=order,
            size=size,
            window=(float(grid[0]), float(grid[-1])),
            error=float(errors[index].mean()),
            standard_error=float(standard_error(errors[index])),
            kernel_bias=float(_largest(targets.limit[index] - targets.smoothed[index])),
            lanczos_bias=float(_largest(targets.smoothed[index] - targets.truth[index])),
            sampling_error=float(sampling_errors[index].mean()),
            bound=theorem_bound(experiment.sigma, size, order),
        )


def _largest(curves: Floats) -> Floats:
    return np.asarray(np.abs(curves).max(axis=-1), np.float64)


def _grid(window: tuple[float, float] | None, sigma: float, size: int) -> Floats:
    ends = finite_array("window", theorem_window(sigma, size) if window is None else window)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"window is {window!r}; pass (lower, upper) with lower below upper")
    widths = (float(ends[1]) - float(ends[0])) / sigma
    if widths * POINTS_PER_SIGMA >= limits.GRID:
        raise ValueError(
            f"window is {widths:.3g} sigma wide, past the limit of {limits.GRID // POINTS_PER_SIGMA:,}; narrow it"
        )
    return np.linspace(ends[0], ends[1], max(FEWEST_POINTS, math.ceil(widths * POINTS_PER_SIGMA) + 1))


def _whole_numbers(name: str, values: Iterable[float], *, least: int, most: int) -> tuple[int, ...]:
    """Return the distinct values in increasing order. A float that is whole, such as 1e6, counts."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} is {values!r}; pass a list of whole numbers")
    items = [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    if not items:
        raise ValueError(f"{name} is empty; pass at least one")
    return tuple(sorted({whole_number(f"{name}[{i}]", item, least=least, most=most) for i, item in enumerate(items)}))


@contextmanager
def _progress(sizes: tuple[int, ...], replicates: int) -> Iterator[Callable[[int], None]]:
    """Count draws on a bar, which only a terminal shows, and print a line for each size, which a log keeps."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, force_jupyter=False, highlight=False)
    with Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task("drawing", total=sum(sizes) * replicates)
        waiting, drawn = list(sizes), 0

        def advance(draws: int) -> None:
            nonlocal drawn
            bar.advance(task, draws)
            drawn += draws
            if drawn == waiting[0] * replicates:
                console.print(f"drew {replicates} × {waiting.pop(0):,}")
                drawn = 0

        yield advance
