"""A directory of videos as one source, on one timeline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from otd.video.containers import VideoFile
from otd.video.errors import VideoError
from otd.video.frames import Frame, ReadOptions, Segment, SourceWarning, format_timestamp
from otd.video.libraries import import_av
from otd.video.ordering import sort_chronologically
from otd.video.sources import Source

MAX_SEGMENT_GAP_SECONDS = 2.0  # creation times are rounded to seconds
MAX_VIEW_DIFFERENCE = 0.05  # median difference of two frames, as a fraction of full scale
SAMPLE_STEP = 4  # pixels between the samples that are compared


class VideoSequence(Source):
    """The first frame of a video that does not continue the previous one has `resets_model`."""

    def __init__(
        self, name: str, options: ReadOptions, files: Sequence[Path], stream_number: int | None
    ) -> None:
        super().__init__(name, options, files)
        self._stream_number = stream_number

    def read_frames(self, last_number: int, start_time: float) -> Iterator[Frame | SourceWarning]:
        import_av()  # a missing library is not an error of each file
        last: Frame | None = None
        last_parameters = None
        origin = None  # the POSIX time of timestamp 0, according to the previous video
        for index, path in enumerate(sort_chronologically(self.files)):
            video, is_first = VideoFile(path, self.options, self._stream_number), True
            try:
                with video.open_container() as container:
                    creation_time = _get_creation_time(container)
                    parameters = _get_codec_parameters(container, video.select_stream(container))
                gap = creation_time - origin - start_time if creation_time and origin else 0
                has_gap = gap > MAX_SEGMENT_GAP_SECONDS
                start_time += gap if has_gap and not self.options.fps else 0
                origin = creation_time and creation_time - start_time
                segment, first_number = Segment(path, start_time), last_number
                for item in video.read_frames(last_number, start_time):
                    if isinstance(item, SourceWarning):
                        yield item._replace(text=f"{path.name}: {item.text}")
                        continue
                    if not last:
                        self.fps, self.sample_aspect_ratio = video.fps, video.sample_aspect_ratio
                    elif is_first:
                        item.resets_model = has_gap or not _is_same_view(last, item)
                        # A clip cannot copy packets across a change of codec parameters.
                        if item.resets_model or parameters != last_parameters:
                            timestamp = format_timestamp(start_time)
                            text = f"{path.name} starts a new recording at {timestamp}"
                            yield SourceWarning(text, interrupted=True)
                    if is_first and video.frame_count:  # assumed of the remaining videos too
                        self.frame_count = first_number + video.frame_count * (
                            len(self.files) - index
                        )
                    item.segment, last, last_parameters, is_first = segment, item, parameters, False
                    yield item
                if is_first and not video.end_position:
                    raise VideoError(f"{video.name}: contains no frame that can be decoded")
            except VideoError as error:
                cause = str(error).removeprefix(f"{video.name}: ")
                yield SourceWarning(f"{path.name}: {cause}", lost=True)
            if video.end_position:
                last_number, start_time = video.end_position
            elif last and not is_first:
                last_number, start_time = last.number, last.seconds + 1 / video.fps


def _get_creation_time(container: Any) -> float | None:
    text = container.metadata.get("creation_time", "").replace("Z", "+00:00")
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OSError):  # Windows rejects local times before 1970
        return None


def _get_codec_parameters(container: Any, video: Any) -> list[tuple[str, bytes | None]]:
    codecs = (stream.codec_context for stream in (video, *container.streams.audio))
    return [(codec.name, codec.extradata) for codec in codecs if codec]


def _is_same_view(first: Frame, second: Frame) -> bool:
    if first.format != second.format:
        return False
    if first.image.format != second.image.format:  # the first is already scaled for the output
        second = Frame(second.image.resize(*first.image.format[:2]), 0, 0)
    before, after = (
        frame.image.to_array()[::SAMPLE_STEP, ::SAMPLE_STEP].astype(np.float32)
        for frame in (first, second)
    )
    full_scale = 255 if first.format.dtype == np.uint8 else before.max()
    return bool(np.median(np.abs(after - before)) <= MAX_VIEW_DIFFERENCE * full_scale)
