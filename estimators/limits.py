"""The largest inputs that the toolkit accepts. Going past one raises ValueError before any work starts."""

ORDER = 16
"""Cumulants and derivatives in float64."""

PRECISE_ORDER = 64
"""Cumulants and derivatives in mpmath, SymPy or ball arithmetic."""

DIGITS = 10_000
"""Digits asked of mpmath or of ball arithmetic."""

PRECISE_ROWS = 1_000_000
"""Observations for `Lanczos(digits=)`, which visits each one at every quadrature node."""

WINDOW = 1_000_001
"""Samples in one window of `differentiate_samples`."""

DEGREE = 100
"""Polynomial degree in `differentiate_samples`."""

GRID = 100_000
"""Atoms in a discrete prior or a fitting grid, and points in one table of references."""

SCALE = 1e100
"""A fit's sigma and bandwidth lie between 1/SCALE and SCALE, so that their squares are ordinary floats."""
