"""The only classes that a saved fit may hold. Their names and fields are the stored format."""

from pkgutil import resolve_name
from typing import Any

MODULES = {
    "_bayes.average": ["ModelAverage"],
    "_bayes.discoveries": ["Lists"],
    "_bayes.fit": ["PriorFit"],
    "_bayes.lists": ["ListCurve"],
    "_bayes.method": ["SavedMethod"],
    "_bayes.noise": ["Noise"],
    "_bayes.normal": ["NormalPrior"],
    "_bayes.npmle": ["Npmle"],
    "_bayes.null": ["NullModel"],
    "_covariates.coefficients": ["Coefficient", "CoefficientTables"],
    "_covariates.design": ["Layout"],
    "_covariates.fit": ["CovariateFit"],
    "_covariates.model": ["CovariateModel"],
    "_covariates.regression": ["Effects", "Regression"],
    "_covariates.shape": ["Shape"],
    "_covariates.signs": ["Stratum"],
    "_covariates.standard": ["Units"],
    "_covariates.strata": ["Split", "Strata"],
    "_mixture.gaussian": ["GaussianMixture"],
    "_paper.kde": ["Kde"],
    "_paper.lanczos": ["Lanczos"],
    "_paper.precise": ["PreciseFit"],
    "_paper.tuned_fit": ["DensityFit", "LanczosFit"],
    "_summary.bins": ["Bins"],
    "_summary.degrees": ["Moderation"],
    "_summary.histogram": ["Histogram"],
    "_summary.sample": ["WeightedSample"],
    "_summary.summary": ["Summary"],
}
"""A module loads only when a file names one of its classes."""


def built(name: str, fields: dict[str, Any]) -> Any:
    """Return an instance of the class with this name."""
    for module, names in MODULES.items():
        if name in names:
            kind = resolve_name(f"estimators.{module}:{name}")
            value = kind.from_state(fields) if hasattr(kind, "from_state") else kind(**fields)
            if name == "GaussianMixture" and len(value) == len(fields["weights"]):
                value.weights = fields["weights"]  # Normalising them again could move their last bit.
            return value
    raise ValueError(f"it holds a {name!r}, which is no part of a fit")
