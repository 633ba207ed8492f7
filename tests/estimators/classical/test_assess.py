import numpy as np
import pytest
from numpy.testing import assert_allclose

from estimators import classical


def simulate(rng):
    return [1, 2], rng.normal([1, 2], [1, 3])


def test_moments_and_standard_errors_of_a_gaussian_error():
    result = classical.assess(lambda y: y + np.array([1, 0]), simulate, information=np.diag([1, 1 / 9]), trials=4000)
    expected = {
        "bias": ([1, 0], [1, 3]),
        "cov": ([[1, 0], [0, 9]], [[2**0.5, 3], [3, 9 * 2**0.5]]),
        "mse": (11, (6 + 162) ** 0.5),
        "efficiency": ([0.5, 1], [6**0.5 / 4, 2**0.5]),
    }
    for name, (value, sd) in expected.items():
        error = getattr(result, f"{name}_se")
        assert np.all(np.abs(getattr(result, name) - np.array(value)) < 4 * error)
        # Estimated from fourth moments, a standard error is itself uncertain by 3% here.
        assert_allclose(error, np.array(sd) / 4000**0.5, rtol=0.12)
    assert result.mse == pytest.approx(np.trace(result.cov) * 3999 / 4000 + result.bias @ result.bias)
    assert_allclose(result.bound, np.diag([1, 9]))


def test_the_seed_decides_and_units_do_not():
    def run(unit, seed):
        return classical.assess(lambda y: y, lambda rng: (0, unit * rng.normal()), trials=50, seed=seed)

    assert run(1e100, 1).cov_se == pytest.approx(1e200 * run(1, 1).cov_se)
    assert run(1, 1).mse == run(1, 1).mse != run(1, 2).mse


def test_failed_trials_and_bad_arguments_are_errors():
    with pytest.raises(ValueError, match=r"(?s)the estimate\[1\] is nan.*trial \d+"):
        classical.assess(lambda y: np.where(y > 0, y, np.nan), simulate)
    with pytest.raises(ValueError, match="has 1 entries and the truth has 2"):
        classical.assess(np.sum, simulate)
    with pytest.raises(TypeError, match=r"the pair \(truth, data\)"):
        classical.assess(np.mean, lambda rng: rng.normal(size=2))
    with pytest.raises(ValueError, match="information is singular"):
        classical.assess(lambda y: y, simulate, information=np.ones((2, 2)))
    with pytest.raises(ValueError, match="past the limit"):
        classical.assess(lambda y: y, simulate, trials=10**9)
