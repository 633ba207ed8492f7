"""Fit the regression to rows in memory, and refine it by the evidence of all rows."""

from dataclasses import dataclass, replace

import numpy as np

from estimators._covariates.design import INTERCEPT, Design
from estimators._covariates.regression import MOST_LEVERAGE, Effects, Placed, Regression
from estimators._covariates.selection import Evidence, Selection, contrast_covariance
from estimators._covariates.shape import Shape
from estimators._covariates.standard import StandardRows
from estimators.arguments import Floats

TYPICAL_LOCATION, LOCATION_ODDS = 3.0, 30.0
"""The size of a coefficient that matters, in standard errors, and the odds that one does. Tuned with `selection`."""
TYPICAL_LOG_SCALE, SCALE_ODDS = 0.3, 0.25
"""The same for the log scale, for one sd of the covariate. Covariates are mostly chosen for the location."""

ROBUST_STEPS = 8
STUDENT_DF = 3
"""The start is the regression under Student's t with this many degrees of freedom."""

ROUNDS, STEPS_PER_ROUND = 6, 4
"""Each round judges the covariates once, and then climbs."""
SETTLED = 0.02
"""A round that moves the coefficients by less than this χ² is the last."""
LONGEST_SCALE_STEP = 1.0
"""In the logarithm of a typical row's scale, beyond which the quadratic likelihood is no guide."""
LONGEST_LAST_SCALE_STEP = 0.3
"""The last step is not checked by another, and the law of U does not follow it."""


@dataclass(frozen=True)
class Solution:
    regression: Regression
    location: Selection
    log_scale: Selection


def solve(design: Design, terms: list[slice], rows: StandardRows) -> Solution:
    """Climb in turn in the shape, the location and the scale."""
    start = _robust_start(design, rows.y, rows.noise.typical)
    shape = Shape.fitted(rows.y - design.times(start), rows.noise)
    regression = Regression(Effects(start), Effects(np.zeros(design.width)), shape)
    typical = TYPICAL_LOCATION / np.sqrt(Placed(regression, design, rows).memberships.location.weights.sum())
    solution = Solution(
        regression,
        Selection.start(terms, typical, LOCATION_ODDS, shape.spread**2 + float(np.max(start[1:] ** 2))),
        Selection.start(terms, TYPICAL_LOG_SCALE, SCALE_ODDS, TYPICAL_LOG_SCALE**2),
    )
    for _ in range(ROUNDS):
        solution, movement = _round(solution, design, rows)
        if movement < SETTLED:
            break
    return solution


def scale_evidence(placed: Placed, residuals: Floats) -> Evidence:
    return Evidence.of(placed.design, placed.memberships_of(residuals).log_scale)


def refined(solution: Solution, design: Design, location: Evidence, log_scale: Evidence) -> Regression:
    """Return the regression after one Newton step on all rows, with the covariances that intervals need.

    `design` is that of the rows which gave the solution.
    """
    regression, log_scale = solution.regression, log_scale.tempered()
    for_location, change = _last_step(regression.location, solution.location, location)
    coefficients, before = regression.location.coefficients + change, regression.log_scale.coefficients
    for_scale, change = _last_step(regression.log_scale, solution.log_scale, log_scale)
    change /= max(1, np.sqrt(np.mean(design.times(change) ** 2)) / LONGEST_LAST_SCALE_STEP)
    return replace(
        regression,
        location=Effects(coefficients, contrast_covariance(location.information, for_location.open_variances)),
        log_scale=_scale_effects(before + change, log_scale, for_scale),
    )


def _last_step(effects: Effects, selection: Selection, evidence: Evidence) -> tuple[Selection, Floats]:
    selection, information = selection.revised(evidence, effects.coefficients), evidence.information
    change = selection.step(evidence, effects.coefficients, information) - effects.coefficients
    # The law of U was fitted to the residuals before this step, so the overall level must stay.
    change[INTERCEPT] = 0
    if information[INTERCEPT, INTERCEPT]:
        change[INTERCEPT] = -information[INTERCEPT] @ change / information[INTERCEPT, INTERCEPT]
    return selection, change


