"""Robust statistics, and the threshold that separates a component from noise."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array

SIGMAS_PER_MEDIAN = 1.4826  # of the magnitude of normal noise
MIN_RELATIVE_NOISE = 1e-6  # a lower bound on a column's noise, as a fraction of its spread
NOISE_PER_STEP = 0.5
DEFAULT_RANK = 64
NOISE_MARGIN = 1.4  # over the largest variance that noise would show in any direction


def compute_median(values: Array) -> float:
    """The upper median: much faster than np.median on a few thousand values."""
    middle = values.size // 2
    return float(np.partition(values, middle)[middle])


def compute_column_medians(table: Array) -> Array:
    """The median of each column's non-NaN values, or NaN. Much faster than np.nanmedian."""
    ordered = np.sort(table.T)  # NaN goes last
    known = len(table) - np.count_nonzero(np.isnan(table), axis=0)
    columns = np.arange(len(ordered))
    low, high = ordered[columns, (known - 1) // 2], ordered[columns, known // 2]
    return np.asarray(np.where(low == high, low, low / 2 + high / 2))


def estimate_offsets_and_spreads(table: Array) -> tuple[Array, Array, Array]:
    """Each column's median, robust standard deviation, and minimum noise."""
    offsets = compute_column_medians(table)
    with np.errstate(over="ignore"):
        centred = table - offsets
        min_noises = estimate_quantization_noise(centred)
        spreads = np.maximum(
            SIGMAS_PER_MEDIAN * compute_column_medians(np.abs(centred)), min_noises
        )
    return offsets, np.minimum(spreads, np.finfo(table.dtype).max / 16), min_noises


def estimate_quantization_noise(centred: Array) -> Array:
    """The minimum noise of columns so coarsely quantised that they often equal their median.

    With it, one quantisation step is not an outlier. It is 0 for other columns, including a
    constant one with a few outliers.
    """
    at_median, noises = centred == 0, np.zeros(centred.shape[1])
    if not at_median.any():
        return noises
    off_median = ~(at_median | np.isnan(centred))
    return_counts = np.count_nonzero(off_median[:-1] & at_median[1:], axis=0)
    pair_counts = np.count_nonzero(
        (at_median | off_median)[:-1] & (at_median | off_median)[1:], axis=0
    )
    coarse = np.flatnonzero(return_counts >= np.maximum(pair_counts / 8, 2))
    steps = np.where(off_median[:, coarse], np.abs(centred[:, coarse]), np.inf).min(axis=0)
    noises[coarse] = NOISE_PER_STEP * steps
    return noises


def fill_missing_offsets(offsets: Array) -> Array:
    """A column without a single value gets the median offset of the others, or else 0."""
    is_missing = np.isnan(offsets)
    if not is_missing.any():
        return offsets
    return np.where(
        is_missing, 0 if is_missing.all() else compute_median(offsets[~is_missing]), offsets
    )


def get_relative_precision(dtype: np.dtype[Any]) -> float:
    """The relative error of a fit that is stored in this type."""
    return 2 * float(np.finfo(dtype).eps)


def clamp_unit(magnitude: float, dtype: np.dtype[Any]) -> float:
    """The nearest value that the type can hold, along with its reciprocal."""
    tiny = float(np.finfo(dtype).tiny)
    return float(dtype.type(min(max(magnitude, tiny), 1 / tiny)))


def compute_noise_edge(samples: float, columns: float) -> float:
    """An upper bound on the covariance's eigenvalues for unit noise (Marchenko-Pastur edge)."""
    return NOISE_MARGIN * (1 + math.sqrt(columns / samples)) ** 2
