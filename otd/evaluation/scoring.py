"""The scoring loop, and the measures of pixels. Truth is in CDnet's labels."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

BACKGROUND, SHADOW, OUTSIDE, UNKNOWN, FOREGROUND = 0, 50, 85, 170, 255
MEASURES = ("Recall", "Specificity", "FPR", "FNR", "PWC", "Precision", "F-measure")

Labels = NDArray[np.uint8]
LabelledFrame = tuple[NDArray[Any], Labels | None]


class Subtractor(Protocol):
    def apply(self, image: Any, /) -> Any: ...


Factory = Callable[..., Any]  # takes the keywords of createBackgroundSubtractorOTD


class Metrics(Protocol):
    """An accumulator, called with each scored frame after the subtractor has processed it."""

    def add(self, subtractor: Any, mask: Labels, truth: Any, /) -> None: ...


MetricsType = TypeVar("MetricsType", bound=Metrics)


def process_frames(
    frames: Iterable[tuple[Any, Any]], *entries: tuple[Subtractor, Iterable[Metrics]]
) -> None:
    """Apply each subtractor to every frame, and add those with a truth to its metrics."""
    for frame, truth in frames:
        for subtractor, all_metrics in entries:
            mask = subtractor.apply(frame)
            if truth is not None:
                for metrics in all_metrics:
                    metrics.add(subtractor, mask, truth)


def accumulate_metrics(
    metrics: MetricsType, subtractor: Subtractor, frames: Iterable[tuple[Any, Any]]
) -> MetricsType:
    process_frames(frames, (subtractor, [metrics]))
    return metrics


@dataclass(frozen=True)
class ConfusionCounts:
    """Scored pixels by outcome. The counts of several frames can be added."""

    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    true_negatives: int = 0

    @classmethod
    def from_mask(cls, mask: NDArray[Any], truth: Labels) -> ConfusionCounts:
        """Only 255 in the mask is foreground, and shadows in the truth are background."""
        detected, objects, background = mask == FOREGROUND, truth == FOREGROUND, truth <= SHADOW
        true_positives, false_positives, positives, negatives = (
            int(np.count_nonzero(pixels))
            for pixels in (detected & objects, detected & background, objects, background)
        )
        return cls(
            true_positives, false_positives, positives - true_positives, negatives - false_positives
        )

    def __add__(self, other: ConfusionCounts) -> ConfusionCounts:
        return ConfusionCounts(*(a + b for a, b in zip(self._values, other._values, strict=True)))

    @property
    def _values(self) -> tuple[int, int, int, int]:
        return self.true_positives, self.false_positives, self.false_negatives, self.true_negatives

    def compute_measures(self) -> dict[str, float]:
        """The seven measures: PWC in percent, the others from 0 to 1. 0/0 counts as 0."""
        tp, fp, fn, tn = self._values
        fractions = (
            (tp, tp + fn),
            (tn, tn + fp),
            (fp, fp + tn),
            (fn, tp + fn),
            (100 * (fn + fp), tp + fn + fp + tn),
            (tp, tp + fp),
            (2 * tp, 2 * tp + fp + fn),
        )
        return {name: a / max(b, 1) for name, (a, b) in zip(MEASURES, fractions, strict=True)}

    @property
    def f_measure(self) -> float:
        return self.compute_measures()["F-measure"]


def average_measures(rows: Iterable[dict[str, float]]) -> dict[str, float]:
    """CDnet averages sequences into a category, and categories into the overall score."""
    rows = list(rows)
    return {name: fmean(row[name] for row in rows) for name in MEASURES}


@dataclass
class PixelMetrics:
    """The counts of each scored frame."""

    frames: list[ConfusionCounts] = field(default_factory=list)

    def add(self, _: Any, mask: Labels, truth: Labels) -> None:
        self.frames.append(ConfusionCounts.from_mask(mask, truth))

    @property
    def total(self) -> ConfusionCounts:
        return sum(self.frames, ConfusionCounts())

    @property
    def false_alarms(self) -> float:
        """The percentage of the background that is flagged, as a mean over the frames."""
        return (
            _compute_mean_percent((c.false_positives, c.true_negatives) for c in self.frames) or 0
        )

    @property
    def recall(self) -> float | None:
        """The percentage of the objects that is flagged, as a mean over the frames with any."""
        return _compute_mean_percent((c.true_positives, c.false_negatives) for c in self.frames)


def _compute_mean_percent(splits: Iterable[tuple[int, int]]) -> float | None:
    percentages = [100 * part / (part + rest) for part, rest in splits if part + rest]
    return fmean(percentages) if percentages else None


@dataclass
class ThermalMetrics:
    """Frame-level counts for a thermal clip, whose truth is too rough to score per pixel."""

    MIN_PIXELS = 4  # for a frame to count as warm, or as flagged

    frames: int = 0
    flagged_count: int = 0
    warm_count: int = 0
    found_count: int = 0

    def add(self, _: Any, mask: Labels, truth: Labels) -> None:
        foreground, animal = mask == FOREGROUND, truth == FOREGROUND
        self.frames += 1
        self.flagged_count += int(np.count_nonzero(foreground) >= self.MIN_PIXELS)
        if np.count_nonzero(animal) >= self.MIN_PIXELS:
            self.warm_count += 1
            self.found_count += bool(foreground[animal].any())

    @property
    def percent_found(self) -> float:
        return 100 * self.found_count / max(self.warm_count, 1)

    @property
    def percent_flagged(self) -> float:
        return 100 * self.flagged_count / max(self.frames, 1)
