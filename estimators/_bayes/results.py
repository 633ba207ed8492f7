"""What a fit says of each observation."""

from dataclasses import dataclass

import numpy as np

from estimators.arguments import Floats


@dataclass(frozen=True)
class Posterior:
    """The result of `PriorFit.posterior`."""

    cumulants: Floats
    sd: Floats
    """The root mean square distance of X from `mean`, allowing for the uncertainty in the prior."""
    lower: Floats
    upper: Floats
    false_sign_rate: Floats
    null_probability: Floats
    s_value: Floats
    """The share of false signs among the fitted rows whose sign is at least as sure."""
    q_value: Floats
    """The share of nulls among the fitted rows that are at most as likely to be null."""

    @property
    def mean(self) -> Floats:
        return np.asarray(self.cumulants[0])

    def to_dict(self) -> dict[str, Floats]:
        """Return the columns that the `estimate` command adds, each with one dimension, for a data frame."""
        columns = {
            **{f"kappa_{order}": cumulant for order, cumulant in enumerate(self.cumulants, start=1)},
            "sd": self.sd,
            "lower": self.lower,
            "upper": self.upper,
            "lfsr": self.false_sign_rate,
            "lfdr": self.null_probability,
            "svalue": self.s_value,
            "qvalue": self.q_value,
        }
        return {name: np.ravel(column) for name, column in columns.items()}


def reaching_null(
    lower: Floats, upper: Floats, rates: Floats, tail: float, null: Floats | float
) -> tuple[Floats, Floats]:
    """Stretch each interval to the null, unless the false sign rate is below its tail."""
    unsure = rates >= tail
    return np.where(unsure, np.minimum(lower, null), lower), np.where(unsure, np.maximum(upper, null), upper)
