"""The search: every family's candidates are fitted to the sketch, and the leaders again to all the nodes."""

import numpy as np

from .candidate import MARGIN, Mode
from .families import ALWAYS, BRIEF, FINE_DETAIL
from .family import Family, Findings, by_weight
from .frame import Frame, Nodes

FREQUENCIES = np.linspace(0.05, 4, 80)[:, None]  # For the residuals. Noise damps higher ones beyond recovery.
WAVES_LEFT = 8  # No prior is expected to gain more than this many times what the strongest residual wave is worth.
MOST_POLISHED = 20
SKETCH_ERROR_PER_ROW = 1e-5  # The log-likelihood that a mode of the sketch may gain by moving to the sample's.


def search(frame: Frame, sketch: Nodes, *, brief: bool) -> list[Mode]:
    """Return every mode found."""
    found = Findings(frame, sketch)
    _fit(BRIEF if brief else ALWAYS, found)
    if not brief:
        found.likelihood_left = WAVES_LEFT * _misfit(found)
        _fit(FINE_DETAIL, found)
    return found.modes


def leaders(modes: list[Mode], nodes: Nodes, sketch: Nodes) -> list[Mode]:
    """Rank the modes again on all the nodes, since a coarse sketch flatters large families, and polish the best."""
    slack, best, ranked = SKETCH_ERROR_PER_ROW * nodes.weight.sum(), -np.inf, []
    changes: list[float] = []
    for mode in sorted(modes, key=by_weight, reverse=True):
        # The sketch's errors are much alike for all modes, so those seen so far tell what this one could gain.
        if changes and mode.log_weight + max(changes) + np.ptp(changes) < best - 2 * MARGIN - slack:
            break
        ranked.append(rescored := mode.rescored(nodes))
        changes.append(rescored.log_weight - mode.log_weight)
        best = max(best, rescored.log_weight)
    ranked, least = sorted(ranked, key=by_weight, reverse=True), best - MARGIN - slack
    polished = [mode.polished(nodes, sketch, least) for mode in ranked[:MOST_POLISHED] if mode.log_weight > least]
    return sorted(polished, key=by_weight, reverse=True)


def _fit(families: list[Family], found: Findings) -> None:
    for family in families:
        for candidate in family.candidates(found):
            log_odds = family.log_odds(len(candidate.laws))
            found.modes.append(
                mode := candidate.fit(found.nodes, family.name, log_odds, found.best, guides=family.guides)
            )
            found.best = max(found.best, mode.log_weight)


def _misfit(found: Findings) -> float:
    """Return about the log-likelihood that the strongest wave in the leader's residuals is worth."""
    nodes, prior = found.nodes, max(found.modes, key=by_weight).gaussians
    signal = np.exp(1j * FREQUENCIES * prior.means - FREQUENCIES**2 * prior.variances / 2) @ prior.weights
    damping = np.exp(-(FREQUENCIES**2) * nodes.noise / 2) @ nodes.weight
    observed = nodes.waves(FREQUENCIES[:, 0]) @ nodes.weight
    return float(np.max(np.abs(observed - signal * damping)) ** 2 / found.frame.count)
