"""Conversions of a uint8 frame to other pixel formats and types, with NumPy only."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from otd.evaluation.peers import YUV_FORMATS as YUV_FORMATS
from otd.video import Image


def _compute_weighted_sum(bgr: Image, weights: tuple[int, int, int]) -> Image:
    """Weights are in 256ths. A negative sum wraps, to its value modulo 256."""
    blue, green, red = (bgr[..., c] * np.array([weights[c]]).astype(np.uint16) for c in range(3))
    levels: Image = ((blue + green + red + 128) >> 8).astype(np.uint8)
    return levels


def to_grey(frame: Image) -> Image:
    return _compute_weighted_sum(frame, (29, 150, 77)) if frame.ndim == 3 else frame


def crop_to_even(image: Image) -> Image:
    return image[: image.shape[0] & ~1, : image.shape[1] & ~1]


def to_yuv(frame: Image, pixel_format: str) -> Image:
    """BT.601 in limited range, stacked as OpenCV does. An odd row or column is dropped."""
    frame = crop_to_even(frame)
    rows = frame[::2].astype(np.uint16) + frame[1::2]
    halved = (rows[:, ::2] + rows[:, 1::2] + 2) >> 2
    u, v = (
        _compute_weighted_sum(halved, weights) + 128
        for weights in ((112, -74, -38), (-18, -94, 112))
    )
    chroma = np.stack([u, v], axis=2 if pixel_format == "NV12" else 0)
    return np.vstack(
        [_compute_weighted_sum(frame, (25, 129, 66)) + 16, chroma.reshape(-1, frame.shape[1])]
    )


# The same image in other types and ranges.
TYPES: dict[str, Callable[[Image], Image]] = {
    "uint8": lambda frame: frame,
    "uint16, full range": lambda frame: frame.astype(np.uint16) * 257,
    "uint16, 12 bits": lambda frame: frame.astype(np.uint16) * 16,
    "uint16, 8 bits": lambda frame: frame.astype(np.uint16),
    "uint16, thermal": lambda frame: frame.astype(np.uint16) * 3 + 29000,
    "float32, 0..1": lambda frame: frame.astype(np.float32) / 255,
    "float32, 0..255": lambda frame: frame.astype(np.float32),
    "float32, -1..1": lambda frame: frame.astype(np.float32) / 127.5 - 1,
    "float32, kelvin": lambda frame: frame.astype(np.float32) / 20 + 285,
    "float16": lambda frame: (frame / 255).astype(np.float16),
    "float64": lambda frame: frame / 255,
    "float64, tiny": lambda frame: frame * 1e-20,
    "float64, huge": lambda frame: frame * 1e20,
    "int8": lambda frame: (frame.astype(int) - 128).astype(np.int8),
    "int16": lambda frame: (frame.astype(int) * 257 - 32768).astype(np.int16),
    "int32": lambda frame: frame.astype(np.int32),
    "uint32": lambda frame: frame.astype(np.uint32) * 0x01010101,
    "int64": lambda frame: frame.astype(np.int64) + 1_000_000,
    "uint64": lambda frame: frame.astype(np.uint64) * 0x0101010101010101,
}

FORMATS: dict[str, Callable[[Image], Image]] = {
    "BGR": lambda frame: frame,
    "grey": to_grey,
    "BGRA": lambda frame: np.pad(frame, ((0, 0), (0, 0), (0, 1)), constant_values=255),
    "cropped view": lambda frame: frame[9:-10, 17:-20],
    "reversed channels": lambda frame: frame[..., ::-1],
    **{name: partial(to_yuv, pixel_format=name) for name in YUV_FORMATS},
    **TYPES,
}


def get_format_options(frame_format: str) -> dict[str, str]:
    """The factory's keywords for frames of `frame_format`, a key of FORMATS."""
    return {"pixelFormat": frame_format} if frame_format in YUV_FORMATS else {}
