"""The whole of `estimate`, in order: check, fit or load, save, plot, write."""

import warnings
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from typing import Any, BinaryIO

from estimators._bayes.method import PriorMethod
from estimators._interface.fit import Fit
from estimators._interface.method import Method
from estimators._interface.saving import saved_form
from estimators._numerics.machine_code import announcing_compile
from estimators._storage.load import load
from estimators._tables.destination import open_output, plot_format, refuse_overlap
from estimators._tables.hints import Hints
from estimators._tables.loaded import completed
from estimators._tables.observations import Observations, Variables
from estimators._tables.passes import Extension, Results, fit_rows, has_prior
from estimators._tables.progress import tracked
from estimators._tables.source import open_table
from estimators._tables.writers import check_writable, is_parquet, write_table


@dataclass(frozen=True)
class Job:
    source: str
    hints: Hints
    variables: Variables
    method: Method | None
    """None stands for the default, or for that of the loaded fit."""
    results: Results
    output: str
    plot: str | None
    plot_order: int
    save: str | None
    load: str | None
    quiet: bool
    tell: Callable[[str], None]
    """Shows the user a message."""

    def run(self) -> None:
        with nullcontext() if self.quiet else announcing_compile(self.tell):
            self._run()

    def _run(self) -> None:
        suffix, typed = plot_format(self.plot) if self.plot else None, is_parquet(self.output)
        refuse_overlap(
            {"the input": self.source, "the loaded fit": self.load},
            {"the output": self.output, "the plot": self.plot, "the saved fit": self.save},
        )
        loaded = load(self.load) if self.load else None
        variables = completed(self.variables, self.method, self.results, loaded) if loaded else self.variables
        with_prior = has_prior(loaded) if loaded else isinstance(self.method, PriorMethod | None)
        with ExitStack() as extras, ExitStack() as stack:
            # Opened first, so that a bad path fails before any work.
            picture = extras.enter_context(open_output(self.plot)) if self.plot else None
            saved = extras.enter_context(open_output(self.save)) if self.save else None
            stream = stack.enter_context(open_output(self.output))
            table = stack.enter_context(open_table(self.source, self.hints, for_text=not typed))
            observations = Observations(table, variables)
            extension = Extension(observations, self.results, with_prior=with_prior, typed=typed)
            check_writable(self.output, extension.schema)
            with warnings.catch_warnings(record=True) as caught:
                fit = self._first_pass(observations, loaded)
            for note in [*table.notes, *extension.notes, *observations.notes]:
                self.tell(f"note: {note}")
            self._describe(fit, [str(warning.message) for warning in caught])
            # Finished before the table, whose reader may stop early.
            with extras:
                if saved:
                    saved.write(saved_form(fit))
                if picture:
                    fit.plot(self.plot_order).savefig(picture, format=suffix, dpi=150)
            self._write(observations, extension, fit, stream)

    def _first_pass(self, observations: Observations, loaded: Fit | None) -> Fit:
        """Even with a fit at hand, every row is checked before one is written."""
        with tracked(observations, "Checking" if loaded else "Fitting", self.quiet) as batches:
            if not loaded:
                return fit_rows(batches, self.method)
            deque(batches(), maxlen=0)
            return loaded

    def _describe(self, fit: Any, warned: list[str]) -> None:
        summary = ""
        if not self.quiet:
            summary = fit.describe(self.results.settings.get("null", 0.0)) if has_prior(fit) else str(fit)
            self.tell(f"Loaded from {self.load}: {summary}" if self.load else summary)
        for warning in dict.fromkeys([*warned, getattr(fit, "warning", None)]):
            if warning and warning not in summary:
                self.tell(f"warning: {warning}")

    def _write(self, observations: Observations, extension: Extension, fit: Fit, stream: BinaryIO) -> None:
        hidden = self.quiet or stream.isatty()
        with warnings.catch_warnings(record=True) as caught, tracked(observations, "Writing", hidden) as batches:
            notes = write_table(stream, self.output, extension.schema, extension.batches(fit, batches()))
        for note in notes:
            self.tell(f"note: {note}")
        if caught:
            later = f" (and {len(caught) - 1:,} more such warnings for later batches of rows)" if caught[1:] else ""
            self.tell(f"warning: {caught[0].message}{later}")
