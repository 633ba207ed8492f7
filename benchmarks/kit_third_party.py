"""What the test kit finds in other people's code. Each finding is confirmed in mpmath, with none of our arithmetic."""

import re
import warnings
from dataclasses import dataclass, field
from functools import partial

import mpmath
import numdifftools
import numpy as np
from commpy.modulation import Modem
from kit_styles import GRAY_BITS
from measure import table
from scipy import differentiate, special, stats

import lanczos_verify as lv

LEVELS = [-3, -1, 1, 3]


def truncnorm(y, sigma, lower, upper):
    return stats.truncnorm.stats((lower - y) / sigma, (upper - y) / sigma, y, sigma)[1]


def rv_discrete(y, sigma, atoms, weights):
    return stats.rv_discrete(values=(atoms, special.softmax(np.log(weights) - ((y - atoms) / sigma) ** 2 / 2))).var()


def commpy(y, sigma):
    """CommPy's noise variance is that of complex noise, 2σ²."""
    return Modem(LEVELS).demodulate([y], "soft", 2 * sigma**2)[0]


def scipy_derivative(f, x, order):
    return differentiate.derivative(f, x).df


def numdifftools_derivative(f, x, order, method="central"):
    return numdifftools.Derivative(f, n=order, method=method)(x)


def variance_by_quadrature(y, sigma, lower, upper):
    mode, cuts = min(max(y, lower), upper), mpmath.linspace(lower, upper, 200)
    mass, first, second = (
        mpmath.quad(lambda x, k=k: (x - mode) ** k * mpmath.npdf(x, y, sigma) / mpmath.npdf(mode, y, sigma), cuts)
        for k in range(3)
    )
    return second / mass - (first / mass) ** 2


def variance_by_sums(y, sigma, atoms, weights):
    masses = [weight * mpmath.npdf(atom, y, sigma) for atom, weight in zip(atoms, weights, strict=True)]
    mean = mpmath.fdot(masses, atoms) / sum(masses)
    return mpmath.fdot(masses, [(atom - mean) ** 2 for atom in atoms]) / sum(masses)


def log_ratio_by_sums(y, sigma):
    masses = [mpmath.npdf(level, y, sigma) for level in LEVELS]
    return mpmath.log(sum(masses[2:]) / sum(masses[:2]))


@dataclass(frozen=True)
class Subject:
    name: str
    code: object
    check: object
    independent: object
    runs: list = field(default_factory=lambda: [{}])


SUBJECTS = [
    Subject(
        "`scipy.stats.truncnorm`, variance",
        truncnorm,
        partial(lv.check_posterior, prior=lv.priors.Uniform, expressions="kappa_2"),
        variance_by_quadrature,
        [{}, {"tail": 5}, {"tail": 3, "width": (0.5, 10), "offset": 10}],
    ),
    Subject(
        "`scipy.stats.rv_discrete`, variance",
        rv_discrete,
        partial(lv.check_posterior, prior=lv.priors.Discrete, expressions="kappa_2"),
        variance_by_sums,
    ),
    Subject(
        "CommPy's soft demapper, first bit of 4-PAM",
        commpy,
        partial(lv.check_posterior, prior=lv.priors.Pam(4), expressions=GRAY_BITS[0]),
        log_ratio_by_sums,
        [{}, {"y": (-4, 4)}, {"y": (-5, 5), "sigma": (0.2, 10)}],
    ),
    Subject(
        "`scipy.differentiate.derivative`",
        scipy_derivative,
        partial(lv.check_derivative, max_order=1),
        mpmath.diff,
        [{}, {"dtype": "float32"}, {"any_scale": True}],
    ),
    Subject("numdifftools", numdifftools_derivative, lv.check_derivative, mpmath.diff, [{}, {"any_scale": True}]),
    Subject(
        "numdifftools, complex steps",
        partial(numdifftools_derivative, method="complex"),
        lv.check_derivative,
        mpmath.diff,
    ),
]


def row(subject, options):
    calls, asked = [], ", ".join(f"`{name}={value!r}`" for name, value in options.items()) or "defaults"
    try:
        subject.check(lambda *arguments: calls.append(arguments) or subject.code(*arguments), **options)
    except AssertionError as failure:
        _, *inputs, verdict = str(failure).splitlines()
    else:
        return subject.name, asked, "passes", "", "", ""
    # The simplest failure is run once more at the end, so it is the last call.
    certified, tolerance = map(float, re.search(r"certified value is (\S+) \(tolerance (\S+)\)", verdict).groups())
    with mpmath.workdps(40):
        theirs, independent = float(subject.code(*calls[-1])), float(subject.independent(*calls[-1]))
    assert abs(independent - certified) <= 1e-14 * abs(certified) and not abs(theirs - independent) <= tolerance
    failing = ", ".join(line.strip().replace("np.array", "") for line in inputs)
    return subject.name, asked, failing, *(f"{value:.6g}" for value in (theirs, certified, independent))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table(
        ["code", "options", "fails at", "it gives", "certified", "mpmath"],
        (row(subject, options) for subject in SUBJECTS for options in subject.runs),
    )
