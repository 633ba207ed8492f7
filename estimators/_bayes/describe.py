"""The printed summary of a fit that holds a prior."""

import math
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from estimators._bayes.discoveries import Lists
from estimators._bayes.method import SavedMethod
from estimators._bayes.rounding import blurred

if TYPE_CHECKING:
    from estimators._bayes.fit import PriorFit

LIST_LEVEL = 0.05
FEW_ROWS = 100
"""With more, Student's quantile is within about 1% of the normal one."""


def title(fit: "PriorFit") -> str:
    count, sigma = fit.summary.count, fit.summary.sigma
    name = fit.method.name if isinstance(fit.method, SavedMethod) else type(fit.method).__name__
    noise = "one sigma a row" if sigma is None else f"sigma {sigma:g}"
    return f"{name} fit to {count:,} observation{'s' if count > 1 else ''}, {noise}"


def prior_facts(fit: "PriorFit") -> dict[str, str]:
    """Keep apart how well the average is known, and how far the true values lie from it."""
    nodes, mean = fit.histogram.sample(), fit.prior.mean
    # The error of a random-effects mean. The predictive variance allows for the doubt about the spread.
    totals = np.hypot(blurred(nodes.sigma, fit.noise.rounding), math.sqrt(fit.predictive.variance))
    least = totals.min()
    precisions = (least / totals) ** 2
    half = NormalDist().inv_cdf(0.975) * least / math.sqrt(nodes.total(precisions))
    # That error is the weighted mean's, so where the prior's own mean differs, the interval reaches from both.
    pooled = mean + nodes.total(precisions * (nodes.y - mean)) / nodes.total(precisions)
    lower, upper = min(mean, pooled) - half, max(mean, pooled) + half
    if 1 < (count := round(nodes.weight.sum())) <= FEW_ROWS:
        from scipy.special import stdtrit

        # Hartung and Knapp's interval, which is exact for a normal law whose spread a few rows hardly fix.
        scatter = nodes.total(precisions * (nodes.y - pooled) ** 2) / nodes.total(precisions)
        reach = stdtrit(count - 1, 0.975) * math.sqrt(scatter / (count - 1))
        lower, upper = min(lower, pooled - reach), max(upper, pooled + reach)
    # Enough digits to tell the ends apart, however far from 0 they lie.
    digits = min(17, 3 + int(math.log10(max(abs(mean) / half, 1))))
    spread, doubted = math.sqrt(fit.prior.variance), math.sqrt(fit.predictive.variance)
    caveat = f" (or {doubted:.2g}, allowing for what the data leave open)" if doubted > 2 * spread else ""
    return {
        "average true value": f"{mean:.{digits}g} (95% interval {lower:.{digits}g} to {upper:.{digits}g})",
        "spread of the true values": f"sd {spread:.3g}{caveat}",
    }


def discovery_facts(share: float, lists: Lists, null: float) -> dict[str, str]:
    listed = lists.by_sign.length(LIST_LEVEL)
    count = f"{'' if lists.is_exact else 'about '}{listed:,}"
    return {"discoveries": f"{count} with s-value below {LIST_LEVEL}; null share (X = {null:g}) up to {share:.1%}"}


def noise_facts(fit: "PriorFit") -> dict[str, str]:
    noise, facts = fit.noise, {}
    if noise.df is not None:
        lent = noise.moderation
        moderated = f"moderated toward {lent.sigma:.3g}, which adds {lent.df:.3g}" if lent.df else "not moderated"
        facts["standard errors"] = f"typically {noise.df:.3g} degrees of freedom; {moderated}"
    if noise.rounding:
        facts["rounding"] = f"y is rounded to steps of {noise.rounding:.4g}, which is counted as noise"
    return facts
