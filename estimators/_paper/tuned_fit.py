"""Fits that smooth the sample and fit no prior: `Kde` and `Lanczos`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators._numerics.compiled import in_threads
from estimators._paper.prior_free import PriorFreeFit
from estimators._paper.tuned.cells import cell_nodes
from estimators._paper.tuned.dense import tabulated
from estimators._paper.tuned.tilted import Smoother, kde_rows
from estimators._paper.tuned.windows import gauss_rule, lanczos_rows
from estimators._summary.bins import Bins
from estimators._summary.summary import Summary
from estimators.arguments import Floats, finite_array, require

if TYPE_CHECKING:
    from estimators._paper.kde import Kde
    from estimators._paper.lanczos import Lanczos

_EXACT_WIDTH = 2.0**-1022
"""Bins this narrow hold one distinct value each."""
_POINTS_PER_THREAD = 2048
_MOST_BLOCKS = 64


class DensityFit(PriorFreeFit):
    """Tweedie's formula on a kernel density estimate. Evaluation costs the same for any number of observations."""

    def __init__(self, method: "Kde", summary: Summary) -> None:
        assert summary.sigma is not None
        self.method, self.summary, self.sigma = method, summary, summary.sigma
        self.bandwidth = float(method.bandwidth_for(self.sigma, summary.count))
        bins, width = summary.classes[self.sigma], summary.width
        if summary.rows:
            bins, width = Bins.of_sorted(np.sort(summary.rows[0]), _EXACT_WIDTH), _EXACT_WIDTH
        nodes = cell_nodes(bins, width, self.bandwidth)
        self._smoother = Smoother(
            nodes, bins.centres, bins.moments, width, self.bandwidth, self.sigma, float(summary.count)
        )

    def state(self) -> dict[str, Any]:
        return {"method": self.method, "summary": self.summary}

    def __repr__(self) -> str:
        name = type(self.method).__name__
        return (
            f"{name} fit to {self.summary.count:,} observations, sigma {self.sigma:g}, bandwidth {self.bandwidth:.4g}"
        )

    def log_density(self, at: ArrayLike) -> Floats:
        def evaluate(base: Floats, offset: Floats) -> Floats:
            return self._kde_rows(base, offset, 1)[:, :1].T

        at = finite_array("at", at)
        return tabulated(evaluate, at.ravel(), self.bandwidth, np.ones(1)).reshape(at.shape)

    def _cumulants(self, at: Floats, order: int, sigma: ArrayLike | None) -> Floats:
        if sigma is not None:
            self._needs_prior("sigma=")
        with np.errstate(over="ignore"):
            units = self.sigma ** np.arange(1.0, order + 1)
        rows = tabulated(partial(self._rows, order=order), at.ravel(), self.bandwidth, units)
        cumulants = rows.reshape(order, *at.shape)
        cumulants[0] += at
        finite = np.asarray(np.isfinite(cumulants).all(axis=0))
        require("at", at, finite, "a cumulant there overflows float64; use Lanczos(digits=)")
        self._warn_of_negative_variance(at, cumulants)
        return cumulants

    def _rows(self, base: Floats, offset: Floats, order: int) -> Floats:
        """Return κ̂_1 − y, κ̂_2, … in a row for each y = base + offset."""
        return self._kde_rows(base, offset, order)[:, 1:].T.copy()

    def _kde_rows(self, base: Floats, offset: Floats, order: int) -> Floats:
        rows = np.empty((len(base), order + 1))

        def work(part: slice) -> None:
            kde_rows(self._smoother, base[part].copy(), offset[part], rows[part])

        in_threads(work, len(base), block=_block(len(base)))
        return rows


class LanczosFit(DensityFit):
    method: "Lanczos"

    def _rows(self, base: Floats, offset: Floats, order: int) -> Floats:
        steps = np.array(
            [self.method.step_for(self.sigma, self.summary.count, k) for k in range(1, order + 1)], np.float64
        )
        if steps.max() > limits.STEP * self.bandwidth:
            raise ValueError(
                f"the step is {steps.max():g}, past the limit of {limits.STEP:g} bandwidths of {self.bandwidth:g}; "
                "pass a smaller step or a larger bandwidth"
            )
        ascending, rows = np.argsort(base, kind="stable"), np.empty((len(base), order))

        def work(part: slice) -> None:
            chosen, found = ascending[part], np.empty((part.stop - part.start, order))
            lanczos_rows(self._smoother, steps, gauss_rule(order), base[chosen], offset[chosen], found)
            rows[chosen] = found

        in_threads(work, len(base), block=_block(len(base)))
        return rows.T.copy()


def _block(count: int) -> int:
    return max(_POINTS_PER_THREAD, count // _MOST_BLOCKS)
