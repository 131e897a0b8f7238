"""Plays a recording in real time, with pausing and stepping."""

from __future__ import annotations

import math
import threading
import time

MAX_DELAY_SECONDS = 1.0  # between frames; a longer pause in the recording is shortened
MAX_CATCH_UP_SECONDS = 0.2  # after a longer stall, playback continues from the current frame


class Playback:
    """One thread calls `start_pass` and `wait_until_due`. Any thread may call the others."""

    def __init__(self) -> None:
        self.is_paused = self.is_interrupted = self._is_watched = False
        self._condition = threading.Condition()
        self._step_count = 0  # frames to release without waiting
        self._timestamp = self._due_time = -math.inf  # of the previous frame

    def start_pass(self) -> None:
        """The first frame is released even while paused, so that there is an image."""
        with self._condition:
            self.is_interrupted, self._step_count = False, self._step_count + 1

    def wait_until_due(self, timestamp: float) -> None:
        with self._condition:
            delay = min(max(timestamp - self._timestamp, 0), MAX_DELAY_SECONDS)
            due_time = max(self._due_time + delay, time.monotonic() - MAX_CATCH_UP_SECONDS)
            while not (self.is_interrupted or self._step_count):
                if self.is_paused or not self._is_watched:
                    self._condition.wait()
                    due_time = time.monotonic()
                elif (remaining := due_time - time.monotonic()) > 0:
                    self._condition.wait(remaining)
                else:
                    break
            if self._step_count and not self.is_interrupted:
                self._step_count, due_time = self._step_count - 1, time.monotonic()
            self._timestamp, self._due_time = timestamp, due_time

    def set_paused(self, is_paused: bool) -> None:
        with self._condition:
            self.is_paused = is_paused
            self._condition.notify()

    def set_watched(self, is_watched: bool) -> None:
        """A recording does not advance without a browser."""
        with self._condition:
            self._is_watched = is_watched
            self._condition.notify()

    def step_frame(self) -> None:
        with self._condition:
            self._step_count += 1
            self.set_paused(True)

    def interrupt_pass(self) -> None:
        with self._condition:
            self.is_interrupted, self._step_count = True, 0
            self._condition.notify()
