"""What `fit` asks of a method."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from estimators import limits
from estimators._interface.fit import Fit
from estimators._summary.noise_classes import informative
from estimators.arguments import Floats, noise_array, positive_number, require

if TYPE_CHECKING:
    from estimators._summary.summary import Summary


class Method(ABC):
    @abstractmethod
    def widest_bin(self, sigma: float, count: int | None) -> float:
        """Return the widest bin that keeps this method accurate; `count` is None for a stream of unknown length."""

    @abstractmethod
    def fit(self, summary: "Summary") -> Fit: ...

    def checked_sigma(self, sigma: ArrayLike, count: int) -> float | Floats:
        """Return the noise of `count` rows as this method takes it: one number, or one for each row."""
        noise = noise_array(sigma)
        if noise.ndim and noise.shape != (count,):
            raise ValueError(
                f"y has {count} values but sigma has shape {noise.shape}; pass one sigma, or one for each row"
            )
        in_range = ~informative(noise) | ((noise >= 1 / limits.SCALE) & (noise <= limits.SCALE))
        require("sigma", noise, in_range, f"the limits are {1 / limits.SCALE:g} and {limits.SCALE:g}, so change units")
        return self._sigma_of_rows(noise) if noise.ndim else positive_number("sigma", noise)

    def _sigma_of_rows(self, sigma: Floats) -> float | Floats:
        """Return the value that every row shares, which a method that fits no prior needs."""
        if not sigma.size:
            raise ValueError("sigma is empty; pass one number")
        if sigma.min() != sigma.max():
            raise self.several_sigmas(f"sigma runs from {sigma.min():g} to {sigma.max():g}")
        return positive_number("sigma", sigma.flat[0])

    def several_sigmas(self, finding: str) -> ValueError:
        return ValueError(
            f"{type(self).__name__} assumes one sigma for all rows, but {finding}; "
            "use a method that fits a prior, such as the default"
        )
