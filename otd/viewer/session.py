"""Runs one source for the page, and applies the page's edits to its detector."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from otd._text import format_error
from otd.events import EventDetector
from otd.events.names import check_camera_name, get_camera_name
from otd.events.sink import EXPECTED_ERRORS
from otd.jobs import JobConfig, OutputConfig
from otd.jobs.job import Job, SourceFactory
from otd.video import Frame, find_source
from otd.viewer import edits
from otd.viewer.activity import ActivitySink
from otd.viewer.playback import Playback
from otd.viewer.preview import PreviewSink

Listener = Callable[[], object]  # called from any thread when the state or the frame changes

logger = logging.getLogger(__name__)


class _PassStopped(Exception):
    """Discards the frame that was waiting when its pass was stopped."""


class Session:
    """Each pass over a recording has a new detector, so that it gives `otd detect`'s events.

    The outputs in `config` are not written. `export_config` returns the texts to copy.
    """

    def __init__(
        self,
        config: JobConfig,
        index: int,
        export_config: Callable[[JobConfig], Mapping[str, object]],
        create_source: SourceFactory = find_source,
    ) -> None:
        self.name = check_camera_name(config.name or get_camera_name(config.address))
        self.playback = Playback()
        self.activity = ActivitySink(self.notify_listeners)
        self.preview_sink = PreviewSink(self.notify_listeners)
        self.error: str | None = None
        self.has_ended = False
        self._config, self._index = config, index
        self._export_config, self._create_source = export_config, create_source
        self._views: dict[Listener, str] = {}  # replaced, since other threads iterate over it
        self._lock, self._is_stopped = threading.Lock(), False
        self._detector: EventDetector | None = None  # the last that has received a frame
        self._edits: dict[str, Any] = {}  # fields of DetectorConfig
        self._frame_count: int | None = None
        self._job = self._create_job()
        self._update_config_state(edits.list_shapes(config.detector))

    def run(self) -> None:
        """Returns after `stop`, after an error, or when a live source ends."""
        try:
            while self._run_pass():
                self._job = self._create_job()
        except EXPECTED_ERRORS as error:
            self.error = format_error(error)
            logger.error("%s", self.error)
        finally:
            self.has_ended = True
            self.notify_listeners()

    def stop(self) -> None:
        self._is_stopped = True
        self.playback.interrupt_pass()

    def restart(self) -> None:
        if not self.preview_sink.is_live:
            self.playback.interrupt_pass()

    def set_shapes(self, value: object) -> None:
        shapes = edits.parse_shapes(value)
        self._configure(edits.get_shape_options(shapes, self._config.detector), shapes)

    def set_setting(self, name: object, value: object) -> None:
        self._configure(edits.get_setting_options(name, value))

    def set_view(self, listener: Listener, view: str | None) -> None:
        """Register a browser with the view that it shows. None removes it."""
        self._views = {key: each for key, each in (self._views | {listener: view}).items() if each}
        self.preview_sink.runs_mog2 = "comparison" in self._views.values()
        self.playback.set_watched(bool(self._views))

    def notify_listeners(self) -> None:
        for listener in self._views:
            listener()

    def get_state(self) -> dict[str, Any]:
        source = {
            "name": self._job.source.name,
            "frame_count": self._frame_count,
            "is_live": self.preview_sink.is_live,
            "is_paused": self.playback.is_paused,
            "has_ended": self.has_ended,
            "error": self.error,
        }
        activity = self.activity.get_state()
        return {"source": source, "config": self._config_state, "activity": activity}

    def _create_job(self) -> Job:
        config = self._get_edited_config(self._edits)
        config = replace(config, outputs=OutputConfig(model=config.outputs.model))
        config = config.expand_paths(self.name, self._index)
        job = Job(config, self._index, self.name, self._create_source)
        job.create_pipeline([self.preview_sink, self.activity])
        return job

    def _run_pass(self) -> bool:
        """Return whether another pass follows."""
        (playback := self.playback).start_pass()
        with suppress(_PassStopped):
            for _ in self._job.pipeline.run(self._is_pass_stopped, self._wait_for_frame):
                pass  # the sinks have received each message
        if self.preview_sink.is_live or self._is_stopped:
            return False
        playback.wait_until_due(math.inf)  # keeps the last frame and the final counts visible
        if playback.is_interrupted:
            self.activity.clear_events()
        return not self._is_stopped

    def _is_pass_stopped(self) -> bool:
        return self._is_stopped or self.playback.is_interrupted

    def _wait_for_frame(self, frame: Frame) -> None:
        if (detector := self._job.pipeline.detector) is not self._detector:
            with self._lock:  # an edit may have arrived while the source was being opened
                self._apply_edits(detector, self._edits)
                self._detector, self._frame_count = detector, self._job.source.frame_count
        if not self.preview_sink.is_live:
            self.playback.wait_until_due(frame.seconds)
        if self._is_pass_stopped():
            raise _PassStopped

    def _configure(
        self, options: dict[str, Any], shapes: list[edits.NamedShape] | None = None
    ) -> None:
        """On an error, nothing changes."""
        with self._lock:
            if not self._detector:
                raise ValueError("the source has not delivered a frame yet")
            self._apply_edits(self._detector, options)
            self._edits = self._edits | options
            self._update_config_state(self._config_state["shapes"] if shapes is None else shapes)

    def _apply_edits(self, detector: EventDetector, options: dict[str, Any]) -> None:
        if options:
            config = self._get_edited_config(options).expand_paths(self.name, self._index)
            detector.configure(**{name: getattr(config.detector, name) for name in options})

    def _get_edited_config(self, options: dict[str, Any]) -> JobConfig:
        return replace(self._config, detector=replace(self._config.detector, **options))

    def _update_config_state(self, shapes: list[edits.NamedShape]) -> None:
        config = self._get_edited_config(self._edits)
        self._config_state: dict[str, Any] = {
            "shapes": shapes,
            "settings": {name: getattr(config.detector, name) for name in edits.SETTINGS},
            "exports": self._export_config(config),
        }
