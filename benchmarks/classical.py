"""Least squares beside numpy.linalg.lstsq and statsmodels: accuracy against a 50-digit solution, and time."""

import warnings

import mpmath
import numpy as np
import statsmodels.api as sm
from measure import best_times, duration, table

from estimators import classical

SEEDS = 20
SIZES = [(21, 6), (1_000, 10), (100_000, 10), (1_000_000, 5), (10_000, 200)]


def ours(design, y, variances):
    fit = classical.weighted_least_squares(design, y, variances)
    return fit.estimate, fit.cov


def lstsq(design, y, variances):
    """NumPy returns no covariance, so it does less work than the others."""
    if np.ndim(variances):
        design, y = design / np.sqrt(variances)[:, None], y / np.sqrt(variances)
    return np.linalg.lstsq(design, y)[0], None


def statsmodels(method):
    def solve(design, y, variances):
        model = sm.WLS(y, design, 1 / variances) if np.ndim(variances) else sm.OLS(y, design)
        fit = model.fit(method=method)
        return fit.params, fit.normalized_cov_params

    return solve


SOLVERS = {"ours": ours, "lstsq": lstsq, "statsmodels pinv": statsmodels("pinv"), "statsmodels qr": statsmodels("qr")}


def polynomial(degree, noise):
    def draw(rng):
        design = np.vander(np.arange(21.0), degree + 1)
        return design, design @ rng.uniform(0.5, 1.5, degree + 1) + noise * rng.normal(size=21), 1.0

    return draw


def collinear(gap):
    def draw(rng):
        first, second, third = rng.normal(size=(3, 60))
        columns = np.column_stack([np.ones(60), first, first + gap * second, third])
        return columns * [1, 1e-6, 1e6, 1e3], columns @ rng.uniform(0.5, 1.5, 4) + gap * rng.normal(size=60), 1.0

    return draw


def stiff(rng):
    design, sd = rng.normal(size=(40, 5)), 10 ** rng.uniform(-8, 2, 40)
    return design, design @ np.ones(5) + sd * rng.normal(size=40), sd**2


def benign(rng):
    design = rng.normal(size=(100, 5))
    return design, design @ np.ones(5) + rng.normal(size=100), 1.0


PROBLEMS = {
    "degree 5 on 0…20, no noise": polynomial(5, 0),
    "degree 5 on 0…20, noise 1000": polynomial(5, 1000),
    "degree 10 on 0…20": polynomial(10, 1),
    "columns 1e-6 apart, scales 1e12 apart": collinear(1e-6),
    "columns 1e-10 apart, scales 1e12 apart": collinear(1e-10),
    "noise from 1e-8 to 100": stiff,
    "well conditioned": benign,
}


@mpmath.workdps(120)
def reference(design, y, variances):
    """Solve the normal equations with enough digits that 50 survive the squared condition number."""
    matrix = mpmath.matrix(design.tolist())
    weighted = matrix.T.copy()
    for row, variance in enumerate(np.broadcast_to(variances, len(y)).tolist()):
        weighted[:, row] /= variance
    cov = (weighted * matrix) ** -1
    return np.array((cov * (weighted * mpmath.matrix(y.tolist()))).tolist()).ravel(), np.diag(np.array(cov.tolist()))


def worst_error(values, truth):
    return np.nan if values is None else float(max(abs(values - truth) / abs(truth)))


def accuracy(draw):
    """Return each solver's worst relative error in the estimate and in the variances, a row for each seed."""
    errors = []
    for seed in range(SEEDS):
        problem = draw(np.random.default_rng(seed))
        estimate, variances = reference(*problem)
        answers = [solve(*problem) for solve in SOLVERS.values()]
        errors.append(
            [
                (worst_error(x, estimate), worst_error(None if cov is None else np.diag(cov), variances))
                for x, cov in answers
            ]
        )
    return np.moveaxis(errors, 2, 0)


def accuracy_row(name, errors):
    medians = ["none" if np.isnan(error) else f"{error:.0e}" for error in np.median(errors, axis=0)]
    return [name, *medians, f"{np.sum(errors[:, 0] <= np.nanmin(errors[:, 1:], axis=1))} of {SEEDS}"]


def time_row(rows, columns, weighted):
    rng = np.random.default_rng(0)
    problem = rng.normal(size=(rows, columns)), rng.normal(size=rows), rng.uniform(1, 2, rows) if weighted else 1.0
    jobs = [lambda solve=solve: solve(*problem) for solve in SOLVERS.values()]
    times = best_times(*jobs, repeats=200, budget=2.5)
    ratios = [f"{times[1] / times[0]:.2f}×", f"{min(times[2:]) / times[0]:.2f}×"]
    return [f"{rows:,} × {columns}", "yes" if weighted else "no", *map(duration, times), *ratios]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The design matrix is rank-deficient")
    results = {name: accuracy(draw) for name, draw in PROBLEMS.items()}
    for index, quantity in enumerate(["coefficient", "variance"]):
        header = [f"Median error of the worst {quantity}", *SOLVERS, "ours at least as good as all"]
        table(header, (accuracy_row(name, errors[index]) for name, errors in results.items()))
    table(
        ["Size", "Weights", *SOLVERS, "speed over lstsq", "speed over statsmodels"],
        (time_row(*size, weighted) for size in SIZES for weighted in (False, True)),
    )
