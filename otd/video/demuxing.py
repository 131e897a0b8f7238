"""Reads a container's packets, and assigns each a timestamp and a frame number."""

from __future__ import annotations

import heapq
import math
import time
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from otd.video.bitstream import ZERO_RUN, has_zeroed_sectors, is_gradual_refresh
from otd.video.frames import DEFAULT_FPS, TIME_TOLERANCE, ReadOptions
from otd.video.libraries import import_av
from otd.video.packets import MAX_BUFFERED_AUDIO_PACKETS, Packet
from otd.video.templates import create_audio_packets, create_templates
from otd.video.timestamps import (
    DemuxedPacket,
    TimestampInterpolator,
    has_sparse_timestamps,
    measure_frame_rate,
)

MAX_REORDERED_FRAMES = 16  # the limit of H.264 and H.265
MAX_FAILED_READS = 1000  # consecutive ones, after which the rest of a file counts as unreadable
MAX_BLOCK_HEADER_BYTES = 128  # between two frames in Matroska
MAX_LEADING_AUDIO_PACKETS = 100  # kept from before the first video packet
PROBED_PACKETS = 256  # from which the frame rate is measured if timestamps are sparse
# A gradual refresh takes one interval between recovery points, or up to two with B-frames.
MAX_REFRESH_PERIODS = 2
HLS_GAP_SECONDS = 0.5, 60.0  # the range of forward jumps that indicate missing segments
# Other formats have no duration, or one that FFmpeg estimates.
FORMATS_WITH_DURATION = frozenset(("mov", "matroska", "avi", "flv", "asf"))


