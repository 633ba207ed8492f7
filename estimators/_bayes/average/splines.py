"""Families whose log density is a smooth curve. Each is a row of overlapping normals with moving weights.

A row of `logits` below is a curve over the normals, scaled to one prior sd of its coefficient.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from estimators.arguments import Floats

from .candidate import MARGIN, Candidate, settings_of
from .family import Family, Findings, by_weight
from .frame import Frame
from .laws import ATOM, NORMAL
from .likelihood import LOCATION, LOGIT
from .named import CENTRE_SD

OVERLAP = 0.6  # Each normal's sd over the grid's spacing. Less would leave ripples, and more would blur edges.

# Without edges, the grid is even in asinh(x/core), so it widens in the tails.
CORE = 1.5  # In spreads.
TAIL_POWER = 3  # The prior mean, and sd, of the power by which the tail probability falls.
TILT_SD = 2  # Of the difference between the two tails' powers.
MATERN_POWER = 19  # Scales the Matérn-5/2 spectrum to curves whose sd is about 2.
PADDING = 1.3  # The cosine series spans a longer stretch, so that the curve need not be flat at the grid's ends.
NULL_LOGIT_MEAN, NULL_LOGIT_SD = 1, 2  # Against all the normals together.
LEAST_GAIN = 1  # In log weight, for a rougher curve to be worth trying.

# Across decades, the grid is even in asinh(x/core) about the densest rows, and the core is their width.
DENSEST_SHARE = 0.1
LEAST_DECADES_RATIO = 30  # Of the spread to that core. Below it, the other splines resolve the densest rows.
DECADES_STEP = 0.6  # Four normals to a decade.
DECADES_WAVE_SD = 2  # Of the slowest wave. Dividing it by each wave's order makes the curve a random walk.

# With edges, the grid is even in these angles, so it is finest at an edge.
STEP = np.pi / 24
ANGLES = np.arange(STEP / 2, np.pi, STEP)
ORDERS = np.arange(1, 11)[:, None]
WAVES = np.cos(ORDERS * ANGLES)
PLACES = (1 - np.cos(ANGLES)) / 2  # Between two edges, from 0 to 1.
END_POWERS = np.log([PLACES, 1 - PLACES])  # The curves whose coefficients are a beta law's exponents.
WIDTH_MEAN, EDGE_SD = 3.5, 1.5  # In spreads. A uniform law is 4 spreads wide.
EDGE_LEVEL = 0.002  # An edge starts at this quantile of the best one-law fit.
NEAREST_MEAN = 0.05  # A start's mean lies at least this share of the width from either edge.
LEAST_CORE = 0.3  # In sigmas. The noise hides an edge that is nearer than this to the mean.
TIE = 1e-6  # Rounding must not choose the edge of a symmetric outline. The data's longer tail is on the right.
POWER_TAIL = 8  # A law with one edge decays exponentially for this many times its mean, and then as a power.


@dataclass(frozen=True)
class Spline(Family):
    """A Matérn process about a power-law trend. Each roughness, or inverse correlation length, is tried if it pays."""

    roughnesses: tuple[float, ...]
    guides: bool = field(default=True, kw_only=True)

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        for roughness in self.roughnesses:
            smoother = found.of(self.name)
            origin, logits = _curve(found.frame, roughness)
            yield Candidate([NORMAL] * len(origin), origin, {LOGIT: logits})
            mode = found.last(self.name)
            gain = mode.log_weight - smoother[-1].log_weight if smoother else np.inf
            if gain < LEAST_GAIN or mode.log_weight + gain < found.best - MARGIN / 2 or found.too_costly(mode):
                return


@dataclass(frozen=True)
class NullAndSpline(Family):
    roughness: float

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        curve, logits = _curve(found.frame, self.roughness)
        logit, null = np.logaddexp.reduce(curve[:, LOGIT]) + NULL_LOGIT_MEAN, np.eye(1, len(curve) + 1, len(curve))
        guess, _ = found.last("null and normal").settings[:, LOCATION]
        origin, start = (np.vstack([curve, settings_of(logit, place)]) for place in (0.0, guess))
        logits = np.vstack([np.column_stack([logits, np.zeros(len(logits))]), NULL_LOGIT_SD * null])
        freedom = {LOGIT: logits, LOCATION: CENTRE_SD * found.frame.spread * null}
        yield Candidate([NORMAL] * len(curve) + [ATOM], origin, freedom, [start])


class Decades(Family):
    """A density that is nearly even in log |x − centre|, as of sizes from the noise to millions of times it."""

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        order = np.argsort(found.nodes.y)
        y, before = found.nodes.y[order], np.cumsum(found.nodes.weight[order]) - found.nodes.weight[order] / 2
        starts = np.linspace(0, 1 - DENSEST_SHARE, round(4 / DENSEST_SHARE))
        ends = np.interp([starts, starts + DENSEST_SHARE], before / found.frame.count, y)
        lower, upper = ends[:, np.diff(ends, axis=0).argmin()]
        centre, core = (lower + upper) / 2, max(upper - lower, 1.0)
        if found.frame.spread > LEAST_DECADES_RATIO * core:
            first, last = np.arcsinh((y[[0, -1]] - centre) / core)
            grid = np.arange(first, last + DECADES_STEP, DECADES_STEP)
            orders = np.arange(1, len(grid) // 2 + 1)[:, None]
            waves = DECADES_WAVE_SD / orders * np.cos(np.pi * orders * np.linspace(0, 1, len(grid)))
            origin = settings_of(
                0.0, centre + core * np.sinh(grid), np.log(OVERLAP * core * DECADES_STEP * np.cosh(grid))
            )
            yield Candidate([NORMAL] * len(grid), origin, {LOGIT: waves, LOCATION: np.full((1, len(grid)), core)})


def _curve(frame: Frame, roughness: float) -> tuple[Floats, Floats]:
    """Return the origin and the logits of a spline without edges."""
    core = CORE * frame.spread
    lower, upper = math.asinh(frame.lower / core), math.asinh(frame.upper / core)
    # Enough waves to reach where the spectrum has died away, and two more for each decade past 1,000 rows.
    terms = round(6 + 4 * roughness + 2 * max(0, math.log10(frame.count) - 3))
    grid, step = np.linspace(lower, upper, 14 + 3 * terms // 2, retstep=True)  # At least three normals to a period.
    trend, span = np.log(np.cosh(grid)), PADDING * (upper - lower)
    frequencies = np.pi / span * np.arange(1, terms + 1)[:, None]
    amplitudes = np.sqrt(MATERN_POWER / (span * roughness)) * (1 + (frequencies / roughness) ** 2 / 5) ** -1.5
    waves = amplitudes * np.cos(frequencies * (grid - (lower + upper - span) / 2))
    light_tails = trend**2 / (1 + trend / 4)  # Levels off into a power, which far outliers cannot upset.
    origin = settings_of(-TAIL_POWER * trend, core * np.sinh(grid), np.log(OVERLAP * core * step) + trend)
    return origin, np.vstack([TILT_SD * grid, TAIL_POWER * trend, TAIL_POWER * light_tails, waves])


class _Outline(NamedTuple):
    lower: float
    upper: float
    mean: float
    variance: float


@lru_cache(1)
def _outline(found: Findings) -> _Outline:
    """Describe the best fit of a single law, from which the families with edges start."""
    guide = max((mode for mode in found.modes if mode.parts == 1), key=by_weight).gaussians
    order, mean = np.argsort(guide.means), float(guide.weights @ guide.means)
    levels = np.cumsum(guide.weights[order]) - guide.weights[order] / 2
    lower, upper = np.interp([EDGE_LEVEL, 1 - EDGE_LEVEL], levels, guide.means[order])
    return _Outline(lower, upper, mean, float(guide.weights @ (guide.variances + (guide.means - mean) ** 2)))


@dataclass(frozen=True)
class TwoEdges(Family):
    """A density between two free ends. It starts from the beta law with the outline's mean and variance."""

    logits: Floats

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        outline, spread, steps = _outline(found), found.frame.spread, np.sin(ANGLES) * STEP / 2
        width = outline.upper - outline.lower
        if width > 2 * max(math.sqrt(outline.variance), 1):
            middle = min(max((outline.mean - outline.lower) / width, NEAREST_MEAN), 1 - NEAREST_MEAN)
            concentration = max(middle * (1 - middle) * width**2 / outline.variance - 1, 0.5)
            beta = (concentration * np.array([middle, 1 - middle]) - 1) @ END_POWERS
            log_scales = np.log(OVERLAP * width * steps)
            origin = settings_of(np.log(steps), WIDTH_MEAN * spread * (PLACES - 0.5), log_scales)
            start = settings_of(np.log(steps) + beta, outline.lower + width * PLACES, log_scales)
            ends = EDGE_SD * spread * np.array([PLACES, 1 - PLACES])
            freedom = {LOGIT: self.logits - self.logits.mean(1, keepdims=True), LOCATION: ends}
            yield Candidate([NORMAL] * len(PLACES), origin, freedom, [start])


