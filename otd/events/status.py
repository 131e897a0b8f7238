"""Turns the subtractor's status flags into warnings and status messages."""

from __future__ import annotations

import math

from otd.events.messages import SourceStatus
from otd.subtractor import Status
from otd.video.frames import format_timestamp

WARNINGS = {
    Status.NEW_VIEW: "the view changed, and the background is learnt again",
    Status.UNRELIABLE: "the image is unreliable, and motion may be missed",
    Status.TOO_MANY_OBJECTS: "there are too many objects, and the smallest are omitted",
}
WARNING_INTERVAL_SECONDS = 60  # a flag must be clear for this long before it warns again
DEBOUNCE_SECONDS = 1.0  # for "covered", and for "back" after it


class StatusMonitor:
    def __init__(self) -> None:
        self.status: SourceStatus = "back"
        self._flag_timestamps: dict[Status, float] = {}
        self._stable_until = -math.inf  # the last timestamp at which the flags matched `status`

    def get_warnings(self, flags: Status, seconds: float) -> list[str]:
        warnings = []
        for flag, text in WARNINGS.items() if flags else ():
            if flag in flags:
                if seconds - self._flag_timestamps.get(flag, -math.inf) > WARNING_INTERVAL_SECONDS:
                    warnings.append(f"at {format_timestamp(seconds)} {text}")
                self._flag_timestamps[flag] = seconds
        return warnings

    def update(self, flags: Status, seconds: float) -> bool:
        """Return whether `status` changed."""
        observed: SourceStatus = "covered" if Status.UNRELIABLE in flags else "back"
        if self.status == "lost":
            observed = "back"
        elif observed == self.status or self._stable_until == -math.inf:
            self._stable_until = seconds
            return False
        elif seconds - self._stable_until < DEBOUNCE_SECONDS:
            return False
        self.status, self._stable_until = observed, seconds
        return True
