"""The whole of `estimate`, in order: check, fit, write, plot."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import BinaryIO

from estimators._interface.fit import Fit
from estimators._interface.method import Method
from estimators._tables.destination import open_output, plot_format, refuse_overlap
from estimators._tables.hints import Hints
from estimators._tables.observations import Observations
from estimators._tables.passes import Extension, Results, fit_rows
from estimators._tables.progress import tracked
from estimators._tables.source import open_table
from estimators._tables.writers import check_writable, is_parquet, write_table


@dataclass(frozen=True)
class Job:
    source: str
    hints: Hints
    noise: float | str
    """One standard error, or the name of a column of them."""
    method: Method
    results: Results
    output: str
    plot: str | None
    quiet: bool
    tell: Callable[[str], None]
    """Shows the user a message."""

    def run(self) -> None:
        suffix = plot_format(self.plot) if self.plot else None
        refuse_overlap(self.source, self.output, self.plot)
        with ExitStack() as plotting, ExitStack() as stack:
            # Opened first, so that a bad path fails before any work.
            picture = plotting.enter_context(open_output(self.plot)) if self.plot else None
            stream = stack.enter_context(open_output(self.output))
            table = stack.enter_context(open_table(self.source, self.hints, for_text=not is_parquet(self.output)))
            observations = Observations(table, self.hints.column, self.noise)
            extension = Extension(observations, self.results, typed=is_parquet(self.output))
            check_writable(self.output, extension.schema)
            fit = self._fit(observations, notes=[*table.notes, *extension.notes])
            if picture:
                # Finished before the table, whose reader may stop early.
                with plotting:
                    fit.plot(self.results.order).savefig(picture, format=suffix, dpi=150)
            self._write(observations, extension, fit, stream)

    def _fit(self, observations: Observations, notes: list[str]) -> Fit:
        with warnings.catch_warnings(record=True) as caught, tracked(observations, "Fitting", self.quiet) as batches:
            fit = fit_rows(batches, self.method)
        for note in [*notes, *observations.notes]:
            self.tell(f"note: {note}")
        summary = "" if self.quiet else str(fit)
        if summary:
            self.tell(summary)
        for warning in caught:
            if str(warning.message) not in summary:
                self.tell(f"warning: {warning.message}")
        return fit

    def _write(self, observations: Observations, extension: Extension, fit: Fit, stream: BinaryIO) -> None:
        hidden = self.quiet or stream.isatty()
        with warnings.catch_warnings(record=True) as caught, tracked(observations, "Writing", hidden) as batches:
            notes = write_table(stream, self.output, extension.schema, extension.batches(fit, batches))
        for note in notes:
            self.tell(f"note: {note}")
        if caught:
            later = f" (and {len(caught) - 1:,} more such warnings for later batches of rows)" if caught[1:] else ""
            self.tell(f"warning: {caught[0].message}{later}")
