"""`study` and its command: the split of the error, the rate, seeding, streaming and bad input."""

import json
import math
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from click.testing import CliRunner

import estimators as est
import lanczos_verify as lv
from lanczos_verify import priors
from lanczos_verify._cli import cli
from lanczos_verify._study import simulate
from lanczos_verify._study.curves import Reference
from lanczos_verify._study.rate import fit_rate

TWO_POINTS = priors.Discrete([-1, 2], [2, 1])
SMALL = {"sizes": [100, 1000], "replicates": 3, "orders": [1, 3]}


@pytest.mark.parametrize("prior", [TWO_POINTS, priors.Discrete([-15, 16]), priors.Laplace(0, 1)], ids=str)
def test_interpolated_curves_match_the_certified_values(prior):
    points, orders = np.array([-1.0, 0.37, 1.0]), (1, 2, 3, 4)
    targets = Reference(prior, 0.7, est.Lanczos(0.3, 0.6), orders, (-1, 1), 10).targets(10, points)
    truth = [[float(ball.mid) for ball in lv.certified_cumulants(prior, y, 0.7, digits=12)] for y in points]
    smoothed = [float(ball.mid) for ball in lv.certified_lanczos(prior, 0.37, 0.7, step=0.6, digits=12)]
    assert pytest.approx(np.array(truth), rel=1e-8, abs=1e-9) == targets.truth.T
    assert targets.smoothed[:, 1] == pytest.approx(smoothed, rel=1e-7, abs=1e-9)


def test_biases_for_a_normal_prior_have_their_closed_form():
    rows = lv.study(priors.Normal(0, 3), 2, est.Lanczos(1.5, 1), sizes=[100], replicates=2, window=(-1, 4)).rows
    slope_bias = 4 / 13 - 4 / (13 + 1.5**2)
    assert [row.kernel_bias for row in rows] == pytest.approx([4 * slope_bias, 4 * slope_bias, 0, 0], abs=1e-9)
    assert [row.lanczos_bias for row in rows] == pytest.approx([0] * 4, abs=1e-9)


@pytest.mark.parametrize("method", [est.Kde(1.0), est.Lanczos(1.0, 1.2)], ids=repr)
def test_at_fixed_tuning_only_the_sampling_error_falls_and_as_root_n(method):
    result = lv.study(TWO_POINTS, 1.5, method, sizes=[1e3, 1e5], replicates=24, window=(-2, 2))
    for order in result.orders:
        small, large = result.rows_of(order)
        assert small.kernel_bias == large.kernel_bias > 3 * large.sampling_error
        assert 6 < small.sampling_error / large.sampling_error < 16
        assert (large.lanczos_bias > 0) == isinstance(method, est.Lanczos)
        parts = large.kernel_bias, large.lanczos_bias, large.sampling_error
        assert 2 * max(parts) - sum(parts) <= large.error <= sum(parts)


def test_a_method_that_fits_a_prior_has_a_rate_but_no_split():
    result = lv.study(priors.Normal(0, 1), method=est.NormalPrior(), orders=[2], sizes=[1e3, 1e4, 1e5], level=0.999)
    assert result.rates[2].lower < -0.5 < result.rates[2].upper < 0
    assert all(math.isnan(row.kernel_bias) and math.isnan(row.sampling_error) for row in result.rows)


def test_everything_scales_with_the_units():
    unit, scaled = (lv.study(priors.Laplace(0, sigma), sigma, **SMALL) for sigma in (1, 2.0**-20))
    for one, other in zip(unit.rows, scaled.rows, strict=True):
        for name in ("error", "kernel_bias", "lanczos_bias", "sampling_error", "bound"):
            assert getattr(other, name) * 2.0 ** (20 * one.order) == pytest.approx(getattr(one, name), rel=1e-6)


def test_a_large_offset_changes_nothing():
    near, far = (lv.study(priors.Laplace(at, 1), window=(at - 1, at + 1), **SMALL) for at in (0, 10**9))
    for one, other in zip(near.rows, far.rows, strict=True):
        assert (other.error, other.lanczos_bias) == pytest.approx((one.error, one.lanczos_bias), abs=1e-4)


def test_window_and_bound_are_the_theorems():
    (row,) = lv.study(TWO_POINTS, 2, orders=[3], sizes=[1000], replicates=1).rows
    reach = 2 * math.sqrt(0.1 * math.log(1000)) / 3
    assert row.window == pytest.approx((-reach / 2, reach / 2))
    assert row.bound == pytest.approx(2**2 * reach * 1000**-0.01)


def test_the_interval_covers_the_true_slope_as_often_as_it_says():
    sizes = np.array([1e3, 1e4, 1e5, 1e6])
    errors = np.abs(np.random.default_rng(0).standard_normal((2000, 4, 16))) * sizes[:, None] ** -0.3
    rates = [fit_rate(sizes, run, 0.95) for run in errors]
    assert np.mean([rate.lower < -0.3 < rate.upper for rate in rates]) == pytest.approx(0.95, abs=0.015)


def test_results_depend_on_the_seed_but_not_on_the_workers():
    options = SMALL | {"sizes": [100, simulate.SHARD + 5], "replicates": 2}
    expected = lv.study(TWO_POINTS, **options).rows
    for executor in (ThreadPoolExecutor(1), ThreadPoolExecutor(5), ProcessPoolExecutor(2, get_context("spawn"))):
        with executor:
            assert lv.study(TWO_POINTS, executor=executor, **options).rows == expected
    assert lv.study(TWO_POINTS, seed=1, **options | {"sizes": [100]}).rows[0].error != expected[0].error


