"""Boxes with ids: those of a subtractor, and their F1 and IDF1 against labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from importlib import import_module
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from otd.box import Box
from otd.evaluation.scoring import FOREGROUND, Labels, Subtractor
from otd.video import import_cv2

Matrix = NDArray[np.float64]


class Boxes(NamedTuple):
    """The boxes of one frame."""

    ids: list[int]
    extents: Matrix  # a row of x, y, width and height for each

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[int, Sequence[float]]]) -> Boxes:
        pairs = list(pairs)
        extents = np.array([box for _, box in pairs], float).reshape(-1, 4)
        return cls([object_id for object_id, _ in pairs], extents)

    def compute_iou(self, other: Boxes) -> Matrix:
        """Intersection over union, of each box here with each there."""
        a, b = self.extents[:, None], other.extents[None]
        ends = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
        intersections = np.maximum(ends - np.maximum(a[..., :2], b[..., :2]), 0).prod(axis=2)
        ratios: Matrix = intersections / (
            a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - intersections
        )
        return ratios


class Blob(NamedTuple):
    """The fields of otd's objects that the measures read."""

    id: int
    box: Box
    area: int


class MaskTracker:
    """Adds getObjects to a subtractor that has only masks: their connected components.

    A component takes the id of the last call's box that it overlaps most, so call it once per
    frame.
    """

    MIN_IOU = 0.2
    MAX_TRACKED = 100  # the largest components; the others get a new id in each frame

    def __init__(self, subtractor: Subtractor) -> None:
        self._subtractor, self._ids = subtractor, count(1)
        self._previous = Boxes.from_pairs([])

    def apply(self, image: Any) -> Any:
        self._mask = self._subtractor.apply(image)
        return self._mask

    def getObjects(self) -> list[Blob]:
        _, found = find_components(self._mask)
        blobs = [Blob(next(self._ids), box, area) for box, area in found]
        tracked = nlargest(self.MAX_TRACKED, range(len(blobs)), lambda index: blobs[index].area)
        overlaps = Boxes.from_pairs(blobs[index][:2] for index in tracked).compute_iou(
            self._previous
        )
        while overlaps.size and overlaps.max() >= self.MIN_IOU:
            row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
            blobs[tracked[row]] = blobs[tracked[row]]._replace(id=self._previous.ids[column])
            overlaps[row] = overlaps[:, column] = 0
        self._previous = Boxes.from_pairs(blobs[index][:2] for index in tracked)
        return blobs


def add_object_tracking(subtractor: Any) -> Any:
    return subtractor if hasattr(subtractor, "getObjects") else MaskTracker(subtractor)


def find_components(mask: Labels) -> tuple[NDArray[np.int32], list[tuple[Box, int]]]:
    """The 8-connected components: a label image, and the box and area of labels 1 and up."""
    foreground = (mask == FOREGROUND).view(np.uint8)
    _, label_image, statistics, _ = import_cv2().connectedComponentsWithStats(foreground)
    return label_image, [(Box(*row[:4]), row[4]) for row in statistics[1:].tolist()]


def solve_assignment(gains: NDArray[Any]) -> int:
    """The largest sum with one entry at most from each row and column."""
    try:
        assign = import_module("scipy.optimize").linear_sum_assignment
    except ImportError:
        raise OSError(
            "SciPy is needed to score boxes; install it with: pip install scipy"
        ) from None
    return int(gains[assign(gains, maximize=True)].sum())


@dataclass
class BoxMetrics:
    """F1 of the boxes, and IDF1 (Ristani et al. 2016): F1 under a one-to-one mapping of ids."""

    MATCH_IOU = 0.5  # intersection over union

    max_ignored_area: int = 200  # objects of this many pixels or fewer are left out
    boxes: int = 0  # found and labelled together
    matches: int = 0
    match_counts: Counter[tuple[int, int]] = field(
        default_factory=Counter
    )  # frames, by pair of ids

    def add(self, subtractor: Any, _: Labels, truth: Boxes) -> None:
        found = Boxes.from_pairs(
            (o.id, o.box) for o in subtractor.getObjects() if o.area > self.max_ignored_area
        )
        is_match = found.compute_iou(truth) >= self.MATCH_IOU
        self.boxes += len(found.ids) + len(truth.ids)
        self.matches += solve_assignment(is_match)
        self.match_counts.update(
            (found.ids[i], truth.ids[j]) for i, j in np.argwhere(is_match).tolist()
        )

    @property
    def f1(self) -> float:
        return 2 * self.matches / max(self.boxes, 1)

    @property
    def idf1(self) -> float:
        if not self.match_counts:
            return 0.0
        pairs = np.array(list(self.match_counts))
        rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in pairs.T)
        frames = np.zeros((rows.max() + 1, columns.max() + 1), int)
        frames[rows, columns] = list(self.match_counts.values())
        return 2 * solve_assignment(frames) / self.boxes
