"""How far to trust each covariate.

A covariate's coefficients are all 0, or normal with an sd that has a half-Cauchy prior. Each covariate in turn is
judged given the others, and gets the one normal prior that shrinks it as much as that mixture would. So a useless
covariate costs almost nothing, a strong one is not shrunk, and small categories borrow from the rest.
`python benchmarks/covariates.py --only tuning` scores other values of the tuned constants.
"""

from dataclasses import dataclass, replace

import numpy as np

from estimators._covariates.design import INTERCEPT, Design
from estimators._covariates.shape import RowScores
from estimators.arguments import Floats

SDS = np.append(0.0, 2.0 ** np.arange(-10, 60, 0.5))
"""The sds that a covariate's coefficients may have, in units of the half-Cauchy law's scale."""

PRIOR_COVARIATES = 0.5
"""The prior counts for as much as the verdicts on this many other covariates. Tuned."""

LEAST_SIGNAL = 0.3
"""A covariate whose prior variance is below this share of its sampling variance is left out. Tuned."""

LEFT_OUT = 1e-8
"""The share that stands for 0 while matrices are inverted."""

LEAST_KEPT = 0.1
"""Bounds the share of the information that is kept, which is noisy where components overlap."""


@dataclass(frozen=True)
class Evidence:
    """A quadratic log-likelihood for the coefficients, about their present values. Add that of all batches."""

    gradient: Floats
    curvature: Floats
    """The information if each row's component were known."""
    lost: float
    squared_slopes: float

    @staticmethod
    def of(design: Design, scores: RowScores) -> "Evidence":
        return Evidence(design.sums(scores.slopes), design.gram(scores.weights), scores.lost, scores.squared_slopes)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(*(getattr(self, name) + getattr(other, name) for name in self.__dataclass_fields__))

    @property
    def kept(self) -> float:
        total = self.curvature[INTERCEPT, INTERCEPT]
        return float(max(1 - self.lost / total, LEAST_KEPT)) if total else 1.0

    @property
    def information(self) -> Floats:
        return self.kept * self.curvature

    @property
    def level_information(self) -> float:
        """On a change that all rows share."""
        return self.kept * float(self.curvature[INTERCEPT, INTERCEPT])

    def gain(self, change: Floats) -> float:
        """Return what a change in the coefficients adds to the log-likelihood."""
        return float(change @ (self.gradient - self.information @ change / 2))

    def tempered(self) -> "Evidence":
        """Discount the evidence if the slopes vary more than the information says, as they do under heavy tails."""
        expected = self.level_information
        trust = expected / self.squared_slopes if self.squared_slopes > expected else 1.0
        return Evidence(
            trust * self.gradient, trust * self.curvature, trust * self.lost, trust**2 * self.squared_slopes
        )


