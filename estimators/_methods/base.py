"""What `fit` asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from estimators._fits.base import Fit
from estimators._validate import Floats, positive_number

if TYPE_CHECKING:
    from estimators._fits.prior import PriorFit
    from estimators._mixture.gaussian import GaussianMixture
    from estimators._summary.summary import Summary, WeightedSample


class Method(ABC):
    @abstractmethod
    def widest_bin(self, sigma: float, count: int | None) -> float:
        """Return the widest bin that keeps this method accurate; `count` is None for a stream of unknown length."""

    @abstractmethod
    def fit(self, summary: "Summary") -> Fit: ...

    def one_sigma(self, sigma: Floats) -> float:
        """Return the value that every row shares, for a method that fits no prior."""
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


@dataclass(frozen=True)
class PriorEstimate:
    """A fitted prior, and what the data leave open about it. The two callables run only when asked."""

    prior: "GaussianMixture"
    """Gives the cumulants, the density, tail probabilities and draws."""
    predictive: Callable[[], "GaussianMixture"]
    """The prior averaged over its uncertainty, which gives intervals and false sign rates."""
    plausible: Callable[[], tuple[list["GaussianMixture"], Floats]]
    """Priors that the data allow, and weights that sum to 1, which give bands."""
    details: dict[str, float | str] = field(default_factory=dict)
    """Facts for the printed summary, such as the optimality gap."""


class PriorMethod(Method):
    """A method that fits the law of X, so that each row may have its own noise level."""

    def widest_bin(self, sigma: float, count: int | None) -> float:
        return sigma / 4

    @abstractmethod
    def estimate(self, sample: "WeightedSample") -> PriorEstimate: ...

    def fit(self, summary: "Summary") -> "PriorFit":
        from estimators._fits.prior import PriorFit

        return PriorFit(self, summary)
