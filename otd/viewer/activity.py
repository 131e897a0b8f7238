"""The counts, and the latest events with their snapshots."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from otd.events import Message, Sink, SinkContext

MAX_EVENTS = 20
SNAPSHOT_SIDE = 640  # pixels


class ActivitySink(Sink):
    """Thread-safe. It is opened for each pass over a recording, which resets the counts."""

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify, self._lock = notify, threading.Lock()
        self._counts: Counter[tuple[str | None, str | None]] = Counter()  # by name and direction
        self._events: dict[str, dict[str, Any]] = {}  # by id, oldest first
        self._snapshots: dict[str, bytes] = {}
        self._status: str | None = None

    def open(self, context: SinkContext) -> None:
        with self._lock:
            self._counts.clear()
            self._status = None

    def write_message(self, message: Message) -> None:
        if not (event := message.event):
            self._status = message.status
        elif message.type == "start" or event.id in self._events:
            assert message.render_snapshot, "each event has a snapshot"
            snapshot = message.render_snapshot(SNAPSHOT_SIDE)
            record = event.to_dict() | {"id": event.id, "is_open": message.type == "start"}
            with self._lock:
                self._events[event.id], self._snapshots[event.id] = record, snapshot
                if message.type == "start":
                    self._counts[event.zone or event.line, event.line and event.direction] += 1
                if len(self._events) > MAX_EVENTS:
                    oldest_id = next(iter(self._events))
                    del self._events[oldest_id], self._snapshots[oldest_id]
        self._notify()

    def clear_events(self) -> None:
        with self._lock:
            self._events.clear()
            self._snapshots.clear()

    def get_snapshot(self, event_id: str) -> bytes | None:
        return self._snapshots.get(event_id)

    def get_state(self) -> dict[str, Any]:
        with self._lock:
            counts = [
                {"name": name, "direction": direction, "count": count}
                for (name, direction), count in self._counts.items()
            ]
            events = list(reversed(self._events.values()))
            return {"counts": counts, "events": events, "status": self._status}
