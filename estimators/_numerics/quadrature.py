"""Adaptive quadrature in float64, of many integrals at once: Clenshaw–Curtis panels, bisected until resolved.

The rule includes both ends of a panel, so no jump can hide between two panels.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.chebyshev import chebyshev_rule
from estimators.arguments import Floats


class Intervals(NamedTuple):
    owner: NDArray[np.int64]
    """The integral that each belongs to."""
    left: Floats
    right: Floats

    def only(self, kept: NDArray[np.bool_]) -> "Intervals":
        return Intervals(self.owner[kept], self.left[kept], self.right[kept])

    def halves(self) -> "Intervals":
        ends = np.column_stack([self.left, self.left + (self.right - self.left) / 2, self.right])
        return Intervals(self.owner.repeat(2), ends[:, :2].ravel(), ends[:, 1:].ravel())


def clenshaw_curtis(degree: int) -> Floats:
    """Return the weights on [−1, 1] for the points of `chebyshev_rule(degree)`."""
    return np.asarray(2 / (1 - np.arange(0, degree + 1, 2) ** 2) @ chebyshev_rule(degree)[1][::2])


def bisect(panels: Intervals, add_resolved: Callable[[Intervals], NDArray[np.bool_]], *, batch: int) -> None:
    """Offer panels to `add_resolved`, which returns a mask of those it did not take, and then offer their halves.

    Owners must ascend. An integral's panels of one depth come together, and at most `batch` unless it alone has more.
    """
    pending = [panels] if len(panels.owner) else []
    while pending:
        owner = (panels := pending.pop()).owner
        if len(owner) > batch and owner[0] != owner[-1]:
            first = owner <= (owner[0] + owner[-1]) // 2
            pending += [panels.only(first), panels.only(~first)]
        elif (rough := add_resolved(panels)).any():
            pending.append(panels.only(rough).halves())
