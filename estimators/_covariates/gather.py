"""The second pass: each row is adjusted to average covariates, and gives its evidence on the coefficients."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from estimators._bayes.method import PriorMethod
from estimators._bayes.noise import Noise
from estimators._bayes.rounding import blurred
from estimators._covariates.batch import Outline, Records
from estimators._covariates.model import CovariateModel
from estimators._covariates.pilot import BLOCK, Pilot
from estimators._covariates.regression import Placed
from estimators._covariates.selection import Evidence
from estimators._mixture.noisy import Rows
from estimators._numerics.compiled import in_threads
from estimators._summary.summary import Summary
from estimators.arguments import Floats


@dataclass(frozen=True)
class Gathered:
    outline: Outline
    location: Evidence
    log_scale: Evidence
    least_squares: Evidence
    """On the location, for the printed coefficients where the scale varies. Otherwise the same as `location`."""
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
    method: PriorMethod, pilot: Pilot, noise: Noise, model: CovariateModel, batch: Records, start: int
) -> Gathered:
    """`start` is the position of the batch's first row."""
    sampled, is_small, in_pilot = pilot.positions, pilot.is_whole, np.zeros(len(batch), bool)
    in_pilot[sampled[(start <= sampled) & (sampled < start + len(batch))] - start] = True
    records, in_pilot = batch[batch.used], in_pilot[batch.used]
    adjusted, stratum = np.empty(len(records)), np.empty(len(records), np.uint8)
    has_scale = not model.regression.log_scale.is_constant
    adjusted_sigma = np.empty(len(records) if has_scale else 0)

    def work(part: slice) -> tuple[Evidence, Evidence, Evidence, float]:
        some, own = records[part], np.flatnonzero(in_pilot[part])
        rows = whole_noise(some, noise)
        placed = Placed(model.regression, model.layout.design(some.columns), model.units.standard(rows))
        stratum[part] = model.strata.of_rows(placed)
        # The pilot's error drew its own rows' residuals in, and pushed those of the other rows out.
        leverage = placed.location_influence.leverage
        stretch = np.sqrt(1 + leverage)
        stretch[own] = np.sqrt(1 - leverage[own])
        # In a larger sample too few rows have the leverage to bias the scale.
        for_scale = placed.memberships_of(placed.residuals / stretch) if is_small else placed.memberships
        if has_scale:
            adjusted_sigma[part] = rows.sigma / placed.scale
            stretch *= placed.scale
        adjusted[part] = model.centre + (some.y - model.units.restored(placed.location)) / stretch
        location = Evidence.of(placed.design, placed.memberships.location)
        least_squares = Evidence.of(placed.design, placed.least_squares) if has_scale else location
        return location, Evidence.of(placed.design, for_scale.log_scale), least_squares, float(np.log(stretch).sum())

    parts = in_threads(work, len(records), block=max(BLOCK, model.layout.width**2)) or [work(slice(0))]
    location, log_scale, least_squares, log_stretch = (reduce(add, column) for column in zip(*parts, strict=True))

    def summary(y: Floats, sigma: Floats | float, df: Floats | float | None) -> Summary:
        shared = None if np.ndim(sigma) else float(sigma)
        return Summary.of(y, shared or sigma, method.widest_bin(shared or 1.0, None), df, moderate=False)

    sigma, df = _moderated(records, noise)
    strata = tuple(map(summary, *model.strata.sorted(stratum, records.y, sigma, df)))
    residuals = summary(adjusted, adjusted_sigma if has_scale else blurred(np.asarray(sigma), noise.rounding), df)
    return Gathered(Outline.of(batch), location, log_scale, least_squares, log_stretch, residuals, strata)


def _moderated(records: Records, noise: Noise) -> tuple[Floats | float, Floats | float | None]:
    if records.df is None:
        return records.sigma, None
    return noise.moderation.apply(np.asarray(records.sigma), np.asarray(records.df))
