"""The noise that a fit assumes, and the checks on the points at which it is asked."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators._bayes.rounding import blurred
from estimators._mixture.gaussian import broadcast_noise
from estimators._mixture.noisy import Rows
from estimators._summary.degrees import Moderation, df_array
from estimators.arguments import finite_array, noise_array, observed, require, same_index


@dataclass(frozen=True)
class Noise:
    sigma: float | None
    """The fitted rows' one standard error, or None if they had one each."""
    shared_df: float | None = None
    """Their one number of degrees of freedom, NaN if they had one each, or None if they had none."""
    df: float | None = None
    """The median, before moderation."""
    moderation: Moderation = field(default_factory=Moderation)
    rounding: float = 0.0
    """The step to which y was rounded."""

    def rows(self, at: ArrayLike, sigma: ArrayLike | None, df: ArrayLike | None) -> Rows:
        """Return the points with their whole noise: moderated, and with the rounding added."""
        same_index(at=at, sigma=sigma, df=df)
        sigma = self.sigma if sigma is None else sigma
        if sigma is None:
            raise ValueError("sigma is missing, and the fitted rows had one each; pass sigma= for these points")
        if df is None and self.shared_df is not None and math.isnan(self.shared_df):
            raise ValueError("df is missing, and the fitted rows had one each; pass df= for these points")
        df = self.shared_df if df is None else df
        noise = noise_array(sigma)
        y, noise = broadcast_noise(finite_array("at", observed("at", at, noise)), noise)
        if df is None:
            return Rows(y, blurred(noise, self.rounding))
        degrees = df_array(df, noise)
        try:
            y, noise, degrees = np.broadcast_arrays(y, noise, degrees)
        except ValueError:
            raise ValueError(
                f"at has shape {y.shape} but df has shape {degrees.shape}; pass one df, or one for each point"
            ) from None
        too_far = f"with df the limits are {1 / limits.SCALE:g} and {limits.SCALE:g}, so change units"
        noise, degrees = map(np.asarray, self.moderation.apply(noise, degrees))
        require("at", y, abs(y) <= limits.SCALE, too_far)
        inside = (noise >= 1 / limits.SCALE) & (noise <= limits.SCALE)
        require("sigma", noise, inside | (noise == 0) | np.isinf(noise), too_far)
        return Rows(y, blurred(noise, self.rounding), degrees)
