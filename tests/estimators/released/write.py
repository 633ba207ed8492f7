"""Pickle a fit of each kind, and record its answers. Run this with release 0.1.0 (commit 2f61f2a) installed."""

import json
import pickle
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np

import estimators as est

AT = [-1.0, 0.5, 3.0]


def fits():
    rng = np.random.default_rng(0)
    sigma = rng.uniform(0.8, 1.2, 20_000)
    y = rng.choice([0.0, 2.0], 20_000) + sigma * rng.normal(size=20_000)
    used = est.fit(y[:40], sigma[:40], est.NormalPrior())
    used.posterior(AT, sigma=1.0), used.tail_probability(AT, sigma=1.0)
    yield "average", 4, est.fit(y[:40], 1.0)
    yield "npmle", 5, est.fit(y[:40], sigma[:40], est.Npmle(tolerance=1e-7))
    yield "normal_after_use", 2, used
    yield "binned", 4, est.fit(y, 1.0, est.NormalPrior())
    yield "binned_classes", 3, est.fit(y, np.where(sigma > 1, 1.1, 0.9), est.NormalPrior())
    yield "kde", 0, est.fit(y[:20], 1.0, est.Kde(bandwidth=1.5))
    yield "lanczos", 4, est.fit(y[:20], 1.0, est.Lanczos(1.5, step=0.25))
    exact = [Fraction(1, 3), 2, 2, 0.5, mpmath.mpf(-1) / 7]
    yield "precise", 4, est.fit(exact, Fraction(9, 10), est.Lanczos(Fraction(3, 2), mpmath.mpf(1) / 4, digits=20))


def answers(fit):
    noise = {"sigma": 1.0} if isinstance(fit, est.PriorFit) else {}
    with mpmath.workdps(20):
        values = [*fit.cumulants(AT, 3, **noise).ravel(), *fit.log_density(AT, **noise)]
        return [str(value) for value in values]


if __name__ == "__main__":
    folder, recorded = Path(__file__).parent, {}
    for name, protocol, fit in fits():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(fit, protocol))
        recorded[name] = {"class": type(fit).__name__, "method": type(fit.method).__name__, "answers": answers(fit)}
    (folder / "answers.json").write_text(json.dumps(recorded, indent=1) + "\n")
