"""The outlier threshold of a tensor whose unit and noise are unknown."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from otd.decomposition.robust import SIGMAS_PER_MEDIAN, compute_median

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array
    from otd.decomposition.modes import Mode

# Thresholds, in standard deviations of the residual.
INITIAL_SIGMAS = 1.0
CLIPPING_SIGMAS = 1.25
REJECTING_SIGMAS = 2.5

NOISE_MARGIN = 1.1  # over the largest singular value that noise would have
REJECTING_RIDGE_WEIGHT = 0.4  # rejected outliers need a smaller ridge
MIN_THRESHOLD_TO_CHANGE_RATIO = 1.5  # so that the threshold does not slow convergence
CONVERGENCE_TOLERANCES = 0.07, 0.2  # of each stage, in standard deviations
MIN_RESIDUAL = 1e-7  # as a fraction of the data's spread


class Threshold:
    """Tracks the residual at a sample of the entries, and derives lambda 2 and the ridge.

    The first stage clips the residuals, as eq. 10 does, and finds the subspace. The second rejects
    large ones, which removes the bias of clipped outliers. All values are in the columns' units.
    """

    def __init__(self, values: Array, rounding: tuple[float, float], known_fraction: float) -> None:
        self._precision, self._offset = rounding
        self._known_fraction = known_fraction
        self.floor = MIN_RESIDUAL
        self.sigma = 1.0 if values.size else 0.0
        self._level = INITIAL_SIGMAS * self.sigma
        self._is_rejecting = False
        self.converged = not values.size

    @property
    def cutoff(self) -> dict[str, float]:
        """The next pass's otd_cutoff: see csrc/decomposition/unfolding.h."""
        rejection_point = 2 * self._level if self._is_rejecting else math.inf
        return {"threshold": self._level, "rejection_point": rejection_point}

    @property
    def final_cutoff(self) -> dict[str, float]:
        """The same for the result, where outliers count in full even if the passes ran out."""
        level = self._level if self._is_rejecting else REJECTING_SIGMAS * self.sigma
        return {"threshold": level, "rejection_point": 2 * level}

    @property
    def significant_residual(self) -> float:
        """A residual that is well above noise and rounding."""
        return max(2 * self.sigma, 1000 * self.floor)

    def compute_ridge(self, mode: Mode, noise_power: float) -> float:
        """The energy that a component of `mode` needs to be distinct from noise and outliers."""
        short, long = sorted((mode.length, mode.fibre_count))
        noise = NOISE_MARGIN * math.sqrt(noise_power) * (math.sqrt(short) + math.sqrt(long))
        # At weight 1 this is principal component pursuit's balance of its two norms. In an
        # unfolding that is large for its rank, true components can clear a higher bar, and that
        # keeps slow objects out of a video's background.
        weight = (short / max(2 * mode.rank, 18)) ** (1 / 3)
        if self._is_rejecting:
            weight = REJECTING_RIDGE_WEIGHT * min(weight, 1)
        outliers = weight * self._level * math.sqrt(self._known_fraction * long)
        return max(noise, outliers) ** 2

    def compute_median_residual(self, residuals: Array) -> float:
        return max(compute_median(np.abs(residuals)), self.floor)

    def update(
        self, values: Array, fit: Array, changes: Array, residual_dof: float, may_converge: bool
    ) -> None:
        """Update from a pass's fit of the sampled entries, and the change of each."""
        self.floor = max(MIN_RESIDUAL, self._precision * (self._offset + float(np.abs(fit).max())))
        self.sigma = (
            SIGMAS_PER_MEDIAN * self.compute_median_residual(values - fit) / math.sqrt(residual_dof)
        )
        if may_converge and math.sqrt(changes @ changes / changes.size) <= max(
            CONVERGENCE_TOLERANCES[self._is_rejecting] * self.sigma, self.floor / 2
        ):
            self.converged, self._is_rejecting = self._is_rejecting, True
        min_level = min(MIN_THRESHOLD_TO_CHANGE_RATIO * float(changes.max()), 2 * self._level)
        self._level = max(
            (REJECTING_SIGMAS if self._is_rejecting else CLIPPING_SIGMAS) * self.sigma, min_level
        )
