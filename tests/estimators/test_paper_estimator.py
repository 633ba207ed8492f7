"""Kde and Lanczos: the tuned path against mpmath, and mpmath against the certified and symbolic references."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import estimators as est
import lanczos_verify as lv
from estimators._numerics.lanes import LANES
from estimators._paper import equations
from estimators._paper.tuned import cells
from estimators._summary.bins import Bins
from estimators._summary.summary import KEPT_ROWS

pytestmark = pytest.mark.filterwarnings("ignore::estimators.ModelWarning")

METHODS = [est.Kde, est.Lanczos]
Z = np.random.default_rng(0).standard_normal(2000)


def assert_agree(found, expected, sigma=1.0, tolerance=1e-8):
    expected = np.asarray(expected, float)
    units = sigma ** np.arange(1.0, len(expected) + 1).reshape(-1, *[1] * (expected.ndim - 1))
    assert found.shape == expected.shape
    assert (np.abs(found - expected) / np.maximum(units, np.abs(expected))).max() <= tolerance


def binned(y):
    """Repeating a sample leaves its density estimate alone, and makes it too long to be kept whole."""
    return np.tile(y, KEPT_ROWS // len(y) + 1)


def direct_kde(y, bandwidth, at):
    """Return κ̂_1 to κ̂_4 at sigma = 1, by sums over every observation."""
    rows = []
    for point in at:
        nearest = y[np.abs(y - point).argmin()]
        apart = (y - nearest) / bandwidth
        weights = np.exp(-apart * ((y - point) + (nearest - point)) / (2 * bandwidth))
        mean = np.average(apart, weights=weights)
        m2, m3, m4 = (np.average((apart - mean) ** k, weights=weights) / bandwidth**k for k in (2, 3, 4))
        shift = (nearest - point) / bandwidth**2 + mean / bandwidth
        rows.append([point + shift, 1 + m2 - bandwidth**-2, m3, m4 - 3 * m2**2])
    return np.transpose(rows)


@st.composite
def problems(draw):
    sigma = draw(lv.strategies.noise_levels(decades=8))
    offset = draw(st.sampled_from([0, 1e3, -1e8]))
    spread = draw(st.lists(st.floats(-4, 4), min_size=1, max_size=5)) + draw(st.sampled_from([[], [12], [-300]]))
    bandwidth, step = draw(st.floats(0.15, 2)), draw(st.sampled_from([1e-6, 0.02, 0.3, 0.9, 3]))
    in_gap = (spread[-1] + min(spread[:-1] or [0], key=lambda x: abs(x - spread[-1]))) / 2 + 0.37 * step + 1e-3
    at = draw(st.floats(-6, 6) | st.sampled_from([in_gap, 40, -1e5]))
    return sigma * (offset + np.array(spread)), sigma, sigma * bandwidth, sigma * step, sigma * (offset + at)


@given(problems())
def test_tuned_path_agrees_with_mpmath(problem):
    y, sigma, bandwidth, step, at = problem
    expected = est.fit(y, sigma, est.Lanczos(bandwidth, step, digits=10)).cumulants(at)
    for sample in (y, binned(y)):
        assert_agree(est.fit(sample, sigma, est.Lanczos(bandwidth, step)).cumulants(at), expected, sigma)


@given(st.lists(st.integers(-24, 24), min_size=1, max_size=4, unique=True), st.integers(-40, 40))
def test_kde_at_bandwidth_sigma_is_the_exact_posterior_under_the_sample(eighths, at):
    prior = lv.priors.Discrete([Fraction(k, 8) for k in eighths], [Fraction(1, len(eighths))] * len(eighths))
    exact = [sp.N(value, 30) for value in lv.exact_cumulants(prior, Fraction(at, 8), 2, order=4)]
    assert_agree(est.fit(np.array(eighths) / 8, 2, est.Kde(2)).cumulants(at / 8), exact, 2, tolerance=1e-13)


@pytest.mark.parametrize("at", [Fraction(1, 3), Fraction(601, 100)])
def test_mpmath_path_has_the_digits_asked_for(at):
    atoms, sigma, step = [-1, Fraction(1, 10), 12], Fraction(7, 10), Fraction(9, 10)
    found = est.fit(atoms, sigma, est.Lanczos(sigma, step, digits=30)).cumulants(at)
    prior = lv.priors.Discrete(atoms, [Fraction(1, 3)] * 3)
    with mpmath.workdps(50):
        for value, truth in zip(
            found, lv.certified_lanczos(prior, at, sigma, order=4, step=step, digits=35), strict=True
        ):
            assert isinstance(value, mpmath.mpf)
            assert abs(value / truth.mid - 1) < 1e-30


@pytest.mark.parametrize("at", [Fraction(1, 3), 4.75, -40], ids=["in the bulk", "in a gap", "far outside"])
def test_mpmath_path_has_the_digits_of_the_plain_transcription(at):
    y, sigma, bandwidth, step = [*Z[:8].tolist(), float(Z[0]), 8.5], Fraction(7, 10), 0.5, Fraction(9, 10)
    density = partial(equations.kernel_density, sample=y, bandwidth=bandwidth)
    mean = partial(equations.posterior_mean, density=density, sigma=sigma)
    found = est.fit(y, sigma, est.Lanczos(bandwidth, step, digits=20)).cumulants(at)
    for order, value in enumerate(found, start=1):
        plain = equations.cumulant(at, mean, order, sigma, step, digits=25)
        assert abs(plain - value) <= 1e-20 * abs(plain)


def test_one_precise_fit_serves_threads_and_leaves_the_precision_alone():
    def fitted():
        return est.fit(Z[:50], 1, est.Lanczos(digits=15))

    points = [0.3, 0.4, 5, -5]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(partial(fitted().cumulants, order=2), points))
    assert np.array_equal(np.transpose(found), fitted().cumulants(points, order=2))
    assert mpmath.mp.dps == 15


@pytest.mark.parametrize(
    ("y", "sigma", "method"),
    [
        (Z, 0.7, est.Kde()),
        (np.append(binned(Z), 1e9), 1, est.Lanczos(step=0.3)),
        ([Fraction(1, 3), 10**20 + 1, mpmath.mpf(2) / 3, 0.1], Fraction(7, 10), est.Lanczos(Fraction(1, 3), digits=20)),
    ],
    ids=["rows", "bins", "exact numbers"],
)
def test_a_saved_or_pickled_fit_gives_the_same_bits(y, sigma, method, tmp_path):
    fitted, at = est.fit(y, sigma, method), [-3, 0.25]
    fitted.save(tmp_path / "fit.json")
    for again in est.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fitted)):
        assert repr(again) == repr(fitted)
        assert np.array_equal(again.cumulants(at), fitted.cumulants(at))
        assert np.array_equal(again.log_density(at), fitted.log_density(at))


def test_the_step_in_a_huge_gap_is_placed_exactly():
    # In the limit m̂ jumps at the midpoint, and D_h^(1) of a unit jump at t is 3(1 − t²)/(4h).
    y, at, gain = [0.24418169, 1e12], 5e11 + 0.125, 4
    t = float((sum(map(Fraction, y)) / 2 - Fraction(at)) / Fraction(0.2))
    expected = 1 - gain + gain * (y[1] - y[0]) * 3 * (1 - t * t) / (4 * 0.2)
    for digits in (None, 12):
        found = est.fit(y, 1, est.Lanczos(0.5, 0.2, digits=digits)).cumulants(at, order=2)[1]
        assert float(found) == pytest.approx(expected, rel=1e-11)


def test_default_bandwidth_and_steps_follow_theorem_1_in_noise_units():
    y, at = 3 * Z[:10], 0.4
    found = est.fit(y, 3, est.Lanczos()).cumulants(at, order=8)
    assert_agree(found, est.fit(y, 3, est.Lanczos(digits=10)).cumulants(at, order=8), 3)
    for k in range(1, 9):
        spelt_out = est.Lanczos(3 * 10**-0.12, 3 * 10 ** (-0.02 / (k + 1)))
        assert est.fit(y, 3, spelt_out).cumulants(at, order=k)[-1] == pytest.approx(found[k - 1], abs=1e-8 * 3**k)


def test_lanczos_leaves_kde_by_the_derived_error_term():
    step, at = 1e-2, np.array([-0.5, 0.3, 2.0])
    kde = est.fit(Z, 1, est.Kde(0.5)).cumulants(at, order=8)
    series = [
        sum(float(lv.error_coefficient(k, j)) * step ** (2 * j) * kde[k + 2 * j] for j in range(3)) for k in range(4)
    ]
    assert_agree(est.fit(Z, 1, est.Lanczos(0.5, step)).cumulants(at), series, tolerance=1e-9)
    assert np.abs(series - kde[:4]).max() > 1e-6


@pytest.mark.parametrize("tails", ["normal", "cauchy"])
def test_large_samples_agree_with_direct_sums(tails):
    rng = np.random.default_rng(1)
    y = rng.normal(size=100_000) + getattr(rng, f"standard_{tails}")(100_000)
    at = np.concatenate([np.linspace(-9, 9, 19), [40, -1e4, 1e7, y.max() + 3]])
    assert_agree(est.fit(y, 1, est.Kde(0.2)).cumulants(at), direct_kde(y, 0.2, at))


def test_binning_does_not_move_lanczos():
    y, at, method = np.append(2 * Z, [12, 30]), np.linspace(-12, 45, 400), est.Lanczos(0.25, 0.9)
    assert_agree(est.fit(binned(y), 1, method).cumulants(at), est.fit(y, 1, method).cumulants(at))


def test_outside_a_dense_hard_edge_the_documented_bound_holds():
    y, bandwidth = np.random.default_rng(2).uniform(-1, 0, 100_000), 0.125
    fitted, near, far = est.fit(y, 1, est.Kde(bandwidth)), np.linspace(0, 1.25, 11), np.geomspace(1.25, 1e5, 20)
    assert_agree(fitted.cumulants(near), direct_kde(y, bandwidth, near))
    bound = (1 / (512 * bandwidth)) ** np.arange(1, 5)[:, None]
    assert (np.abs(fitted.cumulants(far) - direct_kde(y, bandwidth, far)) <= bound).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("y", [Z, Z.round(), 1e8 + np.append(Z, 9)], ids=["smooth", "lattice", "offset"])
def test_dense_queries_agree_with_single_ones(method, y):
    fitted, at = est.fit(y, 1, method(0.15)), np.median(y) + 3 * np.random.default_rng(3).normal(size=(200, 100))
    assert_agree(fitted.cumulants(at)[:, :20], fitted.cumulants(at[:20]), tolerance=2e-9)
    np.testing.assert_allclose(fitted.log_density(at)[:20], fitted.log_density(at[:20]), rtol=1e-10, atol=1e-10)


@given(st.sampled_from(METHODS), st.sampled_from([-1, 1e-8, 1e8, -3.7]), st.sampled_from([0, 1e8]), st.booleans())
def test_shift_scale_reflection_and_permutation_laws(method, factor, shift, long):
    y, at = np.tile(Z, 10 if long else 1), np.array([-7, -1.25, 0, 2.5, 40])
    y = (y + shift) - shift
    expected = est.fit(y, 1, method()).cumulants(at)
    scaled = est.fit(factor * y[::-1], abs(factor), method()).cumulants(factor * at)
    assert_agree(scaled, expected * factor ** np.arange(1, 5)[:, None], abs(factor))
    expected[0] += shift
    assert_agree(est.fit(y + shift, 1, method()).cumulants(at + shift), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("outlier", [1e4, 1e12])
def test_an_outlier_keeps_its_place_and_leaves_the_bulk_alone(method, outlier):
    y, at = binned(Z + np.resize([-2, 2], len(Z))), np.array([-2, 0, 2.0])
    chosen = method(0.3) if method is est.Kde else method(0.3, 0.9)
    fitted = est.fit(np.append(y, outlier), 1, chosen)
    assert_agree(fitted.cumulants(at), est.fit(y, 1, chosen).cumulants(at))
    assert fitted.cumulants(outlier)[0] == pytest.approx(outlier, rel=1e-15)


@pytest.mark.parametrize("y", [[5.0], [5.0] * 20_000], ids=["one observation", "constant"])
@pytest.mark.parametrize("method", METHODS)
def test_a_single_value_gives_a_straight_line(method, y):
    assert_agree(est.fit(y, 1, method(2)).cumulants(9.0, order=8), [8, 0.75, 0, 0, 0, 0, 0, 0], tolerance=1e-14)


def test_log_density_is_the_direct_sum_far_past_the_data():
    at = [0.3, 40, -1e6]
    expected = est.fit(Z, 1, est.Lanczos(0.3, digits=15)).log_density(at).astype(float)
    np.testing.assert_allclose(est.fit(binned(Z), 1, est.Kde(0.3)).log_density(at), expected, rtol=1e-13)


@pytest.mark.parametrize("method", [est.Kde(0.5), est.Lanczos(0.5), est.Lanczos(0.5, digits=10)])
def test_shapes_and_the_warning_of_a_negative_variance(method):
    fitted = est.fit([0, 1], 1, method)
    with pytest.warns(est.ModelWarning, match="negative variance at 2 of 2 points, the first at y = 7"):
        assert fitted.cumulants([[7], [8]], order=2).shape == (2, 2, 1)
    assert fitted.cumulants([], order=3).shape == (3, 0)
    assert fitted.cumulants(0.5, order=1).shape == (1,)


@pytest.mark.parametrize("spread", [1, 1e-3, 1e-9, 1e-15, 1e-200])
def test_a_cells_nodes_keep_its_first_twenty_moments_however_clustered_it_is(spread):
    y = np.sort(np.append(spread * np.random.default_rng(4).random(500) / 2, [0.7] * 3))
    nodes = cells.cell_nodes(Bins.of_sorted(y, 2.0**-1022), 2.0**-1022, 1.0)[:, :-LANES]
    assert nodes.shape[1] == cells.CELL_NODES
    assert (np.diff(nodes[cells.POSITION]) >= 0).all()
    moments = nodes[cells.WEIGHT] @ np.vander(nodes[cells.POSITION], 20)
    np.testing.assert_allclose(moments, np.vander(y, 20).sum(axis=0), rtol=1e-12)


@pytest.mark.parametrize("step", [0.9, 40])
def test_windows_across_cauchy_tails_agree_with_the_antiderivative(step):
    # m̂ − y is σ² (log f̂)′, so κ̂_1 has a closed form. The long step takes more panels than are set aside at first.
    y, at = np.random.default_rng(5).standard_cauchy(20_000), np.linspace(-400, 400, 201) + 0.01
    ends = [special.logsumexp(-(((at[:, None] + side * step - y) / 0.3) ** 2) / 2, axis=1) for side in (-1, 1)]
    found = est.fit(y, 1, est.Lanczos(0.3, step)).cumulants(at)[:1]
    assert_agree(found, [at + (ends[1] - ends[0]) / (2 * step)], tolerance=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_dense_queries_over_many_decades_agree_with_single_ones(method):
    fitted, at = est.fit(Z, 1, method(0.3)), np.resize([-1, 1], 10_000) * np.geomspace(1e-2, 1e18, 10_000)
    assert_agree(fitted.cumulants(at)[:, ::11], fitted.cumulants(at[::11]), tolerance=2e-9)


@pytest.mark.parametrize("method", METHODS)
def test_values_too_small_to_square_act_as_zeros(method):
    at = [0, 0.3, 5e19]
    assert_agree(est.fit(1e-300 * Z, 1, method(0.3)).cumulants(at), est.fit(0 * Z, 1, method(0.3)).cumulants(at))


def test_the_middle_of_a_gap_too_wide_for_float64_ends_in_a_value_or_a_refusal():
    method, ends = est.Lanczos(0.5, 0.25), [-(2.0**60 + 256), 2.0**60 + 2.0**59 + 512]
    found = est.fit(ends, 1, method).cumulants(sum(ends) / 2, order=2)[1]
    assert found == pytest.approx(4 * (ends[1] - ends[0]) * 3 / (4 * 0.25), rel=1e-11)
    with pytest.raises(ValueError, match="overflows float64"):
        est.fit([0, 1e308], 1, method).cumulants(5e307)
