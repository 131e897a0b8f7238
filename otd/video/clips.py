"""Writes a clip while its source is read, so that streams and pipes can be clipped too."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

from otd.video.errors import wrap_errors
from otd.video.frames import TIME_TOLERANCE, Frame
from otd.video.libraries import import_av
from otd.video.packets import Packet
from otd.video.pictures import Picture
from otd.video.pre_roll import PreRollBuffer, get_clip_suffix, limit_resolution
from otd.video.writers import DEFAULT_QUALITY, TICK, Encoder, add_copied_stream, create_container

MAX_REORDER_SECONDS = 1.0  # by which packets may be stored out of presentation order


class Clip:
    """Starts with the buffered video from `start` on. Nothing is written before `open`.

    Later video is held until `write_until` includes it.
    """

    def __init__(self, pre_roll: PreRollBuffer, start: float, fps: float) -> None:
        frames = pre_roll.get_frames(start)
        keyframe, self._fps = frames[0].keyframe, fps
        self.start = frames[0].clip_start
        self._templates = keyframe and keyframe.template, pre_roll.audio_template
        self.suffix = get_clip_suffix(*self._templates) or ""
        self._initial_frames = deque(() if keyframe else frames)
        self._initial_packets = [
            *(pre_roll.get_video_packets(keyframe) if keyframe else ()),
            *pre_roll.audio,
        ]
        self._encoder: Encoder | None = None
        self._encoded: deque[Any] = deque()
        self._streams: dict[bool, _CopiedStream] = {}  # by is_audio

    def open(self, path: Path) -> None:
        self._path, self._container = path, create_container(path, self.suffix)
        video, audio = self._templates
        with self._name_errors():
            if video:
                self._streams[False] = _CopiedStream(
                    self._container, video, self.start, 1 / self._fps
                )
            while self._initial_frames:
                frame = self._initial_frames.popleft()
                assert frame.load_picture, "pictures are buffered after an uncopyable frame"
                self._encode(frame.load_picture(), frame.seconds)
            if audio:
                self._streams[True] = _CopiedStream(self._container, audio, self.start, 0)
        self._enqueue(self._initial_packets)
        self._initial_packets = []

    def add_frame(self, frame: Frame) -> None:
        if self._encoder:
            with self._name_errors():
                self._encode(limit_resolution(frame.image), frame.seconds)
        self._enqueue(frame.packets)

    def write_until(self, end: float) -> None:
        with self._name_errors():
            while self._encoded and self.start + self._encoded[0].pts * TICK < end + TICK:
                self._container.mux(self._encoded.popleft())
            for stream in self._streams.values():
                stream.write_until(end)

    def close(self, end: float) -> None:
        with self._name_errors(), self._container:
            if self._encoder:
                self._encoded.extend(self._encoder.flush())
            self.write_until(end)

    def _encode(self, picture: Picture, seconds: float) -> None:
        if not self._encoder:
            self._encoder = Encoder(self._container, picture, self._fps, DEFAULT_QUALITY)
        self._encoded.extend(self._encoder.encode(picture, seconds))

    def _enqueue(self, packets: Iterable[Packet]) -> None:
        for packet in packets:
            stream = self._streams.get(packet.is_audio)
            if stream and packet.seconds >= self.start:
                stream.queue.append(packet)

    def _name_errors(self) -> Any:
        return wrap_errors(self._path, import_av().FFmpegError)


class _CopiedStream:
    def __init__(self, container: Any, template: Any, origin: float, period: float) -> None:
        self.queue: deque[Packet] = deque()
        self._container, self._origin, self._period = container, origin, period
        self._stream = add_copied_stream(container, template)
        is_audio = template.type == "audio"
        self._tick = Fraction(1, template.codec_context.sample_rate) if is_audio else TICK
        self._stream.time_base = self._tick
        self._last_dts: int | None = None
        # AAC from MPEG-TS needs this filter, which a fragmenting muxer does not insert itself.
        self._aac_filter = None
        if template.codec_context.name == "aac":
            self._aac_filter = import_av().BitStreamFilterContext("aac_adtstoasc", template)

    def write_until(self, end: float) -> None:
        while self.queue:
            packet = self.queue[0]
            # A frame that is displayed just after the end may be a reference for earlier ones.
            is_reference = -math.inf < packet.decode_time < end - TIME_TOLERANCE
            if packet.seconds >= end + (MAX_REORDER_SECONDS if is_reference else TIME_TOLERANCE):
                return
            self._write(self.queue.popleft())

    def _write(self, packet: Packet) -> None:
        pts = self._to_ticks(packet.seconds)
        if self._last_dts is None:
            self._last_dts = self._to_ticks(packet.seconds - MAX_REORDER_SECONDS)
        elif packet.is_audio and pts <= self._last_dts:
            return
        dts = self._last_dts + 1
        if packet.decode_time > -math.inf:
            dts = max(dts, self._to_ticks(packet.decode_time))
        copy = import_av().Packet(bytes(packet.coded))
        if self._aac_filter:  # first, since it would round the timestamps
            (copy,) = self._aac_filter.filter(copy)
        copy.stream, copy.time_base = self._stream, self._tick
        copy.pts, copy.dts, self._last_dts = max(pts, dts), dts, dts
        duration = float((packet.coded.duration or 0) * packet.coded.time_base)
        copy.duration = round((self._period or duration) / self._tick)
        copy.is_keyframe = packet.coded.is_keyframe
        self._container.mux(copy)

    def _to_ticks(self, seconds: float) -> int:
        return round((seconds - self._origin) / self._tick)
