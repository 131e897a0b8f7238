"""Conversions for decoded frames that swscale would reject or reduce to 8 bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from otd.video.libraries import import_av

# Values of FFmpeg's AVColorSpace and AVColorRange.
UNSPECIFIED_MATRIX, RESERVED_MATRIX, YCGCO_MATRIX, BT2020_MATRIX = 2, 3, 8, 9
FULL_RANGE = 2


def has_unsupported_matrix(decoded: Any) -> bool:
    """Return whether `normalize_frame` can only approximate the av.VideoFrame's colours."""
    return bool(decoded.colorspace > BT2020_MATRIX)


def normalize_frame(decoded: Any) -> Any:
    """Return an av.VideoFrame that swscale converts to BGR at its full bit depth."""
    matrix, pixel_format = decoded.colorspace, decoded.format
    if matrix in (RESERVED_MATRIX, YCGCO_MATRIX):
        decoded.colorspace = UNSPECIFIED_MATRIX
    elif has_unsupported_matrix(decoded):
        decoded.colorspace = BT2020_MATRIX
    if pixel_format.is_bayer and "16" in pixel_format.name:
        return decoded.reformat(format="rgb48le")
    if matrix == YCGCO_MATRIX and not pixel_format.is_rgb and len(pixel_format.components) > 2:
        return _convert_ycgco(decoded)
    return decoded


def _convert_ycgco(decoded: Any) -> Any:
    """As in ITU-T H.273, where all three components have the range of luma."""
    planar = decoded.reformat(format="yuv444p16le", dst_color_range=decoded.color_range)
    y, cg, co = (
        np.ndarray((plane.height, plane.width), "<u2", plane, strides=(plane.line_size, 2))
        for plane in planar.planes
    )
    cg, co = cg - np.float32(2**15), co - np.float32(2**15)
    black, white = (0, 2**16 - 1) if decoded.color_range == FULL_RANGE else (16 << 8, 235 << 8)
    bgr = ((np.dstack([y - cg - co, y + cg, y - cg + co]) - black) / (white - black)).clip(0, 1)
    dtype, name = ("u2", "bgr48le") if decoded.format.components[0].bits > 8 else ("u1", "bgr24")
    samples = (bgr * np.iinfo(dtype).max).round().astype(dtype)
    return import_av().VideoFrame.from_ndarray(samples, name)
