"""Object-level measures: frames with a false object, objects found, the longest false alarm."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from otd.box import Box
from otd.evaluation.boxes import find_components
from otd.evaluation.scoring import Labels

MIN_OBJECT_AREA = 1 / 2000  # of the frame's height squared
MIN_LABEL_AREA = 0.001  # of the frame's area
MIN_COVERAGE = 0.3  # of a labelled object, by boxes


class LabelledObjects:
    """A frame's truth, split into connected components. Reusable across runs."""

    def __init__(self, labels: Labels) -> None:
        label_image, components = find_components(labels)
        self.labels = labels
        self.objects = [
            (box, label_image[box.slices] == number, area)
            for number, (box, area) in enumerate(components, start=1)
            if area >= MIN_LABEL_AREA * labels.size
        ]

    def has_false_box(self, boxes: list[Box]) -> bool:
        """A box is false if it contains only BACKGROUND labels."""
        return not all(self.labels[box.slices].any() for box in boxes)

    def count_found(self, boxes: list[Box]) -> int:
        found = 0
        for extent, shape, area in self.objects:
            covered = np.zeros_like(shape)
            for box in boxes:
                covered[box.translate(-extent.x, -extent.y).slices] = True
            found += int(np.count_nonzero(covered & shape) >= MIN_COVERAGE * area)
        return found


@dataclass
class AlarmMetrics:
    """Takes truth as labels or as `LabelledObjects`."""

    frames: int = 0
    false_frames: int = 0
    objects: int = 0
    found: int = 0
    max_false_run: int = 0  # consecutive scored frames with a false object
    _run_length: int = 0

    def add(self, subtractor: Any, _: Labels, truth: Labels | LabelledObjects) -> None:
        labelled = truth if isinstance(truth, LabelledObjects) else LabelledObjects(truth)
        min_area = MIN_OBJECT_AREA * len(labelled.labels) ** 2
        boxes = [
            Box(*tracked_object.box)
            for tracked_object in subtractor.getObjects()
            if tracked_object.area >= min_area
        ]
        has_false_object = labelled.has_false_box(boxes)
        self.frames += 1
        self.false_frames += has_false_object
        self.objects += len(labelled.objects)
        self.found += labelled.count_found(boxes)
        self._run_length = self._run_length + 1 if has_false_object else 0
        self.max_false_run = max(self.max_false_run, self._run_length)

    @classmethod
    def combine(cls, all_metrics: Iterable[AlarmMetrics]) -> AlarmMetrics:
        """Sum the counts of several sequences. A false alarm ends with its sequence."""
        total = cls()
        for metrics in all_metrics:
            total.frames += metrics.frames
            total.false_frames += metrics.false_frames
            total.objects += metrics.objects
            total.found += metrics.found
            total.max_false_run = max(total.max_false_run, metrics.max_false_run)
        return total

    @property
    def percent_false(self) -> float:
        return 100 * self.false_frames / max(self.frames, 1)

    @property
    def percent_found(self) -> float:
        return 100 * self.found / max(self.objects, 1)
