"""The protocol that every output implements, and the dispatch to several outputs."""

from __future__ import annotations

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from otd._text import format_error
from otd.events.geometry import LineSegment, Outline, ZoneMask
from otd.events.messages import Event, Message
from otd.events.objects import BackgroundModel
from otd.subtractor import Object, Status
from otd.video import Frame, Image
from otd.video.pictures import FrameFormat

EXPECTED_ERRORS = (OSError, ValueError, MemoryError)  # logged without a traceback
RETRY_SECONDS = 60  # between attempts to open a sink, and between logged errors of one sink
MAX_WARNINGS = 100

logger = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class FrameResult:
    """What was found in one frame."""

    frame: Frame  # with `number`, `seconds` and `image`
    objects: Sequence[Object]  # of at least `min_area`, tentative ones included
    mask: Image | None  # None unless a sink sets `needs_mask`
    status: Status
    interval: float  # the median time between processed frames, in seconds
    zones: Sequence[ZoneMask]
    lines: Sequence[LineSegment]
    open_events: Sequence[Event]  # started and not ended; later frames update them
    earliest_start: float  # no later event starts before this timestamp
    model: BackgroundModel
    min_area: float  # in pixels, with the default resolved
    subtraction_seconds: float  # the time that the subtractor took
    follows_interruption: bool = False  # after a reconnection, or the first of a new recording

    @property
    def outlines(self) -> list[Outline]:
        return [*self.zones, *self.lines]


@dataclass(eq=False)
class SinkContext:
    """The source that a sink serves."""

    source: str  # its path, or its URL without secrets
    camera: str  # its short name, for file names and topics
    is_live: bool  # it cannot be read again, so earlier output must be kept
    fps: float  # the nominal rate of processed frames
    frame_format: FrameFormat  # of the first frame
    publish: Callable[[Message], None]  # sends a message to all sinks
    start: float = -math.inf  # no output may contain video from before this timestamp
    warnings: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_WARNINGS))


class Sink(Protocol):
    """An output for one source. Subclass it, and override the methods that you need.

    Sinks are called in order, on the detection thread. An exception is logged, and does not stop
    detection or the other sinks. Only a ValueError from `open` propagates.
    """

    needs_mask: bool = False  # whether it reads FrameResult.mask
    needs_packets: bool = False  # whether it reads the compressed video and audio

    def open(self, context: SinkContext) -> None:
        """Called before the first frame. If it fails on a live source, it is retried."""
        return

    def write_frame(self, result: FrameResult) -> None:
        """Called for each frame, before the messages that the frame causes."""
        return

    def write_message(self, message: Message) -> None:
        """Called for each message."""
        return

    def close(self, is_complete: bool) -> None:
        """`is_complete` is False if reading stopped early, frames were lost or this sink failed."""
        return


@dataclass(eq=False)
class _SinkState:
    sink: Sink
    is_open: bool = False
    failure_time: float = -math.inf  # time.monotonic() of the last logged error


class SinkGroup:
    """Isolates the sinks from each other's failures."""

    def __init__(self, sinks: Iterable[Sink]) -> None:
        self._states = [_SinkState(sink) for sink in sinks]
        self._context: SinkContext | None = None
        self.has_failed = False

    @property
    def needs_mask(self) -> bool:
        return any(getattr(state.sink, "needs_mask", False) for state in self._states)

    def open(self, context: SinkContext) -> None:
        self._context = context
        for state in self._states:
            try:
                state.sink.open(context)
                state.is_open = True
            except OSError as error:
                self._log_failure(state, error)

    def write_frame(self, result: FrameResult) -> None:
        for state in self._states:
            if state.is_open:
                self._call(state, state.sink.write_frame, result)
            elif self._context and self._context.is_live and _is_retry_due(state):
                state.is_open = self._call(state, state.sink.open, self._context)

    def write_message(self, message: Message) -> None:
        for state in self._states:
            if state.is_open:
                self._call(state, state.sink.write_message, message)

    def close(self, is_complete: bool) -> None:
        self._context = None
        for state in self._states:
            if state.is_open:
                state.is_open = False
                self._call(state, state.sink.close, is_complete and state.failure_time < 0)
        self._states.clear()  # releases the sinks' buffers

    def _call(self, state: _SinkState, method: Callable[[Any], None], argument: object) -> bool:
        try:
            method(argument)
        except Exception as error:
            self._log_failure(state, error)
            return False
        return True

    def _log_failure(self, state: _SinkState, error: Exception) -> None:
        self.has_failed = True
        if _is_retry_due(state):
            state.failure_time = time.monotonic()
            if isinstance(error, EXPECTED_ERRORS):
                logger.error("%s", format_error(error))
            else:
                logger.error("%s failed", type(state.sink).__name__, exc_info=error)


def _is_retry_due(state: _SinkState) -> bool:
    return time.monotonic() - state.failure_time > RETRY_SECONDS
