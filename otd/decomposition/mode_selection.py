"""Selects the axes to decompose along.

The default is the first axis. It gives way to several modes that are all of low rank, or to another
axis with a clearly lower residual.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from otd.decomposition import arguments
from otd.decomposition.job import Job, allocate_results
from otd.decomposition.modes import INITIAL_RANK
from otd.decomposition.multi_mode import MultiModeFit, fit_modes
from otd.decomposition.table import decompose_table

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array
    from otd.decomposition.result import Decomposition

MAX_CHANNELS = 4  # an axis this short, such as colour, is of low rank whatever it holds
TRIAL_SIZE = 2**17  # the modes of a larger tensor are chosen on a sample of this many entries
TRIAL_PASSES = 6
MAX_RESIDUAL_RATIO = 0.7  # to the first axis's residual, for another choice to win
MAX_LOG_RATIO = 3  # caps one entry's log ratio of two residuals


def get_full_ranks(shape: Sequence[int]) -> list[int]:
    return [min(length, math.prod(shape) // length) for length in shape]


def get_candidate_axes(shape: Sequence[int], rank: int | None) -> list[int]:
    """The axes that could be of low rank. The first usually counts the samples, however few."""
    full_ranks = get_full_ranks(shape)
    if rank and rank > max(full_ranks):
        raise ValueError(f"rank {rank} is too high: shape {shape} allows {max(full_ranks)}")
    long_axes = [axis for axis, length in enumerate(shape) if length > 1]
    if len(long_axes) <= 2:  # a table
        return long_axes[:1] or [0]
    min_rank = max(min(rank or INITIAL_RANK, INITIAL_RANK, max(full_ranks) - 1), MAX_CHANNELS)
    axes = [
        a
        for a in long_axes
        if full_ranks[a] > min_rank or (a == long_axes[0] and shape[a] > MAX_CHANNELS)
    ]
    return axes or [shape.index(max(shape))]


def check_modes(shape: Sequence[int], rank: int | None, modes: int | Iterable[int]) -> list[int]:
    order, full_rank = len(shape), get_full_ranks(shape)
    requested = modes if isinstance(modes, Iterable) else [modes]
    axes = sorted(
        arguments.check_integer("a mode", mode, -order, order - 1) % order for mode in requested
    )
    if not axes or len(set(axes)) < len(axes):
        raise ValueError(f"modes must name one or more axes, each once, not {axes}")
    for axis in axes:
        if rank and rank > full_rank[axis]:
            raise ValueError(
                f"rank {rank} is too high: mode {axis} of shape {shape} allows {full_rank[axis]}"
            )
    return axes


def decompose_along_best_modes(job: Job, axes: list[int]) -> Decomposition:
    trial = _subsample(job)
    average = fit_modes(trial, axes, selects_modes=True)
    is_valid = (
        len(average.axes) > 1
        and not (job.rank is None and average.uses_full_rank)
        and average.has_uniform_noise
    )
    if is_valid and axes[0] in average.axes:
        best = average.axes
    elif average.axes == axes[:1]:
        best = axes[:1]
    else:
        best = _compare_fits(trial, axes, average if is_valid else None)
    if len(best) == 1:
        return decompose_table(job, best[0])
    return (
        average if trial is job else MultiModeFit(replace(job, rank=average.job.rank), best)
    ).result


def _subsample(job: Job) -> Job:
    """The same job on some of the slices along each axis, which keeps the rank of every mode."""
    shape = list(job.tensor.shape)
    if math.prod(shape) <= TRIAL_SIZE:
        return job
    while math.prod(shape) > TRIAL_SIZE:
        shape[shape.index(max(shape))] = max(shape) * 7 // 8
    tensor = job.tensor[np.ix_(*map(job.sample_indices, job.tensor.shape, shape))]
    low_rank, sparse = allocate_results(tensor)
    return replace(job, tensor=tensor, low_rank=low_rank, sparse=sparse, progress=False)


def _compare_fits(trial: Job, axes: list[int], average: MultiModeFit | None) -> list[int]:
    """The average's axes or a single axis, whichever has the lowest residual on `trial`."""
    low_rank, sparse = allocate_results(trial.tensor)
    short_job = replace(
        trial, low_rank=low_rank, sparse=sparse, passes=TRIAL_PASSES, progress=False
    )
    short_job.rank = INITIAL_RANK
    first = _compute_log_residuals(short_job, decompose_table(short_job, axes[0]))

    def compute_ratio(job: Job, result: Decomposition) -> float:
        logs = np.nan_to_num(_compute_log_residuals(job, result) - first)
        return math.exp(logs.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO).mean())

    with np.errstate(invalid="ignore"):  # where both residuals are zero
        if average and compute_ratio(trial, average.result) < MAX_RESIDUAL_RATIO:
            return average.axes
        ratios = {axes[0]: MAX_RESIDUAL_RATIO}
        for axis in axes[1:]:
            result = decompose_table(short_job, axis)
            if (
                result.ranks[0] < INITIAL_RANK
            ):  # otherwise it only approximates, as for a smooth image
                ratios[axis] = compute_ratio(short_job, result)
    return [min(ratios, key=ratios.__getitem__)]


def _compute_log_residuals(job: Job, result: Decomposition) -> Array:
    """The log of each absolute residual, corrected for the fit's degrees of freedom."""
    size, used_dof = job.tensor.size, []
    for length, rank in ((len(basis), basis.shape[1]) for basis in result.bases):
        offsets = result.offset.size / size
        used_dof.append(min(offsets + rank / length + rank * length / size, 0.9))
    with np.errstate(divide="ignore", over="ignore"):
        logs: Array = np.log(np.abs(job.tensor - result.low_rank))
    return logs - math.log(1 - min(used_dof))
