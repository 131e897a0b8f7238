"""Decides whether a directory is read as images or as videos."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from otd.video.errors import VideoError, wrap_errors
from otd.video.frames import ReadOptions, SourceWarning
from otd.video.image_sequences import ImageSequence
from otd.video.images import IMAGE_SUFFIXES, list_files
from otd.video.sources import Source
from otd.video.video_sequences import VideoSequence

VIDEO_SUFFIXES = (
    {".3gp", ".asf", ".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mxf", ".webm", ".wmv"}
    | {".dav", ".dv", ".m2t", ".m2ts", ".mpeg", ".mpg", ".mts", ".nut", ".ogv", ".ts", ".vob"}
    | {".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
)
UNSUPPORTED_SUFFIXES = {".avif", ".exr", ".gif", ".heic", ".heif", ".jxl"} | (
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
)


def open_directory(directory: Path, options: ReadOptions, selector: str | None) -> Source:
    """`selector` is "images", "videos", a video stream's number, or None for the majority."""
    name = f"{directory}#{selector}" if selector else str(directory)
    with wrap_errors(directory):
        directories = _list_media_directories(directory)
        images = _list_all_files(directories, IMAGE_SUFFIXES)
        videos = _list_all_files(directories, VIDEO_SUFFIXES)
        warnings = list(_describe_skipped_entries(directories))
    photo_count = len(images) - _count_thumbnails(images, videos)
    source: Source
    if selector == "images" or not (selector or (videos and len(videos) >= photo_count)):
        source, other_kind, other_count = (
            ImageSequence(name, options, images),
            "videos",
            len(videos),
        )
    elif videos:
        stream_number = int(selector) if selector and selector.isdecimal() else None
        source = VideoSequence(name, options, videos, stream_number)
        other_kind, other_count = "images", photo_count
    else:
        raise VideoError(f"{directory}: the directory contains no videos")
    if other_count and selector not in ("images", "videos"):
        advice = f"read them as {directory}#{other_kind}"
        warnings.append(f"skipping its {other_kind} ({other_count}); {advice}")
    source.initial_warnings += map(SourceWarning, warnings)
    return source


def _list_all_files(directories: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    return [path for directory in directories for path in list_files(directory, suffixes)]


def _list_subdirectories(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if path.name[0] != "." and path.is_dir())


def _list_media_directories(directory: Path) -> list[Path]:
    """A camera's card keeps its files in the subdirectories of DCIM."""
    for path in (directory, *_list_subdirectories(directory)):
        if path.name.upper() == "DCIM":
            return list(dict.fromkeys([directory, path, *_list_subdirectories(path)]))
    return [directory]


def _describe_skipped_entries(directories: Sequence[Path]) -> Iterator[str]:
    if paths := _list_all_files(directories, UNSUPPORTED_SUFFIXES):
        suffixes = ", ".join(sorted({path.suffix.lower() for path in paths}))
        yield f"skipping images in unsupported formats ({len(paths)}): {suffixes}"
    subdirectories = _list_subdirectories(directories[0])
    if names := [path.name for path in subdirectories if path not in directories]:
        yield f"skipping subdirectories: {', '.join(names)}"


def _count_thumbnails(images: Sequence[Path], videos: Sequence[Path]) -> int:
    """A video has at most one thumbnail, whose name starts with the video's stem."""
    names = sorted(str(path).casefold() for path in images)
    thumbnail_indices = set()
    for stem in (str(path.with_suffix("")).casefold() for path in videos):
        index = bisect_left(names, stem)
        if index < len(names) and names[index].startswith(stem):
            thumbnail_indices.add(index)
    return len(thumbnail_indices)
