"""The search for narrow peaks of a likelihood that stand on a floor, as a model with outliers has.

A peak is usually found by its skirts, which are wide in the logarithm. A floor covers them, so only a grid that is
about as fine as the peak can find it. But the skirts underflow under the floor, and NumPy reports that, which shows
that a peak exists even where no grid finds it.
"""

import numpy as np
from numpy.polynomial import Polynomial

from .._derivatives.black_box import BlackBox, Function
from ..arguments import EPSILON, Floats
from ._results import ConvergenceError
from ._survey import Survey

POINTS = 1 << 18
WIDEST_SCORE = 6.0
"""The grid is even in the prior's normal scores up to this, which leaves out 2e-9 of its mass."""
WEAK = 1.0
"""A log-likelihood that varies by less than this across the middle 80% of the prior may be all floor."""
BROAD = 50.0
"""One that varies by less than this is searched too, if one of its terms underflows even at its summit."""
REMEDY = "pass the places of its narrow peaks in `points`, or any one place if it has none"


def with_floor_searched(survey: Survey, prior: Survey, log_likelihood: Function, *, hinted: bool) -> Survey:
    """Add the peaks that a fine grid over the prior finds, or refuse if there may be others that it cannot find.

    `survey` holds both factors at the points of `prior`. With hints, the caller has said where any such peaks are.
    """
    masses = np.exp(prior.log_cell_bounds - np.logaddexp.reduce(prior.log_cell_bounds))
    shares, likelihood = np.append(0, np.cumsum(masses)), survey.logs[-1]
    bulk = likelihood[(shares > 0.1) & (shares < 0.9) & np.isfinite(survey.logs[0])]
    variation = np.ptp(bulk) if len(bulk) else np.inf
    floored = variation < WEAK or masses[_level_cells(likelihood)].sum() > 0.1
    survey = _with_likelihoods_summit(survey.resolved())
    hidden = variation < BROAD and _hides_a_term(survey, log_likelihood, np.interp(0.3, shares, prior.points))
    if not (floored or hidden) or _ignores_its_argument(log_likelihood):
        return survey

    from scipy.special import ndtr

    grid = np.unique(np.interp(ndtr(np.linspace(-WIDEST_SCORE, WIDEST_SCORE, POINTS)), shares, prior.points))
    seen = Survey.at(survey.factors, grid)
    survey = survey.joined(seen.around_peaks()).resolved()
    if not hinted:
        _require_peaks_ruled_out(survey, seen, spans_bulk=variation == 0)
        if hidden and variation < WEAK and not _has_narrow_peak(seen.logs[-1]):
            raise ConvergenceError(
                "log_likelihood is nearly flat across the prior, and has a term that underflows even where it is "
                f"highest, so a peak narrower than the search cannot be ruled out; {REMEDY}"
            )
    return survey


def _with_likelihoods_summit(survey: Survey) -> Survey:
    """The wide component of a model with outliers usually has the narrow one's centre, so look exactly there."""
    alone = Survey(survey.factors[-1:], survey.points, survey.logs[-1:])
    if alone.total.max() == np.inf:
        return survey
    return survey.joined(Survey.at(survey.factors, np.array([alone.summit()])))


def _hides_a_term(survey: Survey, log_likelihood: Function, elsewhere: float) -> bool:
    """Say whether NumPy underflows at the likelihood's summit, and elsewhere too, as a mere tiny square would not."""
    underflows: list[str] = []

    def watched(x: Floats) -> object:
        with np.errstate(under="call", call=lambda kind, _: underflows.append(kind)):
            return log_likelihood(x)

    summits = survey.points[survey.logs[-1] == survey.logs[-1].max()]
    for point in summits[0] / 2 + summits[-1] / 2, elsewhere:
        underflows.clear()
        BlackBox(watched, "log_likelihood")(np.array([point]))
        if not underflows:
            return False
    return True


def _has_narrow_peak(heights: Floats) -> bool:
    """A wide peak is flat on so fine a grid, and the edge of a floor has a level neighbour."""
    return bool((heights[1:-1] > np.maximum(heights[:-2], heights[2:]) + 1e-6).any())


def _require_peaks_ruled_out(survey: Survey, seen: Survey, *, spans_bulk: bool) -> None:
    likelihood = seen.logs[-1][np.isfinite(seen.logs[0])]
    # A floor may end. But 0 inside a range and −inf outside is how a censored observation is written.
    finite = likelihood[likelihood > -np.inf]
    if len(finite) and _level_cells(finite).all() and (len(finite) == len(likelihood) or (spans_bulk and finite[0])):
        raise ConvergenceError(
            f"log_likelihood is {finite[0]:.6g} at all {len(finite):,} points tried across the prior, so a "
            f"peak between them cannot be ruled out; {REMEDY}"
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
            f"the search is fine, so others cannot be ruled out; {REMEDY}"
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
