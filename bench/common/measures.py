"""Accuracy measures on re-encoded and tiled sequences, contours, nuisance and thermal clips."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import av
import cv2
import numpy as np

from otd.box import Box
from otd.evaluation.boxes import Blob, Boxes, BoxMetrics
from otd.evaluation.scoring import (
    FOREGROUND,
    Factory,
    LabelledFrame,
    Labels,
    ThermalMetrics,
    accumulate_metrics,
)
from otd.video import Image, read_bgr_frames

H264_OPTIONS = {"crf": "28", "preset": "veryfast", "tune": "zerolatency", "g": "50", "threads": "1"}
MIN_TILED_PIXELS = 500_000
SQUARED_HEIGHT_PER_MIN_AREA = 1659
NUISANCE_FIRST_FRAME, NUISANCE_FRAME_COUNT = 60, 250
FIGURE_SIZE, FIGURE_TOP, FIGURE_SPEED = (30, 80), 120, 3


def encode_h264(frames: list[LabelledFrame]) -> list[LabelledFrame]:
    """The frames after an H.264 round trip, cropped to an even size."""
    height, width = (side & ~1 for side in frames[0][0].shape[:2])
    file = io.BytesIO()
    with av.open(file, "w", "h264") as container:
        stream = container.add_stream("libx264", 25, H264_OPTIONS, width=width, height=height)
        for frame, _ in frames:
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(frame[:height, :width], "bgr24"))
            )
        container.mux(stream.encode())
    file.seek(0)
    with av.open(file, format="h264") as container:
        decoded = [frame.to_ndarray(format="bgr24") for frame in container.decode()]
    return [
        (frame, None if truth is None else truth[:height, :width])
        for frame, (_, truth) in zip(decoded, frames, strict=True)
    ]


class TiledSubtractor:
    """Repeats each frame n by n times, up to MIN_TILED_PIXELS. Returns the first copy's mask."""

    def __init__(self, subtractor: Any) -> None:
        self._subtractor = subtractor

    def apply(self, frame: Image) -> Any:
        height, width = frame.shape[:2]
        count = math.ceil(math.sqrt(MIN_TILED_PIXELS / (height * width)))
        return self._subtractor.apply(cv2.repeat(frame, count, count))[:height, :width]


class ContourDetector:
    """The objects of OpenCV's tutorials: bounding boxes of the mask's outer contours."""

    def __init__(self, subtractor: Any) -> None:
        self._subtractor = subtractor

    def apply(self, frame: Image) -> Any:
        self._mask = self._subtractor.apply(frame)
        return self._mask

    def getObjects(self) -> list[Blob]:
        foreground = cv2.compare(self._mask, FOREGROUND, cv2.CMP_EQ)
        contours, _ = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [
            Blob(index, Box(*cv2.boundingRect(contour)), int(cv2.contourArea(contour)))
            for index, contour in enumerate(contours)
        ]


def find_box_labels(data: Path) -> list[Path]:
    """The label files of the clips that have box labels."""
    return [*sorted(data.glob("boxes/*.txt")), *sorted(data.glob("clips/*.txt"))]


def score_boxes(detector: Any, frames: list[tuple[Image, Boxes]]) -> BoxMetrics:
    min_area = round(len(frames[0][0]) ** 2 / SQUARED_HEIGHT_PER_MIN_AREA)
    return accumulate_metrics(BoxMetrics(max_ignored_area=min_area), detector, frames)


def paste_figure(frames: Iterable[Image], cutout: Image) -> Iterator[tuple[Image, Labels]]:
    """Each frame and its truth, with a BGRA `cutout` that crosses after the warm-up."""
    cutout = cv2.resize(cutout, FIGURE_SIZE, interpolation=cv2.INTER_AREA)
    for index, frame in enumerate(frames):
        frame, truth = frame.copy(), np.zeros(frame.shape[:2], np.uint8)
        left = FIGURE_SPEED * (index - NUISANCE_FIRST_FRAME - 1)
        if 0 <= left <= frame.shape[1] - FIGURE_SIZE[0]:
            area, alpha = Box(left, FIGURE_TOP, *FIGURE_SIZE).slices, cutout[..., 3:] / 255
            frame[area] = np.rint(alpha * cutout[..., :3] + (1 - alpha) * frame[area])
            truth[area] = FOREGROUND * (alpha[..., 0] > 0.5)
        yield frame, truth


def read_nuisance_clip(video: Path) -> list[Image]:
    return list(islice(read_bgr_frames(str(video)), NUISANCE_FRAME_COUNT))


def score_nuisance(create: Factory, frames: list[Image], cutout: Image) -> tuple[float, float]:
    """The percentage of false pixels, and the recall of `cutout` in a second run."""
    empty, occupied = create(), create()
    fractions = [np.mean(empty.apply(frame) == FOREGROUND) for frame in frames]
    found = [
        occupied.apply(frame)[truth == FOREGROUND] == FOREGROUND
        for frame, truth in paste_figure(frames, cutout)
    ]
    recalls = [pixels.mean() for pixels in found if pixels.size]
    return 100 * fmean(fractions[NUISANCE_FIRST_FRAME:]), 100 * fmean(recalls)


def score_thermal(create: Factory, frames: Iterable[LabelledFrame]) -> ThermalMetrics:
    return accumulate_metrics(ThermalMetrics(), create(), frames)
