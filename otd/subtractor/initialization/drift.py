"""Distinguishes objects that drift together, such as cells in a flow, from a camera that pans."""

from __future__ import annotations

import numpy as np

from otd.subtractor._frames import Array
from otd.subtractor.initialization.cells import apply_box_filter, compute_mean_square

TILE = 20  # pixels of a thumbnail, each way
QUANTILES = 0.4, 0.98  # of a tile's residuals: one of its background, and one of its objects
MAX_RESIDUAL_RATIO = 0.07  # of those quantiles; about 0.3 for noise or a displaced texture
MAX_TEXTURE_RATIO = 0.8  # of the median's to the first image's; 1 if the camera moved only once


def has_fixed_background(thumbnails: Array) -> bool:
    """Whether the temporal median of `thumbnails` (samples, channels, y, x) is a background.

    When the camera moves, every pixel of a textured tile differs from the median. When objects
    drift, the pixels between them equal it, so the residual is sparse.
    """
    rows, columns = (length // TILE for length in thumbnails.shape[2:])
    if not rows or not columns:
        return False
    thumbnails = np.nan_to_num(thumbnails)
    median = np.median(thumbnails, 0).astype(np.float64)
    residual = np.sqrt(compute_mean_square(thumbnails[0] - median))[: rows * TILE, : columns * TILE]
    low, high = np.quantile(residual.reshape(rows, TILE, columns, TILE), QUANTILES, axis=(1, 3))
    has_detail = (high >= np.median(high)) & (high > 0)
    first_texture, median_texture = (
        compute_mean_square(image - apply_box_filter(image)).mean()
        for image in (thumbnails[0].astype(np.float64), median)
    )
    return bool(
        median_texture < MAX_TEXTURE_RATIO * first_texture
        and has_detail.any()
        and np.median(low[has_detail] / high[has_detail]) < MAX_RESIDUAL_RATIO
    )
