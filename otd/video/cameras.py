"""Local cameras, through OpenCV."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from typing import Any

from otd.video.errors import VideoError
from otd.video.frames import DEFAULT_FPS, Frame, ReadOptions, SourceWarning
from otd.video.libraries import import_cv2
from otd.video.pictures import Picture
from otd.video.sources import Source


class Camera(Source):
    def __init__(self, device: int | str, options: ReadOptions) -> None:
        super().__init__(f"camera {device}", options)
        self._device, self.is_live = device, True
        # macOS can show its permission prompt only on the main thread, and reading uses another.
        self._capture = self._open_capture() if sys.platform == "darwin" else None

    def _open_capture(self) -> Any:
        capture = import_cv2().VideoCapture(self._device)
        if not capture.isOpened():
            capture.release()
            raise VideoError(
                f"{self.name}: cannot be opened; it is absent, in use or not permitted"
            )
        return capture

    def read_frames(self, last_number: int, start_time: float) -> Iterator[Frame | SourceWarning]:
        capture, self._capture = self._capture or self._open_capture(), None
        try:
            rate = capture.get(import_cv2().CAP_PROP_FPS)
            self.fps = self.options.fps or (rate if 0 < rate < 1000 else DEFAULT_FPS)
            offset = None  # driver timestamps are unreliable, so arrival times are used
            while (image := capture.read()[1]) is not None:
                now, last_number = time.monotonic(), last_number + 1
                offset = start_time - now if offset is None else offset
                seconds = (last_number - 1) / self.fps if self.options.fps else now + offset
                if self.options.selects_frame(last_number, seconds):
                    yield Frame(Picture(image), last_number, seconds)
        finally:
            capture.release()
