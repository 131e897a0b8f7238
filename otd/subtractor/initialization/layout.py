"""Frames of any type as planes, and their copies at other sizes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from otd._yuv import unstack_planes
from otd.subtractor._frames import Array
from otd.subtractor.initialization.cells import CELL

Frame = Any  # an array, or a tuple of planes

THUMBNAIL_AREA = 160 * 120  # pixels of a thumbnail, roughly
MAX_TAPS = 4  # a shrunken pixel averages up to this many of the frame's, each way


class Layout:
    """How the recording's frames hold their pixels."""

    def __init__(self, frame: Frame, pixel_format: str | None) -> None:
        self._pixel_format = pixel_format
        self.shape = self.get_planes(frame)[0].shape[:2]
        side = CELL * get_reduction_factor(self.shape, THUMBNAIL_AREA)
        self._thumbnail_shape = tuple(CELL * math.ceil(length / side) for length in self.shape)

    def get_planes(self, frame: Frame) -> list[Array]:
        """Arrays of (height, width, channels) that each span the image; views, if contiguous."""
        if self._pixel_format is None:
            return [np.atleast_3d(frame)]
        return [np.atleast_3d(plane) for plane in unstack_planes(frame, self._pixel_format)]

    def create_thumbnail(self, frame: Frame) -> Array:
        """A thumbnail of whole cells, as (the channels of all planes, rows, columns)."""
        return np.concatenate(
            [shrink_plane(plane, self._thumbnail_shape) for plane in self.get_planes(frame)]
        )


def copy_frame(frame: Frame) -> Frame:
    return tuple(plane.copy() for plane in frame) if isinstance(frame, tuple) else frame.copy()


def get_reduction_factor(shape: tuple[int, ...], area: int) -> int:
    """The whole factor that takes an image nearest to that area."""
    return max(round(math.sqrt(shape[0] * shape[1] / area)), 1)


def shrink_plane(plane: Array, shape: tuple[int, ...]) -> Array:
    """Means of the finite pixels, as float32 (channels, rows, columns); NaN where there is none."""
    is_integer = plane.dtype.kind in "iub"  # and so finite
    for axis, length in enumerate(shape):
        taps = min(math.ceil(plane.shape[axis] / length), MAX_TAPS)
        indices = get_centre_indices(length * taps, plane.shape[axis]).reshape(length, taps).T
        if is_integer:
            total = plane.take(indices[0], axis).astype(np.float32, copy=False)
            for tap_indices in indices[1:]:
                total += plane.take(tap_indices, axis)
            plane = total / np.float32(taps)
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            parts = plane.take(indices, axis).astype(np.float32) / taps
            finite = np.isfinite(parts)
            if finite.all():
                plane = parts.sum(axis)
            else:
                plane = np.where(finite, parts, 0).sum(axis) / finite.mean(axis, np.float32)
    return plane.transpose(2, 0, 1)


def enlarge_image(image: Array, shape: tuple[int, ...]) -> Array:
    """Scales the first two axes to those of `shape`, by nearest neighbours."""
    return image.take(get_centre_indices(shape[1], image.shape[1]), 1).take(
        get_centre_indices(shape[0], len(image)), 0
    )


def get_centre_indices(count: int, length: int) -> Array:
    """For each of `count` equal parts of an axis, the index at its centre."""
    return (2 * np.arange(count) + 1) * length // (2 * count)
