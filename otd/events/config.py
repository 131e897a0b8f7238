"""Typed configuration. Fields have the names, units and defaults of `otd detect`'s options."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from otd._arguments import to_float
from otd.events.geometry import Line, Region, Zone, to_polygon
from otd.subtractor import BackgroundSubtractorOTD

FilePath = str | os.PathLike[str]

SETTERS = {
    "history": "setHistory",
    "var_threshold": "setVarThreshold",
    "hold_frames": "setHoldFrames",
    "background_ratio": "setBackgroundRatio",
    "var_init": "setVarInit",
    "var_min": "setVarMin",
    "var_max": "setVarMax",
    "shadows": "setDetectShadows",
    "shadow_value": "setShadowValue",
    "shadow_threshold": "setShadowThreshold",
    "threads": "setThreads",
}
RANGES = {
    "min_area": (1, math.inf),
    "min_duration": (0, math.inf),
    "min_frames": (1, math.inf),
    "gap": (0, math.inf),
    "max_event_duration": (1, math.inf),
    "hold": (0, 1e9),
    "learning_rate": (-1, 1),
}


@dataclass(frozen=True, kw_only=True)
class SubtractorConfig:
    """The subtractor's settings. None keeps the default, or the value in a loaded model."""

    history: int | None = None
    var_threshold: float | None = None
    hold_frames: int | None = None
    background_ratio: float | None = None
    var_init: float | None = None
    var_min: float | None = None
    var_max: float | None = None
    shadows: bool | None = None
    shadow_value: int | None = None
    shadow_threshold: float | None = None
    threads: int | None = None
    rank: int | None = None
    downscale: int | None = None

    def create_subtractor(
        self, model_path: FilePath | None = None, pixel_format: str | None = None
    ) -> BackgroundSubtractorOTD:
        if model_path is None:
            subtractor = BackgroundSubtractorOTD(
                rank=self.rank, downscale=self.downscale, pixelFormat=pixel_format
            )
        else:
            subtractor = BackgroundSubtractorOTD.load(model_path)
            saved = {"rank": subtractor.getRank(), "downscale": subtractor.getDownscale()}
            for name, value in saved.items():
                if (requested := getattr(self, name)) not in (None, value):
                    raise ValueError(f"{model_path}: has {name} {value}, not {requested}")
        self.apply_settings(subtractor)
        return subtractor

    def apply_settings(self, subtractor: BackgroundSubtractorOTD) -> None:
        for name, setter in SETTERS.items():
            if (value := getattr(self, name)) is not None:
                getattr(subtractor, setter)(value)


@dataclass(frozen=True, kw_only=True)
class DetectorConfig(SubtractorConfig):
    """Where to look, and what counts as an event. Durations are in seconds."""

    zones: Sequence[Zone] = ()
    lines: Sequence[Line] = ()
    roi: Sequence[Region] = ()
    min_area: float | None = None  # pixels; None is 1/50000 of the frame
    min_duration: float = 0
    min_frames: int = 1
    gap: float = 1  # without motion, which ends an event
    max_event_duration: float = 300  # a longer event is split
    hold: float | None = None  # hold_frames as a duration
    learning_rate: float = -1  # negative is automatic
    plate: FilePath | None = None  # an image of the empty scene
    load_model: FilePath | None = None
    threads: int | None = 1  # leaves the other cores to the decoder

    def __post_init__(self) -> None:
        self.create_subtractor()  # validates the subtractor's settings
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= to_float(name, value) <= high:
                raise ValueError(f"{name} must be from {low} to {high:g}, not {value}")
        if self.hold is not None and self.hold_frames is not None:
            raise ValueError("give hold or hold_frames, not both")
        for name, item_type in (("zones", Zone), ("lines", Line)):
            object.__setattr__(self, name, items := tuple(getattr(self, name)))
            if not all(isinstance(item, item_type) for item in items):
                raise TypeError(f"{name} must be a list of otd.{item_type.__name__}")
        names = [zone.name for zone in self.zones] + [line.name for line in self.lines]
        for name, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"{name}: several zones or lines have this name")
        if isinstance(self.roi, (str, os.PathLike)):
            raise TypeError("roi must be a list of rectangles, polygons or image paths")
        regions = (
            region if isinstance(region, (str, os.PathLike)) else to_polygon(region, "roi")
            for region in self.roi
        )
        object.__setattr__(self, "roi", tuple(regions))
