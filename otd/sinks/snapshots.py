"""A JPEG for each event."""

from __future__ import annotations

from pathlib import Path

from otd._atomic import get_temporary_path, write_atomically
from otd.events import Message, Sink, SinkContext
from otd.events.config import FilePath
from otd.sinks.files import SNAPSHOT_SUFFIXES, EventDirectory, check_directory_name
from otd.video import import_cv2
from otd.video.errors import wrap_errors


class SnapshotSink(Sink):
    """Writes the start message's snapshot, and sets `event.snapshot` for the sinks after it."""

    def __init__(self, directory: FilePath) -> None:
        self._path = check_directory_name(Path(directory), "snapshots need a directory")
        self._paths: dict[str, Path] = {}  # by event id
        import_cv2()

    def open(self, context: SinkContext) -> None:
        self._directory = EventDirectory(
            self._path, SNAPSHOT_SUFFIXES, context.camera, context.is_live
        )
        self._temporary_path = get_temporary_path(self._path / context.camera)
        self._temporary_path.unlink(missing_ok=True)

    def write_message(self, message: Message) -> None:
        if not (event := message.event):
            return
        if message.type == "end":
            event.snapshot = self._paths.pop(event.id, None)
            return
        name = self._directory.create_file_name(event, ".jpg")
        # No fsync, which could delay the alert by seconds on an SD card.
        with wrap_errors(path := self._directory.path / name):
            jpeg = message.snapshot or b""
            write_atomically(path, jpeg, temporary_path=self._temporary_path, sync=False)
        event.snapshot = self._paths[event.id] = self._path / name

    def close(self, is_complete: bool) -> None:
        self._directory.close(is_complete)
