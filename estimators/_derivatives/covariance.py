"""The posterior covariance that a denoiser implies, Cov(X | Y = y) = σ² ∂m/∂y, applied to one vector at a time."""

from dataclasses import dataclass, replace

import numpy as np

from estimators._derivatives.signals import SignalBox, length
from estimators.arguments import Floats

MOST_SHRINKS = 10
SHRINK = 4
ROUGH = 0.03
"""Central differences at two steps that differ by this share of their size are not yet converging."""


class NotFinite(ValueError):
    """The denoiser gave NaN or an infinity."""


@dataclass(frozen=True)
class Covariance:
    """Cov(X | Y = signal)/σ², by central differences of fourth order. Vectors are flat."""

    m: SignalBox
    signal: Floats
    gain: float
    """The factor on the function's Jacobian: 1 for a mean, and σ² for a score."""
    identity: float
    """The multiple of the identity to add: 0 for a mean, and 1 for a score."""
    rounding: float
    """The length of the error that rounding puts into one evaluation, times the gain."""
    step: float

    @classmethod
    def at(cls, m: SignalBox, signal: Floats, sigma: float, score: bool, rng: np.random.Generator) -> "Covariance":
        """Choose the step along the direction in which m changes fastest."""
        value, gain = m(signal[None]), sigma * sigma if score else 1.0
        _require_finite(value)
        rounding = m.epsilon * (gain * length(value) + length(signal) + sigma)
        # Rounding costs rounding/step, and truncation (step/σ)⁴ if m varies over a length σ.
        covariance = cls(m, signal, gain, float(score), rounding, sigma * (rounding / sigma) ** (1 / 5) / 2)
        steepest = rng.normal(size=signal.size)
        for _ in range(2):
            image = covariance(steepest)
            steepest = image if image.any() else steepest
        return covariance._fitted_to(steepest / length(steepest))

    @property
    def noise(self) -> float:
        """The length of the error that rounding puts into the image of a unit vector."""
        return self.rounding / self.step

    def __call__(self, vector: Floats) -> Floats:
        if not (size := length(vector)):
            return vector
        near, far = self._differences(vector / size)
        return (near + (near - far) / 3) * size + self.identity * vector

    def _differences(self, unit: Floats) -> tuple[Floats, Floats]:
        offsets = np.multiply.outer(self.step * np.array([1, -1, 2, -2]), unit.reshape(self.signal.shape))
        values = self.m(self.signal + offsets).reshape(4, -1)
        _require_finite(values)
        right, left, far_right, far_left = values * self.gain
        return (right - left) / (2 * self.step), (far_right - far_left) / (4 * self.step)

    def _fitted_to(self, unit: Floats) -> "Covariance":
        """Shrink the step while that lowers the error, as it must where m varies over a length well below σ."""
        best, gap = self, self._relative_gap(unit)
        for _ in range(MOST_SHRINKS):
            # The gap is the error at second order, so its square is about the error at fourth.
            if gap**2 <= SHRINK * best.noise:
                break
            smaller = replace(best, step=best.step / SHRINK)
            smaller_gap = smaller._relative_gap(unit)
            if gap < ROUGH and smaller_gap > gap / 2:
                break
            best, gap = smaller, smaller_gap
        return best

    def _relative_gap(self, unit: Floats) -> float:
        near, far = self._differences(unit)
        return length(near - far) / max(length(near), 1.0)


def _require_finite(values: Floats) -> None:
    if not np.isfinite(values).all():
        raise NotFinite("m is not finite at y or close to it, so it has no Jacobian there; check it")
