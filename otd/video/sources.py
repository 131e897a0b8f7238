"""The interface of every source, with the reconnection of live ones."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from otd.video.errors import VideoError
from otd.video.frames import (
    DEFAULT_FPS,
    TIME_TOLERANCE,
    Frame,
    ReadOptions,
    SourceWarning,
    format_timestamp,
)

MIN_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.5, 15.0  # the delay doubles after each attempt


class Source(ABC):
    """Iteration opens the source, and yields frames of one size, with warnings between them.

    VideoError is raised only if no frame can be read.
    """

    def __init__(self, name: str, options: ReadOptions, files: Sequence[Path] = ()) -> None:
        self.name = name  # contains no secret
        self.files = files  # empty if the source can be read only once
        self.options = options
        self.initial_warnings: list[SourceWarning] = []  # yielded before the source is opened
        # The following are valid once the first frame has been yielded.
        self.fps = options.fps or DEFAULT_FPS
        self.frame_count: int | None = None  # if the source declares it
        self.is_live = False
        self.sample_aspect_ratio = Fraction(1)  # width / height of a pixel in the upright frame

    @abstractmethod
    def read_frames(self, last_number: int, start_time: float) -> Iterator[Frame | SourceWarning]:
        """Open the source once. The first frame is number `last_number` + 1, at `start_time`."""

    def __iter__(self) -> Generator[Frame | SourceWarning]:
        yield from self.initial_warnings
        first_format = last_format = None
        for item in self._read_with_reconnection():
            if isinstance(item, Frame):
                if item.seconds > self.options.end - TIME_TOLERANCE:
                    break
                if last_format and item.format != last_format:
                    yield SourceWarning(
                        f"changes from {last_format} to {item.format} at frame {item.number}"
                    )
                first_format, last_format = first_format or item.format, item.format
                if item.format[:2] != first_format[:2]:
                    item.image = item.image.resize(*first_format[:2])
            yield item
        if not first_format:
            start = self.options.start
            condition = f"from {format_timestamp(start)} on" if start else "that can be decoded"
            raise VideoError(f"{self.name}: contains no frame {condition}")

    def _read_with_reconnection(self) -> Iterator[Frame | SourceWarning]:
        """Reopen a live source that disconnects. The downtime counts in its timestamps."""
        opened_at = last_frame_at = time.monotonic()
        number, seconds, delay = 0, 0.0, 0.0
        while True:
            try:
                for item in self.read_frames(number, seconds):
                    if isinstance(item, Frame):
                        if delay:
                            yield SourceWarning(f"reconnected at {format_timestamp(item.seconds)}")
                        number, seconds, delay = item.number, item.seconds + 1 / self.fps, 0
                        last_frame_at = time.monotonic()
                    elif self.is_live and item.lost:
                        if not number or delay:
                            continue  # the connection started between keyframes
                        item = item._replace(lost=False)
                    yield item
            except VideoError as error:
                if not number:
                    raise
                if not self.is_live:
                    yield SourceWarning(str(error).removeprefix(f"{self.name}: "), lost=True)
            if not (self.is_live and number):
                return
            next_delay = min(2 * delay or MIN_RETRY_SECONDS, MAX_RETRY_SECONDS)
            if time.monotonic() + next_delay - last_frame_at > self.options.reconnect_timeout:
                yield SourceWarning(f"connection lost after frame {number}", lost=True)
                return
            if not delay:
                yield SourceWarning(
                    f"connection lost at {format_timestamp(seconds)}; reconnecting",
                    interrupted=True,
                )
            delay = next_delay
            time.sleep(max(min(delay, opened_at + self.options.end - time.monotonic()), 0))
            if (seconds := max(seconds, time.monotonic() - opened_at)) >= self.options.end:
                return
