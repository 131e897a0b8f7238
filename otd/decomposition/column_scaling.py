"""The offset and unit of each slice along a tensor's last axis, while its modes are averaged."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from otd.decomposition import robust

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array
    from otd.decomposition.job import Job

PROBE_COUNT_RANGE = 2048, 32768  # the number of entries at which the fit is monitored
MIN_FIBRES = 32
MIN_NOISE_TO_FLOOR_RATIO = 1000  # columns with less noise are not rescaled


class ColumnScaling:
    """Offsets and units start as each column's median and spread. The units then track its noise.

    `values` and `fit` are standardised, and cover only a sample of the entries: the probes.
    """

    def __init__(self, job: Job, order: list[int]) -> None:
        shape, self._dtype = job.tensor.shape, job.low_rank.dtype
        self.size, memory_shape = shape[-1], [shape[axis] for axis in order]
        self._inner = math.prod(memory_shape[order.index(len(shape) - 1) + 1 :])
        probe_count = min(max(job.tensor.size // 64, PROBE_COUNT_RANGE[0]), PROBE_COUNT_RANGE[1])
        count = math.ceil(max(probe_count / self.size, MIN_FIBRES) / job.known_fraction)
        fibres = np.unravel_index(
            job.sample_indices(job.tensor.size // self.size, count), shape[:-1]
        )
        table = job.tensor[fibres].astype(np.float64)
        offsets, spreads, _ = robust.estimate_offsets_and_spreads(table)
        self._varying = spreads > 0
        for column in np.flatnonzero(~self._varying):  # the sample may have missed its variation
            offsets[column], spreads[column] = _measure_constant_column(job.tensor[..., column])
        self.offsets = robust.fill_missing_offsets(offsets)
        tiny = float(np.finfo(self._dtype).tiny)
        self.fitted_units = self.units = np.clip(np.nan_to_num(spreads), tiny, 1 / tiny)

        rows, self._probe_columns = np.nonzero(~np.isnan(table) & (spreads > 0))
        where = [index[rows] for index in fibres] + [self._probe_columns]
        self.probes = np.ravel_multi_index([where[axis] for axis in order], memory_shape)
        with np.errstate(over="ignore"):
            self.values = (
                table[rows, self._probe_columns] - self.offsets[self._probe_columns]
            ) / self.units[self._probe_columns]
        self.fit = np.zeros(self.values.size)
        largest = np.max(
            np.abs(self.offsets[self._probe_columns]) / self.units[self._probe_columns], initial=0
        )
        self.rounding = 4 * robust.get_relative_precision(self._dtype), float(largest)
        self._set_layout(np.ones(self.size))

    def _set_layout(self, rescale: Array) -> None:
        """The `inner` and `scales` of otd_column_scaling: see csrc/decomposition/unfolding.h."""
        self.layout = self._inner, np.array([self.offsets, 1 / self.units, rescale], self._dtype)

    def centre(self, cleaned: Array, sums: Array) -> None:
        """Move the mean of the noise from the cleaned tensor to the offsets."""
        shift = self._varying * sums[0] / np.maximum(sums[2], 1)
        cleaned.reshape(-1, self.size, self._inner)[...] -= shift.astype(self._dtype)[:, None]
        self.offsets = self.offsets + shift * self.units
        shift = shift[self._probe_columns]
        self.values -= shift
        self.fit -= shift

    def update(self, fit: Array, sums: Array, floor: float) -> Array:
        """Store a pass's fit of the probes, and equalise the noise. Returns the fit's changes."""
        power = sums[1] / np.maximum(sums[2], 1)
        noisy, rescale = power > (MIN_NOISE_TO_FLOOR_RATIO * floor) ** 2, np.ones(self.size)
        if (logs := np.log(power[noisy])).size:
            rescale[noisy] = np.exp((logs.sum() / logs.size - logs) / 2)
        self.fitted_units, self.units = self.units, self.units / rescale
        self._set_layout(rescale)
        rescale = rescale[self._probe_columns]
        changes: Array = np.abs(fit - self.fit) * rescale
        self.values, self.fit = self.values * rescale, fit * rescale
        return changes


def _measure_constant_column(column: Array) -> tuple[float, float]:
    """The median of a column that mostly holds one value, and the median distance of the rest."""
    values = column[~np.isnan(column)].astype(np.float64)
    if not values.size:
        return math.nan, 0
    distances = np.abs(values / 2 - (offset := robust.compute_median(values)) / 2)
    return offset, 2 * robust.compute_median(distances[distances > 0]) if distances.any() else 0
