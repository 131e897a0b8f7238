"""Keeps slow disk operations off the detection thread."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

SYNC_INTERVAL_SECONDS = 1.0
FIRST_SAVE_SECONDS, MAX_SAVE_INTERVAL_SECONDS = 5.0, 600.0


class BackgroundTask:
    """Runs the most recently submitted function. Its error is raised by the next call."""

    def __init__(self, min_interval: float = 0) -> None:
        self._executor, self._min_interval = ThreadPoolExecutor(1), min_interval
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._function: Callable[[], object] | None = None
        self._error: Exception | None = None

    def submit(self, function: Callable[[], object]) -> None:
        with self._lock:
            is_queued, self._function = bool(self._function), function
        if not is_queued:
            self._executor.submit(self._run)
        self._raise_error()

    def close(self, final_function: Callable[[], object] | None = None) -> None:
        """Wait for the task. `final_function` runs in place of one that has not started."""
        if final_function:
            with self._lock:
                self._function = None
        self._closed.set()
        self._executor.shutdown()
        if final_function:
            final_function()
        else:
            self._raise_error()

    def _run(self) -> None:
        with self._lock:
            function, self._function = self._function, None
        try:
            if function:
                function()
        except Exception as error:
            self._error = error
        self._closed.wait(self._min_interval)

    def _raise_error(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error


class SaveTimer:
    """The interval doubles, so that a short run is saved and a long one spares its SD card."""

    def __init__(self) -> None:
        self._interval = FIRST_SAVE_SECONDS
        self._deadline = time.monotonic() + self._interval

    def is_due(self) -> bool:
        if time.monotonic() < self._deadline:
            return False
        self._interval = min(2 * self._interval, MAX_SAVE_INTERVAL_SECONDS)
        self._deadline = time.monotonic() + self._interval
        return True
