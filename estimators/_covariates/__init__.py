"""Priors that depend on covariates z: X = location(z) + scale(z)·U, with one law for U.

`passes` runs the fit. It reads each `batch` into `columns`, keeps a `pilot` sample, turns columns into a `design`, and
`solve`s for the `regression` under a rough `shape` for U, with a `selection` of the terms that pay. The method then
fits U's law to the residuals. Signs are judged apart, in `strata`. `fit` is the result, with its `coefficients`.
"""
