import numpy as np
import pytest
from scipy.special import softmax

import estimators as est


class Mixture:
    """Gaussians with one variance about several means, whose posterior covariance is known in closed form."""

    def __init__(self, size, spread, sigma, precision=np.float64):
        self.means = np.random.default_rng(0).normal(0, spread * sigma / size**0.5, (5, size))
        self.sigma, self.precision, self.evaluations = sigma, precision, 0

    def components(self, batch):
        offsets = batch[:, None] - self.means.astype(batch.dtype)
        return softmax(-((offsets / self.sigma) ** 2).sum(axis=2) / 4, axis=1), batch[:, None] - offsets / 2

    def __call__(self, batch):
        self.evaluations += len(batch)
        flat = batch.reshape(len(batch), -1).astype(self.precision)
        return np.einsum("bk,bkd->bd", *self.components(flat)).reshape(batch.shape)

    def covariance(self, y):
        (weights,), (centres,) = self.components(y.reshape(1, -1))
        return np.cov(centres.T, aweights=weights, ddof=0) + np.eye(y.size) * self.sigma**2 / 2


@pytest.mark.parametrize(("precision", "accuracy"), [(np.float64, 1e-6), (np.float32, 1e-3)])
@pytest.mark.parametrize(("shape", "sigma"), [((7,), 1.0), ((12, 20), 1e-4), ((100,), 300.0)])
@pytest.mark.parametrize("score", [False, True])
def test_it_matches_the_exact_covariance(precision, accuracy, shape, sigma, score):
    model = Mixture(np.prod(shape), 3, sigma, precision)
    y = model.means.mean(axis=0).reshape(shape)
    m = (lambda batch: (model(batch) - batch.astype(precision)) / sigma**2) if score else model
    found = est.denoiser_components(m, y, sigma, score=score)
    variances, vectors = np.linalg.eigh(model.covariance(y))
    assert found.directions.shape == (3, *shape)
    assert (np.abs(found.variances - variances[:-4:-1]) <= found.errors).all()
    assert found.errors.max() < accuracy * variances[-1]
    assert np.abs(found.directions.reshape(3, -1) @ vectors[:, :-4:-1]) == pytest.approx(np.eye(3), abs=30 * accuracy)
    assert model.evaluations < 250


def test_a_posterior_that_changes_over_a_length_far_below_sigma():
    axis = np.full(64, 1 / 8)
    found = est.denoiser_components(lambda b: 3e3 * np.tanh(3e3 * b @ axis)[:, None] * axis, np.zeros(64), 1.0, 1)
    assert found.variances == pytest.approx([9e6], rel=1e-8)


@pytest.mark.parametrize(
    "spectrum",
    [[0.9] * 3 + [0.8, 0.7], [0.5] * 200, [0.0] * 200, [0.9] + [0.0] * 199, [-0.1, -0.2, -0.3] + [-1.0] * 197],
    ids=["repeated", "isotropic", "constant", "rank one", "negative"],
)
def test_degenerate_spectra(spectrum):
    gains = np.append(spectrum, np.linspace(0.6, 0.1, 200 - len(spectrum)))
    found = est.denoiser_components(lambda batch: batch * gains, np.ones(200), 1.0, rtol=1e-3)
    assert found.variances == pytest.approx(gains[:3], abs=1e-4)
    assert found.directions @ found.directions.T == pytest.approx(np.eye(3), abs=1e-12)


def test_an_asymmetric_jacobian_shows_in_the_errors():
    found = est.denoiser_components(lambda batch: batch @ [[0.5, 0.2], [0, 0.3]], [0.0, 0.0], 1.0, 1)
    assert found.errors[0] >= 0.1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"count": 3}, r"count is 3 and y has shape \(2,\)"),
        ({"y": 1.0}, "pass one signal"),
        ({"rtol": 2}, "no correct digit"),
        ({"m": np.log}, "not finite"),
        ({"m": lambda batch: batch[0]}, "must denoise each signal"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        est.denoiser_components(**{"m": np.tanh, "y": [0.0, 1.0], "sigma": 1.0, "count": 1, **changes})
