"""The sets of labelled sequences, and their scores. `frames` may be a Sequence or a list."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from bench.common.frame_formats import crop_to_even
from otd.evaluation.alarms import AlarmMetrics, LabelledObjects
from otd.evaluation.boxes import add_object_tracking
from otd.evaluation.datasets import Sequence, find_sequences
from otd.evaluation.scoring import (
    ConfusionCounts,
    Factory,
    LabelledFrame,
    PixelMetrics,
    Subtractor,
    accumulate_metrics,
)
from otd.video import Image, import_cv2

# The directories of the data that each mean is taken over.
SETS = {"standard": ("cdnet", "lighting", "sbi"), "hard": ("hard",), "moving": ("moving",)}
STEP, WARM_UP = 5, 200  # frames

SampledFrames = list[tuple[Image, LabelledObjects | None]]


def find_set_sequences(data: Path, name: str) -> list[Sequence]:
    """The sequences of one of the `SETS`."""
    return [sequence for directory in SETS[name] for sequence in find_sequences(data / directory)]


def sample_frames(frames: Iterable[LabelledFrame], rows: int | None = None) -> SampledFrames:
    """Every fifth frame as I420, as a recorder's detector gets them, after a warm-up on the same.

    With `rows`, they are enlarged by the whole factor that comes nearest to that height.
    """
    cv2 = import_cv2()
    scored: SampledFrames = []
    for frame, truth in islice(frames, 0, None, STEP):
        if rows and (factor := round(rows / len(frame))) > 1:
            frame = cv2.resize(frame, None, fx=factor, fy=factor)
            truth = None if truth is None else truth.repeat(factor, axis=0).repeat(factor, axis=1)
        # The measure is defined on OpenCV's conversion, not on to_yuv.
        frame = cv2.cvtColor(crop_to_even(frame), cv2.COLOR_BGR2YUV_I420)
        scored.append((frame, None if truth is None else LabelledObjects(crop_to_even(truth))))
    warm_up: SampledFrames = [(frame, None) for frame, _ in scored + scored[::-1]]
    return warm_up * -(-WARM_UP // len(warm_up)) + scored


def score_pixels(subtractor: Subtractor, frames: Iterable[LabelledFrame]) -> ConfusionCounts:
    return accumulate_metrics(PixelMetrics(), subtractor, frames).total


def compute_f_measure(create: Factory, frames: Iterable[LabelledFrame]) -> float:
    """In percent."""
    return 100 * score_pixels(create(), frames).f_measure


def score_alarms(create: Factory, frames: SampledFrames, **options: Any) -> AlarmMetrics:
    return accumulate_metrics(
        AlarmMetrics(), add_object_tracking(create(pixelFormat="I420", **options)), frames
    )
