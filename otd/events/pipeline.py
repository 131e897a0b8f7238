"""Reads a source, and passes its frames to an EventDetector."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from otd.events.config import DetectorConfig, FilePath
from otd.events.detector import EventDetector
from otd.events.messages import Message
from otd.events.names import get_camera_name
from otd.events.sink import Sink
from otd.video import Frame, ReadOptions, Source, SourceWarning, find_source
from otd.video.prefetch import prefetch

logger = logging.getLogger(__name__)


class _TrainingStopped(Exception):
    """Leaves the first of two passes, which has no output."""


class Pipeline:
    """With `training_source`, a second reader of the same recording, it runs in two passes."""

    def __init__(
        self,
        source: Source,
        detector: EventDetector,
        training_source: Source | None = None,
    ) -> None:
        if training_source and not source.files:
            raise ValueError(f"{source.name}: can be read only once, so not in two passes")
        self.source, self.detector, self._training_source = source, detector, training_source
        self.read_count = self.processed_count = 0  # frames; the first includes both passes
        self.has_lost_frames = self.is_complete = False

    def run(
        self,
        is_stopped: Callable[[], bool] = lambda: False,
        wait_for_frame: Callable[[Frame], None] = lambda _: None,
    ) -> Generator[Message]:
        """Yield the messages. The detector is closed however the iteration ends.

        `wait_for_frame` may block to delay a frame. The detector is then open and not locked.
        """
        detector, early_warnings = self.detector, []
        try:
            with suppress(_TrainingStopped), closing(prefetch(self.source, is_stopped)) as items:
                for item in items:
                    if isinstance(item, SourceWarning):
                        if not self.processed_count:
                            early_warnings.append(item.text)
                        yield from self._handle_warning(item)
                        continue
                    if not self.processed_count:
                        self._open_detector(item, early_warnings, is_stopped)
                    wait_for_frame(item)
                    messages = detector.process_decoded_frame(item)
                    self.read_count += 1
                    self.processed_count += 1
                    yield from messages
            self.is_complete = not (is_stopped() or self.has_lost_frames)
        finally:
            messages = detector.close(self.is_complete)
        yield from messages

    def get_expected_read_count(self) -> int | None:
        """The final value of `read_count`, if the source is open and declares its length."""
        source, options = self.source, self.source.options
        last_frame = min(source.frame_count or math.inf, options.end * source.fps)
        if last_frame == math.inf:
            return None
        count = math.ceil(max(last_frame - options.start * source.fps, 0) / options.every)
        return 2 * count if self._training_source else count

    def _open_detector(
        self, first_frame: Frame, warnings: list[str], is_stopped: Callable[[], bool]
    ) -> None:
        source = self._training_source
        training_frames = self._read_first_pass(source, is_stopped) if source else None
        self.detector.open(first_frame, self.source, training_frames)
        for text in warnings:
            self.detector.add_warning(text)

    def _handle_warning(self, warning: SourceWarning) -> list[Message]:
        self.has_lost_frames |= warning.lost
        level = logging.ERROR if warning.lost else logging.WARNING
        logger.log(level, "%s: %s", self.source.name, warning.text)
        self.detector.add_warning(warning.text)
        if self.source.is_live and (warning.interrupted or warning.lost):
            return self.detector.report_lost()
        if warning.interrupted:
            self.detector.interrupt()
        return []

    def _read_first_pass(self, source: Source, is_stopped: Callable[[], bool]) -> Iterator[Frame]:
        for item in prefetch(source, is_stopped):
            if isinstance(item, Frame):
                self.read_count += 1
                yield item
        if is_stopped():
            raise _TrainingStopped


def detect_events(
    source: str | int | os.PathLike[str],
    config: DetectorConfig | None = None,
    *,
    sinks: Iterable[Sink] = (),
    name: str | None = None,
    start: float = 0,
    end: float = math.inf,
    every: int = 1,
    fps: float | None = None,
    reconnect: float = math.inf,
    ca_file: FilePath | None = None,
    insecure: bool = False,
    two_pass: bool = False,
    is_stopped: Callable[[], bool] = lambda: False,
    **options: Any,
) -> Generator[Message]:
    """Yield the messages of a file, a directory, a camera number or a URL, as they occur.

    config, options: a DetectorConfig, and keywords that replace its fields, such as `zones`.
    sinks: outputs, which are closed when the iteration ends.
    name: the camera's name in messages, file names and MQTT topics.
    start, end, every, fps, reconnect, ca_file, insecure, two_pass: as the options of `otd detect`.
    is_stopped: polled ten times a second, so that another thread can end the iteration.
    """
    if not 0 <= start < end or every < 1 or not (fps is None or fps > 0):
        values = f"{start=}, {end=}, {every=}, {fps=}"
        raise ValueError(f"expected 0 <= start < end, every >= 1 and fps > 0, not {values}")
    address = str(source) if isinstance(source, int) else os.fspath(source)
    sinks, ca_file = list(sinks), os.fspath(ca_file) if ca_file else None
    read_options = ReadOptions(
        start, end, every, fps, reconnect, ca_file=ca_file, insecure=insecure
    )
    needs_packets = any(getattr(sink, "needs_packets", False) for sink in sinks)
    detector = EventDetector(config, sinks=sinks, name=name or get_camera_name(address), **options)
    reader = find_source(address, replace(read_options, packets=needs_packets))
    training_reader = find_source(address, read_options) if two_pass else None
    return Pipeline(reader, detector, training_reader).run(is_stopped)
