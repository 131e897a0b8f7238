"""Keeps the latest frame, and encodes it when a browser asks for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from otd.events import FrameResult, Sink, SinkContext
from otd.events.drawing import encode_jpeg, shrink_picture
from otd.subtractor import Status
from otd.video import Picture
from otd.viewer.comparison import Comparison, Mog2Runner

VIEWS = ("image", "mask", "background", "comparison")
MAX_IMAGE_SIDE = 1280  # pixels


class Preview:
    """One frame's result. Browsers that show the same view share its JPEGs."""

    def __init__(self, result: FrameResult, comparison: Comparison | None) -> None:
        self._result, self._comparison = result, comparison
        self._jpegs: dict[str, list[bytes]] = {}  # by view
        frame, subtractor = result.frame, result.model.subtractor
        width, height = frame.image.format[:2]
        hold_frames = subtractor.getHoldFrames()  # negative is automatic
        self.metadata: dict[str, Any] = {
            "number": frame.number,
            "seconds": frame.seconds,
            "size": (width, height),
            "aspect_ratio": float(frame.image.sample_aspect_ratio * width / height),
            "objects": [each._asdict() for each in result.objects],
            "active_zones": [event.zone for event in result.open_events],
            "flags": [flag.name for flag in Status if flag in result.status],
            "milliseconds": comparison and comparison.milliseconds,
            "mog2_first_frame": comparison and comparison.mog2_first_frame,
            "settings": {
                "var_threshold": subtractor.getVarThreshold(),
                "hold": hold_frames * result.interval if hold_frames >= 0 else None,
                "min_area": result.min_area,
            },
        }

    def encode_view(self, view: str) -> list[bytes]:
        if view not in self._jpegs:
            max_side = MAX_IMAGE_SIDE // (2 if view == "comparison" else 1)
            pictures = (shrink_picture(each, max_side) for each in self._get_pictures(view))
            self._jpegs[view] = [encode_jpeg(each.to_bgr8()) for each in pictures]
        return self._jpegs[view]

    def _get_pictures(self, view: str) -> list[Picture]:
        result = self._result
        assert result.mask is not None, "the sink sets needs_mask"
        if view == "image":
            return [result.frame.image]
        if view == "background":
            return list(filter(None, [result.model.get_background()]))
        if view == "comparison" and self._comparison:
            return list(map(Picture, self._comparison.masks))
        return [Picture(result.mask)]


class PreviewSink(Sink):
    needs_mask = True

    def __init__(self, notify: Callable[[], None]) -> None:
        self.preview: Preview | None = None
        self.is_live = self.runs_mog2 = False
        self._notify = notify
        self._mog2: Mog2Runner | None = None

    def open(self, context: SinkContext) -> None:
        self.is_live, self._mog2 = context.is_live, None

    def write_frame(self, result: FrameResult) -> None:
        self._mog2 = (self._mog2 or Mog2Runner(self.is_live)) if self.runs_mog2 else None
        if self._mog2:
            self._mog2.process_frame(result)
        self.preview = Preview(result, self._mog2.comparison if self._mog2 else None)
        self._notify()
