"""The second pass: each row is adjusted to average covariates, and gives its evidence on the coefficients."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from estimators._bayes.method import PriorMethod
from estimators._bayes.noise import Noise
from estimators._bayes.rounding import blurred
from estimators._covariates.batch import Outline, Records, part_of
from estimators._covariates.model import CovariateModel
from estimators._covariates.pilot import Census, lots
from estimators._covariates.regression import Placed
from estimators._covariates.selection import Evidence
from estimators._mixture.noisy import Rows
from estimators._numerics.compiled import in_threads
from estimators._summary.summary import Summary
from estimators.arguments import Floats

_BLOCK = 1 << 14


@dataclass(frozen=True)
class Gathered:
    outline: Outline
    location: Evidence
    log_scale: Evidence
    log_stretch: float
    """The sum of the logarithms of what the residuals were divided by."""
    adjusted: Summary
    strata: tuple[Summary, ...]
    """Of y as it came."""

    def __add__(self, other: "Gathered") -> "Gathered":
        sums = {name: getattr(self, name) + getattr(other, name) for name in vars(self).keys() - {"strata"}}
        return Gathered(**sums, strata=tuple(map(add, self.strata, other.strata)))


def whole_noise(records: Records, noise: Noise) -> Rows:
    """Return the rows with their noise moderated, and with the rounding added."""
    sigma, df = _moderated(records, noise)
    columns = (blurred(np.asarray(sigma), noise.rounding), df)
    return Rows(records.y, *(None if part is None else np.broadcast_to(part, len(records)) for part in columns))  # type: ignore[arg-type]


def gather(
    method: PriorMethod, census: Census, noise: Noise, model: CovariateModel, batch: Records, start: int
) -> Gathered:
    used = batch.used
    records, positions = batch[used], np.arange(start, start + len(batch))[used]
    adjusted, stratum = np.empty(len(records)), np.empty(len(records), np.uint8)
    has_scale = not model.regression.log_scale.is_constant
    scales = np.empty(len(records) if has_scale else 0)

    def work(part: slice) -> tuple[Evidence, Evidence, float]:
        some = records[part]
        placed = Placed(
            model.regression, model.layout.design(some.columns), model.units.standard(whole_noise(some, noise))
        )
        stratum[part] = model.strata.of_rows(placed)
        # The pilot's error drew its own rows' residuals in, and pushed those of the other rows out.
        leverage, sampled = placed.location_influence.leverage, lots(positions[part]) < census.chances(some.columns)
        stretch = np.sqrt(np.where(sampled, 1 - leverage, 1 + leverage))
        for_scale = placed.memberships_of(placed.residuals / stretch) if census.is_small else placed.memberships
        if has_scale:
            scales[part] = placed.scale
            stretch *= placed.scale
        adjusted[part] = model.centre + (some.y - model.units.restored(placed.location)) / stretch
        evidence = (Evidence.of(placed.design, scores) for scores in (placed.memberships.location, for_scale.log_scale))
        return *evidence, float(np.log(stretch).sum())  # type: ignore[return-value]

    parts = in_threads(work, len(records), block=max(_BLOCK, model.layout.width**2)) or [work(slice(0))]
    location, log_scale, log_stretch = (reduce(add, column) for column in zip(*parts, strict=True))

    def summary(y: Floats, sigma: Floats | float, df: Floats | float | None) -> Summary:
        shared = None if np.ndim(sigma) else float(sigma)
        return Summary.of(y, shared or sigma, method.widest_bin(shared or 1.0, None), df, moderate=False)

    sigma, df = _moderated(records, noise)
    whole = blurred(np.asarray(sigma), noise.rounding)
    members = [np.flatnonzero(stratum == number) for number in range(len(model.strata))]
    strata = tuple(summary(records.y[rows], part_of(sigma, rows), part_of(df, rows)) for rows in members)
    residuals = summary(adjusted, whole / scales if has_scale else whole, df)
    return Gathered(Outline.of(batch), location, log_scale, log_stretch, residuals, strata)


def _moderated(records: Records, noise: Noise) -> tuple[Floats | float, Floats | float | None]:
    if records.df is None:
        return records.sigma, None
    return noise.moderation.apply(np.asarray(records.sigma), np.asarray(records.df))
