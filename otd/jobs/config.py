"""The configuration of one source. Fields have the names of `otd detect`'s options."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from otd.events import DetectorConfig
from otd.sinks.checks import OutputPath
from otd.sinks.clips import DEFAULT_PADDING
from otd.sinks.files import CLIP_SUFFIXES, SNAPSHOT_SUFFIXES, get_event_file_pattern
from otd.sinks.images import MASK_PATTERN, is_mask_video
from otd.video import ReadOptions

PATH_OPTIONS = (
    *("events", "clips", "snapshots", "report", "tracks", "masks", "overlay", "background"),
    *("save_model", "model"),
)


@dataclass(frozen=True, kw_only=True)
class OutputConfig:
    events: Path | None = None
    format: str | None = None
    clips: Path | None = None
    padding: float = DEFAULT_PADDING
    snapshots: Path | None = None
    report: Path | None = None
    tracks: Path | None = None
    masks: Path | None = None
    overlay: Path | None = None
    background: Path | None = None
    save_model: Path | None = None
    model: Path | None = None  # loaded if it exists, and saved
    on_event: Sequence[str] = field(default=(), repr=False)
    webhook: Sequence[str] = field(default=(), repr=False)
    mqtt: str | None = field(default=None, repr=False)
    max_storage: float | None = None  # bytes
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.max_storage and not (self.clips or self.snapshots):
            raise ValueError("--max-storage needs --clips or --snapshots")

    @property
    def has_outputs(self) -> bool:
        has_files = any(getattr(self, name) for name in PATH_OPTIONS if name != "model")
        return has_files or bool(self.on_event or self.webhook or self.mqtt)

    @property
    def prints_events(self) -> bool:
        return not self.events and bool(self.format or not self.has_outputs)

    def list_paths(self, camera: str) -> list[OutputPath]:
        patterns = {
            "clips": get_event_file_pattern(camera, CLIP_SUFFIXES),
            "snapshots": get_event_file_pattern(camera, SNAPSHOT_SUFFIXES),
            "masks": None if self.masks and is_mask_video(self.masks) else MASK_PATTERN,
        }
        paths = ((name, getattr(self, name)) for name in PATH_OPTIONS)
        return [OutputPath(name, path, patterns.get(name)) for name, path in paths if path]


@dataclass(frozen=True, kw_only=True)
class JobConfig:
    """In each path, {name} and {index} stand for the source."""

    address: str = field(repr=False)
    name: str | None = None  # None derives it from the address
    read_options: ReadOptions = field(default_factory=ReadOptions)
    two_pass: bool = False
    detector: DetectorConfig = field(default_factory=DetectorConfig)
    outputs: OutputConfig = field(default_factory=OutputConfig)

    def __post_init__(self) -> None:
        if self.read_options.end <= self.read_options.start:
            raise ValueError("--end must be later than --start")
        if self.two_pass and self.detector.plate:
            raise ValueError("give --two-pass or --plate, not both")
        if self.outputs.model and (self.detector.load_model or self.outputs.save_model):
            raise ValueError("--model replaces --load-model and --save-model; give it alone")

    def expand_paths(self, name: str, index: int) -> JobConfig:
        values = {"{name}": name, "{index}": str(index)}

        def expand(path: Any) -> Any:
            if not isinstance(path, (str, Path)):
                return path
            return Path(re.sub("{name}|{index}", lambda match: values[match[0]], str(path)))

        paths = {option: expand(getattr(self.outputs, option)) for option in PATH_OPTIONS}
        detector = replace(
            self.detector,
            roi=[expand(region) for region in self.detector.roi],
            plate=expand(self.detector.plate),
            load_model=expand(self.detector.load_model),
        )
        return replace(self, detector=detector, outputs=replace(self.outputs, **paths))
