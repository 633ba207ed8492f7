"""`derivative` beside numdifftools, `differentiate_samples` beside SciPy, and denoisers beside finite differences."""

import math
import warnings
from functools import partial

import mpmath
import numdifftools
import numpy as np
from measure import best_times, duration, table
from scipy.differentiate import derivative as scipy_derivative
from scipy.signal import savgol_filter
from scipy.special import log_ndtr, softmax

import estimators as est
import lanczos_verify as lv

ORDERS = (1, 2, 3, 4, 6, 8)
PRECISIONS = (np.float64, np.float32)
# Each function takes a library, NumPy or mpmath, and has the range of its points.
FUNCTIONS = [
    (lambda m, x: m.exp(-x * x / 2), -4, 4),
    (lambda m, x: m.cos(3 * x + 0.4), -4, 4),
    (lambda m, x: m.exp(m.sin(2 * x)), -3, 3),
    (lambda m, x: m.log1p(m.exp(x)), -6, 6),
    (lambda m, x: x**x, 0.1, 4),
    (lambda m, x: m.sinh(x) / (2 + m.cos(x)), -4, 4),
    (lambda m, x: m.exp(-1 / x), 0.1, 3),
    (lambda m, x: x**2.5, 0.01, 100),
    (lambda m, x: 1 / (1 + 9 * x * x), -2, 2),
    (lambda m, x: m.tanh(40 * x), -0.05, 0.05),
    (lambda m, x: m.log(1.25 - x), 0, 1.2),
    (lambda m, x: m.exp(-x) * m.cos(23 * x), 0, 5),
]


def digits(value, truth):
    return np.clip(-np.log10(np.nan_to_num(np.abs(value / truth - 1), nan=1) + 1e-16), 0, 16)


def rounded(function, precision):
    return lambda x: function(np.asarray(x, precision))


def accuracy_row(precision, order):
    rng, columns = np.random.default_rng(0), []
    for formula, start, stop in FUNCTIONS:
        x, f = rng.uniform(start, stop, 10), rounded(partial(formula, np), precision)
        with mpmath.workdps(30):
            truth = np.array([mpmath.diff(partial(formula, mpmath), point, order) for point in x], float)
        ours = est.derivative(f, x, order)
        with warnings.catch_warnings(action="ignore"):
            theirs = numdifftools.Derivative(f, n=order)(x)
        columns.append([digits(ours.value, truth), digits(theirs, truth), np.abs(ours.value - truth) / ours.error])
    ours, theirs, share = np.hstack(columns)
    scores = (f"{np.median(row):.1f} ({row.min():.1f})" for row in (ours, theirs))
    return precision.__name__, order, *scores, f"{(share <= 1).mean():.0%}", f"{1 / np.median(share):.0f}×"


def evaluations(job, f):
    """Return `job(f)`, and the number of points at which it evaluated f."""
    sizes = []
    return job(lambda x: sizes.append(np.size(x)) or f(x)), sum(sizes)


def tolerance_row(rtol):
    """First derivatives, one point at a time."""
    rng, rows = np.random.default_rng(0), []
    for formula, start, stop in FUNCTIONS:
        for x in rng.uniform(start, stop, 25):
            with mpmath.workdps(30), np.errstate(all="ignore"):
                truth, f = float(mpmath.diff(partial(formula, mpmath), x)), partial(formula, np)
                ours, our_count = evaluations(partial(est.derivative, x=x, rtol=rtol), f)
                theirs, their_count = evaluations(partial(scipy_derivative, x=x, tolerances={"rtol": rtol}), f)
            our_error, their_error = abs(ours.value - truth), abs(theirs.df - truth)
            met = our_error <= rtol * abs(truth), their_error <= rtol * abs(truth)
            rows.append([our_count, their_count, *met, our_error <= ours.error, their_error <= theirs.error])
    columns = np.array(rows).T
    counts = (f"{np.median(column):.0f}, {column.mean():.1f}, {column.max()}" for column in columns[:2])
    return rtol, *counts, *(f"{column.mean():.0%}" for column in columns[2:])


def timed(ours, theirs):
    first, second = best_times(ours, theirs, budget=3)
    return duration(first), duration(second), f"{second / first:.1f}×"


