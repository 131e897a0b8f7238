"""Robust factor analysis of a table that fits in memory: rows = offset + r L + noise + outliers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from otd.decomposition import robust
from otd.decomposition.regression import CUTOFF, ColumnDesign, Design, Fits

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array

INLIER_VARIANCE = 0.973  # of normal noise within the cutoff
EXTRA_COMPONENTS = 6  # tracked in case they rise above the noise
MIN_KNOWN_FRACTION = 0.25  # a column with fewer known entries is refitted
MAX_OUTLIER_FRACTION = 0.1  # and so is one with more outliers
MIN_EIGENGAP_RATIO = 3  # to the next component's signal
MIN_EXPLAINED_FRACTION = 0.1  # of the variance that remains after the component
MIN_SPECTRUM_DECAY = 2  # over the extra components; below it, more are computed
CONVERGENCE_TOLERANCE = 0.03  # a mean change below this many deviations ends the passes
STALL_TOLERANCE, STALL_PASSES = 0.3, 4  # so does a change below this, once it stops decreasing


class FactorAnalysis:
    """Learns each column's offset and noise, and components in multiples of that noise.

    No column of the table may be constant.
    """

    def __init__(
        self, table: Array, offsets: Array, spreads: Array, min_noises: Array, *, rank: int
    ) -> None:
        self._table, self.offsets, self.noises = table, offsets, spreads
        self._min_noises = np.maximum(robust.MIN_RELATIVE_NOISE * spreads, min_noises)
        self._known_counts = len(table) - np.count_nonzero(np.isnan(table), axis=0)
        # The inliers of a column may be half of it, and must outnumber what is fitted to them.
        self._max_rank = min(rank, table.shape[1] - 1, len(table) // 3)
        self.components = np.zeros((0, table.shape[1]))
        self._directions = self.components
        self._last_fit: Array | None = None
        self._changes: list[float] = []
        self.converged = self._max_rank < 0

    def standardize(self, rows: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray((rows - self.offsets) / self.noises)

    def run_pass(self, rng: np.random.Generator) -> None:
        """One pass: fit the rows, measure the noise, and find the components of the inliers."""
        values = self.standardize(self._table)
        fits = Design(self.components).fit_samples(values)
        residuals = np.subtract(values, fits.values, out=values)
        scores = np.abs(
            residuals - robust.compute_column_medians(residuals)
        )  # outliers may lie to one side
        scores /= fits.deviations
        growth = np.maximum(self._estimate_noises(scores), self._min_noises / self.noises)
        inliers = scores <= CUTOFF * growth * fits.noises[:, None]
        change = self._measure_change(fits, growth)

        cleaned = np.where(inliers, residuals, 0)
        cleaned += fits.values
        self._refit_columns(cleaned, inliers, fits.coefficients, growth)
        cleaned /= growth
        # A row with a large misfit is scaled to typical size, so only a repeated one is learnt.
        weights = 1 / fits.noises
        shift = weights**2 @ cleaned / (weights @ weights)
        cleaned -= shift
        cleaned *= weights[:, None] / math.sqrt(len(cleaned))
        self.noises = self.noises * growth
        self.offsets = self.offsets + self.noises * shift

        previous_rank = len(self.components)
        self._find_components(cleaned, float(inliers.mean()), growth, rng)
        self._changes.append(change)
        has_stalled = min(self._changes[:-STALL_PASSES], default=math.inf) < min(
            *self._changes[-STALL_PASSES:], STALL_TOLERANCE
        )
        self.converged = has_stalled or (
            change < CONVERGENCE_TOLERANCE and len(self.components) <= previous_rank
        )

    def _estimate_noises(self, scores: Array) -> Array:
        """Each column's noise: the root mean square of its scores within the cutoff."""
        initial_noises = robust.SIGMAS_PER_MEDIAN * robust.compute_column_medians(scores)
        is_inlier = scores <= CUTOFF * initial_noises
        kept, count = np.where(is_inlier, scores, 0), np.count_nonzero(is_inlier, axis=0)
        residual_dof = np.maximum(count - len(self.components) - 1, count / 3)
        noises: Array = np.sqrt(
            np.einsum("ij,ij->j", kept, kept) / (INLIER_VARIANCE * residual_dof)
        )
        return noises

    def _refit_columns(
        self, cleaned: Array, inliers: Array, coefficients: Array, growth: Array
    ) -> None:
        """Refit columns that are mostly missing, which would converge too slowly, or that have many
        outliers, which may be a missed component.
        """
        is_sparse = self._known_counts < MIN_KNOWN_FRACTION * len(cleaned)
        outliers = self._known_counts - np.count_nonzero(inliers, axis=0)
        candidates = np.flatnonzero(
            is_sparse | (outliers > MAX_OUTLIER_FRACTION * self._known_counts)
        )
        if not (candidates.size and coefficients.size):
            return
        values = np.ascontiguousarray(self.standardize(self._table)[:, candidates].T)
        fits, medians, _ = ColumnDesign(coefficients, self.components / growth).fit_columns(values)
        is_inlier = np.abs(values - fits.values) <= CUTOFF * growth[candidates, None]
        is_better = (
            np.count_nonzero(is_inlier, 1)
            > (1 + MAX_OUTLIER_FRACTION) * (self._known_counts - outliers)[candidates]
        )
        is_better |= is_sparse[candidates]
        cleaned[:, candidates[is_better]] = (np.where(is_inlier, values, fits.values).T + medians)[
            :, is_better
        ]

    def _measure_change(self, fits: Fits, growth: Array) -> float:
        """The mean change of the fit or the noise. Capped, since a few rows may oscillate."""
        last, self._last_fit = self._last_fit, self.offsets + self.noises * fits.values
        if last is None:
            return math.inf
        changes = np.minimum(np.abs(self._last_fit - last) / self.noises, 1)
        return max(float(changes.mean()), float(np.abs(np.log(growth)).mean()))

    def _find_components(
        self, cleaned: Array, noise: float, growth: Array, rng: np.random.Generator
    ) -> None:
        """Subspace iteration from the last pass's directions, adding more as needed."""
        edge = noise * robust.compute_noise_edge(*cleaned.shape)
        total = float(np.einsum("ij,ij->", cleaned, cleaned))
        max_count = min(max(self._max_rank, robust.DEFAULT_RANK) + 1, *cleaned.shape)
        directions, count = self._directions / growth, len(self.components) + EXTRA_COMPONENTS
        while True:
            directions = directions[: (count := min(count, max_count))]
            random_weights = rng.standard_normal((count - len(directions), len(cleaned)))
            directions = np.vstack([directions, random_weights @ cleaned])
            for _ in range(2):
                left, _ = np.linalg.qr(cleaned @ directions.T)
                _, singular_values, directions = np.linalg.svd(
                    left.T @ cleaned, full_matrices=False
                )
            variances = singular_values**2
            is_incomplete = variances[-1] > max(
                edge, variances[max(count - EXTRA_COMPONENTS, 0)] / MIN_SPECTRUM_DECAY
            )
            if not is_incomplete or count == max_count:
                break
            count *= 2
        rank = min(_count_components(variances, total, noise, edge), self._max_rank)
        self._directions = directions
        self.components = directions[:rank] * np.sqrt(variances[:rank, None] - noise)


def _count_components(variances: Array, total: float, noise: float, edge: float) -> int:
    """The rank: up to the last component above `edge` with an eigengap or a large variance.

    Correlated noise and slow objects in a video give a long tail of weak components, which this
    excludes.
    """
    signals, remaining = variances - noise, total - np.cumsum(variances)
    has_gap = np.append(signals[:-1] > MIN_EIGENGAP_RATIO * signals[1:], False)
    counted = (variances > edge) & (has_gap | (variances > MIN_EXPLAINED_FRACTION * remaining))
    rank, above = int(np.flatnonzero(counted).max(initial=-1)) + 1, int(np.sum(variances > edge))
    # Many equal components each explain little, but count if together they explain most.
    return above if variances[rank:above].sum() > max(remaining[above - 1], 0) else rank