def test_more_sizes_or_replicates_leave_the_others_alone():
    few = lv.study(TWO_POINTS, **SMALL).errors
    more = lv.study(TWO_POINTS, **SMALL | {"sizes": [100, 300, 1000], "replicates": 40}).errors
    assert np.array_equal(more[:, ::2, :3], few)
    assert len(np.unique(more)) == more.size


def test_memory_does_not_follow_n(monkeypatch):
    monkeypatch.setattr(simulate, "BATCH", 1 << 14)
    monkeypatch.setattr(simulate, "SHARD", 1 << 16)
    size = 4_000_001

    def run(size):
        with ThreadPoolExecutor(1) as executor:
            options = {"orders": [1], "sizes": [size], "replicates": 1, "window": (-1, 1), "executor": executor}
            return lv.study(priors.Normal(0, 1), method=est.Kde(2.0), **options)

    run(1 << 17)  # Loads the compiled loops.
    tracemalloc.start()
    result = run(size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.example.count == size
    assert peak < 8 * size / 2


def test_each_shard_has_draws_of_its_own(monkeypatch):
    monkeypatch.setattr(simulate, "SHARD", 1)
    result = lv.study(priors.Normal(0, 1), method=est.Kde(1e-4), orders=[1], sizes=[20], replicates=1)
    assert len(np.unique(result.example.sample().y)) == 20


def test_one_size_and_one_replicate_claim_no_uncertainty():
    result = lv.study(TWO_POINTS, orders=[1], sizes=[100], replicates=1)
    assert result.to_dict()["rows"][0]["standard_error"] is result.to_dict()["rates"][0]["slope"] is None
    assert "slope" not in str(result)
    assert math.isnan(lv.study(TWO_POINTS, orders=[1], sizes=[100, 200], replicates=1).rates[1].upper)


def test_the_plot_has_errors_above_and_curves_below():
    result = lv.study(TWO_POINTS, **SMALL)
    errors, _, curves, _ = result.plot().axes
    lines = {line.get_label(): list(line.get_ydata()) for line in errors.lines}
    assert lines["kernel bias"] == [row.kernel_bias for row in result.rows_of(1)]
    (window,) = curves.patches
    assert (window.get_x(), window.get_x() + window.get_width()) == pytest.approx(result.rows[-1].window)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"prior": "laplace(0, 1)"}, TypeError, "read text with priors.parse"),
        ({"sigma": 0}, ValueError, "sigma is 0.0; it must be positive"),
        ({"sigma": 1e-90}, ValueError, "κ_4 is too near the limits of float64; change the units"),
        ({"method": "kde"}, TypeError, "method is 'kde'; pass an instance"),
        ({"method": est.Lanczos(digits=30)}, ValueError, "needs the whole sample"),
        ({"sizes": 1000}, TypeError, "sizes is 1000; pass a list"),
        ({"sizes": []}, ValueError, "sizes is empty"),
        ({"sizes": [10, 2.5]}, TypeError, r"sizes\[1\] is 2.5; pass a whole number"),
        ({"sizes": [1e13]}, ValueError, "past the limit of 1,000,000,000,000"),
        ({"orders": [0]}, ValueError, r"orders\[0\] is 0; it must be at least 1"),
        ({"replicates": 0}, ValueError, "replicates is 0"),
        ({"window": (1, -1)}, ValueError, "with lower below upper"),
        ({"window": (0, 1e6)}, ValueError, "sigma wide, past the limit"),
        ({"level": 95}, ValueError, "level is 95; it must be between 0 and 1"),
        ({"executor": 4}, TypeError, "executor is 4; pass a concurrent.futures executor"),
    ],
)
def test_bad_input_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        lv.study(**{"prior": TWO_POINTS} | options)


def test_the_command_gives_the_librarys_result_with_progress_and_a_plot(tmp_path):
    options = "--sigma 2 --method kde --bandwidth 0.5 --orders 1,3 --sizes 100,1e3 --replicates 3 --window -1,2"
    output = ["--workers", "3", "--json", "--plot", str(tmp_path / "s.png")]
    run = CliRunner().invoke(cli, ["study", "laplace(0, 1)", *options.split(), *output])
    expected = lv.study(priors.Laplace(0, 1), 2, est.Kde(0.5), window=(-1, 2), **SMALL)
    assert json.loads(run.stdout) == json.loads(json.dumps(expected.to_dict()))
    assert run.stderr.rstrip().endswith("drew 3 × 100\ndrew 3 × 1,000")
    assert (tmp_path / "s.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_prints_tables():
    run = CliRunner().invoke(cli, ["study", "normal(0, 1)", "--sizes", "100,200", "--quiet"])
    assert run.stdout == f"{lv.study(priors.Normal(0, 1), sizes=[100, 200])}\n"
    assert run.stdout.count("95% interval") == 4
    assert not run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method npmle --step 1", "--method npmle does not use --step"),
        ("--sizes many", "'many' is not a list of numbers"),
        ("--plot study.txt", ".png, .svg or .pdf"),
    ],
)
def test_the_command_refuses_bad_options(arguments, message):
    run = CliRunner().invoke(cli, ["study", "normal(0, 1)", *arguments.split()])
    assert message in run.stderr + str(run.exception)
    assert run.exit_code
