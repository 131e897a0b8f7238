"""Zones, counting lines and regions of interest.

If all coordinates of a shape are between 0 and 1, they are fractions of the frame's size.
Otherwise they are pixels.
"""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from otd.box import Box
from otd.subtractor import Object
from otd.video import Image, import_cv2
from otd.video.images import read_binary_mask

MAX_COORDINATE = 100_000  # pixels
MIN_ZONE_AREA = 9  # pixels; a smaller zone is probably fractions with one value above 1

Point = tuple[float, float]
Size = tuple[int, int]  # width, height
Shape = Sequence[Sequence[float]] | Sequence[float]  # a polygon's corners, or x, y, width, height
Region = Shape | str | os.PathLike[str]  # a path is that of a mask image


@dataclass(frozen=True, init=False)
class Zone:
    """An area with events of its own: a polygon's corners, or (x, y, width, height)."""

    name: str
    points: tuple[Point, ...]

    def __init__(self, name: str, points: Shape) -> None:
        object.__setattr__(self, "name", _check_name(name))
        object.__setattr__(self, "points", to_polygon(points, f"zone {name}"))


@dataclass(frozen=True, init=False)
class Line:
    """A line segment. Each crossing of it is an event."""

    name: str
    start: Point
    end: Point

    def __init__(self, name: str, start: Sequence[float], end: Sequence[float]) -> None:
        points = _to_points(_to_array([start, end], f"line {name}"), f"line {name}")
        if len(points) != 2 or points[0] == points[1]:
            raise ValueError(f"line {name}: needs two different ends")
        object.__setattr__(self, "name", _check_name(name))
        object.__setattr__(self, "start", points[0])
        object.__setattr__(self, "end", points[1])


class ZoneMask:
    """A zone rasterized at a frame size. `points` are in pixels."""

    def __init__(self, zone: Zone, size: Size) -> None:
        self.name, self.points = zone.name, _to_pixels(zone.points, size)
        self._mask = _fill_polygon(self.points, size)
        self._area = np.count_nonzero(self._mask)
        if not self._area:
            raise ValueError(f"zone {self.name}: is outside the {size[0]}x{size[1]} frame")
        if self._area < MIN_ZONE_AREA:
            raise ValueError(
                f"zone {self.name}: covers only {self._area} pixels; "
                "coordinates are fractions only if all are between 0 and 1"
            )

    def contains(self, tracked_object: Object) -> bool:
        """Whether the object's centroid is inside, or its box covers half of the zone."""
        x, y = tracked_object.centroid
        if self._mask[Box(round(x), round(y), 1, 1).slices].any():
            return True
        covered = self._mask[Box(*tracked_object.box).slices]
        return bool(2 * covered.size >= self._area and 2 * np.count_nonzero(covered) >= self._area)


class LineSegment:
    """A line scaled to a frame size. `points` are in pixels."""

    def __init__(self, line: Line, size: Size) -> None:
        self.name, self.points = line.name, _to_pixels((line.start, line.end), size)
        self._start, (x, y) = self.points
        dx, dy = x - self._start[0], y - self._start[1]
        self._length = math.hypot(dx, dy)
        self._unit = dx / self._length, dy / self._length
        (left, right), (top, bottom) = (sorted(axis) for axis in zip(*self.points, strict=True))
        if right < 0 or bottom < 0 or left >= size[0] or top >= size[1]:
            raise ValueError(f"line {self.name}: is outside the {size[0]}x{size[1]} frame")

    def get_signed_distance(self, point: Point) -> float:
        x, y = point[0] - self._start[0], point[1] - self._start[1]
        return x * self._unit[1] - y * self._unit[0]

    def get_normal_extent(self, box: Box) -> float:
        """The length of the box's projection on the line's normal."""
        return abs(box[2] * self._unit[1]) + abs(box[3] * self._unit[0])

    def intersects(self, source: Point, target: Point) -> bool:
        """Whether the step between two points on opposite sides passes between the ends."""
        distance = self.get_signed_distance(source)
        fraction = distance / (distance - self.get_signed_distance(target))
        axes = zip(source, target, self._start, strict=True)
        x, y = (a + fraction * (b - a) - origin for a, b, origin in axes)
        return 0 <= x * self._unit[0] + y * self._unit[1] <= self._length

    def get_crossing_direction(self, to_positive_side: bool) -> str:
        sign = 1 if to_positive_side else -1
        return get_direction(sign * self._unit[1], -sign * self._unit[0])


