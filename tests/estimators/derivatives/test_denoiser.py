import numpy as np
import pytest
from scipy.special import log_ndtr, softmax

import estimators as est
import lanczos_verify as lv
from lanczos_verify import priors

SIGMA = 0.75
ATOMS, WEIGHTS = [-2.0, 0.0, 1.5], [0.25, 0.625, 0.125]


def discrete_mean(y):
    atoms, weights = np.array([ATOMS, WEIGHTS], y.dtype)
    return softmax(np.log(weights) - (y[:, None] - atoms) ** 2 / (2 * SIGMA**2), axis=1) @ atoms


def laplace_mean(y):
    right, left = (-side * y + log_ndtr(side * y / SIGMA - SIGMA) for side in (1, -1))
    return y - SIGMA**2 * np.tanh((right - left) / 2)


def certified(prior, at, sigma, order):
    return np.array([[float(ball.mid) for ball in lv.certified_cumulants(prior, y, sigma, order, 20)] for y in at]).T


@pytest.mark.parametrize(("precision", "accuracy"), [(np.float64, 1e-9), (np.float32, 1e-2)])
@pytest.mark.parametrize(
    ("m", "prior"), [(discrete_mean, priors.Discrete(ATOMS, WEIGHTS)), (laplace_mean, priors.Laplace(0, 1))]
)
def test_it_matches_the_certified_references(m, prior, precision, accuracy):
    at = np.linspace(-6, 6, 25)
    result, truth = (
        est.denoiser_cumulants(lambda y: m(y.astype(precision)), at, SIGMA, 6),
        certified(prior, at, SIGMA, 6),
    )
    assert (np.abs(result.value - truth) <= result.error).all()
    assert np.abs(result.value - truth)[:4].max() < accuracy


def test_a_score_gives_the_same_cumulants():
    at = np.linspace(-3, 3, 8)
    result = est.denoiser_cumulants(lambda y: (laplace_mean(y) - y) / SIGMA**2, at, SIGMA, score=True)
    assert (np.abs(result.value - certified(priors.Laplace(0, 1), at, SIGMA, 4)) <= result.error).all()
    assert result.error.max() < 1e-9


@pytest.mark.parametrize("unit", [1e-30, 1e-8, 1e8, 1e30])
def test_cumulants_scale_with_the_units(unit):
    result = est.denoiser_cumulants(lambda y: unit * np.tanh(y / unit), 0.4 * unit, unit)
    truth = certified(priors.Discrete([-1, 1], [0.5, 0.5]), [0.4], 1, 4)[:, 0]
    assert result.value == pytest.approx(truth * unit ** np.arange(1, 5), rel=1e-10, abs=0)


