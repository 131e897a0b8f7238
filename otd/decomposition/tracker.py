"""The stream's default model: online factor analysis, with an offset and a noise per column.

csrc/decomposition/tracker.h decomposes each sample and removes its outliers. The model is updated
from a block of cleaned samples at a time, by an incremental SVD. All of it is in multiples of each
column's noise, so it is invariant to offsets and units.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from otd import _decomposition
from otd.decomposition import arguments, robust
from otd.decomposition.migration import Migratable
from otd.decomposition.regression import Design

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array

OFFSET, NOISE, PREVIOUS, INLIER_VOTES, ENERGY, WEIGHT, DEVIATION = range(_decomposition.COLUMN_ROWS)

MAX_SAMPLED_COLUMNS = 4096  # these determine the coefficients and the components
MIN_BLOCK_SAMPLES, MAX_BLOCK_SAMPLES = 8, 32
MAX_BLOCK_ENTRIES = 2**22  # limits the memory of a block
MIN_KNOWN_VALUES = 4  # to initialise a column
EXTRA_COMPONENTS = 3  # tracked in case they rise above the noise
WEIGHT_EXPONENT = 4  # the first t of n samples have (t / n) ** WEIGHT_EXPONENT of the weight
MIN_SIGNAL_FRACTION = 1 / 64  # of the total noise, since correlated noise has weaker components
MIN_EFFECTIVE_SAMPLES = 16
NOISE_MEMORY_SAMPLES = 48


class Tracker(Migratable):
    def __init__(
        self, sample: Array, rank: int | None, forgetting: float, seed: int | None
    ) -> None:
        size, dtype = sample.size, arguments.get_float_dtype(sample)
        self._max_rank = min(rank or robust.DEFAULT_RANK, size - 1)
        self._decay = 1 - forgetting
        sampled = np.random.default_rng(seed).choice(
            size, min(size, MAX_SAMPLED_COLUMNS), replace=False
        )
        self._sampled_columns = np.sort(sampled).astype(np.intc)
        self._columns = np.zeros((_decomposition.COLUMN_ROWS, size), dtype)
        self._columns[[OFFSET, NOISE, PREVIOUS]] = np.nan
        self._columns[DEVIATION] = 1
        # Rows whose outer products sum to the covariance beyond the noise, the strongest first.
        self._components = np.zeros((1, size), dtype)
        self._block = np.empty((MIN_BLOCK_SAMPLES, size), dtype)
        self._misfits: list[float] = []  # of the samples in the block
        self._known_count = 0.0  # their sampled entries that were used
        self._known_fraction = 0.0  # its running mean, as a fraction
        self._effective_samples = 0.0  # in earlier blocks
        self._squared_weight_sum = 1.0  # of those samples
        self._has_empty_columns = True  # may be True after all have had a value
        self._set_rank(0)
        self._coefficients = self._work[:0].copy()

    def _set_rank(self, rank: int) -> None:
        self.rank = rank
        self._design = Design(self._components[:rank, self._sampled_columns])
        self._work = np.zeros(
            _decomposition.get_tracker_work_size(self._sampled_columns.size, max(rank, 1))
        )

    def update(self, sample: Array, learn: bool) -> tuple[Array, Array]:
        values = arguments.flatten_sample(sample, self._columns.dtype)
        # A full block waits for the next sample, so the last one's parts follow from the model.
        if learn and len(self._misfits) == len(self._block):
            if np.isinf(values).any():
                raise arguments.create_sample_error(sample, values.dtype)
            self._process_block()
        low_rank, sparse = np.empty_like(values), np.empty_like(values)
        misfit, known = _decomposition.track_sample(
            self._columns,
            self._components,
            self._sampled_columns,
            self._design.basis,
            self._design.work,
            self._work,
            values,
            low_rank,
            sparse,
            self._block,
            len(self._misfits) if learn else -1,
        )
        if misfit < 0:
            raise arguments.create_sample_error(sample, values.dtype)
        if learn:
            self._coefficients = self._work[: self.rank].copy()
            if misfit:
                self._misfits.append(misfit)
                self._known_count += known
        if self._has_empty_columns:
            low_rank = robust.fill_missing_offsets(low_rank)
        return low_rank.reshape(sample.shape), sparse.reshape(sample.shape)

    def _process_block(self) -> None:
        columns, block, count = self._columns, self._block, len(self._block)
        uninitialized = np.flatnonzero(np.isnan(columns[NOISE]))
        values = block[:, uninitialized]
        block[:, uninitialized] = 0

        # If most samples fit badly, the stream has changed: discount the past.
        if (misfit := sorted(self._misfits)[count // 2]) > 1:
            self._effective_samples = max(
                self._effective_samples / misfit,
                min(self._effective_samples, MIN_EFFECTIVE_SAMPLES),
            )
            columns[INLIER_VOTES] /= misfit
        decay = (
            self._effective_samples / (self._effective_samples + count)
        ) ** WEIGHT_EXPONENT * self._decay**count
        self._effective_samples += count
        self._squared_weight_sum = decay**2 * self._squared_weight_sum + (1 - decay) ** 2 / count
        if uninitialized.size < block.shape[1]:
            self._update_model(decay)
        self._initialize_columns(uninitialized, values)

        # A column whose outliers outvote its inliers has changed, and is reinitialised.
        columns[INLIER_VOTES] *= self._decay**count
        changed = np.flatnonzero(columns[INLIER_VOTES] < 0)
        columns[NOISE, changed], columns[INLIER_VOTES, changed] = np.nan, 0
        self._components[:, changed] = 0
        self._has_empty_columns = self._has_empty_columns and bool(np.isnan(columns[OFFSET]).any())
        self._set_rank(self.rank)

        memory = min(
            self._effective_samples, 1 / (1 - self._decay) if self._decay < 1 else math.inf
        )
        max_length = min(memory / 8, MAX_BLOCK_SAMPLES, MAX_BLOCK_ENTRIES / block.shape[1])
        if (length := max(int(max_length), MIN_BLOCK_SAMPLES)) != count:
            self._block = np.empty((length, block.shape[1]), block.dtype)
        self._misfits, self._known_count = [], 0

    def _update_model(self, decay: float) -> None:
        """Update the offsets, the noise and the components. `decay` is the weight of the past."""
        columns, block, old = self._columns, self._block, self._components
        offset, noise = columns[OFFSET], columns[NOISE]
        # A sample with a large misfit is scaled to typical size, so only a repeated one is learnt.
        weights = math.sqrt((1 - decay) / len(block)) / np.array(self._misfits)

        memory = min(self._effective_samples / 6, NOISE_MEMORY_SAMPLES)
        growth = np.sqrt((memory + columns[ENERGY]) / (memory + columns[WEIGHT]))
        columns[ENERGY : WEIGHT + 1] = 0
        min_growth = robust.MIN_RELATIVE_NOISE * np.sqrt(np.einsum("ij,ij->j", old, old))
        with np.errstate(divide="ignore", invalid="ignore"):
            min_growth = np.fmax(
                min_growth, robust.get_relative_precision(block.dtype) * np.abs(offset) / noise
            )
        growth = np.where(noise > 0, np.maximum(growth, min_growth), 1)

        # The eigenvectors of the sampled columns' Gram matrix combine the rows of all columns.
        weights = np.concatenate([np.full(len(old), math.sqrt(decay)), weights])
        rows = np.concatenate([old[:, self._sampled_columns], block[:, self._sampled_columns]])
        rows = rows * weights[:, None] / growth[self._sampled_columns]
        variances, vectors = np.linalg.eigh(rows @ rows.T)
        variances, vectors = np.maximum(variances[::-1], 1e-300), vectors[:, ::-1]
        varying_count = int(np.count_nonzero(noise[self._sampled_columns] > 0))
        known_fraction = self._known_count / max(varying_count * len(block), 1)
        self._known_fraction += (1 - decay) * (known_fraction - self._known_fraction)
        signals = np.maximum(variances - (1 - decay) * known_fraction, 0)  # less the block's noise
        min_signal = max(
            robust.compute_noise_edge(1 / self._squared_weight_sum, varying_count) - 1,
            MIN_SIGNAL_FRACTION * varying_count,
        )
        self.rank = min(
            int(np.count_nonzero(signals > min_signal * self._known_fraction)), self._max_rank
        )

        tracked_count = min(self.rank + EXTRA_COMPONENTS, len(rows))
        mixing = (vectors * np.sqrt(signals / variances))[:, :tracked_count].T * weights
        mixing = mixing.astype(block.dtype)
        self._components = mixing[:, : len(old)] @ old
        self._components += mixing[:, len(old) :] @ block
        self._components /= growth
        offset += np.nan_to_num(noise) * (np.square(weights[len(old) :], dtype=block.dtype) @ block)
        noise *= growth

    def _initialize_columns(self, indices: Array, values: Array) -> None:
        """Initialise these columns from the medians of their values, if they have enough."""
        if not indices.size:
            return
        known = len(values) - np.count_nonzero(np.isnan(values), axis=0)
        offsets, spreads, _ = robust.estimate_offsets_and_spreads(values)
        has_enough = known >= MIN_KNOWN_VALUES
        for row, start in ((OFFSET, offsets), (NOISE, spreads), (INLIER_VOTES, known / 2)):
            self._columns[row, indices[has_enough]] = start[has_enough]

    @property
    def is_ready(self) -> bool:
        return not np.isnan(self._columns[NOISE]).all()

    @property
    def noise(self) -> Array:
        return np.array(self._columns[NOISE])

    def get_basis(self) -> Array:
        components = self._components[: self.rank] * np.nan_to_num(self._columns[NOISE])
        return np.vstack([robust.fill_missing_offsets(self._columns[OFFSET]), components]).T

    def get_coefficients(self) -> Array:
        return np.array([1, *self._coefficients], self._columns.dtype)
