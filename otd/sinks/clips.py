"""Video of each event. Events whose clips would overlap share one file."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from otd.events import DetectorConfig, Event, FrameResult, Message, Sink, SinkContext
from otd.events.config import FilePath
from otd.events.messages import SourceStatus
from otd.sinks.background_tasks import SYNC_INTERVAL_SECONDS, BackgroundTask
from otd.sinks.files import (
    ANY_LABEL,
    CLIP_SUFFIXES,
    EventDirectory,
    check_directory_name,
    get_event_file_pattern,
    request_sync,
)
from otd.sinks.markers import ClipMarker, repair_clips
from otd.video import import_av
from otd.video.clips import MAX_REORDER_SECONDS, Clip
from otd.video.errors import wrap_errors
from otd.video.frames import TIME_TOLERANCE
from otd.video.pre_roll import PreRollBuffer

DEFAULT_PADDING, MAX_PADDING = 2.0, 60  # seconds


@dataclass
class _ActiveClip:
    clip: Clip
    name: str
    end: float
    marker: ClipMarker | None = None  # None until the file is opened


class ClipSink(Sink):
    """Sets `event.clip` for the sinks after it, and sends "clip_saved" or "clip_failed".

    padding: seconds of video before and after each event.
    max_duration: a clip of this many seconds takes no more events.
    """

    needs_packets = True

    def __init__(
        self,
        directory: FilePath,
        padding: float = DEFAULT_PADDING,
        max_duration: float = DetectorConfig.max_event_duration,
    ) -> None:
        if not 0 <= padding <= MAX_PADDING:
            raise ValueError(f"padding must be 0 to {MAX_PADDING} seconds, not {padding}")
        self._path = check_directory_name(Path(directory), "clips need a directory")
        self._padding, self._max_duration = padding, max_duration
        self._active: _ActiveClip | None = None
        self._paths: dict[str, Path] = {}  # by event id
        import_av()

    def open(self, context: SinkContext) -> None:
        camera, self._context = context.camera, context
        repair_clips(self._path, get_event_file_pattern(camera, CLIP_SUFFIXES, ANY_LABEL))
        self._directory = EventDirectory(self._path, CLIP_SUFFIXES, camera, context.is_live)
        self._pre_roll = PreRollBuffer(context.start)
        self._sync_task = BackgroundTask(SYNC_INTERVAL_SECONDS)

    def write_frame(self, result: FrameResult) -> None:
        if result.follows_interruption:  # its packets cannot be joined to the earlier ones
            self._pre_roll = PreRollBuffer(self._context.start)
            self._close_clip()
        keep_from = result.earliest_start - self._padding
        self._pre_roll.add_frame(result.frame, keep_from)
        if not (active := self._active):
            return
        # An event that starts in this frame is assigned to a clip by its message, which follows.
        events = [event for event in result.open_events if event.id in self._paths]
        active.end = max([active.end, *(event.end + self._padding for event in events)])
        with self._open_clip(active) as clip:
            clip.add_frame(result.frame)
            clip.write_until(active.end)
        is_read = result.frame.seconds > active.end + MAX_REORDER_SECONDS
        if is_read and not result.open_events and not self._overlaps(active, keep_from):
            self._close_clip()
        elif self._context.is_live:
            request_sync(self._sync_task, self._directory.path / active.name)

    def write_message(self, message: Message) -> None:
        if message.status == "lost":
            self._close_clip()
        elif (event := message.event) and message.type == "start":
            self._add_event(event)
        elif event:
            event.clip = self._paths.pop(event.id, None)

    def close(self, is_complete: bool) -> None:
        with closing(self._sync_task):
            self._close_clip()
        self._directory.close(is_complete)

    def _add_event(self, event: Event) -> None:
        start, end = event.start - self._padding, event.end + self._padding
        if active := self._active:
            if not self._overlaps(active, start):
                self._close_clip()
            elif event.start - active.clip.start > self._max_duration - TIME_TOLERANCE:
                active.end = min(active.end, event.start - 2 * TIME_TOLERANCE)
                start = max(start, active.end + 2 * TIME_TOLERANCE)
                self._close_clip()
        if not self._active:
            # The file is opened on the next frame, so that encoding cannot delay this message.
            clip = Clip(self._pre_roll, start, self._context.fps)
            name = self._directory.create_file_name(event, clip.suffix)
            self._active = _ActiveClip(clip, name, -math.inf)
        self._active.end = max(self._active.end, end)
        event.clip = self._paths[event.id] = self._path / self._active.name

    def _overlaps(self, active: _ActiveClip, start: float) -> bool:
        """Whether a new clip from `start` would repeat frames of the active one."""
        return self._pre_roll.get_frames(start)[0].clip_start < active.end + TIME_TOLERANCE

    @contextmanager
    def _open_clip(self, active: _ActiveClip) -> Iterator[Clip]:
        """After an error, the fragments that were written stay, and the next run repairs them."""
        try:
            if not active.marker:
                with wrap_errors(path := self._directory.path / active.name):
                    active.marker = ClipMarker(path)
                active.clip.open(path)
            yield active.clip
        except Exception:
            self._active = None
            if active.marker:
                active.marker.release()
                with suppress(OSError):
                    active.clip.close(-math.inf)
            self._publish_status("clip_failed", active)
            raise

    def _close_clip(self) -> None:
        if not (active := self._active):
            return
        with self._open_clip(active) as clip:
            clip.close(active.end)
        self._active = None
        assert active.marker, "the clip was opened"
        active.marker.remove()
        self._publish_status("clip_saved", active)
        if self._context.is_live:
            request_sync(self._sync_task, self._path / active.name)

    def _publish_status(self, status: SourceStatus, active: _ActiveClip) -> None:
        context, path = self._context, self._path / active.name
        context.publish(Message("status", context.source, context.camera, None, status, path))
