"""Buffers the most recent video of a source, from which a clip starts."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from otd.video.frames import TIME_TOLERANCE, Frame
from otd.video.libraries import import_av
from otd.video.packets import Packet
from otd.video.pictures import Orientation, Picture
from otd.video.writers import get_container_suffix

MAX_LEAD_IN_SECONDS = 5  # a copy starts at a keyframe, at most this long before its first frame
# Pictures beyond either limit are held as JPEG. The total is 3 s of 1080p at 25 frames a second.
MAX_UNCOMPRESSED_BYTES, MAX_PICTURE_BYTES = 2**28, 2**23
MAX_ENCODED_PIXELS = 4096 * 2304  # the limit of H.264 level 5.2


def get_clip_suffix(video_template: Any, audio_template: Any) -> str | None:
    """None if no container takes both codecs. Without `video_template`, the video is encoded."""
    templates = video_template, audio_template
    video, audio = (each and each.codec_context.codec.canonical_name for each in templates)
    return get_container_suffix(video or "h264", audio)


def limit_resolution(picture: Picture) -> Picture:
    width, height = picture.format[:2]
    divisor = math.ceil(math.sqrt(width * height / MAX_ENCODED_PIXELS))  # an integer is faster
    return picture if divisor == 1 else picture.resize(width // divisor, height // divisor)


@dataclass(slots=True)
class BufferedFrame:
    seconds: float
    keyframe: Packet | None  # from which it can be copied
    load_picture: Callable[[], Picture] | None = None  # only if a clip may have to encode it
    byte_count: int = 0  # of the picture, if it is held uncompressed

    @property
    def clip_start(self) -> float:
        """The first timestamp of a clip that includes this frame."""
        return self.keyframe.seconds if self.keyframe else self.seconds


class PreRollBuffer:
    """Holds packets, and also pictures where the packets cannot be copied."""

    def __init__(self, min_timestamp: float) -> None:
        self._min_timestamp = min_timestamp - TIME_TOLERANCE
        self._frames: deque[BufferedFrame] = deque()
        self._video: deque[Packet] = deque()  # in decoding order, from a keyframe
        self._keyframes: deque[Packet] = deque()
        self._last_uncopyable, self._byte_count = -math.inf, 0
        self.audio: deque[Packet] = deque()
        self.audio_template: Any = None

    def add_frame(self, frame: Frame, keep_from: float) -> None:
        """Also discards what only a clip that starts before `keep_from` would need."""
        for packet in frame.packets:
            if packet.is_audio:
                self.audio.append(packet)
                continue
            self.audio_template = packet.audio_template
            self._video.append(packet)
            if packet.template and packet.coded.is_keyframe:
                self._keyframes.append(packet)
        frames = self._frames
        while frames and frames[0].seconds < keep_from - TIME_TOLERANCE:
            self._byte_count -= frames.popleft().byte_count
        frames.append(buffered := BufferedFrame(frame.seconds, self._find_keyframe(frame)))
        if not buffered.keyframe:
            self._last_uncopyable = frame.seconds
        if frames[0].seconds <= self._last_uncopyable:
            self._store_picture(buffered, limit_resolution(frame.image))
        self._discard_packets(frames[0].clip_start)

    def get_frames(self, start: float) -> list[BufferedFrame]:
        return [frame for frame in self._frames if frame.seconds > start - TIME_TOLERANCE]

    def get_video_packets(self, keyframe: Packet) -> list[Packet]:
        # Packets that follow a keyframe but are displayed before it need the previous group.
        packets = list(self._video)[self._video.index(keyframe) :]
        return [packet for packet in packets if packet.seconds >= keyframe.seconds]

    def _find_keyframe(self, frame: Frame) -> Packet | None:
        earliest = max(frame.seconds - MAX_LEAD_IN_SECONDS, self._min_timestamp)
        for keyframe in reversed(self._keyframes):
            if keyframe.number <= frame.number:
                has_container = get_clip_suffix(keyframe.template, self.audio_template)
                return keyframe if has_container and keyframe.seconds >= earliest else None
        return None

    def _store_picture(self, buffered: BufferedFrame, picture: Picture) -> None:
        planes = picture.pixels if isinstance(picture.pixels, tuple) else (picture.pixels,)
        byte_count = sum(plane.nbytes for plane in planes)
        if byte_count > MAX_PICTURE_BYTES or self._byte_count + byte_count > MAX_UNCOMPRESSED_BYTES:
            buffered.load_picture = _compress_picture(picture)
        else:
            buffered.load_picture, buffered.byte_count = (lambda: picture), byte_count
            self._byte_count += byte_count

    def _discard_packets(self, start: float) -> None:
        while self._keyframes and self._keyframes[0].seconds < start - TIME_TOLERANCE:
            self._keyframes.popleft()
        while self._video and not (self._keyframes and self._video[0] is self._keyframes[0]):
            self._video.popleft()
        while self.audio and self.audio[0].seconds < start:
            self.audio.popleft()


def _compress_picture(picture: Picture) -> Callable[[], Picture]:
    """Return a function that decompresses it. The planes are coded without a colour conversion."""
    av, frame = import_av(), picture.to_encoder_frame()
    metadata = Picture((), frame.colorspace, frame.color_range, None, picture.sample_aspect_ratio)
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuv420p"
    encoder.time_base, encoder.thread_count = Fraction(1), 1
    encoder.options = {"strict": "unofficial", "qmin": "2", "qmax": "2"}
    data = b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))

    def decompress() -> Picture:
        decoder = av.CodecContext.create("mjpeg", "r")
        decoded = (decoder.decode(av.Packet(data)) + decoder.decode(None))[0]
        return replace(metadata, pixels=Picture.from_av_frame(decoded, Orientation()).pixels)

    return decompress
