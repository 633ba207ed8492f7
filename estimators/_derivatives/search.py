"""The search for the window that gives each point its least error.

1. A window of 64 points gives a Legendre series, which is cut at its noise floor and differentiated.
2. The window counts only if the series also predicts f at probes close to x, and agrees with any narrower window.
3. The rate at which the coefficients decay predicts a better radius, until little is left to gain.
4. If only a tiny window fits, a zoom looks for jumps at many distances. If they are everywhere, they are noise, and
   the search starts again above it.
5. If the error is still poor, windows on each side of x look for a break, or for more room.

Steps 4 and 5 take many times the evaluations of a smooth point. With `rtol`, `ladder` goes first.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from estimators._derivatives.black_box import BlackBox
from estimators._derivatives.window import COUNT, GRID, NODES, READING, Records, read_windows
from estimators._numerics.compiled import compiled
from estimators.arguments import EPSILON, Floats

PROBE_OFFSETS = np.array([0, 7.3e-3, -6.1e-4, 2.9e-5, -3.7e-7, 1.3e-9, -4.3e-13, 1.7e-40])
"""Points off the nodes' grid and ever closer to x. They expose aliasing, and features narrower than the nodes' gaps."""
MOST_WINDOWS = 40
MOST_REFINEMENTS = 6
WORTHWHILE_GAIN = 1.5
LOW_DEGREE = 6
"""A window that needs no more than this is far narrower than the scale on which f varies."""
DOUBT = 10
"""The factor on the error of a point that turns out to lie beside a singularity."""
LEAST_RADIUS = 1e-300
MOST_GROWTH = 2.0**40

SEARCH = np.dtype(
    [
        *((name, np.float64) for name in ("x", "lower", "upper", "noise")),
        ("index", np.int64),  # The row of x among the probes.
        *((name, np.float64) for name in ("centre", "radius")),  # The current window.
        *((name, np.float64) for name in ("first", "least")),  # The radii at which to start and to give up.
        ("failures", np.int64),
        ("refinements", np.int64),
        ("ceiling", np.float64),  # The narrowest radius known to be too wide.
        ("widest", np.float64),  # The widest radius known to resolve f,
        ("degree", np.int64),  # and the degree that it needed.
        ("defined", np.bool_),  # Whether f was finite throughout the last window.
        # The best reading so far.
        *((name, np.float64) for name in ("value", "error", "nearby", "size", "best_radius")),
        ("noisy", np.bool_),
    ],
    align=True,
)


def first_radius(x: Floats, scale: float) -> Floats:
    """Return `scale`, or more where x is so large that a function of it is likely to vary slowly."""
    return np.maximum(scale, np.abs(x) / 256)


@dataclass(frozen=True)
class Points:
    """Where a derivative is wanted, with the values of f at the probes around each point."""

    f: BlackBox
    x: Floats
    scale: Floats
    probes: Floats
    probed: Floats
    rtol: float
    """The relative error at which a search stops early."""

    @classmethod
    def probe(cls, f: BlackBox, x: Floats, scale: float, rtol: float, lower: float, upper: float) -> "Points":
        scales = np.minimum(first_radius(x, scale), upper / 2 - lower / 2)
        probes = np.clip(x[:, None] + scales[:, None] * PROBE_OFFSETS, lower, upper)
        probed = f(probes)
        # Beside a removable singularity, such as that of sin(x) / x, the values are mostly cancellation.
        probes[~np.isfinite(probed[:, 0])] = np.nan
        return cls(f, x, scales, probes, probed, rtol)

    def search(self, index: Any, order: int, lower: Any, upper: Any, noise: Any) -> Records:
        """Return a finished SEARCH for each indexed point. Its error is inf if no window resolves f."""
        searches = np.zeros(len(index), SEARCH)
        _start(searches, index, self.x, self.scale, self.f.epsilon)
        searches["lower"], searches["upper"], searches["noise"] = lower, upper, noise
        active = np.arange(len(index))
        for _ in range(MOST_WINDOWS):
            if not active.size:
                break
            active = active[: _advance(searches, active, self.read(searches, active, order), order, self.rtol)]
        return searches

    def read(self, searches: Records, active: Any, order: int) -> Records:
        """Sample f in the current window of each active search, and return the readings."""
        nodes, readings = np.empty((active.size, COUNT)), np.zeros(active.size, READING)
        _place(searches, active, nodes)
        values = self.f(nodes)
        read_windows(values, searches, active, self.probes, self.probed, order, self.f.epsilon, readings)
        return readings


@compiled
def _start(searches: Records, index: Any, x: Floats, scale: Floats, epsilon: float) -> None:
    for row in range(len(index)):
        search = searches[row]
        search.index, search.x, search.first = index[row], x[index[row]], scale[index[row]]
        search.least = max(abs(search.x) * max(4 * EPSILON / GRID, 32 * epsilon), LEAST_RADIUS)
        search.radius = search.first
        search.value, search.error, search.ceiling = math.nan, math.inf, math.inf


@compiled
def _place(searches: Records, active: Any, nodes: Floats) -> None:
    """Fill in the nodes of each window, shifted into the domain, on a binary grid that makes them exact."""
    for row in range(len(active)):
        search = searches[active[row]]
        mantissa, exponent = math.frexp(min(search.radius, search.upper / 2 - search.lower / 2))
        eighth = math.ldexp(0.125, exponent)
        radius, grid = np.floor(8 * mantissa) * eighth, eighth * GRID
        lower, upper = search.lower, search.upper
        centre = np.rint(min(max(search.x, lower + radius), upper - radius) / grid) * grid
        search.centre, search.radius = centre, radius
        for j in range(COUNT):
            nodes[row, j] = min(max(centre + radius * NODES[j], lower), upper)


@compiled
def _advance(searches: Records, active: Any, readings: Records, order: int, rtol: float) -> int:
    """Take in the readings, move the searches that go on to the front of `active`, and return their number."""
    count = 0
    for row in range(len(active)):
        search, reading = searches[active[row]], readings[row]
        search.defined = reading.defined
        accepted = reading.resolved and _weigh(search, reading, order)
        radius = _after_success(search, reading) if accepted else _after_failure(search, reading, order)
        # A window that is far narrower than f needs may lie on one tread of a staircase.
        enough = search.degree > LOW_DEGREE and DOUBT * search.error < rtol * abs(search.value)
        if radius > 0 and not enough:
            search.radius, active[count] = radius, active[row]
            count += 1
    return count


@compiled
def _weigh(search: Any, reading: Any, order: int) -> bool:
    """Keep the better of the reading and the best so far. Return False for a wide window that contradicts it."""
    wider, gap = search.radius > search.best_radius, abs(reading.value - search.value)
    error, better = reading.error, reading.error < search.error or search.widest == 0
    if gap > 2 * (reading.error + search.error):
        if wider:
            return False
        error, better = gap + reading.error, True
    # A very wide window that shows only a polynomial is no evidence that nothing smaller lies under the rounding.
    if wider and search.radius > search.first and reading.degree < order:
        better = False
    if better:
        search.value, search.error, search.best_radius = reading.value, error, search.radius
        search.nearby, search.size, search.noisy = reading.nearby, reading.size, reading.noisy
    if search.radius > search.widest:
        search.widest, search.degree = search.radius, reading.degree
    return True


@compiled
def _after_success(search: Any, reading: Any) -> float:
    """Return the next radius, or 0 to stop."""
    if (
        search.radius == search.widest
        and reading.degree <= LOW_DEGREE
        and 4 * search.radius < search.ceiling < math.inf
    ):
        return _between(search.radius, search.ceiling)  # The descent overshot.
    search.refinements += 1
    if search.refinements > MOST_REFINEMENTS or not reading.gain > WORTHWHILE_GAIN:
        return 0.0
    radius = search.radius * reading.rescale
    if reading.rescale < 1:
        # Unless this window is the best so far, only the radii between it and the best are worth a look.
        floor = search.least if search.radius == search.best_radius else 1.25 * search.best_radius
        return float(radius) if radius > floor else 0.0
    if radius > search.ceiling / 1.3:
        radius = _between(search.radius, search.ceiling)
    radius = min(radius, search.upper / 2 - search.lower / 2, MOST_GROWTH * search.first)
    return float(radius) if radius >= 1.25 * search.widest else 0.0


@compiled
def _after_failure(search: Any, reading: Any, order: int) -> float:
    """Return the next radius, or 0 to stop."""
    if search.radius <= search.widest:
        return 0.0
    search.ceiling = search.radius
    if search.widest > 0:
        ratio = search.ceiling / search.widest
        if ratio < 1.7 or (ratio <= 4 and ratio**order < 16):
            return 0.0
        return _between(search.widest, search.ceiling)
    if search.radius <= search.least:
        return 0.0
    search.failures += 1
    # The descent speeds up, so that it reaches any scale in a few steps.
    radius = search.radius * reading.rescale ** (2 ** max(search.failures - 4, 0))
    if search.failures == 2 and reading.rescale < 0.25:
        # Singularities are most often at 0 or at the edge of the domain.
        for landmark in (0.0, search.lower, search.upper):
            if search.x != landmark:
                radius = min(radius, 0.7 * abs(search.x - landmark))
    return float(max(radius, search.least))


@compiled
def _between(narrow: float, wide: float) -> float:
    return math.sqrt(narrow) * math.sqrt(wide)
