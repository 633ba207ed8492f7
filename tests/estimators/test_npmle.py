import numpy as np
import pytest
from scipy import stats

import estimators as est
from estimators._bayes import npmle_search
from estimators._bayes.npmle import ROUNDING_GAP


def simulated(count, spread=1.0, unequal=True):
    rng = np.random.default_rng(4)
    sigma = rng.lognormal(0, 0.6, count) if unequal else np.ones(count)
    return spread * rng.laplace(size=count) + sigma * rng.normal(size=count), sigma


def gap_by_brute_force(fit, y, sigma):
    density = stats.norm.pdf(y[:, None], fit.prior.means, sigma[:, None]) @ fit.prior.weights
    grid = np.arange(y.min(), y.max(), 0.01)
    gradient = [np.mean(np.exp(-(((y - x) / sigma) ** 2) / 2) / (sigma * density)) for x in grid]
    return len(y) * np.log(max(gradient) / np.sqrt(2 * np.pi))


@pytest.mark.parametrize("spread", [1.0, 40.0], ids=["one block", "many blocks"])
@pytest.mark.parametrize("tolerance", [1.0, 1e-6])
def test_the_reported_gap_is_the_real_one(spread, tolerance):
    y, sigma = simulated(250, spread)
    fit = est.fit(y, sigma, est.Npmle(tolerance))
    gap = fit.details["optimality gap"]
    assert gap <= tolerance
    # D″ ≥ −D/σ², so a grid with step 0.01 misses a peak by at most 0.005²/(2σ²) of its height.
    # The reported gap is an upper bound, with a quarter of the tolerance to spare.
    missed = len(y) * (0.005 / sigma.min()) ** 2 / 2
    assert gap - tolerance / 4 - missed <= gap_by_brute_force(fit, y, sigma) <= gap + 1e-10


def test_the_gap_bounds_the_likelihood_left_to_gain():
    y, sigma = simulated(2000, unequal=False)
    rough, fine = (est.fit(y, sigma, est.Npmle(tolerance)) for tolerance in (5.0, 1e-6))
    assert 0 < fine.log_likelihood - rough.log_likelihood <= rough.details["optimality gap"]
    assert fine.log_likelihood > est.fit(y, sigma).log_likelihood


def test_widely_spread_data_converge_without_crowding():
    y, sigma = simulated(30_000, spread=60.0, unequal=False)
    fit = est.fit(y, sigma, est.Npmle())
    assert fit.details["optimality gap"] <= ROUNDING_GAP * len(y)
    assert len(fit.prior) < 2 * np.ptp(y)


def test_a_settled_stretch_is_left_alone(monkeypatch):
    steps, step = [], npmle_search._Search._newton_step
    monkeypatch.setattr(npmle_search._Search, "_newton_step", lambda *given: steps.append(1) or step(*given))
    hard, _ = simulated(300, unequal=False)
    est.fit(np.append(hard, 100.0 * np.arange(1, 3000) ** 1.1), 1.0, est.Npmle())
    # The lone rows fill about 94 blocks, and settle in a few rounds.
    assert len(steps) < 94 * 10


def test_intervals_are_wider_than_the_atoms_suggest():
    rng, held = np.random.default_rng(5), []
    for _ in range(10):
        x = rng.normal(0, 1.4, 1000)
        y = x + rng.normal(size=1000)
        lower, upper = est.fit(y, 1.0, est.Npmle()).interval(y)
        held.append((lower <= x) & (x <= upper))
    assert 0.93 < np.mean(held) < 0.97


def test_the_largest_floats_get_atoms_of_their_own():
    assert est.fit([0, 0, 1e99], 1.0, est.Npmle()).cumulants([0, 1e99], 1).tolist() == [[0, 1e99]]


def test_stopping_short_is_reported(monkeypatch):
    monkeypatch.setattr(npmle_search, "ROUNDS", 5)
    with pytest.warns(est.ModelWarning, match="stopped at an optimality gap of .* above the tolerance of 1e-06"):
        est.fit(*simulated(300), est.Npmle())


def test_refusals():
    with pytest.raises(ValueError, match=r"tolerance is 0\.0; it must be positive"):
        est.Npmle(tolerance=0)
    with pytest.raises(ValueError, match="grid of 100,001 atoms, past the limit of 100,000"):
        est.fit(50.0 * np.arange(100_001), 1.0, est.Npmle())
