"""The prior odds of the families.

They were fitted, with shrinkage, to minimise the error of the cumulants on priors 100 to 135 of the first six kinds in
benchmarks/random_priors.py, and then rounded. Families with a null, which is common in practice, were raised a little.
The benchmarks use other priors. A family not named here has log odds 0.
"""

LOG_ODDS = {
    "point": 3.0,
    "normal": 3.0,
    "Student": 2.5,
    "Laplace": 2.0,
    "variance-gamma": 2.0,
    "uniform": 1.5,
    "truncated normal": 1.5,
    "exponential": 1.5,
    "symmetric beta": 1.0,
    "triangular": 1.0,
    "extreme value": 1.0,
    "null within Laplace": 1.0,
    "null and uniform": 1.0,
    "gamma": 0.5,
    "log-normal": 0.5,
    "Weibull": 0.5,
    "half-normal": 0.5,
    "beta": 0.5,
    "null within normal": 0.5,
    "null starting gamma": 0.5,
    "spline": -0.5,
    "bounded spline": -0.5,
    "like normals": -0.5,
    "edged spline": -1.0,
    "null and spline": -1.0,
    "null between normals": -1.0,
    "geometric": -1.5,
    "free lattice": -1.5,
    "even lattice": -2.0,
    "binomial": -2.0,
    "Poisson": -2.5,
    "counts": -3.0,
}

COST_OF_A_PART = {"atoms": 0.3, "like normals": 0.3, "null and normals": 0.3, "binomial": 0.4, "free lattice": 1.2}
"""What each part after the second takes from the log odds."""

BAND_POWER = 0.7
HIDDEN_ERRORS = 0.7
