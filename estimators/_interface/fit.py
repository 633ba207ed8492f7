"""What every fit offers, whichever method made it."""

import dataclasses
import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from estimators.arguments import Floats, cumulant_order, finite_array, is_dask_array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from estimators._summary.histogram import Histogram
    from estimators._summary.summary import Summary


class ModelWarning(UserWarning):
    """The result stands as computed, but the data or the method put it in doubt."""


class Fit(ABC):
    """An estimate of the posterior of X given Y = y, for any y."""

    summary: "Summary | Histogram"

    def cumulants(self, at: ArrayLike, order: int = 4, *, sigma: ArrayLike | None = None) -> Any:
        """Return κ_1 to κ_order of X given Y = at, shaped (order, *at.shape). A Dask array gives a lazy one."""
        order = cumulant_order(order)
        if is_dask_array(at):
            from estimators._interface.lazy import map_cumulants

            return map_cumulants(self, at, order, sigma=sigma)
        return self._cumulants(finite_array("at", at), order, sigma)

    @abstractmethod
    def _cumulants(self, at: Floats, order: int, sigma: ArrayLike | None) -> Floats: ...

    @abstractmethod
    def log_density(self, at: ArrayLike) -> Floats:
        """Return the logarithm of the estimated density of Y."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit as JSON, whole or not at all. `estimators.load` gives the same numbers without fitting."""
        from estimators._interface.saving import save

        save(self, path)

    def state(self) -> dict[str, Any]:
        """Return what `from_state` needs to make this fit again, in the types that `saving.encoded` takes."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    def plot(self, order: int = 2, *, sigma: float | None = None) -> "Figure":
        """Draw the data under the fitted density of Y, and the cumulant curves."""
        from estimators._interface.plot import plot_fit

        return plot_fit(self, cumulant_order(order), sigma)

    def plotted_density(self, at: Floats, sigmas: Floats) -> Floats:
        """Return the density of Y for rows with these noise levels."""
        return np.exp(self.log_density(at))

    def plotted_band(self, at: Floats, order: int, sigma: float | None) -> tuple[Floats, Floats] | None:
        """Return the band to draw around the cumulant curves, if the fit has one."""
        return None
