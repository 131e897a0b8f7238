"""Encodes and muxes video, in fragments, so that a file that is never closed still plays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import numpy as np

from otd._atomic import replace_atomically
from otd.video.errors import VideoError, wrap_errors
from otd.video.libraries import import_av
from otd.video.pictures import Picture

CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
# The codecs that players expect in each container.
CODECS = {
    ".mp4": {"h264", "hevc", "av1", "vp9", "mpeg4", "aac", "mp3", "opus", "flac", "ac3", "eac3"},
    ".mov": {"h264", "hevc", "mpeg4", "mjpeg", "prores", "aac", "mp3"}
    | {"pcm_alaw", "pcm_mulaw", "pcm_s16le", "pcm_s16be", "pcm_s24le"},
    ".mkv": {"h264", "hevc", "av1", "vp8", "vp9", "mpeg2video", "mpeg4", "mjpeg", "ffv1"}
    | {"aac", "mp2", "mp3", "opus", "vorbis", "flac", "ac3", "eac3", "dts"}
    | {"pcm_s16le", "pcm_s24le", "pcm_f32le", "pcm_u8"},
}
CODECS_BY_SUFFIX = CODECS | {".avi": {"h264", "mpeg4"}}
LOSSLESS_SUFFIXES = (".mkv", ".avi")
TICK = Fraction(1, 15_000)  # seconds
# The most ticks between two frames. AVI's tick is a frame, and it stores each missing one.
MAX_PAUSE_TICKS, MAX_AVI_PAUSE_TICKS = 2**30, 50_000
DEFAULT_QUALITY = 21  # x264's rate factor: lower is better and larger
FRAGMENT_SECONDS = 1
KEYFRAME_INTERVAL = 250  # frames
# The first that FFmpeg has and the container takes is used. PyAV for armv7 lacks libx264.
ENCODERS = {"libx264": "h264", "libvpx-vp9": "vp9", "mpeg4": "mpeg4"}


def get_container_suffix(video: str, audio: str | None) -> str | None:
    """The suffix of the first container that takes both codecs."""
    return next((key for key, codecs in CODECS.items() if {video, audio or video} <= codecs), None)


def create_container(file: Path | IO[bytes], suffix: str, is_unbounded: bool = False) -> Any:
    """An MP4 or QuickTime file gets an ordinary index when it is closed, unless `is_unbounded`.

    That index is held in memory, and grows with each frame.
    """
    av, name = import_av(), CONTAINERS[suffix.lower()]
    if not isinstance(file, Path):
        return av.open(file, "w", format=name)
    microseconds = str(FRAGMENT_SECONDS * 1_000_000)
    options = {"flush_packets": "1", "max_interleave_delta": microseconds}
    if name in ("mp4", "mov"):
        # Without delay_moov, the edit list of an unfinished file hides its first fragment.
        flags = "delay_moov+" + ("skip_trailer" if is_unbounded else "hybrid_fragmented")
        options |= {"movflags": flags, "frag_duration": microseconds}
    elif name == "matroska":
        options["cluster_time_limit"] = str(FRAGMENT_SECONDS * 1000)
    return av.open(f"file:{file}", "w", format=name, container_options=options)


def repair_video(path: Path) -> None:
    """Remux a file that was never closed, without its truncated end. Delete it if it is empty."""
    av = import_av()

    def read_packets(container: Any) -> Iterator[Any]:
        with suppress(av.InvalidDataError, av.EOFError):
            for packet in container.demux():
                if packet.is_corrupt:
                    return
                if packet.size:
                    yield packet

    with wrap_errors(path, av.FFmpegError):
        has_video = False
        with suppress(av.InvalidDataError, av.EOFError), av.open(f"file:{path}") as source:
            has_video = any(packet.stream.type == "video" for packet in read_packets(source))
        if not has_video:
            path.unlink()
            return
        with (
            replace_atomically(path) as temporary_path,
            av.open(f"file:{path}") as source,
            create_container(temporary_path, path.suffix) as target,
        ):
            decodable = (stream for stream in source.streams if stream.codec_context)
            streams = {stream.index: add_copied_stream(target, stream) for stream in decodable}
            for packet in read_packets(source):
                if stream := streams.get(packet.stream_index):
                    packet.stream = stream
                    target.mux(packet)


def add_copied_stream(container: Any, template: Any) -> Any:
    stream, codec = (
        container.add_stream_from_template(template, opaque=True),
        template.codec_context,
    )
    # Apple's players need this tag for H.265. It requires the parameter sets in the header.
    has_header = codec.name == "hevc" and (codec.extradata or b"").startswith(b"\1")
    if has_header and container.format.name != "matroska":
        stream.codec_context.codec_tag = "hvc1"
    return stream


def _select_encoder(container: Any, quality: int, pixel_count: int) -> tuple[str, dict[str, str]]:
    """Its name and options. Without B-frames, the stream can be cut after any frame."""
    suffix = next(key for key, name in CONTAINERS.items() if name == container.format.name)
    options = {
        "libx264": {"preset": "veryfast", "crf": str(quality)},
        "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}
        | {"crf": str(quality + 10), "b": "0"},
        "mpeg4": {"qmin": str(quality // 7), "qmax": str(quality // 7)},
    }
    if pixel_count > 1920 * 1080:
        options["libx264"]["tune"] = "zerolatency"  # holds no frames for lookahead or threads
    for name, codec in ENCODERS.items():
        if name in import_av().codecs_available and codec in CODECS_BY_SUFFIX[suffix]:
            return name, options[name] | {"bf": "0", "g": str(KEYFRAME_INTERVAL)}
    raise VideoError(f"this FFmpeg has none of the encoders {', '.join(ENCODERS)} for {suffix}")


class Encoder:
    """A video stream of a container. If `quality` is None, it is lossless grey FFV1."""

    def __init__(self, container: Any, first: Picture, fps: float, quality: int | None) -> None:
        rate = Fraction(fps).limit_denominator(max(1001, round(10 / fps)))
        is_avi = container.format.name == "avi"
        self._tick = 1 / rate if is_avi else TICK
        self._max_pause = MAX_AVI_PAUSE_TICKS if is_avi else MAX_PAUSE_TICKS
        self._is_lossless, self._ticks = quality is None, -1
        self._origin: float | None = None
        frame = self._to_av_frame(first)
        size = {"width": frame.width, "height": frame.height, "time_base": self._tick}
        if quality is None:
            self._stream = container.add_stream("ffv1", rate, **size)
            self._stream.codec_context.pix_fmt = "gray"
            self._stream.codec_context.sample_aspect_ratio = first.sample_aspect_ratio
            return
        name, options = _select_encoder(container, quality, frame.width * frame.height)
        self._stream = container.add_stream(name, rate, options, **size)
        codec = self._stream.codec_context
        codec.thread_type, codec.sample_aspect_ratio = "AUTO", first.sample_aspect_ratio
        codec.colorspace, codec.color_range = frame.colorspace, frame.color_range

    def encode(self, picture: Picture, seconds: float) -> list[Any]:
        """Return the packets that are ready. The first frame is at time 0."""
        self._origin = seconds if self._origin is None else self._origin
        pause = round((seconds - self._origin) / self._tick) - self._ticks
        if pause > self._max_pause:
            self._origin += float((pause - self._max_pause) * self._tick)
        self._ticks += min(max(pause, 1), self._max_pause)
        frame = self._to_av_frame(picture)
        frame.pts, frame.time_base = self._ticks, self._tick
        return list(self._stream.encode(frame))

    def flush(self) -> list[Any]:
        return list(self._stream.encode(None))

    def _to_av_frame(self, picture: Picture) -> Any:
        if not self._is_lossless:
            return picture.to_encoder_frame()
        return import_av().VideoFrame.from_ndarray(np.ascontiguousarray(picture.to_array()), "gray")


class VideoWriter:
    """Encodes frames at their timestamps. `name` selects the format, and appears in errors."""

    def __init__(
        self,
        file: Path | IO[bytes],
        name: Path,
        fps: float,
        quality: int | None = DEFAULT_QUALITY,
        is_unbounded: bool = False,
    ) -> None:
        self._container, self._name = create_container(file, name.suffix, is_unbounded), name
        self._fps, self._quality = fps, quality
        self._encoder: Encoder | None = None

    def write(self, picture: Picture, seconds: float) -> None:
        with wrap_errors(self._name, import_av().FFmpegError):
            if not self._encoder:
                self._encoder = Encoder(self._container, picture, self._fps, self._quality)
            self._container.mux(self._encoder.encode(picture, seconds))

    def close(self) -> None:
        with wrap_errors(self._name, import_av().FFmpegError), self._container:
            if self._encoder:
                self._container.mux(self._encoder.flush())
