"""Written by benchmarks/tune_average.py. Do not edit: change that script, and run it again."""

LOG_ODDS = {
    "point": 3.1,
    "normal": 2.5,
    "Student": 2.1,
    "Laplace": 2.4,
    "variance-gamma": 2.0,
    "uniform": 1.4,
    "symmetric beta": 1.2,
    "triangular": 0.7,
    "gamma": -0.2,
    "exponential": 0.7,
    "log-normal": -0.2,
    "Weibull": -0.3,
    "Pareto": 0.0,
    "extreme value": 0.4,
    "half-normal": 0.5,
    "skew normal": -0.3,
    "skew Student": -0.7,
    "skew Laplace": -0.6,
    "beta(1, b)": 0.2,
    "beta": 0.1,
    "truncated normal": 0.8,
    "bounded spline": -0.9,
    "edged spline": -1.6,
    "spline": -2.3,
    "decades": 0.0,
    "normals": 0.8,
    "nested normals": 0.6,
    "null within normal": 0.9,
    "null within Laplace": 1.1,
    "null within Student": -0.1,
    "null within uniform": -1.2,
    "null between normals": -1.4,
    "null and normal": -0.3,
    "null and normals": 0.3,
    "null and gamma": -1.1,
    "null and uniform": -0.4,
    "null starting gamma": 0.4,
    "null starting uniform": -0.4,
    "null and spline": -2.4,
    "like normals": 0.2,
    "atoms": 0.4,
    "even lattice": -1.1,
    "binomial": -1.7,
    "free lattice": -1.4,
    "Poisson": -1.2,
    "geometric": -1.0,
    "counts": -2.0,
    "long lattice": -0.1,
}
"""Of each family. They minimise the error of κ_1 to κ_4 on random priors."""

COST_OF_A_PART = {
    "normals": 0.0,
    "null and normals": 0.7,
    "like normals": 0.0,
    "atoms": 0.8,
    "even lattice": 0.0,
    "binomial": 0.1,
    "free lattice": 1.1,
}
"""What each part after the second takes from the log odds."""

HIDDEN_ERRORS = 0.7
"""Standard errors by which intervals widen variances: the least that covers 92% on each weak prior."""

BAND_POWER = 0.7
"""Bands draw a mode by its weight to this power. It brings the mean coverage of 95% bands nearest to 95%."""