class Mixture:
    """Three Gaussians in 100 dimensions. Along any direction the posterior is a mixture of three on the line."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.means, self.variance, self.batches = rng.normal(0, 0.12, (3, 100)), 0.25, []
        self.signals, self.direction = rng.normal(0, 0.9, (2, 100)), 0.7 * (self.means[0] - self.means[1])

    def components(self, batch):
        total, offsets = self.variance + SIGMA**2, batch[:, None] - self.means.astype(batch.dtype)
        return softmax(-(offsets**2).sum(axis=2) / (2 * total), axis=1), batch[:, None] - offsets * (SIGMA**2 / total)

    def __call__(self, batch):
        self.batches.append(len(batch))
        return np.einsum("bk,bkd->bd", *self.components(batch))

    def truth(self):
        spread = self.direction @ self.direction * self.variance * SIGMA**2 / (self.variance + SIGMA**2)
        columns = []
        for weights, centres in zip(*self.components(self.signals), strict=True):
            atoms = centres @ self.direction
            second, third, fourth = (weights @ (atoms - weights @ atoms) ** k for k in (2, 3, 4))
            columns.append([weights @ atoms, second + spread, third, fourth - 3 * second**2])
        return np.transpose(columns)


@pytest.mark.parametrize(("precision", "accuracy"), [(np.float64, 1e-10), (np.float32, 3e-3)])
@pytest.mark.parametrize("score", [False, True])
def test_a_gaussian_mixture_in_100_dimensions(precision, accuracy, score):
    model = Mixture()

    def m(batch):
        batch = batch.astype(precision)
        return (model(batch) - batch) / SIGMA**2 if score else model(batch)

    result = est.denoiser_cumulants(m, model.signals, SIGMA, direction=model.direction, score=score, batch_size=32)
    assert (np.abs(result.value - model.truth()) <= result.error).all()
    assert result.error.max() < accuracy
    assert max(model.batches) == 32 and sum(model.batches) < 2 * 700


def test_signals_may_be_images():
    images, pixel = np.random.default_rng(0).normal(size=(3, 2, 4, 5)), np.zeros((4, 5))
    pixel[1, 2] = 1
    result = est.denoiser_cumulants(np.tanh, images, 1.0, direction=pixel)
    assert result.value == pytest.approx(est.denoiser_cumulants(np.tanh, images[..., 1, 2], 1.0).value, abs=1e-11)


def test_a_threshold_has_a_mean_but_no_variance_at_its_corner():
    result = est.denoiser_cumulants(lambda y: y * (abs(y) > 1), [1.0, 2.0], 1.0, 2)
    assert result.value == pytest.approx(np.array([[0, 2], [np.nan, 1]]), nan_ok=True)
    assert result.status[1].tolist() == [est.Status.NOT_SMOOTH, est.Status.OK]


def test_shapes():
    assert est.denoiser_cumulants(np.tanh, np.zeros((2, 700)), 1.0, 3).status.shape == (3, 2, 700)
    assert est.denoiser_cumulants(np.tanh, [], 1.0).value.shape == (4, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sigma": 0}, "sigma is 0.0"),
        ({"order": 0}, "at least 1"),
        ({"y": [np.inf, 0]}, r"y\[0\] is inf"),
        ({"direction": [1, 0, 0]}, r"direction has shape \(3,\) and y has shape \(2,\)"),
        ({"direction": [0, 0]}, "points nowhere"),
        ({"direction": [1, 0], "m": lambda batch: batch[0]}, "must denoise each signal"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        est.denoiser_cumulants(**{"m": np.tanh, "y": [0.0, 1.0], "sigma": 1.0, **changes})


@pytest.mark.parametrize("score", [False, True])
def test_rtol_is_relative_to_each_cumulant(score):
    at, sizes = np.linspace(-5.9, 6, 12), []

    def m(y):
        sizes.append(y.size)
        return (discrete_mean(y) - y) / SIGMA**2 if score else discrete_mean(y)

    result = est.denoiser_cumulants(m, at, SIGMA, 3, score=score, rtol=1e-4)
    assert (np.abs(result.value - certified(priors.Discrete(ATOMS, WEIGHTS), at, SIGMA, 3)) <= result.error).all()
    assert (result.error <= 1.001e-4 * np.abs(result.value)).all()
    assert sum(sizes) < 30 * at.size


def test_with_rtol_a_networks_variance_takes_a_few_evaluations_in_shared_batches():
    model = Mixture()
    result = est.denoiser_cumulants(
        lambda batch: model(batch.astype(np.float32)), model.signals, SIGMA, 2, direction=model.direction, rtol=1e-3
    )
    assert (np.abs(result.value - model.truth()[:2]) <= result.error).all()
    assert sum(model.batches) <= 2 * 10 and len(model.batches) <= 3


@pytest.mark.parametrize("direction", [None, [1.0, 0.0]])
def test_a_networks_own_error_reaches_the_user(direction):
    class Tracked:
        def __array__(self, *options, **keywords):
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")

    def network(y):
        np.asarray(y)[:, None]
        return Tracked()

    with pytest.raises(RuntimeError, match="requires grad"):
        est.denoiser_cumulants(network, [0.0, 1.0], 1.0, direction=direction)


def test_a_direction_in_which_the_prior_does_not_vary():
    axis, across = np.array([0.6, 0.8]), [0.8, -0.6]
    signals = np.random.default_rng(0).normal(size=(6, 2))
    result = est.denoiser_cumulants(lambda b: np.tanh(b @ axis)[:, None] * axis, signals, 1.0, direction=across)
    assert (np.abs(result.value) <= result.error).all() and result.error.max() < 1e-9
