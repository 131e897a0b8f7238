"""Decodes packets to frames, and drops every frame that damage may have affected."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from otd.video.demuxing import Demuxer
from otd.video.frames import TIME_TOLERANCE, Frame, ReadOptions, SourceWarning, format_timestamp
from otd.video.libraries import import_av
from otd.video.packets import MAX_BUFFERED_AUDIO_PACKETS, Packet
from otd.video.pictures import Orientation, Picture
from otd.video.pixel_formats import has_unsupported_matrix, normalize_frame

LIVE_THREAD_COUNT = 4  # each decoder thread adds one frame of latency


class Decoder:
    """Damage propagates to every frame up to the next keyframe, so those frames are dropped.

    FFmpeg often reports damage late. Each frame is therefore buffered until all frames before it
    in decoding order, and one more, have decoded without error.
    """

    def __init__(self, video: Any, demuxer: Demuxer, options: ReadOptions, is_live: bool) -> None:
        self._codec, self._demuxer, self._options = video.codec_context, demuxer, options
        self._codec.thread_type = "AUTO"
        self._codec.thread_count = LIVE_THREAD_COUNT if is_live else 0
        if self._codec.name == "mjpeg":
            self._codec.options = {"err_detect": "explode"}
        self._is_live, self._is_intra_only = is_live, self._codec.codec.intra_only
        self.orientation: Orientation | None = None  # of the first decoded frame
        self._is_progressive = False  # if not, a packet may hold a single field
        self._in_flight: dict[int, Packet] = {}  # sent but not yet decoded, by frame number
        self._selected_numbers: dict[int, int] = {}  # one for each group of `every` frames
        self._unattached_packets: list[Packet] = []  # for the next Frame.packets
        self._buffered_frames: list[Frame] = []
        self._is_verified = True  # all frames before those in decoding order have been decoded
        self._needs_keyframe = True
        self._is_refreshing = False  # resumed at a recovery point, and no frame is complete yet
        self._first_lost: tuple[int, float] | None = None  # frame number and time
        self._next_expected = 0, 0.0  # frame number and time
        self._output: list[Frame | SourceWarning] = []

    def decode_packets(self, packets: Iterator[Packet]) -> Iterator[Frame | SourceWarning]:
        last = 0, 0.0
        for packet in packets:
            if packet.is_audio:
                if len(self._unattached_packets) < MAX_BUFFERED_AUDIO_PACKETS:
                    self._unattached_packets.append(packet)
                continue
            if packet.number and not last[0]:
                self._next_expected = packet.number, packet.seconds
            last = max(last, (packet.number, packet.seconds))
            self._process_packet(packet)
            yield from self._output
            self._output.clear()
        self._drain_codec()
        if self._buffered_frames:
            frame = self._buffered_frames[-1]
            frame.packets = [*frame.packets, *self._unattached_packets]
        self._release_frames()
        if self.orientation:  # otherwise no frame was decoded
            self._report_loss(last[0] + 1, last[1] + 1 / self._demuxer.fps)
        yield from self._output

    def _process_packet(self, packet: Packet) -> None:
        if packet.follows_loss and not self._is_intra_only:
            if not self._in_flight:
                self._drop_buffered_frames()
            while self._in_flight:
                self._mark_lost(self._in_flight.popitem()[1])
                # Without the presentation order, any frame in flight may be the truncated one.
                if self._demuxer.has_presentation_order:
                    break
        if packet.is_damaged or packet.follows_loss:
            self._drain_codec()
            self._mark_lost()
        if packet.is_damaged or (self._needs_keyframe and not packet.coded.is_keyframe):
            self._mark_lost(packet)
            return
        if self._options.packets:
            self._unattached_packets.append(packet)
        if self._send_packet(packet):
            return
        # Frame threads report errors late, so an intact keyframe may already be in flight.
        pending = list(self._in_flight.values())
        key_indices = [index for index, other in enumerate(pending) if other.coded.is_keyframe]
        self._handle_error()
        should_resend = key_indices and self._needs_keyframe
        if should_resend and not all(map(self._send_packet, pending[key_indices[-1] :])):
            self._handle_error()

    def _send_packet(self, packet: Packet) -> bool:
        """Return False on a decoding error."""
        if self._needs_keyframe:
            self._needs_keyframe, self._is_refreshing = False, packet.is_recovery_point
        if number := packet.number:
            # Each group's first frame in decoding order is selected, since the others may
            # reference it. The others are decoded only if they are reference frames.
            group_index = self._get_group_index(packet)
            is_selected = self._selected_numbers.setdefault(group_index, number) == number
            if self._is_intra_only and not is_selected:
                return True
            can_skip = self._is_progressive and self._demuxer.allows_skipping
            self._codec.skip_frame = "NONREF" if can_skip and not is_selected else "DEFAULT"
            self._in_flight[number] = packet
        packet.coded.pts, packet.coded.dts = number, None
        try:
            return all(map(self._receive_frame, self._codec.decode(packet.coded)))
        except import_av().FFmpegError:
            return False

    def _receive_frame(self, decoded: Any) -> bool:
        """Return False if the av.VideoFrame is corrupt."""
        in_flight = self._in_flight
        number = decoded.pts if self._demuxer.has_presentation_order else min(in_flight, default=0)
        if (packet := in_flight.get(number)) is None:
            return not decoded.is_corrupt  # the decoder has repeated a frame
        is_verified = next(key for key in in_flight if key >= number) == number
        self._in_flight = {key: value for key, value in in_flight.items() if key > number}
        if decoded.is_corrupt:
            return False
        if self._is_verified:
            self._release_frames()
        self._is_verified = is_verified
        if number > self._next_expected[0] and (self._first_lost or not self.orientation):
            self._mark_lost()
        ends_loss = packet.coded.is_keyframe or self._is_intra_only or self._is_refreshing
        self._is_refreshing = False
        if self._first_lost and ends_loss:
            self._release_frames()
            self._report_loss(number, packet.seconds)
        if not self.orientation:
            self.orientation = Orientation.from_av_frame(decoded)
            if has_unsupported_matrix(decoded):
                text = f"colour matrix {decoded.colorspace} is read as BT.2020; colours may be off"
                self._output.append(SourceWarning(text))
        self._is_progressive = not decoded.interlaced_frame
        self._next_expected = number + 1, packet.seconds + 1 / self._demuxer.fps
        group_index = self._get_group_index(packet)
        self._selected_numbers = selected = {
            key: value for key, value in self._selected_numbers.items() if key >= group_index
        }
        if (
            selected.get(group_index) == number
            and packet.seconds > self._options.start - TIME_TOLERANCE
        ):
            picture = Picture.from_av_frame(normalize_frame(decoded), self.orientation)
            packets, self._unattached_packets = self._unattached_packets, []
            self._buffered_frames.append(Frame(picture, number, packet.seconds, packets))
            if self._is_intra_only and self._is_live:
                self._release_frames()
        return True

    def _get_group_index(self, packet: Packet) -> int:
        return (packet.number - 1) // self._options.every

    def _handle_error(self) -> None:
        if not self._is_intra_only:
            self._drop_buffered_frames()
            self._reset_codec()
        self._mark_lost()

    def _drain_codec(self) -> None:
        if not self._codec.is_open or self._needs_keyframe:
            return
        has_succeeded = False
        with suppress(import_av().FFmpegError):
            has_succeeded = all(map(self._receive_frame, self._codec.decode(None)))
        self._reset_codec()
        if not has_succeeded:
            self._mark_lost()

    def _reset_codec(self) -> None:
        self._codec.flush_buffers()
        self._in_flight, self._selected_numbers, self._needs_keyframe = {}, {}, True

    def _release_frames(self) -> None:
        self._output += self._buffered_frames
        self._buffered_frames = []

    def _drop_buffered_frames(self) -> None:
        if frames := self._buffered_frames:
            self._next_expected, self._buffered_frames = (frames[0].number, frames[0].seconds), []
            self._unattached_packets[:0] = [packet for frame in frames for packet in frame.packets]

    def _mark_lost(self, packet: Packet | None = None) -> None:
        """Extend the lost range back to `packet`, or by default to the next expected frame."""
        first = (packet.number, packet.seconds) if packet and packet.number else self._next_expected
        self._first_lost = min(self._first_lost or first, first)

    def _report_loss(self, number: int, seconds: float) -> None:
        """Output a warning for the lost range, which ends before frame `number`."""
        lost, self._first_lost = self._first_lost, None
        if lost and lost[0] < number and seconds > self._options.start + TIME_TOLERANCE:
            frames = (
                f"frames {lost[0]}-{number - 1}" if number - lost[0] > 1 else f"frame {lost[0]}"
            )
            cause = "damaged" if self.orientation else "damaged, or starts between keyframes"
            times = f"{format_timestamp(max(lost[1], 0))} to {format_timestamp(seconds)}"
            self._output.append(SourceWarning(f"{cause}; lost {frames} ({times})", lost=True))
