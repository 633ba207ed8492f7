"""Priors that depend on covariates z: X = location(z) + scale(z)·U, with one law for U.

`passes` runs the fit. It reads each `batch` into `columns`, keeps a `pilot` sample, turns columns into a `design`, and
`solve`s for the `regression` under a rough `shape` for U, with a `selection` of the terms that pay. A second pass lets
it `gather` all rows, and the method fits U's law to them. `fit` is the result: it places rows by its `model`, takes
their posteriors from `moved`, and judges their `signs` within `strata`. `estimates` makes the printed `coefficients`.
"""
