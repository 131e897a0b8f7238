"""Runs OpenCV's MOG2 on the frames that otd has processed."""

from __future__ import annotations

import time
from collections import deque
from statistics import median
from typing import NamedTuple

from otd.events import FrameResult
from otd.video import Image, import_cv2

TIMING_WINDOW_FRAMES = 50
MAX_LIVE_LOAD = 0.5  # the fraction of a live source's time that MOG2 may take


class Comparison(NamedTuple):
    """Of one frame, with otd's values first."""

    masks: tuple[Image, Image]
    milliseconds: tuple[float, ...]  # the median time per frame
    mog2_first_frame: int  # the number of the first frame that MOG2 has learnt from


class Mog2Runner:
    def __init__(self, is_live: bool) -> None:
        self.comparison: Comparison | None = None
        self._mog2, self._is_live = import_cv2().createBackgroundSubtractorMOG2(), is_live
        self._durations: deque[tuple[float, float]] = deque(maxlen=TIMING_WINDOW_FRAMES)
        self._skip_count = 0

    def process_frame(self, result: FrameResult) -> None:
        """Skips frames of a live source if MOG2 would otherwise delay it."""
        if self._skip_count:
            self._skip_count -= 1
            return
        assert result.mask is not None, "the sink sets needs_mask"
        subtractor, picture = result.model.subtractor, result.frame.image
        self._mog2.setHistory(subtractor.getHistory())
        self._mog2.setVarThreshold(subtractor.getVarThreshold())
        self._mog2.setDetectShadows(subtractor.getDetectShadows())
        pixels = picture.to_array() if picture.format.dtype == "uint8" else picture.to_bgr8()
        start_time = time.perf_counter()
        mask = self._mog2.apply(pixels)
        duration = time.perf_counter() - start_time
        if self._is_live:
            self._skip_count = int(duration / (MAX_LIVE_LOAD * result.interval))
        self._durations.append((result.subtraction_seconds, duration))
        medians = (1000 * median(each) for each in zip(*self._durations, strict=True))
        first_frame = self.comparison.mog2_first_frame if self.comparison else result.frame.number
        self.comparison = Comparison((result.mask, mask), tuple(medians), first_frame)
