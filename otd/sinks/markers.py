"""A hidden file marks each clip that is being written, so that the next run can repair it."""

from __future__ import annotations

import logging
import re
import sys
from pathlib import Path

from otd._text import format_error
from otd.sinks.files import list_matching_files
from otd.video.writers import repair_video

MARKER_SUFFIX = ".unfinished"

logger = logging.getLogger(__name__)


def get_marker_path(clip: Path) -> Path:
    return clip.with_name(f".{clip.name}{MARKER_SUFFIX}")


class ClipMarker:
    """Raises BlockingIOError if a running process holds the marker."""

    def __init__(self, clip: Path) -> None:
        self._path = get_marker_path(clip)
        self._file = self._path.open("ab")
        if sys.platform != "win32":  # where an open file cannot be replaced anyway
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                self.release()
                raise

    def release(self) -> None:
        """Leave the marker for the next repair."""
        self._file.close()

    def remove(self) -> None:
        self.release()
        self._path.unlink(missing_ok=True)


def repair_clips(directory: Path, clip_pattern: re.Pattern[str]) -> None:
    pattern = re.compile(rf"\.(?:{clip_pattern.pattern}){re.escape(MARKER_SUFFIX)}")
    for marker_path in list_matching_files(directory, pattern):
        clip = directory / marker_path.name[1:].removesuffix(MARKER_SUFFIX)
        try:
            marker = ClipMarker(clip)
        except BlockingIOError:
            continue
        try:
            if clip.exists():
                repair_video(clip)
            marker.remove()
        except OSError as error:
            marker.release()
            logger.warning("an unfinished clip was not repaired: %s", format_error(error))
