"""Separates the background, its illumination and the objects, in thumbnails of the samples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from otd.subtractor._frames import Array
from otd.subtractor.initialization import illumination
from otd.subtractor.initialization.cells import (
    apply_box_filter,
    compute_cell_means,
    compute_mean_square,
    dilate_mask,
    expand_cells,
)
from otd.subtractor.initialization.selection import select_background

LEVELS = 200  # the samples are scaled to span this many, whatever their unit
MAX_LEVEL = 2 * LEVELS  # from the middle; an outlier counts no more than an object
EXPOSURE_ITERATIONS = 2  # of fitting the exposures to the background, and choosing it again
MOTION_THRESHOLD = 4.0  # levels, rms, between two frames: more than this and the noise is motion
MIN_BRIGHTNESS_RATIO = 0.5  # to the first sample: a darker background would lack its detail
FALLBACK_WEIGHT = 1e-4  # the weight of what is used only if there is nothing else
INLIER_RATIO = 3.4  # times the typical difference, within which a pixel is background
MIN_TOLERANCE = 4.0  # levels by which it may differ in any case
INLIER_ITERATIONS = 4  # rounds in which the noise grows from that of the chosen samples


class Analysis(NamedTuple):
    weights: Array  # (samples, rows, columns): each sample's weight in the background
    correction: Array  # (channels, rows, columns): brings their mean to one exposure
    objects: Array  # (samples, rows, columns), bool


def analyze_samples(images: Array, successors: Array) -> Analysis:
    """Takes the samples and the frames after all but the last, as (samples, channels, y, x)."""
    centre, unit = _estimate_scale(images)
    images, successors = (_convert_to_levels(x, centre, unit) for x in (images, successors))
    missing = compute_cell_means(np.asarray(np.isnan(images).any(1))) > 0
    images, successors = np.nan_to_num(images), np.nan_to_num(successors)
    sample_weights = _estimate_stillness(images, successors)
    sample_weights[missing] *= FALLBACK_WEIGHT
    sample_weights[
        illumination.estimate_brightness(images, (-centre / unit).astype(np.float32))
        < MIN_BRIGHTNESS_RATIO
    ] *= FALLBACK_WEIGHT

    weights = expand_cells(select_background(images, sample_weights, np.median(images, 0)))
    background = _average_images(images, weights)
    for _ in range(EXPOSURE_ITERATIONS):
        match = illumination.correlate_textures(images, background)
        gain, offset = illumination.fit_exposure(
            images, background, match**2 + 0.01 * sample_weights
        )
        normalized = (images - offset) / gain
        weights = expand_cells(select_background(normalized, sample_weights, background))
        background = _average_images(normalized, weights)
    weights, tolerance = _expand_inliers(normalized, weights, expand_cells(sample_weights))

    exposed = gain * _average_images(normalized, weights) + offset
    limit = tolerance * np.square(gain).mean(1) + (2 * MIN_TOLERANCE) ** 2
    changed = apply_box_filter(compute_mean_square(images - exposed)) > limit
    lit = illumination.estimate_backgrounds(images, exposed, dilate_mask(changed))
    objects = dilate_mask(changed & (apply_box_filter(compute_mean_square(images - lit)) > limit))

    typical = np.tensordot(weights.mean((1, 2)), exposed, 1)
    return Analysis(weights, unit * (typical - _average_images(images, weights)), objects)


def _average_images(images: Array, weights: Array) -> Array:
    return np.asarray(np.einsum("tyx,tcyx->cyx", weights, images))


def _expand_inliers(images: Array, chosen: Array, sample_weights: Array) -> tuple[Array, Array]:
    """Add, per pixel, the samples within the noise of the chosen ones, until none is left.

    Returns the new weights, and the squared difference up to which a pixel is background.
    """
    weights = chosen
    for _ in range(INLIER_ITERATIONS):
        error = apply_box_filter(compute_mean_square(images - _average_images(images, weights)))
        # A geometric mean, which a few objects among the chosen cannot raise far.
        tolerance = INLIER_RATIO**2 * np.exp(apply_box_filter((weights * np.log1p(error)).sum(0)))
        weights = (
            np.where(error <= tolerance + MIN_TOLERANCE**2, sample_weights, 0)
            + FALLBACK_WEIGHT * chosen
        )
        weights /= weights.sum(0)
    return weights, tolerance


def _estimate_scale(images: Array) -> tuple[Array, float]:
    """The middle of each channel's values, and the size of a level."""
    spans = []
    for channel in images[..., ::3, ::3].swapaxes(0, 1):
        values = channel[np.isfinite(channel)].astype(np.float64)
        spans.append(np.percentile(values, [1, 99]) if values.size else np.zeros(2))
    return np.mean(spans, 1)[:, None, None], float(np.ptp(spans, 1).max()) / LEVELS or 1.0


def _convert_to_levels(images: Array, centre: Array, unit: float) -> Array:
    """Scaled and bounded. A missing pixel takes its neighbours' mean, if they have one."""
    with np.errstate(over="ignore", invalid="ignore"):
        levels = ((images - centre.astype(np.float32)) / np.float32(unit)).clip(
            -MAX_LEVEL, MAX_LEVEL
        )
        if (holes := np.isnan(levels)).any():
            around = apply_box_filter(np.nan_to_num(levels)) / apply_box_filter(
                (~holes).astype(np.float32)
            )
            levels[holes] = around[holes]
    return np.asarray(levels)


def _estimate_stillness(images: Array, successors: Array) -> Array:
    """For each cell of each sample, from 1 if it is as still as that cell gets, towards 0."""
    motion = compute_cell_means(apply_box_filter(compute_mean_square(successors - images[:-1])))
    motion = np.concatenate([motion, motion[-1:]])
    noise = np.quantile(motion, 0.1, axis=0).astype(np.float32)
    return np.asarray(1 / (1 + motion / (MOTION_THRESHOLD**2 + noise)))
