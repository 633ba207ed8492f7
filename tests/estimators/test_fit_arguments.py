import subprocess
import sys

import numpy as np
import pytest

import estimators as est

LONG = np.where(np.arange(700_000) >= 600_001, np.nan, 0.0)


@pytest.mark.parametrize("method", [None, est.Kde(), est.Lanczos(), est.Lanczos(digits=10)])
@pytest.mark.parametrize(
    ("y", "sigma", "message"),
    [
        ([0, np.nan, np.inf], 1, r"y\[1\] is nan"),
        ([0, 1, -np.inf], [1, 1, 1], r"y\[2\] is -inf"),
        (LONG, 1, r"y\[600001\] is nan"),
        ([0, None], 1, r"y\[1\] is None"),
        ([], 1, "y is empty"),
        ([[0, 1], [2, 3]], 1, r"shape \(2, 2\)"),
        ([0, 1], -1, "sigma is -1.0"),
        ([0, 1], 0, "sigma is 0.0"),
        ([0, 1], 1e-200, "change units"),
        ([0, 1], [1, -2], r"sigma\[1\] is -2.0"),
        ([0, 1], [1, 1, 1], r"2 values but sigma has shape \(3,\)"),
    ],
)
def test_bad_data_is_named(y, sigma, method, message):
    with pytest.raises(ValueError, match=message):
        est.fit(y, sigma, method)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: est.fit([0, 1]), TypeError, "sigma is missing"),
        (lambda: est.fit([0, 1], 1, est.Kde), TypeError, "pass an instance"),
        (lambda: est.fit(["0", "1"], 1), TypeError, "pass real numbers"),
        (lambda: est.fit([0, 1], [0, np.inf]), ValueError, "every sigma is 0 or inf"),
        (lambda: est.fit([0, 1], [1, 2], est.Lanczos()), ValueError, "Lanczos assumes one sigma.*from 1 to 2"),
        (lambda: est.Kde(bandwidth=-1), ValueError, "bandwidth is -1.0"),
        (lambda: est.Kde(bandwidth=1e-200), ValueError, "change units"),
        (lambda: est.Lanczos(step=0), ValueError, "step is 0.0"),
        (lambda: est.fit([0], 1, est.Lanczos(1, 1e308)).cumulants(0), ValueError, "the step is 1e.308, past the limit"),
        (lambda: est.Lanczos(digits=10**6), ValueError, "past the limit"),
        (lambda: est.fit([0], 1, est.Kde()).cumulants(0, order=0), ValueError, "at least 1"),
        (lambda: est.fit([0], 1, est.Kde()).cumulants(0, order=17), ValueError, "past the limit of 16"),
        (lambda: est.fit([0], 1, est.Kde()).cumulants(0, order=2.0), TypeError, "whole number"),
        (lambda: est.fit([0], 1, est.Kde()).cumulants([0, np.nan]), ValueError, r"at\[1\] is nan"),
        (lambda: est.fit([0], 1, est.Kde(0.1)).cumulants(1e307), ValueError, "overflows float64"),
        (lambda: est.fit([0], 1, est.Kde()).cumulants(0, sigma=2), TypeError, "Kde fits no prior"),
        (lambda: est.fit([0], 1, est.Lanczos(digits=9)).cumulants(0, sigma=2), TypeError, "fits no prior"),
        (lambda: est.fit([0], 1, est.Lanczos()).interval(0), TypeError, "offers no interval"),
        (lambda: est.fit([0], 1, est.Lanczos()).band(0), TypeError, "offers no band"),
        (lambda: est.fit([0], 1, est.Kde()).tail_probability(0), TypeError, "offers no tail probability"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_equal_standard_errors_count_as_one_sigma():
    assert est.fit([0, 1], [2, 2], est.Kde()).sigma == 2


def test_fitting_loads_neither_the_judge_nor_the_plots():
    script = (
        "import sys, estimators; assert 'numba' not in sys.modules; estimators.fit([0, 1, 5], 1).cumulants(0);"
        "print({'sympy', 'matplotlib', 'lanczos_verify'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
