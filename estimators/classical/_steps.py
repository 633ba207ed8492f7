"""The search for a difference step, which assumes nothing about a parameter's units."""

import math
from collections.abc import Callable

import numpy as np

from ..arguments import Floats

SMALLEST, LARGEST = 1e-300, 1e150


def first_steps(start: Floats) -> Floats:
    """Return a guess for each parameter's search to begin from."""
    return 1e-3 * np.where(start == 0, 1, np.abs(start))


def suitable_step(excess: Callable[[float], float], step: float) -> float:
    """Return a step whose `excess` is near 1, or else the longest that falls short.

    `excess` grows with the step, roughly in proportion. It is 0 if the step changes nothing, and inf or NaN if the
    step leaves the function's domain.
    """
    short, long, leap = 0.0, math.inf, 4.0
    for attempt in range(60):
        ratio = excess(step)
        if 0.4 < ratio < 2.5:
            return step
        short, long = (step, long) if ratio < 1 else (short, step)
        if long < 2 * short or short >= LARGEST or long <= SMALLEST:
            break
        if attempt < 3 and 0 < ratio < math.inf and short < step / ratio < long:
            step /= ratio
        elif short and long < math.inf:
            step = math.sqrt(short) * math.sqrt(long)
        else:
            step, leap = step * leap if short else step / leap, min(leap * leap, 1e30)
        step = min(max(step, SMALLEST), LARGEST)
    return short or step
