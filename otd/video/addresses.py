"""Maps a path, a camera number or a URL to its source."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from otd.video.cameras import Camera
from otd.video.containers import Pipe, VideoFile, list_video_streams
from otd.video.directories import open_directory
from otd.video.errors import VideoError
from otd.video.frames import Frame, ReadOptions
from otd.video.image_sequences import ImageSequence
from otd.video.images import TIFF_SUFFIXES
from otd.video.pictures import Image
from otd.video.sources import Source
from otd.video.urls import is_url, redact_address
from otd.video.video_sequences import VideoSequence

_SELECTOR = re.compile(r"(.+)#(\d+|images|videos)", re.DOTALL | re.ASCII)


def split_address(address: str) -> tuple[str, str | None]:
    """Split video.mkv#2 or card#videos into the path and the selector. An existing path wins."""
    match = _SELECTOR.fullmatch(address)
    if match and not os.path.exists(address) and os.path.exists(match[1]):
        return match[1], match[2]
    return address, None


def expand_address(address: str) -> list[str]:
    """Return one address per video stream of a file, or of the first video in a directory."""
    path, selector = split_address(address)
    if selector in (None, "videos") and (os.path.isfile(path) or os.path.isdir(path)):
        with suppress(VideoError):  # reported when the source is read
            source = find_source(address)
            if isinstance(source, VideoFile | VideoSequence):
                with VideoFile(source.files[0], source.options).open_container() as container:
                    if (stream_count := len(list_video_streams(container))) > 1:
                        return [f"{path}#{number}" for number in range(1, stream_count + 1)]
    return [address]


def find_source(address: str, options: ReadOptions | None = None) -> Source:
    """`address` is a path, a camera number, a URL, or - for standard input.

    Nothing is opened, except a camera on macOS, for which this must run on the main thread.
    """
    address, selector = split_address(address)
    options, path = options or ReadOptions(), Path(address)
    if os.path.isdir(address):
        return open_directory(path, options, selector)
    is_video_file = os.path.isfile(address) and path.suffix.lower() not in TIFF_SUFFIXES
    if selector and not (is_video_file and selector.isdecimal()):
        raise VideoError(f"{address}: #{selector} does not apply to this kind of source")
    if is_video_file:
        return VideoFile(path, options, int(selector) if selector else None)
    if os.path.isfile(address):
        return ImageSequence(str(path), options, [path])
    if address == "-":
        return Pipe("standard input", "pipe:0", options)
    if os.path.exists(address):
        if path.is_char_device():
            return Camera(address, options)
        return Pipe(address, f"file:{address}", options)
    if address.isdecimal() and len(address) <= 3:
        return Camera(int(address), options)
    if is_url(address):
        from otd.video.streams import create_stream  # ssl is slow to import

        return create_stream(address, options)
    raise VideoError(f"{redact_address(address)}: no such file or directory")


def read_bgr_frames(address: str) -> Iterator[Image]:
    """Yield each frame as a grey or BGR array at its own depth. A lost frame raises VideoError."""
    source = find_source(address)
    for item in source:
        if isinstance(item, Frame):
            yield item.image.to_array()
        elif item.lost:
            raise VideoError(f"{source.name}: {item.text}")