class Demuxer:
    """Yields the packets of one video stream and its audio, in decoding order."""

    def __init__(
        self,
        container: Any,
        video: Any,
        options: ReadOptions,
        *,
        is_file: bool = False,
        timeout: float | None = None,
        accept_packet: Callable[[Any], bool] | None = None,
    ) -> None:
        """Only a live stream has a `timeout`: the seconds without video that end the reading."""
        av, codec = import_av(), video.codec_context
        self._container, self._video, self._options = container, video, options
        self._timeout, self._accept_packet = timeout, accept_packet
        self._format = container.format.name.partition(",")[0]
        self._has_timestamps = not container.format.flags & av.format.Flags.no_timestamps.value
        self._uses_arrival_time = timeout is not None and not self._has_timestamps
        rates = [video.guessed_rate, video.average_rate]
        # If probing ends early, FFmpeg's guess for H.264 is the field rate.
        is_field_rate = codec.framerate and video.guessed_rate == 2 * codec.framerate
        if not self._has_timestamps or (is_field_rate and not is_file):
            rates.insert(0, codec.framerate)
        self.fps = next(_filter_rates(rates), DEFAULT_FPS)
        self.duration = _get_declared_duration(container, video, self._format)
        self._time_bases = [float(stream.time_base or 0) for stream in container.streams]
        self._max_end_time = 0.0  # on the container's clock
        self._end_offset = self._missing_ticks = 0  # the state of _detect_skipped_bytes
        # False where timestamps do not give the presentation order, as in AVI and raw H.264.
        self.has_presentation_order = not codec.has_b_frames
        self.error_message: str | None = None  # of the error that ended the reading
        self.end_position: tuple[int, float] | None = None  # the last frame's number and end time
        copies_packets = options.packets and not options.fps  # a copy keeps the source's timing
        self._templates = create_templates(container, video) if copies_packets else {}
        if self._format == "avi" or not self._has_timestamps:
            self._discard_presentation_order()
        self._items = self._demux()
        # FFmpeg itself interpolates the timestamps of MPEG-1 and MPEG-2 video.
        may_be_sparse = self._format == "mpeg" or (self._format == "mpegts" and is_file)
        if may_be_sparse and codec.name not in ("mpeg1video", "mpeg2video"):
            probed = list(islice(self._items, PROBED_PACKETS))
            packets = [coded for coded, _ in probed if coded.stream_index == video.index]
            if has_sparse_timestamps(packets, self._format):
                declared_rates = _filter_rates([codec.framerate, *rates])
                self.fps = measure_frame_rate(packets, declared_rates) or DEFAULT_FPS
            self._items = self._interpolate_timestamps(chain(probed, self._items))

    @property
    def allows_skipping(self) -> bool:
        """Whether the decoder may omit frames. A program stream may lose its order at any time."""
        return self.has_presentation_order and self._format != "mpeg"

    def read_packets(self, frame_count: int, start_time: float) -> Iterator[Packet]:
        """The first frame has the number `frame_count` + 1 and the time `start_time`."""
        packets = _clear_damage_at_joins(self._assign_times(start_time))
        return _skip_to_keyframe(self._assign_numbers(packets, frame_count), self._options.start)

    def get_missing_duration(self) -> float:
        """After the last packet, return the seconds by which the declared duration was missed."""
        if self.duration is None or self._format not in FORMATS_WITH_DURATION:
            return 0
        tolerance = max(min(0.5, self.duration / 20), 1.5 / self.fps)
        return missing if (missing := self.duration - self._max_end_time) > tolerance else 0

    def _discard_presentation_order(self) -> None:
        """With B-frames, only the decoder then knows the order, so packets cannot be copied."""
        if self._video.codec_context.has_b_frames:
            self.has_presentation_order = False
            self._templates.pop(self._video.index, None)

    def _interpolate_timestamps(self, items: Iterable[DemuxedPacket]) -> Iterator[DemuxedPacket]:
        interpolator = TimestampInterpolator(self._video.index, self._format, self.fps)
        for item in interpolator.fill_timestamps(items):
            if interpolator.is_active:
                self._discard_presentation_order()
            yield item

    def _demux(self) -> Iterator[DemuxedPacket]:
        av, failure_count, video_index = import_av(), 0, self._video.index
        deadline = None  # for the next video packet, while only other streams arrive
        while True:
            try:
                for coded in self._container.demux():
                    if not coded.size or (self._accept_packet and not self._accept_packet(coded)):
                        continue
                    if coded.stream_index == video_index:
                        deadline = None
                    elif self._timeout:
                        deadline = deadline or time.monotonic() + self._timeout
                        if time.monotonic() > deadline:
                            return
                    has_skipped, failure_count = failure_count > 0, 0
                    has_skipped |= self._detect_skipped_bytes(coded)
                    if coded.pts is not None:
                        time_base = self._time_bases[coded.stream_index]
                        end_time = (coded.pts + (coded.duration or 0)) * time_base
                        self._max_end_time = max(self._max_end_time, end_time)
                    yield coded, has_skipped
                return
            except av.FFmpegError as error:
                failure_count += 1
                if failure_count > MAX_FAILED_READS or not isinstance(error, av.InvalidDataError):
                    self.error_message = error.strerror
                    return

    def _detect_skipped_bytes(self, coded: Any) -> bool:
        """After damage in Matroska or AVI, FFmpeg resynchronizes without returning an error."""
        if self._format == "matroska" and coded.pos:
            previous_end = self._end_offset or coded.pos
            self._end_offset = max(self._end_offset, coded.pos) + coded.size
            return bool(coded.pos - previous_end > MAX_BLOCK_HEADER_BYTES)
        if self._format == "avi" and coded.pos and coded.stream_index == self._video.index:
            # FFmpeg's dts counts the frames that it found, while the index lists all of them.
            entries, previous_ticks = self._video.index_entries, self._missing_ticks
            if index := bisect(entries, coded.pos, key=lambda entry: entry.pos):
                self._missing_ticks = max(entries[index - 1].timestamp - coded.dts, previous_ticks)
            # AVI stores no pts. FFmpeg derives it correctly, except for H.264 and H.265.
            lacks_pts = coded.pts is None or self._video.codec_context.name in ("h264", "hevc")
            coded.pts = (coded.dts if lacks_pts else coded.pts) + self._missing_ticks
            coded.dts += self._missing_ticks
            return self._missing_ticks > previous_ticks
        return False

    def _assign_times(self, start_time: float) -> Iterator[Packet]:
        """Keep forward jumps of the timestamps, and remove backward ones."""
        period, codec_name = 1 / self.fps, self._video.codec_context.name
        extradata = self._video.codec_context.extradata
        audio = next(
            (stream for stream in self._templates.values() if stream.type == "audio"), None
        )
        pending_audio: deque[Any] = deque(maxlen=MAX_LEADING_AUDIO_PACKETS)
        audio_count = 0  # since the last video packet
        offset = None  # output time minus container time
        max_pts, max_dts, has_skipped, data = start_time - period, -math.inf, False, b""
        for coded, follows_skip in self._items:
            has_skipped |= follows_skip
            template = self._templates.get(coded.stream_index)
            if coded.stream_index != self._video.index:
                if template and coded.pts is not None and audio_count < MAX_BUFFERED_AUDIO_PACKETS:
                    pending_audio.append(coded)
                    audio_count += 1
                while pending_audio and offset is not None:
                    coded = pending_audio.popleft()
                    seconds = coded.pts * float(coded.time_base) + offset
                    yield from create_audio_packets(coded, seconds, audio)
                continue
            audio_count = 0
            packet = Packet(coded, max_pts + period, max_pts + period, template, audio)
            if timestamps := self._get_timestamps(coded):
                pts, dts = timestamps
                if offset is None and coded.is_discard:  # an edit list hides the frames before 0
                    offset = start_time - (self._video.start_time or 0) * float(coded.time_base)
                elif offset is None or -math.inf < dts + offset < max_dts - TIME_TOLERANCE:
                    offset, max_dts = max_pts + period - pts, -math.inf
                    packet.resets_clock = True
                packet.seconds, packet.decode_time = pts + offset, dts + offset
                max_dts = max(max_dts, packet.decode_time)
            step, max_pts = packet.seconds - max_pts, max(max_pts, packet.seconds)
            self.has_presentation_order |= step < -TIME_TOLERANCE and not coded.is_discard
            packet.resets_clock |= step > 1

            previous_data, data = data, bytes(coded)
            packet.is_damaged = coded.is_corrupt or has_zeroed_sectors(
                data, previous_data, codec_name
            )
            if coded.is_keyframe and codec_name == "h264":
                packet.is_recovery_point = is_gradual_refresh(data, extradata)
                if packet.is_recovery_point:  # a copy that began here would show no image
                    packet.template = None
            if coded.is_keyframe and self._format == "hls":  # FFmpeg skips a failed segment
                has_skipped |= max(HLS_GAP_SECONDS[0], 3 * period) < step < HLS_GAP_SECONDS[1]
            packet.follows_loss, has_skipped = has_skipped and step > 1.5 * period, False
            packet.follows_loss |= packet.is_damaged and previous_data.endswith(ZERO_RUN[:4])
            yield packet

    def _get_timestamps(self, coded: Any) -> tuple[float, float] | None:
        """Return (pts, dts) in seconds on the container's clock."""
        if self._uses_arrival_time:
            return (now := time.monotonic()), now
        if coded.pts is None or not self._has_timestamps:
            return None
        time_base = self._time_bases[coded.stream_index]
        return coded.pts * time_base, -math.inf if coded.dts is None else coded.dts * time_base

    def _assign_numbers(self, packets: Iterable[Packet], frame_count: int) -> Iterator[Packet]:
        """Buffer each packet until no later packet can precede it in presentation order."""
        buffer: deque[Packet] = deque()
        unnumbered: list[tuple[float, int, Packet]] = []
        previous_time, last_loss_index = math.inf, None
        period = 1 / (self._options.fps or self.fps)

        def number_earliest_packet() -> None:
            nonlocal frame_count, previous_time, last_loss_index
            seconds, index, packet = heapq.heappop(unnumbered)
            if last_loss_index is not None:  # missing frames keep their numbers
                frame_count += round(max((seconds - previous_time) * self.fps - 1, 0))
                if packet.coded.is_keyframe and index >= last_loss_index and not packet.is_damaged:
                    last_loss_index = None
            packet.number = frame_count = frame_count + 1
            previous_time = seconds
            if self._options.fps:
                packet.seconds = (frame_count - 1) / self._options.fps
            self.end_position = frame_count, packet.seconds + period

        def is_ready(packet: Packet) -> bool:
            return bool(packet.number or packet.is_audio or packet.coded.is_discard)

        for index, packet in enumerate(packets):
            buffer.append(packet)
            if packet.follows_loss or (packet.is_damaged and self._format == "mpegts"):
                last_loss_index = index
            if not is_ready(packet):
                heapq.heappush(unnumbered, (packet.seconds, index, packet))
                while unnumbered and (
                    unnumbered[0][0] < packet.decode_time + TIME_TOLERANCE
                    or len(unnumbered) > MAX_REORDERED_FRAMES
                ):
                    number_earliest_packet()
            while buffer and is_ready(buffer[0]):
                yield buffer.popleft()
        if self.get_missing_duration():
            last_loss_index = 0
        while unnumbered:
            number_earliest_packet()
        yield from buffer