@dataclass(frozen=True)
class Selection:
    """A normal prior for each column of the design."""

    terms: list[slice]
    typical: float
    """The scale of the half-Cauchy law: the size of a coefficient that matters."""
    expected: Floats
    """The prior probability of each of `SDS` for a lone covariate, times the number of covariates that it is worth."""
    beliefs: Floats
    """For each covariate, the posterior probability of each of `SDS`. Those of the others add to its prior."""
    variances: Floats
    """The prior variance of each coefficient."""
    open_variances: Floats
    """The same, if its covariate does matter. Intervals use these, so that they do not bet on the selection."""
    used: Floats
    """1 for each coefficient that is not left out, and 0 for the others."""

    @staticmethod
    def start(terms: list[slice], typical: float, odds: float, variance: float) -> "Selection":
        variances = np.full(terms[-1].stop, variance)
        # The intercept is as good as free, but stays finite where the data say nothing of it.
        variances[INTERCEPT] = (1e4 * typical) ** 2
        cauchy = SDS / (1 + SDS**2)
        prior = ((SDS == 0) + odds * cauchy / cauchy.sum()) / (1 + odds)
        beliefs, used = np.zeros((len(terms), len(SDS))), np.ones(len(variances))
        return Selection(terms, typical, PRIOR_COVARIATES * prior, beliefs, variances, variances, used)

    def step(self, evidence: Evidence, coefficients: Floats, curvature: Floats) -> Floats:
        """Return the coefficients after a Newton step toward their posterior mode."""
        slope = evidence.gradient - _without_intercept(coefficients) / self.variances
        return np.asarray(self.used * (coefficients + np.linalg.solve(curvature + np.diag(1 / self.variances), slope)))

    def revised(self, evidence: Evidence, coefficients: Floats) -> "Selection":
        """Judge each covariate once, in turn."""
        beliefs, variances, open_variances, used = (
            values.copy() for values in (self.beliefs, self.variances, self.open_variances, self.used)
        )
        information = evidence.information
        covariance = np.linalg.inv(information + np.diag(1 / variances))
        mean = covariance @ (evidence.gradient + information @ _without_intercept(coefficients))
        for index, term in enumerate(self.terms):
            # Dividing the posterior by this term's own prior leaves its likelihood, given the other priors.
            precisions, axes = np.linalg.eigh(np.linalg.inv(covariance[term, term]))
            strengths = np.maximum(precisions - 1 / variances[term.start], 0)
            pulls = np.where(strengths > 1e-10 * precisions.max(), precisions * (mean[term] @ axes), 0)
            beliefs[index] = 0
            verdict = _judge(strengths, pulls, self.typical, self.expected + beliefs.sum(0))
            beliefs[index], variances[term] = verdict.beliefs, verdict.variance
            open_variances[term], used[term] = verdict.open_variance, verdict.is_used

            spreads = 1 / (strengths + 1 / verdict.variance)
            carried = covariance[:, term] @ axes * precisions
            mean += carried @ (spreads * pulls - mean[term] @ axes)
            covariance += carried * (spreads - 1 / precisions) @ carried.T
        return replace(self, beliefs=beliefs, variances=variances, open_variances=open_variances, used=used)


def contrast_covariance(information: Floats, variances: Floats) -> Floats:
    """Return the posterior covariance, less the doubt about the overall level, which is part of the law of U."""
    precision = information + np.diag(1 / variances)
    covariance = np.linalg.inv(precision)
    covariance[INTERCEPT, INTERCEPT] -= 1 / precision[INTERCEPT, INTERCEPT]
    return np.asarray(covariance)


def _without_intercept(coefficients: Floats) -> Floats:
    """The intercept's prior is centred on its present value."""
    return np.append(0.0, coefficients[INTERCEPT + 1 :])


@dataclass(frozen=True)
class _Verdict:
    beliefs: Floats
    variance: float
    open_variance: float
    is_used: bool


def _judge(strengths: Floats, pulls: Floats, typical: float, prior: Floats) -> _Verdict:
    """Weigh one covariate, whose log-likelihood along each of its axes is pull·b − strength·b²/2."""
    grid = (typical * SDS) ** 2
    ratios = grid[:, None] * strengths
    logs = np.log(prior) + (grid[:, None] * pulls**2 / (1 + ratios) - np.log1p(ratios)).sum(1) / 2
    if logs.max() > 1e10:
        # Rounding hides the differences, but the covariate plainly matters.
        variance = float(np.mean((pulls[pulls != 0] / strengths[pulls != 0]) ** 2))
        return _Verdict(np.zeros(len(SDS)), variance, variance, is_used=True)
    # Neither the overall level nor the label that was never seen can be estimated.
    freedom = max(len(strengths) - 2, 1)
    strength = max(strengths.sum() / freedom, 1e-3 / typical**2)
    removed = 1 / (1 + grid * strength)
    retained = grid * strength * removed
    beliefs, if_it_matters = _normalised(logs), _normalised(logs[1:])
    signal = (beliefs @ retained) / (beliefs @ removed) - LEAST_SIGNAL / np.sqrt(freedom)
    open_signal = (if_it_matters @ retained[1:]) / (if_it_matters @ removed[1:])
    open_variance = max(np.exp(if_it_matters @ np.log(grid[1:])), open_signal / strength)
    return _Verdict(beliefs, max(signal, LEFT_OUT) / strength, open_variance, is_used=signal > LEFT_OUT)


def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())
