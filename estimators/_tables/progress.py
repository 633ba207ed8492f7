"""A progress bar for the passes over a table."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from estimators._tables.observations import Observations, Rows


@contextmanager
def tracked(observations: Observations, label: str, hidden: bool) -> Iterator[Callable[[], Iterator[Rows]]]:
    """Yield a function that starts a pass. On a terminal, a bar follows it, and is erased when the block ends."""
    if hidden or not sys.stderr.isatty():
        yield observations.__iter__
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=1.0)

        def batches() -> Iterator[Rows]:
            for rows in observations:
                yield rows
                progress.update(task, completed=observations.table.share_read)

        yield batches
