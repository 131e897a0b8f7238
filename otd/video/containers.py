"""Sources that FFmpeg demuxes: the base class, video files and pipes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar

from otd.video.decoding import Decoder
from otd.video.demuxing import Demuxer
from otd.video.errors import VideoError, wrap_errors
from otd.video.frames import Frame, ReadOptions, SourceWarning, format_timestamp
from otd.video.libraries import import_av
from otd.video.sources import Source


def list_video_streams(container: Any) -> list[Any]:
    """List the video streams that have a decoder, without cover images unless they are all."""
    if container.format.name == "tty":  # FFmpeg renders text files as video
        return []
    streams = [stream for stream in container.streams.video if stream.codec_context]
    cover_flag = import_av().stream.Disposition.attached_pic
    return [stream for stream in streams if not stream.disposition & cover_flag] or streams[:1]


class ContainerSource(Source):
    FFMPEG_OPTIONS: ClassVar[dict[str, str]] = {}

    def __init__(
        self, name: str, url: str, options: ReadOptions, files: Sequence[Path] = ()
    ) -> None:
        super().__init__(name, options, files)
        self._url = url
        self.stream_number: int | None = None  # among the video streams, from 1; None: the best
        # After `read_frames`, its arguments for a source that continues this one.
        self.end_position: tuple[int, float] | None = None

    def read_frames(self, last_number: int, start_time: float) -> Iterator[Frame | SourceWarning]:
        with self.open_container() as container:
            video = self.select_stream(container)
            stream_count = len(list_video_streams(container))
            is_adaptive = container.format.name in ("hls", "dash")  # streams are quality levels
            if stream_count > 1 and not (self.stream_number or is_adaptive or last_number):
                yield SourceWarning(
                    f"contains {stream_count} video streams, of which only one is read"
                )
            demuxer = self._create_demuxer(container, video)
            self.fps = self.options.fps or demuxer.fps
            self.frame_count = video.frames or round((demuxer.duration or 0) * demuxer.fps) or None
            decoder, last = Decoder(video, demuxer, self.options, is_live=not self.files), None
            for item in decoder.decode_packets(demuxer.read_packets(last_number, start_time)):
                if isinstance(item, Frame):
                    if not last:
                        self.sample_aspect_ratio = _get_sample_aspect_ratio(video, decoder)
                    last = item
                yield item
            self.end_position = demuxer.end_position
            if last and not self.is_live:
                prefix = f"truncated after frame {last.number} ({format_timestamp(last.seconds)})"
                if missing := demuxer.get_missing_duration():
                    yield SourceWarning(f"{prefix}; the last {missing:.1f} s are lost", lost=True)
                elif demuxer.error_message:
                    yield SourceWarning(f"{prefix}: {demuxer.error_message}", lost=True)

    @contextmanager
    def open_container(self) -> Iterator[Any]:
        av, arguments = import_av(), self._get_open_arguments()
        if int(av.__version__.split(".")[0]) < 19:  # rejects metadata that is not UTF-8
            arguments["metadata_errors"] = "replace"
        try:
            container = av.open(**arguments)
        except av.FFmpegError as error:  # str(error) contains the URL
            raise VideoError(f"{self.name}: {self._describe_error(error)}") from None
        with wrap_errors(self.name, av.FFmpegError), container:
            yield container

    def select_stream(self, container: Any) -> Any:
        if not (streams := list_video_streams(container)):
            raise VideoError(f"{self.name}: contains no video that can be decoded")
        if (number := self.stream_number) is None:
            best_index = container.streams.best("video").index
            return next((stream for stream in streams if stream.index == best_index), streams[0])
        if not 1 <= number <= len(streams):
            raise VideoError(f"{self.name}: has no video stream {number}, only {len(streams)}")
        return streams[number - 1]

    def _get_open_arguments(self) -> dict[str, Any]:
        return {"file": self._url, "container_options": self.FFMPEG_OPTIONS}

    def _create_demuxer(self, container: Any, video: Any) -> Demuxer:
        return Demuxer(container, video, self.options, is_file=bool(self.files))

    def _describe_error(self, error: Any) -> str:
        return "cannot be decoded; it is truncated, damaged or not a video"


class VideoFile(ContainerSource):
    FFMPEG_OPTIONS: ClassVar = {"pattern_type": "none"}  # otherwise 50%d.jpg is a name pattern

    def __init__(self, path: Path, options: ReadOptions, stream_number: int | None = None) -> None:
        name = str(path) if stream_number is None else f"{path}#{stream_number}"
        super().__init__(name, f"file:{path}", options, [path])
        self.stream_number = stream_number

    def _get_open_arguments(self) -> dict[str, Any]:
        with wrap_errors(self.name), self.files[0].open("rb") as file:
            if not file.read(1):
                raise VideoError(f"{self.name}: the file is empty")
        return super()._get_open_arguments()


class Pipe(ContainerSource):
    FFMPEG_OPTIONS: ClassVar = {"analyzeduration": "500000"}  # microseconds to probe


def _get_sample_aspect_ratio(video: Any, decoder: Decoder) -> Fraction:
    if not (declared := video.sample_aspect_ratio):
        return Fraction(1)
    ratio = Fraction(declared.numerator, declared.denominator)
    return 1 / ratio if decoder.orientation and decoder.orientation.transposed else ratio
