"""Limits the disk space of clips and snapshots."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from otd.events import Message, Sink, SinkContext
from otd.events.config import FilePath
from otd.sinks.background_tasks import BackgroundTask
from otd.sinks.files import (
    ANY_LABEL,
    CLIP_SUFFIXES,
    SNAPSHOT_SUFFIXES,
    get_event_file_pattern,
    list_matching_files,
)
from otd.sinks.markers import get_marker_path

SCAN_INTERVAL_SECONDS = 5

logger = logging.getLogger(__name__)


class StorageLimit:
    """Counts only files that have otd's names for the added cameras. Sources may share it."""

    def __init__(self, max_bytes: float, protected: Iterable[Path] = ()) -> None:
        if not max_bytes > 0:
            raise ValueError(f"max_bytes must be positive, not {max_bytes}")
        self._max_bytes, self._lock = max_bytes, threading.Lock()
        self._protected = set(map(os.path.realpath, protected))
        self._locations: set[tuple[Path, str]] = set()

    def add_camera(self, camera: str, directories: Iterable[Path]) -> None:
        with self._lock:
            self._locations |= {(directory.resolve(), camera) for directory in directories}

    def delete_oldest_files(self) -> None:
        """The newest file, and clips that are being written, are kept."""
        with self._lock:
            files = sorted(self._list_files())
            excess = sum(size for _, size, _ in files) - self._max_bytes
            for _, size, path in files[:-1]:
                if excess <= 0:
                    break
                if not (get_marker_path(path).exists() or str(path) in self._protected):
                    path.unlink(missing_ok=True)
                    excess -= size
                    logger.debug("%s: deleted to stay within the storage limit", path)

    def _list_files(self) -> list[tuple[int, int, Path]]:
        """Each file's modification time, size and path."""
        files, suffixes = [], f"{CLIP_SUFFIXES}|{SNAPSHOT_SUFFIXES}"
        for directory, camera in self._locations:
            pattern = get_event_file_pattern(camera, suffixes, ANY_LABEL)
            for path in list_matching_files(directory, pattern):
                with suppress(FileNotFoundError):
                    status = path.lstat()
                    files.append((status.st_mtime_ns, status.st_size, path))
        return files


class StorageLimitSink(Sink):
    """Deletes the camera's oldest clips and snapshots in `directories`, beyond `limit` bytes."""

    def __init__(self, limit: float | StorageLimit, directories: Iterable[FilePath]) -> None:
        self._limit = limit if isinstance(limit, StorageLimit) else StorageLimit(limit)
        self._directories = [Path(directory) for directory in directories]

    def open(self, context: SinkContext) -> None:
        self._limit.add_camera(context.camera, self._directories)
        self._task = BackgroundTask(SCAN_INTERVAL_SECONDS)
        self._task.submit(self._limit.delete_oldest_files)

    def write_message(self, message: Message) -> None:
        self._task.submit(self._limit.delete_oldest_files)

    def close(self, is_complete: bool) -> None:
        self._task.close(self._limit.delete_oldest_files)
