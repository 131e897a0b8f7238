"""EventDetector: frames in, messages out."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from fractions import Fraction
from functools import partial
from typing import Any

from otd._arguments import to_float
from otd.events.config import DetectorConfig
from otd.events.crossings import LineCrossingDetector
from otd.events.drawing import render_snapshot
from otd.events.geometry import Line, LineSegment, Size, Zone, ZoneMask
from otd.events.messages import Message, get_utc_time
from otd.events.motion import MotionEventDetector, Observation, Transition
from otd.events.names import check_camera_name
from otd.events.objects import ObjectDetector
from otd.events.sink import FrameResult, Sink, SinkContext, SinkGroup
from otd.events.status import StatusMonitor
from otd.events.timing import FrameIntervalEstimator, Position, TrackHistory
from otd.subtractor import Status
from otd.video import Frame, Image, Source
from otd.video.containers import Pipe
from otd.video.display import DisplayRange
from otd.video.frames import DEFAULT_FPS
from otd.video.image_sequences import ImageSequence
from otd.video.pictures import copy_to_picture

DEFAULT_MIN_AREA_FRACTION = 1 / 50000  # 18 pixels at 720p, 41 at 1080p
FIXED_OPTIONS = ("rank", "downscale", "plate", "load_model")  # used on the first frame only

logger = logging.getLogger(__name__)

_Detectors = dict[Zone | Line | None, MotionEventDetector | LineCrossingDetector]


class EventDetector:
    """Finds events in the frames of one camera. Its methods are thread-safe.

    config, options: a DetectorConfig, and keywords that replace its fields.
    sinks: outputs, which receive each frame's result and each message.
    name: the camera's name in messages, file names and MQTT topics.
    pixel_format: "I420" or "NV12" for YUV frames. None is grey, BGR or BGRA.
    """

    def __init__(
        self,
        config: DetectorConfig | None = None,
        *,
        sinks: Iterable[Sink] = (),
        name: str = "camera",
        pixel_format: str | None = None,
        **options: Any,
    ) -> None:
        self.config = replace(config, **options) if config else DetectorConfig(**options)
        self.result: FrameResult | None = None  # of the last frame
        self.sinks = SinkGroup(sinks)
        self._name, self._pixel_format = check_camera_name(name), pixel_format
        self._lock, self._is_closed = threading.RLock(), False
        self._context: SinkContext | None = None  # set on the first frame
        self._detectors: _Detectors = {}
        self._history, self._status = TrackHistory(), StatusMonitor()
        self._display_range = DisplayRange()
        self._start_times: dict[str, datetime] = {}  # by event id
        self._messages: list[Message] = []  # not yet returned
        self._is_interrupted = False
        self._clock_origin: float | None = None

    def __enter__(self) -> EventDetector:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.close(is_complete=not error_type)

    def process_frame(self, frame: Image, timestamp: float | None = None) -> list[Message]:
        """Return the messages that this frame causes. The frame is copied.

        `timestamp` is in seconds, on any clock that does not go back. The default is the time
        since the first call.
        """
        picture = copy_to_picture(frame, self._pixel_format)
        with self._lock:
            if timestamp is None:
                self._clock_origin = self._clock_origin or time.monotonic()
                timestamp = time.monotonic() - self._clock_origin
            previous = self.result.frame if self.result else None
            if not math.isfinite(timestamp := to_float("timestamp", timestamp)):
                raise ValueError(f"timestamp must be finite, not {timestamp}")
            if previous and timestamp < previous.seconds:
                raise ValueError(f"timestamp {timestamp} is before the last, {previous.seconds}")
            decoded = Frame(picture, previous.number + 1 if previous else 1, timestamp)
            if not self._context:
                self.open(decoded)
            elif picture.format[:2] != (size := self._context.frame_format[:2]):
                decoded.image = picture.resize(*size)
            return self.process_decoded_frame(decoded)

    def configure(self, **options: Any) -> None:
        """Replace fields of `config` from the next frame on. On an error, nothing changes.

        The model is kept. Events in a zone that is moved or removed end.
        """
        with self._lock:
            config = replace(self.config, **options)
            if self._context:
                for name in FIXED_OPTIONS:
                    if getattr(config, name) != getattr(self.config, name):
                        raise ValueError(f"{name} cannot change after the first frame")
                detectors = self._create_detectors(config, self._context.frame_format[:2])
                self._objects.configure(config)
                for key, detector in self._detectors.items():
                    if key not in detectors:
                        self._publish_transitions(detector.end_events())
                self._set_detectors(detectors)
            self.config = config

    def report_lost(self) -> list[Message]:
        """End all events, and send the status "lost". The next frame sends "back"."""
        with self._lock:
            if self._context and self._status.status != "lost":
                self.interrupt()
                self._status.status = "lost"
                self._publish_status()
            return self._take_messages()

    def close(self, is_complete: bool = True) -> list[Message]:
        """End all events, close the sinks, and return the last messages."""
        with self._lock:
            self._end_events()
            self.sinks.close(is_complete)
            self._is_closed = True
            return self._take_messages()

    # The remaining public methods are Pipeline's interface.

    def open(
        self,
        first_frame: Frame,
        source: Source | None = None,
        training_frames: Iterable[Frame] | None = None,
    ) -> None:
        with self._lock:
            source_name, fps = (source.name, source.fps) if source else (self._name, DEFAULT_FPS)
            self._aspect_ratio = source.sample_aspect_ratio if source else Fraction(1)
            self._frame_step = source.options.every if source else 1
            self._intervals = FrameIntervalEstimator(fps)
            self._set_detectors(self._create_detectors(self.config, first_frame.format[:2]))
            is_stills = isinstance(source, ImageSequence) and not source.options.fps
            self._objects = ObjectDetector(self.config, first_frame, source_name, is_stills)
            if training_frames is not None:
                self._objects.train(training_frames)
            self._context = SinkContext(
                source=source_name,
                camera=self._name,
                is_live=not source or source.is_live or isinstance(source, Pipe),
                fps=fps / self._frame_step,
                frame_format=first_frame.format,
                publish=self._publish,
                start=source.options.start if source else -math.inf,
            )
            self.sinks.open(self._context)

    def process_decoded_frame(self, frame: Frame) -> list[Message]:
        with self._lock:
            if self._is_closed or not self._context:
                raise ValueError("the EventDetector is closed")
            config, position = self.config, Position(frame.number, frame.seconds)
            if self._intervals.add_frame(position) > config.gap:
                self._end_events()
            interval = self._intervals.interval * self._frame_step
            start_time = time.perf_counter()
            objects, mask = self._objects.detect_objects(frame, interval, self.sinks.needs_mask)
            subtraction_seconds = time.perf_counter() - start_time
            tentative_ids = self._objects.tentative_ids
            tentative = {each.id: each for each in objects if each.id in tentative_ids}
            confirmed = [each for each in objects if each.id not in tentative_ids]
            tentative_tracks = self._history.add_frame(position, confirmed, tentative)
            width, height = self._context.frame_format[:2]
            min_area = config.min_area or width * height * DEFAULT_MIN_AREA_FRACTION
            objects = [each for each in objects if each.area >= min_area]
            confirmed = [each for each in confirmed if each.area >= min_area]
            frame.image = self._display_range.assign_range(frame.image)
            if self._aspect_ratio != 1:
                frame.image = replace(frame.image, sample_aspect_ratio=self._aspect_ratio)

            observation = Observation(
                position, frame.image, confirmed, interval, tentative_tracks, frame.segment
            )
            detectors = self._detectors.values()
            earliest_start = min(
                self._history.get_oldest_timestamp(), *(d.get_pending_start() for d in detectors)
            )
            transitions = [each for d in detectors for each in d.update(observation, config)]
            flags = self._objects.model.subtractor.getStatus()
            self.result = FrameResult(
                frame=frame,
                objects=objects,
                mask=mask,
                status=flags,
                interval=interval,
                zones=self._zones,
                lines=self._lines,
                open_events=[event for d in detectors for event in d.get_open_events()],
                earliest_start=earliest_start,
                model=self._objects.model,
                min_area=min_area,
                subtraction_seconds=subtraction_seconds,
                follows_interruption=self._is_interrupted,
            )
            self._is_interrupted = False
            self.sinks.write_frame(self.result)
            self._update_status(flags, frame.seconds)
            self._publish_transitions(transitions)
            return self._take_messages()

    def interrupt(self) -> None:
        """End all events, because the next frame does not continue the last one."""
        with self._lock:
            self._end_events()
            self._is_interrupted = True

    def add_warning(self, text: str) -> None:
        """Record a warning about the source for the sinks."""
        if self._context:
            self._context.warnings.append(text)

    def _create_detectors(self, config: DetectorConfig, size: Size) -> _Detectors:
        """Reuses the detector of each zone or line that is unchanged."""

        def create(key: Zone | Line | None) -> MotionEventDetector | LineCrossingDetector:
            if isinstance(key, Line):
                return LineCrossingDetector(LineSegment(key, size))
            return MotionEventDetector(ZoneMask(key, size) if key else None)

        keys: list[Zone | Line | None] = [*config.zones, *config.lines]
        return {key: self._detectors.get(key) or create(key) for key in keys or [None]}

    def _set_detectors(self, detectors: _Detectors) -> None:
        self._detectors, values = detectors, detectors.values()
        self._zones = [d.zone for d in values if isinstance(d, MotionEventDetector) and d.zone]
        self._lines = [d.line for d in values if isinstance(d, LineCrossingDetector)]

    def _end_events(self) -> None:
        self._history = TrackHistory()
        for detector in self._detectors.values():
            self._publish_transitions(detector.end_events())

    def _publish_transitions(self, transitions: Iterable[Transition]) -> None:
        for message_type, event, picture, objects in transitions:
            assert self._context and self.result, "a transition needs a frame"
            if self._context.is_live:
                if message_type == "start":
                    age = timedelta(seconds=self.result.frame.seconds - event.start)
                    event.start_time = self._start_times[event.id] = get_utc_time() - age
                else:
                    event.start_time = self._start_times.pop(event.id)
                    event.end_time = event.start_time + timedelta(seconds=event.end - event.start)
            message = Message(message_type, self._context.source, self._name, event)
            message.render_snapshot = partial(
                render_snapshot, picture, objects, self.result.outlines
            )
            self._publish(message)

    def _update_status(self, flags: Status, seconds: float) -> None:
        assert self._context, "a status needs a frame"
        if self._status.update(flags, seconds):
            self._publish_status()
        for text in self._status.get_warnings(flags, seconds):
            logger.warning("%s: %s", self._context.source, text)
            self.add_warning(text)

    def _publish_status(self) -> None:
        assert self._context, "a status needs a frame"
        self._publish(
            Message("status", self._context.source, self._name, None, self._status.status)
        )

    def _publish(self, message: Message) -> None:
        self._messages.append(message)
        self.sinks.write_message(message)

    def _take_messages(self) -> list[Message]:
        messages, self._messages = self._messages, []
        return messages
