"""Events as text, CSV or JSON, or all messages as JSON Lines."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from otd._text import escape_unprintable
from otd.events import Message, Sink, SinkContext
from otd.events.config import FilePath
from otd.sinks.tables import TableFile, escape_name, escape_path, format_csv
from otd.video.errors import wrap_errors
from otd.video.frames import format_timestamp

FORMATS = ("text", "csv", "json", "jsonl")
COLUMNS = (
    *("source", "start", "end", "first_frame", "last_frame", "peak_frame"),
    *("x", "y", "width", "height", "zone", "line", "direction", "track", "clip"),
    *("snapshot", "start_time", "end_time", "file", "file_offset"),
)
HEADERS = {"csv": format_csv([COLUMNS]), "json": "["}
FOOTERS = {"json": "\n]\n"}
SEPARATORS = {"json": ","}
SIGNATURES = {"json": '[\n{"source"', "jsonl": '{"type"'}
ESCAPES = dict.fromkeys(("source", "clip", "snapshot", "file"), escape_path) | dict.fromkeys(
    ("zone", "line"), escape_name
)

TextWriter = Callable[[str], object]


class EventLog:
    """A file, or a function that prints. Several sources may share it."""

    def __init__(self, target: FilePath | TextWriter, format: str | None = None) -> None:
        self.target = target if callable(target) else Path(target)
        suffix = self.target.suffix.lower()[1:] if isinstance(self.target, Path) else "text"
        self.format = format or suffix
        if self.format not in FORMATS:
            raise ValueError(f"{target}: events need .csv or .json or .jsonl, or a format")
        self.is_live = False
        self._lock, self._is_open, self._row_count = threading.Lock(), False, 0
        self._file: TableFile | None = None

    def open(self, is_live: bool) -> None:
        with self._lock:
            if self._is_open:
                return
            self.is_live |= is_live
            header, footer = HEADERS.get(self.format, ""), FOOTERS.get(self.format, "")
            if isinstance(self.target, Path) and not self._file:
                signature = SIGNATURES.get(self.format, "")
                self._file = TableFile(self.target, self.is_live, header, footer, signature)
            self._write("" if self._file else header)
            self._is_open = True

    def add_message(self, message: Message) -> None:
        if self.format == "jsonl":
            text = message.to_json() + "\n"
        else:
            assert message.event, "other formats have a row for each event"
            text = FORMATTERS[self.format]({"source": message.source, **message.event.to_dict()})
        with self._lock:
            self._write(text, SEPARATORS.get(self.format, ""))
            self._row_count += 1

    def close(self, is_complete: bool) -> None:
        if self._file:
            self._file.close(is_complete)
        elif self._is_open:
            self._write(FOOTERS.get(self.format, ""))

    def _write(self, text: str, separator: str = "") -> None:
        if self._file:
            self._file.append(text, separator)
        elif callable(self.target):
            with wrap_errors("standard output"):
                self.target(separator * bool(self._row_count) + text)


class EventLogSink(Sink):
    """Writes to a path, to a function such as `sys.stdout.write`, or to a shared EventLog.

    A row waits until its clip is closed, except in a live source's file, where a power cut
    could lose it.
    """

    def __init__(self, target: FilePath | TextWriter | EventLog, format: str | None = None) -> None:
        self._log = target if isinstance(target, EventLog) else EventLog(target, format)
        self._owns_log = self._log is not target
        self._waiting: list[Message] = []

    def open(self, context: SinkContext) -> None:
        self._waits_for_clips = not (context.is_live and isinstance(self._log.target, Path))
        self._log.open(context.is_live)

    def write_message(self, message: Message) -> None:
        if self._log.format == "jsonl":
            self._log.add_message(message)
        elif message.clip:
            self._write_waiting_rows()
        elif message.type == "end":
            self._waiting.append(replace(message, render_snapshot=None))  # releases its frame
            if not (self._waits_for_clips and message.event and message.event.clip):
                self._write_waiting_rows()

    def close(self, is_complete: bool) -> None:
        self._write_waiting_rows()
        if self._owns_log:
            self._log.close(is_complete)

    def _write_waiting_rows(self) -> None:
        waiting, self._waiting = self._waiting, []
        for message in waiting:
            self._log.add_message(message)


def _format_csv_row(record: dict[str, Any]) -> str:
    record |= {key: escape(record[key]) for key, escape in ESCAPES.items() if record[key]}
    return format_csv([[record[column] for column in COLUMNS]])


def _format_text_row(record: dict[str, Any]) -> str:
    words = [
        record["source"],
        f"{format_timestamp(record['start'])} to {format_timestamp(record['end'])}",
    ]
    words.append("frames {first_frame}-{last_frame}  box {x},{y},{width},{height}".format(**record))
    optional = ("zone", "line", "direction", "clip", "snapshot", "start_time", "file")
    words += [f"{key} {record[key]}" for key in optional if record[key]]
    return escape_unprintable("  ".join(words)) + "\n"


FORMATTERS: dict[str, Callable[[dict[str, Any]], str]] = {
    "text": _format_text_row,
    "csv": _format_csv_row,
    "json": lambda record: "\n" + json.dumps(record),
}