def _scale_effects(coefficients: Floats, evidence: Evidence, selection: Selection) -> Effects:
    effects = Effects(coefficients)
    return (
        effects
        if effects.is_constant
        else Effects(coefficients, contrast_covariance(evidence.information, selection.variances))
    )


def _robust_start(design: Design, y: Floats, noise: Floats) -> Floats:
    coefficients = np.zeros(design.width)
    for _ in range(ROBUST_STEPS):
        residuals = y - design.times(coefficients)
        typical = np.median(residuals**2)
        weights = 1 / (noise + typical + residuals**2 / STUDENT_DF)
        coefficients += design.nearest(residuals, weights)
    return coefficients


def _round(solution: Solution, design: Design, rows: StandardRows) -> tuple[Solution, float]:
    """Return the improved solution, and how far it moved in χ²."""
    regression, for_location, for_scale = solution.regression, solution.location, solution.log_scale
    for step in range(STEPS_PER_ROUND):
        placed = Placed(regression, design, rows)
        location = Evidence.of(design, placed.memberships.location)
        if not step:
            for_location = for_location.revised(location, regression.location.coefficients)
            covariance = contrast_covariance(location.information, for_location.variances)
            regression = replace(regression, location=replace(regression.location, covariance=covariance))
            # Fitting drew the residuals in, so they are let out again, as in restricted maximum likelihood.
            weights = placed.memberships.location.weights
            leverage = Placed(regression, design, rows).location_influence.leverage + weights / weights.sum()
            stretch = (1 - np.minimum(leverage, MOST_LEVERAGE)) ** -0.5
        coefficients = for_location.step(location, regression.location.coefficients, location.curvature)
        regression = replace(regression, location=replace(regression.location, coefficients=coefficients))

        placed = Placed(regression, design, rows)
        regression = _with_better_shape(placed, stretch)

        if not step or for_scale.used[1:].any():
            placed = Placed(regression, design, rows)
            log_scale = scale_evidence(placed, placed.residuals * stretch).tempered()
            if not step:
                for_scale = for_scale.revised(log_scale, regression.log_scale.coefficients)
            regression = _with_better_scale(regression, design, for_scale, log_scale)

    regression = replace(regression, log_scale=_scale_effects(regression.log_scale.coefficients, log_scale, for_scale))
    before = solution.regression
    movement = _distance(regression.location, before.location, location)
    movement += _distance(regression.log_scale, before.log_scale, log_scale)
    return Solution(regression, for_location, for_scale), movement


def _with_better_shape(placed: Placed, stretch: Floats) -> Regression:
    """Improve the shape, and hand its centre to the intercept."""
    regression, memberships = placed.regression, placed.memberships_of(placed.residuals * stretch)
    shape, centre = memberships.improved(), memberships.centre()
    coefficients = regression.location.coefficients.copy()
    coefficients[INTERCEPT] += centre * np.mean(placed.scale)
    location = replace(regression.location, coefficients=coefficients)
    return replace(regression, location=location, shape=replace(shape, means=shape.means - centre))


def _with_better_scale(regression: Regression, design: Design, selection: Selection, evidence: Evidence) -> Regression:
    """Take a step in γ, and hand the mean log scale to the shape."""
    before = regression.log_scale.coefficients
    change = selection.step(evidence, before, evidence.curvature) - before
    length = np.sqrt(np.mean(design.times(change) ** 2))
    coefficients = selection.used * (before + change / max(1, length / LONGEST_SCALE_STEP))
    level = np.mean(design.times(coefficients)) if coefficients[1:].any() else coefficients[INTERCEPT]
    coefficients[INTERCEPT] -= level
    shape, factor = regression.shape, np.exp(level)
    return replace(
        regression,
        log_scale=replace(regression.log_scale, coefficients=coefficients),
        shape=replace(shape, means=factor * shape.means, variances=factor**2 * shape.variances),
    )


def _distance(first: Effects, second: Effects, evidence: Evidence) -> float:
    """Return the χ² between two sets of coefficients, apart from their overall level."""
    change, information = first.coefficients - second.coefficients, evidence.information
    level = (information[INTERCEPT] @ change) ** 2 / (information[INTERCEPT, INTERCEPT] or 1)
    return float(change @ information @ change - level)
