"""A directory of images, or one TIFF file, as a source."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

from otd.video.errors import VideoError
from otd.video.exif import read_capture_time, spread_equal_times
from otd.video.frames import Frame, Segment, SourceWarning, format_timestamp
from otd.video.images import TIFF_SUFFIXES, read_image
from otd.video.libraries import import_cv2
from otd.video.ordering import find_unrelated_files, is_numbered_series, sort_chronologically
from otd.video.pictures import Image, Picture
from otd.video.sources import Source
from otd.video.tiff import iterate_tiff_pages

# An interval separates two bursts if it exceeds both this duration and this multiple of the
# usual interval. The second condition keeps a time lapse in one piece.
MIN_BURST_GAP_SECONDS, MIN_BURST_GAP_RATIO = 10.0, 3


class ImageSequence(Source):
    """Each image, and each page of a TIFF file, is a frame."""

    def read_frames(self, last_number: int, start_time: float) -> Iterator[Frame | SourceWarning]:
        if not self.files:
            raise VideoError(f"{self.name}: the directory contains no images or videos")
        import_cv2()  # a missing library is not an error of each file
        if unrelated := find_unrelated_files(self.files):
            names = ", ".join(path.name for path in unrelated)
            yield SourceWarning(f"skipping images whose names do not match the sequence: {names}")
        capture_times = {path: read_capture_time(path) for path in set(self.files) - set(unrelated)}
        paths = _sort_images(capture_times)
        self.frame_count = len(paths) if len(paths) > 1 else None
        intervals = {} if self.options.fps else _get_intervals(paths, capture_times)
        if positive := sorted(interval for interval in intervals.values() if interval > 0):
            self.fps = 1 / positive[len(positive) // 4]  # most of the longer ones may be gaps
        min_gap = max(MIN_BURST_GAP_SECONDS, MIN_BURST_GAP_RATIO / self.fps)
        offset = 0.0  # from the time that the frame number implies
        for path in paths:
            interval = intervals.get(path, 1 / self.fps)
            offset += interval - 1 / self.fps if interval > 0 else 0
            segment = Segment(path, last_number / self.fps + offset)
            is_in_range = self.options.start < segment.start_time < self.options.end
            if is_in_range and not 0 < interval <= min_gap:
                event = "starts a new burst" if interval > 0 else "has an earlier EXIF time"
                yield SourceWarning(
                    f"{path.name} {event} at {format_timestamp(segment.start_time)}",
                    interrupted=True,
                )
            for read_page in _iterate_pages(path):
                seconds, last_number = last_number / self.fps + offset, last_number + 1
                if not self.options.selects_frame(last_number, seconds):
                    continue
                try:
                    yield Frame(Picture(read_page()), last_number, seconds, segment=segment)
                except VideoError as error:
                    if self.frame_count is None and last_number == 1:
                        raise
                    cause = str(error).removeprefix(os.path.join(path.parent, ""))
                    yield SourceWarning(f"lost frame {last_number}, {cause}", lost=True)


def _iterate_pages(path: Path) -> Iterator[Callable[[], Image]]:
    is_tiff = path.suffix.lower() in TIFF_SUFFIXES
    return iterate_tiff_pages(path) if is_tiff else iter([partial(read_image, path)])


def _sort_images(capture_times: dict[Path, float | None]) -> list[Path]:
    """A numbered series is sorted by name, since a camera's clock may have been set back."""
    paths = sorted(capture_times)
    has_times = None not in capture_times.values() and len(set(capture_times.values())) > 1
    try:
        paths = sort_chronologically(paths)
        if is_numbered_series(paths) or not has_times:
            return paths
    except VideoError:  # the names are ambiguous
        if not has_times:
            raise
    return sorted(paths, key=lambda path: capture_times[path] or 0)


def _get_intervals(
    paths: Sequence[Path], capture_times: dict[Path, float | None]
) -> dict[Path, float]:
    """Return the seconds from the previous image to each, or nothing if EXIF does not give them."""
    times = {i: time for i, path in enumerate(paths) if (time := capture_times[path]) is not None}
    if 2 * len(times) <= len(paths) or len(set(times.values())) < 2:
        return {}
    known = zip(times, spread_equal_times(list(times.values())), strict=True)
    intervals: dict[Path, float] = {}
    for (first, start), (last, end) in pairwise(known):
        # Images without a time, such as damaged ones, follow the previous one closely.
        step = min(abs(end - start) / (last - first), 1.0)
        intervals |= dict.fromkeys(paths[first + 1 : last], step)
        intervals[paths[last]] = end - start - step * (last - first - 1)
    return intervals