Outline = ZoneMask | LineSegment


def get_direction(dx: float, dy: float) -> str:
    if abs(dx) >= abs(dy):
        return "right" if dx > 0 else "left"
    return "down" if dy > 0 else "up"


def to_polygon(shape: Shape, label: str) -> tuple[Point, ...]:
    """Validate a shape, and return its corners. Errors start with `label`."""
    values = _to_array(shape, label)
    if values.shape == (4,):
        x, y, width, height = values.tolist()
        if min(width, height) <= 0:
            raise ValueError(f"{label}: a rectangle is X,Y,WIDTH,HEIGHT, with a positive size")
        right, bottom = x + width - 1, y + height - 1  # a polygon includes its edges
        if _are_fractions(values):
            right, bottom = (min(round(end, 12), 1) for end in (x + width, y + height))
        values = np.array([(x, y), (right, y), (right, bottom), (x, bottom)])
    if len(points := _to_points(values, label)) < 3:
        raise ValueError(f"{label}: needs three corners or more, or X,Y,WIDTH,HEIGHT")
    return points


def create_roi_mask(regions: Sequence[Region], size: Size) -> Image | None:
    """The union of the regions, or None if there are none."""
    masks = []
    for region in regions:
        if isinstance(region, (str, os.PathLike)):
            image = read_binary_mask(Path(region))
            rows, columns = (
                (2 * np.arange(target) + 1) * source // (2 * target)
                for target, source in zip(size[::-1], image.shape, strict=True)
            )
            masks.append(image[rows][:, columns])
        else:
            masks.append(_fill_polygon(_to_pixels(to_polygon(region, "roi"), size), size))
        if not masks[-1].any():
            raise ValueError(f"roi {region}: selects no pixel of the {size[0]}x{size[1]} frame")
    return np.any(masks, axis=0) if masks else None


def _check_name(name: str) -> str:
    if not (isinstance(name, str) and name.strip()):
        raise ValueError(f"the name of a zone or line must be a non-empty string, not {name!r}")
    return name


def _to_array(coordinates: Any, label: str) -> Image:
    try:
        values = np.array(coordinates, float)
    except (TypeError, ValueError):
        raise ValueError(f"{label}: coordinates must be pairs of numbers") from None
    if not (np.abs(values) < MAX_COORDINATE).all():
        raise ValueError(f"{label}: coordinates must be finite and below {MAX_COORDINATE}")
    return values


def _to_points(values: Image, label: str) -> tuple[Point, ...]:
    if values.size % 2 or (values.ndim > 1 and values.shape[-1] != 2):
        raise ValueError(f"{label}: coordinates must be pairs of numbers")
    return tuple((x, y) for x, y in values.reshape(-1, 2).tolist())


def _are_fractions(values: Image) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)


def _to_pixels(points: tuple[Point, ...], size: Size) -> tuple[Point, ...]:
    if _are_fractions(np.array(points)):
        return tuple((x * size[0], y * size[1]) for x, y in points)
    return points


def _fill_polygon(points: tuple[Point, ...], size: Size) -> Image:
    mask, corners = np.zeros(size[::-1], np.uint8), np.rint(points).astype(np.int32)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    if corners.tolist() == [[left, top], [right, top], [right, bottom], [left, bottom]]:
        mask[Box(left, top, right - left + 1, bottom - top + 1).slices] = 1  # needs no OpenCV
    else:
        import_cv2().fillPoly(mask, [corners], 1)
    return mask
