"""Events, and the messages that report them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from otd.box import Box
from otd.subtractor import Object

MessageType = Literal["start", "end", "status"]
SourceStatus = Literal["lost", "covered", "back", "clip_saved", "clip_failed"]


def get_utc_time() -> datetime:
    return datetime.now(timezone.utc)


@dataclass(kw_only=True)
class Event:
    """An interval of motion or a line crossing. A start message has the values known by then."""

    id: str = field(default_factory=lambda: os.urandom(8).hex(), compare=False)
    start: float  # seconds on the source's clock
    end: float
    first_frame: int  # from 1
    last_frame: int
    peak_frame: int  # in which the objects' boxes cover the most
    box: Box  # encloses all the motion
    objects: Sequence[Object]  # in the peak frame
    zone: str | None = None
    line: str | None = None
    direction: str | None = None
    track: int = 0  # the main object's id
    continues: str | None = None  # the id of the previous part, if a long event was split
    start_time: datetime | None = None  # wall clock; None for a recording
    end_time: datetime | None = None
    file: Path | None = None  # in which it starts, if the source is a directory
    file_offset: float | None = None  # seconds into that file
    clip: Path | None = None  # set by ClipSink
    snapshot: Path | None = None  # set by SnapshotSink

    def to_dict(self) -> dict[str, Any]:
        """The fields of the CSV and JSON event logs, as JSON values."""
        return {
            "start": round(self.start, 3),
            "end": round(self.end, 3),
            "first_frame": self.first_frame,
            "last_frame": self.last_frame,
            "peak_frame": self.peak_frame,
            **self.box._asdict(),
            "zone": self.zone,
            "line": self.line,
            "direction": self.direction,
            "track": self.track,
            "clip": self.clip and str(self.clip),
            "snapshot": self.snapshot and str(self.snapshot),
            "start_time": _format_time(self.start_time),
            "end_time": _format_time(self.end_time),
            "file": self.file and str(self.file),
            "file_offset": self.file_offset,
            "objects": [Box(*each.box)._asdict() for each in self.objects],
        }


@dataclass
class Message:
    """The start or end of `event`, or a change of `status`."""

    type: MessageType
    source: str  # its path, or its URL without secrets
    camera: str  # its short name
    event: Event | None = None
    status: SourceStatus | None = None
    clip: Path | None = None  # with the status "clip_saved" or "clip_failed"
    time: datetime = field(default_factory=get_utc_time)
    render_snapshot: Callable[..., bytes] | None = field(default=None, repr=False, compare=False)

    @cached_property
    def snapshot(self) -> bytes | None:
        """A JPEG with the objects boxed: the current frame at a start, the peak frame at an end."""
        return self.render_snapshot() if self.render_snapshot else None

    def to_json(self) -> str:
        """One line of ASCII."""
        record: dict[str, Any] = {"type": self.type, "time": _format_time(self.time)}
        record |= {"source": self.source, "camera": self.camera}
        if event := self.event:
            record["event"] = {"id": event.id, "continues": event.continues, **event.to_dict()}
        if self.status:
            record["status"] = self.status
        if self.clip:
            record["clip"] = str(self.clip)
        return json.dumps(record)


def _format_time(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds") if time else None
