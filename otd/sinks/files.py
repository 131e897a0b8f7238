"""How an output treats the files of an earlier run.

A live source keeps them: they are appended to, or renamed after their modification time.
A recording replaces them, but only once it is complete. Until then it writes to NAME.partial.
"""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime, timezone
from itertools import count
from pathlib import Path

from otd._atomic import create_empty_file, get_temporary_path, sync_file, write_atomically
from otd.events import Event
from otd.sinks.background_tasks import SYNC_INTERVAL_SECONDS, BackgroundTask
from otd.video.errors import wrap_errors
from otd.video.images import IMAGE_SUFFIXES
from otd.video.writers import CONTAINERS

CLIP_SUFFIXES, SNAPSHOT_SUFFIXES = "mp4|mov|mkv", "jpg"
RECORDING_LABEL = r"\d{4,}-\d+h\d\dm\d\ds"
ANY_LABEL = RECORDING_LABEL + r"|\d{8}T\d{6}Z(-\d+)?"  # or a live source's

logger = logging.getLogger(__name__)


def get_event_file_pattern(
    camera: str, suffixes: str, label: str = RECORDING_LABEL
) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(camera)}-({label})\.({suffixes})")


def list_matching_files(directory: Path, pattern: re.Pattern[str]) -> list[Path]:
    names = os.listdir(directory) if directory.is_dir() else ()
    return [directory / name for name in names if pattern.fullmatch(name)]


def get_partial_path(path: Path) -> Path:
    path = Path(os.path.realpath(path)) if path.is_symlink() else path
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def check_suffix(path: Path, output: str, suffixes: Collection[str]) -> Path:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path}: --{output} needs one of {', '.join(suffixes)}")
    return path


def check_directory_name(path: Path, message: str) -> Path:
    """Refuse a new directory that is named like a video or an image."""
    if path.suffix.lower() in {*CONTAINERS, *IMAGE_SUFFIXES} and not path.is_dir():
        raise ValueError(f"{path}: {message}")
    return path


def create_directory(directory: Path) -> None:
    with wrap_errors(f"{directory}: cannot be written"):
        directory.mkdir(parents=True, exist_ok=True)


def request_sync(task: BackgroundTask, path: Path) -> None:
    def sync() -> None:
        with wrap_errors(path), suppress(FileNotFoundError):
            sync_file(path)

    task.submit(sync)


def _find_timestamped_path(directory: Path, stem: str, time: datetime, suffix: str) -> Path:
    """A path that does not exist yet."""
    stem = f"{stem}-{time:%Y%m%dT%H%M%SZ}"
    paths = (directory / f"{stem}{f'-{n}' * (n > 1)}{suffix}" for n in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _get_modification_time(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)


class OutputFile:
    """`path` is where this run writes. `can_append` says whether a live source reuses the file."""

    def __init__(
        self, target: Path, is_live: bool, can_append: Callable[[Path], bool] = lambda _: False
    ) -> None:
        self.path = self.target = target
        self._real_path = real_path = Path(os.path.realpath(target))
        self._sync_task = BackgroundTask(SYNC_INTERVAL_SECONDS) if is_live else None
        create_directory(target.parent)
        with wrap_errors(target):
            for path in (real_path, get_partial_path(real_path)):
                get_temporary_path(path).unlink(missing_ok=True)
            if not target.exists():
                return
            if not is_live:
                self.path = get_partial_path(target)
                create_empty_file(self.path, target)
            elif target.stat().st_size and not can_append(target):
                time, stem = _get_modification_time(target), real_path.stem
                archive = _find_timestamped_path(real_path.parent, stem, time, real_path.suffix)
                self._real_path = real_path.rename(archive)
                logger.info("%s: the earlier file is now %s", target, archive.name)

    def write_bytes(self, data: bytes) -> None:
        """Replace the content atomically, with the permissions of the earlier file."""
        with wrap_errors(self.path):
            write_atomically(self.path, data, self._real_path)

    def request_sync(self) -> None:
        """Flush a live source's file to the disk within about a second."""
        if self._sync_task:
            request_sync(self._sync_task, self.path)

    def close(self, is_complete: bool) -> None:
        if self._sync_task:
            self._sync_task.close()
        if self.path == self.target:
            return
        with wrap_errors(self.target):
            if is_complete:
                sync_file(self.path)
                os.replace(self.path, self._real_path)
            elif self.path.stat().st_size:
                logger.warning(
                    "%s: not replaced; partial results are in %s", self.target, self.path
                )
            else:
                self.path.unlink()


class OutputDirectory:
    """The files of `target` that match `pattern`, as one output. They are written to `path`."""

    def __init__(self, target: Path, pattern: re.Pattern[str], stem: str, is_live: bool) -> None:
        self.path = self.target = target
        self._pattern = pattern
        create_directory(target)
        with wrap_errors(target):
            self._earlier = list_matching_files(target, pattern)
            if self._earlier and is_live:
                time = max(map(_get_modification_time, self._earlier))
                (archive := _find_timestamped_path(target, stem, time, "")).mkdir()
                for path in self._earlier:
                    path.rename(archive / path.name)
            elif self._earlier:
                self.path = target / f"{stem}.partial"
                self.path.mkdir(exist_ok=True)
                for path in list_matching_files(self.path, pattern):
                    path.unlink()

    def close(self, is_complete: bool) -> None:
        if self.path == self.target:
            return
        with wrap_errors(self.target):
            written = list_matching_files(self.path, self._pattern)
            if is_complete:
                replaced = {path.replace(self.target / path.name) for path in written}
                for path in set(self._earlier) - replaced:
                    path.unlink(missing_ok=True)
            elif written:
                logger.warning(
                    "%s: not replaced; partial results are in %s", self.target, self.path
                )
        with suppress(OSError):  # it is not empty
            self.path.rmdir()


class EventDirectory(OutputDirectory):
    """Holds a file for each event: numbered for a recording, and named by UTC if live."""

    def __init__(self, target: Path, suffixes: str, camera: str, is_live: bool) -> None:
        # A live source's names are unique, so no earlier file is in the way.
        pattern = re.compile("(?!)") if is_live else get_event_file_pattern(camera, suffixes)
        super().__init__(target, pattern, camera, is_live)
        self._camera, self._file_count = camera, 0

    def create_file_name(self, event: Event, suffix: str) -> str:
        if event.start_time:
            return _find_timestamped_path(self.path, self._camera, event.start_time, suffix).name
        self._file_count += 1
        minutes, seconds = divmod(int(event.start), 60)
        time = f"{minutes // 60}h{minutes % 60:02}m{seconds:02}s"
        return f"{self._camera}-{self._file_count:04}-{time}{suffix}"
