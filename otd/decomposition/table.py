"""The decomposition along one mode: a table, whose rows are the slices along that axis.

The factors are learnt on a bounded sample of the rows and columns. The whole is then split in one
pass: row by row if it is tall, and column by column if it is wide.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from otd.decomposition import robust
from otd.decomposition.factor_analysis import FactorAnalysis
from otd.decomposition.regression import CUTOFF, ColumnDesign, Design
from otd.decomposition.result import Decomposition

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array
    from otd.decomposition.job import Job

SAMPLE_ENTRIES = 2**19  # the approximate number of known entries to learn the factors on
MAX_SAMPLE_SIDE = 2048
# A sample this many times as long as it is wide adds about a twentieth to the error of the fit.
SAMPLE_ASPECT_RATIO, MIN_SAMPLE_SIDE = 8, 384
MIN_KNOWN_PER_COLUMN = 64  # in the sample, if the column has that many
BLOCK_ENTRIES = 2**16  # entries that are split at a time


def decompose_table(job: Job, axis: int) -> Decomposition:
    table = _Table(job, axis)
    factors, passes = table.factors, 0
    for _ in job.show_progress(range(job.passes), "Learning", has_length=False):
        if factors.converged:
            break
        factors.run_pass(job.rng)
        passes += 1
    coefficients, components, offsets, noises = table.split()

    # The basis is made orthonormal, and the components take up the difference.
    left, singular_values, right = np.linalg.svd(coefficients, full_matrices=False)
    dtype, shape = job.low_rank.dtype, table.data.shape[1:]
    result = Decomposition((job.low_rank, job.sparse))
    result.modes, result.bases = (axis,), (left.astype(dtype),)
    components = (
        singular_values[:, None] * right
    ) @ components  # float64, as they outgrow the entries
    result.components = components.reshape(len(singular_values), *shape)
    result.offset = np.expand_dims(offsets.astype(dtype).reshape(shape), axis)
    result.noise = np.expand_dims(noises.astype(dtype).reshape(shape), axis)
    result.passes, result.converged = passes, factors.converged
    return result


class _Table:
    def __init__(self, job: Job, axis: int) -> None:
        self.job = job
        self.data, self.low_rank, self.sparse = (
            np.moveaxis(np.asarray(array), axis, 0)
            for array in (job.tensor, job.low_rank, job.sparse)
        )
        self.height, self.width = len(self.data), self.data[0].size
        short_side = min(self.height, self.width, math.isqrt(SAMPLE_ENTRIES))
        long_side = min(
            SAMPLE_ENTRIES / short_side,
            MAX_SAMPLE_SIDE,
            max(SAMPLE_ASPECT_RATIO * short_side, MIN_SAMPLE_SIDE) / job.known_fraction,
        )
        count = math.ceil(long_side / math.sqrt(job.known_fraction))
        rows, columns = (job.sample_indices(length, count) for length in (self.height, self.width))
        self.is_tall = self.width <= min(self.height, count)
        sample = self._read(rows, columns)
        if self.is_tall and rows.size < self.height:
            sample = np.vstack(
                [sample, self._read(self._find_rows_for_sparse_columns(sample, rows), columns)]
            )

        self._offsets, spreads, min_noises = robust.estimate_offsets_and_spreads(sample)
        varying = spreads > 0
        self._varying = columns[varying]
        self._precision = robust.get_relative_precision(job.low_rank.dtype)
        rank = job.rank or robust.DEFAULT_RANK
        min_noises = np.maximum(min_noises, self._precision * np.abs(self._offsets))
        start = (
            array.compress(varying, -1) for array in (sample, self._offsets, spreads, min_noises)
        )
        self.factors = FactorAnalysis(*start, rank=rank)

    def _read(self, rows: Array, columns: Array) -> Array:
        where = np.unravel_index(columns, self.data.shape[1:])
        return np.asarray(self.data[(rows[:, None], *where)], np.float64, order="C")

    def _find_rows_for_sparse_columns(self, sample: Array, rows: Array) -> Array:
        """Extra rows for the columns that have too few known entries in `sample`."""
        extra_rows = [rows[:0]]
        for column in np.flatnonzero(np.count_nonzero(~np.isnan(sample), 0) < MIN_KNOWN_PER_COLUMN):
            known = np.flatnonzero(
                ~np.isnan(self._read(np.arange(self.height), np.array([column])))
            )
            extra_rows.append(known[self.job.sample_indices(known.size, MIN_KNOWN_PER_COLUMN)])
        return np.setdiff1d(np.concatenate(extra_rows), rows)

    def split(self) -> tuple[Array, Array, Array, Array]:
        """Set both parts. Returns the coefficients, the components, the offsets and the noises."""
        factors = self.factors
        coefficients = np.zeros((self.height, len(factors.components)))
        if self.is_tall:
            return coefficients, *self._split_rows(coefficients)
        if coefficients.size:
            design = Design(factors.components)
            for rows in self._iterate_row_blocks(self._varying.size):
                values = self._read(np.arange(self.height)[rows], self._varying)
                coefficients[rows] = design.fit_samples(factors.standardize(values)).coefficients
        return coefficients, *self._split_columns(coefficients)

    def _iterate_row_blocks(self, width: int) -> Iterator[slice]:
        step = max(BLOCK_ENTRIES // width, 1)
        for first in self.job.show_progress(range(0, self.height, step), "Fitting rows"):
            yield slice(first, first + step)

    def _split_rows(self, coefficients: Array) -> tuple[Array, Array, Array]:
        factors, varying = self.factors, self._varying
        offsets, noises = robust.fill_missing_offsets(self._offsets), np.zeros(self.width)
        offsets[varying], noises[varying] = factors.offsets, factors.noises
        components = np.zeros((len(factors.components), self.width))
        components[:, varying] = factors.components
        design, units = Design(components), np.where(noises > 0, noises, np.nan)
        for rows in self._iterate_row_blocks(self.width):
            values = self.data[rows].reshape(-1, self.width).astype(np.float64)
            with np.errstate(over="ignore"):
                values -= offsets
                fits = design.fit_samples(values / units)
            coefficients[rows] = fits.coefficients
            parts = _compute_parts(values, noises * fits.values, offsets, noises * fits.deviations)
            for array, part in zip((self.low_rank, self.sparse), parts, strict=True):
                array[rows] = part.reshape(array[rows].shape)
        return (components * noises).astype(self.low_rank.dtype), offsets, noises

    def _split_columns(self, coefficients: Array) -> tuple[Array, Array, Array]:
        design = ColumnDesign(coefficients, self.factors.components)
        components = np.empty((coefficients.shape[1], self.width), self.low_rank.dtype)
        offsets, noises, end = np.empty(self.width), np.empty(self.width), 0
        # A short column's noise is uncertain. This approximates Student's t over the normal.
        t_correction = 1 + 3 / max(self.height * self.job.known_fraction - design.rank, 1)
        blocks = list(_iterate_blocks(self.data.shape[1:], max(BLOCK_ENTRIES // self.height, 16)))
        for block in self.job.show_progress(blocks, "Fitting columns"):
            where = (slice(None), *block)
            source = np.moveaxis(self.data[where], 0, -1)
            values = np.array(source, np.float64, order="C").reshape(-1, self.height)
            column_range = slice(end, end := end + len(values))
            fits, medians, offsets[column_range] = design.fit_columns(values)
            noises[column_range] = np.fmax(
                fits.noises, self._precision * np.abs(medians) * (fits.noises > 0)
            )
            noises[column_range] = np.maximum(
                noises[column_range], robust.estimate_quantization_noise(values.T)
            )
            components[:, column_range] = fits.coefficients.T
            deviations = np.multiply(
                fits.deviations, t_correction * noises[column_range, None], out=fits.deviations
            )
            parts = _compute_parts(values, fits.values, medians[:, None], deviations)
            for array, part in zip((self.low_rank, self.sparse), parts, strict=True):
                np.moveaxis(array[where], 0, -1)[...] = part.reshape(source.shape)

        empty_columns, offsets = (
            np.flatnonzero(np.isnan(offsets)),
            robust.fill_missing_offsets(offsets),
        )
        cells: tuple[Any, ...] = (
            slice(None),
            *np.unravel_index(empty_columns, self.data.shape[1:]),
        )
        self.low_rank[cells] = offsets[empty_columns]
        return components, offsets, noises


def _compute_parts(
    centred: Array, fit: Array, offsets: Array, deviations: Array
) -> tuple[Array, Array]:
    """The low-rank and sparse parts. Overwrites all arguments but `offsets`."""
    centred -= fit
    fit += offsets
    deviations *= CUTOFF
    return fit, np.where(np.abs(centred) > deviations, centred, 0)


def _iterate_blocks(shape: tuple[int, ...], size: int) -> Iterator[tuple[Any, ...]]:
    """Indices that cut an array of this shape, in C order, into blocks of up to `size` entries."""
    inner = math.prod(shape[1:])
    if inner <= size:
        step = size // inner
        yield from ((slice(first, first + step),) for first in range(0, shape[0], step))
    else:
        yield from (
            (first, *rest) for first in range(shape[0]) for rest in _iterate_blocks(shape[1:], size)
        )
