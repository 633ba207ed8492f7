"""What a method that fits a prior must supply."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from estimators._interface.method import Method
from estimators.arguments import Floats

if TYPE_CHECKING:
    from estimators._bayes.fit import PriorFit
    from estimators._mixture.gaussian import GaussianMixture
    from estimators._summary.summary import Summary, WeightedSample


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

    def _sigma_of_rows(self, sigma: Floats) -> Floats:
        return sigma

    @abstractmethod
    def estimate(self, sample: "WeightedSample") -> PriorEstimate: ...

    def fit(self, summary: "Summary") -> "PriorFit":
        from estimators._bayes.fit import PriorFit

        return PriorFit(self, summary)
