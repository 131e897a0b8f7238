"""The paper's Algorithms 1 and 2 as printed, one sample at a time."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from otd import _decomposition
from otd.decomposition import arguments
from otd.decomposition.migration import Migratable

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array

# Small, because its random fit of the first sample stays in B permanently.
FIRST_BASIS_SIGMA = 1e-3
MIN_BASIS_MAGNITUDE = 1e-12  # a smaller basis is reinitialised: it would regrow too slowly


class Subspace(Migratable):
    """The model of the data divided by `unit`. See csrc/decomposition/paper_stream.h."""

    def __init__(self, basis: Array, dtype: np.dtype[Any], unit: float) -> None:
        self.size, rank = basis.shape
        # Columns an odd number of cache lines apart do not compete for the same cache set.
        values_per_line = 64 // dtype.itemsize
        stride = (-(-self.size // values_per_line) | 1) * values_per_line
        self.unit = unit
        self.basis = np.zeros((rank, stride), dtype)
        self.basis[:, : self.size] = basis.T
        self.sweep_state = np.zeros(_decomposition.get_sweep_state_size(stride, rank), dtype)
        self.moments = np.zeros((rank, rank), dtype)
        self.coefficients = np.zeros(rank, dtype)
        self.is_first = True
        self._scratch: tuple[Array, Array] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scratch": None}

    def update(
        self, sample: Array, lambda1: float, lambda2: float, decay: float, learn: bool = True
    ) -> tuple[Array, Array]:
        dtype, rank = self.basis.dtype, len(self.basis)
        values = arguments.flatten_sample(sample, dtype)
        if self._scratch is None:  # reused, since page faults would cost a tenth of an update
            work = np.empty(_decomposition.get_stream_work_size(self.size, rank), dtype)
            self._scratch = work, np.empty(self.size, np.intc)
        low_rank, sparse = np.empty(sample.shape, dtype), np.empty(sample.shape, dtype)
        status = _decomposition.update_stream(
            self.basis,
            self.sweep_state,
            self.moments,
            self.coefficients,
            self._scratch[0],
            self._scratch[1],
            values,
            low_rank.reshape(-1),
            sparse.reshape(-1),
            lambda1 / self.unit,
            lambda2 / self.unit,
            decay,
            self.unit,
            self.is_first,
            learn,
        )
        if status == _decomposition.SAMPLE_INFINITE:
            raise arguments.create_sample_error(sample, dtype)
        if status:
            raise ValueError(
                f"the ratio of the sample to lambda1 and lambda2 overflows this {dtype} stream"
            )
        self.is_first &= not learn
        return low_rank, sparse

    def get_basis(self) -> Array:
        basis: Array = self.basis[:, : self.size].T * math.sqrt(self.unit)
        return basis

    def get_coefficients(self) -> Array:
        return self.coefficients * math.sqrt(self.unit)

    @property
    def rank(self) -> int:
        return len(self.basis)

    @property
    def has_vanished(self) -> bool:
        """Whether the ridge has shrunk the basis to zero, as after many zeros with forgetting."""
        return all(
            np.abs(array).max() < MIN_BASIS_MAGNITUDE for array in (self.coefficients, self.basis)
        )
