"""What the tuned and the mpmath forms of the paper's estimator share: their refusals, and their warning."""

import warnings
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from estimators._interface.fit import Fit, ModelWarning

if TYPE_CHECKING:
    from estimators._paper.kde import Kde


class PriorFreeFit(Fit):
    method: "Kde"

    def _needs_prior(self, what: str) -> NoReturn:
        raise TypeError(
            f"{type(self.method).__name__} fits no prior, so it offers no {what}; use the default method or Npmle()"
        )

    def interval(self, *_: object, **__: object) -> NoReturn:
        self._needs_prior("interval")

    def band(self, *_: object, **__: object) -> NoReturn:
        self._needs_prior("band")

    def tail_probability(self, *_: object, **__: object) -> NoReturn:
        self._needs_prior("tail probability")

    def _warn_of_negative_variance(self, at: NDArray[Any], cumulants: NDArray[Any]) -> None:
        if len(cumulants) > 1 and (negative := np.asarray(cumulants[1] < 0)).any():
            warnings.warn(
                f"{type(self.method).__name__} gives a negative variance at {np.count_nonzero(negative):,} of "
                f"{at.size:,} points, the first at y = {float(at.flat[np.argmax(negative)]):.6g}; no posterior has "
                "one, so use the default method for valid posteriors",
                ModelWarning,
                stacklevel=4,
            )
