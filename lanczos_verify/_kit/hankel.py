"""The inequalities that the moments of any distribution obey."""

import itertools
import math
from collections.abc import Iterator

from flint import arb, arb_mat


def central_moments(cumulants: list[arb]) -> list[arb]:
    """Return μ_0 … μ_K from κ_1 … κ_K."""
    moments = [arb(1)]
    for n in range(1, len(cumulants) + 1):
        terms = (math.comb(n - 1, k - 1) * cumulants[k - 1] * moments[n - k] for k in range(2, n + 1))
        moments.append(sum(terms, arb(0)))
    return moments


def principal_minors(moments: list[arb]) -> Iterator[tuple[tuple[int, ...], arb]]:
    """Yield the minors that need the fewest moments first. The leading ones alone miss a fault where κ_2 = 0."""
    for last in range(1, len(moments) // 2 + 1):
        for count in range(last - 1, -1, -1):
            for middle in itertools.combinations(range(1, last), count):
                # As μ_0 = 1, the minors that include row 0 decide the rest.
                rows = (0, *middle, last)
                yield rows, arb_mat([[moments[i + j] for j in rows] for i in rows]).det()


def inequality(rows: tuple[int, ...]) -> str:
    if rows == (0, 1):
        return "the variance κ_2 ≥ 0"
    if rows == (0, 1, 2):
        return "the Hankel determinant κ_2 κ_4 + 2 κ_2³ − κ_3² ≥ 0"
    return f"the Hankel determinant det[μ_(i+j)] ≥ 0 of the central moments, with i and j in {rows},"
