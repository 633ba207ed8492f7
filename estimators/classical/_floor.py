"""The search for narrow peaks of a likelihood that stand on a floor, as a model with outliers has.

A peak is usually found by its skirts, which are wide in the logarithm. A floor covers them, so only a grid that is
about as fine as the peak can find it.
"""

import numpy as np
from numpy.polynomial import Polynomial

from .._derivatives.black_box import Function
from ..arguments import EPSILON, Floats
from ._results import ConvergenceError
from ._survey import Survey

POINTS = 1 << 18
WIDEST_SCORE = 6.0
"""The grid is even in the prior's normal scores up to this, which leaves out 2e-9 of its mass."""
WEAK = 1.0
"""A log-likelihood that varies by less than this across the middle 80% of the prior may be all floor."""


def with_floor_searched(survey: Survey, prior: Survey, log_likelihood: Function, *, hinted: bool) -> Survey:
    """Add the peaks that a fine grid over the prior finds, or refuse if there may be others that it cannot find.

    `survey` holds both factors at the points of `prior`. With hints, the caller has said where any such peaks are.
    """
    masses = np.exp(prior.log_cell_bounds - np.logaddexp.reduce(prior.log_cell_bounds))
    shares, likelihood = np.append(0, np.cumsum(masses)), survey.logs[-1]
    bulk = likelihood[(shares > 0.1) & (shares < 0.9) & np.isfinite(survey.logs[0])]
    weak = len(bulk) and np.ptp(bulk) < WEAK
    floored = weak or masses[_level_cells(likelihood)].sum() > 0.1
    survey = _with_likelihoods_summit(survey.resolved())
    if not floored or _ignores_its_argument(log_likelihood):
        return survey

    from scipy.special import ndtr

    grid = np.unique(np.interp(ndtr(np.linspace(-WIDEST_SCORE, WIDEST_SCORE, POINTS)), shares, prior.points))
    seen = Survey.at(survey.factors, grid)
    survey = survey.joined(seen.around_peaks()).resolved()
    if not hinted:
        _require_peaks_ruled_out(survey, seen)
    return survey


def _with_likelihoods_summit(survey: Survey) -> Survey:
    """The wide component of a model with outliers usually has the narrow one's centre, so look exactly there."""
    alone = Survey(survey.factors[-1:], survey.points, survey.logs[-1:])
    if alone.total.max() == np.inf:
        return survey
    return survey.joined(Survey.at(survey.factors, np.array([alone.summit()])))


def _require_peaks_ruled_out(survey: Survey, seen: Survey) -> None:
    remedy = "pass the places of its narrow peaks in `points`, or any one place if it has none"
    likelihood = seen.logs[-1][np.isfinite(seen.logs[0])]
    if _level_cells(likelihood).all():
        raise ConvergenceError(
            f"log_likelihood is {likelihood[0]:.6g} at all {len(likelihood):,} points tried across the prior, so a "
            f"peak between them cannot be ruled out; {remedy}"
        )
    # A peak that lifts fewer than two points of the grid was found by luck, and its like may have been missed.
    floor, logs = likelihood[1:][_level_cells(likelihood)], survey.logs[-1]
    if len(floor) < len(likelihood) / 10:
        return
    level = np.median(floor)
    inside = (seen.points[0] < survey.points) & (survey.points < seen.points[-1])
    after = np.clip(np.searchsorted(seen.points, survey.points), 2, len(seen.points) - 2)
    lifted = ~np.isclose(seen.logs[-1][after + np.arange(-2, 2)[:, None]], level, rtol=4 * EPSILON, atol=0)
    lucky = (logs > level + 1e-6) & (lifted.sum(axis=0) < 2) & inside
    if lucky.any():
        raise ConvergenceError(
            f"log_likelihood has a peak near {survey.points[lucky][np.argmax(logs[lucky])]:.6g} that is narrower than "
            f"the search is fine, so others cannot be ruled out; {remedy}"
        )


def _level_cells(heights: Floats) -> np.ndarray:
    """Mark the cells whose two ends are finite and equal, up to rounding."""
    return np.asarray(np.abs(np.diff(heights)) <= 4 * EPSILON * np.minimum(abs(heights[1:]), abs(heights[:-1])))


def _ignores_its_argument(function: Function) -> bool:
    """Say whether the function, like 0·x, gives a constant for the polynomial x, on which it can test nothing."""
    try:
        value = function(Polynomial([0.0, 1.0]))
        return value.trim().degree() == 0 if isinstance(value, Polynomial) else np.isfinite(float(value))
    except Exception:  # Whatever looks at x fails, in a way of its own.
        return False
