"""Classical estimators: Gaussian conditioning, MMSE, MAP, maximum likelihood and least squares."""

from ._assess import Assessment, assess
from ._gaussian import LinearEstimator, Posterior, gaussian_posterior, linear_mmse, linear_mmse_from_samples
from ._likelihood import maximum_a_posteriori, maximum_likelihood
from ._linear import weighted_least_squares
from ._nonlinear import least_squares
from ._posterior import posterior_mean, posterior_mode
from ._results import ConvergenceError, Estimate

__all__ = [
    "Assessment",
    "ConvergenceError",
    "Estimate",
    "LinearEstimator",
    "Posterior",
    "assess",
    "gaussian_posterior",
    "least_squares",
    "linear_mmse",
    "linear_mmse_from_samples",
    "maximum_a_posteriori",
    "maximum_likelihood",
    "posterior_mean",
    "posterior_mode",
    "weighted_least_squares",
]
