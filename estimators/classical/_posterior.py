"""The MMSE and MAP estimates of a scalar, for any prior and any likelihood."""

import numpy as np
from numpy.typing import ArrayLike

from .._derivatives.black_box import Function
from ..arguments import finite_array, real_array
from ._arguments import UNBOUNDED, vector
from ._floor import with_floor_searched
from ._gaussian import Posterior
from ._quadrature import explore
from ._results import ConvergenceError
from ._survey import LogFactor, Survey, first_grid

MASS_TOLERANCE = 1e-6
CLOSER_SWEEPS = (32_000, 128_000, 130_000)
"""How many points to search with, in turn, while some of the prior's mass is missing."""


def posterior_mean(
    log_prior: Function,
    log_likelihood: Function,
    *,
    support: tuple[float, float] = UNBOUNDED,
    atoms: ArrayLike | None = None,
    points: ArrayLike = (),
    normalized: bool = True,
) -> Posterior:
    """Return the MMSE estimate E(X | y) as `.mean`, with its posterior mean square error as `.mse`.

    Both functions take x, as a number or an array, and NaN or −inf means no density. With `atoms`, the prior is
    discrete and `log_prior` gives its log-masses. `points` marks peaks that have no skirts to be found by, such as a
    spike under a wider component. The prior must integrate to 1, which shows that none of it was missed; pass
    `normalized=False` for one that is improper or lacks its constant. A likelihood with a flat floor is searched
    finely, and refused without `points` if a narrower peak cannot be ruled out.

    >>> posterior = posterior_mean(lambda x: -x, lambda x: 3 * np.log(x) - x, support=(0, np.inf))
    >>> print(f"{posterior.mean:.9f} {posterior.mse:.9f}")
    2.000000000 1.000000000
    """
    with np.errstate(all="ignore"):
        survey = _survey(log_prior, log_likelihood, support, atoms, points, normalized)
        if atoms is None:
            integral = explore(survey, with_variance=True)
            _require_no_underflow(integral.survey)
            mean, variance = integral.mean_and_variance()
        else:
            weights = np.exp(survey.total - survey.total.max())
            centre = survey.points[np.argmax(weights)]
            mean = centre + np.average(survey.points - centre, weights=weights)
            variance = np.average((survey.points - mean) ** 2, weights=weights)
    return Posterior(np.asarray(mean)[()], np.asarray(variance)[()])


def posterior_mode(
    log_prior: Function,
    log_likelihood: Function,
    *,
    support: tuple[float, float] = UNBOUNDED,
    atoms: ArrayLike | None = None,
    points: ArrayLike = (),
    normalized: bool = True,
) -> float:
    """Return the MAP estimate: the global maximum of p(x) p(y|x), or one of them in a tie.

    The arguments are those of `posterior_mean`.

    >>> round(posterior_mode(lambda x: -x, lambda x: 3 * np.log(x) - x, support=(0, np.inf)), 6)
    1.5
    """
    with np.errstate(all="ignore"):
        survey = _survey(log_prior, log_likelihood, support, atoms, points, normalized)
        if atoms is not None:
            return float(survey.points[np.argmax(survey.total)])
        survey = explore(survey, with_variance=False).survey.resolved()
        _require_no_underflow(survey)
        at_infinity = survey.total[[0, -1]][np.isinf(support)]
        if (at_infinity >= survey.total.max()).any():
            raise ConvergenceError("the posterior has no mode: it does not fall as x grows; bound the support")
        return survey.summit()


def _survey(
    log_prior: Function,
    log_likelihood: Function,
    support: tuple[float, float],
    atoms: ArrayLike | None,
    points: ArrayLike,
    normalized: bool,
) -> Survey:
    ends, hints = real_array("support", support), finite_array("points", points).ravel()
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError(f"support is {support!r}; pass (lower, upper) with lower < upper")
    factors = LogFactor(log_prior, "log_prior"), LogFactor(log_likelihood, "log_likelihood")
    if atoms is None:
        grid = first_grid(ends[0], ends[1], hints)
        prior = explore(_with_density(Survey.at(factors[:1], grid)), with_variance=False)
        if normalized:
            for sweep in CLOSER_SWEEPS:
                if prior.mass() < 1 - MASS_TOLERANCE:
                    prior = explore(prior.survey, with_variance=False, sweep=sweep)
            _require_one(prior.mass(), "check `support`, and pass the places of any narrow spikes in `points`")
        survey = _with_density(Survey.at(factors, prior.survey.points))
        # An improper prior has no bulk to search, and under it a floor leaves no posterior.
        return (
            survey if prior.flaw else with_floor_searched(survey, prior.survey, log_likelihood, hinted=hints.size > 0)
        )

    if hints.size or np.isfinite(ends).any():
        raise ValueError("atoms already says where a discrete prior lies; leave out support and points")
    survey = _with_density(Survey.at(factors, np.unique(vector("atoms", atoms))))
    if survey.total.max() == np.inf:
        raise ValueError(f"the posterior mass at {survey.points[np.argmax(survey.total)]} is infinite; drop that atom")
    if normalized:
        _require_one(float(np.exp(survey.logs[0]).sum()), "add the atoms that are missing")
    return survey


def _with_density(survey: Survey) -> Survey:
    if survey.finite_total.max() == -np.inf:
        box = survey.factors[-1 if np.isfinite(survey.logs[0]).any() else 0].batched
        raise ValueError(
            f"{box.name} is −inf or NaN at every point tried; check the data, compute it as a logarithm so that it "
            "cannot underflow, or pass a place where it is finite in `points`"
        ) from box.refusal
    return survey


def _require_no_underflow(survey: Survey) -> None:
    if name := survey.underflowing_factor():
        raise ValueError(
            f"{name} underflows to −inf near {survey.points[np.argmax(survey.total)]:.6g}, where the posterior lies; "
            "compute the logarithm directly, as with logpdf or logaddexp"
        )


def _require_one(mass: float, remedy: str) -> None:
    if not abs(mass - 1) < MASS_TOLERANCE:
        raise ValueError(
            f"the prior has a mass of {mass:.7g}, not 1; {remedy}. If it lacks its constant, pass normalized=False"
        )
