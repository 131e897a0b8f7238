"""One source with its detector and sinks."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from otd.events import EventDetector, Pipeline, Sink
from otd.jobs.config import JobConfig
from otd.video import ReadOptions, Source, find_source
from otd.video.addresses import split_address

SourceFactory = Callable[[str, ReadOptions], Source]


class Job:
    """`index` is the source's position, from 1. `camera` is unique among the sources."""

    def __init__(
        self, config: JobConfig, index: int, camera: str, create_source: SourceFactory = find_source
    ) -> None:
        self.config, self.index, self.camera = config, index, camera
        read_options = replace(config.read_options, packets=bool(config.outputs.clips))
        self._create_source = create_source
        self.source = create_source(config.address, read_options)
        self.output_paths = config.outputs.list_paths(camera)
        self.event_count = 0
        self.crossing_counts: Counter[tuple[str, str | None]] = Counter()  # by line and direction

    @property
    def updates_model_in_place(self) -> bool:
        loaded, saved = self.config.detector.load_model, self.config.outputs.save_model
        return bool(loaded and saved and Path(loaded) == saved)

    def list_inputs(self) -> list[Path]:
        """The existing files that no output may change."""
        detector = self.config.detector
        model = None if self.updates_model_in_place else detector.load_model
        address = split_address(self.config.address)[0]
        paths = (address, detector.plate, model, *detector.roi, *self.source.files)
        return [Path(p) for p in paths if isinstance(p, (str, os.PathLike)) and os.path.exists(p)]

    def create_pipeline(self, sinks: Iterable[Sink]) -> None:
        config, detector_config = self.config, self.config.detector
        if (model := config.outputs.model) and model.exists():
            detector_config = replace(detector_config, load_model=model, plate=None)
        detector = EventDetector(detector_config, sinks=sinks, name=self.camera)
        training_source = None
        if config.two_pass:
            training_source = self._create_source(config.address, config.read_options)
        self.pipeline = Pipeline(self.source, detector, training_source)

    def run(self, is_stopped: Callable[[], bool]) -> None:
        for message in self.pipeline.run(is_stopped):
            if (event := message.event) and message.type == "end":
                self.event_count += 1
                if event.line:
                    self.crossing_counts[event.line, event.direction] += 1