def speed_row(count, order):
    x = np.linspace(0.3, -3, count)
    _, total = evaluations(partial(est.derivative, x=x, order=order), np.tanh)
    times = timed(lambda: est.derivative(np.tanh, x, order), lambda: numdifftools.Derivative(np.tanh, n=order)(x))
    return f"{count:,}", order, round(total / count), *times


def filter_row(shape, window):
    values = np.random.default_rng(0).normal(size=shape)
    return (
        shape,
        window,
        *timed(
            lambda: est.differentiate_samples(values, window=window, degree=3, axis=0),
            lambda: savgol_filter(values, window, 3, deriv=1, axis=0),
        ),
    )


def laplace_mean(y):
    right, left = (-side * y + log_ndtr(side * y - 1) for side in (1, -1))
    return y - np.tanh((right - left) / 2)


def finite_differences(along, step):
    """Return κ_2 … κ_4 at σ = 1 by central differences of `along(t)`, the denoiser at a distance t from each point."""
    return np.array(
        [
            sum((-1) ** j * math.comb(k, j) * along((k / 2 - j) * step).astype(float) for j in range(k + 1)) / step**k
            for k in (1, 2, 3)
        ]
    )


def scalar_problem():
    y, prior = np.linspace(-5, 5, 40), lv.priors.Laplace(0, 1)
    truth = np.array([lv.certified_cumulants(prior, point, 1, digits=20)[1:] for point in y], float).T
    return "Laplace prior", laplace_mean, y, None, truth


def mixture_problem():
    """Three Gaussians of unit variance in 100 dimensions, seen along the line between two of their means."""
    rng = np.random.default_rng(0)
    means, y = rng.normal(0, 0.25, (3, 100)), rng.normal(0, 1.4, (40, 100))
    direction = (means[0] - means[1]) / np.linalg.norm(means[0] - means[1])

    def weights(batch):
        return softmax((batch @ means.T - (means**2).sum(axis=1) / 2).astype(batch.dtype) / 2, axis=1)

    def denoise(batch):
        return (batch + weights(batch) @ means.astype(batch.dtype)) / 2

    atoms = means @ direction / 2
    second, third, fourth = ((weights(y) * (atoms - weights(y) @ atoms[:, None]) ** k).sum(axis=1) for k in (2, 3, 4))
    return "mixture, 100 dimensions", denoise, y, direction, np.array([second + 0.5, third, fourth - 3 * second**2])


def denoiser_rows(name, denoise, y, direction, truth):
    for precision in PRECISIONS:
        m = rounded(denoise, precision)

        def along(t, m=m):
            return m(y + t) if direction is None else m(y + t * direction) @ direction

        methods = {
            "`denoiser_cumulants`": lambda m=m: est.denoiser_cumulants(m, y, 1.0, direction=direction).value[1:],
            "differences, step 1e-5": partial(finite_differences, along, 1e-5),
            "differences, step 1e-2": partial(finite_differences, along, 1e-2),
        }
        for (method, job), time in zip(methods.items(), best_times(*methods.values(), budget=2), strict=True):
            errors = (f"{error:.0e}" for error in np.median(np.abs(job() - truth), axis=1))
            yield name, precision.__name__, method, *errors, duration(time)


if __name__ == "__main__":
    table(
        ["precision", "order", "median (worst) digits", "numdifftools", "errors covered", "estimate over error"],
        (accuracy_row(precision, order) for precision in PRECISIONS for order in ORDERS),
    )
    table(
        ["points of tanh", "order", "evaluations a point", "`derivative`", "numdifftools", "speed-up"],
        (speed_row(count, order) for count in (1, 10_000) for order in (1, 2, 4, 8)),
    )
    table(
        ["rtol", "evaluations: median, mean, most", "SciPy's", "within rtol", "SciPy", "errors covered", "SciPy's"],
        map(tolerance_row, (1e-4, 1e-8, 1e-11)),
    )
    cases = [((10**6,), window) for window in (5, 11, 21, 101, 1001)] + [((1000,), 11), ((1000, 1000), 11)]
    table(
        ["samples", "window", "`differentiate_samples`", "`savgol_filter`", "speed-up"],
        (filter_row(*case) for case in cases),
    )
    table(
        ["denoiser at 40 points", "precision", "method", "median error in κ_2", "in κ_3", "in κ_4", "time"],
        (row for problem in (scalar_problem, mixture_problem) for row in denoiser_rows(*problem())),
    )
