"""Apply a saved fit to a table. What the options leave out comes from the fit, and they may not contradict it."""

import math
from dataclasses import replace
from typing import Any

from estimators._interface.method import Method
from estimators._tables.observations import Variables
from estimators._tables.passes import Results, has_prior


def completed(variables: Variables, method: Method | None, results: Results, fit: Any) -> Variables:
    if method is not None and not _agrees(method, fit.method):
        raise ValueError(f"the saved fit was made by {fit.method!r}; leave out --method and its settings")
    kinds = getattr(fit, "covariate_kinds", {})
    if variables.covariates and set(variables.covariates) != set(kinds):
        known = f"the covariates {', '.join(map(repr, kinds))}" if kinds else "no covariates"
        raise ValueError(f"the saved fit has {known}; leave out --covariate and --category, or fit again")
    if not has_prior(fit):
        if results.settings:
            raise ValueError("the saved fit has no prior, so it gives cumulants alone; leave out --level and --null")
        if variables.sigma not in (None, float(fit.sigma)) or variables.df is not None:
            raise ValueError(
                f"the saved fit has no prior, so it holds for sigma {float(fit.sigma):g} alone; "
                "leave out the noise's options, or fit again with the default method"
            )
        return replace(variables, sigma=float(fit.sigma))
    sigma = fit.noise.sigma if variables.sigma is None else variables.sigma
    if sigma is None:
        raise ValueError("the fitted rows had a standard error each; pass --se-column NAME or --sigma S for these")
    if variables.df is None and math.isnan(fit.noise.shared_df or 0):
        raise ValueError("the fitted rows had degrees of freedom each; pass --df-column NAME or --df N for these")
    return replace(variables, sigma=sigma, covariates=kinds)


def _agrees(given: Method, saved: Method) -> bool:
    settings = {name: value for name, value in vars(given).items() if value is not None}
    return type(given) is type(saved) and settings.items() <= vars(saved).items()
