"""What a method that fits a prior must supply."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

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
    """The prior averaged over its uncertainty, which gives intervals and the sd."""
    plausible: Callable[[], tuple[list["GaussianMixture"], Floats]]
    """Priors that the data allow, and weights that sum to 1, which give bands."""
    details: dict[str, float | str] = field(default_factory=dict)
    """Facts for the printed summary, such as the optimality gap."""


class PriorMethod(Method):
    """A method that fits the law of X, so that each row may have its own noise level."""

    student_rounds: ClassVar[int] = 2
    """With `df`, `estimate` is called up to this many times, each on a better guess at the rows' true noise."""

    def widest_bin(self, sigma: float, count: int | None) -> float:
        return sigma / 4

    def _sigma_of_rows(self, sigma: Floats) -> Floats:
        return sigma

    @abstractmethod
    def estimate(self, sample: "WeightedSample") -> PriorEstimate: ...

    def fit(self, summary: "Summary") -> "PriorFit":
        from estimators._bayes.fitting import fit_prior

        return fit_prior(self, summary)


@dataclass(frozen=True)
class SavedMethod(PriorMethod):
    """Stands for a user's own method in a loaded fit. A file holds the method's results, and never its code."""

    name: str

    def estimate(self, sample: "WeightedSample") -> PriorEstimate:
        raise TypeError(f"a saved fit keeps only the name of {self.name}; pass an instance of that class to fit again")
