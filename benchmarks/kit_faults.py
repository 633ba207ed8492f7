"""False alarms and missed faults of `check_posterior`, for each family. The argument is the number of seeds.

Every implementation answers the same problems of a seed, so that each is certified once.
"""

import sys
import time

import numpy as np
from kit_styles import CASES
from measure import duration, table

from lanczos_verify._kit.posterior import PosteriorCheck
from lanczos_verify._kit.precision import Precision
from lanczos_verify._kit.search import Mismatch, search


def certified_problems(check, examples, seed):
    problems = []
    search(
        print, check.problems, lambda one: problems.append((one, check.certified(one))), examples=examples, seed=seed
    )
    return problems


def worst_share(check, fn, problems):
    """Return the largest error over its tolerance."""
    shares = [
        abs(check.answer(fn, problem) - values) / (tolerances + check.precision.underflow)
        for problem, (values, tolerances) in problems
    ]
    return max(np.nan_to_num(share, nan=np.inf).max() for share in shares)


def is_caught(check, fn, problems):
    try:
        for problem, _ in problems:
            check.judge(fn, problem)
    except Mismatch as mismatch:
        assert "certified value" in str(mismatch), f"the planted fault does not run: {mismatch}"
        return True
    return False


def row(case, dtype, seeds):
    check = PosteriorCheck(case.prior, case.expressions, Precision.of(dtype), case.vectorized, {})
    shares, missed, times = [], [], []
    for seed in range(seeds):
        start = time.process_time()
        problems = certified_problems(check, case.examples, seed)
        times.append(time.process_time() - start)
        shares += [worst_share(check, fn, problems) for fn in case.careful.values()]
        missed += [name for name, fn in case.faulty.items() if not is_caught(check, fn, problems)]
    planted = seeds * len(case.faulty)
    caught = f"{planted - len(missed)} of {planted}" + "".join(f", not {name}" for name in sorted(set(missed)))
    alarms = f"{sum(share > 1 for share in shares)} of {len(shares)}"
    return case.name, dtype, case.examples, alarms, f"{max(shares):.2f}", caught, duration(np.median(times))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1
    table(
        [
            "prior",
            "dtype",
            "problems a seed",
            "false alarms",
            "worst error over tolerance",
            "faults caught",
            "CPU time to certify them",
        ],
        (row(case, dtype, count) for dtype in ("float64", "float32") for case in CASES),
    )
