"""Local statistics of thumbnails, whose last two axes are rows and columns."""

from __future__ import annotations

import numpy as np

from otd.subtractor._frames import Array

CELL = 4  # pixels of a thumbnail, each way


def pad_edges(images: Array, margin: int) -> Array:
    return np.pad(images, [(0, 0)] * (images.ndim - 2) + [(margin, margin)] * 2, "edge")


def apply_box_filter(images: Array) -> Array:
    """The mean of each 3x3 neighbourhood."""
    wide = pad_edges(images, 1)
    rows = wide[..., :-2, :] + wide[..., 1:-1, :] + wide[..., 2:, :]
    return np.asarray((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9)


def dilate_mask(mask: Array) -> Array:
    """Set where any of the 3x3 neighbourhood is."""
    return apply_box_filter(mask.astype(np.float32)) > 0


def compute_cell_means(images: Array) -> Array:
    *rest, height, width = images.shape
    rows = images.reshape(*rest, height // CELL, CELL, width // CELL, CELL).sum(-3, np.float32)
    return np.asarray(np.einsum("...i->...", rows) / CELL**2)


def expand_cells(cells: Array) -> Array:
    return cells.repeat(CELL, -1).repeat(CELL, -2)


def compute_mean_square(differences: Array) -> Array:
    """The mean square over the channels."""
    return np.asarray(
        np.einsum("...cyx,...cyx->...yx", differences, differences) / differences.shape[-3]
    )
