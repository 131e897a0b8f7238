"""The decomposition along several modes: each pass cleans the tensor, and averages their fits."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from otd import _decomposition
from otd.decomposition import robust
from otd.decomposition.column_scaling import ColumnScaling
from otd.decomposition.job import Job, get_memory_order, read_chunks
from otd.decomposition.modes import INITIAL_RANK, Mode, select_modes
from otd.decomposition.result import Decomposition
from otd.decomposition.threshold import Threshold

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array

MAX_RAMP_PASSES = 20  # one component is added per pass, or more to finish in this many
MAX_MISFIT_VARIANCE = 0.015  # between fibres, of their mean misfit (0 to 1)


def fit_modes(job: Job, axes: list[int], selects_modes: bool = False) -> MultiModeFit:
    """Starts at INITIAL_RANK, and repeats at DEFAULT_RANK if every mode uses all of it."""
    fit = MultiModeFit(job, axes, selects_modes)
    if job.rank is None and len(fit.axes) > 1 and fit.uses_full_rank:
        fit = MultiModeFit(replace(job, rank=robust.DEFAULT_RANK), axes, selects_modes)
    return fit


class MultiModeFit:
    """Runs the passes. With `selects_modes` it drops modes, and stops if only one is left."""

    def __init__(self, job: Job, axes: list[int], selects_modes: bool = False) -> None:
        self.job = job
        # From here on, the axes are in the order in which the results lie in memory.
        order = get_memory_order(job.low_rank)
        self._data, self._low_rank, self._sparse = (
            np.asarray(array).transpose(order) for array in (job.tensor, job.low_rank, job.sparse)
        )
        self._columns = ColumnScaling(job, order)
        self._threshold = Threshold(
            self._columns.values, self._columns.rounding, job.known_fraction
        )
        # The offsets start as medians. Their error can take one more component.
        self._rank = (job.rank or INITIAL_RANK) + 1
        # Until the end, `sparse` holds the tensor cleaned of its outliers, which all modes share.
        self._modes = {a: Mode(self._sparse, order.index(a), self._rank, job.rng) for a in axes}
        self._low_rank.fill(0)
        self._passes = 0
        for _ in job.show_progress(range(job.passes), "Averaging modes", has_length=False):
            if self._threshold.converged or len(self._modes) == 1:
                break
            self._run_pass(selects_modes)
        self.axes = list(self._modes)
        if len(self.axes) > 1:
            self._project_on_modes()
            for chunk in self._iterate_chunks():
                _decomposition.split_tensor(*chunk, self._threshold.final_cutoff)

    def _run_pass(self, selects_modes: bool) -> None:
        threshold, columns, pass_count = self._threshold, self._columns, self._passes
        sums = np.zeros((3, columns.size))
        for chunk in self._iterate_chunks():
            _decomposition.remove_outliers(*chunk, threshold.cutoff, sums)
        columns.centre(self._sparse, sums)
        power = float(sums[1].sum()) / self._data.size
        ramp = min(MAX_RAMP_PASSES, math.ceil(self.job.passes / 2))
        rank_limit = max(pass_count, math.ceil(self._rank * (pass_count + 1) / ramp))
        flat, modes = self._low_rank.reshape(-1), list(self._modes.values())
        fits = [np.zeros(columns.probes.size)]
        for mode in modes:
            for _ in range(1 if pass_count else 2):  # a random basis is not yet orthonormal
                mode.update_basis()
            mode.add_fit(
                flat,
                1 / len(modes),
                threshold.compute_ridge(mode, power / mode.residual_dof),
                rank_limit,
            )
            fits.append(flat[columns.probes])
        residual_dof = sum(mode.residual_dof for mode in modes) / len(modes)
        if selects_modes and pass_count.bit_count() == 1:  # passes 1, 2, 4, 8 and so on
            mode_fits = [(fits[n + 1] - fits[n]) * len(modes) for n in range(len(modes))]
            kept = select_modes(
                modes,
                [threshold.compute_median_residual(columns.values - fit) for fit in mode_fits],
            )
            self._modes = {axis: mode for axis, mode in self._modes.items() if mode in kept}
        changes = columns.update(fits[-1], sums, threshold.floor)
        threshold.update(
            columns.values, columns.fit, changes, residual_dof, may_converge=pass_count > 2
        )
        self._passes += 1

    def _project_on_modes(self) -> None:
        """Project the average on every mode in turn, to remove the noise that the others kept."""
        for mode in self._modes.values():
            self._sparse[...] = self._low_rank
            self._low_rank.fill(0)
            mode.add_projection(self._low_rank.reshape(-1), np.ones(mode.rank_used))

    def _iterate_chunks(self) -> Iterator[tuple[Array, Array, Array, int, int, Array]]:
        low_rank, sparse, end = self._low_rank.reshape(-1), self._sparse.reshape(-1), 0
        for chunk in read_chunks(self._data, low_rank.dtype):
            start, end = end, end + chunk.size
            yield chunk, low_rank[start:end], sparse[start:end], start, *self._columns.layout

    @property
    def has_uniform_noise(self) -> bool:
        """Whether one threshold fits all slices. False for a video with black bars."""
        job = self.job
        with np.errstate(over="ignore"):
            misfits = job.tensor - job.low_rank
            misfits /= self._columns.units * self._threshold.significant_residual
        np.minimum(np.abs(misfits, out=misfits), 1, out=misfits)
        if job.known_fraction < 1:
            known = ~np.isnan(misfits)
            misfits[~known] = misfits[known].mean() if known.any() else 0
        flat = misfits.ravel("K")
        variance = flat @ flat / flat.size - flat.mean() ** 2
        expected_variances = [variance / length for length in misfits.shape]
        return all(
            misfits.mean(axis).var() < expected_variances[axis] + MAX_MISFIT_VARIANCE
            for axis in self.axes
        )

    @property
    def uses_full_rank(self) -> bool:
        return all(mode.rank_used == mode.rank for mode in self._modes.values())

    @property
    def result(self) -> Decomposition:
        job, units = self.job, self._columns.units
        bases = {axis: mode.basis for axis, mode in self._modes.items()}
        if (last := job.tensor.ndim - 1) in bases and bases[last].size:  # into the data's units
            scales = self._columns.fitted_units[:, None]
            bases[last] = np.linalg.qr(bases[last] * (scales / scales.max()))[0]
        dtype = job.low_rank.dtype
        result = Decomposition((job.low_rank, job.sparse))
        result.modes, result.components = tuple(bases), None
        result.bases = tuple(basis.astype(dtype) for basis in bases.values())
        result.offset = self._columns.offsets.astype(dtype)
        result.noise = (self._threshold.sigma * units).astype(dtype)
        result.passes, result.converged = self._passes, self._threshold.converged
        return result