class OneEdge(Family):
    """Smooth departures from a law that is like a gamma of shape 3/2 near its edge, and has a power tail."""

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        outline, frame = _outline(found), found.frame
        rightwards = outline.mean - outline.lower < (outline.upper - outline.mean) * (1 + TIE)
        edge, far = (outline.lower, frame.upper) if rightwards else (outline.upper, frame.lower)
        core = outline.mean - edge
        if abs(core) > LEAST_CORE and (far - edge) / core > 1:
            rate = math.asinh(math.sqrt((far - edge) / core)) / np.pi
            places, steps = np.sinh(rate * ANGLES) ** 2, np.sinh(2 * rate * ANGLES) * rate * STEP
            decay = POWER_TAIL * np.log1p(places / POWER_TAIL)
            gamma, log_scales = np.log(steps * np.sqrt(places)) - 3 / 2 * decay, np.log(OVERLAP * abs(core) * steps)
            origin = settings_of(gamma, core * places - math.copysign(frame.spread, core), log_scales)
            logits = np.vstack([np.log(places), decay, 0.15 * decay**2, WAVES / ORDERS**2])
            freedom = {LOGIT: logits, LOCATION: np.full((1, len(places)), frame.spread)}
            start = settings_of(gamma, edge + core * places, log_scales)
            yield Candidate([NORMAL] * len(places), origin, freedom, [start])
