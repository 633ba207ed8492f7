"""The largest inputs that the toolkit accepts. Going past one raises ValueError before any work starts."""

ORDER = 16
"""Cumulants and derivatives in float64."""

PRECISE_ORDER = 64
"""Cumulants and derivatives in mpmath, SymPy or ball arithmetic."""

EXACT_ORDER = 32
"""Closed forms other than the normal's, in which κ_k has a term for each partition of k: 8,349 at this order."""

DIGITS = 10_000
"""Digits asked of ball arithmetic."""

AVERAGE_DIGITS = 500
"""Digits of a certified average or range, under a prior whose posterior has a closed form."""

INTEGRATED_AVERAGE_DIGITS = 60
"""The same under a prior whose posterior is integrated at every y."""

OPERATOR_DIGITS = 2_000
"""Digits of `lanczos_derivative`, whose quadrature costs about their cube."""

ESTIMATOR_DIGITS = 500
"""Digits of `Lanczos`, which also sums a series at each node of that quadrature."""

PRECISE_ROWS = 1_000_000
"""Observations for `Lanczos(digits=)`, which takes each through a series in long integers."""

STEP = 10**12
"""The step of `Lanczos` in float64, in bandwidths."""

WINDOW = 1_000_001
"""Samples in one window of `differentiate_samples`."""

DEGREE = 100
"""Polynomial degree in `differentiate_samples`."""

GRID = 100_000
"""Atoms in a discrete prior or a fitting grid, and points in one table of references."""

SCALE = 1e100
"""Bounds sigma, the bandwidth, their reciprocals and the y of a fitted prior, so that squares are ordinary floats."""

STREAM = 10**12
"""Draws in one sample of a study. A stream of unknown length gets bins that are fine enough for this many."""

REPLICATES = 100_000
"""Samples of each size in a study."""

TRIALS = 10_000_000
"""Data sets in one `classical.assess`."""

DRAWS = 100_000_000
"""Posterior draws in one call."""

EXAMPLES = 1_000_000
"""Problems that one check of the test kit tries."""

HANKEL_ORDER = 12
"""The highest moment in `check_denoiser`."""

EXPRESSION = 10_000
"""Characters in one expression or statement."""

TERMS = 20_000
"""Terms that an expression multiplies out to."""

COEFFICIENTS = 2_000
"""Numeric covariates and categories, together, in one fit."""

COMPONENTS = 1_000
"""Principal components in one `denoiser_components`."""

LEAST_DF = 1
"""The fewest degrees of freedom of a standard error."""
