"""Separates illumination from objects: it changes brightness and contrast, but adds no edges."""

from __future__ import annotations

import numpy as np

from otd.decomposition import decompose
from otd.subtractor._frames import Array
from otd.subtractor.initialization.cells import (
    apply_box_filter,
    compute_cell_means,
    compute_mean_square,
    dilate_mask,
    expand_cells,
)

TEXTURE_FLOOR = 1.0  # levels, rms: fainter texture says little
PRIOR_SPREAD = 5.0  # levels: a scene with less contrast than this is taken to have a gain of 1
MIN_GAIN = 0.05
REWEIGHTINGS = 6
MIN_CORRELATION = 0.6  # of the squared correlation: the texture is the background's
MAX_CONTRAST_RATIO = 2.5  # the most that light scales a texture by, beyond the exposure
RANK = 4  # the scene, and three light sources


def _apply_high_pass(images: Array) -> Array:
    return np.asarray(images - apply_box_filter(images))


def correlate_textures(images: Array, reference: Array) -> Array:
    """For each cell, the squared correlation of its texture with the reference's."""
    image_texture, reference_texture = _apply_high_pass(images), _apply_high_pass(reference)
    shared = apply_box_filter(compute_cell_means((image_texture * reference_texture).mean(-3)))
    a, b = (
        apply_box_filter(compute_cell_means(compute_mean_square(x))) + TEXTURE_FLOOR**2
        for x in (image_texture, reference_texture)
    )
    return np.asarray(shared.clip(0) ** 2 / (a * b))


def estimate_brightness(images: Array, black: Array) -> Array:
    """Of each image, as a ratio to the first, in the cells where both show the same texture."""
    weights = correlate_textures(images, images[0]) ** 2
    logs = np.log(compute_cell_means(images - black).mean(1).clip(1))
    return np.asarray(np.exp((weights * (logs - logs[0])).sum((1, 2)) / (weights.sum((1, 2)) + 1)))


def fit_exposure(images: Array, background: Array, weights: Array) -> tuple[Array, Array]:
    """The gain and offset from the background to each image and channel, by a robust fit."""
    x, y = compute_cell_means(background), compute_cell_means(images)
    robust_weights = weights[:, None]

    def mean(values: Array) -> Array:
        sums = (robust_weights * values).sum((2, 3), keepdims=True)
        return np.asarray(sums / (robust_weights.sum((2, 3), keepdims=True) + 1e-9))

    for _ in range(REWEIGHTINGS):
        dx, dy = x - mean(x), y - mean(y)
        gain = (mean(dx * dy) + PRIOR_SPREAD**2) / (mean(dx * dx) + PRIOR_SPREAD**2)
        gain = gain.clip(MIN_GAIN)
        offset = mean(y - gain * x)
        error = compute_mean_square(y - gain * x - offset)[:, None]
        robust_weights = weights[:, None] / (1 + error / (mean(np.sqrt(error)) + 1) ** 2) ** 2
    return gain, offset


def estimate_backgrounds(images: Array, exposed: Array, changed: Array) -> Array:
    """Each image's background under its own light: the low-rank part of what no object hides.

    `exposed` is the background at each image's exposure, and `changed` is what differs from that.
    A stationary object is of low rank too, so only changes that resemble illumination are passed.
    """
    is_background = expand_cells(_find_relit_cells(images, exposed)) | ~changed
    is_background[:, ~is_background.any(0)] = True
    shown = np.where(is_background[:, None], images, np.float32(np.nan))
    return decompose(shown, min(RANK, len(images) - 1), modes=0)[0]


def _find_relit_cells(images: Array, exposed: Array) -> Array:
    """The cells that keep the background's texture, and the flat ones connected to them."""
    image_texture, reference_texture = _apply_high_pass(images), _apply_high_pass(exposed)
    a, b = (
        compute_cell_means(compute_mean_square(image_texture)),
        compute_cell_means(compute_mean_square(reference_texture)),
    )
    shared = compute_cell_means((image_texture * reference_texture).mean(1))
    gain = (shared / (b + TEXTURE_FLOOR**2)).clip(1 / MAX_CONTRAST_RATIO, MAX_CONTRAST_RATIO)
    new = a - 2 * gain * shared + gain**2 * b  # the energy of what the gain leaves unexplained
    edgeless = new < TEXTURE_FLOOR**2 + 2 * np.quantile(new, 0.1, axis=0) + 0.1 * a
    relit = correlate_textures(images, exposed) > MIN_CORRELATION
    while (reached := edgeless & dilate_mask(relit) & ~relit).any():
        relit |= reached
    return relit
