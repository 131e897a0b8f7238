"""The subspace of each averaged mode, and the selection of the modes to average."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from otd import _decomposition

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array

INITIAL_RANK = 10  # the default rank; it grows if all components are used
MAX_ERROR_RATIO = 2.0  # a mode is dropped if another's residual is this many times smaller,
MAX_PARAMETER_RATIO = 3.0  # or if another needs this many times fewer parameters
EQUAL_ERROR_RATIO = 1.1  # for a residual that is at most this many times larger


class Mode:
    """One unfolding of the cleaned tensor, and an orthonormal basis for its fibres."""

    def __init__(self, cleaned: Array, axis: int, rank: int, rng: np.random.Generator) -> None:
        self.length = cleaned.shape[axis]
        self.fibre_count = cleaned.size // self.length
        self.rank = rank = min(rank, max(min(self.length, self.fibre_count) // 2, 1))
        self._tensor = cleaned.reshape(math.prod(cleaned.shape[:axis]), self.length, -1)
        self._basis = rng.standard_normal((rank, self.length)).astype(cleaned.dtype)
        self._products = np.empty_like(self._basis)
        self._work = np.empty(rank * _decomposition.BLOCK_FIBRES, cleaned.dtype)
        self._energies = np.zeros(rank)
        self.residual_dof = 1.0  # the fraction of the degrees of freedom left by the last fit
        self.parameter_count = 0  # of the last fit
        self.rank_used = 0

    def update_basis(self) -> None:
        """Stream the fibres into B (eq. 13), and take the basis that spans it (eq. 14)."""
        _decomposition.accumulate_mode(self._tensor, self._basis, self._products, self._work)
        products = self._products.T.astype(np.float64, copy=False)
        vectors, self._energies, _ = np.linalg.svd(products, full_matrices=False)
        self._basis[...] = vectors.T

    def add_fit(self, low_rank: Array, weight: float, ridge: float, rank: int) -> None:
        """Add `weight` times the fit by the first `rank` components to the flat `low_rank`.

        This is eq. 9 with each basis vector scaled to its energy above the ridge, so a weak
        component drops out and a strong one is barely shrunk.
        """
        energies = self._energies[:rank]
        weights = 1 - ridge / energies[energies > ridge]
        self.rank_used, used = weights.size, float(weights.sum())
        self.residual_dof = max((1 - used / self.length) * (1 - used / self.fibre_count), 0.01)
        self.parameter_count = weights.size * (self.length + self.fibre_count - weights.size)
        self.add_projection(low_rank, weight * weights)

    def add_projection(self, low_rank: Array, weights: Array) -> None:
        if weights.size:
            weighted = self._basis[: weights.size] * weights[:, None]
            weighted = weighted.astype(low_rank.dtype, copy=False)
            _decomposition.add_mode(self._tensor, self._basis, weighted, low_rank, self._work)

    @property
    def basis(self) -> Array:
        """The components that the last fit used, as columns."""
        return self._basis[: self.rank_used].T.copy()


def select_modes(modes: list[Mode], residuals: list[float]) -> list[Mode]:
    """The modes that no other dominates, given each one's median residual.

    A video is of low rank only in time: averaging in its rows and columns would blur it.
    """
    scores = [
        (residual / math.sqrt(mode.residual_dof), mode.parameter_count)
        for mode, residual in zip(modes, residuals, strict=True)
    ]
    kept = [
        mode
        for mode, (error, cost) in zip(modes, scores, strict=True)
        if not any(
            error > MAX_ERROR_RATIO * other_error
            or (
                cost > MAX_PARAMETER_RATIO * other_cost > 0
                and other_error < EQUAL_ERROR_RATIO * error
            )
            for other_error, other_cost in scores
        )
    ]
    return kept or modes
