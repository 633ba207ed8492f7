"""What a study found, as rows, rates, text and a plot."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import estimators as est
from estimators.arguments import Floats
from lanczos_verify._study.rate import Rate, fit_rate
from lanczos_verify._study.simulate import Experiment
from lanczos_verify._study.theorem import theorem_bound, theorem_exponent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Row:
    """The errors in one cumulant at one sample size. Each is the largest absolute value over the window.

    At every y the error is the sum of the three signed parts, so it is at most the sum of their sizes here. The
    parts are NaN for a method that fits a prior.
    """

    order: int
    size: int
    window: tuple[float, float]
    error: float
    """The mean over the replicates."""
    standard_error: float
    """Of that mean; NaN with one replicate."""
    kernel_bias: float
    lanczos_bias: float
    sampling_error: float
    """The mean over the replicates."""
    bound: float
    """Theorem 1's, in units of the noise and with its constant set to 1."""


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `study`. Print it for a table."""

    experiment: Experiment
    sizes: tuple[int, ...]
    level: float
    rows: list[Row]
    """By order, then by size."""
    errors: Floats
    """Each replicate's error, shaped (orders, sizes, replicates)."""
    example: est.Summary
    """The first replicate of the largest size."""

    @property
    def orders(self) -> tuple[int, ...]:
        return self.experiment.orders

    @property
    def rates(self) -> dict[int, Rate]:
        """The fitted rate for each order."""
        return {order: fit_rate(self.sizes, self.errors[i], self.level) for i, order in enumerate(self.orders)}

    def rows_of(self, order: int) -> list[Row]:
        return [row for row in self.rows if row.order == order]

    def bound_slope(self, order: int) -> float:
        """Return the slope of Theorem 1's bound over these sizes, which its factor √(log n) keeps above the limit."""
        return fit_rate(self.sizes, np.array([[theorem_bound(1, n, order)] for n in self.sizes]), self.level).slope

    def plot(self) -> Figure:
        """Draw each order's errors beside the theorem's bound, and its curves beside the theorem's window."""
        from lanczos_verify._study.plot import plot_study

        return plot_study(self)

    def to_dict(self) -> dict[str, Any]:
        """Return plain data for JSON, with None for NaN."""
        experiment = self.experiment
        rates = [
            {"order": order, **asdict(rate)}
            | {"bound_slope": self.bound_slope(order), "bound_limit_slope": -theorem_exponent(order)}
            for order, rate in self.rates.items()
        ]
        return {
            "prior": str(experiment.prior),
            "sigma": experiment.sigma,
            "method": repr(experiment.method),
            "seed": experiment.seed,
            "replicates": self.errors.shape[2],
            "level": self.level,
            "rows": [_without_nan(asdict(row)) for row in self.rows],
            "rates": [_without_nan(rate) for rate in rates],
        }

    def title(self) -> str:
        experiment, replicates = self.experiment, self.errors.shape[2]
        return (
            f"{type(experiment.method).__name__} on {experiment.prior}, sigma {experiment.sigma:g}, "
            f"{replicates} replicate{'s' * (replicates > 1)}, seed {experiment.seed}"
        )

    def __repr__(self) -> str:
        lines = [self.title(), "Errors are the largest over the window. They are observed, not proved."]
        for order, rate in self.rates.items():
            lines += ["", f"kappa_{order}", *_aligned([_HEADER, *map(_cells, self.rows_of(order))])]
            if not math.isnan(rate.slope):
                interval = f" ({self.level * 100:g}% interval {rate.lower:.3f} to {rate.upper:.3f})"
                lines.append(
                    f"  slope {rate.slope:.3f}{'' if math.isnan(rate.lower) else interval}; "
                    f"the bound's is {self.bound_slope(order):.3f} here, {-theorem_exponent(order):.3f} in the limit"
                )
        return "\n".join(lines)


_HEADER = ["n", "window", "error", "s.e.", "kernel", "Lanczos", "sampling", "bound"]


def _cells(row: Row) -> list[str]:
    numbers = row.error, row.standard_error, row.kernel_bias, row.lanczos_bias, row.sampling_error, row.bound
    window = "[{:.3g}, {:.3g}]".format(*row.window)
    return [f"{row.size:,}", window, *("-" if math.isnan(number) else f"{number:.3g}" for number in numbers)]


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    return ["".join(map(str.rjust, cells, widths)) for cells in table]


def _without_nan(record: dict[str, Any]) -> dict[str, Any]:
    return {key: None if isinstance(value, float) and math.isnan(value) else value for key, value in record.items()}