def _clear_damage_at_joins(packets: Iterator[Packet]) -> Iterator[Packet]:
    """FFmpeg marks an intact packet as corrupt just before the join of two MPEG-TS files."""
    for packet in packets:
        buffer, video_count = [packet], 0
        while packet.coded.is_corrupt and video_count < 2 and (later := next(packets, None)):
            buffer.append(later)
            video_count += not later.is_audio
            if later.resets_clock and later.coded.is_keyframe:
                packet.is_damaged = False
        yield from buffer


def _skip_to_keyframe(packets: Iterator[Packet], start: float) -> Iterator[Packet]:
    """Begin at the last keyframe before `start`. Unlike seeking, this keeps frame numbers exact."""
    buffer: list[Packet] = []
    keyframes: deque[Packet] = deque(maxlen=1 + MAX_REFRESH_PERIODS)
    for packet in packets:
        buffer.append(packet)
        is_video = not packet.is_audio
        if is_video and packet.coded.is_keyframe and packet.seconds < start + TIME_TOLERANCE:
            if not packet.is_recovery_point:
                keyframes.clear()
            keyframes.append(packet)
            index = buffer.index(keyframes[0])
            buffer[:index] = [p for p in buffer[:index] if p.is_audio and p.seconds >= start]
        if is_video and packet.seconds > start - TIME_TOLERANCE:
            yield from buffer
            del buffer
            yield from packets
            return


def _filter_rates(rates: Iterable[Any]) -> Iterator[float]:
    """Yield the plausible frame rates. Some encoders declare their time base as the rate."""
    return (float(rate) for rate in rates if rate and rate < 1000)


def _get_declared_duration(container: Any, video: Any, format_name: str) -> float | None:
    if format_name == "avi" and 0 < video.frames < 2**30:  # FFmpeg shortens it if truncated
        return float(video.frames * video.time_base)
    return container.duration / import_av().time_base if container.duration else None
