"""The decomposition of a whole tensor."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from otd._arguments import to_bool
from otd.decomposition import arguments
from otd.decomposition.job import Job, allocate_results, check_out, compute_known_fraction
from otd.decomposition.mode_selection import (
    check_modes,
    decompose_along_best_modes,
    get_candidate_axes,
)
from otd.decomposition.multi_mode import fit_modes
from otd.decomposition.result import ConvergenceWarning, Decomposition
from otd.decomposition.table import decompose_table

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from otd.decomposition.arguments import Array


def decompose(
    tensor: ArrayLike,
    rank: int | None = None,
    *,
    modes: int | Iterable[int] | None = None,
    passes: int = 100,
    seed: int | None = 0,
    out: tuple[Array, Array] | None = None,
    progress: bool = False,
) -> Decomposition:
    """Split a tensor into a low-rank part and sparse outliers. What remains is noise.

    Each column has its own offset, unit and noise. The tensor is read in place.

    Parameters
    ----------
    tensor : array of order 2 or more
        It may be memory-mapped, or a pandas table. NaN marks a missing entry.
    rank : int, optional
        The maximum number of components per mode, excluding the offset; 64 by default. Only those
        above the noise are used.
    modes : int or sequence of int, optional
        One axis counts the samples, and each position on the other axes is a column. Several axes
        have their fits averaged, and the columns lie along the last axis. By default a table's
        rows are its samples, and a higher tensor gets the axes that fit it best.
    passes : int
        The maximum number of passes. Warns if the fit has not converged by then.
    seed : int or None
        Seeds the initial bases and the sampling of entries. None uses a new seed in each call.
    out : pair of arrays, optional
        Receives the results, for example in memory-mapped files. Both are contiguous, with the
        tensor's shape, the same layout and the same type, float32 or float64.
    progress : bool
        Shows progress bars.

    Returns
    -------
    Decomposition
        Unpacks as ``low_rank, sparse``, and holds the model too. float32 stays float32, and
        integers give float64. At a missing entry the low-rank part is filled in, and the sparse
        part is zero.
    """
    tensor = arguments.to_real_array("the tensor", tensor)
    if tensor.ndim < 2:
        raise ValueError(f"the tensor must have two or more axes, but has shape {tensor.shape}")
    rank = arguments.check_rank(rank)
    passes = arguments.check_integer("passes", passes, 1)
    rng = np.random.default_rng(None if seed is None else arguments.check_integer("seed", seed, 0))
    progress = to_bool("progress", progress)
    shape = tensor.shape
    axes = get_candidate_axes(shape, rank) if modes is None else check_modes(shape, rank, modes)
    lengths = [shape[axis] for axis in axes]
    if max(*lengths, tensor.size // min(lengths)) > arguments.MAX_ENTRIES:
        raise ValueError(f"an unfolding may have at most {arguments.MAX_ENTRIES} rows or columns")
    parts = allocate_results(tensor) if out is None else check_out(out, tensor)
    job = Job(
        tensor, *parts, compute_known_fraction(tensor, parts[0].dtype), rank, passes, rng, progress
    )

    if len(axes) == 1:
        result = decompose_table(job, axes[0])
    elif modes is None:
        result = decompose_along_best_modes(job, axes)
    else:
        result = fit_modes(job, axes).result
    if not result.converged:
        message = f"the fit did not converge after {passes} passes; increase `passes`"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return result
