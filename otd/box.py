"""Rectangles in an image."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Box(NamedTuple):
    """A rectangle, which may extend outside the image."""

    x: int
    y: int
    width: int
    height: int

    def translate(self, right: int, down: int) -> Box:
        return self._replace(x=self.x + right, y=self.y + down)

    def expand(self, margin: int) -> Box:
        x, y, width, height = self
        return Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin)

    @property
    def slices(self) -> tuple[slice, slice]:
        """The NumPy index of the part that lies inside an image."""
        x, y, width, height = self
        return slice(max(y, 0), max(y + height, 0)), slice(max(x, 0), max(x + width, 0))


def get_enclosing_box(boxes: Iterable[tuple[int, int, int, int]]) -> Box:
    corners = [(x, y, x + width, y + height) for x, y, width, height in boxes]
    lefts, tops, rights, bottoms = zip(*corners, strict=True)
    x, y = min(lefts), min(tops)
    return Box(x, y, max(rights) - x, max(bottoms) - y)
