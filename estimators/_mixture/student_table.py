"""Tables under Student noise: for one df, and for an octave of df by interpolation between a few of those."""

from collections.abc import Callable, Sequence

import numpy as np

from estimators._mixture.table import PosteriorTable
from estimators._numerics.chebyshev import chebyshev_rule
from estimators.arguments import Floats

DF_NODES = 7
"""Tables to an octave of df. With 5, most rows miss their tolerance; with 6, a third of the cumulants do."""
DECAY = 18.0
"""Student's law is analytic for |arg df| < π, so on an octave each coefficient is this much smaller than the last."""

_POINTS, _TO_SERIES = chebyshev_rule(DF_NODES - 1)
_ROWS_AT_ONCE = 1 << 14  # Their arithmetic stays in the cache.


class StudentTable(PosteriorTable):
    def where_known(self, y: Floats, sigma: Floats) -> Floats:
        """Return NaN for the rows that no panel serves. A row is a demand on all its octave's tables together."""
        if not len(self._panels.edges) and not self._probe(y[::DF_NODES], sigma[::DF_NODES]):
            return np.full((self.outputs, len(y)), np.nan)
        values = self._read(y, sigma)
        missed = np.flatnonzero(np.isnan(values[0]))
        if self._probe(y[missed[::DF_NODES]], sigma[missed[::DF_NODES]]):
            values[:, missed] = self._read(y[missed], sigma[missed])
        return values


def octave_nodes(octave: float) -> Floats:
    """Return Chebyshev points in log df, from 2^octave to twice that."""
    return np.asarray(2 ** (octave + (1 + _POINTS) / 2))


def between_tables(
    tables: Sequence[StudentTable],
    y: Floats,
    sigma: Floats,
    place: Floats,
    tolerance: Callable[[Floats, Floats], Floats | float],
    decay: float,
) -> Floats:
    """Interpolate the tables at `octave_nodes` to each row's place in the octave, from 0 to 1.

    A row gets NaN unless its last coefficient, and the one before over `decay`, are together within the tolerance.
    """
    at_nodes = [table.where_known(y, sigma) for table in tables]
    out = np.empty_like(at_nodes[0])
    for start in range(0, len(y), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        values = np.array([node[:, part] for node in at_nodes])
        with np.errstate(all="ignore"):  # A value that is not finite fails its row.
            # Differences keep a quantile that rests on an atom exactly there.
            series = np.einsum("kn,nor->kor", _TO_SERIES, values - values[0])
            error = abs(series[-1]) + abs(series[-2]) / decay
            resolved = (error <= tolerance(np.moveaxis(values, 0, -1), sigma[part])).all(0)
            found = values[0] + np.polynomial.chebyshev.chebval(2 * place[part] - 1, series, tensor=False)
        out[:, part] = np.where(resolved, found, np.nan)
    return out
