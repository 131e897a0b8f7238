"""The layout of I420 and NV12 frames."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

Planes = tuple[NDArray[Any], ...]


def unstack_planes(frame: NDArray[Any] | Planes, pixel_format: str) -> Planes:
    """Returns (y, u, v) for I420, or (y, uv) for NV12, where uv has a last axis of 2.

    `frame` is a tuple of planes, or an array of `height * 3 // 2` rows. The planes of a contiguous
    frame are views.
    """
    if not isinstance(frame, tuple):
        height, chroma_count = len(frame) * 2 // 3, 2 if pixel_format == "I420" else 1
        frame = frame[:height], *frame[height:].reshape(chroma_count, height // 2, -1)
    if pixel_format == "I420":
        return frame
    return frame[0], frame[1].reshape(len(frame[1]), -1, 2)
