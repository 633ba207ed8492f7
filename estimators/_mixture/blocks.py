"""Blocks of rows for the compiled loops, each with only those components of the prior that its rows can notice.

A prior for many separate clusters has components in proportion to the rows, so visiting every pair is quadratic.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from estimators._numerics.compiled import in_threads
from estimators.arguments import Floats

if TYPE_CHECKING:
    from estimators._mixture.gaussian import GaussianMixture

Indices = NDArray[np.intp]

MANY_COMPONENTS = 1000  # A smaller prior is visited whole, which spares sorting the rows.
UNNOTICED = 800.0  # A component whose log posterior weight trails by this much has a weight that underflows.
ROUNDING = 1e-9  # Relative, in a log weight.
PAIRS_PER_BLOCK = 1 << 16  # About a millisecond of work.
ROW_COST = 8  # What a row costs beside its components, in components.


class Block(NamedTuple):
    rows: slice | Indices
    """Into the flattened rows."""
    components: Indices
    """In increasing order of their means."""
    mass_below: float = 0.0
    """Of the components left out that lie below the rows."""

    def columns(self, prior: "GaussianMixture") -> Floats:
        """Return the log weights, means and variances, as the compiled loops take them."""
        kept = self.components
        return np.array([np.log(prior.weights[kept]), prior.means[kept], prior.variances[kept]])


def for_each_block(prior: "GaussianMixture", y: Floats, sigma: Floats, work: Callable[[Block], None]) -> None:
    """Call `work`, in threads, on blocks that hold each row once. `y` and `sigma` have one shape."""
    components = np.argsort(prior.means)
    if len(prior) <= MANY_COMPONENTS:
        in_threads(lambda rows: work(Block(rows, components)), y.size, block=PAIRS_PER_BLOCK // (len(prior) + ROW_COST))
        return
    y, sigma = y.ravel(), sigma.ravel()
    with np.errstate(all="ignore"):  # A sigma of 0 or inf, or a far row, gives bounds that leave nothing out.
        octaves = np.floor(np.log2(sigma))
        order = np.lexsort((y, octaves))
        classes = np.split(order, 1 + np.flatnonzero(octaves[order[1:]] != octaves[order[:-1]])) if y.size else []
        blocks = [block for rows in classes for block in _halved(prior, y, sigma, rows, components, 0.0)]
    in_threads(lambda part: work(blocks[part.start]), len(blocks), block=1)


def _halved(
    prior: "GaussianMixture", y: Floats, sigma: Floats, rows: Indices, components: Indices, mass_below: float
) -> Iterator[Block]:
    """Drop the components that no row notices, and halve the rows, which are sorted by y, until the block is small."""
    weights, means, variances = prior.weights[components], prior.means[components], prior.variances[components]
    lowest, highest, noise = y[rows[0]], y[rows[-1]], sigma[rows] ** 2
    narrowest, widest = variances + noise.min(), variances + noise.max()
    nearest, farthest = means - np.clip(means, lowest, highest), np.maximum(means - lowest, highest - means)
    at_most = np.log(weights) - (np.log(narrowest) + nearest**2 / widest) / 2
    at_least = np.max(np.log(weights) - (np.log(widest) + farthest**2 / narrowest) / 2)
    dropped = at_most < at_least - ROUNDING * abs(at_least) - UNNOTICED
    components, mass_below = components[~dropped], mass_below + weights[dropped & (means < lowest)].sum()
    if len(rows) == 1 or len(rows) * (len(components) + ROW_COST) <= PAIRS_PER_BLOCK:
        yield Block(rows, components, mass_below)
    else:
        for half in np.array_split(rows, 2):
            yield from _halved(prior, y, sigma, half, components, mass_below)
